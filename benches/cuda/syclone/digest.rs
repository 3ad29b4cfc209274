//! A result in a few characters, which the baseline works out too.

use std::fmt;

use syclone::prelude::*;
use syclone_benches::unit;

use crate::Result;

pub enum Digest {
    /// A hash of every bit, for results that are the same in any correct program.
    Exact(u64),
    /// A weighted sum of magnitudes, where math libraries or orders of summation differ.
    Near(f64),
}

impl Digest {
    pub fn of_words(words: impl IntoIterator<Item = u32>) -> Self {
        let step =
            |hash: u64, word| (hash.rotate_left(5) ^ u64::from(word)).wrapping_mul(0x100_0000_01b3);
        Self::Exact(words.into_iter().fold(1, step))
    }

    /// `words` gives the bits of an element, lowest address first.
    pub fn exact<T: Element, const D: usize, const N: usize>(
        buffer: &Buffer<T, D>,
        words: impl Fn(T) -> [u32; N],
    ) -> Result<Self> {
        Ok(Self::of_words(buffer.host_read()?.rows().flatten().copied().flat_map(words)))
    }

    pub fn of_floats<const D: usize>(buffer: &Buffer<f32, D>) -> Result<Self> {
        Self::exact(buffer, |x| [x.to_bits()])
    }

    pub fn near(floats: impl IntoIterator<Item = f32>) -> Self {
        let term = |(i, x): (usize, f32)| f64::from(x.abs()) * f64::from(unit(i, 9));
        Self::Near(floats.into_iter().enumerate().map(term).sum())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(hash) => write!(f, "#{hash:016x}"),
            Self::Near(sum) => write!(f, "{sum:.9e}"),
        }
    }
}
