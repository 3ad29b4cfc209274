//! What the two back ends that take SPIR-V have in common: how a module comes about, and how a
//! launch becomes a driver's arguments.

mod signature;

use std::ffi::CString;

use syclone_ir::Kernel;
use syclone_ir::debug::DebugLevel;
use syclone_ir::gpu::{Quirks, Target};
use syclone_spirv_gen::Compiled;
use syclone_spirv_gen::foreign::{self, Summary};

pub(crate) use signature::{Dispatch, Signature};

use crate::{DeviceInfo, DeviceKind, Error, ForeignCode, Result};

/// Local memory that is withheld from users, for generated code's votes and for padding.
const RESERVED_LOCAL_BYTES: usize = 256;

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
        syclone_spirv_gen::compile(kernel, &self.target).map_err(|reason| {
            Error::Unsupported(format!("the kernel cannot run on {}: {reason}", device.name))
        })
    }

    /// The bytes of foreign code, once it is known that a driver can be shown them.
    pub(crate) fn vet<'a>(
        &self,
        code: ForeignCode<'a>,
        device: &DeviceInfo,
    ) -> Result<(&'a [u8], Summary)> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::Unsupported(format!("the module cannot run on {}: {reason}", device.name))
        };
        let ForeignCode::SpirV(bytes) = code else {
            return Err(refuse(&"it is PTX, and the device takes SPIR-V"));
        };
        let summary =
            foreign::inspect(bytes).map_err(|why| Error::InvalidArgument(why.to_string()))?;
        if summary.version > self.version {
            let ((a, b), (c, d)) = (summary.version, self.version);
            return Err(refuse(&format_args!(
                "it is SPIR-V {a}.{b}, and the device stops at {c}.{d}"
            )));
        }
        summary.check(&self.target.features).map_err(|reason| refuse(&reason))?;
        Ok((bytes, summary))
    }
}

/// The names of a foreign module's kernels.
pub(crate) fn kernel_names(summary: &Summary) -> Vec<String> {
    summary.kernels.iter().map(|kernel| kernel.name.clone()).collect()
}

/// The signature of a foreign module's kernel.
pub(crate) fn find_kernel(summary: &Summary, name: &str) -> Result<Signature> {
    let kernel = summary.kernels.iter().find(|kernel| kernel.name == name).ok_or_else(|| {
        let names = kernel_names(summary).join("`, `");
        Error::InvalidArgument(format!("the module has no kernel `{name}`; it has `{names}`"))
    })?;
    Ok(Signature::Foreign(kernel.clone()))
}

pub(crate) fn debug_level(kernel: &Kernel) -> DebugLevel {
    kernel.debug.as_ref().map(|info| info.level).unwrap_or_default()
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidArgument(format!("{text:?} holds a NUL")))
}
