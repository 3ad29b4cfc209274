//! The commands that each operation becomes.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use ash::vk::{self, Handle};

use super::batches::{Batches, Scope, barrier};
use super::context::VkContext;
use super::memory::VkMemory;
use super::program::{Dispatch, VkProgram};
use super::transfer::WORD_BYTES;
use super::work::{Clock, VkWork};
use crate::gpu::{Extras, Needs, Queue, Side, Work};
use crate::{
    Allocation, Context, Error, Launch, Memory, MemoryKind, NativeHandles, Place, Result, Rows,
};

/// From so many work-items on, a launch is taken to last longer than a submission.
const SLOW_ITEMS: u64 = 1 << 16;

pub(super) struct VkQueue {
    pub(super) batches: Arc<Batches>,
    pub(super) context: VkContext,
    clock: Option<Arc<Clock>>,
    /// Started when a batch is first left open.
    submitter: Option<JoinHandle<()>>,
}

impl VkQueue {
    pub(super) fn open(context: &VkContext, profiling: bool) -> Result<Self> {
        let device = &context.device.abilities;
        let bits = device.family.timestamp_bits;
        if profiling && bits == 0 {
            return Err(Error::Unsupported(format!(
                "{} has no timestamps to profile with",
                device.info.name
            )));
        }
        Ok(Self {
            batches: Batches::new(&context.device, profiling)?,
            context: context.clone(),
            clock: profiling.then(|| Arc::new(Clock::new(device.nanoseconds_per_tick, bits))),
            submitter: None,
        })
    }

    /// Has `record` add one command of `work`.
    #[inline]
    pub(super) fn record(
        &self,
        work: &mut VkWork,
        is_slow: bool,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let batch = self.batches.record(is_slow, record)?;
        if work.batches.last().is_none_or(|last| !Arc::ptr_eq(last, &batch)) {
            work.batches.push(batch);
        }
        work.is_slow |= is_slow;
        Ok(())
    }

    #[cold]
    fn start_submitter(&mut self) {
        let batches = Arc::clone(&self.batches);
        let thread = thread::Builder::new().name("syclone-vulkan".into());
        self.submitter = thread.spawn(move || batches.submit_in_turn()).ok();
        if self.submitter.is_none() {
            self.batches.submit_now();
        }
    }
}

impl Queue for VkQueue {
    fn max_pattern(&self) -> usize {
        WORD_BYTES
    }

    fn sibling(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Self::open(&self.context, false)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.context.allocate(Allocation { kind: MemoryKind::Device, bytes, align: 8 })
    }

    fn allocate_slots(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.context.allocate(Allocation { kind: MemoryKind::Host, bytes, align: 8 })
    }

    fn needs(&self, launch: &Launch<'_>) -> Needs {
        VkProgram::of(launch.program).needs()
    }

    fn begin(&mut self) -> Result<Arc<dyn Work>> {
        Ok(Arc::new(VkWork { clock: self.clock.clone(), ..VkWork::default() }))
    }

    unsafe fn copy(
        &mut self,
        work: &mut dyn Work,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.transfer(work.own(), from, to, shape) }
    }

    unsafe fn fill(
        &mut self,
        work: &mut dyn Work,
        to: &dyn Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.fill_run(work.own(), VkMemory::of(to), offset, bytes, pattern) }
    }

    unsafe fn launch(
        &mut self,
        work: &mut dyn Work,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()> {
        let (work, layout) = (work.own::<VkWork>(), self.context.device.layout);
        let is_slow = launch.geometry.global.into_iter().fold(1, u64::saturating_mul) >= SLOW_ITEMS;
        let mut run = |Dispatch { pipeline, pushed, groups: [x, y, z], staged }: Dispatch<'_>| {
            work.staged.extend(staged);
            // SAFETY: the pipeline has this layout and takes these arguments, and the groups are within the limits.
            self.record(work, is_slow, |device, commands| unsafe {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                if !pushed.is_empty() {
                    device.cmd_push_constants(
                        commands,
                        layout,
                        vk::ShaderStageFlags::COMPUTE,
                        0,
                        pushed,
                    );
                }
                device.cmd_dispatch(commands, x as u32, y as u32, z as u32);
            })
        };
        VkProgram::of(launch.program).dispatch(launch, extras, &self.context.staging, &mut run)
    }

    fn native(&mut self, work: &mut dyn Work, call: &mut dyn FnMut(NativeHandles)) -> Result<()> {
        let abilities = &self.context.device.abilities;
        self.record(work.own(), true, |device, commands| {
            // SAFETY: `record` lends the command buffer.
            let barrier = || unsafe { barrier(device, commands, Scope::ANY, Scope::ANY) };
            barrier();
            call(NativeHandles {
                instance: abilities.instance.handle().as_raw() as usize,
                device: abilities.handle.as_raw() as usize,
                context: device.handle().as_raw() as usize,
                queue: commands.as_raw() as usize,
            });
            barrier();
        })
    }

    fn submit(&mut self, work: &mut dyn Work) -> Result<()> {
        let work = work.own::<VkWork>();
        if !work.is_empty() && self.batches.end_operation(work.is_slow) && self.submitter.is_none()
        {
            self.start_submitter();
        }
        Ok(())
    }
}

impl Drop for VkQueue {
    fn drop(&mut self) {
        // A forked child has the thread's handle and perhaps its lock, but not the thread.
        if crate::is_forked_child() {
            return std::mem::forget(self.submitter.take());
        }
        self.batches.close();
        if let Some(submitter) = self.submitter.take() {
            // If it has panicked, that was printed.
            let _ = submitter.join();
        }
    }
}
