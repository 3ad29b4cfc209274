//! Makes lavapipe pose as the device that `SYCLONE_TEST_VK_PROFILE` names.

use std::sync::LazyLock;

use ash::vk::{self, TaggedStructure};

use crate::faults::{count_objects, is_due};
use crate::{INJECTED, forward};

const PROFILES: [&str; 8] = [
    "discrete",
    "integrated",
    "apple",
    "old",
    "old_lavapipe",
    "swiftshader",
    "no_addresses",
    "forgetful",
];

pub fn poses_as(name: &str) -> bool {
    static PROFILE: LazyLock<String> = LazyLock::new(|| {
        let profile = std::env::var("SYCLONE_TEST_VK_PROFILE").unwrap_or_default();
        assert!(
            profile.is_empty() || PROFILES.contains(&&*profile),
            "`{profile}` is not in {PROFILES:?}"
        );
        profile
    });
    *PROFILE == name
}

/// The structure of one type in a chain.
///
/// # Safety
/// The chain is valid, and the driver has filled it in.
unsafe fn chained<'a, T: TaggedStructure>(first: *mut std::ffi::c_void) -> Option<&'a mut T> {
    let mut next = first.cast::<vk::BaseOutStructure<'_>>();
    // SAFETY: each structure starts with its tag, which tells its type.
    unsafe {
        while next.as_ref()?.s_type != T::STRUCTURE_TYPE {
            next = (*next).p_next;
        }
        next.cast::<T>().as_mut()
    }
}

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    if poses_as("discrete") {
        properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
        properties.limits.max_push_constants_size = 128;
    } else if poses_as("integrated") || poses_as("apple") {
        properties.device_type = vk::PhysicalDeviceType::INTEGRATED_GPU;
    } else if poses_as("old") {
        properties.api_version = vk::API_VERSION_1_1;
    } else if poses_as("old_lavapipe") {
        properties.driver_version = vk::make_api_version(0, 24, 3, 4);
    }
}

pub unsafe extern "system" fn vkGetPhysicalDeviceProperties(
    device: usize,
    properties: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: here and in the rest of this file, these are the caller's arguments, which the driver fills in.
    unsafe {
        let () = forward!(vkGetPhysicalDeviceProperties(device, properties));
        disguise(&mut *properties);
    }
}

pub unsafe extern "system" fn vkGetPhysicalDeviceProperties2(
    device: usize,
    all: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: as above.
    unsafe {
        let () = forward!(vkGetPhysicalDeviceProperties2(device, all));
        disguise(&mut (*all).properties);
        if let Some(driver) = chained::<vk::PhysicalDeviceVulkan12Properties<'_>>((*all).p_next)
            && poses_as("swiftshader")
        {
            driver.driver_id = vk::DriverId::GOOGLE_SWIFTSHADER;
        }
    }
}

pub unsafe extern "system" fn vkGetPhysicalDeviceFeatures2(
    device: usize,
    all: *mut vk::PhysicalDeviceFeatures2<'_>,
) {
    // SAFETY: as above.
    let (core, v1_2, floats) = unsafe {
        let () = forward!(vkGetPhysicalDeviceFeatures2(device, all));
        let v1_2 = chained::<vk::PhysicalDeviceVulkan12Features<'_>>((*all).p_next);
        (
            &mut (*all).features,
            v1_2,
            chained::<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'_>>((*all).p_next),
        )
    };
    let Some(v1_2) = v1_2 else { return };
    if poses_as("apple") {
        (core.shader_float64, v1_2.shader_buffer_int64_atomics, v1_2.shader_shared_int64_atomics) =
            (0, 0, 0);
        if let Some(floats) = floats {
            *floats = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT {
                p_next: floats.p_next,
                ..Default::default()
            };
        }
    } else if poses_as("no_addresses") {
        v1_2.buffer_device_address = 0;
    }
}

/// A discrete GPU has two types: its own, which the host cannot map, and the host's. Both are lavapipe's only one.
pub unsafe extern "system" fn vkGetPhysicalDeviceMemoryProperties(
    device: usize,
    memory: *mut vk::PhysicalDeviceMemoryProperties,
) {
    // SAFETY: as above.
    let memory = unsafe {
        let () = forward!(vkGetPhysicalDeviceMemoryProperties(device, memory));
        &mut *memory
    };
    if poses_as("discrete") {
        let (only, own) = (memory.memory_types[0], vk::MemoryPropertyFlags::DEVICE_LOCAL);
        memory.memory_type_count = 2;
        memory.memory_types[0] = only.property_flags(own);
        memory.memory_types[1] = only.property_flags(only.property_flags & !own);
    }
}

pub unsafe extern "system" fn vkGetBufferMemoryRequirements(
    device: usize,
    buffer: u64,
    needs: *mut vk::MemoryRequirements,
) {
    // SAFETY: as above.
    unsafe {
        let () = forward!(vkGetBufferMemoryRequirements(device, buffer, needs));
        (*needs).memory_type_bits |= if poses_as("discrete") { 0b11 } else { 0 };
    }
}

pub unsafe extern "system" fn vkAllocateMemory(
    device: usize,
    request: &vk::MemoryAllocateInfo<'_>,
    callbacks: usize,
    memory: usize,
) -> vk::Result {
    if is_due("vkAllocateMemory") {
        return INJECTED;
    }
    let request = if poses_as("discrete") { request.memory_type_index(0) } else { *request };
    // SAFETY: as above.
    let status: vk::Result =
        unsafe { forward!(vkAllocateMemory(device, &raw const request, callbacks, memory)) };
    count_objects((status == vk::Result::SUCCESS).into());
    status
}
