//! Random elements for buffers, and their bits.

use fastrand::Rng;
use syclone::Element;

use crate::library::Pair;

/// An element that can be drawn at random and compared.
pub trait Sample: Element + std::fmt::Debug {
    /// A value that often is small, or lies at an edge.
    fn random(rng: &mut Rng) -> Self;

    /// The same, with a normal number for each denormal in it.
    fn without_denormals(self) -> Self {
        self
    }

    /// Appends the bits of each number in it. All NaNs have the same.
    fn bits(self, words: &mut Vec<u64>);
}

macro_rules! integers {
    ($($ty:ident)*) => {$(
        impl Sample for $ty {
            fn random(rng: &mut Rng) -> Self {
                match rng.u8(..8) {
                    0..3 => rng.i8(-3..12) as Self,
                    3 => [Self::MIN, Self::MAX, Self::MAX / 2, Self::MAX / 2 + 1][rng.usize(..4)],
                    4 => ((1 as Self) << rng.u32(..Self::BITS)).wrapping_sub(rng.bool().into()),
                    5 => rng.$ty(..) >> rng.u32(..Self::BITS),
                    _ => rng.$ty(..),
                }
            }

            fn bits(self, words: &mut Vec<u64>) {
                words.push(self as u64);
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64 usize isize);

macro_rules! floats {
    ($($ty:ident: $bits:ident)*) => {$(
        impl Sample for $ty {
            fn random(rng: &mut Rng) -> Self {
                let edges = [0.0, Self::INFINITY, Self::NAN, Self::MAX, Self::MIN_POSITIVE / 3.0];
                let magnitude = match rng.u8(..10) {
                    0..3 => Self::from(rng.u8(..24)) / 2.0,
                    3 => edges[rng.usize(..edges.len())],
                    4 => ((1u128 << rng.u32(..66)) as Self).next_down(),
                    5 => (1u128 << rng.u32(..66)) as Self,
                    // Without its lowest exponent bit, it is no signalling NaN.
                    6 => Self::from_bits(rng.$bits(..) & !Self::MIN_POSITIVE.to_bits()),
                    _ => rng.$ty() * 300.0,
                };
                if rng.u8(..3) == 0 { -magnitude } else { magnitude }
            }

            fn without_denormals(self) -> Self {
                if self.is_subnormal() { Self::EPSILON.copysign(self) } else { self }
            }

            fn bits(self, words: &mut Vec<u64>) {
                words.push(if self.is_nan() { Self::NAN } else { self }.to_bits().into());
            }
        }
    )*};
}

floats!(f32: u32 f64: u64);

impl Sample for bool {
    fn random(rng: &mut Rng) -> Self {
        rng.bool()
    }

    fn bits(self, words: &mut Vec<u64>) {
        words.push(self.into());
    }
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn random(rng: &mut Rng) -> Self {
        std::array::from_fn(|_| T::random(rng))
    }

    fn without_denormals(self) -> Self {
        self.map(T::without_denormals)
    }

    fn bits(self, words: &mut Vec<u64>) {
        self.into_iter().for_each(|element| element.bits(words));
    }
}

impl<A: Sample, B: Sample> Sample for Pair<A, B> {
    fn random(rng: &mut Rng) -> Self {
        Self { first: A::random(rng), second: B::random(rng) }
    }

    fn without_denormals(self) -> Self {
        Self { first: self.first.without_denormals(), second: self.second.without_denormals() }
    }

    fn bits(self, words: &mut Vec<u64>) {
        self.first.bits(words);
        self.second.bits(words);
    }
}
