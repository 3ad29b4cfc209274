//! Copies and fills.

use ash::vk;

use super::memory::VkMemory;
use super::queue::VkQueue;
use super::staging::Piece;
use super::work::VkWork;
use crate::gpu::Side;
use crate::system::copy_racing;
use crate::{Place, Result, Rows};

/// The only pattern that Vulkan fills with, at multiples of its size.
pub(super) const WORD_BYTES: usize = 4;

/// From this size on, a transfer takes longer than a submission.
const SLOW_BYTES: usize = 256 << 10;
/// The most runs in one command, which bounds what the host gathers for it.
const MOST_RUNS: usize = 4096;

/// A run of bytes, at these offsets of a source and a target.
#[derive(Clone, Copy)]
struct Run {
    from: usize,
    to: usize,
    bytes: usize,
}

/// Runs that the device has copied to a piece, on their way to ordinary host memory.
pub(super) struct Delivery {
    piece: Piece,
    /// Their sources count from the start of the piece's chunk.
    runs: Vec<Run>,
    target: *mut u8,
}

// SAFETY: the contract lends the target to the operation, whichever thread ends it.
unsafe impl Send for Delivery {}

impl Delivery {
    /// # Safety
    /// The device has written the piece, and the target is still lent.
    pub(super) unsafe fn make(self) {
        let chunk = self.piece.start().wrapping_sub(self.piece.offset);
        // SAFETY: the caller's contract.
        unsafe { copy_on_host(chunk, self.target, self.runs) };
    }
}

/// # Safety
/// The runs are in bounds, and the device has finished with them.
unsafe fn copy_on_host(source: *const u8, target: *mut u8, runs: impl IntoIterator<Item = Run>) {
    for Run { from, to, bytes } in runs {
        // SAFETY: the caller's contract.
        unsafe { copy_racing(source.add(from), target.add(to), bytes) };
    }
}

fn runs<A, B>(from: Place<A>, to: Place<B>, shape: Rows) -> impl Iterator<Item = Run> + use<A, B> {
    let is_dense = from.is_dense(shape) && to.is_dense(shape);
    let shape =
        if is_dense { Rows::contiguous(shape.bytes * shape.rows * shape.slices) } else { shape };
    let offsets = from.row_offsets(shape).zip(to.row_offsets(shape));
    offsets.map(move |(from, to)| Run { from, to, bytes: shape.bytes })
}

/// The next runs, up to so many bytes and [`MOST_RUNS`]. What does not fit of the last is left in `rest`.
fn next_runs(
    rest: &mut Option<Run>,
    runs: &mut impl Iterator<Item = Run>,
    mut room: usize,
) -> Vec<Run> {
    let mut taken = Vec::new();
    while room > 0
        && taken.len() < MOST_RUNS
        && let Some(Run { from, to, bytes }) = rest.take().or_else(|| runs.next())
    {
        let part = bytes.min(room);
        *rest =
            (part < bytes).then_some(Run { from: from + part, to: to + part, bytes: bytes - part });
        taken.push(Run { from, to, bytes: part });
        room -= part;
    }
    taken
}

impl VkQueue {
    /// # Safety
    /// As for [`Queue::copy`](crate::gpu::Queue::copy).
    pub(super) unsafe fn transfer(
        &self,
        work: &mut VkWork,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()> {
        let (mut runs, mut rest) = (runs(from, to, shape), None);
        let (host, memory, is_upload) = match (from.base, to.base) {
            (Side::Memory(source), Side::Memory(target)) => loop {
                let some = next_runs(&mut rest, &mut runs, usize::MAX);
                if some.is_empty() {
                    return Ok(());
                }
                // SAFETY: these are rows of the caller's blocks.
                unsafe {
                    self.copy_on_device(work, VkMemory::of(source), VkMemory::of(target), &some)?
                };
            },
            (Side::Host(host), Side::Memory(memory)) => (host, VkMemory::of(memory), true),
            (Side::Memory(memory), Side::Host(host)) => (host, VkMemory::of(memory), false),
            (Side::Host(_), Side::Host(_)) => unreachable!("one side is a memory"),
        };
        // A profile times only what the device does.
        if let Some(mapping) = memory.cached_mapping()
            && work.clock.is_none()
            && self.batches.is_idle()
        {
            let (source, target) = if is_upload { (host, mapping) } else { (mapping, host) };
            // SAFETY: these are the caller's blocks, and all earlier commands have ended.
            unsafe { copy_on_host(source, target, runs) };
            return Ok(());
        }

        let mut left = shape.bytes * shape.rows * shape.slices;
        while left > 0 {
            let piece =
                self.context.staging.take(left.min(shape.bytes.saturating_mul(MOST_RUNS)))?;
            let (mut first, mut second, mut at) = (Vec::new(), Vec::new(), piece.offset);
            for run in next_runs(&mut rest, &mut runs, piece.bytes) {
                first.push(Run { to: at, ..run });
                second.push(Run { from: at, ..run });
                (at, left) = (at + run.bytes, left - run.bytes);
            }
            // SAFETY: each run is part of the caller's block on one side, and of the piece on the other. The
            // work keeps the piece.
            unsafe {
                if is_upload {
                    copy_on_host(host, piece.start().sub(piece.offset), first);
                    self.copy_on_device(work, piece.memory(), memory, &second)?;
                    work.staged.push(piece);
                } else {
                    self.copy_on_device(work, memory, piece.memory(), &first)?;
                    work.deliveries.get_mut().push(Delivery { piece, runs: second, target: host });
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// The runs are in bounds, and both memories outlive `work`.
    unsafe fn copy_on_device(
        &self,
        work: &mut VkWork,
        source: &VkMemory,
        target: &VkMemory,
        runs: &[Run],
    ) -> Result<()> {
        let region = |run: &Run| vk::BufferCopy {
            src_offset: run.from as u64,
            dst_offset: run.to as u64,
            size: run.bytes as u64,
        };
        let regions = Vec::from_iter(runs.iter().map(region));
        let is_slow = runs.iter().map(|run| run.bytes).sum::<usize>() >= SLOW_BYTES;
        // SAFETY: the caller's contract.
        self.record(work, is_slow, |device, commands| unsafe {
            device.cmd_copy_buffer(commands, source.buffer, target.buffer, &regions)
        })
    }

    /// # Safety
    /// As for [`Queue::fill`](crate::gpu::Queue::fill).
    pub(super) unsafe fn fill_run(
        &self,
        work: &mut VkWork,
        memory: &VkMemory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        // The pattern's length divides the offset and a word, so any part of the run starts as the word does.
        let word: [u8; WORD_BYTES] = std::array::from_fn(|at| pattern[at % pattern.len()]);
        let end = offset + bytes;
        let first = offset.next_multiple_of(WORD_BYTES).min(end);
        let last = (end - end % WORD_BYTES).max(first);
        if first < last {
            let (start, size) = (first as u64, (last - first) as u64);
            // SAFETY: these are the whole words of the caller's run.
            self.record(work, bytes >= SLOW_BYTES, |device, commands| unsafe {
                device.cmd_fill_buffer(
                    commands,
                    memory.buffer,
                    start,
                    size,
                    u32::from_ne_bytes(word),
                )
            })?;
        }
        if (offset, last) != (first, end) {
            let piece = self.context.staging.copy_of(&word)?;
            let ends = [offset..first, last..end].into_iter().filter(|part| !part.is_empty());
            let runs = Vec::from_iter(ends.map(|part| Run {
                from: piece.offset,
                to: part.start,
                bytes: part.len(),
            }));
            // SAFETY: these are the rest of the run, each shorter than a word, and the work keeps the piece.
            unsafe { self.copy_on_device(work, piece.memory(), memory, &runs)? };
            work.staged.push(piece);
        }
        Ok(())
    }
}
