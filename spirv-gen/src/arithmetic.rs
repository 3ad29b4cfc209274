//! Operations on scalars, each with exactly the IR's meaning.
//!
//! Plain instructions are preferred to built-in functions: drivers' optimisers and
//! vectorisers see through them, and they leave a driver less to get wrong.

use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op, OpenclStd100Op as Std};
use syclone_ir::{BinaryOp, Comparison, Conversion, Elementary, Type, UnaryOp};

use crate::module::{Flavour, Id, Module, ids};

impl Module {
    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Type, x: Id) -> Id {
        let names = match op {
            UnaryOp::Not if ty == Type::Bool => return self.op(Op::LogicalNot, ty, [x]),
            UnaryOp::Not => return self.op(Op::Not, ty, [x]),
            UnaryOp::FNeg => return self.op(Op::FNegate, ty, [x]),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => {
                return self.count_bits(op, ty, x);
            }
            UnaryOp::Estimate(function) => return self.estimate(function, x),
            UnaryOp::FAbs => (Std::fabs, Glsl::FAbs),
            UnaryOp::FastSqrt => return self.call((Std::sqrt, Glsl::Sqrt), ty, &[x]),
            UnaryOp::Sqrt => (Std::sqrt, Glsl::Sqrt),
            UnaryOp::Floor => (Std::floor, Glsl::Floor),
            UnaryOp::Ceil => (Std::ceil, Glsl::Ceil),
            UnaryOp::Trunc => (Std::trunc, Glsl::Trunc),
            UnaryOp::RoundEven => (Std::rint, Glsl::RoundEven),
        };
        self.exact_call(names, ty, &[x])
    }

    /// In a shader, `ty` is `I32`, and the search for a bit of zero gives -1.
    fn count_bits(&mut self, op: UnaryOp, ty: Type, x: Id) -> Id {
        match (self.flavour, op) {
            (Flavour::OpenCl, UnaryOp::CountOnes) => self.call_opencl(Std::popcount, ty, &[x]),
            (Flavour::OpenCl, UnaryOp::LeadingZeros) => self.call_opencl(Std::clz, ty, &[x]),
            (Flavour::OpenCl, _) => self.call_opencl(Std::ctz, ty, &[x]),
            (Flavour::Vulkan, UnaryOp::CountOnes) => self.op(Op::BitCount, ty, [x]),
            (Flavour::Vulkan, UnaryOp::LeadingZeros) => {
                let (top, highest) = (self.int(ty, 31), self.call_glsl(Glsl::FindUMsb, ty, &[x]));
                self.op(Op::ISub, ty, [top, highest])
            }
            (Flavour::Vulkan, _) => {
                let (width, lowest) = (self.int(ty, 32), self.call_glsl(Glsl::FindILsb, ty, &[x]));
                self.binary(BinaryOp::UMin, ty, lowest, width)
            }
        }
    }

    fn estimate(&mut self, function: Elementary, x: Id) -> Id {
        let names = match function {
            Elementary::Exp2 => (Std::exp2, Glsl::Exp2),
            Elementary::Log2 => (Std::log2, Glsl::Log2),
            Elementary::Sin => (Std::sin, Glsl::Sin),
            Elementary::Cos => (Std::cos, Glsl::Cos),
            Elementary::InverseSqrt => (Std::rsqrt, Glsl::InverseSqrt),
        };
        self.call(names, Type::F32, &[x])
    }

    pub(crate) fn mul_add(&mut self, ty: Type, operands: [Id; 3]) -> Id {
        self.exact_call((Std::fma, Glsl::Fma), ty, &operands)
    }

    fn exact_call(&mut self, names: (Std, Glsl), ty: Type, operands: &[Id]) -> Id {
        let result = self.call(names, ty, operands);
        self.keep_as_written(result)
    }

    /// Keeps a shader's compiler from fusing, splitting or reordering a float operation. An OpenCL module says
    /// that once for all.
    fn keep_as_written(&mut self, result: Id) -> Id {
        if self.flavour == Flavour::Vulkan {
            self.builder.decorate(result, Decoration::NoContraction, []);
        }
        result
    }

    fn high_product(&mut self, ty: Type, a: Id, b: Id) -> Id {
        if self.flavour == Flavour::OpenCl {
            return self.call_opencl(Std::u_mul_hi, ty, &[a, b]);
        }
        let halves = self.result_type(&[ty, ty]);
        let product = self.emit(Op::UMulExtended, halves, ids(&[a, b]));
        self.extract(ty, product, 1)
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
            BinaryOp::FMin => return self.exact_call((Std::fmin, Glsl::NMin), ty, &[a, b]),
            BinaryOp::FMax => return self.exact_call((Std::fmax, Glsl::NMax), ty, &[a, b]),
            BinaryOp::UMulHigh => return self.high_product(ty, a, b),
            BinaryOp::EstimateOr => unreachable!("lowering settles estimates"),
        };
        let result = self.op(instruction, ty, [a, b]);
        // The math library rounds by adding a large number and taking it away, which Mesa would cancel. The IR's
        // own passes have fused what may be fused.
        if op.is_float() && !matches!(op, BinaryOp::FastMul | BinaryOp::FastDiv) {
            self.keep_as_written(result)
        } else {
            result
        }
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
        let result = self.op(instruction, to, [x]);
        // Mesa would take a conversion there and back for nothing.
        if to.is_float() && conversion != Conversion::Bitcast {
            self.keep_as_written(result)
        } else {
            result
        }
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
