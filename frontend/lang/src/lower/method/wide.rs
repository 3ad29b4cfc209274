//! 128-bit integers, as two 64-bit halves.

use syclone_ir::{self as ir, BinaryOp as Ir};
use syclone_syntax::{BinaryOp as Op, UnaryOp};

use crate::data::{Flat, Primitive, Type};
use crate::library::{function, wide, wide_methods};
use crate::lower::builder::Scalar;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, operator};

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

/// The halves, if the value is a 128-bit integer.
pub(in crate::lower) fn of(cx: &mut Lowering, value: &Value) -> Flow<Option<Wide>> {
    let is_record = matches!(value, Value::Compound(..) | Value::Shared(_) | Value::Exclusive(_));
    let Some(signed) = is_record.then(|| pointee_type(value)?.wide_sign()).flatten() else {
        return Ok(None);
    };
    halves(cx, value, signed).map(Some)
}

fn halves(cx: &mut Lowering, value: &Value, signed: bool) -> Flow<Wide> {
    let mut halves = Vec::new();
    cx.flatten(value, &mut halves)?;
    Ok(Wide { low: halves[0], high: halves[1], signed })
}

pub(in crate::lower) fn unary(cx: &mut Lowering, op: UnaryOp, a: Wide) -> Flow<Value> {
    if op == UnaryOp::Not {
        return Ok(Wide { low: cx.ir.not(a.low), high: cx.ir.not(a.high), ..a }.into());
    }
    let zero = cx.ir.usize(0);
    binary(cx, Op::Sub, Wide { low: zero, high: zero, ..a }, &a.into())
}

pub(in crate::lower) fn binary(cx: &mut Lowering, op: Op, a: Wide, right: &Value) -> Flow<Value> {
    let signed = cx.ir.bool(a.signed).into();
    if op.shifts() {
        let amount = operator::cast(cx, right, &u32::data_type())?;
        let shift =
            if op == Op::Shl { function!(wide::shift_left) } else { function!(wide::shift_right) };
        let result = call::library(cx, shift, vec![a.into(), amount, signed])?;
        return halves(cx, &result, a.signed).map(Value::from);
    }
    let b = halves(cx, right, a.signed)?;
    let (low, high) = match op {
        Op::BitAnd | Op::BitOr | Op::BitXor => {
            (operator::scalar_op(cx, op, a.low, b.low), operator::scalar_op(cx, op, a.high, b.high))
        }
        Op::Add | Op::Sub => {
            let (low, high) = (
                operator::scalar_op(cx, op, a.low, b.low),
                operator::scalar_op(cx, op, a.high, b.high),
            );
            let carries = cx.ir.relation(if op == Op::Add { Op::Lt } else { Op::Gt }, low, a.low);
            let carry = cx.ir.cast_scalar(carries, Primitive::USIZE);
            (low, operator::scalar_op(cx, op, high, carry))
        }
        Op::Mul => {
            let high = cx.ir.binary(Ir::UMulHigh, a.low, b.low);
            let high = cx.ir.scale_add(a.low, b.high, high);
            (cx.ir.binary(Ir::Mul, a.low, b.low), cx.ir.scale_add(a.high, b.low, high))
        }
        Op::Div | Op::Rem => {
            let faults = call::library(
                cx,
                function!(wide::division_faults),
                vec![a.into(), b.into(), signed.clone()],
            )?;
            let faults = halves(cx, &faults, false)?;
            operator::check_division(cx, op, faults.low, faults.high);
            let both =
                call::library(cx, function!(wide::divide), vec![a.into(), b.into(), signed])?;
            let result = cx.parts(&both)?.swap_remove(usize::from(op == Op::Rem));
            return halves(cx, &result, a.signed).map(Value::from);
        }
        _ => {
            let by_high = cx.ir.relation(op, a.high.signed(a.signed), b.high.signed(a.signed));
            let (ties, by_low) =
                (cx.ir.relation(Op::Eq, a.high, b.high), cx.ir.relation(op, a.low, b.low));
            return Ok(cx.ir.select(ties, by_low, by_high).into());
        }
    };
    Ok(Wide { low, high, ..a }.into())
}

pub(super) fn method(cx: &mut Lowering, a: Wide, name: &str, rest: &[Value]) -> Flow<Value> {
    match (name, rest) {
        ("wrapping_neg", _) => unary(cx, UnaryOp::Neg, a),
        ("wrapping_add", [b]) => binary(cx, Op::Add, a, b),
        ("wrapping_sub", [b]) => binary(cx, Op::Sub, a, b),
        ("wrapping_mul", [b]) => binary(cx, Op::Mul, a, b),
        ("min" | "max", [b]) => {
            let keeps = binary(cx, if name == "min" { Op::Le } else { Op::Ge }, a, b)?;
            let keeps = cx.scalar(&keeps)?;
            cx.choose(keeps, &a.into(), b)
        }
        ("wrapping_shl", [amount]) => binary(cx, Op::Shl, a, amount),
        ("wrapping_shr", [amount]) => binary(cx, Op::Shr, a, amount),
        ("to_le_bytes" | "to_ne_bytes" | "to_be_bytes", _) => {
            Ok(super::bytes::split(cx, &[a.low, a.high], name == "to_be_bytes"))
        }
        _ => {
            let Some(function) = wide_methods::find(name.trim_start_matches("unsigned_")) else {
                return cx.no_method(name);
            };
            let arguments =
                [Wide { signed: false, ..a }.into()].into_iter().chain(rest.iter().cloned());
            let result = call::library(cx, function, arguments.collect())?;
            let signed = a.signed && name != "unsigned_abs";
            Ok(of(cx, &result)?.map_or(result, |bits| Wide { signed, ..bits }.into()))
        }
    }
}

pub(in crate::lower) fn cast_from_wide(cx: &mut Lowering, a: Wide, ty: &Type) -> Flow<Value> {
    let to = match ty {
        Type::Primitive(to) if to.ir.is_float() => to.ir,
        Type::Primitive(to) => return Ok(cx.ir.cast_scalar(a.low, *to).into()),
        _ => return Ok(Wide { signed: ty.wide_sign() == Some(true), ..a }.into()),
    };
    let convert = if to == ir::Type::F32 {
        function!(wide::to_float<f32>)
    } else {
        function!(wide::to_float<f64>)
    };
    let signed = cx.ir.bool(a.signed);
    call::library(cx, convert, vec![a.into(), signed.into()])
}

pub(in crate::lower) fn cast_to_wide(cx: &mut Lowering, a: Scalar, ty: &Type) -> Flow<Value> {
    let Some(signed) = ty.wide_sign() else { return cx.unsupported("this cast") };
    if a.ty.ir.is_float() {
        let convert = if a.ty.ir == ir::Type::F32 {
            function!(wide::from_float<f32>)
        } else {
            function!(wide::from_float<f64>)
        };
        let sign = cx.ir.bool(signed);
        let result = call::library(cx, convert, vec![a.into(), sign.into()])?;
        return halves(cx, &result, signed).map(Value::from);
    }
    let low = cx.ir.cast_scalar(a, Primitive::USIZE);
    let high = if a.ty.signed { cx.ir.with(Ir::SShr, low, 63) } else { cx.ir.usize(0) };
    Ok(Wide { low, high, signed }.into())
}
