//! The types and numbers of the driver API that this back end names.
//!
//! Whole bindings take longer to build than the back end does. The tests compare each item here, and
//! each signature in `api`, with those that cudarc generates from NVIDIA's `cuda.h`.
#![expect(non_camel_case_types, reason = "the names are the driver's")]

use std::ffi::{c_int, c_uint, c_void};

pub(super) type CUdevice = c_int;
pub(super) type CUdeviceptr = u64;
pub(super) type CUhostFn = Option<unsafe extern "C" fn(*mut c_void)>;
pub(super) type CUoccupancyB2DSize = Option<unsafe extern "C" fn(c_int) -> usize>;

pub(super) const CU_MEMHOSTALLOC_PORTABLE: c_uint = 1;
pub(super) const CU_MEMHOSTALLOC_DEVICEMAP: c_uint = 2;

#[cfg(test)]
const _: () = {
    use cudarc::driver::sys as theirs;
    type Aliases =
        (theirs::CUdevice, theirs::CUdeviceptr, theirs::CUhostFn, theirs::CUoccupancyB2DSize);
    let _: Option<(CUdevice, CUdeviceptr, CUhostFn, CUoccupancyB2DSize)> = None::<Aliases>;
    assert!(CU_MEMHOSTALLOC_PORTABLE == theirs::CU_MEMHOSTALLOC_PORTABLE);
    assert!(CU_MEMHOSTALLOC_DEVICEMAP == theirs::CU_MEMHOSTALLOC_DEVICEMAP);
};

macro_rules! handles {
    ($($handle:ident -> $object:ident;)*) => {$(
        #[repr(C)]
        pub(super) struct $object([u8; 0]);
        pub(super) type $handle = *mut $object;
    )*};
}

handles! {
    CUcontext -> CUctx_st;
    CUevent -> CUevent_st;
    CUfunction -> CUfunc_st;
    CUlinkState -> CUlinkState_st;
    CUmodule -> CUmod_st;
    CUstream -> CUstream_st;
}

/// These only ever go to the driver, which may know more values.
macro_rules! enumerations {
    ($($kind:ident { $($name:ident = $value:literal,)* })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(u32)]
        #[allow(clippy::enum_variant_names)]
        pub(super) enum $kind {
            $($name = $value,)*
        }

        $(
            #[cfg(test)]
            const _: () = assert!(cudarc::driver::sys::$kind::$name as u32 == $value);
        )*
    )*};
}

enumerations! {
    CUresult {
        CUDA_ERROR_OUT_OF_MEMORY = 2,
        CUDA_ERROR_STUB_LIBRARY = 34,
        CUDA_ERROR_NO_DEVICE = 100,
        CUDA_ERROR_INVALID_PTX = 218,
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
        CUDA_ERROR_NOT_READY = 600,
    }
    CUdevice_attribute {
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS = 89,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    }
    CUfunction_attribute {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    }
    CUjit_option {
        CU_JIT_ERROR_LOG_BUFFER = 5,
        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6,
        CU_JIT_GENERATE_DEBUG_INFO = 11,
        CU_JIT_GENERATE_LINE_INFO = 13,
    }
    CUjitInputType {
        CU_JIT_INPUT_PTX = 1,
    }
    CUevent_flags {
        CU_EVENT_DEFAULT = 0,
        CU_EVENT_DISABLE_TIMING = 2,
    }
    CUstream_flags {
        CU_STREAM_NON_BLOCKING = 1,
    }
    CUmemAttach_flags {
        CU_MEM_ATTACH_GLOBAL = 1,
    }
}
