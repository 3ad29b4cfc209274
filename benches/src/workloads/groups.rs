//! Kernels with local memory and barriers, written as one would for a GPU.

use std::sync::atomic::Ordering::Relaxed;

use syclone::prelude::*;

use crate::problems::{matmul, mix, small, tally};
use crate::{Prepared, Result};

pub fn matmul_tiled(queue: &Queue) -> Result<Prepared> {
    use matmul::{N, is_right};
    const TILE: usize = 16;
    let [a, b] = [1, 2].map(|seed| Buffer::from_fn([N, N], |[r, c]| small(r * N + c, seed)));
    let run = move |queue: &Queue, product: &Buffer<f32, 2>| {
        queue.submit(|cgh| {
            let (a, b, product) = (a.read(cgh), b.read(cgh), product.overwrite(cgh));
            let (a_tile, b_tile) =
                (cgh.local::<f32, 2>([TILE, TILE]), cgh.local::<f32, 2>([TILE, TILE]));
            cgh.parallel_for(
                NdRange::new([N, N], [TILE, TILE]),
                kernel!(|it| {
                    let [row, col] = it.global_id();
                    let [r, c] = it.local_id();
                    let mut sum = 0.0;
                    for base in (0..N).step_by(TILE) {
                        a_tile[[r, c]] = a[[row, base + c]];
                        b_tile[[r, c]] = b[[base + r, col]];
                        it.barrier();
                        for k in 0..TILE {
                            sum += a_tile[[r, k]] * b_tile[[k, c]];
                        }
                        it.barrier();
                    }
                    product[[row, col]] = sum;
                }),
            );
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros([N, N]), run, |product, _| Ok(is_right(&product.to_vec()?)))
}

/// Each group folds its 256 inputs into one output.
fn fold_by_256(queue: &Queue, out: &Buffer<f32>, input: &Buffer<f32>) -> Result<()> {
    const GROUP: usize = 256;
    let range = NdRange::new(input.len(), GROUP);
    queue.submit(|cgh| {
        let (input, out, scratch) =
            (input.read(cgh), out.overwrite(cgh), cgh.local::<f32, 1>(GROUP));
        cgh.parallel_for(
            range,
            kernel!(|it| {
                let me = it.local_linear_id();
                scratch[me] = input[it.global_linear_id()];
                let mut half = GROUP / 2;
                while half > 0 {
                    it.barrier();
                    if me < half {
                        scratch[me] += scratch[me + half];
                    }
                    half /= 2;
                }
                if me == 0 {
                    out[it.group_linear_id()] = scratch[0];
                }
            }),
        );
    })?;
    Ok(())
}

pub fn reduce_tree(queue: &Queue) -> Result<Prepared> {
    use tally::{N, is_sum};
    let (input, first, second) =
        (Buffer::from_fn(N, |i| small(i, 1)), Buffer::zeros(N >> 8), Buffer::zeros(N >> 16));
    let run = move |queue: &Queue, total: &Buffer<f32>| {
        fold_by_256(queue, &first, &input)?;
        fold_by_256(queue, &second, &first)?;
        fold_by_256(queue, total, &second)
    };
    Prepared::new(queue, Buffer::zeros(1), run, |total, _| Ok(is_sum(total.to_vec()?[0])))
}

/// Each group tallies with local atomics, and adds its counts with global ones. Clearing is timed too.
pub fn histogram(queue: &Queue) -> Result<Prepared> {
    use tally::{BINS, N, is_histogram};
    const PER_ITEM: usize = 64;
    let data = Buffer::from_fn(N, |i| mix(i, 1));
    let run = move |queue: &Queue, counts: &Buffer<u32>| {
        queue.parallel_for(BINS, kernel!(|i| counts[i] = 0))?;
        queue.submit(|cgh| {
            let (data, counts, tally) =
                (data.read(cgh), counts.atomic(cgh), cgh.local_atomic::<u32, 1>(BINS));
            cgh.parallel_for(
                NdRange::new(N / PER_ITEM, BINS),
                kernel!(|it| {
                    let me = it.local_linear_id();
                    let base = it.group_linear_id() * BINS * PER_ITEM + me;
                    tally[me].store(0, Relaxed);
                    it.barrier();
                    for k in 0..PER_ITEM {
                        tally[(data[base + k * BINS] >> 24) as usize].fetch_add(1, Relaxed);
                    }
                    it.barrier();
                    counts[me].fetch_add(tally[me].load(Relaxed), Relaxed);
                }),
            );
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(BINS), run, |counts, _| Ok(is_histogram(&counts.to_vec()?)))
}
