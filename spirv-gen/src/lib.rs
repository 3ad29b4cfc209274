//! Generates SPIR-V from syclone's IR, in two flavours: [`compile`] gives the one that OpenCL and Level Zero
//! take, and [`vulkan`] gives compute shaders.
//!
//! - [`syclone_ir::gpu`] decides the signature, guards ranges, turns checks into code and works round
//!   drivers' faults. This crate translates what is left, and [`foreign`] vets modules that come
//!   from elsewhere.
//! - The flavours share the translation of statements, and differ in their `Environment`.
//! - A module declares only the capabilities and extensions that it uses.
//! - No strict float operation may be contracted.
#![forbid(unsafe_code)]

mod arithmetic;
mod calls;
mod debug;
pub mod foreign;
mod function;
mod memory;
mod module;
mod opencl;
mod sub_groups;
pub mod vulkan;

use rspirv::spirv::Capability;
use syclone_ir::gpu::{self, Features, Lowered, Target};
use syclone_ir::{Kernel, Ordering};

pub use opencl::{Compiled, compile, dump};

/// What a driver that [crashes on deep nests](gpu::Quirks::crashes_on_deep_nests) is given. It adds a few levels.
const DEEPEST_NEST: usize = 72;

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
    /// Branches can be put one after the other, but loops and early returns cannot.
    #[error("its loops and early exits nest {0} deep, and the driver takes {DEEPEST_NEST}")]
    Nesting(usize),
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

fn check_nesting(lowered: &Kernel) -> Result<(), Unsupported> {
    let depth = gpu::nesting(lowered);
    if depth > DEEPEST_NEST { Err(Unsupported::Nesting(depth)) } else { Ok(()) }
}

/// Lowers a verified kernel to what both flavours can say.
fn lower(kernel: &Kernel, target: &Target) -> Lowered {
    // `OpGroupAny` is no barrier, so it cannot serve as a vote on any device.
    let features = Features { group_votes: false, formats: &[], ..target.features };
    let mut lowered = gpu::lower(kernel, &Target { features, ..*target });
    gpu::expand_float_adds(&mut lowered.kernel, features.float_adds);
    lowered
}
