//! Atomics: plain accesses in local memory, and otherwise one instruction for a lane or a block.

use syclone_ir::{Address, AtomicOp, BinaryOp, Comparison, Conversion, Handle, Space, Type, Value};

use super::{load, store};
use crate::simd::{Form, identity};
use crate::vector::{Atomic, Kind, Op, Place, Val};
use crate::vectorise::{Vectoriser, lanes, memory};

pub fn atomic(cx: &mut Vectoriser<'_>, value: Value, op: AtomicOp, address: Address) -> Form {
    let ty = cx.ty(value);
    let result = cx.facts.values[value.index()].used.then_some(ty);
    // One thread runs a whole group, so nothing races with it for local memory.
    let is_local = cx.kernel.memories[address.memory].space == Space::Local;
    match op {
        AtomicOp::Load if is_local => return load::load(cx, address, ty),
        AtomicOp::Swap(new) if is_local && result.is_none() => {
            store::store(cx, address, new);
            return cx.form(new);
        }
        _ => {}
    }
    let access = memory::locate(cx, address, ty);
    let operands = match op {
        AtomicOp::Load => [Form::Uniform(access.base); 2],
        AtomicOp::Swap(a) | AtomicOp::Update(_, a) => [cx.form(a); 2],
        AtomicOp::CompareExchange(a, b) => [cx.form(a), cx.form(b)],
    };
    let update = if is_local { update_alone } else { update_atomically };
    match (op, access.index, operands[0]) {
        (AtomicOp::Load, Form::Uniform(index), _) => {
            let place = memory::element(cx, access, index);
            Form::Uniform(update(cx, op, ty, place, [index; 2]))
        }
        (AtomicOp::Update(how, _), Form::Uniform(index), operand)
            if ty.is_int() && result.is_none() =>
        {
            let (place, total) =
                (memory::element(cx, access, index), combine_lanes(cx, how, ty, operand));
            Form::Uniform(update(cx, op, ty, place, [total; 2]))
        }
        (AtomicOp::Update(how, _), Form::Uniform(index), operand)
            if !is_local && cx.simd.variant.lanes > 1 =>
        {
            let place = memory::element(cx, access, index);
            update_in_turn(cx, how, ty, place, operand)
        }
        (AtomicOp::CompareExchange(..), ..) => {
            memory::each_place(cx, access, operands, result, |cx, place, vals| {
                update(cx, op, ty, place, vals)
            })
        }
        (.., operand) => memory::each_place(cx, access, [operand], result, |cx, place, [val]| {
            update(cx, op, ty, place, [val; 2])
        }),
    }
}

/// Folds the active lanes into one operand, so that a block costs one atomic access.
fn combine_lanes(cx: &mut Vectoriser<'_>, op: BinaryOp, ty: Type, operand: Form) -> Val {
    if let (Form::Uniform(each), BinaryOp::Add) = (operand, op) {
        let count = cx.simd.b.unary(syclone_ir::UnaryOp::CountOnes, cx.mask());
        let count = cx.simd.b.resize(Conversion::ZeroExtend, count, ty);
        return cx.simd.b.binary(BinaryOp::Mul, count, each);
    }
    let (total, identity) =
        (cx.simd.accumulator(), cx.simd.b.constant(Kind::scalar(ty), identity(op, ty).bits()));
    cx.simd.b.effect(Op::Store(total, identity, ty));
    lanes::lane_by_lane(cx, [operand], None, |cx, _, [val]| accumulate(cx, op, ty, val));
    cx.simd.b.access(Op::Load(total, ty), Kind::scalar(ty))
}

/// Makes the updates of all active lanes, one after another, as one atomic step. Gives what each lane finds.
fn update_in_turn(
    cx: &mut Vectoriser<'_>,
    op: BinaryOp,
    ty: Type,
    place: Place,
    operand: Form,
) -> Form {
    let (kind, mut found) = (Kind::scalar(ty), operand);
    replace(cx, ty, place, &mut |cx, old| {
        let total = cx.simd.accumulator();
        cx.simd.b.effect(Op::Store(total, old, ty));
        found = lanes::lane_by_lane(cx, [operand], Some(ty), |cx, _, [val]| {
            accumulate(cx, op, ty, val)
        });
        cx.simd.b.access(Op::Load(total, ty), kind)
    });
    found
}

/// Adds a lane's operand to the accumulator, and gives what that held.
fn accumulate(cx: &mut Vectoriser<'_>, op: BinaryOp, ty: Type, val: Val) -> Val {
    let total = cx.simd.accumulator();
    let so_far = cx.simd.b.access(Op::Load(total, ty), Kind::scalar(ty));
    let next = cx.simd.b.binary(op, so_far, val);
    cx.simd.b.effect(Op::Store(total, next, ty));
    so_far
}

fn update_alone(
    cx: &mut Vectoriser<'_>,
    op: AtomicOp,
    ty: Type,
    place: Place,
    [a, b]: [Val; 2],
) -> Val {
    let old = cx.simd.b.access(Op::Load(place, ty), Kind::scalar(ty));
    let new = match op {
        AtomicOp::Load => return old,
        AtomicOp::Swap(_) => a,
        AtomicOp::Update(how, _) => cx.simd.b.binary(how, old, a),
        AtomicOp::CompareExchange(..) => {
            let equal = cx.simd.b.compare(Comparison::Eq, old, a);
            cx.simd.b.select(equal, b, old)
        }
    };
    cx.simd.b.effect(Op::Store(place, new, ty));
    old
}

fn update_atomically(
    cx: &mut Vectoriser<'_>,
    op: AtomicOp,
    ty: Type,
    place: Place,
    [a, b]: [Val; 2],
) -> Val {
    let kind = Kind::scalar(ty);
    let how = match op {
        AtomicOp::Load => return cx.simd.b.access(Op::Atomic(Atomic::Load, place), kind),
        AtomicOp::Swap(_) => return cx.simd.b.access(Op::Atomic(Atomic::Swap(a), place), kind),
        AtomicOp::Update(BinaryOp::Add, _) => {
            return cx.simd.b.access(Op::Atomic(Atomic::Add(a), place), kind);
        }
        AtomicOp::CompareExchange(..) => {
            return cx.simd.b.access(Op::Atomic(Atomic::CompareExchange(a, b), place), kind);
        }
        AtomicOp::Update(how, _) => how,
    };
    replace(cx, ty, place, &mut |cx, old| cx.simd.b.binary(how, old, a))
}

/// Atomically replaces what is at `place` with what `update` makes of it, and gives the old contents.
fn replace(
    cx: &mut Vectoriser<'_>,
    ty: Type,
    place: Place,
    update: &mut dyn FnMut(&mut Vectoriser<'_>, Val) -> Val,
) -> Val {
    let (kind, int) = (Kind::scalar(ty), Kind::scalar(ty).int());
    let seen = cx.simd.b.access(Op::Atomic(Atomic::Load, place), int);
    let (header, guess) = cx.simd.b.begin_loop(&[seen]);
    let old = cx.simd.b.bitcast(guess[0], kind);
    let new = update(cx, old);
    let new = cx.simd.b.bitcast(new, int);
    let seen = cx.simd.b.access(Op::Atomic(Atomic::CompareExchange(guess[0], new), place), int);
    let lost = cx.simd.b.compare(Comparison::Ne, seen, guess[0]);
    cx.simd.b.end_loop_while(lost, header, vec![seen]);
    old
}
