//! What a back end supplies to get a [`Stream`](crate::Stream).

use std::any::Any;
use std::sync::Arc;

use syclone_ir::gpu::Layout;

use crate::{Launch, Memory, NativeHandles, Place, Recording, Result, Rows, Timing};

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    /// Ordinary host memory. A source is never written through this pointer.
    Host(*mut u8),
    /// An allocation of the queue's context.
    Memory(&'a dyn Memory),
}

/// Where a launch records a failure. Each is a memory and an offset, and starts clean.
#[derive(Clone, Copy)]
pub(crate) struct FailureSlot<'a> {
    pub(crate) record: (&'a dyn Memory, usize),
    pub(crate) claim: (&'a dyn Memory, usize),
}

/// What a generated kernel needs beside the launch's own arguments.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    pub(crate) slot: Option<FailureSlot<'a>>,
    /// A copy of the launch's scalars in device memory.
    pub(crate) scalars: Option<&'a dyn Memory>,
}

#[cfg(any(feature = "level-zero", feature = "opencl", feature = "vulkan"))]
impl<'a> Extras<'a> {
    /// The memory that a launch with these extras binds.
    #[inline]
    pub(crate) fn resolve(
        self,
        launch: &Launch<'a>,
        source: syclone_ir::gpu::Source,
    ) -> crate::Argument<'a> {
        use syclone_ir::gpu::Source;
        let slot = || self.slot.expect("the stream gives what `needs` asks for");
        let (memory, offset) = match source {
            Source::Argument(index) => return launch.arguments[index],
            Source::Failure => slot().record,
            Source::Claim => slot().claim,
            Source::Spill => (self.scalars.expect("as for the slot"), 0),
        };
        crate::Argument::Global { memory, offset }
    }
}

/// Which [`Extras`] a program takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub(crate) slot: bool,
    /// Whether the slot's claim has to be in device memory.
    pub(crate) claim: bool,
    pub(crate) scalars: bool,
}

impl Needs {
    #[inline]
    pub(crate) fn of(layout: &Layout) -> Self {
        Self { slot: layout.can_fail(), claim: layout.claims_apart(), scalars: layout.spills() }
    }
}

/// A queue whose commands do not run, but go into a graph of the driver's.
pub(crate) trait Capture {
    fn queue(&mut self) -> &mut dyn Queue;

    /// What [`Queue::replay`] takes.
    fn finish(self: Box<Self>) -> Result<Box<Recording>>;
}

/// A driver's in-order queue. Each command is appended on behalf of one operation's [`Work`].
///
/// The unsafe methods have the contract of [`Stream::enqueue`](crate::Stream::enqueue). After an
/// error, `work` still covers whatever was appended before it.
pub(crate) trait Queue: Send + 'static {
    /// How many operations may be pending. Drivers' queues are finite and then block, and each
    /// operation holds an event.
    fn max_pending(&self) -> usize {
        1024
    }

    /// The longest pattern that [`fill`](Self::fill) takes.
    fn max_pattern(&self) -> usize;

    /// Opens a second queue on the same device, which does not wait for this one.
    fn sibling(&self) -> Result<Box<dyn Queue>>;

    /// Allocates device memory that is aligned for any scalar.
    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Memory>>;

    /// Allocates failure slots: in host memory, if kernels can use atomics there.
    fn allocate_slots(&self, bytes: usize) -> Result<Arc<dyn Memory>>;

    /// What a launch's program takes.
    fn needs(&self, launch: &Launch<'_>) -> Needs;

    /// Starts an operation. Nothing else holds the result.
    fn begin(&mut self) -> Result<Arc<dyn Work>>;

    /// Copies a block. At least one side is a memory.
    unsafe fn copy(
        &mut self,
        work: &mut dyn Work,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()>;

    /// Fills a run of bytes. The pattern's length is a power of two that divides `offset` and
    /// `bytes`, and the pattern need not outlive the call.
    unsafe fn fill(
        &mut self,
        work: &mut dyn Work,
        to: &dyn Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()>;

    /// Runs a kernel, in as many pieces as the device needs.
    unsafe fn launch(
        &mut self,
        work: &mut dyn Work,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()>;

    /// Lets a user append commands, which `work` then covers.
    fn native(&mut self, work: &mut dyn Work, call: &mut dyn FnMut(NativeHandles)) -> Result<()>;

    /// Starts a capture, if the driver has graphs.
    fn capture(&self) -> Result<Option<Box<dyn Capture>>> {
        Ok(None)
    }

    /// Runs the commands of a capture.
    unsafe fn replay(&mut self, _: &mut dyn Work, _: &Recording) -> Result<()> {
        unreachable!("a queue with no capture has no recording")
    }

    /// Ends an operation, and makes sure that the driver starts on it. It is called after a
    /// failed command too.
    fn submit(&mut self, work: &mut dyn Work) -> Result<()>;
}

/// The driver's commands for one operation. Any threads may ask about them at once.
pub(crate) trait Work: Any + Send + Sync {
    /// Whether nothing reached the driver.
    fn is_empty(&self) -> bool;

    /// How the commands went, once none of them can still be running.
    fn ended(&self) -> Option<Result<()>>;

    /// Blocks until they have ended. If the driver will not wait, it may return early.
    fn wait(&self);

    /// When they ran. It is asked once they have ended well, on a profiling queue.
    fn timing(&self) -> Result<Timing>;
}

impl dyn Work {
    /// Downcasts work to the type that the back end's [`Queue::begin`] made.
    pub(crate) fn own<W: Work>(&mut self) -> &mut W {
        (self as &mut dyn Any).downcast_mut().expect("the work is of this queue")
    }
}

/// What [`Queue::begin`] gave, to append to.
pub(super) fn unshared(work: &mut Arc<dyn Work>) -> &mut dyn Work {
    Arc::get_mut(work).expect("nothing else holds it yet")
}
