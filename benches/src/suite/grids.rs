//! Stencils, and dynamic programming on grids.

use syclone::prelude::*;

use super::{filling, matrix, repeat, vector};
use crate::problems::{mix, unit};
use crate::{Prepared, Result};

/// Seven points, under a guard that leaves out the faces.
pub fn heat_3d(queue: &Queue) -> Result<Prepared> {
    let n = 192;
    let old = Buffer::from_fn([n; 3], |[z, y, x]| unit((z * n + y) * n + x, 1));
    filling(queue, Buffer::<f32, 3>::zeros([n; 3]), move |queue, new| {
        queue.parallel_for(
            [n; 3],
            kernel!(|[z, y, x]| {
                if z > 0 && y > 0 && x > 0 && z < n - 1 && y < n - 1 && x < n - 1 {
                    let around = old[[z - 1, y, x]] + old[[z + 1, y, x]] + old[[z, y - 1, x]];
                    let around = around + old[[z, y + 1, x]] + old[[z, y, x - 1]];
                    new[[z, y, x]] = 0.25 * old[[z, y, x]] + 0.125 * (around + old[[z, y, x + 1]]);
                }
            }),
        )
    })
}

/// Five points on a range of one dimension, which finds its row and column by division.
pub fn jacobi_flat(queue: &Queue) -> Result<Prepared> {
    let n = 1000;
    let old = vector(n * n, 1);
    filling(queue, Buffer::<f32>::zeros(n * n), move |queue, new| {
        repeat(4, |_| {
            queue.parallel_for(
                n * n,
                kernel!(|i| {
                    let (y, x) = (i / n, i % n);
                    if y > 0 && x > 0 && y < n - 1 && x < n - 1 {
                        let across = old[y * n + x - 1] + old[y * n + x + 1];
                        new[y * n + x] = across + old[(y - 1) * n + x] + old[(y + 1) * n + x];
                    }
                }),
            )
        })
    })
}

/// Five points with clamped indices, and a source.
pub fn hotspot(queue: &Queue) -> Result<Prepared> {
    let n = 1024;
    let (old, power) = (matrix(n, n, 1), matrix(n, n, 2));
    filling(queue, Buffer::<f32, 2>::zeros([n, n]), move |queue, new| {
        repeat(4, |_| {
            queue.parallel_for(
                [n, n],
                kernel!(|[y, x]| {
                    let own = old[[y, x]];
                    let down = old[[y.saturating_sub(1), x]] + old[[(y + 1).min(n - 1), x]];
                    let across = old[[y, x.saturating_sub(1)]] + old[[y, (x + 1).min(n - 1)]];
                    let flow = 0.1 * (down - 2.0 * own) + 0.2 * (across - 2.0 * own);
                    new[[y, x]] = own + 0.5 * (power[[y, x]] + flow);
                }),
            )
        })
    })
}

/// A filter whose size is known at run time, with zeros outside the image.
pub fn convolution(queue: &Queue) -> Result<Prepared> {
    let (n, side) = (1024, 7);
    let (image, filter) = (vector((n * n) as usize, 1), vector((side * side) as usize, 2));
    filling(queue, Buffer::<f32, 2>::zeros([n as usize; 2]), move |queue, out| {
        queue.parallel_for(
            out.shape(),
            kernel!(|[y, x]| {
                let mut sum = 0.0;
                for i in 0..side {
                    for j in 0..side {
                        let (r, c): (i32, i32) = (y as i32 + i - side / 2, x as i32 + j - side / 2);
                        if r >= 0 && r < n && c >= 0 && c < n {
                            sum += image[(r * n + c) as usize] * filter[(i * side + j) as usize];
                        }
                    }
                }
                out[[y, x]] = sum;
            }),
        )
    })
}

/// A group loads its tile and the halo around it into local memory.
pub fn halo_tile(queue: &Queue) -> Result<Prepared> {
    let n = 1024;
    let old = matrix(n, n, 1);
    filling(queue, Buffer::<f32, 2>::zeros([n, n]), move |queue, new| {
        queue.submit(|cgh| {
            let tile = cgh.local::<f32, 2>([18, 18]);
            cgh.parallel_for(
                NdRange::new([n, n], [16, 16]),
                kernel!(|it| {
                    let ([top, left], [y, x]) = (it.group_id(), it.local_id());
                    for at in (it.local_linear_id()..18 * 18).step_by(256) {
                        let r = (16 * top + at / 18).clamp(1, n) - 1;
                        let c = (16 * left + at % 18).clamp(1, n) - 1;
                        tile[[at / 18, at % 18]] = old[[r, c]];
                    }
                    it.barrier();
                    let down = tile[[y, x + 1]] + tile[[y + 2, x + 1]];
                    new[it.global_id()] = down + tile[[y + 1, x]] + tile[[y + 1, x + 2]];
                }),
            );
        })
    })
}

/// The cheapest way down a grid, with a launch for each row.
pub fn pathfinder(queue: &Queue) -> Result<Prepared> {
    let (rows, n) = (32, 200_000);
    let wall = Buffer::from_fn([rows, n], |[r, c]| mix(r * n + c, 1) >> 28);
    let spare = Buffer::<u32>::zeros(n);
    filling(queue, Buffer::<u32>::zeros(n), move |queue, costs| {
        queue.parallel_for(n, kernel!(|c| costs[c] = 0))?;
        repeat(rows, |row| {
            let (old, new) = if row % 2 == 0 { (costs, &spare) } else { (&spare, costs) };
            queue.parallel_for(
                n,
                kernel!(|c| {
                    let left = if c > 0 { old[c - 1] } else { old[c] };
                    let right = if c + 1 < n { old[c + 1] } else { old[c] };
                    new[c] = wall[[row, c]] + left.min(old[c]).min(right);
                }),
            )
        })
    })
}

/// Floyd and Warshall's shortest paths.
pub fn floyd(queue: &Queue) -> Result<Prepared> {
    let n = 256;
    let edges = Buffer::from_fn(n * n, |i| 1 + mix(i, 1) % 1000);
    filling(queue, Buffer::<u32>::zeros(n * n), move |queue, paths| {
        queue.copy(&edges, paths)?;
        repeat(n, |k| {
            queue.parallel_for(
                [n, n],
                kernel!(|[i, j]| {
                    let through = paths[i * n + k] + paths[k * n + j];
                    if through < paths[i * n + j] {
                        paths[i * n + j] = through;
                    }
                }),
            )
        })
    })
}
