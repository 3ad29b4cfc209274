//! What every function has in common: statuses, injected failures and misuse.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::control;
use crate::settings::SETTINGS;

pub(crate) type Status = u32;
pub(crate) type Outcome<T = ()> = Result<T, Status>;

macro_rules! statuses {
    ($($name:ident = $code:literal,)*) => {
        $(pub(crate) const $name: Status = $code;)*

        fn name(status: Status) -> Option<&'static CStr> {
            let text = match status {
                $($name => concat!("CUDA_ERROR_", stringify!($name), "\0"),)*
                _ => return None,
            };
            CStr::from_bytes_with_nul(text.as_bytes()).ok()
        }
    };
}

statuses! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    STUB_LIBRARY = 34,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_OUT_OF_RESOURCES = 701,
    MISALIGNED_ADDRESS = 716,
    LAUNCH_FAILED = 719,
    NOT_PERMITTED = 800,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    UNKNOWN = 999,
}

static INITIALISED: AtomicBool = AtomicBool::new(false);

thread_local! {
    pub(crate) static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
    static CALL: Cell<&'static str> = const { Cell::new("a stream") };
}

/// Reports a broken rule of the API, and gives the status that a real driver might.
pub(crate) fn misuse(status: Status, what: &str) -> Status {
    eprintln!("test libcuda: {} was misused: {what}", CALL.get());
    if SETTINGS.lenient == 0 {
        std::process::abort();
    }
    status
}

pub(crate) fn require(rule: bool, what: &str) -> Outcome {
    if rule { Ok(()) } else { Err(misuse(INVALID_VALUE, what)) }
}

/// Runs the body of a function.
pub(crate) fn call(name: &'static str, body: impl FnOnce() -> Outcome) -> Status {
    CALL.set(name);
    control::count(name);
    if IN_HOST_FUNCTION.get() {
        return misuse(NOT_PERMITTED, "a host function may not call the driver");
    }
    if !INITIALISED.load(SeqCst) && !matches!(name, "cuInit" | "cuDriverGetVersion") {
        return misuse(NOT_INITIALIZED, "cuInit has not succeeded");
    }
    // A caller can do nothing about a release that fails, so one still releases.
    let releases = ["Destroy", "Free", "Release", "Unload", "Pop", "EndCapture"];
    match control::injected(name) {
        Some(status) if releases.iter().any(|verb| name.contains(verb)) => {
            body().err().unwrap_or(status)
        }
        Some(status) => status,
        None => body().err().unwrap_or(0),
    }
}

/// Writes a result for the caller.
pub(crate) fn give<T>(to: Option<&mut T>, value: T) -> Outcome {
    *to.ok_or_else(|| misuse(INVALID_VALUE, "a result's pointer is null"))? = value;
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Status {
    call("cuInit", || {
        require(flags == 0, "the flags must be zero")?;
        match (SETTINGS.init, SETTINGS.devices) {
            (0, 0) => return Err(NO_DEVICE),
            (0, _) => INITIALISED.store(true, SeqCst),
            (status, _) => return Err(status as Status),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: Status, text: Option<&mut *const c_char>) -> Status {
    let name = name(status);
    let given = give(text, name.map_or(std::ptr::null(), CStr::as_ptr));
    given.and(name.ok_or(INVALID_VALUE)).err().unwrap_or(0)
}
