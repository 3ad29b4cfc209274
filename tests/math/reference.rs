//! True values: from std's `f64` functions for `f32`, and from astro-float for `f64`.

use std::cell::RefCell;

use astro_float_num::{BigFloat, Consts, RoundingMode};
use syclone::prelude::*;

use crate::function::Function;

/// `f32` or `f64`.
pub trait Format: Float {
    const NAME: &str;
    const DIGITS: i32;
    const MAX_EXP: i32;

    /// The value with the lowest of these bits.
    fn with_bits(bits: u64) -> Self;

    fn truth(function: Function, x: Self, y: Self) -> Truth;
}

/// The number `near + excess * unit`, where `unit` is its last place in the format under test.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Truth {
    pub near: f64,
    unit: f64,
    excess: f64,
}

#[device]
fn power_of_two(exponent: i32) -> f64 {
    match exponent {
        ..-1022 => f64::from_bits(1 << (exponent + 1074)),
        _ => f64::from_bits(((exponent + 1023) as u64) << 52),
    }
}

/// The last place of a number in `[2^exponent, 2^(exponent + 1))`.
#[device]
fn unit<T: Format>(exponent: i32) -> f64 {
    power_of_two(exponent.max(2 - T::MAX_EXP) - (T::DIGITS - 1))
}

#[device]
impl Truth {
    pub fn exactly<T: Format>(value: f64) -> Self {
        let near = if T::cast(value).is_finite() { value } else { value * f64::INFINITY };
        let exponent = (near.abs().to_bits() >> 52) as i32 - 1023;
        Self { near, unit: unit::<T>(exponent), excess: 0.0 }
    }

    /// In units in the last place. A wrong sign, zero, infinity or NaN is infinitely wrong.
    pub fn error<T: Format>(self, result: T) -> f64 {
        let result = f64::cast(result);
        if is_same(result, self.near) && is_special(result) {
            0.0
        } else if is_special(self.near) || result.signum() != self.near.signum() {
            f64::INFINITY
        } else {
            ((result - self.near) / self.unit - self.excess).abs()
        }
    }
}

#[device]
fn is_special(x: f64) -> bool {
    x == 0.0 || !x.is_finite()
}

/// Whether the bits agree. Rust leaves those of a NaN open.
#[device]
pub fn is_same<T: Float>(a: T, b: T) -> bool {
    (a == b && a.is_sign_negative() == b.is_sign_negative()) || (a.is_nan() && b.is_nan())
}

impl Format for f32 {
    const NAME: &str = "f32";
    const DIGITS: i32 = Self::MANTISSA_DIGITS as i32;
    const MAX_EXP: i32 = Self::MAX_EXP;

    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    /// std has no `erf`. Ours for `f64` stands in, and is itself held to astro-float.
    fn truth(function: Function, x: Self, y: Self) -> Truth {
        Truth::exactly::<Self>(function.apply(f64::from(x), f64::from(y)))
    }
}

impl Format for f64 {
    const NAME: &str = "f64";
    const DIGITS: i32 = Self::MANTISSA_DIGITS as i32;
    const MAX_EXP: i32 = Self::MAX_EXP;

    fn with_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn truth(function: Function, x: Self, y: Self) -> Truth {
        let near = match function {
            // std's formulas overflow, though the values are small.
            Function::Asinh if x.abs() > 1e100 => x.abs().ln().copysign(x),
            Function::Acosh if x > 1e100 => x.ln(),
            Function::Erf if x == 0.0 || x.is_nan() => x,
            Function::Erf if x.abs() > 7.0 => return Truth::exactly::<Self>(x.signum()),
            _ => function.apply(x, y),
        };
        if is_special(near) || is_special(x) || (function.is_binary() && is_special(y)) {
            return Truth::exactly::<Self>(near);
        }
        let value = CONSTANTS.with_borrow_mut(|constants| evaluate(function, x, y, constants));
        let unit = unit::<Self>(value.exponent().unwrap() - 1);
        let excess = value.sub(&big(near), BITS, ROUND).div(&big(unit), BITS, ROUND);
        let top = *excess.mantissa_digits().unwrap().last().unwrap_or(&0) as f64;
        let magnitude = top * 2f64.powi(excess.exponent().unwrap() - 64);
        Truth { near, unit, excess: if excess.is_negative() { -magnitude } else { magnitude } }
    }
}

const BITS: usize = 128;
const ROUND: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap());
}

fn big(x: f64) -> BigFloat {
    if x.is_normal() {
        return BigFloat::from_f64(x, BITS);
    }
    big(x * power_of_two(64)).mul(&big(power_of_two(-64)), BITS, ROUND)
}

/// The arguments and the result are finite, and not zero.
fn evaluate(function: Function, x: f64, y: f64, constants: &mut Consts) -> BigFloat {
    let (a, one) = (big(x), big(1.0));
    let exp = |x: BigFloat, constants: &mut Consts| x.exp(BITS, ROUND, constants);
    let ln = |x: f64, constants: &mut Consts| big(x).ln(BITS, ROUND, constants);
    let times = |a: &BigFloat, b: &BigFloat| a.mul(b, BITS, ROUND);
    match function {
        Function::Exp => exp(a, constants),
        Function::Exp2 => exp(times(&a, &ln(2.0, constants)), constants),
        Function::ExpM1 | Function::Ln1p if x.abs() < 1e-20 => a,
        Function::ExpM1 if x < -100.0 => big(-1.0),
        Function::ExpM1 => a.exp(2 * BITS, ROUND, constants).sub(&one, BITS, ROUND),
        Function::Ln => ln(x, constants),
        Function::Ln1p => a.add(&one, 2 * BITS, ROUND).ln(BITS, ROUND, constants),
        Function::Log => ln(x, constants).div(&ln(y, constants), BITS, ROUND),
        Function::Log2 => evaluate(Function::Log, x, 2.0, constants),
        Function::Log10 => evaluate(Function::Log, x, 10.0, constants),
        Function::Powf => {
            let magnitude = exp(times(&ln(x.abs(), constants), &big(y)), constants);
            if x < 0.0 && y % 2.0 != 0.0 { magnitude.neg() } else { magnitude }
        }
        Function::Sin => a.sin(BITS, ROUND, constants),
        Function::Cos => a.cos(BITS, ROUND, constants),
        Function::Tan => a.tan(BITS, ROUND, constants),
        Function::Asin => a.asin(BITS, ROUND, constants),
        Function::Acos => a.acos(BITS, ROUND, constants),
        Function::Atan => a.atan(BITS, ROUND, constants),
        Function::Atan2 => {
            let arc = a.div(&big(y), BITS, ROUND).atan(BITS, ROUND, constants);
            let half_turn = times(&constants.pi(BITS, ROUND), &big(x.signum()));
            if y < 0.0 { arc.add(&half_turn, BITS, ROUND) } else { arc }
        }
        Function::Sinh => a.sinh(BITS, ROUND, constants),
        Function::Cosh => a.cosh(BITS, ROUND, constants),
        Function::Tanh if x.abs() > 50.0 => big(x.signum()),
        Function::Tanh => a.tanh(BITS, ROUND, constants),
        Function::Asinh => a.asinh(BITS, ROUND, constants),
        Function::Acosh => a.acosh(BITS, ROUND, constants),
        Function::Atanh => a.atanh(BITS, ROUND, constants),
        Function::Cbrt => a.cbrt(BITS, ROUND),
        Function::Hypot => {
            times(&a, &a).add(&times(&big(y), &big(y)), BITS, ROUND).sqrt(BITS, ROUND)
        }
        Function::Erf => {
            // `2/√π e^(-x²) Σ 2^n x^(2n + 1) / (2n + 1)!!`, whose terms all have one sign.
            let square = times(&a, &a);
            let (mut term, mut sum, mut n) = (a.clone(), a, 0.5);
            while term.exponent().unwrap() > sum.exponent().unwrap() - 100 {
                n += 1.0;
                term = times(&term, &square).div(&big(n), BITS, ROUND);
                sum = sum.add(&term, BITS, ROUND);
            }
            let factor = big(4.0).div(&constants.pi(BITS, ROUND), BITS, ROUND).sqrt(BITS, ROUND);
            times(&times(&factor, &exp(square.neg(), constants)), &sum)
        }
    }
}
