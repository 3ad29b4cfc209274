//! A work-group's vote, at the price of one barrier. `OpGroupAny` is optional, and orders no memory.
//!
//! Items count the votes. One that says yes writes the count to a cell of local memory, and after
//! the barrier all compare the cell with the count, so nothing is ever cleared. Votes alternate
//! between two cells: the next vote's barrier then separates a cell's reads from its next write.

use syclone_ir::Type;

use crate::memory::Pointer;
use crate::module::{Id, Module};
use crate::spec::{MemoryAccess, Op as S, StorageClass, Word};

const COUNT: Type = Type::I64;

pub(crate) struct Ballot {
    cells: Pointer,
    count: Id,
}

impl Ballot {
    /// It is called in the entry block, which the whole group reaches.
    pub(crate) fn new(module: &mut Module) -> Self {
        let (class, cell) = (StorageClass::Workgroup, module.scalar(COUNT));
        let pointee = module.array(cell, 2);
        let ty = module.pointer(class, pointee);
        let id = module.global(S::Variable, Some(ty), &[class as Word]);
        let cells = module.cast(Pointer { id, class, pointee }, COUNT);
        for index in 0..2 {
            let (index, zero) = (module.int(COUNT, index), module.int(COUNT, 0));
            let cell = module.advance(cells, index);
            module.store(cell, COUNT, zero);
        }
        let count = module.zeroed_variable(COUNT);
        module.barrier();
        Self { cells, count }
    }

    /// Whether `condition` holds for any item of the group.
    pub(crate) fn any(&self, module: &mut Module, condition: Id) -> Id {
        let (one, earlier) = (module.int(COUNT, 1), module.op(S::Load, COUNT, [self.count]));
        let count = module.op(S::IAdd, COUNT, [earlier, one]);
        module.effect(S::Store, &[self.count, count]);
        let parity = module.op(S::BitwiseAnd, COUNT, [count, one]);
        let cell = module.advance(self.cells, parity);

        let (yes, join) = (module.id(), module.id());
        module.effect(S::BranchConditional, &[condition, yes, join]);
        module.block(yes);
        module.store(cell, COUNT, count);
        module.effect(S::Branch, &[join]);
        module.block(join);

        module.barrier();
        let latest_yes = module.load(cell, COUNT, MemoryAccess::None);
        module.op(S::IEqual, Type::Bool, [latest_yes, count])
    }
}
