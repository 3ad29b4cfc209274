//! Positions in the whole launch, from those in one piece of it.

use std::mem;

use rustc_hash::FxHashMap;

use super::layout::{Inputs, Scalar};
use crate::builder::{Builder, Emit};
use crate::{
    Axis, BinaryOp, Builtin, Comparison, Constant, Conversion, Grid, Instruction, Kernel, Op, Type,
    Value, walk_mut,
};

/// Rewrites the builtins, and keeps the padding of a range kernel from running.
pub(super) fn lower_grid(kernel: &mut Kernel, inputs: &mut Inputs) {
    let grid = kernel.grid;
    // GPUs take two or more instructions for each on 64 bits.
    let id_type = if kernel.has_small_range { Type::I32 } else { Type::I64 };
    let mut body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    // Each is read once, since ptxas would not see that two reads are alike.
    let mut positions = FxHashMap::default();
    let mut position = |builder: &mut Builder<'_>, builtin, axis| {
        let read = || read_as(builder, Op::Builtin(builtin, axis), id_type);
        *positions.entry((builtin, axis)).or_insert_with(read)
    };
    walk_mut(&mut body, &mut |statement| {
        let Instruction::Let(_, op) = &mut statement.instruction else { return };
        let Op::Builtin(builtin, axis) = *op else { return };
        let constant = |bits| Op::Constant(Constant::new(Type::I64, bits));
        let mut offset_by = |scalar| {
            let param = inputs.scalar(builder.kernel, scalar);
            let in_piece = position(&mut builder, builtin, axis);
            let first = read_as(&mut builder, Op::Param(param), id_type);
            let sum = Op::Binary(BinaryOp::Add, in_piece, first);
            match id_type {
                Type::I64 => sum,
                _ => Op::Convert(Conversion::ZeroExtend, builder.value(id_type, sum)),
            }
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
            let id = position(&mut builder, Builtin::GlobalId, axis);
            let param = inputs.scalar(builder.kernel, Scalar::ItemsLeft(axis));
            let left = read_as(&mut builder, Op::Param(param), id_type);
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

/// An `I64` input of the kernel, cut to `ty`.
fn read_as(builder: &mut Builder<'_>, input: Op, ty: Type) -> Value {
    let whole = builder.value(Type::I64, input);
    builder.resize(whole, ty)
}
