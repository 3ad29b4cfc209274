//! Transfers of ordinary host memory, through pinned buffers.
//!
//! Given pageable memory, the driver may block until the stream is idle. Host functions are slow to start,
//! so a small transfer has none: the thread that enqueues it packs it, or the one that sees it end unpacks
//! it. A large one goes in parts through two buffers, and host functions on a second stream copy one part
//! while the device moves another.

use std::sync::Arc;

use super::context::CudaContext;
use super::staging::{HostCopy, HostFunction, parts, refuse_capture};
use super::stream::{Mode, RawStream};
use super::work::CudaWork;
use crate::{Allocation, Context, Memory, MemoryKind, Place, Result, Rows};

/// Each pending transfer of up to this size has a buffer of its own.
const SMALL_BYTES: usize = 1 << 20;
/// The least size of a buffer, so that the pool nearly always has one.
const LEAST_BUFFER_BYTES: usize = 4 << 10;

/// Only the first part's copy and the last's do not overlap another.
const PARTS_WANTED: usize = 8;
const PART_BYTES: usize = 8 << 20;
/// A huge transfer takes larger parts, so that it cannot fill the driver's queue.
const MAX_PARTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Upload,
    Download,
}

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub direction: Direction,
    pub from: Place<usize>,
    pub to: Place<usize>,
    pub shape: Rows,
}

/// What a queue's large transfers share. The queue's own order protects the buffers.
#[derive(Default)]
pub(super) struct Pipeline {
    copier: Option<RawStream>,
    buffers: Option<([Arc<dyn Memory>; 2], usize)>,
}

fn pinned(context: &CudaContext, bytes: usize) -> Result<Arc<dyn Memory>> {
    context.allocate(Allocation { kind: MemoryKind::Host, bytes, align: 16 })
}

impl Transfer {
    fn bytes(&self) -> usize {
        self.shape.bytes * self.shape.rows * self.shape.slices
    }

    /// # Safety
    /// As for [`Stream::enqueue`](crate::Stream::enqueue).
    pub unsafe fn append(
        self,
        context: &CudaContext,
        pipeline: &mut Pipeline,
        work: &mut CudaWork,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            if self.bytes() <= SMALL_BYTES {
                return self.append_whole(context, work);
            }
            refuse_capture(work)?;
            // After an error, the work's end may not wait for the second stream.
            self.append_in_parts(context, pipeline, work)
                .inspect_err(|_| work.cancel_host_functions())
        }
    }

    /// # Safety
    /// As for [`append`](Self::append).
    unsafe fn append_whole(self, context: &CudaContext, work: &mut CudaWork) -> Result<()> {
        let Self { direction, from, to, shape } = self;
        let buffer = pinned(context, self.bytes().max(LEAST_BUFFER_BYTES).next_power_of_two())?;
        let (row_pitch, slice_pitch) = (shape.bytes, shape.bytes * shape.rows);
        let packed = Place { base: buffer.native(), offset: 0, row_pitch, slice_pitch };
        work.staging.push(buffer);
        // SAFETY: the blocks are the caller's, whose host bytes may be read now, and a new buffer.
        unsafe {
            if direction == Direction::Upload {
                HostCopy { from, to: packed, shape }.run();
                return context.copy(work, packed, to, shape);
            }
            refuse_capture(work)?;
            context.copy(work, from, packed, shape)?;
        }
        *work.last_copy.get_mut() = Some(HostCopy { from: packed, to, shape });
        Ok(())
    }

    /// # Safety
    /// As for [`append`](Self::append).
    unsafe fn append_in_parts(
        self,
        context: &CudaContext,
        Pipeline { copier, buffers }: &mut Pipeline,
        work: &mut CudaWork,
    ) -> Result<()> {
        let total = self.bytes();
        let room =
            (total / PARTS_WANTED).min(PART_BYTES).max(total / MAX_PARTS).next_power_of_two();
        let (buffers, _) = match buffers.take().filter(|&(_, bytes)| bytes >= room) {
            Some(large_enough) => buffers.insert(large_enough),
            None => buffers.insert(([pinned(context, room)?, pinned(context, room)?], room)),
        };
        work.staging.extend_from_slice(buffers);
        let copier = match copier {
            Some(copier) => &*copier,
            None => copier.insert(RawStream::open(context, Mode::Plain)?),
        };
        let own = Arc::clone(&work.stream);
        let is_upload = self.direction == Direction::Upload;
        let (producer, consumer) = if is_upload { (copier, &*own) } else { (&*own, copier) };

        copier.wait_for(work.current(), &own.mark(work.current())?)?;
        let mut emptied = [None, None];
        for (part, turn) in parts(self.shape, room).zip([0, 1].into_iter().cycle()) {
            let (packed, shape) = (part.packed(buffers[turn].native()), part.shape);
            let copy = |work: &mut CudaWork, on_host: bool, from, to| {
                // SAFETY: these are parts of the caller's blocks, and events give each step its buffer.
                unsafe {
                    match on_host {
                        true => {
                            HostFunction::append(work, Some(copier), HostCopy { from, to, shape })
                        }
                        false => context.copy(work, from, to, shape),
                    }
                }
            };
            emptied[turn].iter().try_for_each(|event| producer.wait_for(work.current(), event))?;
            copy(work, is_upload, part.within(self.from), packed)?;
            consumer.wait_for(work.current(), &producer.mark(work.current())?)?;
            copy(work, !is_upload, packed, part.within(self.to))?;
            emptied[turn] = Some(consumer.mark(work.current())?);
        }
        own.wait_for(work.current(), &copier.mark(work.current())?)
    }
}
