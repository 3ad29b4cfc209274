//! The methods of floats. What is not one instruction is in the math library.

use syclone_ir::{self as ir, BinaryOp, Op, UnaryOp};

use crate::library::math;
use crate::lower::value::{Scalar, Value};
use crate::lower::{Flow, Lowering};

impl Lowering {
    pub(in crate::lower) fn float_method(
        &mut self,
        name: &str,
        a: Scalar,
        rest: &[Value],
    ) -> Flow<Value> {
        let result = match (name, &self.scalars(rest)?[..]) {
            ("abs", _) => self.unary(UnaryOp::FAbs, a),
            ("sqrt", _) => self.unary(UnaryOp::Sqrt, a),
            ("floor", _) => self.unary(UnaryOp::Floor, a),
            ("ceil", _) => self.unary(UnaryOp::Ceil, a),
            ("trunc", _) => self.unary(UnaryOp::Trunc, a),
            ("round_ties_even", _) => self.unary(UnaryOp::RoundEven, a),
            ("to_bits", _) => self.reinterpret(a),
            ("mul_add", &[b, c]) => self.define(a.ty, Op::MulAdd(a.value, b.value, c.value)),
            ("copysign", &[sign]) => {
                let (magnitude, sign) = (self.unary(UnaryOp::FAbs, a), self.reinterpret(sign));
                let (magnitude, [sign_bit, _]) =
                    (self.reinterpret(magnitude), self.bounds(sign.signed(true).ty));
                let sign = self.and(sign, sign_bit);
                let bits = self.or(magnitude, sign);
                self.reinterpret(bits)
            }
            ("is_sign_negative" | "is_sign_positive", _) => {
                let bits = self.reinterpret(a);
                let sign = self.with(BinaryOp::UShr, bits, i64::from(a.ty.ir.bits()) - 1);
                self.is(sign, (name == "is_sign_negative").into())
            }
            ("total_cmp", &[b]) => {
                let (a, b) = (self.total_order(a), self.total_order(b));
                return Ok(self.ordering(a, b));
            }
            (_, others) => {
                let found = if a.ty.ir == ir::Type::F32 {
                    math::find::<f32>(name)
                } else {
                    math::find::<f64>(name)
                };
                let Some(function) = found else { return self.no_method(name) };
                return self.library(
                    function,
                    std::iter::once(&a).chain(others).map(|&value| value.into()).collect(),
                );
            }
        };
        Ok(result.into())
    }

    /// An integer that is ordered as `total_cmp` orders floats.
    fn total_order(&mut self, a: Scalar) -> Scalar {
        let bits = self.reinterpret(a).signed(true);
        let sign = self.with(BinaryOp::SShr, bits, i64::from(a.ty.ir.bits()) - 1);
        let flipped = self.with(BinaryOp::UShr, sign, 1);
        self.binary(BinaryOp::Xor, bits, flipped)
    }
}
