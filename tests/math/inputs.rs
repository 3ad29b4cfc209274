//! Arguments: special values, and seeded samples that favour the hard places.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2};

use fastrand::Rng;
use syclone::Scalar;

use crate::function::Function;
use crate::reference::Format;

/// Values at which functions have rules of their own, with both signs.
pub fn specials<T: Format>() -> Vec<T> {
    let whole = T::ONE / T::EPSILON;
    let near_one = [T::ONE - T::EPSILON * T::cast(0.5), T::ONE, T::ONE + T::EPSILON];
    let tiny = [T::ZERO, T::with_bits(1), T::with_bits(3), T::MIN_POSITIVE, T::EPSILON];
    let large = [whole - T::cast(0.5), whole + T::ONE, whole + whole, T::MAX, T::INFINITY, T::NAN];
    let plain = [0.5, 1.5, 2.0, 3.0, 1e3].map(T::cast);
    [&tiny[..], &near_one, &plain, &large].concat().into_iter().flat_map(|x| [x, -x]).collect()
}

/// Every pair of special values, or each alone if `y` does not matter.
pub fn special_pairs<T: Format>(is_binary: bool) -> Vec<[T; 2]> {
    let second = if is_binary { specials() } else { vec![T::ONE] };
    specials().into_iter().flat_map(|x| second.iter().map(move |&y| [x, y])).collect()
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    // The second term fills the bits that the first leaves zero near the middle.
    (low + (high - low) * rng.f64()) * (1.0 + rng.f64() * 1e-9)
}

fn signed(rng: &mut Rng, x: f64) -> f64 {
    if rng.bool() { x } else { -x }
}

/// A value from one of several distributions, which between them suit every function.
fn value<T: Format>(rng: &mut Rng) -> f64 {
    let (digits, range) = (f64::from(T::DIGITS), f64::from(T::MAX_EXP));
    let magnitude = match rng.u8(..9) {
        0 => f64::cast(T::with_bits(rng.u64(..))),
        1 => f64::cast(T::with_bits(rng.u64(..1 << T::DIGITS) >> rng.i32(0..T::DIGITS))),
        2 => between(rng, -digits, digits).exp2(),
        3 => 1.0 + between(rng, -1.0, 1.0) * between(rng, -digits, 0.0).exp2(),
        4 => between(rng, 0.0, range + digits + 4.0),
        5 => between(rng, 0.0, 8.0),
        6 => between(rng, 0.0, 2.0),
        _ => between(rng, 0.0, 1.0),
    };
    signed(rng, magnitude)
}

/// `count` samples. Few of them lie outside the function's domain.
pub fn samples<T: Format>(function: Function, count: usize) -> Vec<[T; 2]> {
    use Function::*;
    let (digits, range) = (f64::from(T::DIGITS), f64::from(T::MAX_EXP));
    let rng = &mut Rng::with_seed(function as u64);
    let mut sample = || loop {
        let (x, y) = (f64::cast(T::cast(value::<T>(rng))), value::<T>(rng));
        // The binary exponent of a result: anywhere, or where results overflow or fade out.
        let exponent = match rng.u8(..4) {
            0 => between(rng, range - 2.0, range + 2.0),
            1 => between(rng, -range - digits, -range + 4.0),
            _ => between(rng, -range, range),
        };
        let pair = match (function, rng.u8(..4)) {
            (Exp | ExpM1 | Sinh | Cosh, 0) => [exponent * LN_2, y],
            (Exp2, 0) => [exponent, y],
            (Sin | Cos | Tan, 0) => [between(rng, 0.0, digits).exp2().round() * FRAC_PI_2, y],
            (Sin | Cos | Tan, 1) => [between(rng, 0.0, digits).exp2().round() * FRAC_PI_4, y],
            (Powf, 0 | 1) => [x.abs(), exponent / x.abs().log2()],
            (Powf, 2) => [x, (exponent / x.abs().log2()).round()],
            (Atan2 | Hypot, 0 | 1) => [x, x * between(rng, -2.0, 2.0)],
            _ => [x, y],
        };
        let [x, y] = pair.map(T::cast);
        if !function.apply(x, y).is_nan() || rng.u8(..32) == 0 {
            break [x, y];
        }
    };
    (0..count).map(|_| sample()).collect()
}
