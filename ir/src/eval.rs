//! The meaning of each pure operation, which constant folding and the interpreter share.

use crate::{BinaryOp, Comparison, Constant, Conversion, Elementary, Op, Type, UnaryOp, Value};

/// The result of `op` as a `ty`, given the constants that `operand` knows.
///
/// It is `None` for an unknown operand, for an operation that reads anything but its operands, and
/// for a division that may not run. A shift takes its amount modulo the width.
pub fn eval(op: &Op, ty: Type, operand: impl Fn(Value) -> Option<Constant>) -> Option<Constant> {
    evaluate(op, ty, &operand)
}

fn evaluate(op: &Op, ty: Type, operand: &dyn Fn(Value) -> Option<Constant>) -> Option<Constant> {
    Some(match *op {
        Op::Constant(constant) => constant,
        Op::Unary(op, a) => unary(op, operand(a)?),
        Op::Binary(op, a, b) => binary(op, operand(a)?, operand(b)?)?,
        Op::Compare(op, a, b) => Constant::bool(compare(op, operand(a)?, operand(b)?)),
        Op::Convert(conversion, a) => convert(conversion, operand(a)?, ty),
        Op::MulAdd(a, b, c) => {
            let [a, b, c] = [operand(a)?, operand(b)?, operand(c)?].map(Constant::to_f64);
            // std would call the C library's, and MinGW's rounds wrongly.
            match ty {
                Type::F32 => Constant::float(ty, libm::fmaf(a as f32, b as f32, c as f32).into()),
                _ => Constant::float(ty, libm::fma(a, b, c)),
            }
        }
        Op::Select(condition, a, b) => {
            operand(if operand(condition)?.bits() == 1 { a } else { b })?
        }
        _ => return None,
    })
}

fn unary(op: UnaryOp, a: Constant) -> Constant {
    let (ty, bits) = (a.ty(), a.bits());
    let sign = 1 << (ty.bits() - 1);
    let int = |bits| Constant::new(ty, bits);
    let float = |function: fn(f64) -> f64| Constant::float(ty, function(a.to_f64()));
    match op {
        UnaryOp::Not => int(!bits),
        UnaryOp::CountOnes => int(bits.count_ones().into()),
        UnaryOp::LeadingZeros => int((bits.leading_zeros() - (64 - ty.bits())).into()),
        UnaryOp::TrailingZeros => int(bits.trailing_zeros().min(ty.bits()).into()),
        UnaryOp::FNeg => int(bits ^ sign),
        UnaryOp::FAbs => int(bits & !sign),
        UnaryOp::Sqrt | UnaryOp::FastSqrt => float(f64::sqrt),
        UnaryOp::Floor => float(f64::floor),
        UnaryOp::Ceil => float(f64::ceil),
        UnaryOp::Trunc => float(f64::trunc),
        UnaryOp::RoundEven => float(f64::round_ties_even),
        UnaryOp::Estimate(function) => float(match function {
            Elementary::Exp2 => f64::exp2,
            Elementary::Log2 => f64::log2,
            Elementary::Sin => f64::sin,
            Elementary::Cos => f64::cos,
            Elementary::InverseSqrt => |x| x.sqrt().recip(),
        }),
    }
}

/// `F32` arithmetic goes through `f64`, which has over twice the digits, so that rounding twice
/// gives the correctly rounded sum, product, quotient and root.
pub(crate) fn binary(op: BinaryOp, a: Constant, b: Constant) -> Option<Constant> {
    let ty = a.ty();
    let (x, y) = (a.bits(), b.bits());
    let amount = y % u64::from(ty.bits());
    let float = |function: fn(f64, f64) -> f64| {
        Constant::float(ty, function(a.to_f64(), b.to_f64())).bits()
    };
    let bits = match op {
        BinaryOp::Add => x.wrapping_add(y),
        BinaryOp::Sub => x.wrapping_sub(y),
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::UMulHigh => ((u128::from(x) * u128::from(y)) >> ty.bits()) as u64,
        BinaryOp::SDiv | BinaryOp::SRem if x == 1 << (ty.bits() - 1) && b.signed() == -1 => {
            return None;
        }
        BinaryOp::SDiv => a.signed().checked_div(b.signed())? as u64,
        BinaryOp::SRem => a.signed().checked_rem(b.signed())? as u64,
        BinaryOp::UDiv => x.checked_div(y)?,
        BinaryOp::URem => x.checked_rem(y)?,
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => x << amount,
        BinaryOp::SShr => (a.signed() >> amount) as u64,
        BinaryOp::UShr => x >> amount,
        BinaryOp::SMin => a.signed().min(b.signed()) as u64,
        BinaryOp::UMin => x.min(y),
        BinaryOp::SMax => a.signed().max(b.signed()) as u64,
        BinaryOp::UMax => x.max(y),
        BinaryOp::FAdd | BinaryOp::FastAdd => float(|a, b| a + b),
        BinaryOp::FSub | BinaryOp::FastSub => float(|a, b| a - b),
        BinaryOp::FMul | BinaryOp::FastMul => float(|a, b| a * b),
        BinaryOp::FDiv | BinaryOp::FastDiv => float(|a, b| a / b),
        BinaryOp::FMin => float(|a, b| if a < b || b.is_nan() { a } else { b }),
        BinaryOp::FMax => float(|a, b| if a > b || b.is_nan() { a } else { b }),
        BinaryOp::EstimateOr => y,
    };
    Some(Constant::new(ty, bits))
}

fn compare(op: Comparison, a: Constant, b: Constant) -> bool {
    match op {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::SLt => a.signed() < b.signed(),
        Comparison::SLe => a.signed() <= b.signed(),
        Comparison::ULt => a.bits() < b.bits(),
        Comparison::ULe => a.bits() <= b.bits(),
        Comparison::FEq => a.to_f64() == b.to_f64(),
        Comparison::FNe => a.to_f64() != b.to_f64(),
        Comparison::FLt => a.to_f64() < b.to_f64(),
        Comparison::FLe => a.to_f64() <= b.to_f64(),
    }
}

fn convert(conversion: Conversion, a: Constant, to: Type) -> Constant {
    let greatest = (to.mask() >> 1) as i64;
    let bits = match (conversion, to) {
        (Conversion::ZeroExtend | Conversion::Truncate | Conversion::Bitcast, _) => a.bits(),
        (Conversion::SignExtend, _) => a.signed() as u64,
        (Conversion::SignedToFloat, Type::F32) => (a.signed() as f32).to_bits().into(),
        (Conversion::SignedToFloat, _) => (a.signed() as f64).to_bits(),
        (Conversion::UnsignedToFloat, Type::F32) => (a.bits() as f32).to_bits().into(),
        (Conversion::UnsignedToFloat, _) => (a.bits() as f64).to_bits(),
        (Conversion::FloatToSigned, _) => (a.to_f64() as i64).clamp(!greatest, greatest) as u64,
        (Conversion::FloatToUnsigned, _) => (a.to_f64() as u64).min(to.mask()),
        (Conversion::FloatToFloat, _) => Constant::float(to, a.to_f64()).bits(),
        (Conversion::Pack(format), _) => format.pack(a.to_f64() as f32).into(),
        (Conversion::Unpack(format), _) => format.unpack(a.bits() as u16).to_bits().into(),
    };
    Constant::new(to, bits)
}
