//! Kernels that suit vectors badly: bytes, gathers, 64-bit products, structs and short rows.

use syclone::prelude::*;

use crate::problems::{blur, hash, particles, slab, small, spmv, unit};
use crate::{Prepared, Result};

pub fn blur_u8(queue: &Queue) -> Result<Prepared> {
    use blur::{N, input, is_right};
    let image = Buffer::from_fn([N, N], |[r, c]| input(r * N + c));
    let run = move |queue: &Queue, out: &Buffer<u8, 2>| {
        queue.parallel_for(
            [N, N],
            kernel!(|[r, c]| {
                let rows = [r.saturating_sub(1), r, (r + 1).min(N - 1)];
                let cols = [c.saturating_sub(1), c, (c + 1).min(N - 1)];
                let weights = [1, 2, 1];
                let mut sum = 8;
                for i in 0..3 {
                    for j in 0..3 {
                        sum += weights[i] * weights[j] * image[[rows[i], cols[j]]] as u32;
                    }
                }
                out[[r, c]] = (sum / 16) as u8;
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros([N, N]), run, |out, _| Ok(is_right(&out.to_vec()?)))
}

pub fn spmv(queue: &Queue) -> Result<Prepared> {
    use spmv::{N, is_right, matrix};
    let (starts, columns, values) = matrix();
    let (starts, columns, values) =
        (Buffer::from_vec(starts), Buffer::from_vec(columns), Buffer::from_vec(values));
    let x = Buffer::from_fn(N, |i| small(i, 2));
    let run = move |queue: &Queue, y: &Buffer<f32>| {
        queue.parallel_for(
            N,
            kernel!(|row| {
                let mut sum = 0.0;
                for entry in starts[row] as usize..starts[row + 1] as usize {
                    sum += values[entry] * x[columns[entry] as usize];
                }
                y[row] = sum;
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(N), run, |y, _| Ok(is_right(&y.host_read()?)))
}

pub fn hash64(queue: &Queue) -> Result<Prepared> {
    use hash::{N, input, is_right};
    let words = Buffer::from_fn(N, input);
    let run = move |queue: &Queue, out: &Buffer<u64>| {
        queue.parallel_for(
            N,
            kernel!(|i| {
                let word = words[i];
                let word = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
                let word = (word ^ (word >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
                out[i] = word ^ (word >> 31);
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(N), run, |out, _| Ok(is_right(&out.host_read()?)))
}

#[derive(Clone, Copy, DeviceType)]
struct Particle {
    position: [f64; 3],
    velocity: [f64; 3],
}

pub fn particles(queue: &Queue) -> Result<Prepared> {
    use particles::{DT, N, input, is_right};
    let before = Buffer::from_fn(N, |i| Particle { position: input(i).0, velocity: input(i).1 });
    let run = move |queue: &Queue, after: &Buffer<Particle>| {
        queue.parallel_for(
            N,
            kernel!(|i| {
                let mut p = before[i];
                let [x, y, z] = p.position;
                let squared = x * x + y * y + z * z;
                let radius = squared.sqrt();
                let (pull, drag) = (DT / (squared * radius), 1.0 - DT * (-radius).exp());
                for axis in 0..3 {
                    p.velocity[axis] = p.velocity[axis] * drag - p.position[axis] * pull;
                    p.position[axis] += p.velocity[axis] * DT;
                }
                after[i] = p;
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros(N), run, |after, _| {
        let after = after.host_read()?;
        Ok(is_right(|i| (after[i].position, after[i].velocity)))
    })
}

pub fn stencil_3d(queue: &Queue) -> Result<Prepared> {
    use slab::{DEPTH, N, is_right};
    let grid = Buffer::from_fn([N, N, DEPTH], |[i, j, k]| unit((i * N + j) * DEPTH + k, 1));
    let run = move |queue: &Queue, out: &Buffer<f32, 3>| {
        queue.parallel_for(
            [N, N, DEPTH],
            kernel!(|[i, j, k]| {
                if i == 0 || j == 0 || k == 0 || i == N - 1 || j == N - 1 || k == DEPTH - 1 {
                    out[[i, j, k]] = grid[[i, j, k]];
                } else {
                    let planes = grid[[i - 1, j, k]] + grid[[i + 1, j, k]];
                    let rows = grid[[i, j - 1, k]] + grid[[i, j + 1, k]];
                    let layers = grid[[i, j, k - 1]] + grid[[i, j, k + 1]];
                    out[[i, j, k]] = 0.25 * grid[[i, j, k]] + 0.125 * (planes + rows + layers);
                }
            }),
        )?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros([N, N, DEPTH]), run, |out, _| Ok(is_right(&out.to_vec()?)))
}
