//! A stream: one thread that works through a list.

use std::any::Any;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use syclone_backends::{
    Argument, Error, Fault, Memory, Operation, Place, Report, Result, Rows, Stream, Ticket, Timing,
};

use crate::Scrutiny;
use crate::device::NativeProgram;
use crate::launch::NativeLaunch;
use crate::memory::start_of;

/// Native bodies are unoptimised in a debug build, and may hold large arrays.
const STACK_BYTES: usize = 64 << 20;

/// An operation that owns what it needs, with memories as pointers.
enum Job {
    Launch(NativeLaunch),
    Copy { from: Place<*const u8>, to: Place<*mut u8>, shape: Rows },
    Fill { to: Place<*mut u8>, shape: Rows, pattern: Vec<u8> },
}

// SAFETY: whoever enqueues an operation keeps its bytes alive, and apart from others, until it ends.
unsafe impl Send for Job {}

impl Job {
    fn of(operation: Operation<'_>) -> Result<Self> {
        let readable = |memory: &dyn Memory| start_of(memory).cast_const();
        Ok(match operation {
            Operation::Launch(launch) => {
                let program: &dyn Any = launch.program;
                let (Some(body), Some(NativeProgram { writes })) =
                    (launch.native, program.downcast_ref())
                else {
                    return Err(Error::Unsupported(
                        "this device runs only kernels that are written in Rust".into(),
                    ));
                };
                let start = |argument: &Argument<'_>| match *argument {
                    Argument::Global { memory, offset } => {
                        Some(start_of(memory).wrapping_add(offset))
                    }
                    Argument::Local { .. } | Argument::Scalar(_) => None,
                };
                let starts = launch.arguments.iter().map(start).collect();
                Self::Launch(NativeLaunch {
                    body: Arc::clone(body).downcast().expect("the runtime passes a `NativeBody`"),
                    starts,
                    writes: writes.clone(),
                })
            }
            Operation::Upload { from, to, shape } => {
                Self::Copy { from, to: to.map(start_of), shape }
            }
            Operation::Download { from, to, shape } => {
                Self::Copy { from: from.map(readable), to, shape }
            }
            Operation::Copy { from, to, shape } => {
                Self::Copy { from: from.map(readable), to: to.map(start_of), shape }
            }
            Operation::Fill { to, shape, pattern } => {
                Self::Fill { to: to.map(start_of), shape, pattern: pattern.to_vec() }
            }
            Operation::Native(_) => {
                return Err(Error::Unsupported("this device has no native queue".into()));
            }
        })
    }

    fn run(self, scrutiny: Scrutiny) -> Option<Fault> {
        // Commands on explicit memory may be unordered, and their native accesses must not overlap.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        match self {
            Self::Launch(launch) => return launch.run(scrutiny),
            Self::Copy { from, to, shape } => {
                for (source, target) in from.row_offsets(shape).zip(to.row_offsets(shape)) {
                    // SAFETY: the caller of `enqueue` vouched for both rows.
                    unsafe { from.base.add(source).copy_to(to.base.add(target), shape.bytes) }
                }
            }
            Self::Fill { to, shape, pattern } => {
                for row in to.row_offsets(shape) {
                    for target in (row..row + shape.bytes).step_by(pattern.len()) {
                        // SAFETY: the caller of `enqueue` vouched for the row, which the pattern divides.
                        unsafe { pattern.as_ptr().copy_to(to.base.add(target), pattern.len()) }
                    }
                }
            }
        }
        None
    }
}

#[derive(Default)]
struct Progress {
    ended: Ticket,
    reports: Vec<Report>,
}

pub(crate) struct NativeStream {
    /// The last ticket, and the way to the thread, which ends when that is dropped.
    queue: Mutex<(Ticket, Option<mpsc::Sender<Job>>)>,
    progress: Arc<(Mutex<Progress>, Condvar)>,
    thread: Option<JoinHandle<()>>,
}

impl NativeStream {
    pub(crate) fn start(scrutiny: Scrutiny, profiling: bool) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let progress = Arc::new((Mutex::new(Progress::default()), Condvar::new()));
        let (shared, origin) = (Arc::clone(&progress), Instant::now());
        let work = move || {
            for (ticket, job) in (1..).map(Ticket).zip(jobs) {
                let start = origin.elapsed();
                let fault = job.run(scrutiny);
                let timing = profiling.then(|| Timing { start, end: origin.elapsed() });
                let mut progress = shared.0.lock();
                progress.ended = ticket;
                if fault.is_some() || timing.is_some() {
                    progress.reports.push(Report { ticket, fault, timing });
                }
                shared.1.notify_all();
            }
        };
        let thread = std::thread::Builder::new()
            .name("syclone-check".into())
            .stack_size(STACK_BYTES)
            .spawn(work);
        let thread = thread
            .map_err(|error| Error::OutOfMemory(format!("cannot start a thread: {error}")))?;
        Ok(Self {
            queue: Mutex::new((Ticket::default(), Some(sender))),
            progress,
            thread: Some(thread),
        })
    }
}

impl Stream for NativeStream {
    unsafe fn enqueue(&self, operation: Operation<'_>) -> Result<Ticket> {
        let job = Job::of(operation)?;
        let (last, sender) = &mut *self.queue.lock();
        if sender.as_ref().is_none_or(|sender| sender.send(job).is_err()) {
            return Err(Error::Unavailable("the checking device's thread has ended".into()));
        }
        last.0 += 1;
        Ok(*last)
    }

    fn is_full(&self) -> bool {
        false
    }

    fn poll(&self, reports: &mut Vec<Report>) -> Ticket {
        let mut progress = self.progress.0.lock();
        reports.append(&mut progress.reports);
        progress.ended
    }

    fn wait(&self, ticket: Ticket) {
        self.progress.1.wait_while(&mut self.progress.0.lock(), |progress| progress.ended < ticket);
    }
}

impl Drop for NativeStream {
    fn drop(&mut self) {
        self.queue.get_mut().1 = None;
        // A finished launch may hold the last handle of its own queue.
        if let Some(thread) =
            self.thread.take().filter(|thread| thread.thread().id() != std::thread::current().id())
        {
            let _ = thread.join();
        }
    }
}
