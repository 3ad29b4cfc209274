//! The commands of one operation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUresult, CUstream};
use parking_lot::Mutex;

use super::api::{Api, Failed, Handle};
use super::context::Current;
use super::staging::{HostCopy, HostFunction};
use super::stream::{Event, Mode, RawStream};
use crate::gpu::Work;
use crate::gpu::exit::call_driver;
use crate::{Error, Memory, Result, Timing};

/// How often a wait asks before it sleeps. Waking a thread takes longer than a short kernel does.
const POLLS_BEFORE_SLEEP: usize = 32;

pub(super) struct CudaWork {
    pub stream: Arc<RawStream>,
    /// Its place among the stream's operations.
    number: u64,
    /// Present until it is finished, so that all of its calls share one push of the context.
    current: Option<Current>,
    has_commands: bool,
    start: Option<Event>,
    end: Option<Arc<Event>>,
    /// Why `end` is missing or does not answer. Only an idle stream then proves that work is over.
    broken: OnceLock<Error>,
    stream_was_idle: AtomicBool,
    pub host_functions: Vec<Arc<HostFunction>>,
    /// The end of a download, which the thread that sees the commands end makes.
    pub last_copy: Mutex<Option<HostCopy>>,
    /// Pinned memory that the commands use.
    pub staging: Vec<Arc<dyn Memory>>,
}

/// Whether a query says that something has ended.
fn has_ended(answer: Result<(), Failed>) -> Result<bool, Failed> {
    match answer {
        Err(failed) if failed.is(CUresult::CUDA_ERROR_NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}

impl CudaWork {
    pub fn begin(stream: &Arc<RawStream>) -> Result<Self> {
        let current = stream.primary.make_current()?;
        Ok(Self {
            stream: stream.clone(),
            number: stream.begun.fetch_add(1, Ordering::Relaxed) + 1,
            has_commands: false,
            start: (stream.mode == Mode::Profiling).then(|| stream.mark(&current)).transpose()?,
            current: Some(current),
            end: None,
            broken: OnceLock::new(),
            stream_was_idle: AtomicBool::new(false),
            host_functions: Vec::new(),
            last_copy: Mutex::new(None),
            staging: Vec::new(),
        })
    }

    pub fn current(&self) -> &Current {
        self.current.as_ref().expect("nothing is appended to finished work")
    }

    /// Makes a call that appends to the stream.
    pub fn append(
        &mut self,
        call: impl FnOnce(&Api, CUstream) -> Result<(), Failed>,
    ) -> Result<()> {
        call(self.current().api, self.stream.handle.0)?;
        self.has_commands = true;
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        let current = self.current.take().expect("work is finished once");
        if self.stream.mode != Mode::Capturing {
            let end = self.stream.mark(&current);
            self.end = Some(Arc::new(end.inspect_err(|error| self.broken = error.clone().into())?));
        }
        Ok(())
    }

    /// After this, no host function touches memory.
    pub fn cancel_host_functions(&self) {
        self.host_functions.iter().for_each(|function| function.cancel());
    }

    fn working_end(&self) -> Option<Handle<CUevent>> {
        self.end.as_ref().filter(|_| self.broken.get().is_none()).map(|end| end.handle)
    }

    /// Whether the commands have ended well. It asks up to so many `times`.
    fn poll(&self, times: usize) -> bool {
        let (Some(end), ended) = (self.working_end(), &self.stream.ended) else { return false };
        for _ in 0..times {
            if ended.load(Ordering::Acquire) >= self.number {
                return true;
            }
            // SAFETY: `self` holds the event. This one call needs no current context.
            let ask = || has_ended(unsafe { self.stream.primary.device.api.cuEventQuery(end.0) });
            match call_driver(ask).and_then(|answer| Ok(answer?)) {
                Ok(false) => {}
                Ok(true) => {
                    ended.fetch_max(self.number, Ordering::Release);
                    return true;
                }
                Err(error) => {
                    self.broken.get_or_init(|| error);
                    break;
                }
            }
        }
        false
    }
}

impl Work for CudaWork {
    fn is_empty(&self) -> bool {
        !self.has_commands
    }

    fn ended(&self) -> Option<Result<()>> {
        if self.poll(1) {
            // SAFETY: the device has filled the pinned side, and the operation is not reported yet.
            self.last_copy.lock().take().inspect(|copy| unsafe { copy.run() });
            return Some(Ok(()));
        }
        let (error, RawStream { primary, handle, .. }) = (self.broken.get()?, &*self.stream);
        // If this fails as well, the context is lost and runs nothing more.
        // SAFETY: `self` holds the stream.
        let is_idle = || primary.enter(|api| has_ended(unsafe { api.cuStreamQuery(handle.0) }));
        if !self.stream_was_idle.load(Ordering::Acquire) && is_idle() == Ok(false) {
            return None;
        }
        self.cancel_host_functions();
        Some(Err(error.clone()))
    }

    /// An error in sleeping needs no handling here: `ended` meets it again if it lasts.
    fn wait(&self) {
        if self.poll(POLLS_BEFORE_SLEEP) {
            return;
        }
        let RawStream { primary, handle, ended, .. } = &*self.stream;
        // SAFETY: `self` holds the event and the stream.
        let _ = primary.enter(|api| unsafe {
            match self.working_end() {
                Some(end) => (api.cuEventSynchronize(end.0))
                    .map(|()| _ = ended.fetch_max(self.number, Ordering::Release)),
                None => (api.cuStreamSynchronize(handle.0))
                    .map(|()| self.stream_was_idle.store(true, Ordering::Release)),
            }
        });
    }

    fn timing(&self) -> Result<Timing> {
        let (Some(first), Some(last)) = (&self.start, &self.end) else {
            return Err(Error::Unsupported("the stream is not profiling".into()));
        };
        let mut clock = self.stream.clock.lock();
        let start = match &*clock {
            Some((earlier, time)) => *time + self.stream.between(earlier, first)?,
            None => Duration::ZERO,
        };
        let end = start + self.stream.between(first, last)?;
        *clock = Some((last.clone(), end));
        Ok(Timing { start, end })
    }
}
