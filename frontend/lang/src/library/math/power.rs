//! Powers and roots.

use syclone_macros::device;

use super::pair::{self, Pair};
use super::{Real, exp, log};
use crate::Scalar;

#[device]
pub(super) fn powf<T: Real>(x: T, y: T) -> T {
    let ln = log::ln_as_pair(x.abs());
    let Pair { high, low } = pair::product(ln.high, y);
    let mut result = exp::exp_of_pair(Pair { high, low: ln.low.mul_add(y, low) });
    if x.is_sign_negative() {
        if y.trunc() != y {
            result = if x < T::ZERO && x.is_finite() { T::NAN } else { result };
        } else if (y * T::HALF).trunc() != y * T::HALF {
            result = -result;
        }
    }
    // These are one, though the exponent above is zero times infinity or NaN.
    if y == T::ZERO || x == T::ONE || (x == -T::ONE && y.is_infinite()) { T::ONE } else { result }
}

#[device]
pub(super) fn cbrt<T: Real>(x: T) -> T {
    let (normal, excess) = if x.abs() < T::MIN_POSITIVE {
        (x.abs() * T::power_of_two(54), 54 / 3)
    } else {
        (x.abs(), 0)
    };
    // `normal` is `8^n m`, with `m` in `[1, 8)`. The bias makes a positive number of the exponent.
    let exponent = (normal.biased_exponent() + 2 * T::BIAS) as u32;
    let n = i32::cast(exponent / 3) - T::BIAS;
    let m = normal.significand() * T::power_of_two((exponent % 3) as i32);
    // Newton's method for the inverse root needs no division. Each step doubles the good bits.
    let mut inverse = m.inverse_cbrt_estimate();
    for _ in 0..2 + T::FRACTION_BITS / 32 {
        let error = (-m * inverse).mul_add(inverse * inverse, T::ONE);
        inverse = (inverse * T::THIRD.high).mul_add(error, inverse);
    }
    // A last step on the root itself, from a residue that is nearly exact.
    let root = m * (inverse * inverse);
    let square = pair::product(root, root);
    let residue = (-root).mul_add(square.low, (-root).mul_add(square.high, m));
    let root = (inverse * inverse * T::THIRD.high).mul_add(residue, root);
    let result = (root * T::power_of_two(n - excess)).copysign(x);
    if x == T::ZERO || !x.is_finite() { x } else { result }
}

#[device]
pub(super) fn hypot<T: Real>(x: T, y: T) -> T {
    let (x, y) = (x.abs(), y.abs());
    let (large, small) = if x > y { (x, y) } else { (y, x) };
    // Scaling brings `large` between `2^-limit` and `2^limit`, where its square keeps every bit.
    let limit = T::BIAS * 2 / 5;
    let exponent = if large > T::power_of_two(limit) {
        2 * limit
    } else if large < T::power_of_two(-limit) {
        -2 * limit
    } else {
        0
    };
    let (large, small) = (large * T::power_of_two(-exponent), small * T::power_of_two(-exponent));
    let result = large.mul_add(large, small * small).sqrt() * T::power_of_two(exponent);
    if x == T::INFINITY || y == T::INFINITY { T::INFINITY } else { result }
}
