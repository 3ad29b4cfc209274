//! The methods of atomic elements.

use syclone_ir::{self as ir, AtomicOp, BinaryOp, Comparison, Op, Ordering};

use super::option;
use crate::data::{Primitive, Type};
use crate::describe::words_of;
use crate::lower::builder::Scalar;
use crate::lower::place::Place;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, call};
use crate::memory::Ordered;

/// An ordering that is not a constant counts as the strongest.
pub(super) fn memory_order(cx: &mut Lowering, order: &Value) -> Flow<Ordering> {
    let tag = cx.parts(order)?.swap_remove(0);
    let tag = cx.scalar(&tag)?;
    let all = [Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel];
    Ok(cx.ir.known(tag).and_then(|tag| all.get(tag as usize).copied()).unwrap_or(Ordering::SeqCst))
}

pub(super) fn check_order(cx: &mut Lowering, operation: Ordered, order: &Value) -> Flow<()> {
    let tag = cx.parts(order)?.swap_remove(0);
    let tag = cx.scalar(&tag)?;
    for (forbidden, message) in operation.forbidden() {
        let is_forbidden = cx.ir.is(tag, words_of(forbidden)[0] as i64);
        let is_allowed = cx.ir.not(is_forbidden);
        cx.check(is_allowed, message, &[]);
    }
    Ok(())
}

/// The one ordering of the IR's operation, which is as strong as each that the method is given.
fn operation_order(cx: &mut Lowering, name: &str, rest: &[Value]) -> Flow<Ordering> {
    let (success, failure) = match (name, rest) {
        ("fetch_update", [set, fetch, _]) => {
            check_order(cx, Ordered::Load, fetch).map(|()| (set, fetch))?
        }
        (_, [_, _, success, failure]) => {
            check_order(cx, Ordered::Failure, failure).map(|()| (success, failure))?
        }
        ("load", [order]) => check_order(cx, Ordered::Load, order).map(|()| (order, order))?,
        ("store", [_, order]) => check_order(cx, Ordered::Store, order).map(|()| (order, order))?,
        _ => return memory_order(cx, &rest[rest.len() - 1]),
    };
    Ok(match (memory_order(cx, success)?, memory_order(cx, failure)?) {
        (Ordering::Relaxed, failure) | (_, failure @ Ordering::SeqCst) => failure,
        (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
        (success, _) => success,
    })
}

pub(super) fn method(
    cx: &mut Lowering,
    element: &Place,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    if let Some(choice) = element.choice() {
        return cx.with_chosen(choice, &mut |cx, option| method(cx, option, name, rest));
    }
    let Type::Primitive(ty) = element.ty else { return cx.no_method(name) };
    let cell = Cell { address: cx.address(element)?, order: operation_order(cx, name, rest)?, ty };
    if let ("fetch_update", [_, fetch, change]) = (name, rest) {
        let first = memory_order(cx, fetch)?;
        let (is_set, old) = retry(cx, cell, first, &mut |cx, old| {
            call::apply(cx, change, vec![old.into()]).and_then(|new| cx.payload(&new, 1))
        })?;
        return option::result(cx, is_set, old.into(), old.into());
    }
    let operands = if name.starts_with("compare_exchange") { 2 } else { rest.len() - 1 };
    let old = match (name, &cx.scalars(&rest[..operands])?[..]) {
        ("load", _) => on_bits(cx, cell, AtomicOp::Load),
        ("store" | "swap", &[new]) => {
            let new = bits_of(cx, new);
            let old = on_bits(cx, cell, AtomicOp::Swap(new.value));
            return Ok(if name == "swap" { old.into() } else { Value::UNIT });
        }
        (_, &[expected, new]) => {
            let (old, swapped) = exchange(cx, cell, expected, new);
            return option::result(cx, swapped, old.into(), old.into());
        }
        ("fetch_min" | "fetch_max", &[value]) if ty.ir.is_float() => {
            let op = if name == "fetch_min" { BinaryOp::FMin } else { BinaryOp::FMax };
            extreme(cx, cell, op, value)?
        }
        ("fetch_nand", &[value]) => always(cx, cell, &mut |cx, old| {
            let both = cx.ir.and(old, value);
            cx.ir.not(both)
        })?,
        (_, &[value]) => {
            let op = match name {
                "fetch_add" | "fetch_sub" => {
                    value.pick(BinaryOp::FAdd, BinaryOp::Add, BinaryOp::Add)
                }
                "fetch_min" => value.pick(BinaryOp::FMin, BinaryOp::SMin, BinaryOp::UMin),
                "fetch_max" => value.pick(BinaryOp::FMax, BinaryOp::SMax, BinaryOp::UMax),
                "fetch_and" => BinaryOp::And,
                "fetch_or" => BinaryOp::Or,
                _ => BinaryOp::Xor,
            };
            let value = if name == "fetch_sub" { cx.ir.negate(value) } else { value };
            cx.ir
                .define(ty, Op::Atomic(AtomicOp::Update(op, value.value), cell.address, cell.order))
        }
        _ => return cx.no_method(name),
    };
    Ok(old.into())
}

fn bits_of(cx: &mut Lowering, value: Scalar) -> Scalar {
    if value.ty.ir.is_float() { cx.ir.reinterpret(value) } else { value }
}

/// An operation that the IR has for integers alone.
fn on_bits(cx: &mut Lowering, cell: Cell, op: AtomicOp) -> Scalar {
    let old = cx.ir.define(cell.ty.as_bits(), Op::Atomic(op, cell.address, cell.order));
    if cell.ty.ir.is_float() { cx.ir.reinterpret(old) } else { old.signed(cell.ty.signed) }
}

/// The old value, and whether it was replaced.
fn exchange(cx: &mut Lowering, cell: Cell, expected: Scalar, new: Scalar) -> (Scalar, Scalar) {
    let (expected, new) = (bits_of(cx, expected), bits_of(cx, new));
    let old = on_bits(cx, cell, AtomicOp::CompareExchange(expected.value, new.value));
    let old_bits = bits_of(cx, old);
    (old, cx.ir.compare(Comparison::Eq, old_bits, expected))
}

/// An update that devices lack. It gives the old value.
fn always(
    cx: &mut Lowering,
    cell: Cell,
    change: &mut dyn FnMut(&mut Lowering, Scalar) -> Scalar,
) -> Flow<Scalar> {
    let mut change = |cx: &mut Lowering, old| Ok((cx.ir.bool(true), change(cx, old).into()));
    retry(cx, cell, Ordering::Relaxed, &mut change).map(|(_, old)| old)
}

/// A float's `fetch_min` or `fetch_max`, which gives the old value. Most items change nothing, and would
/// only contend, so they just load, unless their ordering needs a store to release.
fn extreme(cx: &mut Lowering, cell: Cell, op: BinaryOp, value: Scalar) -> Flow<Scalar> {
    if !matches!(cell.order, Ordering::Relaxed | Ordering::Acquire) {
        return always(cx, cell, &mut |cx, old| cx.ir.binary(op, old, value));
    }
    let mut change = |cx: &mut Lowering, old| {
        let new = cx.ir.binary(op, old, value);
        let (old_bits, new_bits) = (bits_of(cx, old), bits_of(cx, new));
        Ok((cx.ir.compare(Comparison::Ne, old_bits, new_bits), new.into()))
    };
    retry(cx, cell, cell.order, &mut change).map(|(_, old)| old)
}

/// A loop that some item always leaves. `change` says whether to store, and what. The result is
/// whether it did, and the old value.
fn retry(
    cx: &mut Lowering,
    cell: Cell,
    first: Ordering,
    change: &mut Change<'_>,
) -> Flow<(Scalar, Scalar)> {
    let first = on_bits(cx, Cell { order: first, ..cell }, AtomicOp::Load);
    let (seen, is_set) =
        (cx.materialise(&first.into())?, cx.allocate(Type::Primitive(Primitive::BOOL))?);
    cx.forever(&mut |cx, done| {
        let expected = cx.scalar_at(&seen)?;
        let (stores, new) = change(cx, expected)?;
        cx.store(&is_set, &stores.into())?;
        cx.jump_unless(stores, done)?;
        let new = cx.scalar(&new)?;
        let (old, swapped) = exchange(cx, cell, expected, new);
        cx.store(&seen, &old.into())?;
        cx.jump_if(swapped, done)
    })?;
    Ok((cx.scalar_at(&is_set)?, cx.scalar_at(&seen)?))
}

/// From the old value, whether to store, and what.
type Change<'a> = dyn FnMut(&mut Lowering, Scalar) -> Flow<(Scalar, Value)> + 'a;

#[derive(Clone, Copy)]
struct Cell {
    address: ir::Address,
    order: Ordering,
    ty: Primitive,
}
