//! Tells a forked child, which has its parent's locks and drivers but none of the threads behind them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// Whether this process was forked after [`watch_for_fork`].
#[inline]
pub fn is_forked_child() -> bool {
    IS_CHILD.load(Relaxed)
}

/// Marks the children of every later fork.
#[inline]
pub fn watch_for_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            IS_CHILD.store(true, Relaxed);
        }
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic, which a forked child may do.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}
