//! Memory of all three kinds. Each allocation is a `VkBuffer` in one of gpu-allocator's blocks.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk::{self, Handle};
use gpu_allocator::vulkan::{AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};

use super::driver::call;
use super::logical::{Logical, Owned};
use crate::gpu::exit::call_driver;
use crate::gpu::{check_allocation, released};
use crate::{Allocation, Error, Memory, MemoryKind, Result};

/// The least that Vulkan promises of a mapped block. It also suits a kernel's widest access.
const BLOCK_ALIGNMENT: usize = 64;

pub(super) struct VkMemory {
    pub(super) buffer: vk::Buffer,
    pub(super) address: u64,
    pub(super) bytes: usize,
    /// Where the host sees it, without any flushing.
    mapping: Option<NonNull<u8>>,
    /// Whether the host's caches serve the mapping. Otherwise a read crosses the bus for each word.
    is_cached: bool,
    kind: MemoryKind,
    /// Absent if the buffer is a user's. The buffer goes first.
    _owned: Option<(Owned<vk::Buffer>, Share)>,
}

// SAFETY: the mapping belongs to no thread, and the contract orders the accesses through it.
unsafe impl Send for VkMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for VkMemory {}

/// A part of one of the allocator's blocks.
struct Share {
    part: gpu_allocator::vulkan::Allocation,
    device: Arc<Logical>,
}

impl VkMemory {
    /// The back end's own view of one of its memories.
    #[inline]
    pub(super) fn of(memory: &dyn Memory) -> &Self {
        (memory as &dyn Any).downcast_ref().expect("the memory belongs to the stream's context")
    }

    /// Vulkan moves no memory by itself, so shared memory stays on the host too.
    pub(super) fn allocate(device: &Arc<Logical>, allocation: Allocation) -> Result<Self> {
        let is_own = allocation.kind == MemoryKind::Device;
        Self::allocate_at(
            device,
            allocation,
            if is_own { MemoryLocation::GpuOnly } else { MemoryLocation::GpuToCpu },
        )
    }

    /// Memory that holds `contents`, as near to the device as the host can write.
    pub(super) fn constant(device: &Arc<Logical>, contents: &[u8]) -> Result<Self> {
        let allocation = Allocation { kind: MemoryKind::Host, bytes: contents.len(), align: 16 };
        let memory = Self::allocate_at(device, allocation, MemoryLocation::CpuToGpu)?;
        let start = memory.mapping.expect("the host can write this location");
        // SAFETY: the memory is new, and has this size.
        unsafe { start.as_ptr().copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(memory)
    }

    fn allocate_at(
        device: &Arc<Logical>,
        Allocation { kind, bytes, align }: Allocation,
        location: MemoryLocation,
    ) -> Result<Self> {
        // Only the host's references need more than a block gives.
        let slack = if kind != MemoryKind::Device && align > BLOCK_ALIGNMENT { align } else { 0 };
        check_allocation(bytes.saturating_add(slack), &device.abilities.info)?;
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let description = vk::BufferCreateInfo::default().size(bytes as u64).usage(usage);
        // SAFETY: the size is within the device's limit, and the contract says that nothing uses dropped memory.
        let buffer = unsafe {
            device.create(("vkCreateBuffer", ash::Device::destroy_buffer), |raw| {
                raw.create_buffer(&description, None)
            })?
        };
        // SAFETY: the buffer is live.
        let mut needs =
            call_driver(|| unsafe { device.raw.get_buffer_memory_requirements(buffer.raw) })?;
        let unit = needs.alignment;
        (needs.size, needs.alignment) =
            (needs.size + slack as u64, unit.max(BLOCK_ALIGNMENT as u64));
        let share = Share::take(device, needs, location)?;

        let flags = share.part.memory_properties();
        let mapping = share
            .part
            .mapped_ptr()
            .filter(|_| flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT));
        let skipped = mapping
            .filter(|_| slack > 0)
            .map_or(0, |start| start.addr().get().wrapping_neg() % align);
        if !(skipped as u64).is_multiple_of(unit) {
            let name = &device.abilities.info.name;
            return Err(Error::Unsupported(format!(
                "{name} cannot align host memory to {align} bytes"
            )));
        }
        // SAFETY: what is skipped is less than the slack, so the buffer lies in its share, at a place that suits it.
        unsafe {
            let (block, offset) = (share.part.memory(), share.part.offset() + skipped as u64);
            call("vkBindBufferMemory", || {
                device.raw.bind_buffer_memory(buffer.raw, block, offset)
            })?;
            Ok(Self {
                buffer: buffer.raw,
                address: address(device, buffer.raw)?,
                bytes,
                mapping: mapping.map(|start| start.cast().add(skipped)),
                is_cached: flags.contains(vk::MemoryPropertyFlags::HOST_CACHED),
                kind,
                _owned: Some((buffer, share)),
            })
        }
    }

    /// # Safety
    /// `handle` is a bound buffer of this device, made for device addresses and transfers.
    pub(super) unsafe fn adopt(device: &Logical, handle: usize, bytes: usize) -> Result<Self> {
        if handle == 0 {
            return Err(Error::InvalidArgument("the buffer to adopt is null".into()));
        }
        // Kernels' offsets are only as wide as that limit needs.
        check_allocation(bytes, &device.abilities.info)?;
        let buffer = vk::Buffer::from_raw(handle as u64);
        // SAFETY: the caller's contract.
        let address = unsafe { address(device, buffer)? };
        Ok(Self {
            buffer,
            address,
            bytes,
            mapping: None,
            is_cached: false,
            kind: MemoryKind::Device,
            _owned: None,
        })
    }

    /// Where the host can copy to and from it at full speed, which on some integrated GPUs includes device memory.
    pub(super) fn cached_mapping(&self) -> Option<*mut u8> {
        self.mapping.filter(|_| self.is_cached).map(NonNull::as_ptr)
    }
}

/// # Safety
/// The buffer is bound, and was made for this.
unsafe fn address(device: &Logical, buffer: vk::Buffer) -> Result<u64> {
    let description = vk::BufferDeviceAddressInfo::default().buffer(buffer);
    // SAFETY: the caller's contract.
    call_driver(|| unsafe { device.raw.get_buffer_device_address(&description) })
}

impl Memory for VkMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.mapping.filter(|_| self.kind != MemoryKind::Device)
    }

    fn native(&self) -> usize {
        self.buffer.as_raw() as usize
    }
}

impl Share {
    fn take(
        device: &Arc<Logical>,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
    ) -> Result<Self> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc {
            name: "syclone",
            requirements,
            location,
            linear: true,
            allocation_scheme,
        };
        let mut allocator = device.allocator.lock();
        let allocator = allocator.as_mut().expect("the device is open");
        let part = call_driver(|| allocator.allocate(&request))?.map_err(|error| {
            let call = if matches!(error, AllocationError::FailedToMap(_)) {
                "vkMapMemory"
            } else {
                "vkAllocateMemory"
            };
            // The allocator passes the driver's status on as text. Whatever it was, freeing memory may help.
            Error::OutOfMemory(format!("{call} failed for {} bytes: {error}", requirements.size))
        })?;
        Ok(Self { part, device: Arc::clone(device) })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let part = std::mem::take(&mut self.part);
        let freed = call_driver(|| {
            self.device.allocator.lock().as_mut().map(|allocator| allocator.free(part))
        });
        if let Ok(Some(Err(error))) = freed {
            released(Err(Error::Driver { call: "vkFreeMemory", status: error.to_string() }));
        }
    }
}
