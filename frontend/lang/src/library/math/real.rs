//! What the math library needs of a float's format.

use syclone_macros::device;

use super::coefficients::Coefficients;
use crate::Int;

/// `f32` or `f64`.
#[device]
pub(crate) trait Real: Coefficients {
    /// The unsigned integer of the same width.
    type Bits: Int;

    /// The place of the sign.
    const SIGN_BIT: u32;
    /// The bits of the significand that are stored.
    const FRACTION_BITS: i32;
    /// What is added to the exponent to store it.
    const BIAS: i32;
    /// Adding this to a small number rounds it to an integer, which is then in the lowest bits.
    const ROUNDER: Self;
    /// One half.
    const HALF: Self;
    /// As std rounds it.
    const DEGREES_PER_RADIAN: Self;
    /// As std rounds it.
    const RADIANS_PER_DEGREE: Self;

    /// `to_bits`.
    fn bits(self) -> Self::Bits;

    /// `from_bits`.
    fn with_bits(bits: Self::Bits) -> Self;

    /// `2^exponent`, if that is a normal number, and otherwise any value.
    fn power_of_two(exponent: i32) -> Self;

    /// The stored exponent, with the sign bit above it.
    fn biased_exponent(self) -> i32;

    /// The stored significand.
    fn fraction(self) -> u64;

    /// The value in `[1, 2)` with the same stored significand.
    fn significand(self) -> Self;
}

macro_rules! reals {
    ($($float:ident: $bits:ident, $degrees:expr;)*) => {$(
        #[device]
        impl Real for $float {
            type Bits = $bits;

            const SIGN_BIT: u32 = $bits::BITS - 1;
            const FRACTION_BITS: i32 = $float::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const ROUNDER: Self = 1.5 / $float::EPSILON;
            const HALF: Self = 0.5;
            const DEGREES_PER_RADIAN: Self = $degrees;
            const RADIANS_PER_DEGREE: Self = std::$float::consts::PI / 180.0;

            fn bits(self) -> $bits {
                self.to_bits()
            }

            fn with_bits(bits: $bits) -> Self {
                $float::from_bits(bits)
            }

            fn power_of_two(exponent: i32) -> Self {
                $float::from_bits((exponent.wrapping_add(Self::BIAS) as $bits) << Self::FRACTION_BITS)
            }

            fn biased_exponent(self) -> i32 {
                (self.to_bits() >> Self::FRACTION_BITS) as i32
            }

            fn fraction(self) -> u64 {
                u64::from(self.to_bits() & ((1 << Self::FRACTION_BITS) - 1))
            }

            fn significand(self) -> Self {
                let one = (Self::BIAS as $bits) << Self::FRACTION_BITS;
                $float::from_bits(self.to_bits() & ((1 << Self::FRACTION_BITS) - 1) | one)
            }
        }
    )*};
}

reals! {
    f32: u32, 1f32.to_degrees();
    f64: u64, 1f64.to_degrees();
}
