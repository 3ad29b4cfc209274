//! What a piece of code reads and writes, for where we run it at another time than Rust would.

use syclone_ir::{self as ir, Instruction, Op};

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

impl Effects {
    pub(super) fn changes_anything(&self) -> bool {
        !self.writes.is_empty()
    }

    /// Whether it matters which of the two runs first.
    pub(super) fn conflict(&self, other: &Self) -> bool {
        let disturbs = |a: &Self, b: &Self| {
            a.writes.iter().any(|written| b.reads.contains(written) || b.writes.contains(written))
        };
        disturbs(self, other) || disturbs(other, self)
    }
}

impl Lowering {
    /// Runs `inside`, and tells what it does to anything but its own temporaries.
    pub(super) fn observe<T>(
        &mut self,
        inside: &mut dyn FnMut(&mut Self) -> Flow<T>,
    ) -> Flow<(T, Effects)> {
        let (start, vars, memories) =
            (self.block.len(), self.kernel.vars.len(), self.kernel.memories.len());
        let result = inside(self)?;
        let mut effects = Effects::default();
        ir::walk(&self.block[start..], &mut |statement| {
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
        Ok((result, effects))
    }
}
