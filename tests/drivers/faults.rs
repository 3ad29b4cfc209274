//! Failure injection and a count of live objects, as the test drivers for OpenCL, Level Zero and Vulkan
//! export them. A test reaches these functions by loading the same library.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};

/// Calls left until the one that fails. It is negative when no failure is due.
static COUNTDOWN: AtomicI64 = AtomicI64::new(-1);
static LIVE_OBJECTS: AtomicI64 = AtomicI64::new(0);
static FAILED: std::sync::Mutex<&str> = std::sync::Mutex::new("");

/// Counts a call, and tells whether it is the one to fail.
pub fn is_due(call: &'static str) -> bool {
    let due = COUNTDOWN.fetch_sub(1, SeqCst) == 0;
    if due {
        *FAILED.lock().unwrap() = call;
    }
    due
}

pub fn count_objects(change: i64) {
    LIVE_OBJECTS.fetch_add(change, SeqCst);
}

/// Lets `calls` calls succeed and fails the next, or fails none if it is negative.
#[unsafe(no_mangle)]
extern "C" fn syclone_test_fail_after(calls: i64) {
    *FAILED.lock().unwrap() = "";
    COUNTDOWN.store(calls, SeqCst);
}

/// The name of the call that was failed, which is empty if there was none.
#[unsafe(no_mangle)]
extern "C" fn syclone_test_failed_call(length: &mut usize) -> *const u8 {
    let call = *FAILED.lock().unwrap();
    *length = call.len();
    call.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn syclone_test_live_objects() -> i64 {
    LIVE_OBJECTS.load(SeqCst)
}
