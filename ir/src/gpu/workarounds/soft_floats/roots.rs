//! Correctly rounded square roots, from an `F32` inverse root that is within a few ULP.

use super::encoding::{Encoding, round, take_apart};
use super::{fused, nearest_product, settle};
use crate::BinaryOp::{Add, And, FMul, Mul, SShr, Shl, Sub, UShr};
use crate::Comparison::{Eq, FLe, FLt};
use crate::Conversion::SignedToFloat;
use crate::UnaryOp::{Estimate, FNeg};
use crate::builder::{Builder, Emit};
use crate::{Elementary, Type, Value};

/// For an `F32` of moderate size, one of Newton's steps gives the result or a neighbour. The signs of
/// `x - root * neighbour` then tell which, as Tuckerman showed.
pub(super) fn by_mul_adds(code: &mut Builder<'_>, [x]: [Value; 1]) -> Value {
    let [least, most] = [-60, 120].map(|power| code.float(Type::F32, 2f64.powi(power)));
    let (above, below) = (code.compare(FLt, least, x), code.compare(FLt, x, most));
    let is_moderate = code.binary(And, above, below);
    let iterate = |code: &mut Builder<'_>| {
        let [zero, half] = [0.0, 0.5].map(|number| code.float(Type::F32, number));
        let lack = |code: &mut Builder<'_>, a, b| {
            let negated = code.unary(FNeg, a);
            fused(code, negated, b, x)
        };
        let inverse = code.unary(Estimate(Elementary::InverseSqrt), x);
        let [first, slope] = [x, half].map(|factor| code.binary(FMul, factor, inverse));
        let remainder = lack(code, first, first);
        let root = fused(code, remainder, slope, first);

        let bits = code.bitcast(root, Type::I32);
        let [lower, upper] = [Sub, Add].map(|op| {
            let bits = code.binary_with(op, bits, 1);
            code.bitcast(bits, Type::F32)
        });
        let [of_lower, of_upper] = [lower, upper].map(|neighbour| lack(code, root, neighbour));
        let (is_high, is_low) =
            (code.compare(FLe, of_lower, zero), code.compare(FLt, zero, of_upper));
        let root = code.select(is_high, lower, root);
        code.select(is_low, upper, root)
    };
    code.either(Type::F32, is_moderate, iterate, |code| by_digits(code, [x]))
}

/// Newton's steps in integers. Each gives more bits, and leaves the root less than one away from the truth.
/// So its remainder is small, and wrapping arithmetic gives that exactly.
pub(super) fn by_digits(code: &mut Builder<'_>, [float]: [Value; 1]) -> Value {
    let encoding = Encoding::of(code.ty(float));
    // The root's bits after the point, at each step.
    let places: &[i32] = if encoding.float == Type::F32 { &[14, 24] } else { &[19, 36, 53] };
    let (x, fraction_bits) = (take_apart(code, encoding, float), encoding.fraction_bits as i32);
    // With an even exponent, `square / 2^fraction_bits` is from one to four.
    let (digits, odd) = (
        code.binary_with(UShr, x.digits, encoding.spare_bits()),
        code.binary_with(And, x.exponent, 1),
    );
    let square = code.binary(Shl, digits, odd);
    let (size, scale) = (
        code.convert(SignedToFloat, square, Type::F32),
        code.float(Type::F32, 2f64.powi(-fraction_bits)),
    );
    let size = code.binary(FMul, size, scale);
    let inverse = code.unary(Estimate(Elementary::InverseSqrt), size);
    let remainder = |code: &mut Builder<'_>, root, places: i32| {
        let distance = 2 * places - fraction_bits;
        let op = if distance < 0 { UShr } else { Shl };
        let (whole, taken) = (
            code.binary_with(op, square, distance.unsigned_abs().into()),
            code.binary(Mul, root, root),
        );
        code.binary(Sub, whole, taken)
    };

    let mut root = nearest_product(code, square, inverse, places[0] - fraction_bits);
    for &[before, after] in places.array_windows() {
        let lack = remainder(code, root, before);
        let step = nearest_product(code, lack, inverse, after - 2 * before - 1);
        let raised = code.binary_with(Shl, root, (after - before) as u64);
        root = code.binary(Add, raised, step);
    }
    let lack = remainder(code, root, fraction_bits + 1);
    let (digits, _) = settle(code, root, lack);
    let exponent = code.binary_with(SShr, x.exponent, 1);
    let field = code.binary_with(Add, exponent, encoding.bias);
    let plain = round(code, encoding, digits, field);

    let (own, nan) =
        (code.bitcast(float, encoding.int), code.constant(encoding.int, encoding.nan()));
    let is_positive = code.compare_with(Eq, x.sign, 0);
    let bits = code.select(x.is_finite, plain, own);
    let bits = code.select(is_positive, bits, nan);
    let bits = code.select(x.is_zero, own, bits);
    code.bitcast(bits, encoding.float)
}
