//! Streams: a thread and a finite queue each. The default stream is not offered.

use std::ffi::c_void;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, atomic::AtomicU64, atomic::Ordering::SeqCst};

use parking_lot::{Condvar, Mutex};

use crate::call::{
    IN_HOST_FUNCTION, NOT_READY, OUT_OF_MEMORY, Outcome, STREAM_CAPTURE_UNSUPPORTED, Status, call,
    misuse, require,
};
use crate::context::{self, Context};
use crate::control;
use crate::objects::{self, Handle};
use crate::settings::SETTINGS;

const QUEUE_LENGTH: usize = 1024;

pub(crate) type Command = Arc<dyn Fn(&Context) -> Outcome + Send + Sync>;

/// How far a stream has come. It outlives the stream, whose commands run on.
pub(crate) struct Progress {
    context: Arc<Context>,
    ended: Mutex<u64>,
    changed: Condvar,
    awaited: AtomicU64,
}

impl Progress {
    pub fn query(&self, commands: u64) -> Outcome {
        if SETTINGS.instant != 0 {
            return self.wait(commands);
        }
        let ended = if SETTINGS.late == 0 { *self.ended.lock() } else { self.awaited.load(SeqCst) };
        self.context.health()?;
        if ended < commands { Err(NOT_READY) } else { Ok(()) }
    }

    pub fn wait(&self, commands: u64) -> Outcome {
        let outcome = self.reach(commands);
        self.awaited.fetch_max(commands, SeqCst);
        outcome
    }

    /// A wait that the host knows nothing of.
    pub fn reach(&self, commands: u64) -> Outcome {
        self.changed.wait_while(&mut self.ended.lock(), |ended| *ended < commands);
        self.context.health()
    }
}

pub(crate) struct Stream {
    pub progress: Arc<Progress>,
    queue: Mutex<SyncSender<Command>>,
    pushed: AtomicU64,
    /// Present during a capture.
    pub captured: Mutex<Option<Vec<Command>>>,
}

impl Stream {
    pub fn get(handle: Handle) -> Outcome<Arc<Self>> {
        objects::get(handle)
    }

    /// For a call that a capture does not allow, or that this driver cannot capture.
    pub fn running(handle: Handle) -> Outcome<Arc<Self>> {
        let stream = Self::get(handle)?;
        if stream.captured.lock().is_some() {
            return Err(misuse(STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing"));
        }
        Ok(stream)
    }

    pub fn context(&self) -> &Context {
        &self.progress.context
    }

    /// Appends a command, whose error is sticky, and gives the number of commands so far.
    pub fn push(&self, command: impl Fn(&Context) -> Outcome + Send + Sync + 'static) -> u64 {
        if let Some(captured) = &mut *self.captured.lock() {
            captured.push(Arc::new(command));
            return 0;
        }
        let queue = self.queue.lock();
        queue.send(Arc::new(command)).expect("the thread runs for as long as the stream lives");
        self.pushed.fetch_add(1, SeqCst) + 1
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(to: Option<&mut Handle>, flags: u32) -> Status {
    call("cuStreamCreate", || {
        require(flags <= 1, "unknown flags")?;
        let context = context::current()?;
        let (ended, changed, awaited) = Default::default();
        let progress = Arc::new(Progress { context, ended, changed, awaited });
        let (queue, commands) = sync_channel::<Command>(QUEUE_LENGTH);
        let (pushed, captured) = Default::default();
        let stream = Stream { progress: progress.clone(), queue: queue.into(), pushed, captured };
        let run = move || {
            for command in commands {
                control::wait_while_paused();
                progress.context.run(|| command(&progress.context));
                *progress.ended.lock() += 1;
                progress.changed.notify_all();
            }
        };
        let thread = std::thread::Builder::new().name("test libcuda".into());
        thread.spawn(run).map_err(|_| OUT_OF_MEMORY)?;
        objects::create(to, Arc::new(stream)).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    call("cuStreamDestroy", || objects::destroy::<Stream>(stream).map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    call("cuStreamQuery", || {
        Stream::running(stream).and_then(|stream| stream.progress.query(stream.pushed.load(SeqCst)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    call("cuStreamSynchronize", || {
        Stream::running(stream).and_then(|stream| stream.progress.wait(stream.pushed.load(SeqCst)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchHostFunc(
    stream: Handle,
    function: unsafe extern "C" fn(*mut c_void),
    data: usize,
) -> Status {
    call("cuLaunchHostFunc", || {
        Stream::running(stream)?.push(move |_| {
            IN_HOST_FUNCTION.set(true);
            // SAFETY: the caller paired the function with its data.
            unsafe { function(data as *mut c_void) };
            IN_HOST_FUNCTION.set(false);
            Ok(())
        });
        Ok(())
    })
}
