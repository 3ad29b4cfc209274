//! Lists the driver's devices, with their limits.

use std::ffi::{CStr, c_int};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::driver::sys::{CUdevice, CUresult};
use syclone_ir::gpu::Limits;
use syclone_ptx_gen::MIN_CAPABILITY;

use super::api::{Api, Failed};
use super::context::CudaContext;
use crate::gpu::exit;
use crate::{Behaviour, Context, Device, DeviceInfo, DeviceKind, Error, Result};

pub(super) struct CudaDevice {
    pub api: &'static Api,
    pub handle: CUdevice,
    pub info: DeviceInfo,
    pub limits: Limits,
    /// As major and minor.
    pub capability: (u32, u32),
    /// The threads that fit on all multiprocessors at once.
    pub resident_threads: u64,
    /// Without this, the host may not touch any managed memory while any kernel runs.
    pub concurrent_managed_access: bool,
    /// The managed memory of all its contexts, spare blocks included.
    pub managed_bytes: AtomicU64,
}

pub(crate) fn discover() -> Result<Vec<Result<Arc<dyn Device>>>> {
    let api = Api::get()?;
    let (mut version, mut count) = (0, 0);
    // SAFETY: the pointers are to locals of the right types.
    exit::call_driver(|| unsafe {
        api.cuInit(0).map_err(unusable)?;
        api.cuDriverGetVersion(&mut version).map_err(unusable)?;
        api.cuDeviceGetCount(&mut count).map_err(unusable)
    })??;
    exit::overtake_driver();
    let describe = |ordinal| exit::call_driver(|| CudaDevice::describe(api, ordinal, version))?;
    Ok((0..count).map(|ordinal| Ok(Arc::new(describe(ordinal)?) as Arc<dyn Device>)).collect())
}

fn unusable(failed: Failed) -> Error {
    let advice = if failed.is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
        "libcuda is the toolkit's stub: take it off the library path, or install NVIDIA's driver"
    } else if failed.is(CUresult::CUDA_ERROR_NO_DEVICE) {
        "NVIDIA's driver sees no GPU"
    } else {
        "NVIDIA's driver does not start"
    };
    Error::Unavailable(format!("{advice} ({})", Error::from(failed)))
}

impl CudaDevice {
    fn describe(api: &'static Api, ordinal: c_int, version: c_int) -> Result<Self> {
        let (mut handle, mut name, mut memory) = (0, [0u8; 256], 0);
        // SAFETY: the pointers are to locals, and the name's last byte stays zero.
        unsafe {
            api.cuDeviceGet(&mut handle, ordinal)?;
            api.cuDeviceGetName(name.as_mut_ptr().cast(), 255, handle)?;
            api.cuDeviceTotalMem_v2(&mut memory, handle)?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
        let get = |attribute: CUdevice_attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { api.cuDeviceGetAttribute(&mut value, attribute, handle) }
                .map(|()| value as u32)
        };
        let limit = |attribute| get(attribute).map(u64::from);

        let capability = (
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        if capability < MIN_CAPABILITY {
            let ((major, minor), (least_major, least_minor)) = (capability, MIN_CAPABILITY);
            return Err(Error::Unsupported(format!(
                "{name} has compute capability {major}.{minor}, \
                 and syclone needs {least_major}.{least_minor}"
            )));
        }
        if get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? == 0 {
            return Err(Error::Unsupported(format!("{name} lacks unified addressing")));
        }
        let limits = Limits {
            max_group_size: limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_group_extents: [
                limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_groups: [
                limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
        };
        // The disk cache is keyed by this, so that an update of the driver compiles kernels again.
        let release =
            api.release().map(|release| format!(", driver {release}")).unwrap_or_default();
        let info = DeviceInfo {
            name: name.into_owned(),
            vendor: "NVIDIA".into(),
            driver: format!("CUDA {}.{}{release}", version / 1000, version % 1000 / 10),
            kind: DeviceKind::Gpu,
            compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            max_group_size: limits.max_group_size as usize,
            local_memory: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            global_memory: memory as u64,
            max_allocation: memory as u64,
            f64: true,
            atomics_64: true,
            f32_denormals: true,
            f64_denormals: true,
            exact_f32_division: true,
            shared_allocations: true,
        };
        let concurrent_managed_access = get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0;
        let managed_bytes = AtomicU64::new(0);
        let resident_threads =
            limit(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? * info.compute_units as u64;
        Ok(Self {
            api,
            handle,
            info,
            limits,
            capability,
            resident_threads,
            concurrent_managed_access,
            managed_bytes,
        })
    }
}

impl Device for CudaDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { has_warps: true, ..Behaviour::GPU }
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(CudaContext::open(self)?))
    }
}
