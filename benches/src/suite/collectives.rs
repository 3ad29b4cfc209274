//! Kernels whose items work together, as they would on a GPU.

use syclone::ops::{Max, Sum};
use syclone::prelude::*;

use super::{filling, matrix, vector};
use crate::problems::mix;
use crate::{Prepared, Result};

const ROWS: usize = 2048;
const COLS: usize = 1024;
const GROUP: usize = 256;

/// A work-group takes each row.
pub fn layer_norm(queue: &Queue) -> Result<Prepared> {
    let (x, gain, n) = (matrix(ROWS, COLS, 1), vector(COLS, 2), COLS);
    filling(queue, Buffer::<f32, 2>::zeros([ROWS, n]), move |queue, y| {
        queue.parallel_for(
            NdRange::new(ROWS * GROUP, GROUP),
            kernel!(|it| {
                let (row, me) = (it.group_linear_id(), it.local_linear_id());
                let part: f32 = (me..n).step_by(GROUP).map(|c| x[[row, c]]).sum();
                let (mean, mut squares) = (it.group().reduce(part, Sum) / n as f32, 0.0);
                for c in (me..n).step_by(GROUP) {
                    squares += (x[[row, c]] - mean) * (x[[row, c]] - mean);
                }
                let scale = 1.0 / (it.group().reduce(squares, Sum) / n as f32 + 1e-5).sqrt();
                for c in (me..n).step_by(GROUP) {
                    y[[row, c]] = (x[[row, c]] - mean) * scale * gain[c];
                }
            }),
        )
    })
}

/// A work-group takes each row.
pub fn softmax(queue: &Queue) -> Result<Prepared> {
    let (x, n) = (matrix(ROWS, COLS, 1), COLS);
    filling(queue, Buffer::<f32, 2>::zeros([ROWS, n]), move |queue, y| {
        queue.parallel_for(
            NdRange::new(ROWS * GROUP, GROUP),
            kernel!(|it| {
                let (row, me) = (it.group_linear_id(), it.local_linear_id());
                let (mut most, mut sum) = (f32::MIN, 0.0);
                let mut c = me;
                while c < n {
                    most = most.max(x[[row, c]]);
                    c += GROUP;
                }
                let most = it.group().reduce(most, Max);
                for c in (me..n).step_by(GROUP) {
                    let power = (x[[row, c]] - most).exp();
                    y[[row, c]] = power;
                    sum += power;
                }
                let scale = 1.0 / it.group().reduce(sum, Sum);
                for c in (me..n).step_by(GROUP) {
                    y[[row, c]] *= scale;
                }
            }),
        )
    })
}

/// The sum of each 32 numbers, by a butterfly of shuffles.
pub fn shuffles(queue: &Queue) -> Result<Prepared> {
    let x = vector(ROWS * COLS, 1);
    filling(queue, Buffer::<f32>::zeros(x.len() / 32), move |queue, sums| {
        queue.parallel_for(
            NdRange::new(x.len(), GROUP),
            kernel!(|it| {
                let i = it.global_linear_id();
                let mut sum = x[i];
                for distance in [16, 8, 4, 2, 1] {
                    sum += it.sub_group().shuffle_xor(sum, distance);
                }
                if i % 32 == 0 {
                    sums[i / 32] = sum;
                }
            }),
        )
    })
}

/// Blelloch's scan of each 512 numbers, in local memory.
pub fn group_scan(queue: &Queue) -> Result<Prepared> {
    let x = Buffer::from_fn(1 << 20, |i| mix(i, 1) >> 28);
    filling(queue, Buffer::<u32>::zeros(x.len()), move |queue, sums| {
        queue.submit(|cgh| {
            let tree = cgh.local::<u32, 1>(2 * GROUP);
            cgh.parallel_for(
                NdRange::new(x.len() / 2, GROUP),
                kernel!(|it| {
                    let (i, me, mut span) = (it.global_linear_id(), it.local_linear_id(), 1);
                    tree[2 * me] = x[2 * i];
                    tree[2 * me + 1] = x[2 * i + 1];
                    while span <= GROUP {
                        it.barrier();
                        if me < GROUP / span {
                            tree[span * (2 * me + 2) - 1] += tree[span * (2 * me + 1) - 1];
                        }
                        span *= 2;
                    }
                    if me == 0 {
                        tree[2 * GROUP - 1] = 0;
                    }
                    while span > 1 {
                        span /= 2;
                        it.barrier();
                        if me < GROUP / span {
                            let (left, right) = (span * (2 * me + 1) - 1, span * (2 * me + 2) - 1);
                            let carried = tree[left];
                            tree[left] = tree[right];
                            tree[right] += carried;
                        }
                    }
                    it.barrier();
                    sums[2 * i] = tree[2 * me];
                    sums[2 * i + 1] = tree[2 * me + 1];
                }),
            );
        })
    })
}
