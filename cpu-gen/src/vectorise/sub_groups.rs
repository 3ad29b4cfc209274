//! The operations of a sub-group that is one block, as permutations of its registers.

use syclone_ir::{
    BinaryOp, Comparison, Constant, Conversion, SUB_GROUP_SIZE, Shuffle, SubGroupOp, Type,
};

use super::Vectoriser;
use crate::simd::{Form, identity};
use crate::vector::Regs;

/// Every item of the sub-group is active, so the mask tells which lanes exist.
pub(super) fn operation(cx: &mut Vectoriser<'_>, op: SubGroupOp, ty: Type) -> Form {
    match op {
        SubGroupOp::Any(vote) => {
            let vote = cx.form(vote);
            let lanes = cx.lanes_where(vote);
            Form::Uniform(cx.simd.b.compare_with(Comparison::Ne, lanes, 0))
        }
        SubGroupOp::Shuffle(how, value, operand) => {
            let (value, operand) = (cx.form(value), cx.form(operand));
            shuffle_lanes(cx, how, value, operand)
        }
        SubGroupOp::Reduce(op, value) => {
            let value = cx.form(value);
            reduce_lanes(cx, op, ty, value)
        }
        SubGroupOp::Scan(..) => unreachable!("scans are expanded"),
    }
}

fn shuffle_lanes(cx: &mut Vectoriser<'_>, how: Shuffle, value: Form, operand: Form) -> Form {
    let last = cx.simd.uniform(Constant::new(Type::I32, (SUB_GROUP_SIZE - 1).into()));
    let operand = cx.binary(BinaryOp::And, Type::I32, operand, last);
    match (value, operand) {
        (Form::Uniform(_), _) => value,
        (_, Form::Uniform(lane)) if how == Shuffle::From && !cx.simd.variant.partial => {
            let lane = cx.simd.b.resize(Conversion::ZeroExtend, lane, Type::I64);
            cx.simd.spread(value, 0);
            Form::Uniform(cx.simd.lane(value, 0, lane))
        }
        (_, Form::Uniform(operand))
            if let (Some(operand), false) = (cx.simd.b.bits(operand), cx.simd.variant.partial) =>
        {
            let regs = cx.simd.regs(value);
            let source = |lane| how.source(lane as u32, operand as u32, SUB_GROUP_SIZE).into();
            let moved = cx.simd.first_lanes(Type::I32).map(i64::from);
            Form::vector(
                moved.map(|first| cx.simd.shuffle(&regs, &|at| source(first + at))).collect(),
            )
        }
        _ => {
            let (regs, sources) = (cx.simd.regs(value), source_lanes(cx, how, operand));
            Form::vector(sources.map(|sources| cx.simd.permute(&regs, sources)))
        }
    }
}

/// The lane that each item reads.
fn source_lanes(cx: &mut Vectoriser<'_>, how: Shuffle, operand: Form) -> Regs {
    let lanes = Form::vector(cx.simd.ramps(Type::I32, 1));
    let named = how.arithmetic().map_or(operand, |op| cx.binary(op, Type::I32, lanes, operand));
    let len = cx.simd.b.unary(syclone_ir::UnaryOp::CountOnes, cx.mask());
    let exists = cx.simd.compare(Comparison::ULt, Type::I32, named, Form::Uniform(len));
    let sources = cx.simd.select(Type::I32, exists, named, lanes);
    cx.simd.regs(sources)
}

fn reduce_lanes(cx: &mut Vectoriser<'_>, op: BinaryOp, ty: Type, mut value: Form) -> Form {
    if cx.simd.variant.partial {
        let identity = cx.simd.uniform(identity(op, ty));
        value = cx.simd.select(ty, Form::Bits(cx.mask()), value, identity);
    }
    let mut regs = cx.simd.regs(value);
    let is_ordered = matches!(op, BinaryOp::FAdd | BinaryOp::FMul);
    if is_ordered && !cx.simd.target.has_mask_registers() {
        return Form::Uniform(cx.simd.fold_in_quads(op, ty, regs));
    }
    while regs.len() > 1 {
        let halved = regs.chunks(2).map(|pair| {
            let [a, b] = [0, 1].map(|side| match is_ordered {
                true => cx.simd.shuffle(pair, &|lane| 2 * lane + side as i64),
                false => pair[side],
            });
            cx.simd.b.typed_binary(op, ty, a, b)
        });
        regs = halved.collect();
    }
    Form::Uniform(cx.simd.fold_lanes(op, ty, regs[0]))
}
