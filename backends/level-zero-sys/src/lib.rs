//! The part of Level Zero's C interface that syclone uses, loaded at run time.
//!
//! The bindings are of version 1.4, the oldest loader that is supported. The specification
//! documents each item under the same name.
#![allow(non_camel_case_types, non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

mod loader;
mod types;

use std::ffi::CStr;

pub use loader::Loader;
pub use types::*;

/// The first version with [`ZE_COMMAND_QUEUE_FLAG_IN_ORDER`].
pub const ZE_API_VERSION_1_7: ze_api_version_t = 0x1_0007;
/// Makes an immediate command list finish each command before it starts the next.
pub const ZE_COMMAND_QUEUE_FLAG_IN_ORDER: ze_command_queue_flags_t = 2;
/// The extension that tells which atomics on floats a device has.
pub const ZE_FLOAT_ATOMICS_EXT_NAME: &CStr = c"ZE_extension_float_atomics";
/// The extension that allows allocations past `maxMemAllocSize`.
pub const ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME: &CStr =
    c"ZE_experimental_relaxed_allocation_limits";

impl Loader {
    /// Loads the system's loader. It fails if that is absent, or short of a function.
    pub fn open() -> Result<Self, libloading::Error> {
        let name = if cfg!(windows) { "ze_loader.dll" } else { "libze_loader.so.1" };
        // SAFETY: the library with this name has the interface that the bindings declare.
        unsafe { Self::from_library(libloading::Library::new(name)?) }
    }
}

macro_rules! result_names {
    ($($name:ident)*) => {
        /// The name of a result that the bound functions can give.
        pub fn result_name(result: ze_result_t) -> Option<&'static str> {
            match result {
                $($name => Some(stringify!($name)),)*
                _ => None,
            }
        }
    };
}

result_names! {
    ZE_RESULT_SUCCESS ZE_RESULT_NOT_READY ZE_RESULT_ERROR_DEVICE_LOST
    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
    ZE_RESULT_ERROR_MODULE_BUILD_FAILURE ZE_RESULT_ERROR_MODULE_LINK_FAILURE
    ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE
    ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS ZE_RESULT_ERROR_NOT_AVAILABLE
    ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE ZE_RESULT_ERROR_UNINITIALIZED
    ZE_RESULT_ERROR_UNSUPPORTED_VERSION ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
    ZE_RESULT_ERROR_INVALID_ARGUMENT ZE_RESULT_ERROR_INVALID_NULL_HANDLE
    ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE ZE_RESULT_ERROR_INVALID_NULL_POINTER
    ZE_RESULT_ERROR_INVALID_SIZE ZE_RESULT_ERROR_UNSUPPORTED_SIZE
    ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT
    ZE_RESULT_ERROR_INVALID_ENUMERATION ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION
    ZE_RESULT_ERROR_INVALID_NATIVE_BINARY ZE_RESULT_ERROR_INVALID_KERNEL_NAME
    ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE
    ZE_RESULT_ERROR_INVALID_KERNEL_ATTRIBUTE_VALUE ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED
    ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE ZE_RESULT_ERROR_OVERLAPPING_REGIONS
    ZE_RESULT_ERROR_UNKNOWN
}
