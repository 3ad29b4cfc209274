//! The methods of atomic elements.

use syclone_ir::{self as ir, AtomicOp, BinaryOp, Comparison, Op, Ordering};

use crate::data::{Primitive, Type};
use crate::describe::words_of;
use crate::lower::place::Place;
use crate::lower::value::{Scalar, Value};
use crate::lower::{Flow, Lowering};
use crate::memory::Ordered;

impl Lowering {
    /// An ordering that is not a constant counts as the strongest.
    pub(super) fn memory_order(&mut self, order: &Value) -> Flow<Ordering> {
        let tag = self.parts(order)?.swap_remove(0);
        let tag = self.scalar(&tag)?;
        let all = [Ordering::Relaxed, Ordering::Acquire, Ordering::Release, Ordering::AcqRel];
        Ok(self
            .known(tag)
            .and_then(|tag| all.get(tag as usize).copied())
            .unwrap_or(Ordering::SeqCst))
    }

    pub(super) fn check_order(&mut self, operation: Ordered, order: &Value) -> Flow<()> {
        let tag = self.parts(order)?.swap_remove(0);
        let tag = self.scalar(&tag)?;
        for (forbidden, message) in operation.forbidden() {
            let is_forbidden = self.is(tag, words_of(forbidden)[0] as i64);
            let is_allowed = self.not(is_forbidden);
            self.check(is_allowed, message, &[]);
        }
        Ok(())
    }

    /// The one ordering of the IR's operation, which is as strong as each that the method is given.
    fn operation_order(&mut self, name: &str, rest: &[Value]) -> Flow<Ordering> {
        let (success, failure) = match (name, rest) {
            ("fetch_update", [set, fetch, _]) => {
                self.check_order(Ordered::Load, fetch).map(|()| (set, fetch))?
            }
            (_, [_, _, success, failure]) => {
                self.check_order(Ordered::Failure, failure).map(|()| (success, failure))?
            }
            ("load", [order]) => self.check_order(Ordered::Load, order).map(|()| (order, order))?,
            ("store", [_, order]) => {
                self.check_order(Ordered::Store, order).map(|()| (order, order))?
            }
            _ => return self.memory_order(&rest[rest.len() - 1]),
        };
        Ok(match (self.memory_order(success)?, self.memory_order(failure)?) {
            (Ordering::Relaxed, failure) | (_, failure @ Ordering::SeqCst) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, _) => success,
        })
    }

    pub(super) fn atomic_method(
        &mut self,
        element: &Place,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        if let Some(choice) = element.choice() {
            return self
                .with_chosen(choice, &mut |this, option| this.atomic_method(option, name, rest));
        }
        let Type::Primitive(ty) = element.ty else { return self.no_method(name) };
        let cell =
            Cell { address: self.address(element)?, order: self.operation_order(name, rest)?, ty };
        if let ("fetch_update", [_, fetch, change]) = (name, rest) {
            let first = self.memory_order(fetch)?;
            let (is_set, old) = self.retry(cell, first, &mut |this, old| {
                this.apply(change, vec![old.into()]).and_then(|new| this.payload(&new, 1))
            })?;
            return self.result(is_set, old.into(), old.into());
        }
        let operands = if name.starts_with("compare_exchange") { 2 } else { rest.len() - 1 };
        let old = match (name, &self.scalars(&rest[..operands])?[..]) {
            ("load", _) => self.on_bits(cell, AtomicOp::Load),
            ("store" | "swap", &[new]) => {
                let new = self.bits_of(new);
                let old = self.on_bits(cell, AtomicOp::Swap(new.value));
                return Ok(if name == "swap" { old.into() } else { Value::UNIT });
            }
            (_, &[expected, new]) => {
                let (old, swapped) = self.exchange(cell, expected, new);
                return self.result(swapped, old.into(), old.into());
            }
            ("fetch_min" | "fetch_max", &[value]) if ty.ir.is_float() => {
                let op = if name == "fetch_min" { BinaryOp::FMin } else { BinaryOp::FMax };
                self.always(cell, &mut |this, old| this.binary(op, old, value))?
            }
            ("fetch_nand", &[value]) => self.always(cell, &mut |this, old| {
                let both = this.and(old, value);
                this.not(both)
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
                let value = if name == "fetch_sub" { self.negate(value) } else { value };
                self.define(
                    ty,
                    Op::Atomic(AtomicOp::Update(op, value.value), cell.address, cell.order),
                )
            }
            _ => return self.no_method(name),
        };
        Ok(old.into())
    }

    fn bits_of(&mut self, value: Scalar) -> Scalar {
        if value.ty.ir.is_float() { self.reinterpret(value) } else { value }
    }

    /// An operation that the IR has for integers alone.
    fn on_bits(&mut self, cell: Cell, op: AtomicOp) -> Scalar {
        let old = self.define(cell.ty.as_bits(), Op::Atomic(op, cell.address, cell.order));
        if cell.ty.ir.is_float() { self.reinterpret(old) } else { old.signed(cell.ty.signed) }
    }

    /// The old value, and whether it was replaced.
    fn exchange(&mut self, cell: Cell, expected: Scalar, new: Scalar) -> (Scalar, Scalar) {
        let (expected, new) = (self.bits_of(expected), self.bits_of(new));
        let old = self.on_bits(cell, AtomicOp::CompareExchange(expected.value, new.value));
        let old_bits = self.bits_of(old);
        (old, self.compare(Comparison::Eq, old_bits, expected))
    }

    /// An update that devices lack. It gives the old value.
    fn always(
        &mut self,
        cell: Cell,
        change: &mut dyn FnMut(&mut Self, Scalar) -> Scalar,
    ) -> Flow<Scalar> {
        let mut change = |this: &mut Self, old| Ok((this.bool(true), change(this, old).into()));
        self.retry(cell, Ordering::Relaxed, &mut change).map(|(_, old)| old)
    }

    /// A loop that some item always leaves. `change` says whether to store, and what. The result is
    /// whether it did, and the old value.
    fn retry(
        &mut self,
        cell: Cell,
        first: Ordering,
        change: &mut Change<'_>,
    ) -> Flow<(Scalar, Scalar)> {
        let first = self.on_bits(Cell { order: first, ..cell }, AtomicOp::Load);
        let (seen, is_set) =
            (self.materialise(&first.into())?, self.allocate(Type::Primitive(Primitive::BOOL))?);
        self.forever(&mut |this, done| {
            let expected = this.scalar_at(&seen)?;
            let (stores, new) = change(this, expected)?;
            this.store(&is_set, &stores.into())?;
            this.jump_unless(stores, done)?;
            let new = this.scalar(&new)?;
            let (old, swapped) = this.exchange(cell, expected, new);
            this.store(&seen, &old.into())?;
            this.jump_if(swapped, done)
        })?;
        Ok((self.scalar_at(&is_set)?, self.scalar_at(&seen)?))
    }
}

/// From the old value, whether to store, and what.
type Change<'a> = dyn FnMut(&mut Lowering, Scalar) -> Flow<(Scalar, Value)> + 'a;

#[derive(Clone, Copy)]
struct Cell {
    address: ir::Address,
    order: Ordering,
    ty: Primitive,
}
