//! A whole kernel: its interface, its storage and its code.

use std::sync::Arc;

use crate::debug::DebugInfo;
use crate::{Arena, Block, FunctionId, Instruction, Label, MemoryId, Op, Param, Type, Value, Var};

/// The code of one work-item.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The symbol: letters, digits and underscores alone.
    pub name: String,
    /// How work-items are arranged.
    pub grid: Grid,
    /// Whether an item may wait for a lock that another holds. A back end must then let each item run from
    /// one barrier to the next without waiting for the others of its vector or warp.
    pub takes_locks: bool,
    /// Whether every launch has at most [`Kernel::SMALL_RANGE`] items along each axis.
    pub has_small_range: bool,
    /// The scalar arguments. A launch gives each as the low bits of a `u64`, the rest being zero.
    pub params: Arena<Param, Type>,
    /// All storage. A launch gives one argument for each `Global` and `Local` entry, in order.
    pub memories: Arena<MemoryId, Memory>,
    /// A local memory with eight bytes for each item of a group, or a global one with that for each item of
    /// the launch. Emulated sub-groups exchange values there, so a kernel with their operations has one.
    pub exchange: Option<MemoryId>,
    /// The type of each variable.
    pub vars: Arena<Var, Type>,
    /// The type of each value. Entries that no statement defines are allowed.
    pub values: Arena<Value, Type>,
    /// The labels handed out so far.
    pub labels: Arena<Label, ()>,
    /// The code.
    pub body: Block,
    /// What the code calls, directly or not. Each calls only those before it.
    pub functions: Arena<FunctionId, Function>,
    /// What statements' locations refer to. Neither passes nor the hash of the code depend on it.
    pub debug: Option<Arc<DebugInfo>>,
}

impl Kernel {
    /// Up to this extent, ids fit 32 bits even where a launch is padded to whole groups.
    pub const SMALL_RANGE: u64 = 1 << 31;

    /// A kernel that does nothing.
    pub fn new(name: impl Into<String>, grid: Grid) -> Self {
        Self {
            name: name.into(),
            grid,
            takes_locks: false,
            has_small_range: false,
            params: Arena::default(),
            memories: Arena::default(),
            exchange: None,
            vars: Arena::default(),
            values: Arena::default(),
            labels: Arena::default(),
            body: Block::new(),
            functions: Arena::default(),
            debug: None,
        }
    }

    /// What a function returns: the operands of its last statement.
    pub fn results(&self) -> &[Value] {
        match self.body.last().map(|statement| &statement.instruction) {
            Some(Instruction::Return(results)) => results,
            _ => &[],
        }
    }

    /// Whether it depends on its parameters alone and has no effect, as a function must.
    pub fn is_pure(&self) -> bool {
        let is_own = |space: &Space| matches!(space, Space::Private { .. } | Space::Constant(_));
        self.memories.iter().all(|(_, memory)| is_own(&memory.space))
            && !self.contains(|instruction| match instruction {
                Instruction::Let(_, op) => op.has_effect() || matches!(op, Op::Builtin(..)),
                Instruction::Barrier(_) | Instruction::Fence(_) | Instruction::Check { .. } => true,
                _ => false,
            })
    }

    /// The kernel, and then each of its functions.
    pub fn bodies(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.functions.iter().map(|(_, function)| function))
    }

    /// Runs a pass on each function, and then on the kernel.
    pub(crate) fn each_body(&mut self, pass: &mut dyn FnMut(&mut Self)) {
        self.functions.values_mut().for_each(&mut *pass);
        pass(self);
    }

    /// The kernel's own memories, and then those of each function.
    pub fn all_memories(&self) -> impl Iterator<Item = &Memory> {
        self.bodies().flat_map(|body| body.memories.iter().map(|(_, memory)| memory))
    }
}

/// Code that is compiled once, however often a kernel calls it.
///
/// It has a kernel's form, so that every pass serves for both. Its parameters are the arguments of a
/// call, and its last statement is a [`Return`](Instruction::Return). It [is pure](Kernel::is_pure): code
/// that can fail, or that touches shared memory, stays in the kernel, where a launch can prove its checks.
/// Its calls name the kernel's functions, and it has none of its own.
pub type Function = Kernel;

/// How the work-items of a launch are arranged, in one to three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grid {
    /// Independent items, which the back end groups as it likes. The kernel reads only the global
    /// id and range, and has no barrier or local memory.
    Range {
        /// The number of axes in use.
        dimensions: u8,
    },
    /// Work-groups of a size that the launch gives.
    Groups {
        /// The number of axes in use.
        dimensions: u8,
        /// The size that every launch of this variant has, in device order, if it is known.
        size: Option<[u32; 3]>,
    },
}

impl Grid {
    /// The number of axes in use.
    pub const fn dimensions(self) -> usize {
        let (Self::Range { dimensions } | Self::Groups { dimensions, .. }) = self;
        dimensions as usize
    }
}

/// A run of bytes that addresses refer to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Where it lives.
    pub space: Space,
    /// The alignment of its first byte: a power of two.
    pub align: u32,
}

/// Where a memory lives, and who sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Given by the launch, and shared by all items.
    Global {
        /// Set when nothing writes this memory while the launch runs, other than through this name.
        disjoint: bool,
    },
    /// Shared by a work-group. The launch gives its size; its first contents are unspecified.
    Local,
    /// Each item's own. Its first contents are unspecified.
    Private {
        /// Its size.
        bytes: u32,
    },
    /// A read-only table, little-endian.
    Constant(Arc<[u8]>),
    /// The scalar arguments as a read-only table of eight bytes each, little-endian. It serves
    /// captured arrays with run-time indices.
    Params,
}

impl Space {
    /// Whether a launch gives an argument for it.
    pub const fn is_argument(&self) -> bool {
        matches!(self, Self::Global { .. } | Self::Local)
    }

    /// Whether it is a table that nothing writes.
    pub const fn is_read_only(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Params)
    }
}
