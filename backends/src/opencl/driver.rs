//! Calls into the ICD loader, and owned handles.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};

use super::loader::{Loader, status_name};
use crate::gpu::exit::{InDriver, exiting};
use crate::{Error, Result};

/// Calls a function of the loader, if that can be done. The arguments must be valid.
macro_rules! cl_attempt {
    ($name:ident($($argument:expr),* $(,)?)) => {
        if let Some((loader, _in_driver)) = $crate::opencl::driver::enter()
            && let Some(function) = loader.$name
        {
            // SAFETY: the macro's contract.
            Some(unsafe { function($($argument),*) })
        } else {
            None
        }
    };
}

/// Calls a function, and gives its raw result.
macro_rules! cl_raw {
    ($name:ident $arguments:tt) => {
        $crate::opencl::driver::made(stringify!($name), cl_attempt!($name $arguments))
    };
}

/// Calls a function that returns a status.
macro_rules! cl {
    ($name:ident $arguments:tt) => {
        $crate::opencl::driver::succeeded(stringify!($name), cl_attempt!($name $arguments))
    };
}

/// Calls a function that returns a new handle, and takes a status as its last argument.
macro_rules! cl_create {
    ($release:ident, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        let raw = cl_attempt!($name($($argument,)* &raw mut status));
        $crate::opencl::driver::owned(stringify!($name), raw, status, |raw| cl!($release(raw)))
    }};
}

/// Calls a `clGet*Info` function for a value of a fixed size.
macro_rules! cl_value {
    ($ty:ty, $name:ident($($argument:expr),*)) => {{
        let mut value = <$ty>::default();
        let (bytes, to) = (size_of::<$ty>(), (&raw mut value).cast());
        cl!($name($($argument,)* bytes, to, std::ptr::null_mut())).map(|()| value)
    }};
}

/// Calls a `clGet*Info` function for text.
macro_rules! cl_text {
    ($name:ident($($argument:expr),*)) => {
        $crate::opencl::driver::text(&|bytes, to, length| cl!($name($($argument,)* bytes, to, length)))
    };
}

#[inline(never)]
pub(super) fn enter() -> Option<(&'static Loader, InDriver)> {
    Some((Loader::get().as_ref().ok()?, InDriver::enter()?))
}

/// Why a call could not be made.
#[cold]
fn obstacle(call: &str) -> Error {
    match (Loader::get(), InDriver::enter()) {
        (Err(error), _) => error.clone(),
        (_, None) => exiting(),
        _ => Error::Unavailable(format!("the OpenCL loader lacks {call}; update it")),
    }
}

pub(super) fn made<T>(call: &str, result: Option<T>) -> Result<T> {
    result.ok_or_else(|| obstacle(call))
}

#[inline(never)]
pub(super) fn succeeded(call: &'static str, status: Option<cl_int>) -> Result<()> {
    check(call, made(call, status)?)
}

#[inline(never)]
pub(super) fn owned(
    call: &'static str,
    raw: Option<*mut c_void>,
    status: cl_int,
    release: fn(*mut c_void) -> Result<()>,
) -> Result<Owned> {
    Ok(Owned::new(created(call, made(call, raw)?, status)?, release))
}

pub(super) fn check(call: &'static str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(failure(call, code)) }
}

#[cold]
fn failure(call: &'static str, code: cl_int) -> Error {
    let status = format!("{} ({code})", status_name(code));
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
            Error::OutOfMemory(format!("{call} failed: {status}"))
        }
        _ => Error::Driver { call, status },
    }
}

pub(super) fn created(
    call: &'static str,
    raw: *mut c_void,
    code: cl_int,
) -> Result<NonNull<c_void>> {
    check(call, code)?;
    NonNull::new(raw).ok_or_else(|| Error::Driver { call, status: "a null result".into() })
}

pub(super) fn text(query: &dyn Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<String> {
    let mut length = 0;
    query(0, null_mut(), &raw mut length)?;
    let mut bytes = vec![0u8; length.max(1)];
    query(bytes.len(), bytes.as_mut_ptr().cast(), null_mut())?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().into())
}

/// One reference to a driver's object.
pub(super) struct Owned {
    raw: NonNull<c_void>,
    release: fn(*mut c_void) -> Result<()>,
}

// SAFETY: OpenCL's objects can be used from any threads at once. Setting a kernel's arguments is
// the exception, and is done under a lock.
unsafe impl Send for Owned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owned {}

impl Owned {
    pub(super) fn new(raw: NonNull<c_void>, release: fn(*mut c_void) -> Result<()>) -> Self {
        Self { raw, release }
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.raw.as_ptr()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        crate::gpu::released((self.release)(self.raw()));
    }
}
