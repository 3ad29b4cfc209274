//! What a command does on a stream, and its translation to the back ends' operations.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use syclone_backends::{Argument, Fault, Memory, NativeHandles, Operation, Ticket, note};
use syclone_ir as ir;

use super::command::{Access, DropList};
use super::garbage::Garbage;
use super::sequence::Run;
use super::sink::{Epilogue, Sink};
use super::stream::Stream;
use crate::error::{Error, ErrorKind, Result};
use crate::failure::Failure;
use crate::region::{Route, Window};

type NativeCalls = Box<dyn FnOnce(NativeHandles) + Send>;

/// Memories are indices into the command's accesses. A variant that names none uses the first.
pub(crate) enum Action {
    Nothing,
    Kernel(Box<dyn Launch>),
    Copy {
        from: usize,
        to: usize,
    },
    Fill {
        to: usize,
        pattern: Vec<u8>,
    },
    Upload(HostBytes),
    Download(HostBytes),
    /// Keeps a buffer's copies in step.
    Migrate(Transfer),
    /// A user's driver calls, until they have been made.
    Native(Mutex<Option<NativeCalls>>),
    /// All the commands of a graph.
    Run(Run),
}

/// A built kernel with its range and arguments: one of syclone's, or a foreign one.
pub(crate) trait Launch: Any + Send + Sync {
    /// What messages call the kernel.
    fn title(&self) -> &str;

    /// Puts its operations on the stream.
    ///
    /// # Safety
    /// As for [`Action::enqueue`].
    unsafe fn push(&self, sink: &mut Sink<'_>, accesses: &[Access]) -> Result<()>;

    /// The most operations that [`push`](Self::push) makes.
    fn most_operations(&self) -> usize {
        1
    }

    /// The error for a check that failed in its code.
    fn explain(&self, failure: &ir::Failure) -> Error {
        unexplained(failure)
    }

    /// Gives up what it holds, as `Command::dismantle` does. It may return itself, for reuse.
    fn dismantle(
        self: Box<Self>,
        deferred: &mut DropList,
        garbage: &mut Garbage,
    ) -> Option<Box<dyn Any + Send>>;
}

/// Only syclone's kernels have checks, so this means that something has overwritten a failure slot.
fn unexplained(failure: &ir::Failure) -> Error {
    Error::new(ErrorKind::KernelPanic, format_args!("a check failed: {failure:?}"))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Transfer {
    ToDevice,
    ToHost,
    /// Stands in for an upload of zeros.
    Clear,
}

/// Packed elements of an access, which the command's maker keeps valid until it has ended.
pub(crate) struct HostBytes(pub *mut u8);

// SAFETY: it is only an address, for the one operation that may use it.
unsafe impl Send for HostBytes {}
// SAFETY: as above.
unsafe impl Sync for HostBytes {}

/// What became of an action's operations. Those before an error are on the stream.
#[derive(Default)]
pub(crate) struct Enqueued {
    pub last: Option<Ticket>,
    pub error: Option<Error>,
}

impl Access {
    /// For an access of a command that runs on a stream.
    pub(crate) fn memory(&self) -> &dyn Memory {
        &*self.block.as_ref().expect("a stream's command has memory in its context").memory
    }

    #[inline]
    pub(crate) fn argument(&self) -> Argument<'_> {
        Argument::Global { memory: self.memory(), offset: self.window().offset }
    }
}

impl Action {
    pub fn native(calls: NativeCalls) -> Self {
        Self::Native(Mutex::new(Some(calls)))
    }

    /// # Safety
    /// The accesses are in the stream's context, and nothing outside the stream conflicts with them
    /// but other commands on a `Usm`.
    /// They and `self` stay alive until the last ticket has ended.
    #[inline(always)]
    pub(super) unsafe fn enqueue(
        &self,
        stream: &Stream,
        accesses: &[Access],
    ) -> (Enqueued, Vec<(Ticket, Epilogue)>) {
        let mut sink = Sink::onto(stream);
        // SAFETY: the caller's promise.
        let result = catch_unwind(AssertUnwindSafe(|| unsafe { self.push(&mut sink, accesses) }));
        // Unwinding would keep the stream's turn, and every later command would hang.
        let error = (result.map(Result::err)).unwrap_or_else(|panic| {
            Some(Error::from_panic(ErrorKind::Driver, "a back end", panic))
        });
        let error = error.map(|error| self.name_kernel(error));
        (Enqueued { last: sink.last, error }, sink.epilogues)
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    pub(super) unsafe fn push(&self, sink: &mut Sink<'_>, accesses: &[Access]) -> Result<()> {
        let operation = match self {
            Self::Nothing => None,
            // SAFETY: the caller's promise.
            Self::Kernel(launch) => return unsafe { launch.push(sink, accesses) },
            // SAFETY: the user vouched for the calls.
            Self::Native(calls) => return unsafe { push_native(sink, calls.lock().take()) },
            // SAFETY: the caller's promise covers each step, whose accesses are among the run's.
            Self::Run(run) => return unsafe { run.push(sink) },
            Self::Copy { from, to } => copy(&accesses[*from], &accesses[*to]),
            Self::Fill { to, pattern } => fill(&accesses[*to], pattern),
            Self::Upload(from) => upload(from.0, accesses[0].window().packed(), &accesses[0]),
            Self::Download(to) => download(&accesses[0], to.0, accesses[0].window().packed()),
            Self::Migrate(Transfer::Clear) => fill(&accesses[0], &[0]),
            Self::Migrate(Transfer::ToDevice) => {
                upload(accesses[0].storage.host()?.as_ptr(), accesses[0].window(), &accesses[0])
            }
            Self::Migrate(Transfer::ToHost) => {
                let (from, to) = (&accesses[0], accesses[0].storage.host()?.as_ptr());
                let Some(operation) = download(from, to, from.window()) else { return Ok(()) };
                // SAFETY: as below.
                unsafe { sink.push(operation)? };
                normalisation(from).into_iter().for_each(|epilogue| sink.then(epilogue));
                None
            }
        };
        // SAFETY: every window lies in its storage, and the caller promises the rest.
        operation.map_or(Ok(()), |operation| unsafe { sink.push(operation) })
    }

    pub(super) fn most_operations(&self) -> usize {
        if let Self::Kernel(launch) = self { launch.most_operations() } else { 1 }
    }

    /// Takes the faults of its operations, in order, each with the number of operations after its own. A
    /// graph's run keeps them for its steps, and any other action fails with the first.
    #[cold]
    pub(super) fn take_faults(&mut self, mut faults: Vec<(u64, Fault)>) -> Option<Failure> {
        if let Self::Run(run) = self {
            run.take_faults(faults);
            return None;
        }
        Some(Failure::new(self.explain(faults.swap_remove(0).1)))
    }

    pub(super) fn explain(&self, fault: Fault) -> Error {
        let error = match (fault, self) {
            (Fault::Check(failure), Self::Kernel(launch)) => launch.explain(&failure),
            (Fault::Check(failure), _) => unexplained(&failure),
            (Fault::Driver(error), _) => Error::from_backend(error),
            (Fault::Panic(finding), _) => Error::from_finding(ErrorKind::KernelPanic, finding),
            (Fault::DataRace(finding), _) => Error::from_finding(ErrorKind::DataRace, finding),
            (Fault::Misuse(finding), _) => Error::from_finding(ErrorKind::KernelMisuse, finding),
        };
        self.name_kernel(error)
    }

    pub(super) fn name_kernel(&self, error: Error) -> Error {
        match self {
            Self::Kernel(launch) => error.in_kernel(launch.title()),
            _ => error,
        }
    }
}

/// What makes downloaded `bool`s valid, if the elements have any.
fn normalisation(downloaded: &Access) -> Option<Epilogue> {
    downloaded.storage.element.normalise?;
    let (storage, region) = (Arc::clone(&downloaded.storage), downloaded.region);
    Some(Box::new(move || {
        // SAFETY: every other access to this region on the host waits for the download's node to end.
        unsafe { storage.normalise_on_host(region) };
        None
    }))
}

fn copy<'a>(from: &'a Access, to: &'a Access) -> Option<Operation<'a>> {
    let route = Route::new(from.window(), to.window())?;
    note!(Debug, "copy {} bytes", route.bytes());
    let (from, to) = (route.source(from.memory()), route.target(to.memory()));
    Some(Operation::Copy { from, to, shape: route.shape })
}

fn fill<'a>(to: &'a Access, pattern: &'a [u8]) -> Option<Operation<'a>> {
    let route = Route::new(to.window(), to.window())?;
    note!(Debug, "fill {} bytes", route.bytes());
    Some(Operation::Fill { to: route.target(to.memory()), shape: route.shape, pattern })
}

fn upload(host: *const u8, from: Window, to: &Access) -> Option<Operation<'_>> {
    let route = Route::new(from, to.window())?;
    note!(Debug, "transfer {} bytes to the device", route.bytes());
    let (from, to) = (route.source(host), route.target(to.memory()));
    Some(Operation::Upload { from, to, shape: route.shape })
}

fn download(from: &Access, host: *mut u8, to: Window) -> Option<Operation<'_>> {
    let route = Route::new(from.window(), to)?;
    note!(Debug, "transfer {} bytes to the host", route.bytes());
    let (from, to) = (route.source(from.memory()), route.target(host));
    Some(Operation::Download { from, to, shape: route.shape })
}

/// # Safety
/// The calls keep to what their command declared.
unsafe fn push_native(sink: &mut Sink<'_>, mut calls: Option<NativeCalls>) -> Result<()> {
    let mut result = Ok(());
    let mut call = |handles| {
        if let Some(calls) = calls.take() {
            result = catch_unwind(AssertUnwindSafe(|| calls(handles)));
        }
    };
    // SAFETY: the caller's promise.
    unsafe { sink.push(Operation::Native(&mut call))? };
    result.map_err(|panic| Error::from_panic(ErrorKind::HostTaskPanic, "a native command", panic))
}
