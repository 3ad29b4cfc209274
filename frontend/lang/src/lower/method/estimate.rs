//! The quicker forms of `f32` functions that `fast_math` lets a device choose.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2};

use syclone_ir::{self as ir, BinaryOp, Elementary, FloatMode, UnaryOp};

use crate::lower::builder::{IrBuilder, Scalar};
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

/// The result of the method `name` on `x`: `accurate`, or an estimate where one is allowed.
pub(super) fn offer(cx: &mut Lowering, name: &str, x: Scalar, accurate: Value) -> Flow<Value> {
    // Our own library's formulas count on small relative errors.
    let is_allowed = cx.ir.floats == FloatMode::Fast
        && x.ty.ir == ir::Type::F32
        && !cx.frame.environment.is_library;
    if !is_allowed {
        return Ok(accurate);
    }
    if name == "sin_cos" {
        let parts = cx.parts(&accurate)?;
        let sin = offer(cx, "sin", x, parts[0].clone())?;
        return Ok(Value::Tuple(vec![sin, offer(cx, "cos", x, parts[1].clone())?]));
    }
    let Some(estimate) = estimate(&mut cx.ir, name, x) else { return Ok(accurate) };
    let accurate = cx.scalar(&accurate)?;
    Ok(cx.ir.binary(BinaryOp::EstimateOr, estimate, accurate).into())
}

fn estimate(ir: &mut IrBuilder, name: &str, x: Scalar) -> Option<Scalar> {
    let (before, function, after) = match name {
        "exp" => (Some(LOG2_E), Elementary::Exp2, None),
        "exp2" => (None, Elementary::Exp2, None),
        "ln" => (None, Elementary::Log2, Some(LN_2)),
        "log2" => (None, Elementary::Log2, None),
        "log10" => (None, Elementary::Log2, Some(LOG10_2)),
        "sin" => (None, Elementary::Sin, None),
        "cos" => (None, Elementary::Cos, None),
        _ => return None,
    };
    let argument = scaled(ir, x, before);
    let result = ir.unary(UnaryOp::Estimate(function), argument);
    Some(scaled(ir, result, after))
}

fn scaled(ir: &mut IrBuilder, x: Scalar, factor: Option<f64>) -> Scalar {
    factor.map_or(x, |factor| {
        let factor = ir.float(x.ty, factor);
        ir.binary(BinaryOp::FMul, x, factor)
    })
}
