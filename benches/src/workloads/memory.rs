//! Kernels that memory bandwidth bounds.

use syclone::ops::Sum;
use syclone::prelude::*;

use crate::problems::{chain, stencil, stream, unit};
use crate::{Prepared, Result};

pub fn triad(queue: &Queue) -> Result<Prepared> {
    use stream::{N, input, is_triad};
    let [b, c] = [1, 2].map(|seed| Buffer::from_fn(N, |i| input(i, seed)));
    let run = move |queue: &Queue, a: &Buffer<f64>| {
        queue.submit(|cgh| {
            let (a, b, c) = (a.overwrite(cgh), b.read(cgh), c.read(cgh));
            cgh.parallel_for(N, kernel!(|i| a[i] = b[i] + 3.0 * c[i]));
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(N), run, |a, _| Ok(is_triad(&a.host_read()?)))
}

pub fn dot(queue: &Queue) -> Result<Prepared> {
    use stream::{N, input, is_dot};
    let [a, b] = [1, 2].map(|seed| Buffer::from_fn(N, |i| input(i, seed)));
    let run = move |queue: &Queue, sum: &Buffer<f64>| {
        queue.submit(|cgh| {
            let (a, b, sum) = (a.read(cgh), b.read(cgh), sum.reduce(cgh, Sum));
            cgh.parallel_for(N, kernel!(|i| sum.combine(a[i] * b[i])));
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::from_vec(vec![-1.0]), run, |sum, _| Ok(is_dot(sum.to_vec()?[0])))
}

pub fn stencil(queue: &Queue) -> Result<Prepared> {
    use stencil::{N, is_right};
    let grid = Buffer::from_fn([N, N], |[r, c]| unit(r * N + c, 1));
    let run = move |queue: &Queue, out: &Buffer<f32, 2>| {
        queue.submit(|cgh| {
            let (grid, out) = (grid.read(cgh), out.overwrite(cgh));
            cgh.parallel_for(
                [N, N],
                kernel!(|[r, c]| {
                    if r == 0 || c == 0 || r == N - 1 || c == N - 1 {
                        out[[r, c]] = grid[[r, c]];
                    } else {
                        let around = grid[[r - 1, c]]
                            + grid[[r + 1, c]]
                            + grid[[r, c - 1]]
                            + grid[[r, c + 1]];
                        out[[r, c]] = 0.5 * grid[[r, c]] + 0.125 * around;
                    }
                }),
            );
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros([N, N]), run, |out, _| Ok(is_right(&out.to_vec()?)))
}

/// What submits the five kernels, given their output.
fn five_kernels() -> impl Fn(&Queue, &Buffer<f32>) -> Result<()> {
    use chain::N;
    let [x, y] = [1, 2].map(|seed| Buffer::from_fn(N, |i| unit(i, seed)));
    let [t1, t2, t3, t4] = [(); 4].map(|()| Buffer::<f32>::zeros(N));
    move |queue, z| {
        queue.parallel_for(N, kernel!(|i| t1[i] = x[i] + y[i]))?;
        queue.parallel_for(N, kernel!(|i| t2[i] = t1[i] * x[i]))?;
        queue.parallel_for(N, kernel!(|i| t3[i] = t2[i] - y[i]))?;
        queue.parallel_for(N, kernel!(|i| t4[i] = t3[i] * t3[i]))?;
        queue.parallel_for(N, kernel!(|i| z[i] = 0.5 * t4[i] + x[i]))?;
        Ok(())
    }
}

pub fn chain5(queue: &Queue) -> Result<Prepared> {
    use chain::{N, is_right};
    Prepared::new(queue, Buffer::zeros(N), five_kernels(), |z, _| Ok(is_right(&z.host_read()?)))
}

pub fn chain5_graph(queue: &Queue) -> Result<Prepared> {
    use chain::{N, is_right};
    let z = Buffer::zeros(N);
    let graph = queue.record(|queue| five_kernels()(queue, &z))?;
    let run = move |_: &Queue, _: &Buffer<f32>| graph.submit().map(drop);
    Prepared::new(queue, z, run, |z, _| Ok(is_right(&z.host_read()?)))
}

pub fn chain5_fused(queue: &Queue) -> Result<Prepared> {
    use chain::{N, is_right};
    let [x, y] = [1, 2].map(|seed| Buffer::from_fn(N, |i| unit(i, seed)));
    let run = move |queue: &Queue, z: &Buffer<f32>| {
        queue.parallel_for(
            N,
            kernel!(|i| {
                let t = (x[i] + y[i]) * x[i] - y[i];
                z[i] = 0.5 * (t * t) + x[i];
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(N), run, |z, _| Ok(is_right(&z.host_read()?)))
}
