//! Keeps a run of early exits from nesting, for llvmpipe.
//!
//! Mesa turns jumps into structured branches, and puts all that follows an early exit inside one
//! more branch. llvmpipe writes past its stack of 80 of them, and each check is such an exit. An exit
//! from a loop nests nothing, so a scope with many exits becomes a loop that seems to go round.

use super::opaque::Opaque;
use crate::builder::Emit;
use crate::{Comparison, Instruction, Kernel, Param, Type, walk};

/// A scope may keep this many exits. Few scopes lie inside one another.
const FEW: usize = 8;

pub(super) fn leave_loops_instead(kernel: &mut Kernel, zero: Param) {
    let mut exits = kernel.labels.table(0);
    walk(&kernel.body, &mut |statement| {
        if let Instruction::Break(label) = statement.instruction {
            exits[label] += 1;
        }
    });
    Opaque::new(kernel, zero).replace_each(|opaque, instruction| match instruction {
        Instruction::Scope { label, mut body } if exits[label] > FEW => {
            let last = body.pop_if(|last| matches!(last.instruction, Instruction::Break(_)));
            body.extend(opaque.nested(|opaque| {
                let zero = opaque.zero(Type::I64);
                let always = opaque.compare_with(Comparison::Eq, zero, 0);
                let exit = last.map_or(Instruction::Break(label), |last| last.instruction);
                opaque.when(always, |opaque| opaque.push(exit));
            }));
            opaque.push(Instruction::Loop { label, body });
        }
        _ => opaque.push(instruction),
    });
}
