//! The driver's stream, and its recycled events.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream, CUstream_flags};
use parking_lot::Mutex;

use super::api::Handle;
use super::context::{CudaContext, Current, Primary};
use super::memory::Pool;
use crate::Result;

/// The events of a stream that nothing uses.
struct SpareEvents {
    primary: Arc<Primary>,
    handles: Mutex<Vec<Handle<CUevent>>>,
}

impl Drop for SpareEvents {
    fn drop(&mut self) {
        for event in self.handles.get_mut() {
            // SAFETY: an event in use would hold `self`.
            self.primary.release(|api| unsafe { api.cuEventDestroy_v2(event.0) });
        }
    }
}

pub(super) struct Event {
    pub handle: Handle<CUevent>,
    spare: Arc<SpareEvents>,
}

impl Drop for Event {
    fn drop(&mut self) {
        self.spare.handles.lock().push(self.handle);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Plain,
    Profiling,
    /// Its commands go into a graph, and nothing runs.
    Capturing,
}

pub(super) struct RawStream {
    pub primary: Arc<Primary>,
    pub handle: Handle<CUstream>,
    pub pool: Arc<Pool>,
    pub mode: Mode,
    spare: Arc<SpareEvents>,
    /// The end of the last timed operation. The driver gives intervals as `f32`, so times are sums
    /// of short ones.
    pub clock: Mutex<Option<(Arc<Event>, Duration)>>,
    /// How many operations have begun, and the number of the latest that is known to have ended well.
    pub begun: AtomicU64,
    pub ended: AtomicU64,
}

impl RawStream {
    pub fn open(context: &CudaContext, mode: Mode) -> Result<Self> {
        let (primary, pool, mut handle) =
            (context.primary.clone(), context.pool.clone(), null_mut());
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: the pointer is to a local.
        primary.enter(|api| unsafe { api.cuStreamCreate(&mut handle, flags) })?;
        let spare = Arc::new(SpareEvents { primary: primary.clone(), handles: Mutex::default() });
        let (clock, begun, ended) = Default::default();
        Ok(Self { primary, handle: Handle(handle), pool, mode, spare, clock, begun, ended })
    }

    /// An event that completes after the commands so far.
    pub fn mark(&self, current: &Current) -> Result<Event> {
        let timing = match self.mode {
            Mode::Profiling => CUevent_flags::CU_EVENT_DEFAULT,
            _ => CUevent_flags::CU_EVENT_DISABLE_TIMING,
        };
        // Without this, a wait spins on a core for as long as the kernel runs.
        let flags = timing as u32 | CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32;
        let spare = self.spare.handles.lock().pop();
        let mut handle = spare.unwrap_or(Handle(null_mut()));
        if spare.is_none() {
            // SAFETY: the pointer is to a local.
            unsafe { current.api.cuEventCreate(&mut handle.0, flags)? };
        }
        let event = Event { handle, spare: self.spare.clone() };
        // SAFETY: the stream is alive, and nobody else holds the event.
        unsafe { current.api.cuEventRecord(handle.0, self.handle.0)? };
        Ok(event)
    }

    /// Makes later commands wait for `event`, as it is now.
    pub fn wait_for(&self, current: &Current, event: &Event) -> Result<()> {
        // SAFETY: the stream and the event are alive.
        Ok(unsafe { current.api.cuStreamWaitEvent(self.handle.0, event.handle.0, 0) }?)
    }

    pub fn between(&self, start: &Event, end: &Event) -> Result<Duration> {
        let (mut millis, start, end) = (0.0, start.handle, end.handle);
        // SAFETY: both events are alive, and the pointer is to a local.
        self.primary.enter(|api| unsafe { api.cuEventElapsedTime(&mut millis, start.0, end.0) })?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        // SAFETY: every work holds the stream, so none is left.
        self.primary.release(|api| unsafe { api.cuStreamDestroy_v2(self.handle.0) });
    }
}
