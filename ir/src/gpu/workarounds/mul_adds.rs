//! Works out `mul_add` in integers, for llvmpipe. For `f64` it rounds the product, and for `f32` it
//! can give a zero the wrong sign.
//!
//! The product and the addend are put in 128 bits each, with a leading one at bit 124 or 125. The
//! lesser is shifted down to the other's scale, and their sum is rounded once. Bits that are shifted
//! out leave a *sticky* one in the last place, which is far below the place that is rounded.

use std::mem;

use crate::BinaryOp::{Add, And, FAdd, FMul, Mul, Or, SMax, Shl, Sub, UMin, UMulHigh, UShr, Xor};
use crate::Comparison::{Eq, Ne, SLt, ULt};
use crate::Conversion::Bitcast;
use crate::builder::{Builder, Emit};
use crate::{
    Function, FunctionId, Grid, Handle, Instruction, Kernel, Op, Type, UnaryOp, Value, walk_mut,
};

/// Each `mul_add` becomes a call. Inlined, those of one `f64` function take a minute to compile.
pub(super) fn fuse_in_software(kernel: &mut Kernel) {
    let is_used = |float: &Type| {
        let mut bodies = kernel.functions.iter().map(|(_, function)| function).chain([&*kernel]);
        bodies.any(|body| {
            body.contains(|it| matches!(*it, Instruction::Let(result, Op::MulAdd(..)) if body.values[result] == *float))
        })
    };
    let floats = Vec::from_iter([Type::F32, Type::F64].into_iter().filter(is_used));
    // A function calls only earlier ones, so these go first.
    let callers =
        mem::replace(&mut kernel.functions, floats.iter().copied().map(function).collect());
    for (_, caller) in callers.iter() {
        let id = kernel.functions.push(caller.clone());
        redirect(&mut kernel.functions[id], &floats);
    }
    redirect(kernel, &floats);
}

/// Makes a body's calls suit a kernel whose first functions are those for `floats`.
fn redirect(body: &mut Kernel, floats: &[Type]) {
    walk_mut(&mut body.body, &mut |statement| match &mut statement.instruction {
        Instruction::Call { function, .. } => {
            *function = FunctionId::new(function.index() + floats.len())
        }
        &mut Instruction::Let(result, Op::MulAdd(a, b, c)) => {
            let function = FunctionId::new(usize::from(body.values[result] != floats[0]));
            statement.instruction =
                Instruction::Call { function, arguments: vec![a, b, c], results: vec![result] };
        }
        _ => {}
    });
}

fn function(float: Type) -> Function {
    let mut function = Function::new("fused", Grid::Range { dimensions: 1 });
    let params = [(); 3].map(|()| function.params.push(float));
    let mut code = Builder::new(&mut function);
    let operands = params.map(|param| code.value(float, Op::Param(param)));
    let result = mul_add(&mut code, operands);
    code.push(Instruction::Return(vec![result]));
    code.finish();
    function
}

/// The layout of a float type.
#[derive(Clone, Copy)]
struct Encoding {
    float: Type,
    int: Type,
    fraction_bits: u64,
    bias: u64,
}

impl Encoding {
    fn of(float: Type) -> Self {
        match float {
            Type::F32 => Self { float, int: Type::I32, fraction_bits: 23, bias: 127 },
            _ => Self { float, int: Type::I64, fraction_bits: 52, bias: 1023 },
        }
    }

    fn sign(self) -> u64 {
        1 << (self.float.bits() - 1)
    }

    fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction_bits
    }
}

/// A float taken apart. The last two fields mean something only if it is finite and not zero.
struct Parts {
    /// The sign bit, in its place.
    sign: Value,
    is_zero: Value,
    is_finite: Value,
    /// With its leading one at bit 63.
    digits: Value,
    /// The power of two that the leading one stands for.
    exponent: Value,
}

/// An integer of 128 bits.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
}

fn mul_add(code: &mut Builder<'_>, floats: [Value; 3]) -> Value {
    let encoding = Encoding::of(code.ty(floats[0]));
    let [a, b, c] = floats.map(|float| take_apart(code, encoding, float));
    let exact = fused_sum(code, encoding, [&a, &b, &c]);

    let product = code.binary(FMul, floats[0], floats[1]);
    let unless_zero = code.select(c.is_zero, product, exact);
    let of_plain_factors = code.select(c.is_finite, unless_zero, floats[2]);
    // A product with a zero, an infinity or a NaN needs no rounding.
    let unfused = code.binary(FAdd, product, floats[2]);
    let (finite, zero) =
        (code.binary(And, a.is_finite, b.is_finite), code.binary(Or, a.is_zero, b.is_zero));
    let nonzero = code.not(zero);
    let factors_are_plain = code.binary(And, finite, nonzero);
    code.select(factors_are_plain, of_plain_factors, unfused)
}

fn take_apart(code: &mut Builder<'_>, encoding: Encoding, float: Value) -> Parts {
    let Encoding { fraction_bits, bias, .. } = encoding;
    let bits = code.convert(Bitcast, float, encoding.int);
    let bits = code.resize(bits, Type::I64);
    let magnitude = code.binary_with(And, bits, encoding.sign() - 1);
    // Denormals have the scale of the exponent field 1, and no implicit one.
    let field = code.binary_with(UShr, magnitude, fraction_bits);
    let field = code.binary_with(SMax, field, 1);
    let above_one = code.binary_with(Sub, field, 1);
    let above_one = code.binary_with(Shl, above_one, fraction_bits);
    let digits = code.binary(Sub, magnitude, above_one);
    let zeros = leading_zeros(code, digits);
    let exponent = code.binary(Sub, field, zeros);
    Parts {
        sign: code.binary_with(And, bits, encoding.sign()),
        is_zero: code.compare_with(Eq, magnitude, 0),
        is_finite: code.compare_with(ULt, magnitude, encoding.infinity()),
        digits: code.binary(Shl, digits, zeros),
        exponent: code.binary_with(Sub, exponent, bias + fraction_bits - 63),
    }
}

/// `a * b + c`, of floats that are finite and not zero.
fn fused_sum(code: &mut Builder<'_>, encoding: Encoding, [a, b, c]: [&Parts; 3]) -> Value {
    let zero = code.constant(Type::I64, 0);
    let [x, y] = [a, b].map(|factor| code.binary_with(UShr, factor.digits, 1));
    let product = Wide { high: code.binary(UMulHigh, x, y), low: code.binary(Mul, x, y) };
    let addend = Wide { high: code.binary_with(UShr, c.digits, 3), low: zero };
    let (sign, exponent) =
        (code.binary(Xor, a.sign, b.sign), code.binary(Add, a.exponent, b.exponent));

    let addend_leads = code.compare(SLt, exponent, c.exponent);
    let scale = code.select(addend_leads, c.exponent, exponent);
    let lesser_scale = code.select(addend_leads, exponent, c.exponent);
    let distance = code.binary(Sub, scale, lesser_scale);
    let greater = choose(code, addend_leads, addend, product);
    let lesser = choose(code, addend_leads, product, addend);
    let lesser = shift_down(code, lesser, distance);
    let signs_differ = code.compare(Ne, sign, c.sign);
    let lesser = negate_if(code, signs_differ, lesser);
    let sum = add(code, greater, lesser);

    let is_negative = code.compare(SLt, sum.high, zero);
    let sum = negate_if(code, is_negative, sum);
    let sign = code.select(addend_leads, c.sign, sign);
    let opposite = code.binary_with(Xor, sign, encoding.sign());
    let sign = code.select(is_negative, opposite, sign);

    let (digits, zeros) = leading_digits(code, sum);
    let field = code.binary(Sub, scale, zeros);
    let field = code.binary_with(Add, field, encoding.bias + 127 - 124);
    let magnitude = round(code, encoding, digits, field);
    let bits = code.binary(Or, sign, magnitude);
    let cancels = code.compare(Eq, digits, zero);
    let bits = code.select(cancels, zero, bits);
    let bits = code.resize(bits, encoding.int);
    code.convert(Bitcast, bits, encoding.float)
}

/// The bits of the positive float nearest to `digits`, whose leading one has the exponent `field`.
fn round(code: &mut Builder<'_>, encoding: Encoding, digits: Value, field: Value) -> Value {
    let normal_field = code.binary_with(SMax, field, 1);
    let (high, distance) = (code.constant(Type::I64, 0), code.binary(Sub, normal_field, field));
    let digits = shift_down(code, Wide { high, low: digits }, distance).low;

    let dropped = 63 - encoding.fraction_bits;
    let (kept, rest) = (
        code.binary_with(UShr, digits, dropped),
        code.binary_with(And, digits, (1 << dropped) - 1),
    );
    // Just under half a step carries where it should, and an odd last bit tips a tie.
    let odd = code.binary_with(And, kept, 1);
    let rest = code.binary(Add, rest, odd);
    let rest = code.binary_with(Add, rest, (1 << (dropped - 1)) - 1);
    let carry = code.binary_with(UShr, rest, dropped);
    let rounded = code.binary(Add, kept, carry);
    // The leading one adds itself to the exponent field.
    let above_one = code.binary_with(Sub, normal_field, 1);
    let above_one = code.binary_with(Shl, above_one, encoding.fraction_bits);
    let bits = code.binary(Add, above_one, rounded);
    code.binary_with(UMin, bits, encoding.infinity())
}

/// The 64 bits from the leading one on, the last of them sticky, and the zeros before that one.
fn leading_digits(code: &mut Builder<'_>, number: Wide) -> (Value, Value) {
    let [zero, word] = [0, 64].map(|bits| code.constant(Type::I64, bits));
    let is_short = code.compare(Eq, number.high, zero);
    let Wide { high, low } = choose(code, is_short, Wide { high: number.low, low: zero }, number);
    let zeros = leading_zeros(code, high);
    let (raised, rest) = (code.binary(Shl, high, zeros), code.binary(Shl, low, zeros));
    let (halved, others) = (code.binary_with(UShr, low, 1), code.binary_with(Xor, zeros, 63));
    let carried = code.binary(UShr, halved, others);
    let digits = code.binary(Or, raised, carried);
    let skipped = code.select(is_short, word, zero);
    (stick(code, digits, rest), code.binary(Add, zeros, skipped))
}

/// A shift to the right by any distance, with a sticky last bit.
fn shift_down(code: &mut Builder<'_>, number: Wide, distance: Value) -> Wide {
    let (zero, distance) = (code.constant(Type::I64, 0), code.binary_with(UMin, distance, 127));
    let is_near = code.compare_with(ULt, distance, 64);
    let by_a_word = Wide { high: zero, low: stick(code, number.high, number.low) };
    let Wide { high, low } = choose(code, is_near, number, by_a_word);
    let bits = code.binary_with(And, distance, 63);
    let others = code.binary_with(Xor, bits, 63);
    let [carried, lost] = [high, low].map(|word| {
        let doubled = code.binary_with(Shl, word, 1);
        code.binary(Shl, doubled, others)
    });
    let low = code.binary(UShr, low, bits);
    let low = code.binary(Or, low, carried);
    Wide { high: code.binary(UShr, high, bits), low: stick(code, low, lost) }
}

/// `word`, with its last bit set if any bit of `lost` is.
fn stick(code: &mut Builder<'_>, word: Value, lost: Value) -> Value {
    let any = code.binary_with(UMin, lost, 1);
    code.binary(Or, word, any)
}

/// An amount that is safe to shift by, even if `word` is zero.
fn leading_zeros(code: &mut Builder<'_>, word: Value) -> Value {
    let nonzero = code.binary_with(Or, word, 1);
    code.value(Type::I64, Op::Unary(UnaryOp::LeadingZeros, nonzero))
}

fn add(code: &mut Builder<'_>, a: Wide, b: Wide) -> Wide {
    let (high, low) = (code.binary(Add, a.high, b.high), code.binary(Add, a.low, b.low));
    let carry = code.compare(ULt, low, a.low);
    let carry = code.resize(carry, Type::I64);
    Wide { high: code.binary(Add, high, carry), low }
}

fn negate_if(code: &mut Builder<'_>, condition: Value, number: Wide) -> Wide {
    let inverted = Wide { high: code.not(number.high), low: code.not(number.low) };
    let one = Wide { high: code.constant(Type::I64, 0), low: code.constant(Type::I64, 1) };
    let negated = add(code, inverted, one);
    choose(code, condition, negated, number)
}

fn choose(code: &mut Builder<'_>, condition: Value, a: Wide, b: Wide) -> Wide {
    Wide { high: code.select(condition, a.high, b.high), low: code.select(condition, a.low, b.low) }
}
