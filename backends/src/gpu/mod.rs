//! What the back ends over a driver have in common.
//!
//! A back end translates single commands, as a [`Queue`]. [`GpuStream`] adds the rest of the
//! contract: tickets, reports, failure slots, fills with any pattern, and a safe exit.

pub(crate) mod exit;
mod fill;
mod pending;
mod queue;
mod slots;
mod stream;

pub(crate) use queue::{Extras, Needs, Queue, Side, Work};
pub(crate) use stream::GpuStream;

/// Takes the result of freeing a driver's object, which no caller is left to hear of.
pub(crate) fn released(result: crate::Result<()>) {
    if let Err(error) = result {
        log::warn!("a driver's object could not be freed: {error}");
    }
}

/// Refuses an allocation past the device's limit, which drivers report in many ways, or not at all.
#[cfg(any(feature = "level-zero", feature = "opencl"))]
pub(crate) fn check_allocation(bytes: usize, device: &crate::DeviceInfo) -> crate::Result<()> {
    let (name, limit) = (&device.name, device.max_allocation);
    if bytes as u64 > limit {
        return Err(crate::Error::OutOfMemory(format!(
            "{bytes} bytes are more than {name} allows in one allocation, which is {limit}"
        )));
    }
    Ok(())
}
