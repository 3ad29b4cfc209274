//! Lets the process exit while a driver has work.
//!
//! `exit` runs the drivers' static destructors under their worker threads and ours, which crashes
//! or hangs. A handler of ours therefore runs first. It lets the runtime finish what it must, refuses
//! new operations, gives pending ones a moment, and then refuses every driver call. If work is still
//! running after that moment, it ends the process with the same status where it [can](crate::system), skipping
//! the remaining handlers.
//!
//! Handlers run newest first, and drivers add theirs lazily. So ours is added again after builds,
//! and by a thread-local destructor, which `exit` runs before any handler. The main thread has that
//! destructor from the start, and any other once it has used a driver.

use std::cell::OnceCell;
use std::sync::Weak;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::system::{EXIT_GRACE, add_exit_handler};
use crate::{AT_ENDING, Ending, Error, Result, is_forked_child};

const RUNNING: u8 = 0;
const DRAINING: u8 = 1;
const CLOSED: u8 = 2;

static STAGE: AtomicU8 = AtomicU8::new(RUNNING);
static CALLS_IN_PROGRESS: AtomicUsize = AtomicUsize::new(0);
static OVERTAKES: AtomicUsize = AtomicUsize::new(0);
static STREAMS: Mutex<Vec<Weak<dyn Watched>>> = Mutex::new(Vec::new());

/// A stream that exit has to consider.
pub(super) trait Watched: Send + Sync {
    /// Whether nothing is pending or being appended. It does not wait.
    fn is_idle(&self) -> bool;
}

pub(super) fn watch(stream: Weak<dyn Watched>) {
    let mut streams = STREAMS.lock();
    streams.retain(|stream| stream.strong_count() > 0);
    streams.push(stream);
}

#[cold]
pub(crate) fn exiting() -> Error {
    Error::Unavailable("the process is exiting".into())
}

/// Asked before each operation is appended.
pub(super) fn admit_operation() -> Result<()> {
    watch_thread(false);
    if STAGE.load(SeqCst) == RUNNING { Ok(()) } else { Err(exiting()) }
}

/// While one lives, the drivers are not torn down.
pub(crate) struct InDriver(());

impl InDriver {
    /// Absent if they may have been already, or if their threads are another process's.
    #[inline(never)]
    pub(crate) fn enter() -> Option<Self> {
        CALLS_IN_PROGRESS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| STAGE.load(SeqCst) != CLOSED && !is_forked_child())
    }
}

impl Drop for InDriver {
    fn drop(&mut self) {
        CALLS_IN_PROGRESS.fetch_sub(1, SeqCst);
    }
}

/// Makes a driver call, unless the driver may have been torn down.
#[cfg(any(feature = "cuda", feature = "opencl", feature = "vulkan"))]
#[inline]
pub(crate) fn call_driver<T>(call: impl FnOnce() -> T) -> Result<T> {
    let Some(_in_driver) = InDriver::enter() else { return Err(exiting()) };
    Ok(call())
}

/// Puts our handler ahead of those that a driver may just have added.
pub(crate) fn overtake_driver() {
    // Handlers are never freed, and a driver adds nearly all of its own early on.
    let times = OVERTAKES.fetch_add(1, SeqCst) + 1;
    if times < 64 || times.is_power_of_two() {
        add_exit_handler();
    }
    watch_thread(false);
}

pub(crate) fn watch_thread(is_main: bool) {
    /// Any thread's end may be an exit. This bounds the handlers that the others leave behind.
    const MAX_THREAD_ENDS: usize = 4096;
    static THREAD_ENDS: AtomicUsize = AtomicUsize::new(0);
    struct Guard {
        is_main: OnceCell<bool>,
    }
    impl Drop for Guard {
        fn drop(&mut self) {
            let is_due = self.is_main.get() == Some(&true)
                || THREAD_ENDS.fetch_add(1, SeqCst) < MAX_THREAD_ENDS;
            if is_due && OVERTAKES.load(SeqCst) > 0 {
                add_exit_handler();
            }
        }
    }
    thread_local!(static GUARD: Guard = const { Guard { is_main: OnceCell::new() } });
    // This fails only once the guard has done its work.
    let _ = GUARD.try_with(|guard| guard.is_main.set(is_main));
}

pub(crate) fn tell_runtime(ending: Ending) {
    if let Some(listener) = AT_ENDING.get() {
        listener(ending);
    }
}

/// Winds down, and tells whether the drivers can safely be torn down.
pub(crate) fn quiesce() -> bool {
    if is_forked_child() {
        return false;
    }
    tell_runtime(Ending::Begun);
    if STAGE.compare_exchange(RUNNING, DRAINING, SeqCst, SeqCst).is_err() {
        return true;
    }
    let deadline = Instant::now() + EXIT_GRACE;
    let eventually = |holds: &dyn Fn() -> bool| {
        while !holds() {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        true
    };
    let streams = STREAMS.lock().clone();
    let streams: Vec<_> = streams.iter().filter_map(Weak::upgrade).collect();
    if !eventually(&|| streams.iter().all(|stream| stream.is_idle())) {
        // Dropping the last handle would wait.
        std::mem::forget(streams);
        return false;
    }
    drop(streams);
    tell_runtime(Ending::Idle);
    STAGE.store(CLOSED, SeqCst);
    eventually(&|| CALLS_IN_PROGRESS.load(SeqCst) == 0)
}
