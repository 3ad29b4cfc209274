//! The math library, through the public API on every device.

#[path = "../support/mod.rs"]
mod support;

mod basic;
mod elementary;
mod fast;
mod function;
mod inputs;
mod reference;

use syclone::Device;

/// Whether the device has the format, with the arithmetic that IEEE 754 defines for it. If not,
/// it says that the device is skipped.
fn is_exact<T: reference::Format>(device: &Device) -> bool {
    let info = device.info();
    let is_exact =
        if T::NAME == "f64" { info.f64 } else { info.f32_denormals && info.exact_f32_division };
    if !is_exact {
        support::skip(&format!("{} has no exact `{}`", device.filter_string(), T::NAME));
    }
    is_exact
}
