//! Generates SPIR-V from syclone's IR, in the flavour that OpenCL and Level Zero take.
//!
//! - [`syclone_ir::gpu`] decides the signature, guards ranges, turns checks into code and works round
//!   drivers' faults. This crate translates what is left, and [`foreign`] vets modules that come
//!   from elsewhere.
//! - A module declares only the capabilities and extensions that it uses. It is SPIR-V 1.0, unless it asks
//!   for a size of sub-group.
//! - Contraction is off unless all of the kernel's float operations are fast.
#![forbid(unsafe_code)]

mod arithmetic;
mod calls;
mod debug;
mod float_atomics;
pub mod foreign;
mod function;
mod memory;
mod module;
mod sub_groups;

use rspirv::spirv::Capability;
use syclone_ir::gpu::{self, Features, FloatAdds, Quirks, Target};
use syclone_ir::{Kernel, Ordering};

/// An ability that a kernel needs and a device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    /// Double precision.
    #[error(
        "it uses `f64`, which the device lacks (a float literal with no other hint is an `f64`)"
    )]
    F64,
    /// Atomics on 64 bits.
    #[error("it uses 64-bit atomics, which the device lacks")]
    Atomics64,
    /// An ordering that OpenCL 3.0 leaves optional.
    #[error("it uses `{ordering:?}` {purpose}, which the device lacks")]
    Ordering {
        /// What the kernel asks for.
        ordering: Ordering,
        /// Fences, or which atomics.
        purpose: &'static str,
    },
    /// Scalars can spill to memory, but memories cannot.
    #[error("its memories take {needed} bytes of arguments, and the device allows {allowed}")]
    Arguments {
        /// What the kernel takes.
        needed: usize,
        /// The device's limit.
        allowed: usize,
    },
}

/// Whether a device has the capabilities that a module declares, of those that [`Features`] lists.
fn check_capabilities(
    declared: impl Fn(Capability) -> bool,
    features: &Features,
) -> Result<(), Unsupported> {
    if declared(Capability::Float64) && !features.f64 {
        Err(Unsupported::F64)
    } else if declared(Capability::Int64Atomics) && !features.atomics_64 {
        Err(Unsupported::Atomics64)
    } else {
        Ok(())
    }
}

/// A module with one entry point, named as the kernel is.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The contents of a `.spv` file.
    pub bytes: Vec<u8>,
    /// How to launch it.
    pub layout: gpu::Layout,
}

/// Translates a verified kernel for a device.
pub fn compile(kernel: &Kernel, target: &Target) -> Result<Compiled, Unsupported> {
    // `OpGroupAny` is no barrier, so it cannot serve as a vote on any device.
    let features =
        Features { group_votes: false, formats: &[], estimates: false, ..target.features };
    let lowered = gpu::lower(kernel, &Target { features, ..*target });
    let (needed, allowed) = (8 * lowered.layout.parameters().len(), features.max_parameter_bytes);
    if needed > allowed {
        return Err(Unsupported::Arguments { needed, allowed });
    }
    if let Some((ordering, purpose)) = features.orderings.first_lacking(&lowered.kernel) {
        return Err(Unsupported::Ordering { ordering, purpose });
    }
    let module = function::translate(&lowered, features);
    check_capabilities(|capability| module.requires(capability), &features)?;
    Ok(Compiled { bytes: module.finish(), layout: lowered.layout })
}

/// The contents of a `.spv` file for a verified kernel, as for an Intel GPU that has every type.
pub fn dump(kernel: &Kernel) -> Vec<u8> {
    let features = Features {
        wide_accesses: true,
        float_adds: FloatAdds::ALL,
        ..Features::OPENCL.with_intel_sub_groups()
    };
    let target = Target { features, quirks: Quirks::INTEL_GPU };
    function::translate(&gpu::lower(kernel, &target), features).finish()
}
