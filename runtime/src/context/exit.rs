//! The runtime's exit handler.
//!
//! If a driver is loaded, the back ends' handler runs first. It has the scheduler finish its errands,
//! and then reports whether the driver's work has ended. If it has not, the process ends without
//! further handlers, so ours is called directly.

use std::sync::Once;
use std::time::Duration;

use syclone_backends::{AT_ENDING, Backend, Ending};

use crate::failure::Failure;
use crate::schedule::{GRACE, Scheduler};

/// On a busy machine a release can take longer than [`GRACE`], which would be reported as a leak.
const GRACE_FOR_LEAK_CHECKER: Duration = Duration::from_secs(3);

/// Arranges that no errand and no failure is lost when the process exits, since statics are never dropped.
pub(super) fn register_handler() {
    extern "C" fn handler() {
        if let Ok(scheduler) = Scheduler::global() {
            scheduler.run_errands();
            scheduler.close();
            crate::profiler::finish();
            Failure::print_unobserved();
        }
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        AT_ENDING.get_or_init(|| {
            |ending| match (ending, Scheduler::global()) {
                (Ending::Begun, Ok(scheduler)) => scheduler.run_errands(),
                (Ending::Idle, Ok(scheduler)) => drop_level_zero_contexts(scheduler),
                _ => handler(),
            }
        });
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(handler) };
    });
}

/// Level Zero's leak checker would report them, and bury a program's own leaks among them.
fn drop_level_zero_contexts(scheduler: &'static Scheduler) {
    let contexts = super::defaults::take_all(Backend::LevelZero);
    let is_checked = std::env::var_os("ZEL_ENABLE_BASIC_LEAK_CHECKER").is_some();
    // Commands and streams hold the driver's context until a worker has released them.
    if !contexts.is_empty() {
        scheduler.wait_until_at_rest(if is_checked { GRACE_FOR_LEAK_CHECKER } else { GRACE });
    }
}
