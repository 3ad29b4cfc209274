//! Calls into the loader, and owned handles.

use std::ffi::c_char;
use std::ptr::null_mut;
use std::sync::LazyLock;

use syclone_level_zero_sys::*;

use crate::gpu::exit::{InDriver, exiting};
use crate::gpu::released;
use crate::{Error, Result};

/// Calls a function of the loader, inside `unsafe`, if that can be done.
macro_rules! ze_attempt {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::level_zero::driver::enter() {
            Some((loader, _in_driver)) => Some((loader.$name)($($argument),*)),
            None => None,
        }
    };
}

/// Calls a function, inside `unsafe`, and gives its raw result.
macro_rules! ze_raw {
    ($name:ident $arguments:tt) => {
        $crate::level_zero::driver::made(ze_attempt!($name $arguments))
    };
}

/// Calls a function, inside `unsafe`.
macro_rules! ze {
    ($name:ident $arguments:tt) => {
        $crate::level_zero::driver::succeeded(stringify!($name), ze_attempt!($name $arguments))
    };
}

/// Calls a function that writes a new handle through its last argument, inside `unsafe`.
macro_rules! ze_create {
    ($destroy:ident, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut raw = std::ptr::null_mut();
        ze!($name($($argument,)* &raw mut raw))
            .map(|()| $crate::level_zero::driver::Owned::new(raw, |raw| ze!($destroy(raw))))
    }};
}

/// One of the driver's structures, with its tag and these fields, and the rest zero.
macro_rules! tagged {
    ($ty:ident, $tag:expr $(, $field:ident $(: $value:expr)?)* $(,)?) => {
        $ty { stype: $tag, $($field $(: $value)?,)* ..Default::default() }
    };
}

static LOADER: LazyLock<Result<Loader>> = LazyLock::new(|| {
    Loader::open().map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        Error::Unavailable(format!(
            "the Level Zero loader cannot be used ({cause}); install it, as libze1, and \
                 Intel's GPU driver"
        ))
    })
});

#[inline(never)]
pub(super) fn enter() -> Option<(&'static Loader, InDriver)> {
    Some((LOADER.as_ref().ok()?, InDriver::enter()?))
}

#[inline(never)]
pub(super) fn made(result: Option<ze_result_t>) -> Result<ze_result_t> {
    result.ok_or_else(|| LOADER.as_ref().err().cloned().unwrap_or_else(exiting))
}

#[inline(never)]
pub(super) fn succeeded(call: &'static str, result: Option<ze_result_t>) -> Result<()> {
    check(call, made(result)?)
}

pub(super) fn check(call: &'static str, result: ze_result_t) -> Result<()> {
    if result == ZE_RESULT_SUCCESS { Ok(()) } else { Err(failure(call, result)) }
}

#[cold]
fn failure(call: &'static str, result: ze_result_t) -> Error {
    let status = format!("{} ({result:#x})", result_name(result).unwrap_or("an unknown result"));
    match result {
        ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY | ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => {
            Error::OutOfMemory(format!("{call} failed: {status}"))
        }
        _ => Error::Driver { call, status },
    }
}

/// Asks for a count, and then for that many entries, which start as `blank`.
pub(super) fn list<T: Clone, N: Default + Copy + TryInto<usize>>(
    blank: T,
    query: impl Fn(*mut N, *mut T) -> Result<()>,
) -> Result<Vec<T>> {
    let mut count = N::default();
    query(&raw mut count, null_mut())?;
    let mut entries = vec![blank; count.try_into().unwrap_or(0)];
    if !entries.is_empty() {
        query(&raw mut count, entries.as_mut_ptr())?;
        entries.truncate(count.try_into().unwrap_or(0));
    }
    Ok(entries)
}

pub(super) fn text(characters: &[c_char]) -> String {
    let bytes = characters.iter().map(|character| character.to_ne_bytes()[0]);
    String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).trim().into()
}

/// A handle that threads can share.
pub(super) struct Shared<T>(pub(super) *mut T);

// SAFETY: handles belong to no thread. Calls that the specification forbids to overlap, on lists
// and kernels, are made under a lock.
unsafe impl<T> Send for Shared<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Shared<T> {}

/// An object of the driver. Its holder drops it before its parent, and once it is idle.
pub(super) struct Owned<T> {
    handle: Shared<T>,
    destroy: fn(*mut T) -> Result<()>,
}

impl<T> Owned<T> {
    pub(super) fn new(raw: *mut T, destroy: fn(*mut T) -> Result<()>) -> Self {
        Self { handle: Shared(raw), destroy }
    }

    pub(super) fn raw(&self) -> *mut T {
        self.handle.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.raw().is_null() {
            released((self.destroy)(self.raw()));
        }
    }
}
