//! Transfers of ordinary host memory, through a pinned buffer.
//!
//! Given pageable memory, the driver may block until the stream is idle. So a host function in the
//! stream packs or unpacks each part, and the device moves it to or from the stream's one buffer.
//! The stream's own order protects that buffer, and the user's bytes.

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::Mutex;

use super::work::CudaWork;
use crate::{Place, Result, Rows};

/// The least size of a buffer, so that it seldom has to grow.
const MIN_BUFFER_BYTES: usize = 64 << 10;
const PART_BYTES: usize = 32 << 20;

/// A huge transfer takes larger parts, so that it cannot fill the driver's queue.
const MAX_PARTS: usize = 64;

/// The size of buffer that suits a transfer.
pub(super) fn buffer_bytes(shape: Rows) -> usize {
    let total = shape.bytes * shape.rows * shape.slices;
    total.clamp(MIN_BUFFER_BYTES, PART_BYTES).max(total / MAX_PARTS).next_power_of_two()
}

/// A block within a larger one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Part {
    /// Its first byte, row and slice.
    first: [usize; 3],
    pub shape: Rows,
}

impl Part {
    /// Where it lies, given where the whole does.
    pub fn within(self, whole: Place<usize>) -> Place<usize> {
        let [byte, row, slice] = self.first;
        let offset = whole.offset + byte + row * whole.row_pitch + slice * whole.slice_pitch;
        Place { offset, ..whole }
    }

    /// Where it lies in a buffer, with no gaps.
    pub fn packed(self, buffer: usize) -> Place<usize> {
        let Rows { bytes, rows, .. } = self.shape;
        Place { base: buffer, offset: 0, row_pitch: bytes, slice_pitch: bytes * rows }
    }
}

/// Cuts a block into parts of at most `room` bytes.
pub(super) fn parts(whole: Rows, room: usize) -> impl Iterator<Item = Part> {
    let bytes = whole.bytes.min(room);
    let rows = whole.rows.min(room / bytes);
    let slices = whole.slices.min(room / (bytes * rows));
    let cuts =
        |total: usize, step| (0..total).step_by(step).map(move |at| (at, step.min(total - at)));
    cuts(whole.slices, slices).flat_map(move |(slice, slices)| {
        cuts(whole.rows, rows).flat_map(move |(row, rows)| {
            cuts(whole.bytes, bytes).map(move |(byte, bytes)| Part {
                first: [byte, row, slice],
                shape: Rows { bytes, rows, slices },
            })
        })
    })
}

/// A copy between host addresses, which the driver's thread makes.
pub(super) struct HostCopy {
    from: Place<usize>,
    to: Place<usize>,
    shape: Rows,
    /// Locked while it runs.
    cancelled: Mutex<bool>,
}

impl HostCopy {
    /// # Safety
    /// Both blocks are valid, apart and otherwise unused when the stream reaches this point.
    pub unsafe fn append(
        work: &mut CudaWork,
        from: Place<usize>,
        to: Place<usize>,
        shape: Rows,
    ) -> Result<()> {
        let copy = Arc::new(Self { from, to, shape, cancelled: Mutex::new(false) });
        work.host_copies.push(copy.clone());
        // After a sticky error the driver never calls back, and these few bytes are lost. Freeing
        // them instead could race with a call that has just begun.
        let data = Arc::into_raw(copy);
        // SAFETY: `run` takes over the count that `data` carries.
        let appended = work.append(|api, stream| unsafe {
            api.cuLaunchHostFunc(stream, Some(Self::run), data.cast_mut().cast())
        });
        // SAFETY: the driver did not take it.
        appended.inspect_err(|_| drop(unsafe { Arc::from_raw(data) }))
    }

    /// After this, the copy touches no memory.
    pub fn cancel(&self) {
        *self.cancelled.lock() = true;
    }

    unsafe extern "C" fn run(data: *mut c_void) {
        // SAFETY: `append` made it, for this one call.
        let copy = unsafe { Arc::from_raw(data.cast::<Self>()) };
        let Self { from, to, shape, cancelled } = &*copy;
        let cancelled = cancelled.lock();
        if *cancelled {
            return;
        }
        for (read, written) in from.row_offsets(*shape).zip(to.row_offsets(*shape)) {
            let (source, target) =
                ((from.base + read) as *const u8, (to.base + written) as *mut u8);
            // SAFETY: promised to `append`.
            unsafe { target.copy_from_nonoverlapping(source, shape.bytes) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fit_the_buffer_and_cover_each_byte_once() {
        let whole = Rows { bytes: 5, rows: 3, slices: 4 };
        let place = Place { base: 0, offset: 2, row_pitch: 7, slice_pitch: 30 };
        let bytes = |place: Place<usize>, shape: Rows| {
            place.row_offsets(shape).flat_map(move |row| row..row + shape.bytes)
        };
        for room in 1..70 {
            let mut covered = Vec::new();
            for part in parts(whole, room) {
                assert!(bytes(part.packed(0), part.shape).all(|byte| byte < room));
                covered.extend(bytes(part.within(place), part.shape));
            }
            covered.sort_unstable();
            assert!(covered.into_iter().eq(bytes(place, whole)), "room {room}");
        }
    }
}
