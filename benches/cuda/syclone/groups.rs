//! Kernels whose items co-operate. Sums are of small integers, and so exact in any order.

use std::sync::atomic::Ordering::Relaxed;

use syclone::ops::{Max, Sum};
use syclone::prelude::*;
use syclone_benches::{mix, small, unit};

use crate::Result;
use crate::bench::{Bench, Measured};
use crate::digest::Digest;

const GROUP: usize = 256;

pub fn matmul_tiled(bench: &Bench) -> Result<Measured> {
    const TILE: usize = 16;
    let n = bench.side / 2;
    let [a, b] = [1, 2].map(|seed| Buffer::from_fn([n, n], |[r, c]| small(r * n + c, seed)));
    let product = Buffer::zeros([n, n]);
    let time = bench.by_events(|queue| {
        queue.submit(|cgh| {
            let (a_tile, b_tile) =
                (cgh.local::<f32, 2>([TILE, TILE]), cgh.local::<f32, 2>([TILE, TILE]));
            let multiply = kernel!(|it: NdItem<2>| {
                let ([row, column], [r, c]) = (it.global_id(), it.local_id());
                let mut sum = 0.0;
                for base in (0..n).step_by(TILE) {
                    a_tile[[r, c]] = a[[row, base + c]];
                    b_tile[[r, c]] = b[[base + r, column]];
                    it.barrier();
                    for k in 0..TILE {
                        sum += a_tile[[r, k]] * b_tile[[k, c]];
                    }
                    it.barrier();
                }
                product[[row, column]] = sum;
            });
            cgh.parallel_for(NdRange::new([n, n], [TILE, TILE]), multiply);
        })
    })?;
    Ok((time, Digest::of_floats(&product)?))
}

pub fn histogram(bench: &Bench) -> Result<Measured> {
    const PER_ITEM: usize = 16;
    let (n, counts) = (bench.items(), Buffer::<u32>::zeros(GROUP));
    let words = Buffer::from_fn(n, |i| mix(i, 1));
    let time = bench.by_events(|queue| {
        queue.submit(|cgh| cgh.fill(counts.overwrite(cgh), 0))?;
        queue.submit(|cgh| {
            let tally = cgh.local_atomic::<u32, 1>(GROUP);
            let count = kernel!(|it: NdItem<1>| {
                let me = it.local_linear_id();
                let base = it.group_linear_id() * GROUP * PER_ITEM + me;
                tally[me].store(0, Relaxed);
                it.barrier();
                for k in 0..PER_ITEM {
                    tally[(words[base + k * GROUP] >> 24) as usize].fetch_add(1, Relaxed);
                }
                it.barrier();
                counts[me].fetch_add(tally[me].load(Relaxed), Relaxed);
            });
            cgh.parallel_for(NdRange::new(n / PER_ITEM, GROUP), count);
        })
    })?;
    Ok((time, Digest::exact(&counts, |count| [count])?))
}

/// Stores what `collective` makes of each item's input.
fn each_item(
    bench: &Bench,
    collective: Kernel<'static, (NdItem<1>, f32), f32>,
) -> Result<Measured> {
    let n = bench.items();
    let (x, y) = (Buffer::from_fn(n, |i| small(i, 1)), Buffer::zeros(n));
    let apply = kernel!(|it: NdItem<1>| {
        let i = it.global_linear_id();
        y[i] = collective.call((it, x[i]));
    });
    let time =
        bench.by_events(|queue| queue.parallel_for(NdRange::new(n, GROUP), apply.clone()))?;
    Ok((time, Digest::of_floats(&y)?))
}

pub fn warp_reduce(bench: &Bench) -> Result<Measured> {
    each_item(bench, kernel!(|(it, x): (NdItem<1>, f32)| it.sub_group().reduce(x, Sum)))
}

pub fn group_reduce(bench: &Bench) -> Result<Measured> {
    each_item(bench, kernel!(|(it, x): (NdItem<1>, f32)| it.group().reduce(x, Sum)))
}

pub fn group_scan(bench: &Bench) -> Result<Measured> {
    each_item(bench, kernel!(|(it, x): (NdItem<1>, f32)| it.group().inclusive_scan(x, Sum)))
}

/// A group to a row.
pub fn softmax(bench: &Bench) -> Result<Measured> {
    let n = bench.side;
    let scores = Buffer::from_fn([n, n], |[r, c]| 8.0 * unit(r * n + c, 1));
    let shares = Buffer::<f32, 2>::zeros([n, n]);
    let normalise = kernel!(|it: NdItem<1>| {
        let (row, me) = (it.group_linear_id(), it.local_linear_id());
        let (mut top, mut sum) = (f32::NEG_INFINITY, 0.0f32);
        for c in (me..n).step_by(GROUP) {
            top = top.max(scores[[row, c]]);
        }
        let top = it.group().reduce(top, Max);
        for c in (me..n).step_by(GROUP) {
            sum += (scores[[row, c]] - top).exp();
        }
        let inverse = 1.0 / it.group().reduce(sum, Sum);
        for c in (me..n).step_by(GROUP) {
            shares[[row, c]] = (scores[[row, c]] - top).exp() * inverse;
        }
    });
    let range = NdRange::new(n * GROUP, GROUP);
    let time = bench.by_events(|queue| queue.parallel_for(range, normalise.clone()))?;
    Ok((time, Digest::near(shares.to_vec()?)))
}
