//! Whether a driver's own elementary functions are good enough for `fast_math`.
//!
//! Vulkan allows them far greater errors than syclone does, but GPUs are mostly much better than that.

use std::array;
use std::f64::consts::{PI, TAU};

use syclone_ir::gpu::Features;

use super::{Run, Target, parse, range};

struct Function {
    name: &'static str,
    /// Spreads the arguments, from a number between -1 and 1.
    argument: fn(f64) -> f64,
    truth: fn(f64) -> f64,
    /// The error that is allowed, from the argument and the true result.
    bound: fn(f64, f64) -> f64,
}

const EPSILON: f64 = f32::EPSILON as f64;

fn angle_bound(angle: f64, _: f64) -> f64 {
    2f64.powi(if angle.abs() <= TAU { -20 } else { -14 })
}

/// Cubes lie mostly near zero, and still reach the ends.
const FUNCTIONS: [Function; 5] = [
    Function {
        name: "exp2",
        argument: |x| 125.0 * x.powi(3),
        truth: f64::exp2,
        bound: |_, truth| 1.75 * EPSILON * truth,
    },
    Function {
        name: "log2",
        argument: |x| (125.0 * x.powi(3)).exp2(),
        truth: f64::log2,
        bound: |_, truth| 3.0 * EPSILON * truth.abs().max(1.0),
    },
    Function {
        name: "sin",
        argument: |x| 100.0 * PI * x.powi(3),
        truth: f64::sin,
        bound: angle_bound,
    },
    Function {
        name: "cos",
        argument: |x| 100.0 * PI * x.powi(3),
        truth: f64::cos,
        bound: angle_bound,
    },
    Function {
        name: "inverse_sqrt",
        argument: |x| (125.0 * x).exp2(),
        truth: |x| x.sqrt().recip(),
        bound: |_, truth| 2.0 * EPSILON * truth,
    },
];

const SAMPLES: i32 = 2048;

pub(super) fn are_within_bounds<E>(target: &Target, run: &mut Run<'_, E>) -> Result<bool, E> {
    let stride = 8 * FUNCTIONS.len();
    let code = String::from_iter(FUNCTIONS.iter().enumerate().map(|(column, Function { name, .. })| {
        let at = format!("m[i * {stride} + {}]", 8 * column);
        format!("x: f32 = load {at}; r: f32 = estimate_{name} x; r: f32 = estimate_or r, x; store {at}, r\n")
    }));
    let kernel = parse(&format!(
        "kernel probe_estimates range 1 {{ memory m: global align 8; i: i64 = global_id x; {code} }}"
    ));

    let specials = [0.0, -0.0, -1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let spread = (-SAMPLES..SAMPLES).map(|n| {
        array::from_fn(|column| {
            (FUNCTIONS[column].argument)(f64::from(n) / f64::from(SAMPLES + 1)) as f32
        })
    });
    let rows = Vec::from_iter(specials.map(|x| [x; FUNCTIONS.len()]).into_iter().chain(spread));
    let words = Vec::from_iter(rows.as_flattened().iter().map(|x| u64::from(x.to_bits())));
    let target = Target { features: Features { estimates: true, ..target.features }, ..*target };
    let results = run(&kernel, &target, range(rows.len()), &words)?;

    let cases = rows.as_flattened().iter().zip(results).zip(FUNCTIONS.iter().cycle());
    Ok(cases.into_iter().all(|((&x, bits), function)| {
        let (x, found) = (f64::from(x), f64::from(f32::from_bits(bits as u32)));
        let truth = (function.truth)(x);
        match (x == 0.0 || !x.is_finite() || !truth.is_finite(), truth.is_nan()) {
            (_, true) => found.is_nan(),
            (true, _) => found.to_bits() == truth.to_bits(),
            _ => (found - truth).abs() <= (function.bound)(x, truth),
        }
    }))
}
