//! Positions in the whole launch, from those in one piece of it.

use std::mem;

use super::layout::{Inputs, Scalar};
use crate::builder::{Builder, Emit};
use crate::{
    Axis, BinaryOp, Builtin, Comparison, Constant, Grid, Instruction, Kernel, Op, Type, walk_mut,
};

/// Rewrites the builtins, and keeps the padding of a range kernel from running.
pub(super) fn lower_grid(kernel: &mut Kernel, inputs: &mut Inputs) {
    let grid = kernel.grid;
    let mut body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    walk_mut(&mut body, &mut |statement| {
        let Instruction::Let(_, op) = &mut statement.instruction else { return };
        let Op::Builtin(builtin, axis) = *op else { return };
        let constant = |bits| Op::Constant(Constant::new(Type::I64, bits));
        let mut offset_by = |scalar| {
            let in_piece = builder.value(Type::I64, Op::Builtin(builtin, axis));
            let param = inputs.scalar(builder.kernel, scalar);
            Op::Binary(BinaryOp::Add, in_piece, builder.value(Type::I64, Op::Param(param)))
        };
        *op = match (builtin, grid) {
            _ if axis as usize >= grid.dimensions() => constant(builtin.is_range().into()),
            (Builtin::GlobalId, _) => offset_by(Scalar::FirstItem(axis)),
            (Builtin::GroupId, _) => offset_by(Scalar::FirstGroup(axis)),
            (Builtin::LocalRange, Grid::Groups { size: Some(size), .. }) => {
                constant(size[axis as usize].into())
            }
            (Builtin::GlobalRange, _) => {
                Op::Param(inputs.scalar(builder.kernel, Scalar::GlobalRange(axis)))
            }
            (Builtin::GroupRange, _) => {
                Op::Param(inputs.scalar(builder.kernel, Scalar::GroupRange(axis)))
            }
            (Builtin::LocalId | Builtin::LocalRange, _) => return,
        };
    });

    if matches!(grid, Grid::Range { .. }) {
        // CPU runtimes turn exactly this comparison into the bounds of their loop over a group.
        let mut inside = None;
        for &axis in &Axis::ALL[..grid.dimensions()] {
            let id = builder.value(Type::I64, Op::Builtin(Builtin::GlobalId, axis));
            let param = inputs.scalar(builder.kernel, Scalar::ItemsLeft(axis));
            let left = builder.value(Type::I64, Op::Param(param));
            let below = builder.compare(Comparison::ULt, id, left);
            inside =
                Some(inside.map_or(below, |others| builder.binary(BinaryOp::And, others, below)));
        }
        let inside = inside.expect("a verified grid has an axis");
        builder.when(inside, |builder| builder.block = body);
    } else {
        builder.block.append(&mut body);
    }
    builder.finish();
}
