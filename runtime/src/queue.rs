//! Queues and their options. Submission is in `handler`, with the command groups that it runs.

use std::fmt;
use std::sync::Arc;

use crate::context::{Checks, Context};
use crate::device::Device;
use crate::error::{Error, Result, refuse_forked_child};
use crate::recorder::{Recorder, never_ends};
use crate::schedule::{Scheduler, Stream};

/// Runs commands on one device, in an order that respects their dependencies.
///
/// Dropping it does not wait, and its commands still run.
///
/// ```
/// # use syclone::prelude::*;
/// let (queue, squares) = (Queue::new()?, Buffer::<usize>::zeros(4));
/// queue.parallel_for(4, kernel!(|i| squares[i] = i * i))?;
/// assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Queue {
    stream: Arc<Stream>,
    context: Context,
    checks: Checks,
    /// Present in the queue that `record` lends.
    recorder: Option<Arc<Recorder>>,
}

/// The options of a [`Queue`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct QueueBuilder {
    device: Option<Device>,
    context: Option<Context>,
    in_order: bool,
    profiling: bool,
    checks: Checks,
}

impl Queue {
    /// A queue on the device that `SYCLONE_DEVICE` picks, or else on the best visible one: a GPU,
    /// then `host`, then any other.
    ///
    /// # Errors
    /// `InvalidFilter` or `NoDevice` if the environment asks for what is not there.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// A queue in the device's default context.
    ///
    /// # Errors
    /// If the driver refuses.
    pub fn on(device: &Device) -> Result<Self> {
        Self::builder().device(device).build()
    }

    /// Starts a queue with options.
    pub fn builder() -> QueueBuilder {
        QueueBuilder::default()
    }

    /// The device that runs its commands.
    pub fn device(&self) -> &Device {
        self.context.device()
    }

    /// The context that owns its memory and kernels.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Blocks until the commands submitted so far have ended.
    ///
    /// # Errors
    /// The first failure since the last call; the rest are forgotten. `Deadlock` if a command waits
    /// for this thread. `InvalidArgument` if the queue is [recording](Self::record).
    pub fn wait(&self) -> Result<()> {
        if self.recorder.is_some() {
            return Err(never_ends("the work of a recording queue"));
        }
        Scheduler::global()?.wait_for_queue(&self.stream)
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub(crate) fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_deref()
    }

    /// The same queue, whose commands go to `recorder`, or else run.
    pub(crate) fn with_recorder(&self, recorder: Option<Arc<Recorder>>) -> Self {
        Self { recorder, ..self.clone() }
    }

    pub(crate) fn checks(&self) -> Checks {
        self.checks
    }
}

impl QueueBuilder {
    /// Runs on this device, in its default context unless one is given.
    pub fn device(self, device: &Device) -> Self {
        Self { device: Some(device.clone()), ..self }
    }

    /// Runs in this context, on its device.
    pub fn context(self, context: &Context) -> Self {
        Self { context: Some(context.clone()), ..self }
    }

    /// Starts each command only after the one before it has ended.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// Records when each command ran, for [`Event::profile`](crate::Event::profile).
    pub fn profiling(self) -> Self {
        Self { profiling: true, ..self }
    }

    /// Compiles this queue's kernels without their bounds checks and assertions, so that
    /// benchmarks can measure their cost. Users have `kernel!(unsafe(unchecked), ..)`.
    ///
    /// # Safety
    /// No kernel submitted to the queue may do anything that would have been a `KernelPanic`.
    #[doc(hidden)]
    pub unsafe fn unchecked(self) -> Self {
        Self { checks: Checks::Disabled, ..self }
    }

    /// Makes the queue.
    ///
    /// # Errors
    /// As for [`Queue::new`], and `InvalidArgument` if the context is on another device.
    pub fn build(self) -> Result<Queue> {
        refuse_forked_child()?;
        let context = match (self.context, self.device) {
            (Some(context), Some(device)) if *context.device() != device => {
                return Err(Error::invalid(format_args!(
                    "a queue on {device} cannot use {context}"
                )));
            }
            (Some(context), _) => context,
            (None, Some(device)) => Context::default_of(&device)?,
            (None, None) => Context::default_of(&Device::preferred()?)?,
        };
        let stream = context.open_stream(self.in_order, self.profiling)?;
        Ok(Queue { stream, context, checks: self.checks, recorder: None })
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.stream, &other.stream)
    }
}

impl Eq for Queue {}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("context", &self.context)
            .field("in_order", &self.stream.options.in_order)
            .field("profiling", &self.stream.options.profiling)
            .finish()
    }
}
