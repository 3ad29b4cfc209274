//! Where each lane's element lies, and the ways to reach it. No inactive lane writes, or reads outside its memory.

pub mod atomics;
pub mod caches;
pub mod fields;
mod gather;
pub mod load;
mod quads;
pub mod store;
pub mod strided;

use std::ops::Deref;

pub use caches::Reuse;
use syclone_ir::{
    Address, BinaryOp, Comparison, Constant, Conversion, Handle, MemoryId, Space, Type,
};

use super::{Vectoriser, grid, joined, lanes};
use crate::HUGE;
use crate::abi::EXTENT_WORDS;
use crate::profile::MAX_LANES;
use crate::simd::Form;
use crate::vector::{Bounds, Kind, Op, Place, Val};

/// Offsets and steps below this size leave the 32-bit arithmetic of a block exact. That includes
/// its idle lanes, which may lie a block's worth of steps beyond the memory.
const SMALL: u64 = 1 << 21;
const _: () = assert!(HUGE + (MAX_LANES as u64 + 2) * SMALL <= 1 << 31);

/// Where each lane's element lies: `base + index * stride + offset`.
#[derive(Clone, Copy)]
struct Access {
    base: Val,
    /// An `I64`, or a signed `I32`.
    index: Form,
    index_ty: Type,
    stride: u64,
    offset: i64,
    /// Whether the low 32 bits of the index say everything.
    small: bool,
}

fn base_of(cx: &mut Vectoriser<'_>, memory: MemoryId) -> Val {
    let word = cx.linkage.first_memory_word(cx.role) + memory.index();
    let scratch = cx.simd.b.pure(Op::Scratch, Kind::I64);
    match cx.kernel.memories[memory].space {
        Space::Global { .. } | Space::Constant(_) => cx.simd.argument(word, Type::I64),
        Space::Local => {
            let offset = cx.simd.argument(word, Type::I64);
            cx.simd.b.binary(BinaryOp::Add, scratch, offset)
        }
        Space::Params => {
            let arguments = cx.simd.b.pure(Op::Arguments, Kind::I64);
            cx.simd.b.with(BinaryOp::Add, arguments, 8 * EXTENT_WORDS as u64)
        }
        Space::Private { bytes } => {
            let block_bytes =
                u64::from(bytes).next_multiple_of(8) * u64::from(grid::items_in_block(cx));
            let start = cx.simd.b.with(BinaryOp::Mul, cx.items.block, block_bytes);
            let start = cx.simd.b.binary(BinaryOp::Add, scratch, start);
            cx.simd.b.with(BinaryOp::Add, start, cx.private[memory.index()])
        }
    }
}

fn locate(cx: &mut Vectoriser<'_>, address: Address, ty: Type) -> Access {
    let space = &cx.kernel.memories[address.memory].space;
    let huge = cx.simd.variant.huge && matches!(space, Space::Global { .. });
    let small = !huge && u64::from(address.offset) < SMALL;
    let narrow = cx.extended(address.index).filter(|_| small);
    let index = narrow.map_or(address.index, |(narrow, _)| narrow);
    let mut access = Access {
        base: base_of(cx, address.memory),
        index: joined::index_form(cx, index),
        index_ty: cx.ty(index),
        stride: address.stride.into(),
        offset: address.offset.into(),
        small,
    };
    if access.stride == 0 {
        (access.index, access.stride) = (cx.simd.uniform(Constant::new(access.index_ty, 0)), 1);
    }
    if is_interleaved(cx, address.memory) {
        access = interleave(cx, access, cx.facts.widest[address.memory.index()].into(), ty);
    }
    access
}

fn is_interleaved(cx: &Vectoriser<'_>, memory: MemoryId) -> bool {
    matches!(cx.kernel.memories[memory].space, Space::Private { .. })
        && grid::items_in_block(cx) > 1
}

fn with_constant(cx: &mut Vectoriser<'_>, op: BinaryOp, a: Form, bits: u64) -> Form {
    let b = cx.simd.uniform(Constant::new(Type::I32, bits));
    cx.binary(op, Type::I32, a, b)
}

fn narrow_index(cx: &mut Vectoriser<'_>, access: Access) -> Form {
    match access.index_ty {
        Type::I32 => access.index,
        wide => cx.simd.convert(Conversion::Truncate, wide, Type::I32, access.index),
    }
}

/// Each lane's bytes from the start of a small memory.
fn byte_offsets(cx: &mut Vectoriser<'_>, access: Access) -> Form {
    let index = narrow_index(cx, access);
    let bytes = with_constant(cx, BinaryOp::Mul, index, access.stride);
    with_constant(cx, BinaryOp::Add, bytes, access.offset as u64)
}

/// Private memory holds the same `granule` bytes of all lanes side by side, so that a uniform
/// index gives a contiguous access.
fn interleave(cx: &mut Vectoriser<'_>, access: Access, granule: u64, ty: Type) -> Access {
    let lanes = u64::from(cx.simd.variant.lanes);
    let byte = byte_offsets(cx, access);
    let within = if granule == ty.bytes().into() { 0 } else { granule - 1 };
    let (start, rest) = (
        with_constant(cx, BinaryOp::And, byte, !within),
        with_constant(cx, BinaryOp::And, byte, within),
    );
    let start = with_constant(cx, BinaryOp::Mul, start, lanes);
    let zero = cx.simd.b.constant(Kind::I32, 0);
    let own = cx.simd.affine(zero, granule as i64);
    let index = cx.binary(BinaryOp::Add, Type::I32, start, own);
    let index = if within == 0 { index } else { cx.binary(BinaryOp::Add, Type::I32, index, rest) };
    Access { index, index_ty: Type::I32, stride: 1, offset: 0, small: true, ..access }
}

fn element(cx: &mut Vectoriser<'_>, access: Access, index: Val) -> Place {
    let index = if access.small {
        index
    } else {
        cx.simd.b.resize(Conversion::SignExtend, index, Type::I64)
    };
    let may_be_idle = matches!(access.index, Form::Affine { .. }) && !cx.is_full();
    let bounds = if may_be_idle { Bounds::Near } else { Bounds::Inside };
    cx.simd.b.place(access.base, index, access.stride, access.offset, bounds)
}

/// The place of the first lane, and the bytes to each next one.
fn first_and_step(cx: &mut Vectoriser<'_>, access: Access) -> Option<(Place, i64)> {
    let (first, step) = access.index.linear()?;
    let bytes = step.checked_mul(access.stride as i64).filter(|b| b.unsigned_abs() < SMALL)?;
    (step >= 0 || access.small).then(|| (element(cx, access, first), bytes))
}

/// If the lanes' indices are likely to count up by one, and that would help: the access for that case, and a
/// test that they do, even in the idle lanes.
fn as_run(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Option<(Access, Val)> {
    let is_shuffled = cx.is_full()
        && cx.simd.target.has_masked_access()
        && strided::is_short(access.stride as i64, ty);
    let helps = access.stride == ty.bytes().into() || is_shuffled;
    if !(matches!(access.index, Form::Vector { regular: true, .. }) && access.small && helps) {
        return None;
    }
    let index = narrow_index(cx, access);
    let regs = cx.simd.regs(index);
    let index = Form::Affine { base: cx.simd.b.pure(Op::FirstLane(regs[0]), Kind::I32), step: 1 };
    let equal = regs.zip(cx.simd.regs(index), |a, b| cx.simd.b.compare(Comparison::Eq, a, b));
    let all = cx.simd.fold_registers(BinaryOp::And, Type::I32, equal, 1)[0];
    let bits = cx.simd.b.pure(Op::SignBits(all), Kind::I32);
    let test =
        cx.simd.b.compare_with(Comparison::Eq, bits, (1 << cx.simd.target.register_lanes()) - 1);
    Some((Access { index, index_ty: Type::I32, ..access }, test))
}

/// If the lanes are consecutive: where they start, and a test that all are active.
fn consecutive(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Option<(Place, Val)> {
    let (first, _) = first_and_step(cx, access).filter(|&(_, step)| step == ty.bytes().into())?;
    Some((first, cx.simd.b.compare_with(Comparison::Eq, cx.mask(), cx.simd.all_bits())))
}

/// The first place, if the target can reach the active lanes with masked instructions.
fn maskable(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> Option<Place> {
    let (place, step) = first_and_step(cx, access)?;
    let fits = ty.bytes() >= 4 || cx.simd.target.has_mask_registers();
    (cx.simd.target.has_masked_access() && fits && step == ty.bytes().into()).then_some(place)
}

/// The first place, if the lanes are side by side in the block's private memory. Idle ones can then be read, and
/// written back as they were.
fn private_row(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    access: Access,
    ty: Type,
) -> Option<Place> {
    if !is_interleaved(cx, memory) || cx.facts.widest[memory.index()] != ty.bytes() {
        return None;
    }
    first_and_step(cx, access)
        .filter(|&(_, step)| step == ty.bytes().into())
        .map(|(place, _)| place)
}

/// Whether some lanes may be idle, and a masked instruction reaches the others.
fn needs_and_takes_mask(cx: &mut Vectoriser<'_>, access: Access, ty: Type) -> bool {
    !cx.is_full() && maskable(cx, access, ty).is_some()
}

/// Runs `usual` if `test` holds, and otherwise `rare`.
fn usually<R: Deref<Target = [Val]> + FromIterator<Val>>(
    cx: &mut Vectoriser<'_>,
    test: Val,
    usual: impl FnOnce(&mut Vectoriser<'_>) -> R,
    rare: impl FnOnce(&mut Vectoriser<'_>) -> R,
) -> R {
    if cx.simd.b.bits(test) == Some(1) {
        return usual(cx);
    }
    let [first, second] = cx.simd.b.branch(test);
    cx.simd.b.resume(first);
    let first = (usual(cx).to_vec(), cx.simd.b.suspend());
    cx.simd.b.resume_cold(second);
    let second = (rare(cx).to_vec(), cx.simd.b.suspend());
    cx.simd.b.join(&[first, second].map(|(vals, block)| (block, vals))).into_iter().collect()
}

/// Like [`lane_by_lane`](lanes::lane_by_lane), with each lane's place and at most two operands.
fn each_place<const N: usize>(
    cx: &mut Vectoriser<'_>,
    access: Access,
    operands: [Form; N],
    result: Option<Type>,
    mut f: impl FnMut(&mut Vectoriser<'_>, Place, [Val; N]) -> Val,
) -> Form {
    let strided = first_and_step(cx, access).map(|(first, step)| (cx.simd.b.address(first), step));
    let unused = Form::Uniform(access.base);
    let [first, second] = [0, 1].map(|i| operands.get(i).copied().unwrap_or(unused));
    lanes::lane_by_lane(cx, [access.index, first, second], result, |cx, lane, vals| {
        let place = match strided {
            Some((first, step)) => cx.simd.b.place(first, lane, step as u64, 0, Bounds::Near),
            None => element(cx, access, vals[0]),
        };
        f(cx, place, std::array::from_fn(|i| vals[i + 1]))
    })
}
