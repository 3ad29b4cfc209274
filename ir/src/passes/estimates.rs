//! Settles each [`BinaryOp::EstimateOr`] for one device, and drops the code of the other side.

use std::mem;

use super::{dead_code, inline, may_optimise};
use crate::builder::{Builder, Emit};
use crate::{
    BinaryOp, Constant, Elementary, Instruction, Kernel, Op, Type, UnaryOp, walk, walk_mut,
};

/// Leaves no `EstimateOr` in a kernel or its functions, and no estimate unless the device has them.
pub fn settle_estimates(kernel: &mut Kernel, has_estimates: bool) {
    let mut changed = settle(kernel, has_estimates);
    for function in kernel.functions.values_mut() {
        changed |= settle(function, has_estimates);
    }
    if changed {
        inline::remove_unused_functions(kernel);
    }
}

/// Tells whether anything changed.
fn settle(kernel: &mut Kernel, has_estimates: bool) -> bool {
    let mut changed = has_estimates && multiply_by_inverse_roots(kernel);
    let mut chosen = kernel.values.table(None);
    walk(&kernel.body, &mut |statement| match statement.instruction {
        Instruction::Let(value, Op::Binary(BinaryOp::EstimateOr, estimate, accurate)) => {
            let side = if has_estimates { estimate } else { accurate };
            chosen[value] = Some(chosen[side].unwrap_or(side));
            changed = true;
        }
        // One that nothing uses has to go as well.
        Instruction::Let(_, Op::Unary(UnaryOp::Estimate(_), _)) => changed = true,
        _ => {}
    });
    if !changed {
        return false;
    }
    walk_mut(&mut kernel.body, &mut |statement| {
        statement.instruction.operands_mut(|value| *value = chosen[*value].unwrap_or(*value));
        let Instruction::Let(value, op) = &mut statement.instruction else { return };
        let is_missing = !has_estimates && matches!(op, Op::Unary(UnaryOp::Estimate(_), _));
        // Nothing needs these now, but a kernel for a debugger keeps its dead code.
        if is_missing || chosen[*value].is_some() {
            *op = Op::Constant(Constant::new(kernel.values[*value], 0));
        }
    });
    if may_optimise(kernel) {
        dead_code::remove(kernel);
    }
    true
}

/// Turns a fast `a / sqrt(x)`, which would take two estimates, into a product with one.
fn multiply_by_inverse_roots(kernel: &mut Kernel) -> bool {
    let is_root = |instruction: &Instruction| {
        matches!(instruction, Instruction::Let(_, Op::Unary(UnaryOp::FastSqrt, _)))
    };
    if !kernel.contains(is_root) {
        return false;
    }
    let (definitions, body) = (kernel.definitions(), mem::take(&mut kernel.body));
    let (mut builder, mut changed) = (Builder::new(kernel), false);
    builder.rewrite(body, &mut |builder, mut instruction| {
        if let Instruction::Let(_, op) = &mut instruction
            && let Op::Binary(BinaryOp::FastDiv, a, root) = *op
            && let Some(Op::Unary(UnaryOp::FastSqrt, x)) = definitions[root]
            && builder.ty(x) == Type::F32
        {
            let inverse = Op::Unary(UnaryOp::Estimate(Elementary::InverseSqrt), x);
            *op = match definitions[a] {
                Some(Op::Constant(a)) if a.to_f64() == 1.0 => inverse,
                _ => Op::Binary(BinaryOp::FastMul, a, builder.value(Type::F32, inverse)),
            };
            changed = true;
        }
        builder.push(instruction);
    });
    builder.finish();
    changed
}
