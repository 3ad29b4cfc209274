//! 128-bit integers, as two 64-bit halves.

use syclone_ir::{self as ir, BinaryOp as Ir};
use syclone_syntax::{BinaryOp as Op, UnaryOp};

use crate::DeviceType;
use crate::data::{Primitive, Type};
use crate::library::{function, wide};
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering};

#[derive(Clone, Copy)]
pub(in crate::lower) struct Wide {
    low: Scalar,
    high: Scalar,
    signed: bool,
}

impl From<Wide> for Value {
    fn from(Wide { low, high, signed }: Wide) -> Self {
        let ty = if signed { i128::data_type() } else { u128::data_type() };
        Self::Compound(ty, vec![low.signed(false).into(), high.signed(false).into()])
    }
}

impl Lowering {
    /// The halves, if the value is a 128-bit integer.
    pub(in crate::lower) fn wide(&mut self, value: &Value) -> Flow<Option<Wide>> {
        let is_record =
            matches!(value, Value::Compound(..) | Value::Shared(_) | Value::Exclusive(_));
        let Some(signed) = is_record.then(|| pointee_type(value)?.wide_sign()).flatten() else {
            return Ok(None);
        };
        self.halves(value, signed).map(Some)
    }

    fn halves(&mut self, value: &Value, signed: bool) -> Flow<Wide> {
        let mut halves = Vec::new();
        self.flatten(value, &mut halves)?;
        Ok(Wide { low: halves[0], high: halves[1], signed })
    }

    pub(in crate::lower) fn wide_unary(&mut self, op: UnaryOp, a: Wide) -> Flow<Value> {
        if op == UnaryOp::Not {
            return Ok(Wide { low: self.not(a.low), high: self.not(a.high), ..a }.into());
        }
        let zero = self.usize(0);
        self.wide_binary(Op::Sub, Wide { low: zero, high: zero, ..a }, &a.into())
    }

    pub(in crate::lower) fn wide_binary(&mut self, op: Op, a: Wide, right: &Value) -> Flow<Value> {
        let signed = self.bool(a.signed).into();
        if op.shifts() {
            let amount = self.cast(right, &u32::data_type())?;
            let shift = if op == Op::Shl {
                function!(wide::shift_left)
            } else {
                function!(wide::shift_right)
            };
            let result = self.library(shift, vec![a.into(), amount, signed])?;
            return self.halves(&result, a.signed).map(Value::from);
        }
        let b = self.halves(right, a.signed)?;
        let (low, high) = match op {
            Op::BitAnd | Op::BitOr | Op::BitXor => {
                (self.scalar_op(op, a.low, b.low), self.scalar_op(op, a.high, b.high))
            }
            Op::Add | Op::Sub => {
                let (low, high) =
                    (self.scalar_op(op, a.low, b.low), self.scalar_op(op, a.high, b.high));
                let carries =
                    self.relation(if op == Op::Add { Op::Lt } else { Op::Gt }, low, a.low);
                let carry = self.cast_scalar(carries, Primitive::USIZE);
                (low, self.scalar_op(op, high, carry))
            }
            Op::Mul => {
                let high = self.binary(Ir::UMulHigh, a.low, b.low);
                let high = self.scale_add(a.low, b.high, high);
                (self.binary(Ir::Mul, a.low, b.low), self.scale_add(a.high, b.low, high))
            }
            Op::Div | Op::Rem => {
                let faults = self.library(
                    function!(wide::division_faults),
                    vec![a.into(), b.into(), signed.clone()],
                )?;
                let faults = self.halves(&faults, false)?;
                self.check_division(op, faults.low, faults.high);
                let both =
                    self.library(function!(wide::divide), vec![a.into(), b.into(), signed])?;
                let result = self.parts(&both)?.swap_remove(usize::from(op == Op::Rem));
                return self.halves(&result, a.signed).map(Value::from);
            }
            _ => {
                let by_high = self.relation(op, a.high.signed(a.signed), b.high.signed(a.signed));
                let (ties, by_low) =
                    (self.relation(Op::Eq, a.high, b.high), self.relation(op, a.low, b.low));
                return Ok(self.select(ties, by_low, by_high).into());
            }
        };
        Ok(Wide { low, high, ..a }.into())
    }

    pub(super) fn wide_method(&mut self, a: Wide, name: &str, rest: &[Value]) -> Flow<Value> {
        match (name, rest) {
            ("wrapping_neg", _) => self.wide_unary(UnaryOp::Neg, a),
            ("wrapping_add", [b]) => self.wide_binary(Op::Add, a, b),
            ("wrapping_sub", [b]) => self.wide_binary(Op::Sub, a, b),
            ("wrapping_mul", [b]) => self.wide_binary(Op::Mul, a, b),
            ("min" | "max", [b]) => {
                let keeps = self.wide_binary(if name == "min" { Op::Le } else { Op::Ge }, a, b)?;
                let keeps = self.scalar(&keeps)?;
                self.choose(keeps, &a.into(), b)
            }
            _ => self.no_method(name),
        }
    }

    pub(in crate::lower) fn cast_from_wide(&mut self, a: Wide, ty: &Type) -> Flow<Value> {
        let to = match ty {
            Type::Primitive(to) if to.ir.is_float() => to.ir,
            Type::Primitive(to) => return Ok(self.cast_scalar(a.low, *to).into()),
            _ => return Ok(Wide { signed: ty.wide_sign() == Some(true), ..a }.into()),
        };
        let convert = if to == ir::Type::F32 {
            function!(wide::to_float<f32>)
        } else {
            function!(wide::to_float<f64>)
        };
        let signed = self.bool(a.signed);
        self.library(convert, vec![a.into(), signed.into()])
    }

    pub(in crate::lower) fn cast_to_wide(&mut self, a: Scalar, ty: &Type) -> Flow<Value> {
        let Some(signed) = ty.wide_sign() else { return self.unsupported("this cast") };
        if a.ty.ir.is_float() {
            let convert = if a.ty.ir == ir::Type::F32 {
                function!(wide::from_float<f32>)
            } else {
                function!(wide::from_float<f64>)
            };
            let sign = self.bool(signed);
            let result = self.library(convert, vec![a.into(), sign.into()])?;
            return self.halves(&result, signed).map(Value::from);
        }
        let low = self.cast_scalar(a, Primitive::USIZE);
        let high = if a.ty.signed { self.with(Ir::SShr, low, 63) } else { self.usize(0) };
        Ok(Wide { low, high, signed }.into())
    }
}
