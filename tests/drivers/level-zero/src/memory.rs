//! Allocations, all of them OpenCL's fine-grained shared virtual memory.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use opencl3::memory::{CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER, svm_alloc, svm_free};
use parking_lot::Mutex;
use syclone_level_zero_sys::*;

use crate::compute::opencl;
use crate::device::{Context, DEVICE};
use crate::faults::count_objects;
use crate::migration;
use crate::object::{self, broken, rule};
use crate::profile::PROFILE;
use crate::tables::{Outcome, tag};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Device,
    Shared,
    Host,
}

pub(crate) struct Allocation {
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// What OpenCL gave, before alignment.
    base: usize,
    is_resident: AtomicBool,
    context: Arc<Context>,
}

static ALLOCATIONS: Mutex<BTreeMap<usize, Arc<Allocation>>> = Mutex::new(BTreeMap::new());

/// The allocation that a run of bytes lies in, unless it is ordinary host memory.
pub(crate) fn find(start: usize, length: usize, context: &Arc<Context>) -> Option<Arc<Allocation>> {
    let allocation = Arc::clone(ALLOCATIONS.lock().range(..=start).next_back()?.1);
    allocation.bytes.contains(&start).then(|| {
        rule!(
            start + length <= allocation.bytes.end,
            "a command runs past the end of an allocation"
        );
        rule!(
            Arc::ptr_eq(&allocation.context, context),
            "an allocation is used outside its context"
        );
        allocation
    })
}

/// # Safety
/// `next` is null, or starts a chain of structures.
unsafe fn allocate(
    context: ze_context_handle_t,
    kind: Kind,
    next: *const c_void,
    size: usize,
    align: usize,
    to: &mut *mut c_void,
) -> Outcome {
    // SAFETY: the caller's contract, and the tag is checked before the rest is used.
    let relaxed = unsafe { next.cast::<ze_relaxed_allocation_limits_exp_desc_t>().as_ref() }
        .is_some_and(|next| {
            tag(next.stype, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
            next.flags == ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE
        });
    if size == 0 || size > if relaxed { PROFILE.global_bytes } else { PROFILE.max_allocation } {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    }
    let align = align.max(1);
    if !align.is_power_of_two() || align > 1 << 16 {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
    }
    let migrates = kind == Kind::Shared && PROFILE.migrates;
    let align = if migrates { migration::PAGE_BYTES } else { align };
    let whole = size.next_multiple_of(align);
    let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    // SAFETY: the context is live, and the padding covers the alignment.
    unsafe {
        let base = svm_alloc(opencl().get(), flags, whole + align, 0)
            .or(Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY))?;
        *to = base.map_addr(|address| address.next_multiple_of(align));
        // New memory is not cleared.
        to.write_bytes(0xa5, size.min(1 << 20));
        let (start, base) = (to.expose_provenance(), base.expose_provenance());
        let (is_resident, context) = (AtomicBool::new(false), object::get(context));
        let allocation =
            Allocation { kind, bytes: start..start + size, base, is_resident, context };
        if migrates {
            migration::watch(start, whole);
        }
        ALLOCATIONS.lock().insert(start, Arc::new(allocation));
    }
    count_objects(1);
    Ok(())
}

pub(crate) unsafe fn zeMemAllocDevice(
    context: ze_context_handle_t,
    description: &ze_device_mem_alloc_desc_t,
    size: usize,
    align: usize,
    device: ze_device_handle_t,
    to: &mut *mut c_void,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    rule!(device == DEVICE, "{device:?} is not the device");
    // SAFETY: the interface's contract.
    unsafe { allocate(context, Kind::Device, description.pNext, size, align, to) }
}

pub(crate) unsafe fn zeMemAllocShared(
    context: ze_context_handle_t,
    on_device: &ze_device_mem_alloc_desc_t,
    on_host: &ze_host_mem_alloc_desc_t,
    size: usize,
    align: usize,
    device: ze_device_handle_t,
    to: &mut *mut c_void,
) -> Outcome {
    tag(on_host.stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    tag(on_device.stype, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    rule!(device == DEVICE, "{device:?} is not the device");
    // SAFETY: the interface's contract.
    unsafe { allocate(context, Kind::Shared, on_device.pNext, size, align, to) }
}

pub(crate) unsafe fn zeMemAllocHost(
    context: ze_context_handle_t,
    description: &ze_host_mem_alloc_desc_t,
    size: usize,
    align: usize,
    to: &mut *mut c_void,
) -> Outcome {
    tag(description.stype, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    // SAFETY: the interface's contract.
    unsafe { allocate(context, Kind::Host, description.pNext, size, align, to) }
}

/// Only this call finds out that the device is full.
pub(crate) fn zeContextMakeMemoryResident(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    start: usize,
    size: usize,
) -> Outcome {
    rule!(device == DEVICE, "{device:?} is not the device");
    let wanted =
        find(start, size, &object::get(context)).ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let all = ALLOCATIONS.lock();
    let resident =
        all.values().filter(|it| it.is_resident.load(SeqCst) || Arc::ptr_eq(it, &wanted));
    if resident.map(|allocation| allocation.bytes.len()).sum::<usize>() > PROFILE.global_bytes {
        return Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    }
    wanted.is_resident.store(true, SeqCst);
    Ok(())
}

pub(crate) fn zeMemFree(context: ze_context_handle_t, start: *mut c_void) -> Outcome {
    let Some(allocation) = ALLOCATIONS.lock().remove(&start.addr()) else {
        broken(format_args!("{start:?} is freed, and is no allocation"));
    };
    rule!(
        Arc::ptr_eq(&allocation.context, &object::get(context)),
        "memory is freed in another context"
    );
    rule!(Arc::strong_count(&allocation) == 1, "memory is freed while a command uses it");
    count_objects(-1);
    migration::forget(start.addr());
    // SAFETY: OpenCL made this allocation, and nothing uses it.
    unsafe { svm_free(opencl().get(), start.with_addr(allocation.base)) }
        .or(Err(ZE_RESULT_ERROR_UNKNOWN))
}
