//! The OpenCL device that does the work.

use std::sync::LazyLock;

use opencl3::context::Context;
use opencl3::device::{
    CL_DEVICE_SVM_FINE_GRAIN_BUFFER, CL_DEVICE_TYPE_CPU, Device, get_all_devices,
};

/// One context serves all of ours. Intel's runtime is preferred, since it builds faster.
pub(crate) static OPENCL: LazyLock<Option<Context>> = LazyLock::new(|| {
    let serves = |device: &Device| {
        device.il_version().is_ok_and(|versions| versions.contains("SPIR-V"))
            && device.svm_mem_capability() & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0
    };
    let devices = get_all_devices(CL_DEVICE_TYPE_CPU).ok()?.into_iter().map(Device::new);
    let is_intels = |device: &Device| device.vendor().is_ok_and(|name| name.contains("Intel"));
    Context::from_device(&devices.filter(serves).max_by_key(is_intels)?).ok()
});

pub(crate) fn opencl() -> &'static Context {
    OPENCL.as_ref().expect("zeInit comes first")
}
