//! The end of the process, which may come with work pending. The back ends see to their drivers.

use std::sync::Once;
use std::time::{Duration, Instant};

use super::Scheduler;
use crate::failure::Failure;

/// Time for short kernels to report a failure, and for releases under way to end.
const GRACE: Duration = Duration::from_millis(50);

/// Arranges that no failure is lost when the process exits, since statics are never dropped.
pub(crate) fn close_at_exit() {
    extern "C" fn handler() {
        Scheduler::global().close();
        Failure::print_unobserved();
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handler takes no arguments and does not unwind.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(handler) });
}

impl Scheduler {
    /// Waits a little for the runtime's threads to release the commands that have ended.
    #[cfg(feature = "level-zero")]
    pub(crate) fn settle(&'static self) {
        let (start, is_busy) = (Instant::now(), || {
            let graph = self.lock();
            graph.needs_ticks() || graph.jobs.releasers > 0
        });
        while is_busy() && start.elapsed() < GRACE {
            super::sync::sleep(Duration::from_millis(1));
        }
    }

    /// Starts nothing more, lets the runtime's threads go, and waits a little for the streams.
    pub(super) fn close(&'static self) {
        self.lock().jobs.closed = true;
        self.job_posted.notify_all();
        self.ticks_needed.notify_all();
        let start = Instant::now();
        let busy = || {
            let graph = self.poll_busy_lanes();
            graph.lanes.any_enqueued() || graph.jobs.releasers > 0
        };
        while busy() && start.elapsed() < GRACE {
            super::sync::sleep(Duration::from_millis(1));
        }
    }
}
