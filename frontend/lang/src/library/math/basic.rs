//! The float methods that are exact, or that std defines by a formula.

use syclone_macros::device;

use super::Real;

#[device]
#[expect(clippy::eq_op, reason = "this is the definition")]
pub(super) fn is_nan<T: Real>(x: T) -> bool {
    x != x
}

#[device]
pub(super) fn is_finite<T: Real>(x: T) -> bool {
    x.abs() < T::INFINITY
}

#[device]
pub(super) fn is_infinite<T: Real>(x: T) -> bool {
    x.abs() == T::INFINITY
}

#[device]
pub(super) fn is_normal<T: Real>(x: T) -> bool {
    x.abs() >= T::MIN_POSITIVE && x.is_finite()
}

#[device]
pub(super) fn round<T: Real>(x: T) -> T {
    let whole = x.trunc();
    if (x - whole).abs() >= T::HALF { whole + T::ONE.copysign(x) } else { whole }
}

#[device]
pub(super) fn fract<T: Real>(x: T) -> T {
    x - x.trunc()
}

#[device]
pub(super) fn recip<T: Real>(x: T) -> T {
    T::ONE / x
}

#[device]
pub(super) fn signum<T: Real>(x: T) -> T {
    if x.is_nan() { T::NAN } else { T::ONE.copysign(x) }
}

#[device]
pub(super) fn midpoint<T: Real>(a: T, b: T) -> T {
    let limit = T::MAX * T::HALF;
    if a.abs() <= limit && b.abs() <= limit { (a + b) * T::HALF } else { a * T::HALF + b * T::HALF }
}

#[device]
pub(super) fn to_degrees<T: Real>(x: T) -> T {
    x * T::DEGREES_PER_RADIAN
}

#[device]
pub(super) fn to_radians<T: Real>(x: T) -> T {
    x * T::RADIANS_PER_DEGREE
}

/// Multiplies in the order that std's runtime does.
#[device]
pub(super) fn powi<T: Real>(mut base: T, exponent: i32) -> T {
    let (mut result, mut rest) = (T::ONE, exponent.unsigned_abs());
    for _ in 0..32 - rest.leading_zeros() {
        if rest & 1 == 1 {
            result *= base;
        }
        base *= base;
        rest >>= 1;
    }
    if exponent < 0 { T::ONE / result } else { result }
}

/// A finite value that is not negative, as an integer and the stored exponent that scales it.
#[device]
fn as_integer<T: Real>(x: T) -> (u64, i32) {
    let exponent = x.biased_exponent();
    (x.fraction() | (((exponent > 0) as u64) << T::FRACTION_BITS), exponent.max(1))
}

/// `x % y`, which is exact.
#[device]
pub(super) fn rem<T: Real>(x: T, y: T) -> T {
    if !x.is_finite() || y.is_nan() || y == T::ZERO {
        return T::NAN;
    }
    if x.abs() < y.abs() {
        return x;
    }
    let ((mut rest, mut exponent), (divisor, last)) = (as_integer(x.abs()), as_integer(y.abs()));
    loop {
        // As many bits at a time as fit above the significand.
        let step = (exponent - last).min(62 - T::FRACTION_BITS);
        rest = (rest << step) % divisor;
        exponent -= step;
        if exponent == last {
            break;
        }
    }
    (T::cast(rest) * T::power_of_two(-T::FRACTION_BITS) * T::power_of_two(last - T::BIAS))
        .copysign(x)
}

#[device]
pub(super) fn div_euclid<T: Real>(x: T, y: T) -> T {
    let quotient = (x / y).trunc();
    match x % y < T::ZERO {
        true if y > T::ZERO => quotient - T::ONE,
        true => quotient + T::ONE,
        false => quotient,
    }
}

#[device]
pub(super) fn rem_euclid<T: Real>(x: T, y: T) -> T {
    let remainder = x % y;
    if remainder < T::ZERO { remainder + y.abs() } else { remainder }
}

#[device]
pub(super) fn is_subnormal<T: Real>(x: T) -> bool {
    x != T::ZERO && x.abs() < T::MIN_POSITIVE
}
