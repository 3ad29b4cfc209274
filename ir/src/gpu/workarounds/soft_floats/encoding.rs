//! Takes floats apart into integers, and rounds integers into floats.

use crate::BinaryOp::{Add, And, Or, SMax, Shl, Sub, UMin, UShr, Xor};
use crate::Comparison::{Eq, ULt};
use crate::Conversion::Bitcast;
use crate::builder::{Builder, Emit};
use crate::{Type, UnaryOp, Value};

/// The layout of a float type.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub float: Type,
    pub int: Type,
    /// The type of the parts, which is at least as wide as `int`.
    pub word: Type,
    pub fraction_bits: u64,
    pub bias: u64,
}

impl Encoding {
    pub fn of(float: Type) -> Self {
        let (fraction_bits, bias) = if float == Type::F32 { (23, 127) } else { (52, 1023) };
        Self { float, int: float.as_int(), word: float.as_int(), fraction_bits, bias }
    }

    /// The zeros that stand above a normal number's leading one in a word.
    pub fn spare_bits(self) -> u64 {
        u64::from(self.word.bits()) - 1 - self.fraction_bits
    }

    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    pub fn sign(self) -> u64 {
        1 << (self.float.bits() - 1)
    }

    pub fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction_bits
    }
}

/// A float taken apart. The last two fields mean something only if it is finite and not zero.
pub(super) struct Parts {
    /// The sign bit, in its place.
    pub sign: Value,
    pub is_zero: Value,
    pub is_finite: Value,
    /// All bits but the sign.
    pub magnitude: Value,
    /// With its leading one at the top of the word.
    pub digits: Value,
    /// The power of two that the leading one stands for.
    pub exponent: Value,
}

pub(super) fn take_apart(code: &mut Builder<'_>, encoding: Encoding, float: Value) -> Parts {
    let Encoding { fraction_bits, bias, .. } = encoding;
    let bits = code.convert(Bitcast, float, encoding.int);
    let bits = code.resize(bits, encoding.word);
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
        magnitude,
        digits: code.binary(Shl, digits, zeros),
        exponent: code.binary_with(Sub, exponent, bias - encoding.spare_bits()),
    }
}

/// The bits of the positive float nearest to `digits`, whose leading one has the exponent `field`.
pub(super) fn round(
    code: &mut Builder<'_>,
    encoding: Encoding,
    digits: Value,
    field: Value,
) -> Value {
    let normal_field = code.binary_with(SMax, field, 1);
    let distance = code.binary(Sub, normal_field, field);
    let distance = code.binary_with(UMin, distance, u64::from(encoding.word.bits() - 1));
    let lowered = code.binary(UShr, digits, distance);
    let restored = code.binary(Shl, lowered, distance);
    let lost = code.binary(Xor, digits, restored);
    let digits = stick(code, lowered, lost);

    let dropped = encoding.spare_bits();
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

/// `word`, with its last bit set if any bit of `lost` is.
pub(super) fn stick(code: &mut Builder<'_>, word: Value, lost: Value) -> Value {
    let any = code.binary_with(UMin, lost, 1);
    code.binary(Or, word, any)
}

/// An amount that is safe to shift by, even if `word` is zero.
pub(super) fn leading_zeros(code: &mut Builder<'_>, word: Value) -> Value {
    let nonzero = code.binary_with(Or, word, 1);
    code.unary(UnaryOp::LeadingZeros, nonzero)
}
