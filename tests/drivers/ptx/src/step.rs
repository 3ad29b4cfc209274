//! The decoded form of a kernel.

use std::ops::Range;
use std::sync::Arc;

use crate::types::Ty;

pub(crate) const WARP: usize = 32;

/// One register of each thread of a warp.
pub(crate) type Lanes = [u64; WARP];

/// An index into a warp's registers. Constants and special registers have slots too.
pub(crate) type Slot = usize;

/// Computes some lanes of a result from three operands.
pub(crate) type Lanewise = Box<dyn Fn([&Lanes; 3], Range<usize>, &mut Lanes) + Send + Sync>;

/// Computes one lane's result from three operands and the mask of members. It gives nothing if it would
/// read a thread that is no member.
pub(crate) type Warpwise = Box<dyn Fn([&Lanes; 3], u32, usize) -> Option<u64> + Send + Sync>;

/// Gives an atomic's new contents from the old ones and two operands.
pub(crate) type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

#[derive(Default)]
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// What each slot holds when a thread starts.
    pub slots: Vec<Initial>,
    /// The step at each label.
    pub labels: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Initial {
    Unwritten,
    Constant(u64),
    ThreadId(usize),
    BlockSize(usize),
    BlockId(usize),
    GridSize(usize),
}

pub(crate) struct Step {
    /// A predicate, and the value at which the step runs.
    pub guard: Option<(Slot, bool)>,
    pub action: Action,
    pub line: u32,
}

pub(crate) enum Action {
    /// `mask` covers the width of the register that is written.
    Compute {
        to: Slot,
        mask: u64,
        from: [Slot; 3],
        function: Lanewise,
    },
    Load {
        to: Slot,
        mask: u64,
        access: Access,
    },
    Store {
        from: Slot,
        access: Access,
    },
    Atomic {
        to: Option<Slot>,
        from: [Slot; 2],
        access: Access,
        update: Update,
    },
    Branch {
        label: usize,
    },
    /// With a vote, the second predicate's disjunction over the block goes to the first.
    Barrier {
        vote: Option<(Slot, Slot)>,
    },
    /// Computes each thread's result from all of the warp's operands. `members` holds the mask of the
    /// threads that take part, and may also name lanes that the block lacks.
    Warp {
        to: Slot,
        from: [Slot; 3],
        members: Slot,
        function: Warpwise,
    },
    /// Copies the first parameter of each pair to the second: one before the function runs, one after.
    Call {
        function: Arc<Code>,
        arguments: [CallParameter; 2],
        results: [CallParameter; 2],
    },
    Exit,
    Trap,
}

impl Action {
    pub fn needs_others(&self) -> bool {
        matches!(self, Self::Barrier { .. } | Self::Warp { .. })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub space: Space,
    pub base: Slot,
    pub offset: u64,
    pub ty: Ty,
    /// More than the type's size for the first part of a vector.
    pub align: u64,
    /// The bytes that the whole instruction moves, or zero for the later parts of a vector.
    pub width: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Shared,
    Local,
    Param,
    /// The `.param` variables of functions and calls. Each thread has its own, in its local memory.
    CallParam,
}

/// Where a variable of [`Space::CallParam`] lies.
#[derive(Clone, Copy)]
pub(crate) struct CallParameter {
    pub address: u64,
    pub bytes: usize,
}

/// A `.func` with one array of results and one of arguments.
#[derive(Clone)]
pub(crate) struct Function {
    pub code: Arc<Code>,
    pub results: CallParameter,
    pub arguments: CallParameter,
}
