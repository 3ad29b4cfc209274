//! Rounds floats to whole numbers by their bits.
//!
//! Where a vector of `f64` is wider than the processor's, llvmpipe rounds by a detour through integers. That
//! makes 1 of 1.5, loses the sign of a zero, and keeps the fraction of a large number.

use crate::BinaryOp::{Add, And, Or, Sub, UShr};
use crate::Comparison::{Eq, Ne, ULt};
use crate::UnaryOp::{Ceil, Floor, RoundEven, Trunc};
use crate::builder::{Builder, Emit, replace_ops};
use crate::gpu::Floats;
use crate::{Constant, Kernel, Op, Type, UnaryOp, Value};

pub(super) fn round_by_bits(kernel: &mut Kernel, floats: Floats) {
    if floats == Floats::NONE {
        return;
    }
    kernel.each_body(&mut |body| {
        replace_ops(body, &mut |code, op, ty| match op {
            Op::Unary(way @ (Floor | Ceil | Trunc | RoundEven), x) if floats.has(ty) => {
                Some(round(code, way, x, ty))
            }
            _ => None,
        })
    });
}

fn round(code: &mut Builder<'_>, way: UnaryOp, x: Value, ty: Type) -> Value {
    let (int, places) = (ty.as_int(), if ty == Type::F32 { 23 } else { 52 });
    let [half, one, always_whole] =
        [0.5, 1.0, (1u64 << places) as f64].map(|number| Constant::float(ty, number).bits());
    let bits = code.bitcast(x, int);
    let sign = code.binary_with(And, bits, 1 << (ty.bits() - 1));
    let size = code.binary(Sub, bits, sign);

    // From one on, these bits are the fraction. A carry out of them goes on into the exponent.
    let exponent = code.binary_with(Sub, size, one);
    let exponent = code.binary_with(UShr, exponent, places);
    let exponent = code.binary_with(And, exponent, u64::from(ty.bits() - 1));
    let [zero, half, unit, all] =
        [0, half, one, (1 << places) - 1].map(|it| code.constant(int, it));
    let fraction = code.binary(UShr, all, exponent);

    // What is added before the fraction is cut, and the greatest size below one that becomes zero.
    let (bias, vanishes) = match way {
        Trunc => (zero, unit),
        RoundEven => {
            let last_place = code.binary_with(Add, fraction, 1);
            let parity = code.binary(And, size, last_place);
            let (is_odd, under_half) =
                (code.compare_with(Ne, parity, 0), code.binary_with(UShr, fraction, 1));
            let exact_half = code.binary_with(Add, under_half, 1);
            (code.select(is_odd, exact_half, under_half), half)
        }
        _ => {
            let grows = code.compare_with(if way == Floor { Ne } else { Eq }, sign, 0);
            (code.select(grows, fraction, zero), code.select(grows, zero, unit))
        }
    };
    let (raised, kept) = (code.binary(Add, size, bias), code.not(fraction));
    let (cut, reaches_one) = (code.binary(And, raised, kept), code.compare(ULt, vanishes, size));
    let (small, is_small) = (code.select(reaches_one, unit, zero), code.compare(ULt, size, unit));
    let rounded = code.select(is_small, small, cut);
    let has_fraction = code.compare_with(ULt, size, always_whole);
    let size = code.select(has_fraction, rounded, size);
    let signed = code.binary(Or, size, sign);
    code.bitcast(signed, ty)
}
