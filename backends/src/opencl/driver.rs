//! Calls into the ICD loader, and owned handles.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_int};

use super::loader::{Loader, status_name};
use crate::{Error, Result};

/// Calls a function of the loader, and gives its raw result. The arguments must be valid.
macro_rules! cl_raw {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::opencl::driver::find(stringify!($name), |loader| loader.$name).and_then(|function| {
            // SAFETY: the macro's contract.
            $crate::gpu::exit::call_driver(|| unsafe { function($($argument),*) })
        })
    };
}

/// Calls a function that returns a status.
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {
        cl_raw!($name($($argument),*))
            .and_then(|status| $crate::opencl::driver::check(stringify!($name), status))
    };
}

/// Calls a function that returns a new handle, and takes a status as its last argument.
macro_rules! cl_create {
    ($release:ident, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        cl_raw!($name($($argument,)* &raw mut status)).and_then(|raw| {
            let raw = $crate::opencl::driver::created(stringify!($name), raw, status)?;
            Ok($crate::opencl::driver::Owned::new(raw, |raw| cl!($release(raw))))
        })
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
        $crate::opencl::driver::text(|bytes, to, length| cl!($name($($argument,)* bytes, to, length)))
    };
}

pub(super) fn find<F>(name: &str, field: impl FnOnce(&Loader) -> Option<F>) -> Result<F> {
    field(Loader::get()?).ok_or_else(|| lacks(name))
}

#[cold]
fn lacks(name: &str) -> Error {
    Error::Unavailable(format!("the OpenCL loader lacks {name}; update it"))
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

pub(super) fn text(query: impl Fn(usize, *mut c_void, *mut usize) -> Result<()>) -> Result<String> {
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
