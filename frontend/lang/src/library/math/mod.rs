//! The math library, written once for `f32` and `f64`.
//!
//! Every compiled back end runs this code, so results are the same bits wherever basic arithmetic is
//! exact. The `f32` functions use no `f64`, which some devices lack.
#![expect(clippy::neg_cmp_op_on_partial_ord, reason = "NaN takes the rare path")]

mod basic;
mod coefficients;
mod exp;
mod inverse_trig;
mod log;
mod pair;
mod power;
mod real;
mod special;
mod trig;

pub(crate) use real::Real;
pub(crate) use special::erf;

use super::{Function, function};

/// The function behind the method of that name.
pub(crate) fn find<T: Real>(name: &str) -> Option<Function> {
    macro_rules! table {
        ($($module:ident: $($method:ident)*;)*) => {
            match name {
                $($(stringify!($method) => Some(function!($module::$method<T>)),)*)*
                _ => None,
            }
        };
    }
    table! {
        basic: rem round fract recip signum midpoint div_euclid rem_euclid to_degrees to_radians;
        basic: powi is_nan is_finite is_infinite is_normal is_subnormal;
        exp: exp exp2 exp_m1 sinh cosh tanh;
        log: ln ln_1p log log2 log10 asinh acosh atanh;
        power: powf cbrt hypot;
        trig: sin cos tan sin_cos;
        inverse_trig: asin acos atan atan2;
        special: erf;
    }
}
