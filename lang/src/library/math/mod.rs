//! The math library, written once for `f32` and `f64`.
//!
//! Every compiled back end runs this code, so results are the same bits wherever basic arithmetic is
//! exact. The `f32` functions use no `f64`, which some devices lack.

mod basic;
mod real;

pub(crate) use real::Real;

use super::{Function, function};

pub(crate) fn erf<T>(x: T) -> T {
    x
}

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
        basic: powi is_nan is_finite is_infinite is_normal;
    }
}
