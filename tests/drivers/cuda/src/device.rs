//! Questions about the driver and its devices.

use std::ffi::c_char;

use crate::call::{INVALID_DEVICE, INVALID_VALUE, Outcome, Status, call, give, misuse, require};
use crate::settings::{SETTINGS, Settings};

pub(crate) const MULTIPROCESSORS: usize = 4;
pub(crate) const THREADS_PER_MULTIPROCESSOR: usize = 1024;

/// Handles differ from ordinals, so that a caller cannot confuse them.
const FIRST_HANDLE: i32 = 40;

pub(crate) fn ordinal(device: i32) -> Outcome<usize> {
    (usize::try_from(device - FIRST_HANDLE).ok())
        .filter(|&ordinal| ordinal < SETTINGS.devices)
        .ok_or_else(|| misuse(INVALID_DEVICE, "there is no such device"))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Option<&mut i32>) -> Status {
    call("cuDriverGetVersion", || give(version, SETTINGS.version as i32))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Option<&mut i32>) -> Status {
    call("cuDeviceGetCount", || give(count, SETTINGS.devices as i32))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Option<&mut i32>, index: i32) -> Status {
    call("cuDeviceGet", || {
        ordinal(FIRST_HANDLE + index)?;
        give(device, FIRST_HANDLE + index)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, room: i32, device: i32) -> Status {
    call("cuDeviceGetName", || {
        let text = format!("PTX interpreter {} (test driver)", ordinal(device)?);
        require(!name.is_null() && room > 0, "there is no room for a name")?;
        // SAFETY: the caller gives `room` bytes.
        unsafe { write_text(name, room as usize, &text) };
        Ok(())
    })
}

/// Writes as much of `text` as fits before a zero, and gives the bytes written.
///
/// # Safety
/// `to` has `room` bytes, and that is at least one.
pub(crate) unsafe fn write_text(to: *mut c_char, room: usize, text: &str) -> usize {
    let length = text.len().min(room - 1);
    // SAFETY: `length` is under `room`.
    unsafe {
        to.copy_from_nonoverlapping(text.as_ptr().cast(), length);
        to.add(length).write(0);
    }
    length + 1
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Option<&mut usize>, device: i32) -> Status {
    call("cuDeviceTotalMem", || ordinal(device).and_then(|_| give(bytes, SETTINGS.memory)))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(
    to: Option<&mut i32>,
    attribute: u32,
    device: i32,
) -> Status {
    call("cuDeviceGetAttribute", || {
        ordinal(device)?;
        // The numbers of `CUdevice_attribute`.
        let value = match attribute as usize {
            1 => 1024,
            axis @ 2..=4 => Settings::MAX_BLOCK[axis - 2] as usize,
            axis @ 5..=7 => SETTINGS.grid_limits()[axis - 5] as usize,
            8 => Settings::DEFAULT_SHARED_BYTES,
            16 => MULTIPROCESSORS,
            39 => THREADS_PER_MULTIPROCESSOR,
            // Unified addressing, and concurrent access to managed memory.
            41 | 89 => 1,
            75 => SETTINGS.capability / 10,
            76 => SETTINGS.capability % 10,
            97 => Settings::MAX_SHARED_BYTES,
            _ => return Err(misuse(INVALID_VALUE, "unknown attribute")),
        };
        give(to, value as i32)
    })
}
