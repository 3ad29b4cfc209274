//! The launches that one invocation takes.

use smallvec::SmallVec;
use syclone_ir::Geometry;

use super::Program;
use crate::data::Words;
use crate::kernel::{Arguments, Invocation};

/// What a plan needs to know of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The device runs native bodies: pass it an `Arc` of the [`Invocation`] with the one step.
    Native,
    /// The device runs the IR on a few wide cores.
    Cpu,
    /// The device runs the IR on many narrow ones.
    Gpu {
        /// Its multiprocessors.
        compute_units: usize,
        /// The most items in a group.
        max_group_size: usize,
    },
}

/// Launches that run in order on one stream.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// None, if there is nothing to do.
    pub steps: SmallVec<[Step; 1]>,
    /// The size of the memory that [`StepArgument::Scratch`] names, or zero.
    pub scratch_bytes: usize,
    /// Whether a step names [`StepArgument::Printed`].
    pub prints: bool,
}

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    /// Which of [`Program::kernels`] it runs.
    pub kernel: usize,
    /// No extent is zero.
    pub geometry: Geometry,
    /// One word for each of the kernel's parameters.
    pub scalars: Words,
    /// One for each of the kernel's global and local memories.
    pub arguments: SmallVec<[StepArgument; 6]>,
}

/// A memory of a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepArgument {
    /// The entry of [`Arguments::memories`] at that index, which is not local memory.
    Captured(usize),
    /// Work-group memory. The runtime checks the sum against the device's limit.
    Local {
        /// Its size.
        bytes: usize,
    },
    /// Device memory with any contents, aligned to 128 bytes, that the plan's steps share.
    Scratch,
    /// [`Program::PRINT_BYTES`] of device memory whose first eight bytes start as zero. Decode it
    /// with [`Program::printed`] when the steps have ended, well or badly.
    Printed,
}

impl Program {
    /// The launches of `invocation`, whose index space the runtime has validated.
    pub fn plan(&self, _: &Invocation, _: &Arguments<'_>, _: Target) -> Plan {
        Plan::default()
    }
}
