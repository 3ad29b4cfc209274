//! Sums along rows and columns.

use syclone::prelude::*;

use super::{filling, matrix, repeat, vector};
use crate::problems::layer::{COLS, ROUNDS, ROWS, byte};
use crate::{Prepared, Result};

const SIDE: usize = 512;

pub fn matvec(queue: &Queue) -> Result<Prepared> {
    let (w, x, n) = (matrix(ROWS, COLS, 1), vector(COLS, 2), COLS);
    filling(queue, Buffer::<f32>::zeros(ROWS), move |queue, y| {
        repeat(ROUNDS, |_| {
            queue.parallel_for(ROWS, kernel!(|r| y[r] = (0..n).map(|k| w[[r, k]] * x[k]).sum()))
        })
    })
}

pub fn matvec_fast(queue: &Queue) -> Result<Prepared> {
    let (w, x, n) = (matrix(ROWS, COLS, 1), vector(COLS, 2), COLS);
    filling(queue, Buffer::<f32>::zeros(ROWS), move |queue, y| {
        repeat(ROUNDS, |_| {
            queue.parallel_for(
                ROWS,
                kernel!(fast_math, |r| y[r] = (0..n).map(|k| w[[r, k]] * x[k]).sum()),
            )
        })
    })
}

pub fn matvec_i8(queue: &Queue) -> Result<Prepared> {
    let w = Buffer::from_fn([ROWS, COLS], |[r, c]| byte(r * COLS + c, 1));
    let (x, n) = (Buffer::from_fn(COLS, |c| byte(c, 2)), COLS);
    filling(queue, Buffer::<i32>::zeros(ROWS), move |queue, y| {
        repeat(ROUNDS, |_| {
            queue.parallel_for(
                ROWS,
                kernel!(|r| y[r] = (0..n).map(|k| w[[r, k]] as i32 * x[k] as i32).sum()),
            )
        })
    })
}

pub fn gemm(queue: &Queue) -> Result<Prepared> {
    let (a, b, n) = (matrix(SIDE, SIDE, 1), matrix(SIDE, SIDE, 2), SIDE);
    filling(queue, Buffer::<f32, 2>::zeros([n, n]), move |queue, c| {
        queue.parallel_for(
            [n, n],
            kernel!(|[i, j]| c[[i, j]] = (0..n).map(|k| a[[i, k]] * b[[k, j]]).sum()),
        )
    })
}

pub fn gemm_transposed(queue: &Queue) -> Result<Prepared> {
    let (a, b, n) = (matrix(SIDE, SIDE, 1), matrix(SIDE, SIDE, 2), SIDE);
    filling(queue, Buffer::<f32, 2>::zeros([n, n]), move |queue, c| {
        queue.parallel_for(
            [n, n],
            kernel!(|[i, j]| c[[i, j]] = (0..n).map(|k| a[[i, k]] * b[[j, k]]).sum()),
        )
    })
}

/// `Aᵀ(Ax)`, with the sums in memory and flat indices.
pub fn atax(queue: &Queue) -> Result<Prepared> {
    let n = 2000;
    let (a, x, ax) = (vector(n * n, 1), vector(n, 2), Buffer::<f32>::zeros(n));
    filling(queue, Buffer::<f32>::zeros(n), move |queue, y| {
        queue.parallel_for(
            n,
            kernel!(|i| {
                ax[i] = 0.0;
                for j in 0..n {
                    ax[i] += a[i * n + j] * x[j];
                }
            }),
        )?;
        queue.parallel_for(
            n,
            kernel!(|j| {
                y[j] = 0.0;
                for i in 0..n {
                    y[j] += a[i * n + j] * ax[i];
                }
            }),
        )
    })
}

/// The nearest centre to each point.
pub fn kmeans(queue: &Queue) -> Result<Prepared> {
    let (n, features, clusters) = (50_000, 34, 16);
    let (points, centres) = (vector(n * features, 1), vector(clusters * features, 2));
    filling(queue, Buffer::<u32>::zeros(n), move |queue, labels| {
        queue.parallel_for(
            n,
            kernel!(|i| {
                let (mut label, mut least) = (0, f32::MAX);
                for centre in 0..clusters {
                    let mut distance = 0.0;
                    for f in 0..features {
                        let gap = points[i * features + f] - centres[centre * features + f];
                        distance += gap * gap;
                    }
                    if distance < least {
                        (label, least) = (centre as u32, distance);
                    }
                }
                labels[i] = label;
            }),
        )
    })
}
