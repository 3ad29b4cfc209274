//! A `VkDevice` with its queues and its allocator, and the objects that it owns.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ash::prelude::VkResult;
use ash::{ext, vk};
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, AllocatorDebugSettings};
use parking_lot::Mutex;

use super::abilities::{Abilities, Enabled};
use super::driver::call;
use crate::gpu::exit::{call_driver, overtake_driver};
use crate::{Error, Result};

/// Streams take turns at so many of the hardware's queues, each of which costs the driver memory.
const MOST_QUEUES: usize = 4;

/// The allocator's blocks start small, since a context may hold little, and double up to the second size.
const BLOCK_BYTES: [u64; 2] = [8 << 20, 128 << 20];

pub(super) struct Logical {
    pub(super) raw: ash::Device,
    pub(super) abilities: Arc<Abilities>,
    /// Absent only while the device is made or destroyed.
    pub(super) allocator: Mutex<Option<Allocator>>,
    /// The one layout of every pipeline, which has only push constants.
    pub(super) layout: vk::PipelineLayout,
    queues: Vec<Mutex<vk::Queue>>,
    streams: AtomicUsize,
}

impl Logical {
    pub(super) fn open(abilities: Arc<Abilities>) -> Result<Arc<Self>> {
        let (instance, family) = (abilities.instance, abilities.family);
        let priorities = &[0.5; MOST_QUEUES][..MOST_QUEUES.min(family.queues as usize)];
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family.index)
            .queue_priorities(priorities)];
        let extensions = Vec::from_iter(abilities.extensions.iter().copied().map(CStr::as_ptr));
        let Enabled { core, mut v1_1, mut v1_2, mut floats, mut sizes } = abilities.enabled;
        let mut description = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&core)
            .push_next(&mut v1_1)
            .push_next(&mut v1_2);
        if abilities.extensions.contains(&ext::shader_atomic_float::NAME) {
            description = description.push_next(&mut floats);
        }
        if abilities.extensions.contains(&ext::subgroup_size_control::NAME) {
            description = description.push_next(&mut sizes);
        }
        // SAFETY: the device offers all that the description asks for.
        let raw = call("vkCreateDevice", || unsafe {
            instance.create_device(abilities.handle, &description, None)
        })?;
        overtake_driver();
        let (layout, streams) = (vk::PipelineLayout::null(), AtomicUsize::new(0));
        let mut device = Self {
            raw,
            abilities,
            allocator: Mutex::new(None),
            layout,
            queues: Vec::new(),
            streams,
        };
        device.furnish(priorities.len() as u32)?;
        Ok(Arc::new(device))
    }

    fn furnish(&mut self, queues: u32) -> Result<()> {
        let Abilities { instance, handle, family, target, .. } = *self.abilities;
        // SAFETY: the device was made with these queues.
        let queue = |index| Mutex::new(unsafe { self.raw.get_device_queue(family.index, index) });
        self.queues = call_driver(|| (0..queues).map(queue).collect())?;

        let pushed = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(target.push_constant_bytes)];
        let description = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&pushed);
        // SAFETY: the range is within the device's limit.
        self.layout = call("vkCreatePipelineLayout", || unsafe {
            self.raw.create_pipeline_layout(&description, None)
        })?;

        let [first, last] = BLOCK_BYTES;
        let description = AllocatorCreateDesc {
            instance: instance.clone(),
            device: self.raw.clone(),
            physical_device: handle,
            debug_settings: AllocatorDebugSettings::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(first, first)
                .with_max_device_memblock_size(last)
                .with_max_host_memblock_size(last),
        };
        let allocator = call_driver(|| Allocator::new(&description))?;
        *self.allocator.get_mut() =
            Some(allocator.map_err(|error| Error::Unavailable(error.to_string()))?);
        Ok(())
    }

    /// The position of a queue for a new stream.
    pub(super) fn next_queue(&self) -> usize {
        self.streams.fetch_add(1, Relaxed) % self.queues.len()
    }

    /// Vulkan lets one thread at a time submit to a queue.
    pub(super) fn queue(&self, position: usize) -> &Mutex<vk::Queue> {
        &self.queues[position]
    }

    /// Makes an object with the driver's function `name`.
    ///
    /// # Safety
    /// `destroy` suits the object, and nothing uses that once the result is dropped.
    pub(super) unsafe fn create<H: Copy>(
        self: &Arc<Self>,
        (name, destroy): (&'static str, Destructor<H>),
        create: impl FnOnce(&ash::Device) -> VkResult<H>,
    ) -> Result<Owned<H>> {
        Ok(Owned { raw: call(name, || create(&self.raw))?, destroy, device: Arc::clone(self) })
    }
}

impl Drop for Logical {
    fn drop(&mut self) {
        let allocator = self.allocator.get_mut();
        // SAFETY: every object and every stream holds the device, so none is left and nothing runs.
        let _ = call_driver(|| unsafe {
            *allocator = None;
            self.raw.destroy_pipeline_layout(self.layout, None);
            self.raw.destroy_device(None);
        });
        // If the driver is gone, the allocator must not give it its blocks.
        std::mem::forget(allocator.take());
    }
}

type Destructor<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks<'_>>);

/// An object of a device.
pub(super) struct Owned<H: Copy> {
    pub(super) raw: H,
    pub(super) device: Arc<Logical>,
    destroy: Destructor<H>,
}

impl<H: Copy> Drop for Owned<H> {
    fn drop(&mut self) {
        // SAFETY: its maker promised this. At exit it is left to the system.
        let _ = call_driver(|| unsafe { (self.destroy)(&self.device.raw, self.raw, None) });
    }
}
