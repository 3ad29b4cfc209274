//! What the back ends that take SPIR-V have in common. OpenCL and Level Zero also share its flavour, and so
//! how a module comes about and how a launch becomes a driver's arguments.

#[cfg(any(feature = "level-zero", feature = "opencl"))]
mod dialect;
#[cfg(any(feature = "level-zero", feature = "opencl"))]
mod signature;

use std::ffi::CString;
use std::fmt::Display;

use syclone_ir::Kernel;
use syclone_ir::debug::DebugLevel;
use syclone_spirv_gen::foreign::{self, Parameter};

#[cfg(any(feature = "level-zero", feature = "opencl"))]
pub(crate) use self::{dialect::*, signature::*};
use crate::{Argument, DeviceInfo, Error, ForeignCode, Result};

/// Local memory that is withheld from users, for generated code's votes and for padding.
pub(crate) const RESERVED_LOCAL_BYTES: usize = 256;

pub(crate) fn cannot_run(what: &str, device: &DeviceInfo, reason: &dyn Display) -> Error {
    Error::Unsupported(format!("the {what} cannot run on {}: {reason}", device.name))
}

pub(crate) fn spirv_of<'a>(code: ForeignCode<'a>, device: &DeviceInfo) -> Result<&'a [u8]> {
    match code {
        ForeignCode::SpirV(bytes) => Ok(bytes),
        ForeignCode::Ptx(_) => {
            Err(cannot_run("module", device, &"it is PTX, and the device takes SPIR-V"))
        }
    }
}

/// Refuses a module that is newer than a device takes. Versions are major first.
pub(crate) fn check_version(module: (u8, u8), newest: (u8, u8), device: &DeviceInfo) -> Result<()> {
    if module <= newest {
        return Ok(());
    }
    let ((a, b), (c, d)) = (module, newest);
    Err(cannot_run(
        "module",
        device,
        &format_args!("it is SPIR-V {a}.{b}, and the device stops at {c}.{d}"),
    ))
}

pub(crate) fn no_such_kernel(name: &str, names: &[String]) -> Error {
    let names = names.join("`, `");
    Error::InvalidArgument(format!("the module has no kernel `{name}`; it has `{names}`"))
}

pub(crate) fn debug_level(kernel: &Kernel) -> DebugLevel {
    kernel.debug.as_ref().map(|info| info.level).unwrap_or_default()
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::InvalidArgument(format!("{text:?} holds a NUL")))
}

/// Drivers check little of this, and keep stale arguments from the launch before.
pub(crate) fn check_arguments(
    kernel: &foreign::Signature,
    arguments: &[Argument<'_>],
) -> Result<()> {
    let foreign::Signature { name, parameters } = kernel;
    if arguments.len() != parameters.len() {
        let (takes, got) = (parameters.len(), arguments.len());
        return Err(Error::InvalidArgument(format!(
            "`{name}` takes {takes} arguments, but got {got}"
        )));
    }
    let describe = |parameter| match parameter {
        Parameter::Global => "global memory".into(),
        Parameter::Local => "local memory".into(),
        Parameter::Scalar { bytes } => format!("a scalar of {bytes} bytes"),
        Parameter::Other => "a vector, struct or image, which cannot be passed".to_string(),
    };
    for (index, (&takes, argument)) in parameters.iter().zip(arguments).enumerate() {
        let got = match argument {
            Argument::Global { .. } => Parameter::Global,
            Argument::Local { .. } => Parameter::Local,
            Argument::Scalar(constant) => Parameter::Scalar { bytes: constant.ty().bytes() },
        };
        if got != takes {
            let (takes, got) = (describe(takes), describe(got));
            return Err(Error::InvalidArgument(format!(
                "argument {index} of `{name}` is {takes}, but got {got}"
            )));
        }
    }
    Ok(())
}
