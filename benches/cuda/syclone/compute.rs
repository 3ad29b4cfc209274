//! Kernels that arithmetic bounds, strict and with `fast_math`.

use syclone::prelude::*;
use syclone_benches::{normal_cdf, unit};

use crate::Result;
use crate::bench::{Bench, Measured};
use crate::digest::Digest;
use crate::memory::Float4;

pub fn black_scholes(bench: &Bench) -> Result<Measured> {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let (n, call) = (bench.items(), Buffer::<f32>::zeros(bench.items()));
    let [spot, strike] = [1, 2].map(|seed| Buffer::from_fn(n, |i| 10.0 + 40.0 * unit(i, seed)));
    let years = Buffer::from_fn(n, |i| 0.25 + 4.0 * unit(i, 3));
    let price = kernel!(|i: usize| {
        let (s, k, t): (f32, f32, f32) = (spot[i], strike[i], years[i]);
        let spread = VOLATILITY * t.sqrt();
        let d1 = ((s / k).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread;
        call[i] = s * normal_cdf(d1) - k * (-RATE * t).exp() * normal_cdf(d1 - spread);
    });
    let time = bench.by_events(|queue| queue.parallel_for(n, price.clone()))?;
    Ok((time, Digest::near(call.to_vec()?)))
}

pub fn mandelbrot(bench: &Bench) -> Result<Measured> {
    let n = bench.side;
    let (image, step) = (Buffer::<u32, 2>::zeros([n, n]), 3.0 / n as f32);
    let draw = kernel!(|[r, c]: [usize; 2]| {
        let (cx, cy) = (-2.0 + c as f32 * step, -1.5 + r as f32 * step);
        let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0);
        while count < 256 && x * x + y * y <= 4.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            count += 1;
        }
        image[[r, c]] = count;
    });
    let time = bench.by_events(|queue| queue.parallel_for([n, n], draw.clone()))?;
    Ok((time, Digest::exact(&image, |count| [count])?))
}

/// `sum`, with the pull of `other` on `own`. The field `w` is a body's mass.
#[device]
fn attract(sum: Float4, own: Float4, other: Float4) -> Float4 {
    let (dx, dy, dz) = (other.x - own.x, other.y - own.y, other.z - own.z);
    let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
    let pull = other.w * inverse * inverse * inverse;
    Float4 { x: sum.x + dx * pull, y: sum.y + dy * pull, z: sum.z + dz * pull, w: 0.0 }
}

/// A float mode is fixed where a kernel is written, so each of these is written twice.
macro_rules! in_a_float_mode {
    ($nbody:ident, $sin_exp:ident $(, $mode:ident)?) => {
        pub fn $nbody(bench: &Bench) -> Result<Measured> {
            let n = (bench.items() / 256).max(256);
            let (bodies, pulls) = (Buffer::from_fn(n, Float4::sample), Buffer::<Float4>::zeros(n));
            let all_pairs = kernel!($($mode,)? |i: usize| {
                let (own, mut sum) = (bodies[i], Float4 { x: 0.0, y: 0.0, z: 0.0, w: 0.0 });
                for j in 0..n {
                    sum = attract(sum, own, bodies[j]);
                }
                pulls[i] = sum;
            });
            let time = bench.by_events(|queue| queue.parallel_for(n, all_pairs.clone()))?;
            Ok((time, Digest::near(pulls.to_vec()?.into_iter().flat_map(Float4::fields))))
        }

        pub fn $sin_exp(bench: &Bench) -> Result<Measured> {
            let n = bench.items();
            let (x, y) = (Buffer::from_fn(n, |i| 3.0 * unit(i, 1)), Buffer::<f32>::zeros(n));
            let damp = kernel!($($mode,)? |i: usize| y[i] = x[i].sin() * (-x[i]).exp());
            let time = bench.by_events(|queue| queue.parallel_for(n, damp.clone()))?;
            Ok((time, Digest::near(y.to_vec()?)))
        }
    };
}

in_a_float_mode!(nbody, sin_exp);
in_a_float_mode!(nbody_fast, sin_exp_fast, fast_math);
