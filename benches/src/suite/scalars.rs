//! Kernels that map each number by itself.

use syclone::prelude::*;

use super::{filling, vector};
use crate::problems::unit;
use crate::{Prepared, Result};

const DOUBLES: usize = 1 << 20;

fn doubles(seed: u32) -> Buffer<f64> {
    Buffer::from_fn(DOUBLES, |i| 0.5 + 20.0 * f64::from(unit(i, seed)))
}

pub fn powf_f64(queue: &Queue) -> Result<Prepared> {
    let (x, y) = (doubles(1), doubles(2));
    filling(queue, Buffer::<f64>::zeros(DOUBLES), move |queue, out| {
        queue.parallel_for(DOUBLES, kernel!(|i| out[i] = x[i].powf(0.1 * y[i])))
    })
}

pub fn sin_f64(queue: &Queue) -> Result<Prepared> {
    let x = doubles(1);
    filling(queue, Buffer::<f64>::zeros(DOUBLES), move |queue, out| {
        queue.parallel_for(DOUBLES, kernel!(|i| out[i] = x[i].sin()))
    })
}

/// A fixed number of items stride through the arrays, as in CUDA.
pub fn grid_stride(queue: &Queue) -> Result<Prepared> {
    let n = 4_000_000;
    let (x, y) = (vector(n, 1), vector(n, 2));
    filling(queue, Buffer::<f32>::zeros(n), move |queue, out| {
        queue.parallel_for(
            NdRange::new(80 * 256, 256),
            kernel!(|it| {
                let mut i = it.global_linear_id();
                while i < n {
                    out[i] = 0.5 * x[i] + y[i];
                    i += it.global_range()[0];
                }
            }),
        )
    })
}
