//! The word for each variant of the IR's plain enums.

use crate::{
    Axis, BinaryOp, Builtin, Comparison, Conversion, Elementary, Format, Ordering, Shuffle, Type,
    UnaryOp,
};

/// An enum whose variants are words of the text form.
pub(crate) trait Named: Copy + 'static {
    const VARIANTS: &'static [Self];

    fn name(self) -> &'static str;

    fn from_name(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|variant| variant.name() == name)
    }
}

macro_rules! named {
    ($($ty:ident { $($variant:ident $(($field:path))? $name:literal),* $(,)? })*) => {$(
        impl Named for $ty {
            const VARIANTS: &'static [Self] = &[$(Self::$variant $(($field))?),*];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant $(($field))? => $name,)*
                }
            }
        }
    )*};
}

named! {
    Type { Bool "bool", I8 "i8", I16 "i16", I32 "i32", I64 "i64", F32 "f32", F64 "f64" }
    Axis { X "x", Y "y", Z "z" }
    Builtin {
        GlobalId "global_id", GlobalRange "global_range", LocalId "local_id",
        LocalRange "local_range", GroupId "group_id", GroupRange "group_range",
    }
    UnaryOp {
        Not "not", CountOnes "count_ones", LeadingZeros "leading_zeros",
        TrailingZeros "trailing_zeros", FNeg "fneg", FAbs "fabs", Sqrt "sqrt", Floor "floor",
        Ceil "ceil", Trunc "trunc", RoundEven "round_even", FastSqrt "fast_sqrt",
        Estimate(Elementary::Exp2) "estimate_exp2", Estimate(Elementary::Log2) "estimate_log2",
        Estimate(Elementary::Sin) "estimate_sin", Estimate(Elementary::Cos) "estimate_cos",
        Estimate(Elementary::InverseSqrt) "estimate_inverse_sqrt",
    }
    BinaryOp {
        Add "add", Sub "sub", Mul "mul", UMulHigh "umul_high", SDiv "sdiv", UDiv "udiv",
        SRem "srem", URem "urem", And "and", Or "or", Xor "xor", Shl "shl", SShr "sshr",
        UShr "ushr", SMin "smin", UMin "umin", SMax "smax", UMax "umax", FAdd "fadd", FSub "fsub",
        FMul "fmul", FDiv "fdiv", FMin "fmin", FMax "fmax", FastAdd "fast_add", FastSub "fast_sub",
        FastMul "fast_mul", FastDiv "fast_div", EstimateOr "estimate_or",
    }
    Comparison {
        Eq "eq", Ne "ne", SLt "slt", SLe "sle", ULt "ult", ULe "ule", FEq "feq", FNe "fne",
        FLt "flt", FLe "fle",
    }
    Conversion {
        ZeroExtend "zero_extend", SignExtend "sign_extend", Truncate "truncate",
        SignedToFloat "signed_to_float", UnsignedToFloat "unsigned_to_float",
        FloatToSigned "float_to_signed", FloatToUnsigned "float_to_unsigned",
        FloatToFloat "float_to_float", Bitcast "bitcast",
        Pack(Format::F16) "pack_f16", Unpack(Format::F16) "unpack_f16",
        Pack(Format::Bf16) "pack_bf16", Unpack(Format::Bf16) "unpack_bf16",
    }
    Shuffle { From "shuffle", Up "shuffle_up", Down "shuffle_down", Xor "shuffle_xor" }
    Ordering {
        Relaxed "relaxed", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst",
    }
}
