//! The methods of atomic elements.

use syclone_ir::{self as ir, AtomicOp, BinaryOp, Comparison, Op, Ordering};

use crate::data::{Primitive, Type};
use crate::lower::place::Place;
use crate::lower::value::{Scalar, Value};
use crate::lower::{Flow, Lowering};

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

    pub(super) fn atomic_method(
        &mut self,
        element: &Place,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        if let Some(choice) = element.choice() {
            return self.with_chosen(choice, |this, option| this.atomic_method(option, name, rest));
        }
        let Type::Primitive(ty) = element.ty else { return self.no_method(name) };
        let operands = if name.starts_with("compare_exchange") { 2 } else { rest.len() - 1 };
        let cell = Cell {
            address: self.address(element)?,
            order: self.memory_order(&rest[operands])?,
            ty,
        };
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
                return self.retry(
                    cell,
                    if name == "fetch_min" { BinaryOp::FMin } else { BinaryOp::FMax },
                    value,
                );
            }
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

    /// An update that devices lack, as a loop that some item always leaves.
    fn retry(&mut self, cell: Cell, op: BinaryOp, value: Scalar) -> Flow<Value> {
        let first = self.on_bits(Cell { order: Ordering::Relaxed, ..cell }, AtomicOp::Load);
        let seen = self.materialise(&first.into())?;
        self.forever(|this, done| {
            let expected = this.scalar_at(&seen)?;
            let new = this.binary(op, expected, value);
            let (old, swapped) = this.exchange(cell, expected, new);
            this.store(&seen, &old.into())?;
            this.jump_if(swapped, done)
        })?;
        self.load(&seen)
    }
}

#[derive(Clone, Copy)]
struct Cell {
    address: ir::Address,
    order: Ordering,
    ty: Primitive,
}
