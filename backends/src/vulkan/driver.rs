//! The loader, the one instance, and the results of calls.

use std::ffi::CStr;
use std::sync::OnceLock;

use ash::prelude::VkResult;
use ash::vk;

use crate::gpu::exit::{call_driver, overtake_driver};
use crate::system::libraries;
use crate::{Error, Result};

pub(super) const VERSION: u32 = vk::API_VERSION_1_2;

/// Runs `function`, which calls the driver's `name`, unless the process is exiting.
#[inline]
pub(super) fn call<T>(name: &'static str, function: impl FnOnce() -> VkResult<T>) -> Result<T> {
    call_driver(function)?.map_err(|status| failure(name, status))
}

#[cold]
pub(super) fn failure(call: &'static str, result: vk::Result) -> Error {
    let status = format!("VK_{result:?} ({})", result.as_raw());
    match result {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            Error::OutOfMemory(format!("{call} failed: {status}"))
        }
        vk::Result::ERROR_DEVICE_LOST => Error::Driver {
            call,
            status: status
                + "; the system resets a GPU whose kernel runs too long, and its context is then unusable",
        },
        _ => Error::Driver { call, status },
    }
}

pub(super) fn lists(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

/// It lasts as long as the process.
pub(super) fn instance() -> Result<&'static ash::Instance> {
    static INSTANCE: OnceLock<Result<ash::Instance>> = OnceLock::new();
    INSTANCE.get_or_init(|| create_instance(&loader()?)).as_ref().map_err(Error::clone)
}

fn loader() -> Result<ash::Entry> {
    let unusable = |cause| {
        Error::Unavailable(format!(
            "the Vulkan loader {cause}: install one, such as libvulkan1, and your GPU's driver (on macOS, MoltenVK)"
        ))
    };
    let library = libraries::open(libraries::VULKAN).ok_or_else(|| unusable("was not found"))?;
    // SAFETY: the function has this type in Vulkan's header, and the library stays loaded.
    unsafe {
        let find = library.get::<vk::PFN_vkGetInstanceProcAddr>("vkGetInstanceProcAddr").ok();
        // ash panics when a function that it did not find is called.
        let first = [c"vkEnumerateInstanceExtensionProperties", c"vkCreateInstance"];
        let find = find.map(|symbol| *symbol).filter(|find| {
            first.iter().all(|name| find(vk::Instance::null(), name.as_ptr()).is_some())
        });
        let get_instance_proc_addr = find.ok_or_else(|| unusable("lacks its first functions"))?;
        Ok(ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }))
    }
}

fn create_instance(loader: &ash::Entry) -> Result<ash::Instance> {
    // SAFETY: the call has no conditions.
    let extensions = call("vkEnumerateInstanceExtensionProperties", || unsafe {
        loader.enumerate_instance_extension_properties(None)
    })?;
    let application = vk::ApplicationInfo::default().engine_name(c"syclone").api_version(VERSION);
    let mut description = vk::InstanceCreateInfo::default().application_info(&application);
    // Without this, the loader hides the drivers that run on Metal.
    let portability = [ash::khr::portability_enumeration::NAME.as_ptr()];
    if lists(&extensions, ash::khr::portability_enumeration::NAME) {
        description = (description.enabled_extension_names(&portability))
            .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    // SAFETY: the description and what it points to outlive the call.
    let created = call_driver(|| unsafe { loader.create_instance(&description, None) })?;
    overtake_driver();
    created.map_err(|status| match status {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => Error::Unavailable(
            "no driver for Vulkan 1.2 was found: install your GPU's, such as mesa-vulkan-drivers"
                .into(),
        ),
        _ => failure("vkCreateInstance", status),
    })
}
