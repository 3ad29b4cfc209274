//! Walks over statements, and uniform access to their operands.
//!
//! Visitors are `dyn`, or a user's build would optimise a copy of each walk for each of them.

use crate::{
    Address, Arena, AtomicOp, BinaryOp, Block, Instruction, Kernel, Label, MemoryId, Op, Statement,
    SubGroupOp, Team, Value,
};

/// Calls `visit` on every statement in order, each before those that it holds.
pub fn walk<'a>(block: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.instruction.blocks().for_each(|inner| walk(inner, visit));
    }
}

/// Like [`walk`]. The blocks entered are those that `visit` leaves in the statement.
pub fn walk_mut(block: &mut [Statement], visit: &mut dyn FnMut(&mut Statement)) {
    for statement in block {
        visit(statement);
        statement.instruction.blocks_mut().for_each(|inner| walk_mut(inner, visit));
    }
}

fn holds_in(block: &[Statement], test: &dyn Fn(&Instruction) -> bool) -> bool {
    block.iter().any(|statement| statement.instruction.contains(test))
}

/// The number of statements in a block, with those that they hold.
pub(crate) fn size(block: &[Statement]) -> usize {
    let mut count = 0;
    walk(block, &mut |_| count += 1);
    count
}

macro_rules! each {
    ($visit:ident: $($operand:ident),*) => {{ $($visit($operand);)* }};
}

/// The one list of an operation's operands, for shared and for mutable references.
macro_rules! op_operands {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Constant(_) | Op::Param(_) | Op::Builtin(..) | Op::Get(_) => {}
            Op::Unary(_, a) | Op::Convert(_, a) | Op::GroupAny(a) => $visit(a),
            Op::SubGroup(SubGroupOp::Any(a) | SubGroupOp::Reduce(_, a) | SubGroupOp::Scan(_, a)) => {
                $visit(a)
            }
            Op::SubGroup(SubGroupOp::Shuffle(_, a, b)) => each!($visit: a, b),
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => each!($visit: a, b),
            Op::MulAdd(a, b, c) | Op::Select(a, b, c) => each!($visit: a, b, c),
            Op::Load(Address { index, .. }) | Op::VolatileLoad(Address { index, .. }) => {
                $visit(index)
            }
            Op::Atomic(action, Address { index, .. }, _) => {
                $visit(index);
                match action {
                    AtomicOp::Load => {}
                    AtomicOp::Swap(a) | AtomicOp::Update(_, a) => $visit(a),
                    AtomicOp::CompareExchange(a, b) => each!($visit: a, b),
                }
            }
        }
    };
}

/// The same for instructions.
macro_rules! instruction_operands {
    ($instruction:expr, $visit:ident) => {
        match $instruction {
            Instruction::Let(_, op) => op_operands!(op, $visit),
            Instruction::Set(_, value)
            | Instruction::If { condition: value, .. }
            | Instruction::For { count: value, .. } => $visit(value),
            Instruction::Store(Address { index, .. }, value) => {
                each!($visit: index, value)
            }
            Instruction::WideLoad(Address { index, .. }, _) => $visit(index),
            Instruction::WideStore(Address { index: first, .. }, values)
            | Instruction::Check { condition: first, values, .. } => {
                $visit(first);
                for value in values {
                    $visit(value);
                }
            }
            Instruction::Call { arguments: values, .. } | Instruction::Return(values) => {
                for value in values {
                    $visit(value);
                }
            }
            Instruction::Scope { .. }
            | Instruction::Loop { .. }
            | Instruction::Break(_)
            | Instruction::Barrier(_)
            | Instruction::Fence(_) => {}
        }
    };
}

impl BinaryOp {
    /// Whether it is an integer division or remainder, which needs a checked divisor.
    pub const fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }

    /// Whether it works on floats.
    pub fn is_float(self) -> bool {
        matches!(
            self.strict(),
            Self::FAdd
                | Self::FSub
                | Self::FMul
                | Self::FDiv
                | Self::FMin
                | Self::FMax
                | Self::EstimateOr
        )
    }
}

impl Op {
    /// Calls `visit` on each value that it reads.
    pub fn operands(&self, mut visit: impl FnMut(Value)) {
        self.visit_operands(&mut visit);
    }

    fn visit_operands(&self, visit: &mut dyn FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        op_operands!(self, visit);
    }

    /// Lets `visit` replace each value that it reads.
    pub fn operands_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.visit_operands_mut(&mut visit);
    }

    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        op_operands!(self, visit);
    }

    /// The memory that it accesses.
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Load(at) | Self::VolatileLoad(at) | Self::Atomic(_, at, _) => Some(at),
            _ => None,
        }
    }

    /// Whether it must run even if its result is unused.
    pub const fn has_effect(&self) -> bool {
        matches!(self, Self::Atomic(..) | Self::GroupAny(_) | Self::SubGroup(_))
    }

    /// Whether it depends on its operands alone and is harmless for any of them, so that it may
    /// run earlier, or where it would not have run.
    pub const fn is_speculatable(&self) -> bool {
        match self {
            Self::Binary(op, ..) => !op.is_division(),
            Self::Get(_) | Self::Load(_) | Self::VolatileLoad(_) => false,
            _ => !self.has_effect(),
        }
    }
}

impl Instruction {
    /// Calls `visit` on each value that it reads itself, without those of its blocks.
    pub fn operands(&self, mut visit: impl FnMut(Value)) {
        self.visit_operands(&mut visit);
    }

    fn visit_operands(&self, visit: &mut dyn FnMut(Value)) {
        let mut visit = |value: &Value| visit(*value);
        instruction_operands!(self, visit);
    }

    /// Lets `visit` replace each value that it reads itself.
    pub fn operands_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        self.visit_operands_mut(&mut visit);
    }

    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        instruction_operands!(self, visit);
    }

    /// The blocks that it holds.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = &Block> {
        let (first, second) = match self {
            Self::If { then, otherwise, .. } => (Some(then), Some(otherwise)),
            Self::Scope { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => {
                (Some(body), None)
            }
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The blocks that it holds.
    pub fn blocks_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut Block> {
        let (first, second) = match self {
            Self::If { then, otherwise, .. } => (Some(then), Some(otherwise)),
            Self::Scope { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => {
                (Some(body), None)
            }
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The values that it defines for the rest of its block.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(value, _) => std::slice::from_ref(value),
            Self::Call { results, .. } | Self::WideLoad(_, results) => results,
            _ => &[],
        }
    }

    /// Whether its body may run more than once.
    pub const fn is_loop(&self) -> bool {
        matches!(self, Self::Loop { .. } | Self::For { .. })
    }

    /// The label that it declares.
    pub const fn label(&self) -> Option<Label> {
        match self {
            Self::Scope { label, .. } | Self::Loop { label, .. } | Self::For { label, .. } => {
                Some(*label)
            }
            _ => None,
        }
    }

    /// The memory that it accesses.
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Let(_, op) => op.address(),
            Self::Store(at, _) | Self::WideLoad(at, _) | Self::WideStore(at, _) => Some(at),
            _ => None,
        }
    }

    /// The memory that it accesses, and the value that it loads or stores.
    pub fn access(&self) -> Option<(&Address, Value)> {
        match self {
            Self::Let(value, _) | Self::Store(_, value) => Some((self.address()?, *value)),
            _ => None,
        }
    }

    /// The memory that it accesses.
    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Let(_, Op::Load(at) | Op::VolatileLoad(at) | Op::Atomic(_, at, _))
            | Self::Store(at, _) => Some(at),
            _ => None,
        }
    }

    /// The items that must reach it together, if it is a collective.
    pub const fn team(&self) -> Option<Team> {
        match self {
            Self::Barrier(_) | Self::Let(_, Op::GroupAny(_)) => Some(Team::WorkGroup),
            Self::Let(_, Op::SubGroup(_)) => Some(Team::SubGroup),
            _ => None,
        }
    }

    /// Whether it waits for other items.
    pub const fn is_collective(&self) -> bool {
        self.team().is_some()
    }

    /// Whether it is a barrier or a vote, which the whole group must reach.
    pub const fn joins_group(&self) -> bool {
        matches!(self.team(), Some(Team::WorkGroup))
    }

    /// Whether it is an operation of a sub-group.
    pub const fn joins_sub_group(&self) -> bool {
        matches!(self.team(), Some(Team::SubGroup))
    }

    /// Whether `test` holds for it, or for any instruction inside it.
    pub fn contains(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.blocks().any(|block| holds_in(block, test))
    }
}

/// What a kernel's code does with a memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// A load or an atomic reads it.
    pub read: bool,
    /// A store or an atomic may change it.
    pub written: bool,
    /// An atomic accesses it.
    pub atomic: bool,
}

impl Kernel {
    /// What the code does with each memory.
    pub fn memory_uses(&self) -> Arena<MemoryId, MemoryUse> {
        let mut uses = self.memories.table(MemoryUse::default());
        walk(&self.body, &mut |statement| match &statement.instruction {
            Instruction::Store(at, _) | Instruction::WideStore(at, _) => {
                uses[at.memory].written = true
            }
            Instruction::Let(_, Op::Load(at) | Op::VolatileLoad(at))
            | Instruction::WideLoad(at, _) => uses[at.memory].read = true,
            Instruction::Let(_, Op::Atomic(action, at, _)) => {
                let written = uses[at.memory].written || *action != AtomicOp::Load;
                uses[at.memory] = MemoryUse { read: true, written, atomic: true };
            }
            _ => {}
        });
        uses
    }

    /// The operation that defines each value. The indices of loops and the results of calls have none.
    pub fn definitions(&self) -> Arena<Value, Option<Op>> {
        let mut definitions = self.values.table(None);
        walk(&self.body, &mut |statement| {
            if let Instruction::Let(value, op) = statement.instruction {
                definitions[value] = Some(op);
            }
        });
        definitions
    }

    /// The number of checks in the code.
    pub fn check_count(&self) -> usize {
        let mut count = 0;
        walk(&self.body, &mut |statement| {
            count += usize::from(matches!(statement.instruction, Instruction::Check { .. }))
        });
        count
    }

    /// Whether `test` holds for any instruction.
    pub fn contains(&self, test: impl Fn(&Instruction) -> bool) -> bool {
        holds_in(&self.body, &test)
    }
}
