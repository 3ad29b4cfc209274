//! A compiled kernel, before any device has seen it.

mod plan;

use syclone_ir as ir;
use syclone_ir::debug::DebugLevel;

pub use plan::{Plan, Step, StepArgument, Target};

use crate::kernel::Invocation;

/// Why a kernel cannot be lowered. Its kind for users is `Unsupported`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
pub struct CompileError {
    pub(crate) location: String,
    pub(crate) message: String,
}

/// What a kernel's code can do to a captured memory. Atomics do both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// It has a load.
    pub reads: bool,
    /// It has a store.
    pub writes: bool,
}

/// The kind of error that a failed check is for users.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// `KernelPanic`.
    Panic,
    /// `KernelMisuse`.
    Misuse,
}

/// What a launch printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// For standard output.
    pub out: String,
    /// For standard error.
    pub err: String,
}

/// The IR of one `kernel!` site, with the tables that stay on the host.
#[derive(Debug)]
pub struct Program {
    title: String,
    kernels: Vec<ir::Kernel>,
    uses: Vec<MemoryUse>,
}

impl Program {
    /// The size of the memory that [`StepArgument::Printed`] names.
    pub const PRINT_BYTES: usize = 1 << 20;

    pub(crate) fn compile(_: &Invocation, _: DebugLevel) -> Result<Self, CompileError> {
        Err(CompileError { location: String::new(), message: "lowering has not landed".into() })
    }

    /// The kernel's name for people: its `name` option, or its enclosing function.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The user's kernel, and then any of our own that finish its reductions. Only the first
    /// counts in a context's statistics.
    pub fn kernels(&self) -> &[ir::Kernel] {
        &self.kernels
    }

    /// One entry for each of [`Arguments::memories`](crate::launch::Arguments::memories).
    pub fn uses(&self) -> &[MemoryUse] {
        &self.uses
    }

    /// The kind and whole text of a failure of any of its steps.
    pub fn explain(&self, _failure: &ir::Failure) -> (FailureKind, String) {
        (FailureKind::Panic, String::new())
    }

    /// Decodes the memory that [`StepArgument::Printed`] names, after the last step.
    pub fn printed(&self, _bytes: &[u8]) -> Printed {
        Printed::default()
    }
}
