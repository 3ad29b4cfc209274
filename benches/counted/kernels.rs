//! Launches each kernel whose machine code `tools/compare-sass` or `tools/compare-amd` counts, once.
//! `kernels.cu`, `triad.cl` and `kernels.comp` beside this file hold the same kernels for the vendors' compilers.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use syclone::prelude::*;

#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C, align(16))]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
    w: f32,
}

#[derive(Clone, Copy, Default, DeviceType)]
#[repr(C, align(16))]
struct Body {
    position: Vector,
    velocity: Vector,
}

/// Abramowitz and Stegun's formula 26.2.17, by Horner's rule.
#[device]
fn normal_cdf(x: f32) -> f32 {
    let t = (1.0 + 0.231_641_9 * x.abs()).recip();
    let mut series = 1.330_274_5 * t;
    for term in [-1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_54] {
        series = (series + term) * t;
    }
    let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

fn main() -> Result<(), syclone::Error> {
    let queue = Queue::new()?;
    let (n, step) = black_box((256usize, 0.1f32));
    let [x, y, z] = [(); 3].map(|()| Buffer::from_fn(n, |i| (i % 100) as f32 / 50.0));
    let indices = Buffer::from_fn(n, |i| (i * 7 % 256) as u32);

    queue.parallel_for(n, kernel!(name = "triad", |i| x[i] = y[i] + step * z[i]))?;
    // It is the only one that is counted for Intel's GPUs.
    if queue.device().backend() == syclone::Backend::LevelZero {
        return queue.wait();
    }

    let bodies = Buffer::from_vec(vec![Body::default(); n]);
    let advance = kernel!(name = "structs", |i| {
        let Body { position: p, velocity: v } = bodies[i];
        let moved = Vector { x: v.x * step, y: v.y * step, z: v.z * step, w: v.w * step };
        let position =
            Vector { x: p.x + moved.x, y: p.y + moved.y, z: p.z + moved.z, w: p.w + moved.w };
        bodies[i] = Body { position, velocity: moved };
    });
    queue.parallel_for(n, advance)?;

    let [image, negative] = [(); 2].map(|()| Buffer::from_vec(vec![[1u8; 4]; n]));
    queue.parallel_for(n, kernel!(name = "pixels", |i| negative[i] = image[i].map(|c| 255 - c)))?;

    let total = Buffer::<u32>::zeros(1);
    let count = kernel!(name = "count", |i| if x[i] > 1.0 {
        total[0].fetch_add(1, Relaxed);
    });
    queue.parallel_for(n, count)?;
    let weigh = kernel!(name = "weigh", |i| {
        z[indices[i] as usize].fetch_add(x[i], Relaxed);
    });
    queue.parallel_for(n, weigh)?;

    queue.parallel_for(n, kernel!(name = "sin_exp", |i| y[i] = x[i].sin() * (-x[i]).exp()))?;
    let fast = kernel!(name = "fast_sin_exp", fast_math, |i| y[i] = x[i].sin() * (-x[i]).exp());
    queue.parallel_for(n, fast)?;

    let [call, put] = [(); 2].map(|()| Buffer::<f32>::zeros(n));
    let price = kernel!(name = "fast_black_scholes", fast_math, |i| {
        let (spot, strike, years): (f32, f32, f32) = (x[i], y[i], z[i]);
        let (spread, discounted) = (0.3 * years.sqrt(), strike * (-0.02 * years).exp());
        let d1 = ((spot / strike).ln() + 0.065 * years) / spread;
        let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
        call[i] = spot * n1 - discounted * n2;
        put[i] = discounted * (1.0 - n2) - spot * (1.0 - n1);
    });
    queue.parallel_for(n, price)?;

    let [positions, forces] = [(); 2].map(|()| Buffer::from_vec(vec![Vector::default(); n]));
    let attract = kernel!(name = "fast_nbody", fast_math, |i| {
        let (me, mut force) = (positions[i], Vector { x: 0.0, y: 0.0, z: 0.0, w: 0.0 });
        for j in 0..n {
            let other = positions[j];
            let (dx, dy, dz) = (other.x - me.x, other.y - me.y, other.z - me.z);
            let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
            let scale = other.w * inverse * inverse * inverse;
            force.x += dx * scale;
            force.y += dy * scale;
            force.z += dz * scale;
        }
        forces[i] = force;
    });
    queue.parallel_for(n, attract)?;

    let tally = kernel!(name = "private_array", |i| {
        let mut bins = [0f32; 256];
        for j in 0..i {
            bins[indices[j] as usize % 256] += x[j];
        }
        y[i] = bins[indices[i] as usize % 256];
    });
    queue.parallel_for(n, tally)?;
    queue.wait()
}
