//! Floating-point instructions.

use super::Scalar;
use crate::step::{Space, Update};
use crate::types::Ty;

pub(super) fn read_single(word: u64) -> f32 {
    f32::from_bits(word as u32)
}

/// Every NaN that a single-precision instruction yields is this one, whatever went in.
pub(super) fn write_single(value: f32) -> u64 {
    if value.is_nan() { 0x7fff_ffff } else { value.to_bits().into() }
}

/// Payloads and signs of double-precision NaNs are not promised, so none is kept.
pub(super) fn write_double(value: f64) -> u64 {
    if value.is_nan() { 0xfff8_0000_0000_0000 } else { value.to_bits() }
}

/// Which of less, equal, greater and unordered make a comparison true.
fn outcomes(comparison: &str) -> Option<[bool; 4]> {
    let (ordered, unordered) = match comparison {
        "num" => return Some([true, true, true, false]),
        "nan" => return Some([false, false, false, true]),
        _ => comparison.strip_suffix('u').map_or((comparison, false), |stem| (stem, true)),
    };
    Some(match ordered {
        "eq" => [false, true, false, unordered],
        "ne" => [true, false, true, unordered],
        "lt" => [true, false, false, unordered],
        "le" => [true, true, false, unordered],
        "gt" => [false, false, true, unordered],
        "ge" => [false, true, true, unordered],
        _ => return None,
    })
}

/// The instructions that both widths have.
macro_rules! common {
    ($name:expr, $ty:expr, $read:path, $write:path) => {{
        let ty = $ty;
        // Of two zeros, the negative one is the less.
        let pick = |a, b, wanted| {
            let (x, y) = ($read(a), $read(b));
            $write(if y.is_nan() || !x.is_nan() && x.total_cmp(&y) == wanted { x } else { y })
        };
        Some(match $name {
            ["add"] | ["add", "rn"] => {
                Scalar::new(ty, &[ty; 2], |a, b, _| $write($read(a) + $read(b)))
            }
            ["sub"] | ["sub", "rn"] => {
                Scalar::new(ty, &[ty; 2], |a, b, _| $write($read(a) - $read(b)))
            }
            ["mul"] | ["mul", "rn"] => {
                Scalar::new(ty, &[ty; 2], |a, b, _| $write($read(a) * $read(b)))
            }
            ["div", "rn"] => Scalar::new(ty, &[ty; 2], |a, b, _| $write($read(a) / $read(b))),
            ["fma", "rn"] => {
                Scalar::new(ty, &[ty; 3], |a, b, c| $write($read(a).mul_add($read(b), $read(c))))
            }
            ["rcp", "rn"] => Scalar::new(ty, &[ty], |a, _, _| $write(1.0 / $read(a))),
            ["sqrt", "rn"] => Scalar::new(ty, &[ty], |a, _, _| $write($read(a).sqrt())),
            ["neg"] => Scalar::new(ty, &[ty], |a, _, _| $write(-$read(a))),
            ["abs"] => Scalar::new(ty, &[ty], |a, _, _| $write($read(a).abs())),
            ["min"] => {
                Scalar::new(ty, &[ty; 2], move |a, b, _| pick(a, b, std::cmp::Ordering::Less))
            }
            ["max"] => {
                Scalar::new(ty, &[ty; 2], move |a, b, _| pick(a, b, std::cmp::Ordering::Greater))
            }
            ["setp", comparison] => {
                let [less, equal, greater, unordered] = outcomes(comparison)?;
                Scalar::new(Ty::PRED, &[ty; 2], move |a, b, _| {
                    let (a, b) = ($read(a), $read(b));
                    let ordered = less & (a < b) | equal & (a == b) | greater & (a > b);
                    u64::from(ordered | unordered & (a.is_nan() | b.is_nan()))
                })
            }
            _ => return None,
        })
    }};
}

pub(super) fn single(name: &[&str]) -> Option<Scalar> {
    match name {
        [name, "approx", "ftz"] => super::estimate::named(name),
        // nvcc's `expf` needs this one.
        ["fma", "rm"] => Some(Scalar::new(Ty::F32, &[Ty::F32; 3], |a, b, c| {
            write_single(mul_add_down(read_single(a), read_single(b), read_single(c)))
        })),
        _ => common!(name, Ty::F32, read_single, write_single),
    }
}

pub(super) fn double(name: &[&str]) -> Option<Scalar> {
    common!(name, Ty::F64, f64::from_bits, write_double)
}

pub(super) fn flush(value: f32) -> f32 {
    if value.is_subnormal() { 0.0f32.copysign(value) } else { value }
}

/// `a * b + c`, rounded once towards minus infinity.
fn mul_add_down(a: f32, b: f32, c: f32) -> f32 {
    // The product is exact as a double, and Knuth's two-sum gives what the addition loses.
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let lost = (product - (sum - (sum - product))) + (c - (sum - product));
    let nearest = sum as f32;
    if sum == 0.0 {
        -((-product - c) as f32)
    } else if f64::from(nearest) > sum || f64::from(nearest) == sum && lost < 0.0 {
        nearest.next_down()
    } else {
        nearest
    }
}

/// On global memory, the single-precision form flushes subnormal inputs and results.
pub(super) fn atomic_add(ty: Ty, space: Space) -> Update {
    match (ty, space) {
        (Ty::F32, Space::Global) => Box::new(|old, b, _| {
            write_single(flush(flush(read_single(old)) + flush(read_single(b))))
        }),
        (Ty::F32, _) => Box::new(|old, b, _| write_single(read_single(old) + read_single(b))),
        _ => Box::new(|old, b, _| write_double(f64::from_bits(old) + f64::from_bits(b))),
    }
}
