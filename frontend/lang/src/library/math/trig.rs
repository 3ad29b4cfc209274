//! Sine, cosine and tangent.
//!
//! Each writes its argument as `n π/2 + r`, with `n` whole and `|r|` at most a little over `π/4`. A float
//! can lie very near a multiple of `π/2`, so this takes far more bits of `π` than the result has.

use syclone_macros::device;

use super::Real;
use super::pair::{self, Pair};
use crate::Scalar;

/// The bits of `2/π`, from the highest. The first word is its whole part.
const TWO_OVER_PI: [u64; 20] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// `π/4`, in units of `2^-64`.
const QUARTER_PI: u64 = 0xc90fdaa22168c235;

/// A number whose lowest two bits are those of `n`, and `r`, for the magnitude of `x`.
#[device]
fn reduce<T: Real>(x: T) -> (T::Bits, Pair<T>) {
    let angle = x.abs();
    let rounded = angle.mul_add(T::TWO_OVER_PI, T::ROUNDER);
    let n = rounded - T::ROUNDER;
    let middle = pair::product(n, -T::HALF_PI.low);
    let Pair { high, low } = pair::sum(n.mul_add(-T::HALF_PI.high, angle), middle.high);
    let low = low + n.mul_add(-T::HALF_PI_REST, middle.low);
    let mut reduced = (rounded.bits(), Pair { high, low });
    if angle >= T::HUGE_ANGLE {
        // It reads bits. Those of `angle` would cost a GPU an instruction on the common path too.
        reduced = reduce_huge(x);
    }
    reduced
}

/// The 64 bits that start `shift` bits into `high`, and go on in `low`.
#[device]
fn window(high: u64, low: u64, shift: u32) -> u64 {
    (high << (shift & 63)) | (low >> 1 >> (!shift & 63))
}

#[device]
fn multiply_wide(a: u64, b: u64) -> (u64, u64) {
    let product = a as u128 * b as u128;
    ((product >> 64) as u64, product as u64)
}

/// Payne and Hanek's method: it multiplies, in integers, by those bits of `2/π` that neither add whole
/// turns nor fall below the result's precision. It ignores the angle's sign.
#[device]
fn reduce_huge<T: Real>(angle: T) -> (T::Bits, Pair<T>) {
    // The angle is `significand * 2^(start - 62)`.
    let significand = angle.fraction() | (1 << T::FRACTION_BITS);
    let exponent = angle.biased_exponent() & (2 * T::BIAS + 1);
    let start = (exponent - T::BIAS - T::FRACTION_BITS + 62) as u32;
    // The bound spares the index its check.
    let word = |i: usize| TWO_OVER_PI[(start as usize / 64 + i).min(19)];
    let factor = |i: usize| window(word(i), word(i + 1), start);

    // The fraction of a turn, in 128 bits.
    let (carried, middle) = multiply_wide(significand, factor(1));
    let (low, carry) = middle.overflowing_add(multiply_wide(significand, factor(2)).0);
    let high = significand.wrapping_mul(factor(0)).wrapping_add(carried).wrapping_add(carry as u64);
    let n = high.wrapping_add(1 << 61) >> 62;

    // The rest is a signed fraction of a quarter turn. No float makes its first 64 bits all alike.
    let sign = ((high << 2) as i64 >> 63) as u64;
    let (high, low) = (window(high, low, 2) ^ sign, (low << 2) ^ sign);
    let zeros = high.leading_zeros();
    let radians = multiply_wide(window(high, low, zeros), QUARTER_PI).0;
    let unit = T::power_of_two(-63 - zeros as i32);
    let unit = if angle.abs() == T::INFINITY {
        T::NAN
    } else if sign == 0 {
        unit
    } else {
        -unit
    };
    let rest = radians & (u64::MAX >> (T::FRACTION_BITS + 1));
    (T::Bits::cast(n), pair::sum(T::cast(radians - rest) * unit, T::cast(rest) * unit))
}

/// Negates `value` if the given bit of `bits` is set.
#[device]
fn negated_by<T: Real>(value: T, bits: T::Bits, bit: u32) -> T {
    T::with_bits(value.bits() ^ ((bits << (T::SIGN_BIT - bit)) & (-T::ZERO).bits()))
}

#[device]
pub(super) fn sin_cos<T: Real>(x: T) -> (T, T) {
    let (n, Pair { high, low }) = reduce(x);
    let square = high * high;
    let sin = high + (high * square).mul_add(square.sin_series(), low);
    let cos = T::ONE + square.mul_add(square.cos_series(), -high * low);
    let (sin, cos) = if n & T::Bits::ONE == T::Bits::ZERO { (sin, cos) } else { (cos, -sin) };
    (negated_by(negated_by(sin, n, 1), x.bits(), T::SIGN_BIT), negated_by(cos, n, 1))
}

#[device]
pub(super) fn sin<T: Real>(x: T) -> T {
    sin_cos(x).0
}

#[device]
pub(super) fn cos<T: Real>(x: T) -> T {
    sin_cos(x).1
}

#[device]
pub(super) fn tan<T: Real>(x: T) -> T {
    let (sin, cos) = sin_cos(x);
    sin / cos
}
