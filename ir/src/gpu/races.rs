//! Keeps a data race from becoming an access out of bounds.
//!
//! Drivers' compilers assume that there are no races, so they may load an index once for its check
//! and again for its use.

use crate::slice::slice;
use crate::{Instruction, Kernel, Op, Space, walk_mut};

/// Makes volatile each load that can race and that feeds an address, a check or a divisor.
pub(super) fn mark_volatile(kernel: &mut Kernel) {
    let uses = kernel.memory_uses();
    let decisive = slice(kernel, |instruction, roots| {
        roots.extend(instruction.address().map(|at| at.index));
        match *instruction {
            Instruction::Check { condition, .. } => roots.push(condition),
            Instruction::Let(_, Op::Binary(op, _, divisor)) if op.is_division() => {
                roots.push(divisor)
            }
            _ => {}
        }
    });
    walk_mut(&mut kernel.body, &mut |statement| {
        if let Instruction::Let(value, Op::Load(at)) = statement.instruction {
            let space = &kernel.memories[at.memory].space;
            // Another argument or another command may write a memory that is not disjoint.
            let is_written = uses[at.memory].written || *space == Space::Global { disjoint: false };
            if decisive[value] && space.is_argument() && is_written {
                statement.instruction = Instruction::Let(value, Op::VolatileLoad(at));
            }
        }
    });
}
