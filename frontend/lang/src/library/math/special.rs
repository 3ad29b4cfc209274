//! The error function.

use syclone_macros::device;

use super::{Real, exp};

#[device]
pub(crate) fn erf<T: Real>(x: T) -> T {
    if x.abs() >= T::ONE {
        let beyond = x.abs().min(T::ERF_IS_ONE) - T::ONE;
        (T::ONE - exp::exp(beyond.erf_tail())).copysign(x)
    } else {
        x.mul_add((x * x).erf_series(), x)
    }
}
