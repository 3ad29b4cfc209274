//! What a piece of code reads and writes, for where we run it at another time than Rust would.

use syclone_ir::{self as ir, Instruction, Op};

use super::builder::IrBuilder;
use super::{Flow, Lowering};

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Var(ir::Var),
    Memory(ir::MemoryId),
}

/// The accesses that other code could notice.
#[derive(Default)]
pub(super) struct Effects {
    reads: Vec<Storage>,
    writes: Vec<Storage>,
}

/// Where a piece of code starts: the number of each thing that is older.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    statements: usize,
    vars: usize,
    memories: usize,
}

impl Effects {
    pub(super) fn changes_anything(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Whether it writes anything that `other` uses.
    pub(super) fn disturbs(&self, other: &Self) -> bool {
        self.writes.iter().any(|at| other.reads.contains(at) || other.writes.contains(at))
    }
}

/// Runs `inside`, and tells what it does to anything but its own temporaries.
pub(super) fn observe<T>(
    cx: &mut Lowering,
    inside: &mut dyn FnMut(&mut Lowering) -> Flow<T>,
) -> Flow<(T, Effects)> {
    let mark = cx.ir.mark();
    inside(cx).map(|result| (result, cx.ir.effects_since(mark)))
}

impl IrBuilder {
    pub(super) fn mark(&self) -> Mark {
        Mark {
            statements: self.block.len(),
            vars: self.kernel.vars.len(),
            memories: self.kernel.memories.len(),
        }
    }

    /// The mark must be one in the current block.
    pub(super) fn effects_since(&self, mark: Mark) -> Effects {
        let Mark { statements, vars, memories } = mark;
        let mut effects = Effects::default();
        ir::walk(&self.block[statements..], &mut |statement| {
            let (list, storage) = match statement.instruction {
                Instruction::Set(var, _) => (&mut effects.writes, Storage::Var(var)),
                Instruction::Let(_, Op::Get(var)) => (&mut effects.reads, Storage::Var(var)),
                Instruction::Store(at, _) | Instruction::Let(_, Op::Atomic(_, at, _)) => {
                    (&mut effects.writes, Storage::Memory(at.memory))
                }
                Instruction::Let(_, Op::Load(at)) => {
                    (&mut effects.reads, Storage::Memory(at.memory))
                }
                _ => return,
            };
            let is_outer = match storage {
                Storage::Var(var) => (var.0 as usize) < vars,
                Storage::Memory(id) => {
                    (id.0 as usize) < memories || self.kernel.memories[id].space.is_argument()
                }
            };
            list.extend(is_outer.then_some(storage));
        });
        effects
    }
}
