//! Unified shared memory, of all three kinds.

use std::any::Any;
use std::ptr::{NonNull, null, null_mut, with_exposed_provenance_mut};

use syclone_level_zero_sys::*;

use super::context::ZeContext;
use super::driver::Shared;
use crate::gpu::released;
use crate::{Allocation, Error, Memory, MemoryKind, Result};

/// The most alignment that is asked of a driver, which may refuse more than a page.
const MAX_ALIGNMENT: usize = 4096;

pub(super) struct ZeMemory {
    start: Shared<u8>,
    /// A user's allocation counts as the device's.
    pub(super) kind: MemoryKind,
    bytes: usize,
    /// Whether its allocation may be past the reach of a kernel with 32-bit offsets.
    may_be_large: bool,
    /// The allocation and its context, unless it is a user's.
    owned: Option<(Shared<u8>, ZeContext)>,
}

/// The address of one of the back end's memories.
pub(super) fn address(memory: &dyn Memory, offset: usize) -> *mut u8 {
    with_exposed_provenance_mut(memory.native() + offset)
}

/// Whether one of the back end's memories needs a kernel with 64-bit offsets.
pub(super) fn may_be_large(memory: &dyn Memory) -> bool {
    ZeMemory::of(memory).may_be_large
}

/// The address to give a kernel. A driver refuses one that is in no allocation, so an empty view at the
/// very end, which the kernel cannot touch, gets the start.
pub(super) fn argument_address(memory: &dyn Memory, offset: usize) -> usize {
    memory.native() + if offset < ZeMemory::of(memory).bytes { offset } else { 0 }
}

impl ZeMemory {
    /// The back end's own view of one of its memories.
    pub(super) fn of(memory: &dyn Memory) -> &Self {
        (memory as &dyn Any).downcast_ref().expect("the memory belongs to the stream's context")
    }

    pub(super) fn allocate(
        context: &ZeContext,
        Allocation { kind, bytes, align }: Allocation,
    ) -> Result<Self> {
        let (raw, device) = (context.raw(), &context.device);
        let (size, unit) = (
            bytes.saturating_add(align.saturating_sub(MAX_ALIGNMENT)),
            align.clamp(8, MAX_ALIGNMENT),
        );
        crate::gpu::check_allocation(size, &device.info)?;
        let relaxed = tagged!(
            ze_relaxed_allocation_limits_exp_desc_t,
            ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
            flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE,
        );
        let next = if size as u64 > device.max_plain_allocation {
            (&raw const relaxed).cast()
        } else {
            null()
        };
        let on_device = tagged!(ze_device_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, pNext: next);
        let mut on_host = tagged!(ze_host_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
        let (device, mut allocation) = (device.handle.0, null_mut());
        // SAFETY: the handles are live, and the descriptions outlive the call.
        unsafe {
            match kind {
                MemoryKind::Device => {
                    ze!(zeMemAllocDevice(raw, &on_device, size, unit, device, &mut allocation))
                }
                MemoryKind::Shared => {
                    ze!(zeMemAllocShared(
                        raw,
                        &on_device,
                        &on_host,
                        size,
                        unit,
                        device,
                        &mut allocation
                    ))
                }
                MemoryKind::Host => {
                    on_host.pNext = next;
                    ze!(zeMemAllocHost(raw, &on_host, size, unit, &mut allocation))
                }
            }?;
        }
        let allocation = allocation.cast::<u8>();
        let memory = Self {
            start: Shared(allocation.map_addr(|address| address.next_multiple_of(align))),
            kind,
            bytes,
            may_be_large: context.device.is_large(size as u64),
            owned: Some((Shared(allocation), context.clone())),
        };
        // The driver may find room only when a command first needs it, and then no caller could free
        // other memory and try again. Resident shared memory would move at every launch.
        if kind == MemoryKind::Device {
            // SAFETY: the handles are live, and the allocation has this size.
            unsafe { ze!(zeContextMakeMemoryResident(raw, device, allocation.cast(), size))? };
        }
        Ok(memory)
    }

    pub(super) fn adopt(address: usize, bytes: usize) -> Result<Self> {
        if address == 0 {
            return Err(Error::InvalidArgument("the address to adopt is null".into()));
        }
        Ok(Self {
            start: Shared(with_exposed_provenance_mut(address)),
            kind: MemoryKind::Device,
            bytes,
            // It can be a small part of any allocation.
            may_be_large: true,
            owned: None,
        })
    }
}

impl Memory for ZeMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.start.0).filter(|_| self.kind != MemoryKind::Device)
    }

    fn native(&self) -> usize {
        self.start.0.expose_provenance()
    }
}

impl Drop for ZeMemory {
    fn drop(&mut self) {
        if let Some((allocation, context)) = &self.owned {
            // SAFETY: this context made the allocation, and the contract says that nothing uses it.
            released(unsafe { ze!(zeMemFree(context.raw(), allocation.0.cast())) });
        }
    }
}
