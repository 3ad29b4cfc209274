//! A strict PTX interpreter, written from NVIDIA's ISA document alone.
//!
//! It shares no code with syclone's generator or IR, so that it can judge them.
//!
//! - It refuses every directive, instruction and modifier that it does not know.
//! - It checks operands' types when it reads a module.
//! - A launch ends at an access that is out of bounds or misaligned, a read of an unwritten
//!   register, a trap, or a barrier that only part of a block reaches.
//! - Where the document leaves a result open, it gives an awkward one.
//!
//! A module is decoded once. Warps then run 32 lanes at a time, each up to its next barrier.

mod collective;
mod counts;
mod decode;
mod lex;
mod machine;
mod memory;
mod operand;
mod parse;
mod scalar;
mod step;
mod types;
mod warp;

use std::sync::Arc;

pub use counts::Counts;
pub use machine::Find;
pub use memory::{Block, Visibility};

/// Why a module was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct Refusal {
    /// The line of the PTX text, counted from one.
    pub line: u32,
    /// What is wrong there.
    pub reason: String,
}

/// What ended a launch early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// An access outside every allocation, or past the end of one.
    #[error("illegal address {0:#x}")]
    IllegalAddress(u64),
    /// An access that is not aligned to its size.
    #[error("misaligned address {0:#x}")]
    MisalignedAddress(u64),
    /// A register was read before anything wrote it.
    #[error("read of an unwritten register")]
    UnwrittenRegister,
    /// The threads of a block did not all reach one barrier.
    #[error("divergent barrier")]
    DivergentBarrier,
    /// The threads at a warp's instruction are not those of its mask, or one reads a thread outside it.
    #[error("divergent warp")]
    DivergentWarp,
    /// The `trap` instruction.
    #[error("trap")]
    Trap,
}

/// A [`Fault`], and where it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{fault} at line {line}, in block {block:?}")]
pub struct Crash {
    /// What went wrong.
    pub fault: Fault,
    /// The line of the PTX text.
    pub line: u32,
    /// The block's index in the grid.
    pub block: [u32; 3],
}

/// A decoded module.
pub struct Module {
    /// The ISA version, as major and minor.
    pub version: (u32, u32),
    /// The number in `.target sm_75`.
    pub target: u32,
    /// Its kernels.
    pub entries: Vec<Arc<Entry>>,
}

/// A decoded kernel.
pub struct Entry {
    /// Its symbol.
    pub name: String,
    /// Where each parameter lies in the block of parameters.
    pub parameters: Vec<std::ops::Range<usize>>,
    /// The block size that `.reqntid` demands.
    pub required_block: Option<[u32; 3]>,
    /// The most threads that `.maxntid` allows.
    pub max_threads: Option<u32>,
    /// Bytes of static shared memory, after which the dynamic part starts.
    pub shared_bytes: usize,
    /// Bytes of local memory for each thread.
    pub local_bytes: usize,
    code: step::Code,
    variables: Vec<Arc<Block>>,
}

/// One run of a kernel.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: usize,
    /// The block of parameters, as [`Entry::parameters`] lays it out.
    pub parameters: Vec<u8>,
}
