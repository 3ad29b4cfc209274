//! `f16` and `bf16`: sixteen bits in a record, which compute as `f32`s and are rounded once, as in `half`.

use syclone_ir::{self as ir, BinaryOp, Conversion, Format};
use syclone_syntax::BinaryOp as Op;

use super::float;
use crate::data::{Flat, Kind, Primitive, Type};
use crate::lower::builder::Scalar;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, operator};

const BITS: Primitive = Primitive::unsigned(ir::Type::I16);
const F32: Primitive = Primitive::unsigned(ir::Type::F32);

pub(in crate::lower) fn format_of(ty: &Type) -> Option<Format> {
    if let Kind::Half(format) = ty.kind() { Some(format) } else { None }
}

fn bits(cx: &mut Lowering, value: &Value) -> Flow<Scalar> {
    let field = cx.parts(value)?.swap_remove(0);
    cx.scalar(&field)
}

/// The value as an `f32`, if it is of such a type.
pub(in crate::lower) fn widened(cx: &mut Lowering, value: &Value) -> Flow<Option<Scalar>> {
    let Some(format) = pointee_type(value).as_ref().and_then(format_of) else { return Ok(None) };
    bits(cx, value).map(|bits| Some(cx.ir.convert(Conversion::Unpack(format), bits, F32)))
}

/// `from_bits`, `from_f32` or `from`.
pub(super) fn make(
    cx: &mut Lowering,
    (ty, format): (&Type, Format),
    name: &str,
    value: &Value,
) -> Flow<Value> {
    let mut bits = cx.scalar(value)?;
    if name != "from_bits" {
        let wide = cx.ir.cast_scalar(bits, F32);
        bits = cx.ir.convert(Conversion::Pack(format), wide, BITS);
    }
    Ok(Value::Compound(ty.clone(), vec![bits.into()]))
}

pub(super) fn method(cx: &mut Lowering, value: &Value, wider: Scalar, name: &str) -> Flow<Value> {
    match name {
        "to_f32" => Ok(wider.into()),
        "to_f64" => operator::cast(cx, &wider.into(), &f64::data_type()),
        "to_bits" => bits(cx, value).map(Value::from),
        // Widening may lose the sign of a NaN.
        "is_sign_negative" | "is_sign_positive" => {
            let (bits, sign) = (bits(cx, value)?, cx.ir.bits(BITS, 1 << 15));
            Ok(cx
                .ir
                .relation(if name == "is_sign_negative" { Op::Ge } else { Op::Lt }, bits, sign)
                .into())
        }
        _ => float::method(cx, name, wider, &[]),
    }
}

/// A binary operator, if the operands are of such a type.
pub(in crate::lower) fn binary(
    cx: &mut Lowering,
    op: Op,
    left: &Value,
    right: &Value,
) -> Flow<Option<Value>> {
    let (Some(a), Some(ty)) = (widened(cx, left)?, pointee_type(left)) else { return Ok(None) };
    let (Some(b), Some(format)) = (widened(cx, right)?, format_of(&ty)) else { return Ok(None) };
    let result = operator::arithmetic(cx, op, &a.into(), &b.into())?;
    if op.compares() { Ok(result) } else { make(cx, (&ty, format), "from_f32", &result) }.map(Some)
}

/// `-value`, if it is of such a type.
pub(in crate::lower) fn negated(cx: &mut Lowering, value: &Value) -> Flow<Option<Value>> {
    let Some(ty) = pointee_type(value).filter(|ty| format_of(ty).is_some()) else {
        return Ok(None);
    };
    let (bits, sign) = (bits(cx, value)?, cx.ir.bits(BITS, 1 << 15));
    Ok(Some(Value::Compound(ty, vec![cx.ir.binary(BinaryOp::Xor, bits, sign).into()])))
}
