//! Atomic updates as loops of compare-and-exchange, which every device has.

use super::FloatAdds;
use crate::builder::{Builder, Emit, replace_ops};
use crate::{
    Address, AtomicOp, BinaryOp, Comparison, Instruction, Kernel, Op, Ordering, Space, Type,
    UnaryOp, Value,
};

/// Leaves only the atomic sums of floats that a device has, and that round as other sums do.
///
/// A GPU's memory may flush denormals where its cores keep them. Only a tiny addend can show that, so those
/// take the loop even if the device has an instruction.
pub fn expand_float_adds(kernel: &mut Kernel, native: FloatAdds) {
    replace_ops(kernel, &mut |code, op, ty| {
        let Op::Atomic(AtomicOp::Update(BinaryOp::FAdd, addend), at, ordering) = op else {
            return None;
        };
        let by_loop = |code: &mut Builder<'_>| {
            let old = update_by_exchanging(code, at, ty.as_int(), ordering, &|code, bits| {
                let old = code.bitcast(bits, ty);
                let sum = code.binary(BinaryOp::FAdd, old, addend);
                code.bitcast(sum, ty.as_int())
            });
            code.bitcast(old, ty)
        };
        if !native.has(ty, code.kernel.memories[at.memory].space == Space::Local) {
            return Some(by_loop(code));
        }
        // From this power of two on, an addend absorbs any denormal, and no sum with it is one.
        let least_safe = code.float(ty, 2f64.powi(if ty == Type::F32 { -100 } else { -967 }));
        let size = code.unary(UnaryOp::FAbs, addend);
        let is_tiny = code.compare(Comparison::FLt, size, least_safe);
        Some(code.either(ty, is_tiny, by_loop, |code| code.value(ty, op)))
    });
}

/// Replaces an integer in memory with what `update` makes of it, and gives the old one.
pub(super) fn update_by_exchanging(
    code: &mut Builder<'_>,
    at: Address,
    ty: Type,
    ordering: Ordering,
    update: &dyn Fn(&mut Builder<'_>, Value) -> Value,
) -> Value {
    let (guess, label) = (code.var(ty), code.label());
    let first = code.value(ty, Op::Atomic(AtomicOp::Load, at, Ordering::Relaxed));
    code.push(Instruction::Set(guess, first));
    let body = code.nested(|code| {
        let expected = code.get(guess);
        let leave_if_expected = |code: &mut Builder<'_>, value| {
            let is_same = code.compare(Comparison::Eq, value, expected);
            code.when(is_same, |code| code.push(Instruction::Break(label)));
        };
        let new = update(code, expected);
        if ordering == Ordering::Relaxed {
            // Adding zero is common, and must not contend.
            leave_if_expected(code, new);
        }
        let exchange = AtomicOp::CompareExchange(expected, new);
        let found = code.value(ty, Op::Atomic(exchange, at, ordering));
        code.push(Instruction::Set(guess, found));
        leave_if_expected(code, found);
    });
    code.push(Instruction::Loop { label, body });
    code.get(guess)
}
