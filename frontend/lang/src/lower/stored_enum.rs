//! Moves an enum with an integer `repr` to and from memory, where it has Rust's layout.

use syclone_ir::Comparison;

use super::builder::Scalar;
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering};
use crate::data::{Primitive, Tags};

/// Any bits give a valid tag, so that what a kernel copies from unwritten memory is valid on the host.
pub(super) fn tag_of(cx: &mut Lowering, tags: &Tags, discriminant: Scalar) -> Scalar {
    let mut tag = cx.ir.bits(Primitive::U32, tags.fallback() as u64);
    if tags.are_in_sequence() {
        let last = cx.ir.bits(tags.ty, tags.bits.len() as u64 - 1);
        let is_valid = cx.ir.compare(Comparison::ULe, discriminant, last);
        let own = cx.ir.cast_scalar(discriminant, Primitive::U32);
        return cx.ir.select(is_valid, own, tag);
    }
    for (own, &bits) in (0..).zip(&tags.bits) {
        let (bits, own) = (cx.ir.bits(tags.ty, bits), cx.ir.bits(Primitive::U32, own));
        let is_it = cx.ir.compare(Comparison::Eq, discriminant, bits);
        tag = cx.ir.select(is_it, own, tag);
    }
    tag
}

/// Stores the discriminant, and the fields of that variant alone.
pub(super) fn store(
    cx: &mut Lowering,
    place: &Place,
    discriminant: &Place,
    tags: &Tags,
    value: &Value,
) -> Flow<()> {
    let parts = cx.parts(value)?;
    let tag = cx.scalar(&parts[0])?;
    let mut stored = cx.ir.bits(tags.ty, 0);
    for (at, &bits) in tags.bits.iter().enumerate() {
        let (own, fields) = (cx.ir.bits(Primitive::U32, at as u64), place.part(at + 1));
        let (is_it, bits) = (cx.ir.compare(Comparison::Eq, tag, own), cx.ir.bits(tags.ty, bits));
        stored = cx.ir.select(is_it, bits, stored);
        if fields.ty.leaves() > 0 && cx.ir.known(is_it) != Some(0) {
            cx.when(is_it, &mut |cx| cx.store(&fields, &parts[at + 1]))?;
        }
    }
    cx.store(discriminant, &stored.into())
}
