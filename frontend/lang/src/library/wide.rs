//! The longer operations on 128-bit integers. Each takes their bits, and whether they are signed.

use syclone_macros::{DeviceType, device};

use super::math::Real;
use crate::Scalar;

/// Has the fields that a 128-bit integer is described with.
#[derive(Clone, Copy, DeviceType)]
pub(crate) struct Halves {
    low: u64,
    high: u64,
}

#[device]
pub(crate) fn shift_left(a: Halves, amount: u32) -> Halves {
    let (low, carried) = (a.low << (amount & 63), a.low >> 1 >> (!amount & 63));
    match amount & 64 {
        0 => Halves { low, high: (a.high << (amount & 63)) | carried },
        _ => Halves { low: 0, high: low },
    }
}

#[device]
pub(crate) fn shift_right(a: Halves, amount: u32, signed: bool) -> Halves {
    let fill = if signed { (a.high as i64 >> 63) as u64 } else { 0 };
    let high = (a.high >> (amount & 63)) | (fill << 1 << (!amount & 63));
    match amount & 64 {
        0 => Halves { low: (a.low >> (amount & 63)) | (a.high << 1 << (!amount & 63)), high },
        _ => Halves { low: high, high: fill },
    }
}

#[device]
fn is_negative(a: Halves, signed: bool) -> bool {
    signed && (a.high as i64) < 0
}

#[device]
fn negated_if(condition: bool, a: Halves) -> Halves {
    if condition {
        Halves { low: a.low.wrapping_neg(), high: (!a.high).wrapping_add((a.low == 0) as u64) }
    } else {
        a
    }
}

/// Whether the divisor is zero, and whether the quotient overflows.
#[device]
pub(crate) fn division_faults(a: Halves, b: Halves, signed: bool) -> (bool, bool) {
    (b.low | b.high == 0, signed && a.low == 0 && a.high == 1 << 63 && b.low & b.high == u64::MAX)
}

/// The quotient and the remainder, by long division.
#[device]
pub(crate) fn divide(a: Halves, b: Halves, signed: bool) -> (Halves, Halves) {
    let (a_negative, b_negative) = (is_negative(a, signed), is_negative(b, signed));
    let (mut quotient, divisor) = (negated_if(a_negative, a), negated_if(b_negative, b));
    let mut rest = Halves { low: 0, high: 0 };
    for _ in 0..128 {
        let carried = rest.high >> 63 == 1;
        rest = shift_left(rest, 1);
        rest.low |= quotient.high >> 63;
        quotient = shift_left(quotient, 1);
        if carried
            || rest.high > divisor.high
            || (rest.high == divisor.high && rest.low >= divisor.low)
        {
            let (low, borrowed) = rest.low.overflowing_sub(divisor.low);
            rest = Halves {
                low,
                high: rest.high.wrapping_sub(divisor.high).wrapping_sub(borrowed as u64),
            };
            quotient.low |= 1;
        }
    }
    (negated_if(a_negative != b_negative, quotient), negated_if(a_negative, rest))
}

#[device]
pub(crate) fn to_float<T: Real>(a: Halves, signed: bool) -> T {
    let negative = is_negative(a, signed);
    let magnitude = negated_if(negative, a);
    let excess = 64 - magnitude.high.leading_zeros();
    // The lowest bit stands for all that are shifted out, so that the conversion rounds once.
    let lost = excess > 0 && magnitude.low << ((64 - excess) & 63) != 0;
    let top = shift_right(magnitude, excess, false).low | lost as u64;
    let value = T::cast(top) * T::power_of_two(excess as i32);
    if negative { -value } else { value }
}

#[device]
pub(crate) fn from_float<T: Real>(value: T, signed: bool) -> Halves {
    let (negative, magnitude) = (value < T::ZERO, value.abs());
    let high = (magnitude * T::power_of_two(-64)).trunc();
    let whole =
        Halves { low: u64::cast(magnitude - high * T::power_of_two(64)), high: u64::cast(high) };
    if negative && !signed {
        Halves { low: 0, high: 0 }
    } else if high >= T::power_of_two(64 - signed as i32) {
        let greatest = Halves { low: u64::MAX, high: u64::MAX >> signed as u32 };
        if negative { Halves { low: 0, high: !greatest.high } } else { greatest }
    } else {
        negated_if(negative, whole)
    }
}
