//! Correctly rounded division, from an `F32` reciprocal that is within 2.5 ULP.

use super::encoding::{Encoding, round, take_apart};
use super::{fused, nearest_product, settle};
use crate::BinaryOp::{Add, And, FMax, FMin, FMul, FastDiv, Mul, Or, Shl, Sub, UMax, UShr, Xor};
use crate::Comparison::{FLt, Ne, ULt};
use crate::Conversion::SignedToFloat;
use crate::UnaryOp::{FAbs, FNeg};
use crate::builder::{Builder, Emit};
use crate::{Type, Value};

/// Markstein's iteration for `F32`s, where none of its steps can leave the normal numbers.
///
/// Its last step errs by less than any quotient's distance from a tie, unless the divisor is just below a
/// power of two. Those go [by digits](by_digits) too.
pub(super) fn by_mul_adds(code: &mut Builder<'_>, [a, b]: [Value; 2]) -> Value {
    const UPPER_FRACTION: u64 = 0x7f_ff00;
    let sizes = [a, b].map(|operand| code.unary(FAbs, operand));
    let [lesser, greater] = [FMin, FMax].map(|op| code.binary(op, sizes[0], sizes[1]));
    let [least, most] = [-60, 60].map(|power| code.float(Type::F32, 2f64.powi(power)));
    let (above, below) = (code.compare(FLt, least, lesser), code.compare(FLt, greater, most));
    let bits = code.bitcast(b, Type::I32);
    let fraction = code.binary_with(And, bits, UPPER_FRACTION);
    let is_clear = code.compare_with(Ne, fraction, UPPER_FRACTION);
    let is_moderate = code.binary(And, above, below);
    let is_easy = code.binary(And, is_moderate, is_clear);

    let iterate = |code: &mut Builder<'_>| {
        let (one, negated) = (code.float(Type::F32, 1.0), code.unary(FNeg, b));
        let estimate = code.binary(FastDiv, one, b);
        let error = fused(code, negated, estimate, one);
        let reciprocal = fused(code, error, estimate, estimate);
        let first = code.binary(FMul, a, reciprocal);
        (0..2).fold(first, |quotient, _| {
            let remainder = fused(code, negated, quotient, a);
            fused(code, remainder, reciprocal, quotient)
        })
    };
    code.either(Type::F32, is_easy, iterate, |code| by_digits(code, [a, b]))
}

/// Long division, with digits of up to 18 bits. The estimate of each is less than one away from the truth, so the
/// remainder stays below the divisor in size, and wrapping arithmetic gives it exactly.
pub(super) fn by_digits(code: &mut Builder<'_>, floats: [Value; 2]) -> Value {
    let encoding = Encoding::of(code.ty(floats[0]));
    let (digit_bits, rounds) = if encoding.float == Type::F32 { (13, 2) } else { (18, 3) };
    let [a, b] = floats.map(|float| take_apart(code, encoding, float));
    let [mut remainder, divisor] =
        [&a, &b].map(|parts| code.binary_with(UShr, parts.digits, encoding.spare_bits()));
    let (one, size) = (code.float(Type::F32, 1.0), code.convert(SignedToFloat, divisor, Type::F32));
    let (reciprocal, mut quotient) =
        (code.binary(FastDiv, one, size), code.constant(encoding.word, 0));
    for _ in 0..rounds {
        let digit = nearest_product(code, remainder, reciprocal, digit_bits as i32);
        let [raised, earlier] =
            [remainder, quotient].map(|it| code.binary_with(Shl, it, digit_bits));
        let taken = code.binary(Mul, digit, divisor);
        (remainder, quotient) = (code.binary(Sub, raised, taken), code.binary(Add, earlier, digit));
    }
    let (digits, zeros) = settle(code, quotient, remainder);
    let exponent = code.binary(Sub, a.exponent, b.exponent);
    let field = code.binary(Sub, exponent, zeros);
    let top = u64::from(encoding.word.bits() - 1);
    let field = code.binary_with(Add, field, encoding.bias + top - digit_bits * rounds);
    let plain = round(code, encoding, digits, field);

    let [zero, infinity, nan] =
        [0, encoding.infinity(), encoding.nan()].map(|bits| code.constant(encoding.word, bits));
    let [a_is_huge, b_is_huge] = [&a, &b].map(|parts| code.not(parts.is_finite));
    let (vanishes, explodes) =
        (code.binary(Or, a.is_zero, b_is_huge), code.binary(Or, a_is_huge, b.is_zero));
    let greater = code.binary(UMax, a.magnitude, b.magnitude);
    let (has_nan, does_both) =
        (code.compare(ULt, infinity, greater), code.binary(And, vanishes, explodes));
    let is_nan = code.binary(Or, has_nan, does_both);
    let magnitude = [(vanishes, zero), (explodes, infinity), (is_nan, nan)]
        .into_iter()
        .fold(plain, |otherwise, (condition, special)| code.select(condition, special, otherwise));
    let sign = code.binary(Xor, a.sign, b.sign);
    let bits = code.binary(Or, sign, magnitude);
    code.bitcast(bits, encoding.float)
}
