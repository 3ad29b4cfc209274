//! Traits for kernels and helpers that are generic over numbers.

use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

use super::Element;
use crate::describe::{Operand, Overload, op};

/// Any number, held without loss, so that `as` from it gives what `as` from the original does.
#[derive(Clone, Copy)]
pub enum Widened {
    Int(i128),
    Float(f64),
}

/// Seals [`Scalar`], and keeps `min` and `max` out of scope, where they would clash with `Ord`'s.
pub trait Number: Operand + Overload<op::PartialEq> + Overload<op::PartialOrd> {
    /// The identities of `max` and `min`: for floats, the infinities.
    #[doc(hidden)]
    const BOUNDS: [Self; 2];

    #[doc(hidden)]
    fn widen(self) -> Widened;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn clamp(self, min: Self, max: Self) -> Self;
}

/// Declares methods that mean what std's methods of those names do, or forwards to them.
macro_rules! std_methods {
    (declare $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[doc = concat!("As std's `", stringify!($name), "`.")]
        #[must_use]
        fn $name(self $(, $arg: $ty)*) -> $result;
    )*};
    (forward $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[inline]
        #[track_caller]
        fn $name(self $(, $arg: $ty)*) -> $result {
            Self::$name(self $(, $arg)*)
        }
    )*};
}

macro_rules! scalar_methods {
    ($action:ident) => {
        std_methods! { $action
            div_euclid(other: Self) -> Self;
            rem_euclid(other: Self) -> Self;
        }
    };
}

/// An integer of up to 64 bits, or a float. It has the operators that those share, and `min`, `max`
/// and `clamp`.
pub trait Scalar:
    Number
    + Element
    + Debug
    + Default
    + Display
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
    + for<'a> Sum<&'a Self>
    + for<'a> Product<&'a Self>
{
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;

    /// `value as Self`.
    fn cast(value: impl Scalar) -> Self;

    scalar_methods!(declare);
}

macro_rules! scalars {
    ($($ty:ident)*: $order:ident, $least:ident, $greatest:ident, $kind:ident) => {$(
        impl Number for $ty {
            const BOUNDS: [Self; 2] = [Self::$least, Self::$greatest];

            fn widen(self) -> Widened {
                Widened::$kind(self as _)
            }

            fn min(self, other: Self) -> Self {
                $order::min(self, other)
            }

            fn max(self, other: Self) -> Self {
                $order::max(self, other)
            }

            #[track_caller]
            fn clamp(self, min: Self, max: Self) -> Self {
                $order::clamp(self, min, max)
            }
        }

        impl Scalar for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;

            #[inline]
            fn cast(value: impl Scalar) -> Self {
                match value.widen() {
                    Widened::Int(value) => value as Self,
                    Widened::Float(value) => value as Self,
                }
            }

            scalar_methods!(forward);
        }
    )*};
}

scalars!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize: Ord, MIN, MAX, Int);
scalars!(f32: f32, NEG_INFINITY, INFINITY, Float);
scalars!(f64: f64, NEG_INFINITY, INFINITY, Float);

macro_rules! int_methods {
    ($action:ident) => {
        std_methods! { $action
            wrapping_add(other: Self) -> Self;
            wrapping_sub(other: Self) -> Self;
            wrapping_mul(other: Self) -> Self;
            wrapping_neg() -> Self;
            wrapping_shl(amount: u32) -> Self;
            wrapping_shr(amount: u32) -> Self;
            saturating_add(other: Self) -> Self;
            saturating_sub(other: Self) -> Self;
            saturating_mul(other: Self) -> Self;
            checked_add(other: Self) -> Option<Self>;
            checked_sub(other: Self) -> Option<Self>;
            checked_mul(other: Self) -> Option<Self>;
            checked_div(other: Self) -> Option<Self>;
            checked_rem(other: Self) -> Option<Self>;
            overflowing_add(other: Self) -> (Self, bool);
            overflowing_sub(other: Self) -> (Self, bool);
            overflowing_mul(other: Self) -> (Self, bool);
            pow(exponent: u32) -> Self;
            count_ones() -> u32;
            count_zeros() -> u32;
            leading_zeros() -> u32;
            trailing_zeros() -> u32;
            rotate_left(amount: u32) -> Self;
            rotate_right(amount: u32) -> Self;
            swap_bytes() -> Self;
            reverse_bits() -> Self;
        }
    };
}

/// An integer of up to 64 bits. Its shifts take a `u32`.
///
/// It does not imply `Ord`, whose `min` and `max` would clash with those of [`Scalar`].
pub trait Int:
    Scalar
    + Eq
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    /// The width.
    const BITS: u32;

    int_methods!(declare);
}

macro_rules! ints {
    ($($ty:ty)*) => {$(
        impl Int for $ty {
            const BITS: u32 = Self::BITS;

            int_methods!(forward);
        }
    )*};
}

ints!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! float_methods {
    ($action:ident) => {
        std_methods! { $action
            abs() -> Self;
            signum() -> Self;
            copysign(sign: Self) -> Self;
            floor() -> Self;
            ceil() -> Self;
            round() -> Self;
            round_ties_even() -> Self;
            trunc() -> Self;
            fract() -> Self;
            recip() -> Self;
            mul_add(factor: Self, term: Self) -> Self;
            to_degrees() -> Self;
            to_radians() -> Self;
            is_nan() -> bool;
            is_finite() -> bool;
            is_infinite() -> bool;
            is_sign_negative() -> bool;
            is_sign_positive() -> bool;
            sqrt() -> Self;
            cbrt() -> Self;
            hypot(other: Self) -> Self;
            powi(exponent: i32) -> Self;
            powf(exponent: Self) -> Self;
            exp() -> Self;
            exp2() -> Self;
            exp_m1() -> Self;
            ln() -> Self;
            ln_1p() -> Self;
            log(base: Self) -> Self;
            log2() -> Self;
            log10() -> Self;
            sin() -> Self;
            cos() -> Self;
            tan() -> Self;
            sin_cos() -> (Self, Self);
            asin() -> Self;
            acos() -> Self;
            atan() -> Self;
            atan2(x: Self) -> Self;
            sinh() -> Self;
            cosh() -> Self;
            tanh() -> Self;
            asinh() -> Self;
            acosh() -> Self;
            atanh() -> Self;
        }
    };
}

/// `f32` or `f64`.
pub trait Float: Scalar + Neg<Output = Self> {
    /// The gap between one and the next value.
    const EPSILON: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// Infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;

    float_methods!(declare);

    /// The error function.
    #[must_use]
    fn erf(self) -> Self;
}

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Float for $ty {
            const EPSILON: Self = Self::EPSILON;
            const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
            const INFINITY: Self = Self::INFINITY;
            const NEG_INFINITY: Self = Self::NEG_INFINITY;
            const NAN: Self = Self::NAN;

            float_methods!(forward);

            fn erf(self) -> Self {
                crate::library::math::erf(self)
            }
        }
    )*};
}

floats!(f32 f64);
