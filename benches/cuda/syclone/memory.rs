//! Kernels that memory bounds.

use std::sync::atomic::Ordering::Relaxed;

use syclone::ops::Sum;
use syclone::prelude::*;
use syclone_benches::{mix, small, unit};

use crate::Result;
use crate::bench::{Bench, Measured};
use crate::digest::Digest;

/// As CUDA's `float4`.
#[derive(Clone, Copy, DeviceType)]
#[repr(C, align(16))]
pub struct Float4 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub w: f32,
}

impl Float4 {
    /// The element `i` of an array of `unit` floats.
    pub fn sample(i: usize) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|field| unit(4 * i + field, 1));
        Self { x, y, z, w }
    }

    pub fn fields(self) -> [f32; 4] {
        [self.x, self.y, self.z, self.w]
    }
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Particle {
    position: Float4,
    velocity: Float4,
}

fn halves(x: f64) -> [u32; 2] {
    [x.to_bits() as u32, (x.to_bits() >> 32) as u32]
}

pub fn triad(bench: &Bench) -> Result<Measured> {
    let (n, a) = (bench.items(), Buffer::<f64>::zeros(bench.items()));
    let [b, c] = [1, 2].map(|seed| Buffer::from_fn(n, |i| f64::from(unit(i, seed))));
    let time =
        bench.by_events(|queue| queue.parallel_for(n, kernel!(|i| a[i] = b[i] + 3.0 * c[i])))?;
    Ok((time, Digest::exact(&a, halves)?))
}

/// The terms have 20 bits, so every order of summation is exact.
pub fn dot(bench: &Bench) -> Result<Measured> {
    let (n, total) = (bench.items(), Buffer::<f64>::zeros(1));
    let [a, b] = [1, 2].map(|seed| Buffer::from_fn(n, |i| f64::from(unit(i, seed))));
    let time = bench.by_events(|queue| {
        queue.submit(|cgh| {
            let total = total.reduce(cgh, Sum);
            cgh.parallel_for(n, kernel!(|i| total.combine(a[i] * b[i])));
        })
    })?;
    Ok((time, Digest::exact(&total, halves)?))
}

pub fn stencil(bench: &Bench) -> Result<Measured> {
    let n = bench.side;
    let (grid, out) = (Buffer::from_fn([n, n], |[r, c]| unit(r * n + c, 1)), Buffer::zeros([n, n]));
    let sweep = kernel!(|[r, c]: [usize; 2]| {
        if r == 0 || c == 0 || r == n - 1 || c == n - 1 {
            out[[r, c]] = grid[[r, c]];
        } else {
            let around = grid[[r - 1, c]] + grid[[r + 1, c]] + grid[[r, c - 1]] + grid[[r, c + 1]];
            out[[r, c]] = 0.5 * grid[[r, c]] + 0.125 * around;
        }
    });
    let time = bench.by_events(|queue| queue.parallel_for([n, n], sweep.clone()))?;
    Ok((time, Digest::of_floats(&out)?))
}

pub fn struct_loads(bench: &Bench) -> Result<Measured> {
    let (n, dt) = (bench.items() / 4, 0.125f32);
    let sample =
        |i| Particle { position: Float4::sample(2 * i), velocity: Float4::sample(2 * i + 1) };
    let (before, after) = (Buffer::from_fn(n, sample), Buffer::<Particle>::zeros(n));
    let step = kernel!(|i: usize| {
        let Particle { position: p, velocity: v } = before[i];
        let position =
            Float4 { x: p.x + dt * v.x, y: p.y + dt * v.y, z: p.z + dt * v.z, w: p.w + dt * v.w };
        after[i] = Particle { position, velocity: v };
    });
    let time = bench.by_events(|queue| queue.parallel_for(n, step.clone()))?;
    let after = after.host_read()?;
    let floats = after.iter().flat_map(|it| [it.position, it.velocity]).flat_map(Float4::fields);
    Ok((time, Digest::of_words(floats.map(f32::to_bits))))
}

pub fn pixels(bench: &Bench) -> Result<Measured> {
    let n = bench.items();
    let (image, negative) =
        (Buffer::from_fn(n, |i| mix(i, 1).to_le_bytes()), Buffer::<[u8; 4]>::zeros(n));
    let invert = kernel!(|i: usize| negative[i] = image[i].map(|channel| 255 - channel));
    let time = bench.by_events(|queue| queue.parallel_for(n, invert.clone()))?;
    Ok((time, Digest::exact(&negative, |pixel| [u32::from_le_bytes(pixel)])?))
}

pub fn float_atomics(bench: &Bench) -> Result<Measured> {
    let (n, sums) = (bench.items(), Buffer::<f32>::zeros(1 << 16));
    let (bins, terms) =
        (Buffer::from_fn(n, |i| mix(i, 1) >> 16), Buffer::from_fn(n, |i| small(i, 2)));
    let add = kernel!(|i: usize| _ = sums[bins[i] as usize].fetch_add(terms[i], Relaxed));
    let time = bench.by_events(|queue| {
        queue.submit(|cgh| cgh.fill(sums.overwrite(cgh), 0.0))?;
        queue.parallel_for(n, add.clone())
    })?;
    Ok((time, Digest::of_floats(&sums)?))
}
