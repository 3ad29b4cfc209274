//! The methods of floats. What is not one instruction is in the math library.

use syclone_ir::{self as ir, BinaryOp, Op, UnaryOp};

use super::{estimate, order};
use crate::library::math;
use crate::lower::builder::Scalar;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, call};

pub(in crate::lower) fn method(
    cx: &mut Lowering,
    name: &str,
    a: Scalar,
    rest: &[Value],
) -> Flow<Value> {
    let result = match (name, &cx.scalars(rest)?[..]) {
        ("abs", _) => cx.ir.unary(UnaryOp::FAbs, a),
        ("sqrt", _) => cx.ir.unary(UnaryOp::Sqrt, a),
        ("floor", _) => cx.ir.unary(UnaryOp::Floor, a),
        ("ceil", _) => cx.ir.unary(UnaryOp::Ceil, a),
        ("trunc", _) => cx.ir.unary(UnaryOp::Trunc, a),
        ("round_ties_even", _) => cx.ir.unary(UnaryOp::RoundEven, a),
        ("to_bits", _) => cx.ir.reinterpret(a),
        ("mul_add", &[b, c]) => cx.ir.define(a.ty, Op::MulAdd(a.value, b.value, c.value)),
        ("copysign", &[sign]) => {
            let (magnitude, sign) = (cx.ir.unary(UnaryOp::FAbs, a), cx.ir.reinterpret(sign));
            let (magnitude, [sign_bit, _]) =
                (cx.ir.reinterpret(magnitude), cx.ir.bounds(sign.signed(true).ty));
            let sign = cx.ir.and(sign, sign_bit);
            let bits = cx.ir.or(magnitude, sign);
            cx.ir.reinterpret(bits)
        }
        ("is_sign_negative" | "is_sign_positive", _) => {
            let bits = cx.ir.reinterpret(a);
            let sign = cx.ir.with(BinaryOp::UShr, bits, i64::from(a.ty.ir.bits()) - 1);
            cx.ir.is(sign, (name == "is_sign_negative").into())
        }
        ("total_cmp", &[b]) => {
            let (a, b) = (total_order(cx, a), total_order(cx, b));
            return Ok(order::of_numbers(cx, a, b));
        }
        (_, others) => {
            let found = if a.ty.ir == ir::Type::F32 {
                math::find::<f32>(name)
            } else {
                math::find::<f64>(name)
            };
            let Some(function) = found else { return cx.no_method(name) };
            let arguments = std::iter::once(&a).chain(others).map(|&value| value.into()).collect();
            let accurate = call::library(cx, function, arguments)?;
            return estimate::offer(cx, name, a, accurate);
        }
    };
    Ok(result.into())
}

/// An integer that is ordered as `total_cmp` orders floats.
fn total_order(cx: &mut Lowering, a: Scalar) -> Scalar {
    let bits = cx.ir.reinterpret(a).signed(true);
    let sign = cx.ir.with(BinaryOp::SShr, bits, i64::from(a.ty.ir.bits()) - 1);
    let flipped = cx.ir.with(BinaryOp::UShr, sign, 1);
    cx.ir.binary(BinaryOp::Xor, bits, flipped)
}
