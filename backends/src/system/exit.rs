//! The handler that runs ahead of the drivers' own, as the process exits.

use std::time::Duration;

use crate::gpu::exit::quiesce;

/// How long exit waits for the drivers' work. With glibc it can then skip their teardown, and Windows
/// stops every thread before that. Elsewhere waiting is the only defence.
pub(crate) const EXIT_GRACE: Duration =
    if cfg!(any(windows, all(target_os = "linux", target_env = "gnu"))) {
        Duration::from_millis(500)
    } else {
        Duration::from_secs(10)
    };

/// If work is still running, this handler ends the process with the same status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn add_exit_handler() {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    use crate::gpu::exit::{tell_runtime, watch_thread};

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    /// The main thread usually makes the exit, and may never use a driver itself.
    #[used]
    // SAFETY: the loader calls each entry of this section once, and the function only sets a
    // thread-local.
    #[unsafe(link_section = ".init_array")]
    static WATCH_MAIN_THREAD: extern "C" fn() = {
        extern "C" fn watch() {
            watch_thread(true);
        }
        watch
    };

    extern "C" fn handler(status: c_int, _: *mut c_void) {
        if !quiesce() {
            tell_runtime(crate::Ending::Abrupt);
            // SAFETY: a null stream means all streams, and `_exit` asks nothing of its caller.
            unsafe {
                libc::fflush(null_mut());
                libc::_exit(status);
            }
        }
    }
    // SAFETY: the handler ignores its argument. If it cannot be added, exit goes on without.
    unsafe { on_exit(handler, null_mut()) };
}

/// This handler is not told the status, so it can only wait.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn add_exit_handler() {
    extern "C" fn handler() {
        quiesce();
    }
    // On Windows a driver's handlers belong to its library, and run after all of the program's.
    static FIRST: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(true);
    if !cfg!(windows) || FIRST.swap(false, std::sync::atomic::Ordering::Relaxed) {
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(handler) };
    }
}
