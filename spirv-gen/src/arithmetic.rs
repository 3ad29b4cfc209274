//! Operations on scalars, each with exactly the IR's meaning.
//!
//! Plain instructions are preferred to OpenCL's built-in functions: drivers' optimisers and
//! vectorisers see through them, and they leave a driver less to get wrong.

use rspirv::spirv::{Op, OpenclStd100Op as Std};
use syclone_ir::{BinaryOp, Comparison, Conversion, Type, UnaryOp};

use crate::module::{Id, Module};

impl Module {
    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Type, x: Id) -> Id {
        let function = match op {
            UnaryOp::Not if ty == Type::Bool => return self.op(Op::LogicalNot, ty, [x]),
            UnaryOp::Not => return self.op(Op::Not, ty, [x]),
            UnaryOp::FNeg => return self.op(Op::FNegate, ty, [x]),
            UnaryOp::CountOnes => Std::popcount,
            UnaryOp::LeadingZeros => Std::clz,
            UnaryOp::TrailingZeros => Std::ctz,
            UnaryOp::FAbs => Std::fabs,
            UnaryOp::Sqrt | UnaryOp::FastSqrt => Std::sqrt,
            UnaryOp::Floor => Std::floor,
            UnaryOp::Ceil => Std::ceil,
            UnaryOp::Trunc => Std::trunc,
            UnaryOp::RoundEven => Std::rint,
            UnaryOp::Estimate(_) => unreachable!("lowering is told to drop estimates"),
        };
        self.call(function, ty, [x])
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, ty: Type, a: Id, b: Id) -> Id {
        let instruction = match op {
            BinaryOp::And if ty == Type::Bool => Op::LogicalAnd,
            BinaryOp::Or if ty == Type::Bool => Op::LogicalOr,
            BinaryOp::Xor if ty == Type::Bool => Op::LogicalNotEqual,
            BinaryOp::Add => Op::IAdd,
            BinaryOp::Sub => Op::ISub,
            BinaryOp::Mul => Op::IMul,
            BinaryOp::SDiv => Op::SDiv,
            BinaryOp::UDiv => Op::UDiv,
            BinaryOp::SRem => Op::SRem,
            BinaryOp::URem => Op::UMod,
            BinaryOp::And => Op::BitwiseAnd,
            BinaryOp::Or => Op::BitwiseOr,
            BinaryOp::Xor => Op::BitwiseXor,
            BinaryOp::Shl => Op::ShiftLeftLogical,
            BinaryOp::SShr => Op::ShiftRightArithmetic,
            BinaryOp::UShr => Op::ShiftRightLogical,
            BinaryOp::FAdd | BinaryOp::FastAdd => Op::FAdd,
            BinaryOp::FSub | BinaryOp::FastSub => Op::FSub,
            BinaryOp::FMul | BinaryOp::FastMul => Op::FMul,
            BinaryOp::FDiv | BinaryOp::FastDiv => Op::FDiv,
            BinaryOp::SMin => return self.pick(Op::SLessThan, ty, a, b),
            BinaryOp::UMin => return self.pick(Op::ULessThan, ty, a, b),
            BinaryOp::SMax => return self.pick(Op::SGreaterThan, ty, a, b),
            BinaryOp::UMax => return self.pick(Op::UGreaterThan, ty, a, b),
            BinaryOp::FMin => return self.call(Std::fmin, ty, [a, b]),
            BinaryOp::FMax => return self.call(Std::fmax, ty, [a, b]),
            BinaryOp::UMulHigh => return self.call(Std::u_mul_hi, ty, [a, b]),
            BinaryOp::EstimateOr => unreachable!("lowering settles estimates"),
        };
        self.op(instruction, ty, [a, b])
    }

    /// `a` if it compares with `b` as `test` asks, and otherwise `b`.
    fn pick(&mut self, test: Op, ty: Type, a: Id, b: Id) -> Id {
        let first = self.op(test, Type::Bool, [a, b]);
        self.op(Op::Select, ty, [first, a, b])
    }

    pub(crate) fn compare(&mut self, comparison: Comparison, a: Id, b: Id) -> Id {
        let instruction = match comparison {
            Comparison::Eq => Op::IEqual,
            Comparison::Ne => Op::INotEqual,
            Comparison::SLt => Op::SLessThan,
            Comparison::SLe => Op::SLessThanEqual,
            Comparison::ULt => Op::ULessThan,
            Comparison::ULe => Op::ULessThanEqual,
            Comparison::FEq => Op::FOrdEqual,
            Comparison::FNe => Op::FUnordNotEqual,
            Comparison::FLt => Op::FOrdLessThan,
            Comparison::FLe => Op::FOrdLessThanEqual,
        };
        self.op(instruction, Type::Bool, [a, b])
    }

    pub(crate) fn convert(&mut self, conversion: Conversion, from: Type, to: Type, x: Id) -> Id {
        let instruction = match conversion {
            Conversion::ZeroExtend if from == Type::Bool => {
                let (one, zero) = (self.int(to, 1), self.int(to, 0));
                return self.op(Op::Select, to, [x, one, zero]);
            }
            Conversion::ZeroExtend | Conversion::Truncate => Op::UConvert,
            Conversion::SignExtend => Op::SConvert,
            Conversion::SignedToFloat => Op::ConvertSToF,
            Conversion::UnsignedToFloat => Op::ConvertUToF,
            Conversion::FloatToFloat => Op::FConvert,
            Conversion::Bitcast => Op::Bitcast,
            Conversion::Pack(_) | Conversion::Unpack(_) => unreachable!("lowering expands formats"),
            Conversion::FloatToSigned => return self.saturate_signed(from, to, x),
            Conversion::FloatToUnsigned => return self.saturate_unsigned(from, to, x),
        };
        self.op(instruction, to, [x])
    }

    // The bounds are powers of two, which both float types hold exactly. The plain conversion is
    // undefined outside them, and is then never the value selected.

    fn saturate_signed(&mut self, from: Type, to: Type, x: Id) -> Id {
        let (bound, max) = (2f64.powi(to.bits() as i32 - 1), to.mask() >> 1);
        let plain = self.op(Op::ConvertFToS, to, [x]);
        let above = self.override_if(Op::FOrdGreaterThanEqual, (from, x), bound, (to, plain), max);
        let below = self.override_if(Op::FOrdLessThan, (from, x), -bound, (to, above), !max);
        let (is_nan, zero) = (self.compare(Comparison::FNe, x, x), self.int(to, 0));
        self.op(Op::Select, to, [is_nan, zero, below])
    }

    fn saturate_unsigned(&mut self, from: Type, to: Type, x: Id) -> Id {
        let bound = 2f64.powi(to.bits() as i32);
        let plain = self.op(Op::ConvertFToU, to, [x]);
        let above = self.override_if(Op::FOrdGreaterThanEqual, (from, x), bound, (to, plain), !0);
        self.override_if(Op::FUnordLessThan, (from, x), 0.0, (to, above), 0)
    }

    /// `bits` where `float` compares with `bound` as `test` asks, and otherwise `int`.
    fn override_if(
        &mut self,
        test: Op,
        float: (Type, Id),
        bound: f64,
        int: (Type, Id),
        bits: u64,
    ) -> Id {
        let (bound, replacement) = (self.float(float.0, bound), self.int(int.0, bits));
        let outside = self.op(test, Type::Bool, [float.1, bound]);
        self.op(Op::Select, int.0, [outside, replacement, int.1])
    }
}
