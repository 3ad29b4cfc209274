//! Finds the devices, and learns what each can do.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use syclone_ir::SUB_GROUP_SIZE;
use syclone_ir::gpu::{self, Features, FloatAdds, Quirks, Target};
use syclone_level_zero_sys::*;

use super::context::OpenContext;
use super::driver::{Shared, list, text};
use crate::gpu::exit;
use crate::spirv::{Dialect, INTEL, cpu_runtime_quirks, usable_local_memory};
use crate::{Behaviour, Context, Device, DeviceInfo, DeviceKind, Error, Result};

/// Release 25.40 of Intel's driver, which gives its build number above this base.
const FIRST_TO_MAP_WHOLE_REGIONS: u32 = 0x0103_0000 + 35_563;

const COMPUTES_AND_COPIES: u32 =
    ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;

pub(super) struct ZeDevice {
    pub(super) driver: Shared<_ze_driver_handle_t>,
    pub(super) handle: Shared<_ze_device_handle_t>,
    pub(super) info: DeviceInfo,
    pub(super) dialect: Dialect,
    pub(super) limits: gpu::Limits,
    /// Names the compiler's output, for the binary cache.
    pub(super) native_format: [u8; 16],
    /// The engine that runs kernels.
    pub(super) ordinal: u32,
    /// An engine that only copies, if there is a bus for it to cross.
    pub(super) copy_ordinal: Option<u32>,
    /// The most bytes that an allocation can have without relaxed limits.
    pub(super) max_plain_allocation: u64,
    pub(super) has_in_order_lists: bool,
    /// Older drivers ignore the pitches when they map a region of ordinary host memory for the
    /// device, which then faults on its later rows.
    pub(super) maps_whole_regions: bool,
    /// Whether kernels can use atomics on host memory.
    pub(super) host_atomics: bool,
    pub(super) ticks_per_second: u64,
    pub(super) timestamp_bits: u32,
}

pub(crate) fn discover() -> Result<Vec<Result<Arc<dyn Device>>>> {
    // SAFETY: no flags means every kind of driver.
    unsafe { ze!(zeInit(0)) }.map_err(|error| match error {
        Error::Driver { .. } => Error::Unavailable(format!(
            "no Level Zero device was found ({error}); it takes an Intel GPU and its driver"
        )),
        other => other,
    })?;
    let mut found = Vec::new();
    // SAFETY: `list` gives room for as many entries as it asks for.
    for driver in list(null_mut(), |count, to| unsafe { ze!(zeDriverGet(count, to)) })? {
        // SAFETY: as above, and the handles come from the driver.
        unsafe {
            match list(null_mut(), |count, to| ze!(zeDeviceGet(driver, count, to))) {
                Ok(devices) => {
                    found.extend(devices.into_iter().map(|device| ZeDevice::probe(driver, device)))
                }
                Err(error) => found.push(Err(error)),
            }
        }
    }
    exit::overtake_driver();
    Ok(found.into_iter().map(|device| Ok(Arc::new(device?) as _)).collect())
}

/// What the driver says about a device.
struct Properties {
    version: ze_api_version_t,
    driver: ze_driver_properties_t,
    extensions: Vec<ze_driver_extension_properties_t>,
    device: ze_device_properties_t,
    compute: ze_device_compute_properties_t,
    module: ze_device_module_properties_t,
    access: ze_device_memory_access_properties_t,
    engines: Vec<ze_command_queue_group_properties_t>,
    memories: Vec<ze_device_memory_properties_t>,
}

impl Properties {
    /// # Safety
    /// The handles come from the loader.
    unsafe fn of(driver: ze_driver_handle_t, device: ze_device_handle_t) -> Result<Self> {
        macro_rules! query {
            ($name:ident($handle:expr), $ty:ident, $tag:expr) => {{
                let mut properties = tagged!($ty, $tag);
                ze!($name($handle, &raw mut properties))?;
                properties
            }};
        }
        let engine = tagged!(
            ze_command_queue_group_properties_t,
            ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES
        );
        let memory =
            tagged!(ze_device_memory_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        let mut version = 0;
        // SAFETY: the handles are valid, and each structure has the tag of its type.
        unsafe {
            ze!(zeDriverGetApiVersion(driver, &raw mut version))?;
            Ok(Self {
                version,
                driver: query!(
                    zeDriverGetProperties(driver),
                    ze_driver_properties_t,
                    ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES
                ),
                extensions: list(Default::default(), |count, to| {
                    ze!(zeDriverGetExtensionProperties(driver, count, to))
                })?,
                // Under this tag, the timer's resolution is in ticks a second.
                device: query!(
                    zeDeviceGetProperties(device),
                    ze_device_properties_t,
                    ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                ),
                compute: query!(
                    zeDeviceGetComputeProperties(device),
                    ze_device_compute_properties_t,
                    ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES
                ),
                module: query!(
                    zeDeviceGetModuleProperties(device),
                    ze_device_module_properties_t,
                    ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES
                ),
                access: query!(
                    zeDeviceGetMemoryAccessProperties(device),
                    ze_device_memory_access_properties_t,
                    ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES
                ),
                engines: list(engine, |count, to| {
                    ze!(zeDeviceGetCommandQueueGroupProperties(device, count, to))
                })?,
                memories: list(memory, |count, to| {
                    ze!(zeDeviceGetMemoryProperties(device, count, to))
                })?,
            })
        }
    }

    fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|listed| text(&listed.name) == extension.to_string_lossy())
    }

    /// Intel's driver lists its main copy engine before those for links between GPUs.
    fn copy_ordinal(&self) -> Option<u32> {
        let only_copies = |engine: &ze_command_queue_group_properties_t| {
            engine.flags & COMPUTES_AND_COPIES == ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY
        };
        let is_discrete = self.device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED == 0;
        self.engines.iter().position(only_copies).filter(|_| is_discrete).map(|at| at as u32)
    }

    fn info(&self) -> DeviceInfo {
        let Self { device, compute, module, access, .. } = self;
        let global_memory = self.memories.first().map_or(0, |memory| memory.totalSize);
        let is_relaxed = self.has(ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME);
        let shared = access.hostAllocCapabilities & access.sharedSingleDeviceAllocCapabilities;
        let (major, minor) = (self.version >> 16, self.version & 0xffff);
        let kind = match device.type_ {
            ZE_DEVICE_TYPE_GPU => DeviceKind::Gpu,
            ZE_DEVICE_TYPE_CPU => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        DeviceInfo {
            name: text(&device.name),
            vendor: match device.vendorId {
                INTEL => "Intel".into(),
                other => format!("vendor {other:#06x}"),
            },
            driver: format!("Level Zero {major}.{minor}, driver {:#x}", self.driver.driverVersion),
            kind,
            compute_units: (device.numSlices
                * device.numSubslicesPerSlice
                * device.numEUsPerSubslice) as usize,
            max_group_size: compute.maxTotalGroupSize as usize,
            local_memory: usable_local_memory(compute.maxSharedLocalMemory as usize, kind),
            global_memory,
            max_allocation: device.maxMemAllocSize.max(if is_relaxed { global_memory } else { 0 }),
            f64: module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
            atomics_64: module.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0,
            f64_denormals: module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
            f32_denormals: module.fp32flags & ZE_DEVICE_FP_FLAG_DENORM != 0,
            exact_f32_division: module.fp32flags & ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT != 0,
            shared_allocations: shared & ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0,
        }
    }

    fn limits(&self) -> gpu::Limits {
        let compute = &self.compute;
        let extents = [compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ];
        let counts = [compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ];
        gpu::Limits {
            max_group_size: compute.maxTotalGroupSize.max(1).into(),
            max_group_extents: extents.map(|extent| extent.max(1).into()),
            // Intel's compiler works out global ids in 32 bits, whatever count the driver allows.
            max_groups: [0, 1, 2]
                .map(|axis| counts[axis].min(u32::MAX / 2 / extents[axis].max(1)).max(1).into()),
        }
    }
}

/// # Safety
/// The device comes from the loader, and its driver has the extension for atomics on floats.
unsafe fn float_adds(device: ze_device_handle_t) -> Result<FloatAdds> {
    let mut floats =
        tagged!(ze_float_atomic_ext_properties_t, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
    let mut module = tagged!(
        ze_device_module_properties_t,
        ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES,
        pNext: (&raw mut floats).cast(),
    );
    // SAFETY: the caller's contract, and each structure has the tag of its type.
    unsafe { ze!(zeDeviceGetModuleProperties(device, &raw mut module))? };
    let having = |flag| [floats.fp32Flags, floats.fp64Flags].map(|flags| flags & flag != 0);
    Ok(FloatAdds {
        global: having(ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD),
        local: having(ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD),
    })
}

impl ZeDevice {
    /// Whether an allocation of this size needs kernels with 64-bit offsets.
    pub(super) fn is_large(&self, bytes: u64) -> bool {
        bytes > self.max_plain_allocation.min(u32::MAX.into())
    }

    /// # Safety
    /// The handles come from the loader.
    unsafe fn probe(driver: ze_driver_handle_t, handle: ze_device_handle_t) -> Result<Self> {
        // SAFETY: the caller's contract.
        let properties = unsafe { Properties::of(driver, handle)? };
        let (info, module) = (properties.info(), &properties.module);
        let mut engines = properties.engines.iter();
        let ordinal =
            engines.position(|engine| engine.flags & COMPUTES_AND_COPIES == COMPUTES_AND_COPIES);
        let (Some(ordinal), 1..) = (ordinal, module.spirvVersionSupported) else {
            return Err(Error::Unavailable(format!("{} does not run SPIR-V kernels", info.name)));
        };
        let mut features = Features {
            claims_apart: info.kind == DeviceKind::Gpu,
            max_parameter_bytes: module.maxArgumentsSize as usize,
            pointer_offsets: true,
            f64: info.f64,
            atomics_64: info.atomics_64,
            wide_accesses: info.kind == DeviceKind::Gpu,
            ..Features::OPENCL
        };
        if properties.has(ZE_FLOAT_ATOMICS_EXT_NAME) {
            // SAFETY: the caller's contract.
            features.float_adds = unsafe { float_adds(handle)? };
        }
        // Every Level Zero driver has Intel's shuffles. Asking for a size takes SPIR-V 1.1.
        let compute = &properties.compute;
        let mut sizes = compute.subGroupSizes.iter().take(compute.numSubGroupSizes as usize);
        if sizes.any(|&size| size == SUB_GROUP_SIZE) && module.spirvVersionSupported > 1 << 16 {
            features = features.with_intel_sub_groups();
        }
        // A driver that is a layer over an OpenCL runtime, as the test driver is, names that runtime.
        let quirks = match cpu_runtime_quirks(&info.name) {
            Some(beneath) => beneath,
            None if properties.device.vendorId == INTEL => Quirks::INTEL_GPU,
            None => Quirks::NONE,
        };
        let [minor, _, major, _] = module.spirvVersionSupported.to_le_bytes();
        Ok(Self {
            driver: Shared(driver),
            handle: Shared(handle),
            dialect: Dialect { target: Target { features, quirks }, version: (major, minor) },
            info,
            limits: properties.limits(),
            native_format: module.nativeKernelSupported.id,
            ordinal: ordinal as u32,
            copy_ordinal: properties.copy_ordinal(),
            max_plain_allocation: properties.device.maxMemAllocSize,
            has_in_order_lists: properties.version >= ZE_API_VERSION_1_7,
            maps_whole_regions: properties.driver.driverVersion >= FIRST_TO_MAP_WHOLE_REGIONS,
            host_atomics: properties.access.hostAllocCapabilities
                & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC
                != 0,
            ticks_per_second: properties.device.timerResolution.max(1),
            timestamp_bits: properties.device.kernelTimestampValidBits.clamp(1, 64),
        })
    }
}

impl Device for ZeDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { host_atomics: self.host_atomics, ..Behaviour::of_driver(self.info.kind) }
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(OpenContext::open(self)?))
    }
}
