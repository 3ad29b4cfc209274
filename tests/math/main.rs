//! The math library, through the public API on every device.

#[path = "../support/mod.rs"]
mod support;

mod basic;
mod elementary;
mod fast;
mod function;
mod inputs;
mod reference;

use syclone::prelude::*;

/// Whether the device has the format, with the rounding that IEEE 754 defines for it. If not,
/// it says that the device is skipped.
fn is_exact<T: reference::Format>(device: &Device) -> bool {
    let info = device.info();
    let is_exact = if T::NAME == "f64" { info.f64 } else { info.exact_f32_division };
    if !is_exact {
        support::skip(&format!("{} has no exact `{}`", device.filter_string(), T::NAME));
    } else if !support::keeps_denormals(device) {
        support::skip(&format!(
            "tiny numbers on {}, which flushes denormals",
            device.filter_string()
        ));
    }
    is_exact
}

/// Whether the device flushes denormals, and one of a case's arguments and results has digits among those.
fn may_flush<T: reference::Format>(queue: &Queue, numbers: &[T]) -> bool {
    let least = 2f64.powi(2 + T::DIGITS - T::MAX_EXP);
    let is_tiny = |&number: &T| number != T::ZERO && f64::cast(number).abs() < least;
    !support::keeps_denormals(queue.device()) && numbers.iter().any(is_tiny)
}
