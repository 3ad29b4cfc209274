//! Functions that a real driver lacks. Tests find them by name in the loaded library.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::{Condvar, Mutex};

use crate::call::{LAUNCH_FAILED, OUT_OF_MEMORY, Status, UNKNOWN};
use crate::{context, objects};

struct Injection {
    /// The failure is due when this reaches zero.
    calls_left: Option<usize>,
    sticky: bool,
    failed: &'static str,
}

static INJECTION: Mutex<Injection> =
    Mutex::new(Injection { calls_left: None, sticky: false, failed: "" });
static PAUSED: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());

/// Objects that were still alive when their healthy context went.
pub(crate) static ABANDONED: AtomicUsize = AtomicUsize::new(0);

/// How often each thing has happened, by name. All are calls, but for [`PINNED_LOOKUP`].
static COUNTS: Mutex<BTreeMap<&str, usize>> = Mutex::new(BTreeMap::new());

/// A kernel has reached for pinned memory, which on a GPU lies across the bus.
pub(crate) const PINNED_LOOKUP: &str = "pinned";

pub(crate) fn count(name: &'static str) {
    *COUNTS.lock().entry(name).or_default() += 1;
}

/// How often something whose name starts so has happened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn test_count(prefix: *const c_char) -> usize {
    // SAFETY: the caller gives a C string.
    let prefix = unsafe { CStr::from_ptr(prefix) }.to_string_lossy();
    COUNTS.lock().iter().filter(|(name, _)| name.starts_with(&*prefix)).map(|(_, n)| n).sum()
}

/// The status with which this call has to fail, if its turn has come.
pub(crate) fn injected(name: &'static str) -> Option<Status> {
    let mut injection = INJECTION.lock();
    injection.calls_left = injection.calls_left?.checked_sub(1);
    if injection.calls_left.is_some() {
        return None;
    }
    injection.failed = name;
    Some(if injection.sticky {
        context::poison_all(LAUNCH_FAILED);
        LAUNCH_FAILED
    } else if name.contains("Alloc") {
        OUT_OF_MEMORY
    } else {
        UNKNOWN
    })
}

pub(crate) fn wait_while_paused() {
    PAUSED.1.wait_while(&mut PAUSED.0.lock(), |paused| *paused);
}

/// Lets so many calls pass, and fails the next. A `sticky` failure also ruins every context.
#[unsafe(no_mangle)]
pub extern "C" fn test_fail_after(calls: usize, sticky: bool) {
    *INJECTION.lock() = Injection { calls_left: Some(calls), sticky, failed: "" };
}

/// Ends the injection. Copies out the name of the call that failed, and gives its length.
#[unsafe(no_mangle)]
pub extern "C" fn test_failed_call(name: &mut [u8; 64]) -> usize {
    let mut injection = INJECTION.lock();
    injection.calls_left = None;
    name[..injection.failed.len()].copy_from_slice(injection.failed.as_bytes());
    injection.failed.len()
}

/// While paused, no stream starts a command.
#[unsafe(no_mangle)]
pub extern "C" fn test_pause(paused: bool) {
    *PAUSED.0.lock() = paused;
    PAUSED.1.notify_all();
}

/// How many contexts, allocations, streams, events, modules and links are alive.
#[unsafe(no_mangle)]
pub extern "C" fn test_live_objects() -> usize {
    objects::count() + context::footprint()
}

/// How many objects went only because their context did, since the last call.
#[unsafe(no_mangle)]
pub extern "C" fn test_take_abandoned() -> usize {
    ABANDONED.swap(0, SeqCst)
}
