//! A compiled kernel, before any device has seen it.

mod explain;
mod items;
mod plan;

use std::sync::OnceLock;

use syclone_ir as ir;
use syclone_ir::debug::DebugLevel;

pub use explain::{FailureKind, Printed, describe_panic};
pub use items::Items;
pub use plan::{Plan, Step, StepArgument, Target};

use crate::kernel::{Exchange, Invocation};
use crate::lower::{self, Lowered, MemoryRole, Tables};

/// Lowering recurses as deeply as expressions nest, which a caller's stack may not allow.
const LOWERING_STACK_BYTES: usize = 256 << 20;

/// Why a kernel cannot be lowered. Its kind for users is `Unsupported`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {message}")]
pub struct CompileError {
    /// As `file:line:column`, or else the kernel's title.
    pub location: String,
    pub(crate) message: String,
}

/// What a kernel's code can do to a captured memory. Atomics do both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// It has a load.
    pub reads: bool,
    /// It has a store.
    pub writes: bool,
    /// It has an atomic operation, which counts as both.
    pub atomic: bool,
    /// It takes a slice, whose rules it has checked against this name of the memory alone.
    pub sliced: bool,
}

/// Which of a program's kernels is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Main,
    /// Folds the groups' totals, if there are reductions.
    Finish,
    /// What one item does, with no groups around it. It is analysed, and never runs.
    Item,
}

/// The IR of one `kernel!` site, with the tables that stay on the host.
#[derive(Debug)]
pub struct Program {
    /// One for each kernel.
    labels: Vec<String>,
    dimensions: u8,
    kernels: Vec<ir::Kernel>,
    /// For each kernel, what its global and local memories are.
    roles: Vec<Vec<MemoryRole>>,
    partial_bytes: usize,
    exchange: Exchange,
    /// Whether any of the kernels does exchange values, and through local memory.
    exchanges_locally: bool,
    uses: Vec<MemoryUse>,
    has_slices: bool,
    /// Whether it is one kernel with no memory of our own, as most are. Planning that is quick.
    takes_captures_alone: bool,
    tables: Tables,
    items: OnceLock<Result<Items, &'static str>>,
}

fn on_deep_stack<T: Send>(
    invocation: &Invocation,
    lower: impl Fn() -> Result<T, CompileError> + Sync,
) -> Result<T, CompileError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("syclone-lower".into())
            .stack_size(LOWERING_STACK_BYTES);
        match thread.spawn_scoped(scope, &lower) {
            Ok(thread) => thread.join().unwrap_or_else(|_| {
                let message = "syclone panicked on this kernel, which is a fault of its own";
                Err(CompileError { location: invocation.location(), message: message.into() })
            }),
            Err(_) => lower(),
        }
    })
}

impl Program {
    /// The size of the memory that [`StepArgument::Printed`] names.
    pub const PRINT_BYTES: usize = 1 << 20;

    pub(crate) fn compile(
        invocation: &Invocation,
        debug: DebugLevel,
    ) -> Result<Self, CompileError> {
        on_deep_stack(invocation, || Self::lower(invocation, debug))
    }

    fn lower(invocation: &Invocation, debug: DebugLevel) -> Result<Self, CompileError> {
        let mut program = Self {
            labels: Vec::new(),
            dimensions: invocation.space().dimensions,
            kernels: Vec::new(),
            roles: Vec::new(),
            partial_bytes: 0,
            exchange: invocation.exchange,
            exchanges_locally: false,
            uses: vec![MemoryUse::default(); invocation.arguments().memories.len()],
            has_slices: false,
            takes_captures_alone: false,
            tables: Tables::default(),
            items: OnceLock::new(),
        };
        let finish = (!invocation.reductions().is_empty()).then_some(Stage::Finish);
        for stage in std::iter::once(Stage::Main).chain(finish) {
            let Lowered { kernel, label, roles, sliced, partial_bytes } =
                lower::lower(invocation, stage, debug, &mut program.tables)?;
            if let Err(error) = kernel.verify() {
                let message = format!(
                    "syclone made invalid code of this kernel, which is a fault of its own: {error}"
                );
                return Err(CompileError { location: label, message });
            }
            let uses = kernel.memory_uses();
            for (memory, role) in &roles {
                if let MemoryRole::Captured(index) = role {
                    let (known, found) = (&mut program.uses[*index], uses[*memory]);
                    known.reads |= found.read || found.atomic;
                    known.writes |= found.written || found.atomic;
                    known.atomic |= found.atomic;
                    known.sliced |= sliced.contains(memory);
                    program.has_slices |= known.sliced;
                }
            }
            program.exchanges_locally |= invocation.exchange == Exchange::Local
                && roles.iter().any(|(_, role)| role.is_exchange());
            program.roles.push(roles.into_iter().map(|(_, role)| role).collect());
            program.kernels.push(kernel);
            program.labels.push(label);
            program.partial_bytes = partial_bytes;
        }
        let is_captured = |role: &MemoryRole| matches!(role, MemoryRole::Captured(_));
        program.takes_captures_alone =
            matches!(&program.roles[..], [only] if only.iter().all(is_captured));
        Ok(program)
    }

    /// The kernel's name for people: its `name` option, or its enclosing function.
    pub fn title(&self) -> &str {
        if let [only] = &self.tables.titles[..] { only } else { &self.labels[0] }
    }

    /// What profiles and logs call one of its [kernels](Self::kernels).
    #[inline]
    pub fn label(&self, kernel: usize) -> &str {
        &self.labels[kernel]
    }

    /// The user's kernel, and then any of our own that finish its reductions. Only the first
    /// counts in a context's statistics.
    pub fn kernels(&self) -> &[ir::Kernel] {
        &self.kernels
    }

    /// Whether it has a `print!` or the like.
    pub fn prints(&self) -> bool {
        self.roles.iter().flatten().any(|role| *role == MemoryRole::Printed)
    }

    /// One entry for each of [`Arguments::memories`](crate::launch::Arguments::memories).
    pub fn uses(&self) -> &[MemoryUse] {
        &self.uses
    }

    /// Whether any of those is [sliced](MemoryUse::sliced).
    #[inline]
    pub fn has_slices(&self) -> bool {
        self.has_slices
    }
}
