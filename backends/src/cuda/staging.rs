//! Copies on the host, to and from the pinned buffers of a [transfer](super::transfer).

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::Mutex;

use super::stream::{Mode, RawStream};
use super::work::CudaWork;
use crate::{Error, Place, Result, Rows};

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

/// A copy between host addresses.
#[derive(Clone, Copy)]
pub(super) struct HostCopy {
    pub from: Place<usize>,
    pub to: Place<usize>,
    pub shape: Rows,
}

impl HostCopy {
    /// # Safety
    /// Both blocks are valid, apart and otherwise unused.
    pub unsafe fn run(&self) {
        let Self { from, to, shape } = self;
        for (read, written) in from.row_offsets(*shape).zip(to.row_offsets(*shape)) {
            let (source, target) =
                ((from.base + read) as *const u8, (to.base + written) as *mut u8);
            // SAFETY: the caller's promise.
            unsafe { target.copy_from_nonoverlapping(source, shape.bytes) };
        }
    }
}

/// A copy that the driver's thread makes, unless it has been cancelled. It is locked while it runs.
pub(super) struct HostFunction(Mutex<Option<HostCopy>>);

/// A graph would make a host's copy only on its first run.
pub(super) fn refuse_capture(work: &CudaWork) -> Result<()> {
    match work.stream.mode {
        Mode::Capturing => Err(Error::Unsupported("it has a copy that the host makes".into())),
        _ => Ok(()),
    }
}

impl HostFunction {
    /// Appends it to `work`'s own stream, or to one `beside` that.
    ///
    /// # Safety
    /// As for [`HostCopy::run`], when the stream reaches this point.
    pub unsafe fn append(
        work: &mut CudaWork,
        beside: Option<&RawStream>,
        copy: HostCopy,
    ) -> Result<()> {
        refuse_capture(work)?;
        let function = Arc::new(Self(Mutex::new(Some(copy))));
        work.host_functions.push(function.clone());
        // After a sticky error the driver never calls back, and these few bytes are lost. Freeing
        // them instead could race with a call that has just begun.
        let data = Arc::into_raw(function);
        // SAFETY: `run` takes over the count that `data` carries.
        let appended = work.append(|api, own| unsafe {
            let stream = beside.map_or(own, |other| other.handle.0);
            api.cuLaunchHostFunc(stream, Some(Self::run), data.cast_mut().cast())
        });
        // SAFETY: the driver did not take it.
        appended.inspect_err(|_| drop(unsafe { Arc::from_raw(data) }))
    }

    /// After this, it touches no memory.
    pub fn cancel(&self) {
        *self.0.lock() = None;
    }

    unsafe extern "C" fn run(data: *mut c_void) {
        // SAFETY: `append` made it, for this one call.
        let function = unsafe { Arc::from_raw(data.cast::<Self>()) };
        if let Some(copy) = &*function.0.lock() {
            // SAFETY: promised to `append`.
            unsafe { copy.run() };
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
