//! Loads a driver at run time.

use std::ffi::c_void;

use libloading::Library;

/// The first library of `names` that loads, or why the last did not. It is never unloaded.
pub(crate) fn open_library(names: &[&str]) -> Result<&'static Library, String> {
    let mut reason = String::new();
    for &name in names {
        // SAFETY: this runs the initialisers of a driver that the user installed, which is trusted.
        match unsafe { Library::new(name) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            Err(error) => reason = std::error::Error::source(&error).unwrap_or(&error).to_string(),
        }
    }
    Err(reason)
}

/// The address of a function, or null.
#[inline(never)]
pub(crate) fn symbol(library: &Library, name: &str) -> *const c_void {
    // SAFETY: any symbol can be taken as an address.
    unsafe { library.get::<*const c_void>(name) }.map_or(std::ptr::null(), |address| *address)
}
