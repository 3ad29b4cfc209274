//! Works out `mul_add` in integers, for drivers that round the product or give a zero the wrong sign.
//!
//! The product and the addend are put in 128 bits each, with a leading one at bit 124 or 125. The
//! lesser is shifted down to the other's scale, and their sum is rounded once. Bits that are shifted
//! out leave a *sticky* one in the last place, which is far below the place that is rounded.

use super::encoding::{Encoding, Parts, leading_zeros, round, stick, take_apart};
use crate::BinaryOp::{Add, And, FAdd, FMul, Mul, Or, Shl, Sub, UMin, UMulHigh, UShr, Xor};
use crate::Comparison::{Eq, Ne, SLt, ULt};
use crate::Conversion::Bitcast;
use crate::builder::{Builder, Emit};
use crate::{Type, Value};

/// An integer of 128 bits.
#[derive(Clone, Copy)]
struct Wide {
    high: Value,
    low: Value,
}

pub(super) fn mul_add(code: &mut Builder<'_>, floats: [Value; 3]) -> Value {
    let encoding = Encoding { word: Type::I64, ..Encoding::of(code.ty(floats[0])) };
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
