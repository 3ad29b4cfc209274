//! Rust's comparisons and casts of numbers, as the instructions that their types need.

use syclone_ir::{self as ir, BinaryOp as Ir, Comparison, Conversion};
use syclone_syntax::BinaryOp as Op;

use super::IrBuilder;
use crate::data::Primitive;

/// A number or a `bool`.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Scalar {
    pub value: ir::Value,
    pub ty: Primitive,
}

impl Scalar {
    /// The same bits, under another sign.
    pub(in crate::lower) fn signed(self, signed: bool) -> Self {
        Self { ty: Primitive { signed, ..self.ty }, ..self }
    }

    /// One of three forms of an operation.
    pub(in crate::lower) fn pick<T>(self, float: T, signed: T, unsigned: T) -> T {
        match self.ty {
            ty if ty.ir.is_float() => float,
            Primitive { signed: true, .. } => signed,
            _ => unsigned,
        }
    }
}

impl IrBuilder {
    pub(in crate::lower) fn negate(&mut self, a: Scalar) -> Scalar {
        if a.ty.ir.is_float() {
            return self.unary(ir::UnaryOp::FNeg, a);
        }
        let zero = self.bits(a.ty, 0);
        self.binary(Ir::Sub, zero, a)
    }

    /// Whether a number is that constant.
    pub(in crate::lower) fn is(&mut self, a: Scalar, constant: i64) -> Scalar {
        let constant = self.number(a.ty, constant);
        self.relation(Op::Eq, a, constant)
    }

    pub(in crate::lower) fn relation(&mut self, op: Op, a: Scalar, b: Scalar) -> Scalar {
        let (a, b) = (self.pack(a), self.pack(b));
        let less = a.pick(Comparison::FLt, Comparison::SLt, Comparison::ULt);
        let at_most = a.pick(Comparison::FLe, Comparison::SLe, Comparison::ULe);
        match op {
            Op::Lt => self.compare(less, a, b),
            Op::Gt => self.compare(less, b, a),
            Op::Le => self.compare(at_most, a, b),
            Op::Ge => self.compare(at_most, b, a),
            Op::Ne => self.compare(a.pick(Comparison::FNe, Comparison::Ne, Comparison::Ne), a, b),
            _ => self.compare(a.pick(Comparison::FEq, Comparison::Eq, Comparison::Eq), a, b),
        }
    }

    pub(in crate::lower) fn division_overflows(&mut self, a: Scalar, b: Scalar) -> Scalar {
        if !a.ty.signed || self.known(b).is_some_and(|divisor| divisor != b.ty.ir.mask()) {
            return self.bool(false);
        }
        let [least, _] = self.bounds(a.ty);
        let (is_least, is_minus_one) = (self.relation(Op::Eq, a, least), self.is(b, -1));
        self.and(is_least, is_minus_one)
    }

    pub(in crate::lower) fn cast_scalar(&mut self, a: Scalar, to: Primitive) -> Scalar {
        let from = a.ty;
        let conversion = match (from.ir.is_float(), to.ir.is_float()) {
            _ if from.ir == to.ir => return a.signed(to.signed),
            (true, true) => Conversion::FloatToFloat,
            (true, false) if to.signed => Conversion::FloatToSigned,
            (true, false) => Conversion::FloatToUnsigned,
            (false, true) if from == Primitive::BOOL => {
                let number = self.cast_scalar(a, Primitive::U32);
                return self.cast_scalar(number, to);
            }
            (false, true) if from.signed => Conversion::SignedToFloat,
            (false, true) => Conversion::UnsignedToFloat,
            (false, false) if to.ir.bits() < from.ir.bits() => Conversion::Truncate,
            (false, false) if from.signed => Conversion::SignExtend,
            (false, false) => Conversion::ZeroExtend,
        };
        self.convert(conversion, a, to)
    }

    /// A primitive from its stored form. Any byte but zero is `true`.
    pub(in crate::lower) fn unpack(&mut self, stored: Scalar, ty: Primitive) -> Scalar {
        if ty != Primitive::BOOL {
            return stored;
        }
        let zero = self.bits(stored.ty, 0);
        self.compare(Comparison::Ne, stored, zero)
    }

    pub(in crate::lower) fn pack(&mut self, scalar: Scalar) -> Scalar {
        self.cast_scalar(scalar, Primitive { ir: scalar.ty.stored(), ..scalar.ty })
    }
}
