//! Rounds to even by an addition, for llvmpipe, whose own rounding of the `f64` 1.5 is 1.
//!
//! From the power of two at which floats are whole on, a sum is rounded to a whole number.

use crate::BinaryOp::{And, FAdd, FSub, Or};
use crate::builder::{Emit, replace_ops};
use crate::gpu::Floats;
use crate::{Comparison, Kernel, Op, Type, UnaryOp};

pub(super) fn round_by_adding(kernel: &mut Kernel, floats: Floats) {
    if floats == Floats::NONE {
        return;
    }
    kernel.each_body(&mut |body| {
        replace_ops(body, &mut |code, op, ty| {
            let (Op::Unary(UnaryOp::RoundEven, x), true) = (op, floats.has(ty)) else {
                return None;
            };
            let whole = code.float(ty, 2f64.powi(if ty == Type::F32 { 23 } else { 52 }));
            let size = code.unary(UnaryOp::FAbs, x);
            let sum = code.binary(FAdd, size, whole);
            let rounded = code.binary(FSub, sum, whole);
            let [own, rounded] = [x, rounded].map(|float| code.bitcast(float, ty.as_int()));
            let sign = code.binary_with(And, own, 1 << (ty.bits() - 1));
            let signed = code.binary(Or, rounded, sign);
            let (signed, has_fraction) =
                (code.bitcast(signed, ty), code.compare(Comparison::FLt, size, whole));
            Some(code.select(has_fraction, signed, x))
        })
    });
}
