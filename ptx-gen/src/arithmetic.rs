//! Arithmetic, bit operations and comparisons.

use syclone_ir::{BinaryOp, Comparison, Constant, Elementary, FloatMode, Type, UnaryOp, Value};

use crate::operand::Sign::{self, Signed, Unsigned};
use crate::operand::{Operand, computed, is_narrow, stored, untyped};
use crate::writer::{Writer, define};

impl Writer<'_> {
    /// Clears the bits above a narrow integer.
    pub fn wrap(&mut self, operand: Operand, ty: Type) -> Operand {
        if is_narrow(ty) {
            define!(self, ty, "and.b32", "{operand}, {}", ty.mask())
        } else {
            operand
        }
    }

    /// The value, filling its register as `sign` asks.
    pub fn extended(&mut self, value: Value, sign: Sign) -> Operand {
        let (ty, operand) = (self.type_of(value), self.operand(value));
        let bits = ty.bits();
        match operand {
            _ if sign == Unsigned || !is_narrow(ty) => operand,
            Operand::Constant(constant) => {
                Operand::Constant(Constant::new(Type::I32, constant.signed() as u64))
            }
            Operand::Register(..) => define!(self, ty, "cvt.s32.s{bits}", "{operand}"),
        }
    }

    pub fn unary(&mut self, result: Value, op: UnaryOp, a: Value) -> Operand {
        let (ty, a) = (self.type_of(a), self.operand(a));
        let (bits, float) = (untyped(ty), stored(ty));
        let sign_bit = 1u64 << (ty.bits() - 1);
        match op {
            UnaryOp::Not if is_narrow(ty) => define!(self, ty, "xor.b32", "{a}, {}", ty.mask()),
            UnaryOp::Not => define!(self, ty, "not.{bits}", "{a}"),
            UnaryOp::CountOnes => self.count("popc", a, ty),
            UnaryOp::LeadingZeros if is_narrow(ty) => {
                let zeros = self.count("clz", a, ty);
                define!(self, ty, "sub.u32", "{zeros}, {}", 32 - ty.bits())
            }
            UnaryOp::LeadingZeros => self.count("clz", a, ty),
            UnaryOp::TrailingZeros => {
                let stopped = match is_narrow(ty) {
                    true => define!(self, ty, "or.b32", "{a}, {}", ty.mask() + 1),
                    false => a,
                };
                let reversed = define!(self, ty, "brev.{bits}", "{stopped}");
                self.count("clz", reversed, ty)
            }
            // `neg` and `abs` merge into their users for free, but may change a NaN's bits.
            UnaryOp::FNeg if self.analysis.bits_seen(result) => {
                define!(self, ty, "xor.{bits}", "{a}, {sign_bit}")
            }
            UnaryOp::FAbs if self.analysis.bits_seen(result) => {
                define!(self, ty, "and.{bits}", "{a}, {}", sign_bit - 1)
            }
            UnaryOp::FNeg => define!(self, ty, "neg.{float}", "{a}"),
            UnaryOp::FAbs => define!(self, ty, "abs.{float}", "{a}"),
            UnaryOp::FastSqrt if ty == Type::F32 => self.estimate("sqrt", a),
            UnaryOp::Estimate(Elementary::Exp2) => self.estimate("ex2", a),
            UnaryOp::Estimate(Elementary::Log2) => self.estimate("lg2", a),
            UnaryOp::Estimate(Elementary::Sin) => self.estimate("sin", a),
            UnaryOp::Estimate(Elementary::Cos) => self.estimate("cos", a),
            UnaryOp::Estimate(Elementary::InverseSqrt) => self.estimate("rsqrt", a),
            UnaryOp::Sqrt | UnaryOp::FastSqrt => define!(self, ty, "sqrt.rn.{float}", "{a}"),
            UnaryOp::Floor => define!(self, ty, "cvt.rmi.{float}.{float}", "{a}"),
            UnaryOp::Ceil => define!(self, ty, "cvt.rpi.{float}.{float}", "{a}"),
            UnaryOp::Trunc => define!(self, ty, "cvt.rzi.{float}.{float}", "{a}"),
            UnaryOp::RoundEven => define!(self, ty, "cvt.rni.{float}.{float}", "{a}"),
        }
    }

    /// Keeping denormals would take three more instructions for each.
    fn estimate(&mut self, name: &str, a: Operand) -> Operand {
        define!(self, Type::F32, "{name}.approx.ftz.f32", "{a}")
    }

    /// Runs an instruction that counts bits, whose result always has 32.
    fn count(&mut self, name: &str, a: Operand, ty: Type) -> Operand {
        let bits = untyped(ty);
        let count = define!(self, Type::I32, "{name}.{bits}", "{a}");
        if ty == Type::I64 { define!(self, ty, "cvt.u64.u32", "{count}") } else { count }
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Operand {
        let ty = self.type_of(a);
        let (name, sign) = match op {
            BinaryOp::And => return self.bitwise("and", a, b),
            BinaryOp::Or => return self.bitwise("or", a, b),
            BinaryOp::Xor => return self.bitwise("xor", a, b),
            BinaryOp::Shl | BinaryOp::SShr | BinaryOp::UShr => return self.shift(op, a, b),
            BinaryOp::FAdd | BinaryOp::FastAdd => return self.fusable("add", op.mode(), a, b),
            BinaryOp::FSub | BinaryOp::FastSub => return self.fusable("sub", op.mode(), a, b),
            BinaryOp::FMul | BinaryOp::FastMul => return self.fusable("mul", op.mode(), a, b),
            BinaryOp::FastDiv if ty == Type::F32 && is_float_one(self.operand(a)) => {
                return self.estimate("rcp", self.operand(b));
            }
            BinaryOp::FDiv | BinaryOp::FastDiv if is_float_one(self.operand(a)) => {
                let (float, b) = (stored(ty), self.operand(b));
                return define!(self, ty, "rcp.rn.{float}", "{b}");
            }
            BinaryOp::UMulHigh if is_narrow(ty) => {
                let (a, b) = (self.operand(a), self.operand(b));
                let product = define!(self, ty, "mul.lo.u32", "{a}, {b}");
                return define!(self, ty, "shr.u32", "{product}, {}", ty.bits());
            }
            BinaryOp::Add => ("add", Unsigned),
            BinaryOp::Sub => ("sub", Unsigned),
            BinaryOp::Mul => ("mul.lo", Unsigned),
            BinaryOp::UMulHigh => ("mul.hi", Unsigned),
            BinaryOp::SDiv => ("div", Signed),
            BinaryOp::UDiv => ("div", Unsigned),
            BinaryOp::SRem => ("rem", Signed),
            BinaryOp::URem => ("rem", Unsigned),
            BinaryOp::SMin => ("min", Signed),
            BinaryOp::SMax => ("max", Signed),
            BinaryOp::UMin | BinaryOp::FMin => ("min", Unsigned),
            BinaryOp::UMax | BinaryOp::FMax => ("max", Unsigned),
            BinaryOp::FastDiv if ty == Type::F32 => ("div.approx.ftz", Unsigned),
            BinaryOp::FDiv | BinaryOp::FastDiv => ("div.rn", Unsigned),
            BinaryOp::EstimateOr => unreachable!("lowering settles estimates"),
        };
        let (suffix, a, b) = (computed(ty, sign), self.extended(a, sign), self.extended(b, sign));
        let result = define!(self, ty, "{name}.{suffix}", "{a}, {b}");
        let overflows =
            sign == Signed || matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul);
        if overflows { self.wrap(result, ty) } else { result }
    }

    fn bitwise(&mut self, name: &str, a: Value, b: Value) -> Operand {
        let ty = self.type_of(a);
        let (bits, a, b) = (untyped(ty), self.operand(a), self.operand(b));
        define!(self, ty, "{name}.{bits}", "{a}, {b}")
    }

    /// Without a rounding, ptxas may fuse a product with a sum.
    fn fusable(&mut self, name: &str, mode: FloatMode, a: Value, b: Value) -> Operand {
        let ty = self.type_of(a);
        let rounding = if mode == FloatMode::Strict { ".rn" } else { "" };
        let (float, a, b) = (stored(ty), self.operand(a), self.operand(b));
        define!(self, ty, "{name}{rounding}.{float}", "{a}, {b}")
    }

    fn shift(&mut self, op: BinaryOp, a: Value, amount: Value) -> Operand {
        let ty = self.type_of(a);
        let amount = self.low_word(amount);
        let (name, suffix, sign) = match op {
            BinaryOp::Shl => ("shl", untyped(ty), Unsigned),
            BinaryOp::SShr => ("shr", computed(ty, Signed), Signed),
            _ => ("shr", computed(ty, Unsigned), Unsigned),
        };
        let a = self.extended(a, sign);
        let result = define!(self, ty, "{name}.{suffix}", "{a}, {amount}");
        if op == BinaryOp::UShr { result } else { self.wrap(result, ty) }
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Operand {
        let (name, sign) = match comparison {
            Comparison::Eq | Comparison::FEq => ("eq", Unsigned),
            Comparison::Ne => ("ne", Unsigned),
            Comparison::FNe => ("neu", Unsigned),
            Comparison::SLt => ("lt", Signed),
            Comparison::SLe => ("le", Signed),
            Comparison::ULt | Comparison::FLt => ("lt", Unsigned),
            Comparison::ULe | Comparison::FLe => ("le", Unsigned),
        };
        let suffix = computed(self.type_of(a), sign);
        let (a, b) = (self.extended(a, sign), self.extended(b, sign));
        define!(self, Type::Bool, "setp.{name}.{suffix}", "{a}, {b}")
    }
}

fn is_float_one(operand: Operand) -> bool {
    matches!(operand, Operand::Constant(constant) if constant.to_f64() == 1.0)
}
