//! Help for testing your own kernels.

use crate::{Backend, Device, Error};

/// Every visible device, and then `check`, which reports races and unwritten memory.
///
/// ```
/// for device in syclone::testing::devices()? {
///     let queue = syclone::Queue::on(&device)?;
///     // Run the kernel under test on `queue`.
/// }
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// As for [`Device::all`].
pub fn devices() -> Result<Vec<Device>, Error> {
    let mut devices = Device::all()?;
    if devices.iter().all(|device| device.backend() != Backend::Check) {
        // It is absent only if `ONEAPI_DEVICE_SELECTOR` discards it by name.
        devices.extend(Device::select("check").ok());
    }
    Ok(devices)
}
