//! The one driver and its one device, and contexts.

use std::ffi::{CStr, c_char};
use std::ptr::without_provenance_mut;

use syclone_level_zero_sys::*;

use crate::compute::{OPENCL, device_name, divides_exactly};
use crate::event::{TICKS_PER_SECOND, TIMESTAMP_BITS};
use crate::object::{self, rule};
use crate::profile::{LOCAL_BYTES, MAX_GROUP, PROFILE};
use crate::tables::{Outcome, tag};

const DRIVER: ze_driver_handle_t = without_provenance_mut(0x10);
pub(crate) const DEVICE: ze_device_handle_t = without_provenance_mut(0x20);

/// A copy engine comes first, so that a caller has to look.
pub(crate) const COMPUTE_ORDINAL: u32 = 1;

pub(crate) struct Context;

fn name(text: &CStr) -> [c_char; 256] {
    std::array::from_fn(|at| text.to_bytes().get(at).map_or(0, |&byte| byte as c_char))
}

/// Answers a query for a count, or for up to that many of `total` entries.
///
/// # Safety
/// `to` is null, or has `count` entries.
unsafe fn enumerate<T>(
    total: u32,
    count: &mut u32,
    to: *mut T,
    mut fill: impl FnMut(u32, &mut T),
) -> Outcome {
    if to.is_null() || *count == 0 {
        *count = total;
    } else {
        *count = total.min(*count);
        // SAFETY: the caller's contract.
        (0..*count).for_each(|index| fill(index, unsafe { &mut *to.add(index as usize) }));
    }
    Ok(())
}

pub(crate) fn zeInit(_: ze_init_flags_t) -> Outcome {
    OPENCL.as_ref().map(drop).ok_or(ZE_RESULT_ERROR_UNINITIALIZED)
}

pub(crate) unsafe fn zeDriverGet(count: &mut u32, to: *mut ze_driver_handle_t) -> Outcome {
    // SAFETY: the interface's contract.
    unsafe { enumerate(OPENCL.is_some().into(), count, to, |_, handle| *handle = DRIVER) }
}

pub(crate) fn zeDriverGetApiVersion(
    _: ze_driver_handle_t,
    version: &mut ze_api_version_t,
) -> Outcome {
    *version = PROFILE.version;
    Ok(())
}

pub(crate) fn zeDriverGetProperties(
    _: ze_driver_handle_t,
    to: &mut ze_driver_properties_t,
) -> Outcome {
    tag(to.stype, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
    // Releases 25.40 and 25.35 of Intel's driver.
    let build = if PROFILE.maps_whole_regions { 35_563 } else { 35_096 };
    (to.driverVersion, to.uuid.id) = (0x0103_0000 + build, *b"syclone test drv");
    Ok(())
}

pub(crate) unsafe fn zeDriverGetExtensionProperties(
    _: ze_driver_handle_t,
    count: &mut u32,
    to: *mut ze_driver_extension_properties_t,
) -> Outcome {
    let names = [ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_FLOAT_ATOMICS_EXT_NAME].map(name);
    let fill = |index, to: &mut ze_driver_extension_properties_t| {
        (to.name, to.version) = (names[index as usize], ZE_API_VERSION_1_0);
    };
    // SAFETY: the interface's contract.
    unsafe { enumerate(1 + u32::from(PROFILE.adds_floats), count, to, fill) }
}

pub(crate) unsafe fn zeDeviceGet(
    driver: ze_driver_handle_t,
    count: &mut u32,
    to: *mut ze_device_handle_t,
) -> Outcome {
    rule!(driver == DRIVER, "{driver:?} is not the driver");
    // SAFETY: the interface's contract.
    unsafe { enumerate(1, count, to, |_, handle| *handle = DEVICE) }
}

pub(crate) fn zeDeviceGetProperties(
    _: ze_device_handle_t,
    to: &mut ze_device_properties_t,
) -> Outcome {
    to.timerResolution = if to.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2 {
        TICKS_PER_SECOND
    } else {
        tag(to.stype, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
        1_000_000_000 / TICKS_PER_SECOND
    };
    (to.type_, to.flags, to.name) =
        (ZE_DEVICE_TYPE_GPU, PROFILE.device_flags, name(&device_name()));
    (to.numSlices, to.numSubslicesPerSlice, to.numEUsPerSubslice) = (1, 2, 8);
    (to.maxMemAllocSize, to.kernelTimestampValidBits) =
        (PROFILE.max_allocation as u64, TIMESTAMP_BITS);
    Ok(())
}

pub(crate) fn zeDeviceGetComputeProperties(
    _: ze_device_handle_t,
    to: &mut ze_device_compute_properties_t,
) -> Outcome {
    tag(to.stype, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
    [to.maxTotalGroupSize, to.maxGroupSizeX, to.maxGroupSizeY, to.maxGroupSizeZ] = [MAX_GROUP; 4];
    [to.maxGroupCountX, to.maxGroupCountY, to.maxGroupCountZ] = PROFILE.max_groups;
    to.maxSharedLocalMemory = LOCAL_BYTES;
    Ok(())
}

pub(crate) unsafe fn zeDeviceGetModuleProperties(
    _: ze_device_handle_t,
    to: &mut ze_device_module_properties_t,
) -> Outcome {
    tag(to.stype, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
    (to.spirvVersionSupported, to.flags) = (0x1_0004, PROFILE.module_flags);
    to.fp32flags = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_FMA;
    if divides_exactly() {
        to.fp32flags |= ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;
    }
    to.maxArgumentsSize = PROFILE.max_argument_bytes;
    // SAFETY: the interface's contract, and the tag is checked before the rest is used.
    if let Some(floats) = unsafe { to.pNext.cast::<ze_float_atomic_ext_properties_t>().as_mut() } {
        tag(floats.stype, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
        rule!(PROFILE.adds_floats, "the driver is asked about an extension that it does not list");
        let both = ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD;
        [floats.fp32Flags, floats.fp64Flags] = [both; 2];
    }
    Ok(())
}

pub(crate) unsafe fn zeDeviceGetCommandQueueGroupProperties(
    _: ze_device_handle_t,
    count: &mut u32,
    to: *mut ze_command_queue_group_properties_t,
) -> Outcome {
    let fill = |ordinal, to: &mut ze_command_queue_group_properties_t| {
        tag(to.stype, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        (to.flags, to.numQueues, to.maxMemoryFillPatternSize) =
            (ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY, 1, 1);
        if ordinal == COMPUTE_ORDINAL {
            to.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
            to.maxMemoryFillPatternSize = PROFILE.max_pattern;
        }
    };
    // SAFETY: the interface's contract.
    unsafe { enumerate(2, count, to, fill) }
}

pub(crate) unsafe fn zeDeviceGetMemoryProperties(
    _: ze_device_handle_t,
    count: &mut u32,
    to: *mut ze_device_memory_properties_t,
) -> Outcome {
    let fill = |_, to: &mut ze_device_memory_properties_t| {
        tag(to.stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        to.totalSize = PROFILE.global_bytes as u64;
    };
    // SAFETY: the interface's contract.
    unsafe { enumerate(1, count, to, fill) }
}

pub(crate) fn zeDeviceGetMemoryAccessProperties(
    _: ze_device_handle_t,
    to: &mut ze_device_memory_access_properties_t,
) -> Outcome {
    tag(to.stype, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
    to.hostAllocCapabilities = PROFILE.host_access;
    to.deviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    to.sharedSingleDeviceAllocCapabilities = to.deviceAllocCapabilities;
    Ok(())
}

pub(crate) fn zeContextCreate(
    driver: ze_driver_handle_t,
    description: &ze_context_desc_t,
    to: &mut ze_context_handle_t,
) -> Outcome {
    rule!(driver == DRIVER, "{driver:?} is not the driver");
    tag(description.stype, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    *to = object::create(Context);
    Ok(())
}

pub(crate) fn zeContextDestroy(context: ze_context_handle_t) -> Outcome {
    object::destroy::<Context>(context);
    Ok(())
}
