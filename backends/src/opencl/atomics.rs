//! Asks a device what it promises of atomics and fences.

use cl3::device::{
    CL_DEVICE_ATOMIC_ORDER_ACQ_REL, CL_DEVICE_ATOMIC_ORDER_SEQ_CST, CL_DEVICE_ATOMIC_SCOPE_DEVICE,
};
use opencl3::device::Device;
use syclone_ir::Ordering;
use syclone_ir::gpu::{FloatAdds, Orderings};

use super::driver::call;
use crate::Result;

// Of `cl_ext_float_atomics`, which cl3 does not name.
const SINGLE_FP_ATOMIC_CAPABILITIES: u32 = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: u32 = 0x4232;
const GLOBAL_FP_ATOMIC_ADD: u64 = 1 << 1;
const LOCAL_FP_ATOMIC_ADD: u64 = 1 << 17;

/// For a device of OpenCL 3.0, which made all but the weakest optional.
pub(super) fn orderings(device: Device) -> Result<Orderings> {
    let atomics = call("clGetDeviceInfo", || device.atomic_memory_capabilities())?;
    let fences = call("clGetDeviceInfo", || device.atomic_fence_capabilities())?;
    Ok(Orderings {
        local_atomics: strongest(atomics),
        global_atomics: strongest_across_the_device(atomics),
        barriers: strongest(fences | CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        fences: strongest_across_the_device(fences),
    })
}

fn strongest(capabilities: u64) -> Ordering {
    if capabilities & CL_DEVICE_ATOMIC_ORDER_SEQ_CST != 0 {
        Ordering::SeqCst
    } else if capabilities & CL_DEVICE_ATOMIC_ORDER_ACQ_REL != 0 {
        Ordering::AcqRel
    } else {
        Ordering::Relaxed
    }
}

/// Even without that scope a device has OpenCL 1.2's atomics, which are relaxed and span it.
fn strongest_across_the_device(capabilities: u64) -> Ordering {
    strongest(if capabilities & CL_DEVICE_ATOMIC_SCOPE_DEVICE != 0 { capabilities } else { 0 })
}

/// For a device with `cl_ext_float_atomics`.
pub(super) fn float_adds(device: Device) -> Result<FloatAdds> {
    let ask = |query| {
        let bytes = call("clGetDeviceInfo", || device.get_data(query));
        bytes.map(|bytes| bytes.first_chunk().copied().map_or(0, u64::from_ne_bytes))
    };
    let by_type = [ask(SINGLE_FP_ATOMIC_CAPABILITIES)?, ask(DOUBLE_FP_ATOMIC_CAPABILITIES)?];
    let having = |flag| by_type.map(|capabilities| capabilities & flag != 0);
    Ok(FloatAdds { global: having(GLOBAL_FP_ATOMIC_ADD), local: having(LOCAL_FP_ATOMIC_ADD) })
}
