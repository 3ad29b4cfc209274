//! The driver's functions that this back end calls.
//!
//! cudarc gives every type and number, and the compiler checks each signature against cudarc's. Its
//! own functions are never called, for three reasons:
//!
//! - They open `libcuda.so` first, which can be the toolkit's stub.
//! - They panic if the library or a symbol is missing.
//! - They return an enum, and a newer driver may give a status outside it. Here a status is a number.
#![expect(non_snake_case, reason = "the names are the driver's")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::*;
use libloading::Library;

use crate::Error;
use crate::system::libraries;

/// A call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failed {
    call: &'static str,
    status: c_uint,
}

impl Failed {
    pub fn is(self, status: CUresult) -> bool {
        self.status == status as c_uint
    }

    /// Whether `cuda.h` says that the process must start again. Some of these are newer than our bindings.
    fn is_sticky(self) -> bool {
        matches!(self.status, 226 | 700 | 702 | 714..=719 | 721 | 810 | 911)
    }
}

impl From<Failed> for Error {
    #[cold]
    fn from(failed: Failed) -> Self {
        let Failed { call, status } = failed;
        let name = API.get().and_then(|api| api.as_ref().ok()?.status_name(status));
        let status = format!("{} ({status})", name.as_deref().unwrap_or("unknown status"));
        if failed.is(CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            Self::OutOfMemory(format!("{call} failed: {status}"))
        } else if failed.is_sticky() {
            let cause = match failed.is(CUresult::CUDA_ERROR_LAUNCH_TIMEOUT) {
                true => "a display's watchdog ended a long kernel, so split the work, and ",
                false => "",
            };
            let status = format!("{status}: {cause}restart the process to use this GPU again");
            Self::Driver { call, status }
        } else {
            Self::Driver { call, status }
        }
    }
}

/// A driver's handle. The driver is thread-safe, so any thread may use one.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: the pointer is only ever passed to the driver.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<*mut T> {}

/// # Safety
/// `F` is a pointer to a function with the signature of `name`.
unsafe fn function<F: Copy>(library: &'static Library, name: &str) -> Result<F, Error> {
    // SAFETY: the caller's promise. The library outlives the pointer.
    unsafe { library.get(name) }
        .map(|symbol| *symbol)
        .map_err(|_| Error::Unavailable(format!("libcuda lacks `{name}`: update NVIDIA's driver")))
}

macro_rules! functions {
    ($($(#[check_if($condition:meta)])? $name:ident($($parameter:ident: $ty:ty),*);)*) => {
        pub(super) struct Api {
            cuGetErrorName: unsafe extern "C" fn(c_uint, *mut *const c_char) -> c_uint,
            $($name: unsafe extern "C" fn($($ty),*) -> c_uint,)*
        }

        const _: () = {
            assert!(size_of::<CUresult>() == size_of::<c_uint>());
            let _: unsafe fn(CUresult, *mut *const c_char) -> CUresult = cuGetErrorName;
            $(
                $(#[cfg($condition)])?
                let _: unsafe fn($($ty),*) -> CUresult = $name;
            )*
        };

        impl Api {
            fn load(library: &'static Library) -> Result<Self, Error> {
                // SAFETY: each field has the signature that cudarc gives the function of its name.
                unsafe {
                    Ok(Self {
                        $($name: function(library, stringify!($name))?,)*
                        cuGetErrorName: function(library, "cuGetErrorName")?,
                    })
                }
            }

            $(
                #[allow(clippy::too_many_arguments)]
                pub unsafe fn $name(&self, $($parameter: $ty),*) -> Result<(), Failed> {
                    // SAFETY: the caller keeps the function's contract.
                    match unsafe { (self.$name)($($parameter),*) } {
                        0 => Ok(()),
                        status => Err(Failed { call: stringify!($name), status }),
                    }
                }
            )*
        }
    };
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, room: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);

    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemAllocManaged(address: *mut CUdeviceptr, bytes: usize, flags: c_uint);
    cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemFreeHost(address: *mut c_void);
    cuMemcpyAsync(to: CUdeviceptr, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemsetD8Async(to: CUdeviceptr, value: u8, count: usize, stream: CUstream);
    cuMemsetD16Async(to: CUdeviceptr, value: u16, count: usize, stream: CUstream);
    cuMemsetD32Async(to: CUdeviceptr, value: u32, count: usize, stream: CUstream);

    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamDestroy_v2(stream: CUstream);
    cuStreamQuery(stream: CUstream);
    cuStreamSynchronize(stream: CUstream);
    cuStreamWaitEvent(stream: CUstream, event: CUevent, flags: c_uint);
    cuLaunchHostFunc(stream: CUstream, function: CUhostFn, data: *mut c_void);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventDestroy_v2(event: CUevent);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventQuery(event: CUevent);
    cuEventSynchronize(event: CUevent);
    // cudarc's bindings for CUDA 13 have only a `_v2`, which drivers before 12.8 lack.
    #[check_if(feature = "cuda-12000")]
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);

    cuStreamBeginCapture_v2(stream: CUstream, mode: CUstreamCaptureMode);
    cuStreamEndCapture(stream: CUstream, graph: *mut CUgraph);
    cuGraphInstantiateWithFlags(executable: *mut CUgraphExec, graph: CUgraph, flags: u64);
    cuGraphDestroy(graph: CUgraph);
    cuGraphExecDestroy(executable: CUgraphExec);
    cuGraphLaunch(executable: CUgraphExec, stream: CUstream);

    cuLinkCreate_v2(
        count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void, link: *mut CUlinkState
    );
    cuLinkAddData_v2(
        link: CUlinkState, kind: CUjitInputType, data: *mut c_void, bytes: usize,
        name: *const c_char, count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void
    );
    cuLinkComplete(link: CUlinkState, binary: *mut *mut c_void, bytes: *mut usize);
    cuLinkDestroy(link: CUlinkState);
    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncGetAttribute(value: *mut c_int, attribute: CUfunction_attribute, function: CUfunction);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    cuOccupancyMaxPotentialBlockSize(
        least_grid: *mut c_int, block: *mut c_int, function: CUfunction,
        shared_of_block: CUoccupancyB2DSize, shared_bytes: usize, limit: c_int
    );
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint,
        stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
}

static API: OnceLock<Result<Api, Error>> = OnceLock::new();

impl Api {
    /// Loads the driver, the first time.
    pub fn get() -> Result<&'static Self, Error> {
        let load = || {
            Self::load(libraries::open(libraries::CUDA).ok_or_else(|| {
                Error::Unavailable("libcuda was not found: install NVIDIA's driver".into())
            })?)
        };
        API.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// The driver's release, such as `580.65.06`.
    pub fn release(&self) -> Option<String> {
        libraries::cuda_release(self.cuInit as *const c_void)
    }

    fn status_name(&self, status: c_uint) -> Option<String> {
        let mut name = std::ptr::null();
        // SAFETY: on success, the driver points `name` at a static C string.
        unsafe {
            let known = (self.cuGetErrorName)(status, &mut name) == 0 && !name.is_null();
            known.then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }
}
