//! Generates PTX from syclone's IR.
//!
//! The text needs nothing but NVIDIA's driver, on sm_75 or later. [`syclone_ir::gpu`] first turns
//! ranges, checks and arguments into plain code; this crate then translates statement by statement,
//! reshapes loops, and leaves registers and scheduling to the driver's compiler.
//!
//! - Integers of 8 and 16 bits live in 32-bit registers, always extended with zeros.
//! - Float arithmetic names its rounding, which forbids fusing, unless the operation is fast. Fast `f32`
//!   quotients and roots are the hardware's estimates.
//! - Local memories are parts of the dynamic shared memory. Each has a parameter that gives its
//!   offset in units of [`SHARED_UNIT`].
#![forbid(unsafe_code)]

mod analysis;
mod arithmetic;
mod atomic;
mod calls;
mod control;
mod convert;
mod debug;
mod entry;
mod loops;
mod memory;
mod operand;
mod warps;
mod writer;

use syclone_ir::debug::DebugLevel;
use syclone_ir::passes::Reductions;
use syclone_ir::{Kernel, gpu};

/// The oldest compute capability that runs generated code, as major and minor.
pub const MIN_CAPABILITY: (u32, u32) = (7, 5);

/// The most threads in a block.
pub const MAX_BLOCK_SIZE: u32 = 1024;

/// The most threads of a block along each axis.
pub const MAX_BLOCK_EXTENTS: [u32; 3] = [1024, 1024, 64];

/// The bytes in one step of a local memory's offset. The unit tells the driver's compiler that it
/// may merge neighbouring loads.
pub const SHARED_UNIT: u32 = 16;

/// The oldest that has every instruction of generated code. Those before it lack `redux`.
pub const FULL_CAPABILITY: (u32, u32) = (8, 0);

/// A module with one kernel, which has the IR's name.
#[derive(Debug)]
pub struct Module {
    /// The PTX.
    pub text: String,
    /// How to launch it.
    pub layout: gpu::Layout,
    /// The debug information that it holds, which the driver must be asked to keep.
    pub debug: DebugLevel,
}

/// Translates a verified kernel for every supported device.
pub fn generate(kernel: &Kernel) -> Module {
    generate_for(kernel, MIN_CAPABILITY)
}

/// Translates it for a device of that compute capability.
pub fn generate_for(kernel: &Kernel, capability: (u32, u32)) -> Module {
    let mut features = gpu::Features::CUDA;
    if capability >= FULL_CAPABILITY {
        features.reductions = Reductions::ArithmeticAndBitwise;
    }
    let target = gpu::Target { features, quirks: gpu::Quirks::NONE };
    let gpu::Lowered { kernel, layout, .. } = gpu::lower(kernel, &target);
    let text = entry::module(&kernel, layout.parameters());
    Module { text, layout, debug: debug::level(&kernel) }
}
