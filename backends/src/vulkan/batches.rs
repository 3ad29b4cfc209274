//! Gathers a stream's commands into command buffers, and submits those.
//!
//! A submission costs far more than a small command. So while the device has two batches to get on
//! with, small operations join an open one. That is submitted when it is full, when someone waits for it,
//! or by a thread of the stream's, as soon as the older of those two has ended.
//!
//! A barrier comes between any two commands, and each batch ends with one that includes the host.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use super::driver::call;
use super::logical::{Logical, Owned};
use super::timeline::Timeline;
use crate::Result;
use crate::gpu::exit::call_driver;

/// An operation is reported only when its whole batch has ended.
const MOST_OPERATIONS: usize = 64;

/// What a barrier waits for, or holds back.
#[derive(Clone, Copy)]
pub(super) struct Scope(vk::PipelineStageFlags, vk::AccessFlags);

impl Scope {
    /// Kernels and transfers.
    const OURS: Self = {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let shader = Access::SHADER_READ.as_raw() | Access::SHADER_WRITE.as_raw();
        let transfer = Access::TRANSFER_READ.as_raw() | Access::TRANSFER_WRITE.as_raw();
        Self(
            Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw()),
            Access::from_raw(shader | transfer),
        )
    };

    /// Whatever a user may record.
    pub(super) const ANY: Self = {
        use vk::AccessFlags as Access;
        Self(
            vk::PipelineStageFlags::ALL_COMMANDS,
            Access::from_raw(Access::MEMORY_READ.as_raw() | Access::MEMORY_WRITE.as_raw()),
        )
    };

    fn and_host(self) -> Self {
        let access = vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE;
        Self(self.0 | vk::PipelineStageFlags::HOST, self.1 | access)
    }
}

/// # Safety
/// The command buffer is being recorded, by this thread alone.
pub(super) unsafe fn barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    before: Scope,
    after: Scope,
) {
    let memory = [vk::MemoryBarrier::default().src_access_mask(before.1).dst_access_mask(after.1)];
    // SAFETY: the caller's contract.
    unsafe {
        device.cmd_pipeline_barrier(
            commands,
            before.0,
            after.0,
            vk::DependencyFlags::empty(),
            &memory,
            &[],
            &[],
        )
    };
}

/// What one batch after another is recorded in.
struct Frame {
    commands: vk::CommandBuffer,
    /// On a profiling stream, the times of the batch's start and end.
    stamps: Option<Owned<vk::QueryPool>>,
}

/// One submission. Its holders keep it until it has ended.
pub(super) struct Batch {
    /// What the timeline counts once it has ended.
    number: u64,
    /// Absent while it is open.
    submitted: OnceLock<Result<()>>,
    /// Absent only while it is dropped.
    frame: Option<Frame>,
    stream: Arc<Batches>,
}

struct Recorder {
    /// Its command buffers are used only under the recorder's lock, as Vulkan asks.
    pool: Owned<vk::CommandPool>,
    open: Option<Arc<Batch>>,
    /// The whole operations in the open batch.
    operations: usize,
    opened: u64,
    /// The numbers of the last two batches that reached the driver.
    latest: [u64; 2],
    is_closed: bool,
}

/// The batches of one stream.
pub(super) struct Batches {
    recorder: Mutex<Recorder>,
    /// Tells the submitting thread that a batch was left open, or that the stream is gone.
    news: Condvar,
    spare: Mutex<Vec<Frame>>,
    timeline: Timeline,
    device: Arc<Logical>,
    queue: usize,
    profiling: bool,
}

impl Batches {
    pub(super) fn new(device: &Arc<Logical>, profiling: bool) -> Result<Arc<Self>> {
        let description = vk::CommandPoolCreateInfo::default()
            .flags(
                vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER
                    | vk::CommandPoolCreateFlags::TRANSIENT,
            )
            .queue_family_index(device.abilities.family.index);
        // SAFETY: each batch holds the pool until it has ended.
        let pool = unsafe {
            device.create(("vkCreateCommandPool", ash::Device::destroy_command_pool), |raw| {
                raw.create_command_pool(&description, None)
            })?
        };
        let recorder = Recorder {
            pool,
            open: None,
            operations: 0,
            opened: 0,
            latest: [0; 2],
            is_closed: false,
        };
        Ok(Arc::new(Self {
            recorder: Mutex::new(recorder),
            news: Condvar::new(),
            spare: Mutex::default(),
            timeline: Timeline::new(device)?,
            device: Arc::clone(device),
            queue: device.next_queue(),
            profiling,
        }))
    }

    /// Whether every command so far has ended well.
    pub(super) fn is_idle(&self) -> bool {
        let recorder = self.recorder.lock();
        recorder.open.is_none() && self.timeline.reached(recorder.latest[1]) == Some(Ok(()))
    }

    /// Has `record` add one command after all the others, and gives its batch. A slow one holds back the report of
    /// no earlier operation.
    #[inline]
    pub(super) fn record(
        self: &Arc<Self>,
        is_slow: bool,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<Arc<Batch>> {
        let (mut recorder, device) = (self.recorder.lock(), &self.device.raw);
        if is_slow && recorder.operations > 0 {
            self.submit(&mut recorder);
        }
        let (batch, is_first) = match &recorder.open {
            Some(batch) => (Arc::clone(batch), false),
            None => (self.open(&mut recorder)?, true),
        };
        let commands = batch.frame().commands;
        call_driver(|| {
            if !is_first {
                // SAFETY: the batch is open, and the recorder is locked.
                unsafe { barrier(device, commands, Scope::OURS, Scope::OURS) };
            }
            record(device, commands);
        })?;
        Ok(batch)
    }

    /// Ends an operation. It is true if that is left in an open batch, for [`submit_in_turn`](Self::submit_in_turn).
    #[inline]
    pub(super) fn end_operation(&self, is_urgent: bool) -> bool {
        let mut recorder = self.recorder.lock();
        recorder.operations += 1;
        if is_urgent
            || self.profiling
            || recorder.operations >= MOST_OPERATIONS
            // Once a batch is left open, the submitting thread watches the device.
            || (recorder.operations == 1 && self.timeline.reached(recorder.latest[0]).is_some())
        {
            self.submit(&mut recorder);
        }
        if recorder.open.is_none() {
            recorder.operations = 0;
        } else if recorder.operations == 1 {
            self.news.notify_one();
        }
        recorder.open.is_some()
    }

    /// Submits each batch that is left open, once the device is about to need it, until [`close`](Self::close).
    pub(super) fn submit_in_turn(&self) {
        let mut recorder = self.recorder.lock();
        while !recorder.is_closed {
            let awaited = recorder.latest[0];
            if recorder.operations == 0 {
                self.news.wait(&mut recorder);
            } else if parking_lot::MutexGuard::unlocked(&mut recorder, || {
                self.timeline.wait(awaited)
            })
            .is_some()
                && recorder.latest[0] == awaited
            {
                self.submit(&mut recorder);
            }
        }
    }

    pub(super) fn submit_now(&self) {
        self.submit(&mut self.recorder.lock());
    }

    /// Ends [`submit_in_turn`](Self::submit_in_turn).
    pub(super) fn close(&self) {
        let mut recorder = self.recorder.lock();
        (recorder.is_closed, recorder.open) = (true, None);
        self.news.notify_one();
    }

    fn open(self: &Arc<Self>, recorder: &mut Recorder) -> Result<Arc<Batch>> {
        let spare = self.spare.lock().pop();
        let frame = Some(spare.map_or_else(|| self.frame(recorder), Ok)?);
        recorder.opened += 1;
        let batch = Batch {
            number: recorder.opened,
            submitted: OnceLock::new(),
            frame,
            stream: Arc::clone(self),
        };
        let (device, Frame { commands, stamps }) = (&self.device.raw, batch.frame());
        let description = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the frame's last batch has ended, and the recorder is locked.
        call("vkBeginCommandBuffer", || unsafe {
            device.begin_command_buffer(*commands, &description)?;
            if let Some(stamps) = stamps {
                device.cmd_reset_query_pool(*commands, stamps.raw, 0, 2);
                device.cmd_write_timestamp(
                    *commands,
                    vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                    stamps.raw,
                    0,
                );
            }
            Ok(())
        })?;
        Ok(Arc::clone(recorder.open.insert(Arc::new(batch))))
    }

    #[cold]
    fn frame(&self, recorder: &Recorder) -> Result<Frame> {
        let times =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let commands = vk::CommandBufferAllocateInfo::default()
            .command_pool(recorder.pool.raw)
            .command_buffer_count(1);
        // SAFETY: the recorder is locked, and a frame goes only with its stream.
        unsafe {
            let stamps = self.profiling.then(|| {
                self.device.create(("vkCreateQueryPool", ash::Device::destroy_query_pool), |raw| {
                    raw.create_query_pool(&times, None)
                })
            });
            let stamps = stamps.transpose()?;
            let commands = call("vkAllocateCommandBuffers", || {
                self.device.raw.allocate_command_buffers(&commands)
            })?;
            Ok(Frame { commands: commands[0], stamps })
        }
    }

    /// Submits the open batch, if there is one. A failure is told to the operations in it.
    fn submit(&self, recorder: &mut Recorder) {
        let Some(batch) = recorder.open.take() else { return };
        recorder.operations = 0;
        let (device, Frame { commands, stamps }) = (&self.device.raw, batch.frame());
        let (buffers, semaphores, numbers) =
            ([*commands], [self.timeline.semaphore.raw], [batch.number]);
        let mut counts =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&numbers);
        let submission = vk::SubmitInfo::default()
            .command_buffers(&buffers)
            .signal_semaphores(&semaphores)
            .push_next(&mut counts);
        // SAFETY: the batch is open, the recorder and the queue are locked, and the numbers only rise.
        let outcome = unsafe {
            let ended = call("vkEndCommandBuffer", || {
                barrier(device, *commands, Scope::OURS, Scope::OURS.and_host());
                if let Some(stamps) = stamps {
                    device.cmd_write_timestamp(
                        *commands,
                        vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                        stamps.raw,
                        1,
                    );
                }
                device.end_command_buffer(*commands)
            });
            ended.and_then(|()| {
                let queue = self.device.queue(self.queue).lock();
                call("vkQueueSubmit", || {
                    device.queue_submit(*queue, &[submission], vk::Fence::null())
                })
            })
        };
        if outcome.is_ok() {
            recorder.latest = [recorder.latest[1], batch.number];
        }
        batch.submitted.get_or_init(|| outcome);
    }
}

impl Batch {
    fn frame(&self) -> &Frame {
        self.frame.as_ref().expect("the batch is alive")
    }

    /// How it went, once it cannot be running.
    pub(super) fn ended(&self) -> Option<Result<()>> {
        match self.submitted.get() {
            Some(Ok(())) => self.stream.timeline.reached(self.number),
            // A forked child has no thread to submit it.
            None => call_driver(|| ()).err().map(Err),
            refused => refused.cloned(),
        }
    }

    /// Polls for so long, and then blocks until it has ended. If the driver will not wait, it returns early.
    pub(super) fn wait(&self, polling: Duration) {
        if self.submitted.get().is_none() && !crate::is_forked_child() {
            let mut recorder = self.stream.recorder.lock();
            if self.submitted.get().is_none() {
                self.stream.submit(&mut recorder);
            }
        }
        if let Some(Ok(())) = self.submitted.get() {
            let start = Instant::now();
            while start.elapsed() < polling && self.ended().is_none() {
                // A driver for CPUs needs the core.
                std::thread::yield_now();
            }
            self.stream.timeline.wait(self.number);
        }
    }

    /// The device's ticks at its start and end. It has ended well, on a profiling stream.
    pub(super) fn ticks(&self) -> Result<[u64; 2]> {
        let (stamps, mut ticks) =
            (self.frame().stamps.as_ref().expect("the stream is profiling"), [0; 2]);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the batch has written both queries.
        call("vkGetQueryPoolResults", || unsafe {
            stamps.device.raw.get_query_pool_results(stamps.raw, 0, &mut ticks, flags)
        })?;
        Ok(ticks)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.stream.spare.lock().extend(self.frame.take());
    }
}
