//! The `.approx.ftz.f32` instructions.
//!
//! The ISA bounds their errors, and does not give their bits. So each result here is about as far off as
//! its bound allows, to a side that depends on the operand, and code that needs more fails its tests.

use std::f64::consts::TAU;

use super::Scalar;
use super::float::{flush, read_single, write_single};
use crate::types::Ty;

/// The greatest error, from the operand and the true result.
type Bound = fn(f64, f64) -> f64;

pub(super) fn named(name: &str) -> Option<Scalar> {
    let (function, bound): (fn(f64) -> f64, Bound) = match name {
        "div" => return Some(Scalar::new(Ty::F32, &[Ty::F32; 2], |a, b, _| divide(a, b))),
        "rcp" => (f64::recip, |_, truth| ulp(truth)),
        "sqrt" => (f64::sqrt, |_, truth| truth * 2f64.powi(-23)),
        "rsqrt" => (|x| x.sqrt().recip(), |_, truth| truth * 2f64.powf(-22.9)),
        "ex2" => (f64::exp2, |_, truth| 2.0 * ulp(truth)),
        "lg2" => (f64::log2, |_, truth| truth.abs().max(1.0) * 2f64.powi(-22)),
        "sin" => (f64::sin, angle_bound),
        "cos" => (f64::cos, angle_bound),
        _ => return None,
    };
    Some(Scalar::new(Ty::F32, &[Ty::F32], move |a, _, _| {
        let x = operand(a);
        let truth = function(x);
        // The ISA lists the results for zeros.
        off_by(truth, if x == 0.0 { 0.0 } else { bound(x, truth) }, a)
    }))
}

/// Past 100π there is no bound.
fn angle_bound(x: f64, _: f64) -> f64 {
    2f64.powf(if x.abs() <= TAU { -20.5 } else { -14.7 })
}

/// It multiplies by the reciprocal, which is flushed where the divisor is past 2^126.
fn divide(a: u64, b: u64) -> u64 {
    let (x, y) = (operand(a), operand(b));
    let truth = if y.abs() > 2f64.powi(126) { x * 0f64.copysign(y) } else { x / y };
    off_by(truth, 2.0 * ulp(truth), a ^ b)
}

fn operand(word: u64) -> f64 {
    flush(read_single(word)).into()
}

/// The last place of an `f32` of this size.
fn ulp(value: f64) -> f64 {
    f64::from_bits(value.to_bits() & f64::INFINITY.to_bits()) * f64::from(f32::EPSILON)
}

/// The float that is furthest from `truth` within `bound`, on the side that `seed` picks.
fn off_by(truth: f64, bound: f64, seed: u64) -> u64 {
    let nearest = truth as f32;
    if !nearest.is_normal() {
        return write_single(flush(nearest));
    }
    let is_above = seed.count_ones().is_multiple_of(2);
    let far = (if is_above { truth + bound } else { truth - bound }) as f32;
    let inside = if is_above { far.next_down() } else { far.next_up() };
    write_single(flush(if (f64::from(far) - truth).abs() <= bound { far } else { inside }))
}
