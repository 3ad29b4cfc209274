//! Finds the devices, and learns what each can do.

use std::sync::Arc;

use cl3::ext::CL_DEVICE_SUB_GROUP_SIZES_INTEL;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, Device as Handle,
};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_id;
use parking_lot::Mutex;
use syclone_ir::SUB_GROUP_SIZE;
use syclone_ir::gpu::{Features, Quirks, Target};

use super::atomics;
use super::context::ClContext;
use super::driver::{call, loader};
use super::usm::Usm;
use crate::gpu::exit;
use crate::spirv::{Dialect, INTEL, RUSTICL, cpu_runtime_quirks, usable_local_memory};
use crate::{Behaviour, Context, Device, DeviceInfo, DeviceKind, Error, Result};

pub(super) struct ClDevice {
    handle: Handle,
    pub(super) info: DeviceInfo,
    pub(super) dialect: Dialect,
    pub(super) max_group_extents: [u64; 3],
    /// Of every buffer and sub-buffer, in bytes.
    pub(super) alignment: usize,
    pub(super) usm: Option<Usm>,
}

pub(crate) fn discover() -> Result<Vec<Result<Arc<dyn Device>>>> {
    // PoCL's first enumeration races between threads.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();

    loader()?;
    let platforms = call("clGetPlatformIDs", || match get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        found => found,
    })?;
    if platforms.is_empty() {
        let advice = "install one that takes SPIR-V, such as Intel's or PoCL 7";
        return Err(Error::Unavailable(format!("no OpenCL runtime was found; {advice}")));
    }
    let mut found = Vec::new();
    for platform in platforms {
        match call("clGetDeviceIDs", || platform.get_devices(CL_DEVICE_TYPE_ALL)) {
            Ok(ids) => {
                found.extend(ids.into_iter().map(|id| ClDevice::probe(&platform, Handle::new(id))))
            }
            Err(error) => found.push(Err(error)),
        }
    }
    // The loader's order follows that of a directory's entries, which differs between machines.
    found.sort_by_key(|device| device.as_ref().ok().map(|device| device.info.driver.clone()));
    exit::overtake_driver();
    Ok(found.into_iter().map(|device| Ok(Arc::new(device?) as _)).collect())
}

/// Asks a device one thing.
fn ask<T>(device: Handle, query: impl FnOnce(&Handle) -> opencl3::Result<T>) -> Result<T> {
    call("clGetDeviceInfo", || query(&device))
}

fn ask_text(device: Handle, query: fn(&Handle) -> opencl3::Result<String>) -> Result<String> {
    Ok(ask(device, query)?.trim().into())
}

/// The newest version in a list such as `SPIR-V_1.0 SPIR-V_1.2`.
fn newest_spirv(versions: &str) -> Option<(u8, u8)> {
    let parse = |word: &str| {
        let (major, minor) = word.strip_prefix("SPIR-V_")?.split_once('.')?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    versions.split_ascii_whitespace().filter_map(parse).max()
}

/// The sizes of sub-group that a kernel can ask for, on a device with Intel's extension for that.
fn sub_group_sizes(device: Handle, kind: DeviceKind) -> Result<Vec<u32>> {
    // Intel's CPU runtime refuses a size that contradicts these.
    let widths = ["CL_CONFIG_USE_VECTORIZER", "CL_CONFIG_CPU_VECTORIZER_MODE"];
    if kind == DeviceKind::Cpu && widths.iter().any(|name| std::env::var_os(name).is_some()) {
        return Ok(Vec::new());
    }
    let sizes = ask(device, |device| device.get_data(CL_DEVICE_SUB_GROUP_SIZES_INTEL))?;
    Ok(sizes.as_chunks().0.iter().map(|&size| usize::from_ne_bytes(size) as u32).collect())
}

impl ClDevice {
    pub(super) fn id(&self) -> cl_device_id {
        self.handle.id()
    }

    /// The functions for shared and host memory.
    pub(super) fn usm(&self) -> Result<&Usm> {
        let lack =
            || Error::Unsupported(format!("{} has no shared or host memory", self.info.name));
        self.usm.as_ref().ok_or_else(lack)
    }

    fn probe(platform: &Platform, device: Handle) -> Result<Self> {
        let name = ask_text(device, Handle::name)?;
        let runtime = call("clGetPlatformInfo", || platform.name())?;
        let runtime = runtime.trim();
        let unusable = |why: &str| Err(Error::Unavailable(format!("{name} ({runtime}) {why}")));
        // Before OpenCL 2.1 the query does not exist, and nor does the call that takes SPIR-V.
        let has_query = call("clGetPlatformInfo", || platform.version())?.trim() >= "OpenCL 2.1"
            && ask_text(device, Handle::version)?.as_str() >= "OpenCL 2.1";
        let versions = if has_query { ask(device, Handle::il_version)? } else { String::new() };
        let Some(version) = newest_spirv(&versions) else {
            return unusable("does not take SPIR-V");
        };
        if !ask(device, Handle::available)? || !ask(device, Handle::compiler_available)? {
            return unusable("is not available, or has no compiler");
        }
        if ask(device, Handle::address_bits)? != 64 || !ask(device, Handle::endian_little)? {
            return unusable("is not a little-endian device with 64-bit addresses");
        }
        let [x, y, z, ..] = ask(device, Handle::max_work_item_sizes)?[..] else {
            return unusable("has fewer than three dimensions");
        };

        let extensions = ask(device, Handle::extensions)?;
        let has = |wanted| extensions.split_ascii_whitespace().any(|extension| extension == wanted);
        let usm = has("cl_intel_unified_shared_memory").then(|| Usm::probe(platform, device));
        let usm = usm.transpose()?.flatten();
        let floats = ask(device, Handle::single_fp_config)?;
        let kind = match ask(device, Handle::dev_type)? {
            kind if kind & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            kind if kind & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        let info = DeviceInfo {
            vendor: ask_text(device, Handle::vendor)?,
            driver: format!("{runtime} {}", ask_text(device, Handle::driver_version)?),
            kind,
            compute_units: ask(device, Handle::max_compute_units)? as usize,
            max_group_size: ask(device, Handle::max_work_group_size)?,
            local_memory: usable_local_memory(ask(device, Handle::local_mem_size)? as usize, kind),
            global_memory: ask(device, Handle::global_mem_size)?,
            max_allocation: ask(device, Handle::max_mem_alloc_size)?,
            f64: has("cl_khr_fp64"),
            atomics_64: has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
            f64_denormals: has("cl_khr_fp64"),
            f32_denormals: floats & CL_FP_DENORM != 0,
            exact_f32_division: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            shared_allocations: usm.is_some(),
            name,
        };
        let quirks = match info.kind {
            DeviceKind::Cpu => cpu_runtime_quirks(runtime).unwrap_or(Quirks::NONE),
            _ if runtime == RUSTICL => Quirks::RUSTICL,
            DeviceKind::Gpu if ask(device, Handle::vendor_id)? == INTEL => Quirks::INTEL_GPU,
            _ => Quirks::NONE,
        };
        let chooses_sub_groups = has("cl_intel_required_subgroup_size") && version >= (1, 1);
        let sizes =
            if chooses_sub_groups { sub_group_sizes(device, info.kind)? } else { Vec::new() };
        let pair = 2 * ask(device, Handle::native_vector_width_float)?;
        let mut features = Features {
            claims_apart: info.kind == DeviceKind::Gpu,
            max_parameter_bytes: ask(device, Handle::max_parameter_size)?,
            f64: info.f64,
            atomics_64: info.atomics_64,
            wide_accesses: info.kind == DeviceKind::Gpu,
            paired_lanes: (quirks == Quirks::INTEL_CPU && sizes.contains(&pair)).then_some(pair),
            ..Features::OPENCL
        };
        // llvmpipe reports the least, but makes every atomic and fence sequentially consistent.
        if ask_text(device, Handle::version)?.as_str() >= "OpenCL 3"
            && quirks != Quirks::RUSTICL_CPU
        {
            features.orderings = atomics::orderings(device)?;
        }
        if has("cl_ext_float_atomics") {
            features.float_adds = atomics::float_adds(device)?;
        }
        if sizes.contains(&SUB_GROUP_SIZE) && has("cl_intel_spirv_subgroups") {
            features = features.with_intel_sub_groups();
        }
        Ok(Self {
            handle: device,
            info,
            dialect: Dialect { target: Target { features, quirks }, version },
            max_group_extents: [x, y, z].map(|extent| extent as u64),
            alignment: (ask(device, Handle::mem_base_addr_align)? as usize / 8).max(1),
            usm,
        })
    }
}

impl Device for ClDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn behaviour(&self) -> Behaviour {
        let kind = self.info.kind;
        let host_atomics = self.usm.as_ref().is_some_and(|usm| usm.host_atomics);
        Behaviour {
            wide_indices: kind == DeviceKind::Cpu,
            host_atomics,
            ..Behaviour::of_driver(kind)
        }
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(ClContext::open(self)?))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_newest_spirv_version_is_found_in_any_order() {
        assert_eq!(super::newest_spirv("SPIR-V_1.4 SPIR-V_1.10 SPIR-V_1.0 "), Some((1, 10)));
        assert_eq!(super::newest_spirv("SPIR_1.2"), None);
    }
}
