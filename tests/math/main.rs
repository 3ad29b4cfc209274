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

/// Whether the device has the format, with the arithmetic that IEEE 754 defines for it.
fn is_exact<T: reference::Format>(device: &Device) -> bool {
    let info = device.info();
    if T::NAME == "f64" { info.f64 } else { info.f32_denormals && info.exact_f32_division }
}
