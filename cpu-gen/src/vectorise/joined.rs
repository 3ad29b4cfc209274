//! Short rows, run as one long one so that no lane is idle.
//!
//! Lanes count through a whole plane. An index that runs on from row to row is the same sum with
//! that count for `x` and zero for `y`, and so stays consecutive. Other uses divide by the width.

use syclone_ir::{Axis, BinaryOp, Builtin, Conversion, Handle, Kernel, Op, Type, Value};

use super::Vectoriser;
use crate::profile::MAX_LANES;
use crate::simd::Form;
use crate::slopes::{Slope, Slopes};
use crate::vector::Val;
use crate::{HUGE, MOST_JOINED_WIDTH, Order};

/// The precision of the reciprocal that lanes multiply by. It divides exactly, and in 32 bits.
const LANE_BITS: u64 = 25;
const _: () = assert!((MOST_JOINED_WIDTH + MAX_LANES as u64) * MOST_JOINED_WIDTH <= 1 << LANE_BITS);
const _: () = assert!((MAX_LANES as u64) << LANE_BITS <= u32::MAX as u64);

pub struct Joined {
    width: Val,
    /// `u64::MAX / width`. For a small `n`, the high half of its product with `n + 1` is `n / width`.
    reciprocal: Val,
}

/// The slopes that run on in an order. Its bits count through the kernel as it was before any access moved.
pub(super) fn running_on(kernel: &Kernel, order: Order) -> Vec<Slope> {
    let Order::Joined(bits) = order else { return Vec::new() };
    let slopes = (0..).zip(Slopes::of(kernel).of_indices);
    slopes.filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, slope)| slope).collect()
}

pub(super) fn join_rows(cx: &mut Vectoriser<'_>) {
    let (width, all) = (cx.simd.argument(Axis::X as usize, Type::I64), cx.simd.b.word(u64::MAX));
    cx.simd.b.assume(width, MOST_JOINED_WIDTH, 1);
    let reciprocal = cx.simd.b.binary(BinaryOp::UDiv, all, width);
    cx.joined = Some(Joined { width, reciprocal });
}

/// The id of each lane along `x` or `y`, if rows are joined.
pub(super) fn id(cx: &mut Vectoriser<'_>, axis: Axis) -> Option<Form> {
    use BinaryOp::*;
    let &Joined { width, reciprocal, .. } = cx.joined.as_ref().filter(|_| axis != Axis::Z)?;
    let (b, first) = (&mut cx.simd.b, cx.items.id[0]);
    let after = b.with(Add, first, 1);
    let row = b.binary(UMulHigh, after, reciprocal);
    b.assume(row, HUGE, 1);
    let before = b.binary(Mul, row, width);
    let (place, coarse) = (b.binary(Sub, first, before), b.with(UShr, reciprocal, 64 - LANE_BITS));
    let [row, place, width, coarse] =
        [row, place, width, coarse].map(|val| b.resize(Conversion::Truncate, val, Type::I32));
    let (after, shift) = (b.with(Add, place, 1), b.like(place, LANE_BITS));

    let (place, after) = (cx.simd.affine(place, 1), cx.simd.affine(after, 1));
    let scaled = cx.binary(Mul, Type::I32, after, Form::Uniform(coarse));
    let rows = cx.binary(UShr, Type::I32, scaled, Form::Uniform(shift));
    let id = if axis == Axis::X {
        let passed = cx.binary(Mul, Type::I32, rows, Form::Uniform(width));
        cx.binary(Sub, Type::I32, place, passed)
    } else {
        cx.binary(Add, Type::I32, rows, Form::Uniform(row))
    };
    let id = if let Form::Vector { regs, .. } = id { Form::vector(regs) } else { id };
    Some(cx.simd.convert(Conversion::ZeroExtend, Type::I32, Type::I64, id))
}

/// The form of an address's index.
pub(super) fn index_form(cx: &mut Vectoriser<'_>, index: Value) -> Form {
    if cx.running_on.contains(&cx.facts.slopes.get(index)) {
        along_plane(cx, index)
    } else {
        cx.form(index)
    }
}

fn along_plane(cx: &mut Vectoriser<'_>, value: Value) -> Form {
    let is_level = cx.facts.slopes.get(value) == Slope::LEVEL;
    match cx.facts.values[value.index()].op.filter(|_| !is_level) {
        Some(Op::Builtin(Builtin::GlobalId, Axis::X)) => cx.simd.affine(cx.items.id[0], 1),
        Some(Op::Builtin(Builtin::GlobalId, Axis::Y)) => Form::Uniform(cx.simd.b.word(0)),
        Some(Op::Convert(how, a)) => {
            let form = along_plane(cx, a);
            cx.simd.convert(how, cx.ty(a), cx.ty(value), form)
        }
        Some(Op::Binary(op, a, b)) => {
            let (a, b) = (along_plane(cx, a), along_plane(cx, b));
            cx.binary(op, cx.ty(value), a, b)
        }
        _ => cx.form(value),
    }
}
