//! The end of the process, which may come with work pending.
//!
//! If a driver is loaded, the back ends' exit handler runs first and tells how its work ended. The
//! runtime's own handler follows, unless that ending is abrupt.

use std::sync::Once;
use std::time::{Duration, Instant};

use syclone_backends::{AT_ENDING, Backend, Ending};

use super::Scheduler;
use crate::device::take_default_contexts;
use crate::failure::Failure;

/// Time for short kernels to report a failure, and for releases under way to end.
const GRACE: Duration = Duration::from_millis(50);

/// On a busy machine a release can take longer than [`GRACE`], which would be reported as a leak.
const GRACE_FOR_LEAK_CHECKER: Duration = Duration::from_secs(3);

/// Arranges that no failure is lost when the process exits, since statics are never dropped.
pub(crate) fn close_at_exit() {
    extern "C" fn handler() {
        Scheduler::global().close();
        Failure::print_unobserved();
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        AT_ENDING.get_or_init(|| {
            |ending| match ending {
                Ending::Idle => drop_level_zero_contexts(),
                Ending::Abrupt => handler(),
            }
        });
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(handler) };
    });
}

/// Level Zero's leak checker would report them, and hide a program's own leaks among them.
fn drop_level_zero_contexts() {
    let contexts = take_default_contexts(Backend::LevelZero);
    let is_checked = std::env::var_os("ZEL_ENABLE_BASIC_LEAK_CHECKER").is_some();
    let limit = if is_checked { GRACE_FOR_LEAK_CHECKER } else { GRACE };
    // Commands and lanes hold their context until a worker has released them.
    wait_while(limit, || !contexts.is_empty() && !Scheduler::global().lock().is_at_rest());
}

fn wait_while(limit: Duration, is_busy: impl Fn() -> bool) {
    let start = Instant::now();
    while is_busy() && start.elapsed() < limit {
        super::sync::sleep(Duration::from_millis(1));
    }
}

impl Scheduler {
    /// Starts nothing more, lets the runtime's threads go, and waits a little for the streams.
    pub(super) fn close(&'static self) {
        self.lock().jobs.closed = true;
        self.job_posted.notify_all();
        self.ticks_needed.notify_all();
        wait_while(GRACE, || {
            let graph = self.poll_busy_lanes();
            graph.lanes.any_enqueued() || graph.jobs.releasers > 0
        });
    }
}
