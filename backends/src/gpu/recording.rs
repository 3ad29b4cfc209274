//! Operations as one graph of the driver's.
//!
//! A graph's arguments are fixed, and a run may start before the one before it has been reported. So its
//! failure slots are in device memory: each run clears them first, and ends by copying them to the host.

use std::sync::Arc;

use syclone_ir::Failure;
use syclone_ir::gpu::{FAILURE_BYTES, decode_failure};

use super::append::{Staged, append, needs};
use super::queue::unshared;
use super::{Capture, FailureSlot, Queue, Side, Work};
use crate::{Memory, Operation, Place, Recorder, Recording, Result, Rows};

pub(super) struct GpuRecorder {
    capture: Box<dyn Capture>,
    /// One for each operation, though few may need one.
    slots: Arc<dyn Memory>,
    /// The position of the operation that each slot in use belongs to.
    owners: Vec<u64>,
    operations: Vec<(Arc<dyn Work>, Staged)>,
}

pub(super) struct GpuRecording {
    graph: Box<Recording>,
    slots: Arc<dyn Memory>,
    owners: Arc<[u64]>,
    operations: Vec<(Arc<dyn Work>, Staged)>,
}

/// The host's copy of one run's slots.
pub(super) struct RunSlots {
    copy: Arc<dyn Memory>,
    owners: Arc<[u64]>,
}

impl GpuRecorder {
    pub(super) fn start(queue: &dyn Queue, operations: usize) -> Result<Option<Self>> {
        let Some(capture) = queue.capture()? else { return Ok(None) };
        let slots = queue.allocate(operations.max(1) * FAILURE_BYTES)?;
        Ok(Some(Self { capture, slots, owners: Vec::new(), operations: Vec::new() }))
    }
}

impl Recorder for GpuRecorder {
    unsafe fn add(&mut self, operation: Operation<'_>) -> Result<()> {
        let queue = self.capture.queue();
        let needs = needs(queue, &operation);
        let place = (&*self.slots, self.owners.len() * FAILURE_BYTES);
        let slot = needs.slot.then_some(FailureSlot { record: place, claim: place });
        self.owners.extend(needs.slot.then_some(self.operations.len() as u64));
        let (begun, staged) = self.operations.push_mut((queue.begin()?, Staged::default()));
        let work = unshared(begun);
        // SAFETY: the caller's contract, and the recording keeps `staged` and the slots.
        let appended = unsafe { append((queue, work), operation, (needs, slot), staged) };
        appended.and(queue.submit(work))
    }

    fn finish(self: Box<Self>) -> Result<Box<Recording>> {
        let Self { capture, slots, owners, operations } = *self;
        let graph = capture.finish()?;
        Ok(Box::new(GpuRecording { graph, slots, owners: owners.into(), operations }))
    }
}

impl GpuRecording {
    pub(super) fn operations(&self) -> u64 {
        self.operations.len() as u64
    }

    /// # Safety
    /// As for [`Stream::replay`](crate::Stream::replay). `run` outlives `work`.
    pub(super) unsafe fn append(
        &self,
        queue: &mut dyn Queue,
        work: &mut dyn Work,
        run: &mut Option<RunSlots>,
    ) -> Result<()> {
        let bytes = self.owners.len() * FAILURE_BYTES;
        // SAFETY: the caller's contract. Both memories have `bytes`, and the queue orders the runs.
        unsafe {
            if bytes == 0 {
                return queue.replay(work, &*self.graph);
            }
            let owners = Arc::clone(&self.owners);
            let run = run.insert(RunSlots { copy: queue.allocate_slots(bytes)?, owners });
            let [from, to] = [&self.slots, &run.copy].map(|it| Place::at(Side::Memory(&**it), 0));
            queue.fill(work, &*self.slots, 0, bytes, &[0])?;
            queue.replay(work, &*self.graph)?;
            queue.copy(work, from, to, Rows::contiguous(bytes))
        }
    }
}

impl RunSlots {
    /// Each failure, after the position of its operation.
    ///
    /// # Safety
    /// The run has ended well.
    pub(super) unsafe fn failures(&self) -> impl Iterator<Item = (u64, Failure)> {
        let start = self.copy.host_pointer().expect("a queue with graphs has slots on the host");
        // SAFETY: the memory has a slot for each owner, and the run has written them all.
        let slots = unsafe {
            std::slice::from_raw_parts(start.as_ptr(), self.owners.len() * FAILURE_BYTES)
        };
        (self.owners.iter().zip(slots.chunks(FAILURE_BYTES)))
            .filter_map(|(&owner, slot)| Some((owner, decode_failure(slot)?)))
    }
}
