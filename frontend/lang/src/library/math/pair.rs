//! Numbers of twice a float's precision, for the steps whose rounding would show in a result.

use syclone_macros::{DeviceType, device};

use crate::Float;

/// The sum of two floats, of which `low` is far the smaller.
#[derive(Clone, Copy, DeviceType)]
pub(crate) struct Pair<T> {
    pub(super) high: T,
    pub(super) low: T,
}

/// `large + small`, exactly. `large` must be a multiple of the last place of `small`.
#[device]
pub(super) fn sum<T: Float>(large: T, small: T) -> Pair<T> {
    let high = large + small;
    Pair { high, low: (large - high) + small }
}

/// `a * b`, exactly.
#[device]
pub(super) fn product<T: Float>(a: T, b: T) -> Pair<T> {
    let high = a * b;
    Pair { high, low: a.mul_add(b, -high) }
}

#[device]
pub(super) fn multiply<T: Float>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let Pair { high, low } = product(a.high, b.high);
    Pair { high, low: a.high.mul_add(b.low, a.low.mul_add(b.high, low)) }
}

#[device]
pub(super) fn divide<T: Float>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let inverse = T::ONE / b.high;
    let high = a.high * inverse;
    let rest = (-high).mul_add(b.low, (-high).mul_add(b.high, a.high) + a.low);
    Pair { high, low: rest * inverse }
}
