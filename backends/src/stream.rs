//! In-order streams of operations.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use syclone_ir::{Constant, Failure, Geometry};

use crate::{Error, Memory, NativeHandles, Place, Program, Result, Rows};

/// The position of an operation in its stream. They count from one, with no gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(pub u64);

/// Runs operations one after another. Any threads may call any methods at once.
///
/// An enqueued operation runs without any further call. Dropping a stream waits for its operations.
pub trait Stream: Send + Sync {
    /// Appends an operation, and never waits for an earlier one. After an error, nothing of the
    /// operation is still running.
    ///
    /// # Safety
    /// Its memories and program belong to this stream's context, and its arguments are those that
    /// the program takes. Every byte that it names is in bounds. Memories, program and host bytes
    /// stay alive until it has ended, and the host makes no conflicting access. Nor does another
    /// stream, unless the memory is a driver's or was [adopted](crate::Context::adopt): such a race
    /// leaves unspecified bytes, and does no other harm.
    ///
    /// Host bytes may be read at once, and written as late as the operation is reported. So no other
    /// pending operation, even of this stream, may use those of a download.
    unsafe fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket>;

    /// Starts to record at most so many operations, if the stream has a faster way to repeat them.
    fn recorder(&self, operations: usize) -> Result<Option<Box<dyn Recorder>>> {
        let _ = operations;
        Ok(None)
    }

    /// Does what enqueuing the recorded operations would, and gives the ticket of the last.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue), for each. The recording is this stream's, is not empty, and
    /// stays alive as long.
    unsafe fn replay(&self, recording: &Recording) -> Result<Ticket> {
        let _ = recording;
        unreachable!("a stream with no recorder has no recording")
    }

    /// Whether so much is pending that [`enqueue`](Self::enqueue) could block in the driver. The
    /// runtime then holds commands back until some have ended. It is false when nothing is pending.
    fn is_full(&self) -> bool;

    /// The latest ticket that has ended, well or badly, as have all before it. It does not wait.
    ///
    /// The reports of those operations are appended to `reports` in order, each exactly once over
    /// all calls. An operation that succeeds has none, unless the stream is profiling.
    fn poll(&self, reports: &mut Vec<Report>) -> Ticket;

    /// Blocks until [`poll`](Self::poll) would return at least `ticket`. Other threads can enqueue
    /// and poll meanwhile. The caller may be put to work on the stream's operations.
    fn wait(&self, ticket: Ticket);
}

/// Operations that are ready to run many times.
pub type Recording = dyn Any + Send + Sync;

/// Makes a [`Recording`]. After an error the operations can still be enqueued one by one.
pub trait Recorder {
    /// Adds an operation, which does not run.
    ///
    /// # Safety
    /// It is valid as [`Stream::enqueue`] asks, and the bytes of an upload never change.
    unsafe fn add(&mut self, operation: Operation<'_>) -> Result<()>;

    /// Ends the recording.
    fn finish(self: Box<Self>) -> Result<Box<Recording>>;
}

/// One step of a stream. No operation is empty.
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Operation<'a> {
    /// Runs a kernel.
    Launch(Launch<'a>),
    /// Copies from the host.
    Upload { from: Place<*const u8>, to: Place<&'a dyn Memory>, shape: Rows },
    /// Copies to the host.
    Download { from: Place<&'a dyn Memory>, to: Place<*mut u8>, shape: Rows },
    /// Copies between blocks that share no byte, though they may lie in one memory.
    Copy { from: Place<&'a dyn Memory>, to: Place<&'a dyn Memory>, shape: Rows },
    /// Repeats `pattern`, of any length that divides a row, along each row.
    Fill { to: Place<&'a dyn Memory>, shape: Rows, pattern: &'a [u8] },
    /// Lets a user append work through the driver, and ends when that work has. The call is made
    /// before `enqueue` returns, and does not unwind. A back end with no driver queue refuses it.
    Native(&'a mut dyn FnMut(NativeHandles)),
}

/// A kernel with its arguments.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The code.
    pub program: &'a dyn Program,
    /// No extent is zero. The back end splits or loops over what its device's grid cannot hold.
    pub geometry: Geometry,
    /// One word for each of the IR's parameters. Empty for foreign code.
    pub scalars: &'a [u64],
    /// One for each of the IR's global and local memories, or each of foreign code's parameters.
    pub arguments: &'a [Argument<'a>],
    /// For devices that run a kernel's native body: that body, with its captures.
    pub native: Option<&'a Arc<dyn Any + Send + Sync>>,
}

/// An argument of a launch.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// A pointer into global memory.
    Global {
        /// The allocation.
        memory: &'a dyn Memory,
        /// Bytes from its start.
        offset: usize,
    },
    /// Work-group memory.
    Local {
        /// Its size, which may be zero.
        bytes: usize,
    },
    /// A scalar, for foreign code alone.
    Scalar(Constant),
}

/// How an operation ended, where there is something to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The operation.
    pub ticket: Ticket,
    /// Why it failed, if it did.
    pub fault: Option<Fault>,
    /// Present on a profiling stream, if the operation ran.
    pub timing: Option<Timing>,
}

/// Why an operation failed after it was enqueued.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A check in generated code failed.
    Check(Failure),
    /// The driver reported an error.
    Driver(Error),
    /// A native body panicked.
    Panic(Finding),
    /// The checking device saw a data race.
    DataRace(Finding),
    /// The checking device saw unwritten memory read, or a divergent barrier.
    Misuse(Finding),
}

/// What a kernel did wrong, already in users' terms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    /// The whole message.
    pub text: String,
    /// As `file:line:column`, if it is known.
    pub location: Option<String>,
    /// The work-item's global id, row-major. Empty if there is none.
    pub item: Vec<u64>,
}

/// When an operation ran, from an origin that is fixed for its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// When it started.
    pub start: Duration,
    /// When it ended.
    pub end: Duration,
}
