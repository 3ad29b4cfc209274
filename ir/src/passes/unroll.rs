//! Runs several rounds of a loop in each trip, so that a back end sees their accesses together.

use std::mem;

use rustc_hash::FxHashMap;

use crate::builder::{Builder, Emit};
use crate::{BinaryOp, Block, Instruction, Kernel, Label, Op, Value, walk_mut};

/// Unrolls each `For` by the power of two that its label has in `factors`. A second loop runs the rounds
/// that are left. Such a loop must hold no label, break or call.
pub fn unroll_loops(kernel: &mut Kernel, factors: &FxHashMap<Label, u64>) {
    let body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    builder.rewrite(body, &mut |builder, instruction| {
        let (Some(&factor), &Instruction::For { label, index, count, ref body }) =
            (instruction.label().and_then(|label| factors.get(&label)), &instruction)
        else {
            return builder.push(instruction);
        };
        let ty = builder.ty(count);
        let [trip, late] = [(); 2].map(|()| builder.kernel.values.push(ty));
        let trips = builder.binary_with(BinaryOp::UShr, count, factor.ilog2().into());
        let unrolled = builder.nested(|builder| {
            let first = builder.binary_with(BinaryOp::Mul, trip, factor);
            for step in 0..factor {
                let round = builder.binary_with(BinaryOp::Add, first, step);
                copy_round(builder, body, index, round);
            }
        });
        builder.push(Instruction::For { label, index: trip, count: trips, body: unrolled });

        let done = builder.binary_with(BinaryOp::Mul, trips, factor);
        let count = builder.binary_with(BinaryOp::And, count, factor - 1);
        let mut rest = body.clone();
        rest.insert(0, Instruction::Let(index, Op::Binary(BinaryOp::Add, done, late)).into());
        let label = builder.label();
        builder.push(Instruction::For { label, index: late, count, body: rest });
    });
    builder.finish();
}

/// Writes `body` again with new values, and `round` for its `index`.
fn copy_round(builder: &mut Builder<'_>, body: &Block, index: Value, round: Value) {
    let (mut copy, mut renamed) = (body.clone(), FxHashMap::from_iter([(index, round)]));
    walk_mut(&mut copy, &mut |statement| {
        statement.instruction.operands_mut(|value| *value = *renamed.get(value).unwrap_or(value));
        if let Instruction::Let(value, _) = &mut statement.instruction {
            let ty = builder.ty(*value);
            let new = builder.kernel.values.push(ty);
            renamed.insert(mem::replace(value, new), new);
        }
    });
    builder.block.append(&mut copy);
}
