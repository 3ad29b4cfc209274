//! Exponentials, and the hyperbolic functions.
//!
//! Each writes its argument as `n ln(2) + r`, with `n` whole and `|r| <= ln(2) / 2`. A polynomial gives
//! `e^r`, and `2^n` goes into the exponent.

use syclone_macros::device;

use super::Real;
use super::pair::{self, Pair};
use crate::{Int, Scalar};

/// `n + T::ROUNDER`, and `r`.
#[device]
fn reduce<T: Real>(x: T) -> (T, T) {
    let rounded = x.mul_add(T::LOG2_E, T::ROUNDER);
    let n = rounded - T::ROUNDER;
    (rounded, n.mul_add(-T::LN_2.low, n.mul_add(-T::LN_2.high, x)))
}

/// The `n` of `n + T::ROUNDER`.
#[device]
fn whole<T: Real>(rounded: T) -> i32 {
    i32::cast(rounded.bits().wrapping_sub(T::ROUNDER.bits()))
}

#[device]
fn exp_near_zero<T: Real>(r: T) -> T {
    r.exp_series().mul_add(r, T::ONE).mul_add(r, T::ONE)
}

#[device]
fn exp_m1_near_zero<T: Real>(r: T) -> T {
    r.exp_series().mul_add(r * r, r)
}

/// `value * 2^n`, which is near `e^x`. Where `x` is out of range, the others may be anything.
#[device]
fn scale<T: Real>(value: T, rounded: T, x: T) -> T {
    let exponent = rounded.bits() << T::FRACTION_BITS as u32;
    let mut result = T::with_bits(value.bits().wrapping_add(exponent));
    if !(x.abs() <= T::EXP_IS_NORMAL) {
        // Two factors reach past the normal range, and only the second rounds.
        let n = whole(rounded).max(-2 * (T::BIAS - 1)).min(2 * T::BIAS);
        result = value * T::power_of_two(n >> 1) * T::power_of_two(n - (n >> 1));
        if x.abs() > T::cast(T::BIAS) {
            result = if x > T::ZERO { T::INFINITY } else { T::ZERO };
        }
    }
    result
}

#[device]
pub(super) fn exp<T: Real>(x: T) -> T {
    let (rounded, r) = reduce(x);
    scale(exp_near_zero(r), rounded, x)
}

#[device]
pub(super) fn exp2<T: Real>(x: T) -> T {
    let rounded = x + T::ROUNDER;
    let r = (x - (rounded - T::ROUNDER)) * T::LN_2.high;
    scale(exp_near_zero(r), rounded, x * T::LN_2.high)
}

/// Errs by less than half a unit before it rounds, so a power that is a float comes out exactly.
#[device]
pub(super) fn exp_of_pair<T: Real>(x: Pair<T>) -> T {
    let rounded = x.high.mul_add(T::LOG2_E, T::ROUNDER);
    let n = rounded - T::ROUNDER;
    let r = pair::sum(n.mul_add(-T::LN_2.high, x.high), n.mul_add(-T::LN_2.low, x.low));
    let linear = pair::sum(T::ONE, r.high);
    let rest = r.high.exp_series().mul_add(r.high * r.high, r.low.mul_add(linear.high, linear.low));
    scale(linear.high + rest, rounded, x.high)
}

/// The lesser of the two, or `x` if that is NaN.
#[device]
fn at_most<T: Real>(x: T, limit: T) -> T {
    if x > limit { limit } else { x }
}

/// An argument whose `n` is that given, and whose `r` is well above zero.
#[device]
fn just_past<T: Real>(n: i32) -> T {
    T::cast(4 * n + 1) * T::power_of_two(-2) * T::LN_2.high
}

/// For a function that is `x` near zero: halving would lose a subnormal's last bit, and adding the
/// sign of a zero.
#[device]
fn unless_tiny<T: Real>(x: T, result: T) -> T {
    if x.abs() < T::EPSILON * T::EPSILON { x } else { result }
}

#[device]
pub(super) fn exp_m1<T: Real>(x: T) -> T {
    let bounded = -at_most(-at_most(x, just_past(T::BIAS + 1)), T::cast(T::FRACTION_BITS));
    let (rounded, r) = reduce(bounded);
    // Half of the result, since `2^n` may overflow where the result does not.
    let power = T::power_of_two(whole(rounded).wrapping_sub(1));
    let half = power.mul_add(exp_m1_near_zero(r), power - T::HALF);
    unless_tiny(x, half + half)
}

/// `(e^|x| + sign * e^-|x|) / 2`.
#[device]
fn mean_of_exponentials<T: Real>(x: T, sign: T) -> T {
    let (rounded, r) = reduce(at_most(x.abs(), just_past(T::BIAS + 2)));
    let n = whole(rounded);
    // Half of the result, since `2^(n - 1)` may overflow where the result does not.
    let rising = T::power_of_two(n.wrapping_sub(2));
    let falling = sign * T::power_of_two((-2i32).wrapping_sub(n.min(T::FRACTION_BITS)));
    let rest = rising.mul_add(exp_m1_near_zero(r), falling * exp_m1_near_zero(-r));
    let half = (rising + falling) + rest;
    half + half
}

#[device]
pub(super) fn sinh<T: Real>(x: T) -> T {
    unless_tiny(x, mean_of_exponentials(x, -T::ONE).copysign(x))
}

#[device]
pub(super) fn cosh<T: Real>(x: T) -> T {
    mean_of_exponentials(x, T::ONE)
}

#[device]
pub(super) fn tanh<T: Real>(x: T) -> T {
    let (rounded, r) = reduce(at_most(x.abs() + x.abs(), T::cast(T::FRACTION_BITS)));
    let (power, rest) = (T::power_of_two(whole(rounded)), exp_m1_near_zero(r));
    let (below, above) = (power.mul_add(rest, power - T::ONE), power.mul_add(rest, power + T::ONE));
    // Near one, the distance from one hides the quotient's error.
    let (base, numerator) =
        if below > T::cast(2) { (T::ONE, T::cast(-2)) } else { (T::ZERO, below) };
    (base + numerator / above).copysign(x)
}
