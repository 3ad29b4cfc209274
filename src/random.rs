//! Random numbers in kernels, from the counter-based generator Philox4x32-10.
//!
//! A generator is a pure function of a seed and a stream number, so each work-item makes its own,
//! and no state is stored. Draws are the same on every device and on the host. They are not fit for
//! cryptography.
//!
//! ```
//! use syclone::prelude::*;
//! use syclone::random::Philox;
//!
//! let noise = Buffer::<f32>::zeros(1000);
//! let draw = kernel!(|i| noise[i] = Philox::new(42, i as u64).normal_f32());
//! Queue::new()?.parallel_for(1000, draw)?;
//! assert_eq!(noise.to_vec()?[7], Philox::new(42, 7).normal_f32());
//! # Ok::<(), syclone::Error>(())
//! ```

use crate::prelude::*;

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const ROUNDS: usize = 10;

/// The four random words that Philox4x32-10 gives for a counter and a key.
#[device]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let ([mut a, mut b, mut c, mut d], [mut first_key, mut second_key]) = (counter, key);
    for _ in 0..ROUNDS {
        let (left, right) = (a as u64 * MULTIPLIERS[0], c as u64 * MULTIPLIERS[1]);
        a = (right >> 32) as u32 ^ b ^ first_key;
        b = right as u32;
        c = (left >> 32) as u32 ^ d ^ second_key;
        d = left as u32;
        first_key = first_key.wrapping_add(KEY_STEPS[0]);
        second_key = second_key.wrapping_add(KEY_STEPS[1]);
    }
    [a, b, c, d]
}

/// One stream of random numbers: the words of [`philox`] in order, with the seed as the key, and
/// with a block number and the stream number as the low and high halves of the counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
pub struct Philox {
    seed: u64,
    stream: u64,
    /// The number of words drawn.
    position: u64,
    /// What is left of the current block, the next word first.
    words: [u32; 4],
}

#[device]
impl Philox {
    /// The start of a stream. Streams with different numbers or seeds are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, position: 0, words: [0; 4] }
    }

    /// Draws one word.
    pub fn next_u32(&mut self) -> u32 {
        if self.position & 3 == 0 {
            let (seed, block, stream) = (self.seed, self.position >> 2, self.stream);
            let counter =
                [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32];
            self.words = philox(counter, [seed as u32, (seed >> 32) as u32]);
        }
        let [word, b, c, d] = self.words;
        self.words = [b, c, d, 0];
        self.position += 1;
        word
    }

    /// Draws two words, the low one first.
    pub fn next_u64(&mut self) -> u64 {
        let low = self.next_u32() as u64;
        (self.next_u32() as u64) << 32 | low
    }

    /// A multiple of 2^-24 in `0.0..1.0`, from one word.
    pub fn uniform_f32(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * (0.5 * f32::EPSILON)
    }

    /// A multiple of 2^-53 in `0.0..1.0`, from two words.
    pub fn uniform_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * (0.5 * f64::EPSILON)
    }

    /// A draw from the standard normal distribution, from two words.
    ///
    /// Its last bits can differ in a `fast_math` kernel, and on a device that lacks
    /// [`exact_f32_division`](crate::DeviceInfo::exact_f32_division).
    pub fn normal_f32(&mut self) -> f32 {
        let (bits, angle) = (self.next_u32(), self.next_u32() as i32 as f32);
        box_muller(bits, angle, ATANH_F32, SINE_F32)
    }

    /// A draw from the standard normal distribution, from four words.
    ///
    /// Its last bits can differ in a `fast_math` kernel.
    pub fn normal_f64(&mut self) -> f64 {
        let (bits, angle) = (self.next_u64(), self.next_u64() as i64 as f64);
        box_muller(bits, angle, ATANH_F64, SINE_F64)
    }
}

/// Taylor's coefficients, of the odd powers: 1/1, 1/3, 1/5 … for `atanh`, and 1/1!, -1/3! … for `sin`.
macro_rules! series {
    ($($name:ident: [$float:ty; $terms:literal] = $sine:literal;)*) => {$(
        const $name: [$float; $terms] = {
            let (mut terms, mut term, mut k) = ([1.0; $terms], 1.0f64, 1);
            while k < $terms {
                let power = (2 * k + 1) as f64;
                term = if $sine { -term / (power * (power - 1.0)) } else { 1.0 / power };
                terms[k] = term as $float;
                k += 1;
            }
            terms
        };
    )*};
}

series! {
    ATANH_F32: [f32; 5] = false;
    ATANH_F64: [f64; 11] = false;
    SINE_F32: [f32; 7] = true;
    SINE_F64: [f64; 11] = true;
}

#[device]
fn odd_polynomial<T: Float, const N: usize>(x: T, coefficients: [T; N]) -> T {
    let mut sum = coefficients[N - 1];
    for k in 1..N {
        sum = sum * (x * x) + coefficients[N - 1 - k];
    }
    sum * x
}

/// `sqrt(-2 ln u) * sin(a)`, where `bits` pick `u` in (0, 1), and `angle`, a signed number of as
/// many bits, picks `a` in ±π/2. It sums its own series, since `ln` and `sin` in a kernel need not
/// have the bits of those on the host.
#[device]
fn box_muller<B: Int, T: Float, const L: usize, const S: usize>(
    bits: B,
    angle: T,
    atanh: [T; L],
    sine: [T; S],
) -> T {
    let half = T::ONE / (T::ONE + T::ONE);
    let unit = half / T::cast(B::ONE << (B::BITS - 1));
    // u is `fraction / 2^halvings`, with the fraction near one.
    let mut halvings = (bits | B::ONE).leading_zeros();
    let mut fraction = T::cast((bits | B::ONE) << halvings) * unit;
    if fraction * fraction < half {
        fraction += fraction;
        halvings += 1;
    }
    let log_fraction = odd_polynomial((fraction - T::ONE) / (fraction + T::ONE), atanh) / half;
    let minus_log = T::cast(halvings) * T::cast(std::f64::consts::LN_2) - log_fraction;
    (minus_log / half).sqrt() * odd_polynomial(angle * unit * T::cast(std::f64::consts::PI), sine)
}
