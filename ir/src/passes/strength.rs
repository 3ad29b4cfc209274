//! Replaces division by constants with multiplication, narrows products, and fuses float operations where allowed.
//!
//! It runs last, since range analysis understands a division better than what replaces it.

use std::mem;

use super::{dead_code, may_optimise};
use crate::BinaryOp::{
    Add, FastAdd, FastMul, FastSub, Mul, SDiv, SRem, SShr, Sub, UDiv, UMulHigh, URem, UShr, Xor,
};
use crate::builder::{Builder, Emit};
use crate::{
    Arena, BinaryOp, Constant, Conversion, Instruction, Kernel, Op, Type, UnaryOp, Value, walk,
};

/// Fuses the fast sums that add products to a variable, in a kernel and its functions. Optimising leaves
/// those apart, since a fused operation no longer says that a back end may reorder it.
pub fn fuse_totals(kernel: &mut Kernel) {
    let fuse = |body: &mut Kernel| {
        if may_optimise(body) && reduce(body, true) {
            dead_code::remove(body);
        }
    };
    kernel.functions.values_mut().for_each(fuse);
    fuse(kernel);
}

/// Tells whether anything changed.
pub(super) fn reduce(kernel: &mut Kernel, fuses_totals: bool) -> bool {
    let definitions = kernel.definitions();
    let mut uses = kernel.values.table(0);
    walk(&kernel.body, &mut |statement| statement.instruction.operands(|value| uses[value] += 1));
    let product = |value: Value| match definitions[value] {
        Some(Op::Binary(FastMul, a, b)) if uses[value] == 1 => Some((a, b)),
        _ => None,
    };

    let (body, mut changed) = (mem::take(&mut kernel.body), false);
    let mut is_total: Arena<Value, bool> =
        definitions.iter().map(|(_, op)| matches!(op, Some(Op::Get(_)))).collect();
    let mut builder = Builder::new(kernel);
    builder.rewrite(body, &mut |builder, instruction| {
        if let Instruction::Let(value, Op::Convert(Conversion::Truncate, wide)) = instruction
            && builder.ty(value) == Type::I32
            && let Some(factors) = factors_of_high_half(wide, &definitions, builder)
        {
            let [a, b] = factors.map(|factor| builder.resize(factor, Type::I32));
            changed = true;
            return builder.push(Instruction::Let(value, Op::Binary(UMulHigh, a, b)));
        }
        let Instruction::Let(value, Op::Binary(op, a, b)) = instruction else {
            return builder.push(instruction);
        };
        if !fuses_totals && matches!(op, FastAdd | FastSub) && (is_total[a] || is_total[b]) {
            is_total[value] = true;
            return builder.push(instruction);
        }
        let ty = builder.ty(value);
        let mut negated = |value| builder.value(ty, Op::Unary(UnaryOp::FNeg, value));
        let reduced = match (op, product(a), product(b), definitions[b]) {
            (FastAdd, Some((x, y)), ..) => Op::MulAdd(x, y, b),
            (FastAdd, _, Some((x, y)), _) => Op::MulAdd(x, y, a),
            (FastSub, Some((x, y)), ..) => Op::MulAdd(x, y, negated(b)),
            (FastSub, _, Some((x, y)), _) => Op::MulAdd(negated(x), y, a),
            (SDiv | UDiv | SRem | URem, _, _, Some(Op::Constant(divisor)))
                if divisor.bits() != 0 =>
            {
                divide(builder, op, a, divisor)
            }
            _ => return builder.push(instruction),
        };
        changed = true;
        builder.push(Instruction::Let(value, reduced));
    });
    builder.finish();
    changed
}

/// The factors of `(a * b) >> 32`, if they fit 32 bits, as in a counter-based random generator.
fn factors_of_high_half(
    value: Value,
    definitions: &Arena<Value, Option<Op>>,
    builder: &mut Builder<'_>,
) -> Option<[Value; 2]> {
    let Op::Binary(UShr, product, shift) = definitions[value]? else { return None };
    let (Op::Binary(Mul, a, b), Op::Constant(shift)) = (definitions[product]?, definitions[shift]?)
    else {
        return None;
    };
    let is_wide = builder.ty(product) == Type::I64;
    let mut fits = |factor: Value| match definitions[factor] {
        Some(Op::Constant(constant)) => constant.bits() <= u32::MAX.into(),
        Some(Op::Convert(Conversion::ZeroExtend, narrow)) => builder.ty(narrow).bits() <= 32,
        _ => false,
    };
    (is_wide && shift.bits() == 32 && fits(a) && fits(b)).then_some([a, b])
}

fn divide(builder: &mut Builder<'_>, op: BinaryOp, dividend: Value, divisor: Constant) -> Op {
    let quotient = if matches!(op, UDiv | URem) {
        unsigned_quotient(builder, dividend, divisor.bits())
    } else {
        // With `sign` all ones or all zeros, `(x ^ sign) - sign` is `-x` or `x`.
        let sign = builder.binary_with(SShr, dividend, (divisor.ty().bits() - 1).into());
        let flipped = builder.binary(Xor, dividend, sign);
        let magnitude = builder.binary(Sub, flipped, sign);
        let quotient = unsigned_quotient(builder, magnitude, divisor.signed().unsigned_abs());
        let sign = if divisor.signed() < 0 { builder.not(sign) } else { sign };
        let flipped = builder.binary(Xor, quotient, sign);
        builder.binary(Sub, flipped, sign)
    };
    match op {
        UDiv | SDiv => Op::Binary(Add, quotient, builder.constant(divisor.ty(), 0)),
        _ => Op::Binary(Sub, dividend, builder.binary_with(Mul, quotient, divisor.bits())),
    }
}

/// After Granlund and Montgomery, "Division by invariant integers using multiplication".
fn unsigned_quotient(builder: &mut Builder<'_>, dividend: Value, divisor: u64) -> Value {
    let (width, shift) = (builder.ty(dividend).bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return builder.binary_with(UShr, dividend, shift.into());
    }
    let (divisor, scale) = (u128::from(divisor), 1u128 << (width + shift));
    let factor = scale.div_ceil(divisor);
    let scaled = if factor * divisor - scale <= 1 << shift {
        builder.binary_with(UMulHigh, dividend, factor as u64)
    } else {
        // The factor needs one bit more than the type has, and its top bit is added separately.
        let factor = (((2 << shift) - divisor) << width) / divisor + 1;
        let high = builder.binary_with(UMulHigh, dividend, factor as u64);
        let rest = builder.binary(Sub, dividend, high);
        let half = builder.binary_with(UShr, rest, 1);
        builder.binary(Add, high, half)
    };
    builder.binary_with(UShr, scaled, shift.into())
}
