//! What the back ends over a driver have in common.
//!
//! A back end translates single commands, as a [`Queue`]. [`GpuStream`] adds the rest of the
//! contract: tickets, reports, failure slots, fills with any pattern, and a safe exit.

mod append;
pub(crate) mod exit;
mod fill;
mod pending;
mod queue;
mod recording;
mod slots;
mod stream;

use syclone_ir::Geometry;
use syclone_ir::gpu::{Layout, Limits, Pieces};

pub(crate) use queue::{Capture, Extras, FailureSlot, Needs, Queue, Side, Work};
pub(crate) use stream::GpuStream;

/// The launches that together run a geometry. All are made inside `submit`, so there is a limit.
#[inline]
pub(crate) fn pieces(
    layout: &Layout,
    geometry: &Geometry,
    limits: &Limits,
) -> crate::Result<Pieces> {
    const MAX_PIECES: u64 = 1 << 16;
    let pieces = layout.plan(geometry, limits);
    let count = pieces.total();
    if count > MAX_PIECES {
        let items = geometry.global.into_iter().fold(1, u64::saturating_mul);
        return Err(crate::Error::Unsupported(format!(
            "a range of {items} items would take {count} launches on this device, and the limit is {MAX_PIECES}"
        )));
    }
    Ok(pieces)
}

/// Takes the result of freeing a driver's object, which no caller is left to hear of.
pub(crate) fn released(result: crate::Result<()>) {
    if let Err(error) = result {
        crate::note!(Warn, "a driver's object could not be freed: {error}");
    }
}

/// Refuses an allocation past the device's limit, which drivers report in many ways, or not at all.
pub(crate) fn check_allocation(bytes: usize, device: &crate::DeviceInfo) -> crate::Result<()> {
    let (name, limit) = (&device.name, device.max_allocation);
    if bytes as u64 > limit {
        return Err(crate::Error::OutOfMemory(format!(
            "{bytes} bytes are more than {name} allows in one allocation, which is {limit}"
        )));
    }
    Ok(())
}
