//! Lets the process exit while a driver has work.
//!
//! `exit` runs the drivers' static destructors under their worker threads and ours, which crashes
//! or hangs. A handler of ours therefore runs first. It refuses new operations, gives pending ones
//! a moment, and then refuses every driver call. If work is still running after that moment, it
//! ends the process with the same status, skipping the remaining handlers.
//!
//! Handlers run newest first, and drivers add theirs lazily. So ours is added again after builds,
//! and by a thread-local destructor of the main thread, which `exit` runs before any handler.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::SeqCst};
use std::sync::{OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Error, Result};

const GRACE: Duration = Duration::from_millis(500);

const RUNNING: u8 = 0;
const DRAINING: u8 = 1;
const CLOSED: u8 = 2;

static STAGE: AtomicU8 = AtomicU8::new(RUNNING);
static CALLS_IN_PROGRESS: AtomicUsize = AtomicUsize::new(0);
static STREAMS: Mutex<Vec<Weak<dyn Watched>>> = Mutex::new(Vec::new());
static FREE_STATICS: OnceLock<fn()> = OnceLock::new();

/// Has `free` called at exit, if all work has ended, while drivers still take calls. Only the first
/// function counts.
#[cfg(feature = "level-zero")]
pub fn before_drivers_close(free: fn()) {
    FREE_STATICS.get_or_init(|| free);
}

/// A stream that exit has to consider.
pub(super) trait Watched: Send + Sync {
    /// Whether nothing is pending or being appended. It does not wait.
    fn is_idle(&self) -> bool;
}

pub(super) fn watch(stream: Weak<impl Watched + 'static>) {
    let mut streams = STREAMS.lock();
    streams.retain(|stream| stream.strong_count() > 0);
    streams.push(stream);
}

fn exiting() -> Error {
    Error::Unavailable("the process is exiting".into())
}

/// Asked before each operation is appended.
pub(super) fn admit_operation() -> Result<()> {
    watch_thread();
    if STAGE.load(SeqCst) == RUNNING { Ok(()) } else { Err(exiting()) }
}

/// Makes a driver call, unless the driver may have been torn down.
pub(crate) fn call_driver<T>(call: impl FnOnce() -> T) -> Result<T> {
    CALLS_IN_PROGRESS.fetch_add(1, SeqCst);
    let result = if STAGE.load(SeqCst) == CLOSED { Err(exiting()) } else { Ok(call()) };
    CALLS_IN_PROGRESS.fetch_sub(1, SeqCst);
    result
}

/// Puts our handler ahead of those that a driver may just have added.
pub(crate) fn overtake_driver() {
    // Handlers are never freed, and a driver adds nearly all of its own early on.
    static TIMES: AtomicUsize = AtomicUsize::new(1);
    let times = TIMES.fetch_add(1, SeqCst);
    if times < 64 || times.is_power_of_two() {
        system::add_handler();
    }
    watch_thread();
}

fn watch_thread() {
    struct Guard {
        is_main: bool,
    }
    impl Drop for Guard {
        fn drop(&mut self) {
            if self.is_main {
                system::add_handler();
            }
        }
    }
    thread_local! {
        static GUARD: Guard = Guard { is_main: std::thread::current().name() == Some("main") };
    }
    // This fails only once the guard has done its work.
    let _ = GUARD.try_with(|_| ());
}

/// Winds down, and tells whether the drivers can safely be torn down.
fn quiesce() -> bool {
    if STAGE.compare_exchange(RUNNING, DRAINING, SeqCst, SeqCst).is_err() {
        return true;
    }
    let deadline = Instant::now() + GRACE;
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
    FREE_STATICS.get().into_iter().for_each(|free| free());
    STAGE.store(CLOSED, SeqCst);
    eventually(&|| CALLS_IN_PROGRESS.load(SeqCst) == 0)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }

    pub(super) fn add_handler() {
        extern "C" fn handler(status: c_int, _: *mut c_void) {
            if !super::quiesce() {
                // SAFETY: a null stream means all streams.
                unsafe { fflush(null_mut()) };
                _exit(status);
            }
        }
        // SAFETY: the handler ignores its argument. If it cannot be added, exit goes on without.
        unsafe { on_exit(handler, null_mut()) };
    }
}

/// Elsewhere a handler is not told the status, so it can only wait.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    pub(super) fn add_handler() {
        extern "C" fn handler() {
            super::quiesce();
        }
        atexit(handler);
    }
}
