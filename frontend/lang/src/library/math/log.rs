//! Logarithms, and the inverse hyperbolic functions.
//!
//! Each writes its argument as `2^n (1 + f)`, with `1 + f` between `√½` and `√2`.

use syclone_macros::device;

use super::Real;
use super::pair::{self, Pair};
use crate::{Int, Scalar};

/// `n - excess` and `f`, of a positive normal number.
#[device]
fn split<T: Real>(x: T, excess: T) -> (T, T) {
    // The addition carries into the exponent from `√2` on.
    let moved = x.bits().wrapping_add(T::ONE.bits() - T::SQRT_HALF.bits());
    let biased = T::with_bits(T::ROUNDER.bits() | (moved >> T::FRACTION_BITS as u32));
    let fraction = moved & (T::MIN_POSITIVE.bits() - T::Bits::ONE);
    let f = T::with_bits(fraction + T::SQRT_HALF.bits()) - T::ONE;
    (biased - (T::ROUNDER + T::cast(T::BIAS) + excess), f)
}

/// `n` and `f`. Where the logarithm is infinite or NaN, so is `n`, and `f` is still in range.
#[device]
fn reduce<T: Real>(x: T) -> (T, T) {
    let (mut parts, least) = (split(x, T::ZERO), T::MIN_POSITIVE.bits());
    if x.bits().wrapping_sub(least) >= T::INFINITY.bits() - least {
        parts = split(x * T::power_of_two(T::FRACTION_BITS), T::cast(T::FRACTION_BITS));
        if x == T::ZERO {
            parts.0 = T::NEG_INFINITY;
        } else if x == T::INFINITY {
            parts.0 = x;
        } else if !(x > T::ZERO) {
            parts.0 = T::NAN;
        }
    }
    parts
}

#[device]
fn ln_1p_near_zero<T: Real>(f: T) -> T {
    f.ln_series().mul_add(f * f, f)
}

#[device]
pub(super) fn ln<T: Real>(x: T) -> T {
    let (n, f) = reduce(x);
    n.mul_add(T::LN_2.high, ln_1p_near_zero(f))
}

#[device]
pub(super) fn log2<T: Real>(x: T) -> T {
    let (n, f) = reduce(x);
    ln_1p_near_zero(f).mul_add(T::LOG2_E, n)
}

/// The logarithm with a dozen more bits. Where `high` is not finite, `low` is NaN.
#[device]
pub(super) fn ln_as_pair<T: Real>(x: T) -> Pair<T> {
    let ((n, f), two) = (reduce(x), T::cast(2));
    // `ln(1 + f)` is `2 atanh(s)`, and that is `2 (s + s³/3 + ..)`.
    let s = pair::divide(Pair { high: f, low: T::ZERO }, pair::sum(two, f));
    let square = pair::multiply(s, s);
    let series = square.high.atanh_series().mul_add(square.high, T::THIRD.low);
    let tail = pair::multiply(pair::multiply(square, s), pair::sum(T::THIRD.high, series));
    let atanh = pair::sum(s.high, tail.high);
    let whole = pair::product(n, T::LN_2.high);
    let total = pair::sum(whole.high, two * atanh.high);
    let low = two.mul_add(atanh.low + (s.low + tail.low), n.mul_add(T::LN_2.low, whole.low));
    Pair { high: total.high, low: total.low + low }
}

#[device]
pub(super) fn log10<T: Real>(x: T) -> T {
    let Pair { high, low } = pair::multiply(ln_as_pair(x), T::LOG10_E);
    if high.is_finite() { high + low } else { high }
}

#[device]
pub(super) fn log<T: Real>(x: T, base: T) -> T {
    let Pair { high, low } = pair::divide(ln_as_pair(x), ln_as_pair(base));
    if low.is_finite() && high != T::ZERO { high + low } else { high }
}

#[device]
pub(super) fn ln_1p<T: Real>(x: T) -> T {
    let sum = T::ONE + x;
    // What the sum lost, times the logarithm's slope. It is NaN where the logarithm is infinite.
    let correction = (x - (sum - T::ONE)) / sum;
    let result = ln(sum) + if correction.is_nan() { T::ZERO } else { correction };
    if x == T::ZERO { x } else { result }
}

/// `ln(1 + near)`, or `ln(2 x)` once `x` is so large that `near` is `2 x` or has overflowed.
#[device]
fn ln_1p_or_of_twice<T: Real>(near: T, x: T) -> T {
    let (argument, term) =
        if x * T::EPSILON > T::ONE { (x, T::LN_2.high) } else { (near, T::ZERO) };
    ln_1p(argument) + term
}

#[device]
pub(super) fn asinh<T: Real>(x: T) -> T {
    let a = x.abs();
    let near = a.mul_add(a / (T::ONE + a.mul_add(a, T::ONE).sqrt()), a);
    ln_1p_or_of_twice(near, a).copysign(x)
}

#[device]
pub(super) fn acosh<T: Real>(x: T) -> T {
    let above = if x < T::ONE { T::NAN } else { x - T::ONE };
    ln_1p_or_of_twice(above + above.mul_add(above, above + above).sqrt(), x)
}

#[device]
pub(super) fn atanh<T: Real>(x: T) -> T {
    let a = x.abs();
    (T::HALF * ln_1p((a + a) / (T::ONE - a))).copysign(x)
}
