//! A layer over the real Vulkan loader, which takes its name. `SYCLONE_TEST_VK_LOADER` is the real one's path.
//!
//! It checks the barriers between commands, counts objects, fails a call on request, and makes the device
//! pose as another. A broken rule ends the process with its name.
#![cfg(target_os = "linux")]
#![allow(non_snake_case)]

mod barriers;
mod commands;
mod faults;
mod profile;

use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use ash::vk;
use libloading::Library;

use commands::*;
use faults::{count_objects, is_due};
use profile::*;

const INJECTED: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;

/// A function that the real loader exports, which serves any instance or device.
///
/// # Safety
/// `F` is its type.
unsafe fn real<F: Copy>(name: &str) -> F {
    static LOADER: LazyLock<Library> = LazyLock::new(|| {
        let path = std::env::var_os("SYCLONE_TEST_VK_LOADER").expect("the real loader is named");
        // SAFETY: the loader's initialisers ask nothing of us.
        unsafe { Library::new(path) }.unwrap()
    });
    // SAFETY: the caller's contract, and the loader is never unloaded.
    *unsafe { LOADER.get(name) }.unwrap()
}

/// Calls the real function, inside `unsafe`. Its type is that of the arguments and of the place of the result.
macro_rules! forward {
    ($name:ident($($argument:expr),*)) => {
        $crate::real::<unsafe extern "system" fn($($crate::forward!(@any $argument)),*) -> _>(stringify!($name))($($argument),*)
    };
    (@any $argument:expr) => { _ };
}
use forward;

/// Defines the functions that only count and fail, and a table of those and the ones that are named last.
/// Every argument is an integer or a pointer, so each is passed on as a word.
macro_rules! functions {
    (
        fallible { $($name:ident($($word:ident),*) $objects:literal;)* }
        destructors { $($destructor:ident($($handle:ident),*);)* }
        elsewhere { $($other:ident),* $(,)? }
    ) => {
        $(unsafe extern "system" fn $name($($word: usize),*) -> vk::Result {
            if is_due(stringify!($name)) {
                return INJECTED;
            }
            // SAFETY: these are the caller's arguments.
            let status: vk::Result = unsafe { forward!($name($($word),*)) };
            count_objects(if status == vk::Result::SUCCESS { $objects } else { 0 });
            status
        })*

        $(unsafe extern "system" fn $destructor($($handle: usize),*) {
            // The last argument is the allocator, and the one before it the object, which may be null.
            count_objects(-i64::from([$($handle),*].iter().rev().nth(1) != Some(&0)));
            // SAFETY: these are the caller's arguments.
            unsafe { forward!($destructor($($handle),*)) }
        })*

        fn replacement(name: &CStr) -> vk::PFN_vkVoidFunction {
            let function = match name.to_str().ok()? {
                $(stringify!($name) => $name as *const (),)*
                $(stringify!($destructor) => $destructor as *const (),)*
                $(stringify!($other) => $other as *const (),)*
                _ => return None,
            };
            // SAFETY: it is a function, and the caller gives it back the type that goes with its name.
            Some(unsafe { std::mem::transmute::<*const (), unsafe extern "system" fn()>(function) })
        }
    };
}

functions! {
    fallible {
        vkEnumerateInstanceExtensionProperties(a, b, c) 0;
        vkCreateInstance(a, b, c) 0;
        vkEnumeratePhysicalDevices(a, b, c) 0;
        vkEnumerateDeviceExtensionProperties(a, b, c, d) 0;
        vkCreateDevice(a, b, c, d) 1;
        vkCreatePipelineLayout(a, b, c, d) 1;
        vkCreateShaderModule(a, b, c, d) 1;
        vkCreatePipelineCache(a, b, c, d) 1;
        vkGetPipelineCacheData(a, b, c, d) 0;
        vkCreateComputePipelines(a, b, c, d, e, f) 1;
        vkCreateBuffer(a, b, c, d) 1;
        vkBindBufferMemory(a, b, c, d) 0;
        vkMapMemory(a, b, c, d, e, f) 0;
        vkCreateSemaphore(a, b, c, d) 1;
        vkCreateCommandPool(a, b, c, d) 1;
        vkAllocateCommandBuffers(a, b, c) 0;
        vkCreateQueryPool(a, b, c, d) 1;
        vkGetQueryPoolResults(a, b, c, d, e, f, g, h) 0;
    }
    destructors {
        vkDestroyDevice(a, b);
        vkDestroyPipelineLayout(a, b, c);
        vkDestroyShaderModule(a, b, c);
        vkDestroyPipelineCache(a, b, c);
        vkDestroyPipeline(a, b, c);
        vkDestroyBuffer(a, b, c);
        vkFreeMemory(a, b, c);
        vkDestroySemaphore(a, b, c);
        vkDestroyCommandPool(a, b, c);
        vkDestroyQueryPool(a, b, c);
    }
    elsewhere {
        vkGetInstanceProcAddr, vkGetDeviceProcAddr,
        vkGetPhysicalDeviceProperties, vkGetPhysicalDeviceProperties2, vkGetPhysicalDeviceFeatures2,
        vkGetPhysicalDeviceMemoryProperties, vkGetBufferMemoryRequirements, vkAllocateMemory,
        vkBeginCommandBuffer, vkEndCommandBuffer, vkCmdPipelineBarrier,
        vkCmdDispatch, vkCmdCopyBuffer, vkCmdFillBuffer,
        vkQueueSubmit, vkWaitSemaphores, vkGetSemaphoreCounterValue,
    }
}

/// # Safety
/// As for the real function, which has the name `finder`.
unsafe fn find(finder: &str, owner: usize, name: *const c_char) -> vk::PFN_vkVoidFunction {
    type Finder = unsafe extern "system" fn(usize, *const c_char) -> vk::PFN_vkVoidFunction;
    // SAFETY: the caller's contract.
    unsafe {
        let found = real::<Finder>(finder)(owner, name)?;
        replacement(CStr::from_ptr(name)).or(Some(found))
    }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: usize,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: these are the caller's arguments.
    unsafe { find("vkGetInstanceProcAddr", instance, name) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vkGetDeviceProcAddr(
    device: usize,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: these are the caller's arguments.
    unsafe { find("vkGetDeviceProcAddr", device, name) }
}
