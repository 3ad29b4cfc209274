//! Generates SPIR-V from syclone's IR, in the flavour that OpenCL and Level Zero take.
//!
//! - [`syclone_ir::gpu`] decides the signature, guards ranges and turns checks into code. This
//!   crate translates what is left, and [`foreign`] vets modules that come from elsewhere.
//! - A module has no extensions, and declares only the capabilities that it uses. It is SPIR-V 1.0,
//!   unless it asks for [`Target::paired_lanes`].
//! - Contraction is off unless the kernel asks for fast floats.
#![forbid(unsafe_code)]

mod accumulation;
mod arithmetic;
mod ballot;
mod choices;
mod debug;
pub mod foreign;
mod function;
mod hiding;
mod latency;
mod memory;
mod module;
mod pocl;
mod spec;

use syclone_ir::{Grid, Kernel, gpu};

use crate::spec::Capability;

/// What a device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// How the kernel takes its arguments.
    pub arguments: gpu::Target,
    /// Whether it has `f64`.
    pub f64: bool,
    /// Whether it has 64-bit atomics.
    pub atomics_64: bool,
    /// Whether it is a CPU under PoCL, whose compiler needs help with barriers.
    pub pocl_cpu: bool,
    /// Whether it is a CPU under Intel's runtime, whose vectorisers get some loops wrong.
    pub intel_cpu: bool,
    /// For a CPU that takes SPIR-V 1.1 and a required sub-group size: the `f32`s in two registers.
    pub paired_lanes: Option<u32>,
}

impl Target {
    /// An OpenCL device with every ability, and the least room for arguments that is promised.
    pub const FULL: Self = Self {
        arguments: gpu::Target { max_parameter_bytes: 1024, byte_offsets: true },
        f64: true,
        atomics_64: true,
        pocl_cpu: false,
        intel_cpu: false,
        paired_lanes: None,
    };

    fn check(&self, requires: impl Fn(Capability) -> bool) -> Result<(), Unsupported> {
        if requires(Capability::Float64) && !self.f64 {
            Err(Unsupported::F64)
        } else if requires(Capability::Int64Atomics) && !self.atomics_64 {
            Err(Unsupported::Atomics64)
        } else {
            Ok(())
        }
    }
}

/// An ability that a kernel needs and a device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// Double precision.
    F64,
    /// Atomics on 64 bits.
    Atomics64,
    /// Scalars can spill to memory, but memories cannot.
    Arguments {
        /// What the kernel takes.
        needed: usize,
        /// The device's limit.
        allowed: usize,
    },
}

impl std::fmt::Display for Unsupported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
Self::F64 => f.write_str("it uses `f64`, which the device lacks (a float literal with no other hint is an `f64`)"),
Self::Atomics64 => f.write_str("it uses 64-bit atomics, which the device lacks"),
Self::Arguments { needed, allowed } => write!(f, "its memories take {needed} bytes of arguments, and the device allows {allowed}"),
}
    }
}

impl std::error::Error for Unsupported {}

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
    let lowered = gpu::lower(kernel, &target.arguments);
    let (needed, allowed) =
        (8 * lowered.layout.parameters().len(), target.arguments.max_parameter_bytes);
    if needed > allowed {
        return Err(Unsupported::Arguments { needed, allowed });
    }
    let mut module = function::translate(&lowered, target);
    // The size of a range's groups is ours to choose, and suits any sub-group.
    if let (Some(lanes), Grid::Range { .. }) = (target.paired_lanes, kernel.grid)
        && latency::is_bound_by_latency(&lowered.kernel)
    {
        module.require_sub_group_size(lanes);
    }
    target.check(|capability| module.requires(capability))?;
    Ok(Compiled { bytes: module.finish(), layout: lowered.layout })
}

/// The contents of a `.spv` file for a verified kernel, as for [`Target::FULL`].
pub fn dump(kernel: &Kernel) -> Vec<u8> {
    function::translate(&gpu::lower(kernel, &Target::FULL.arguments), &Target::FULL).finish()
}
