//! Accesses whose lanes lie anywhere: by the processor's gather and scatter, or by a load for each and blends.

use syclone_ir::{BinaryOp, Conversion, Type};

use super::Access;
use crate::simd::Form;
use crate::vector::{Bounds, Half, Kind, Op, Place, Regs, Val};
use crate::vectorise::{Vectoriser, memory};

/// Readies the lanes' offsets in their memory for [`listed_place`]. An idle lane has the memory's start, from
/// which it can read as many bytes as an active lane does.
pub(super) fn spread_offsets(cx: &mut Vectoriser<'_>, access: Access) -> Form {
    let (offsets, zero) = (memory::byte_offsets(cx, access), cx.simd.b.constant(Kind::I32, 0));
    let offsets = cx.simd.select(Type::I32, Form::Bits(cx.mask()), offsets, Form::Uniform(zero));
    cx.simd.spread(offsets, 0);
    offsets
}

pub(super) fn listed_place(cx: &mut Vectoriser<'_>, base: Val, offsets: Form, lane: u32) -> Place {
    let lane = cx.simd.b.word(lane.into());
    let offset = cx.simd.lane(offsets, 0, lane);
    cx.simd.b.place(base, offset, 1, 0, Bounds::Inside)
}

/// Loads each lane into a register of its own.
pub(super) fn collect(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Regs {
    let strided = memory::first_and_step(cx, access).filter(|_| cx.is_full());
    let offsets = spread_offsets(cx, access);
    let load = |cx: &mut Vectoriser<'_>, lane: u32| {
        let place = match strided {
            Some((first, step)) => first.after(i64::from(lane) * step),
            None => listed_place(cx, access.base, offsets, lane),
        };
        let element = cx.simd.b.access(Op::Load(place, ty), Kind::scalar(ty));
        cx.simd.b.splat(element)
    };
    let lanes = cx.simd.register_lanes(ty);
    cx.simd.first_lanes(ty).map(|first| merge_lanes(cx, first, lanes, &load)).collect()
}

/// A register that has `count` lanes from `first` on in their places.
fn merge_lanes(
    cx: &mut Vectoriser<'_>,
    first: u32,
    count: u32,
    load: &dyn Fn(&mut Vectoriser<'_>, u32) -> Val,
) -> Val {
    let half @ 1.. = count / 2 else { return load(cx, first) };
    let [low, high] = [first, first + half].map(|first| merge_lanes(cx, first, half, load));
    cx.simd.blend(high, low, &|lane| lane & i64::from(half) != 0)
}

/// An address, and the signed offsets of the lanes from it in units of a scale.
fn offsets(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> (Val, Regs, u8) {
    let scale =
        if ty.bytes() >= 4 && matches!(access.stride, 2 | 4 | 8) { access.stride } else { 1 };
    let (start, indices, scale) = match memory::first_and_step(cx, access) {
        Some((first, step)) => (first, cx.simd.ramps(Type::I32, step), 1),
        None => {
            let index = memory::narrow_index(cx, access);
            let index = memory::with_constant(cx, BinaryOp::Mul, index, access.stride / scale);
            let zero = cx.simd.b.word(0);
            (memory::element(cx, access, zero), cx.simd.regs(index), scale as u8)
        }
    };
    (cx.simd.b.address(start), indices, scale)
}

/// Stores words or pairs of them, with mask registers.
pub(super) fn scatter(cx: &mut Vectoriser<'_>, access: Access, value: Form, ty: Type) {
    let ((base, indices, scale), regs) = (offsets(cx, access, ty), cx.simd.regs(value));
    let (masks, halves) = (cx.simd.masks(Form::Bits(cx.mask()), ty), regs.len() / indices.len());
    for (at, (&reg, &mask)) in regs.iter().zip(&*masks).enumerate() {
        let place = Place { base, index: Some(indices[at / halves]), scale, offset: 0 };
        cx.simd.b.effect(Op::Scatter(place, Half::BOTH[at % halves], reg, mask));
    }
}

pub(super) fn gather(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Regs {
    let (base, indices, scale) = offsets(cx, access, ty);
    let masks = cx.simd.masks(Form::Bits(cx.mask()), ty);
    let gather = |base, index, half, mask| {
        Op::Gather(Place { base, index: Some(index), scale, offset: 0 }, half, mask)
    };
    let kind = Kind::vector(ty);
    if kind.is_wide() {
        let halves = indices.iter().flat_map(|&index| Half::BOTH.map(|half| (index, half)));
        let gathers =
            halves.zip(&*masks).map(|((index, half), &mask)| gather(base, index, half, mask));
        return gathers.map(|op| cx.simd.b.access(op, kind)).collect();
    }
    if ty.bytes() == 4 {
        return indices.zip(masks, |index, mask| {
            cx.simd.b.access(gather(base, index, Half::Low, mask), kind)
        });
    }
    // A narrow element comes with the aligned word around it, which lies on the same page.
    let (aligned, skew) =
        (cx.simd.b.with(BinaryOp::And, base, !3), cx.simd.b.with(BinaryOp::And, base, 3));
    let skew = cx.simd.b.resize(Conversion::Truncate, skew, Type::I32);
    let skew = cx.simd.b.splat(skew);
    indices.zip(masks, |index, mask| {
        let byte = cx.simd.b.binary(BinaryOp::Add, index, skew);
        let (word, within) =
            (cx.simd.b.with(BinaryOp::And, byte, !3), cx.simd.b.with(BinaryOp::And, byte, 3));
        let word = cx.simd.b.access(gather(aligned, word, Half::Low, mask), kind);
        let shift = cx.simd.b.with(BinaryOp::Shl, within, 3);
        let element = cx.simd.b.binary(BinaryOp::UShr, word, shift);
        cx.simd.b.with(BinaryOp::And, element, ty.mask())
    })
}
