//! Modules in the OpenCL flavour, and the compilers that take them.

use syclone_ir::Kernel;
use syclone_ir::gpu::{Quirks, Target};
use syclone_spirv_gen::Compiled;
use syclone_spirv_gen::foreign::{self, Summary};

use super::{RESERVED_LOCAL_BYTES, Signature, cannot_run, check_version, no_such_kernel, spirv_of};
use crate::{DeviceInfo, DeviceKind, Error, ForeignCode, Result};

/// What users get of the local memory that a driver reports. Intel's GPU driver rounds the sum of the
/// arguments up to a KiB, and only then adds the kernel's own.
pub(crate) fn usable_local_memory(bytes: usize, kind: DeviceKind) -> usize {
    let rounding = if kind == DeviceKind::Gpu { 1024 } else { 0 };
    bytes.saturating_sub(rounding + RESERVED_LOCAL_BYTES)
}

/// The PCI vendor id.
pub(crate) const INTEL: u32 = 0x8086;

/// The name of Mesa's OpenCL platform.
pub(crate) const RUSTICL: &str = "rusticl";

/// The faults of the OpenCL runtime for CPUs whose platform name is in `description`, if any is.
pub(crate) fn cpu_runtime_quirks(description: &str) -> Option<Quirks> {
    let known = [
        ("Intel(R) OpenCL", Quirks::INTEL_CPU),
        ("Portable Computing Language", Quirks::POCL_CPU),
        (RUSTICL, Quirks::RUSTICL_CPU),
    ];
    known.into_iter().find(|(name, _)| description.contains(name)).map(|(_, quirks)| quirks)
}

/// What a device's compiler takes.
pub(crate) struct Dialect {
    pub(crate) target: Target,
    /// The newest version of SPIR-V, major first.
    pub(crate) version: (u8, u8),
}

impl Dialect {
    pub(crate) fn generate(&self, kernel: &Kernel, device: &DeviceInfo) -> Result<Compiled> {
        syclone_spirv_gen::compile(kernel, &self.target)
            .map_err(|why| cannot_run("kernel", device, &why))
    }

    /// The bytes of foreign code, once it is known that a driver can be shown them.
    pub(crate) fn vet<'a>(
        &self,
        code: ForeignCode<'a>,
        device: &DeviceInfo,
    ) -> Result<(&'a [u8], Summary)> {
        let bytes = spirv_of(code, device)?;
        let summary =
            foreign::inspect(bytes).map_err(|why| Error::InvalidArgument(why.to_string()))?;
        check_version(summary.version, self.version, device)?;
        summary.check(&self.target.features).map_err(|why| cannot_run("module", device, &why))?;
        Ok((bytes, summary))
    }
}

/// The names of a foreign module's kernels.
pub(crate) fn kernel_names(summary: &Summary) -> Vec<String> {
    summary.kernels.iter().map(|kernel| kernel.name.clone()).collect()
}

/// The signature of a foreign module's kernel.
pub(crate) fn find_kernel(summary: &Summary, name: &str) -> Result<Signature> {
    let kernel = summary.kernels.iter().find(|kernel| kernel.name == name);
    let kernel = kernel.ok_or_else(|| no_such_kernel(name, &kernel_names(summary)))?;
    Ok(Signature::Foreign(kernel.clone()))
}
