//! Kernels whose items go their own ways, through memory or through the code.

use syclone::prelude::*;

use super::tracer::{self, scene};
use super::{filling, repeat, vector};
use crate::problems::{mix, unit};
use crate::{Prepared, Result};

pub fn path_tracer(queue: &Queue) -> Result<Prepared> {
    let (nodes, spheres) = scene(unit);
    let (nodes, spheres) = (Buffer::from_vec(nodes), Buffer::from_vec(spheres));
    filling(queue, Buffer::<f32, 2>::zeros([tracer::SIDE; 2]), move |queue, image| {
        queue.parallel_for(
            image.shape(),
            kernel!(|[y, x]| image[[y, x]] = tracer::pixel(&nodes[..], &spheres[..], x, y)),
        )
    })
}

#[derive(Clone, Copy, DeviceType)]
struct Pixel([u8; 4]);

impl From<Pixel> for f64 {
    fn from(Pixel(channels): Pixel) -> Self {
        channels.into_iter().fold(0.0, |sum, channel| 2.0 * sum + f64::from(channel))
    }
}

/// Turns an image of RGBA bytes.
pub fn bilinear(queue: &Queue) -> Result<Prepared> {
    let n = 1024;
    let image = Buffer::from_fn([n, n], |[y, x]| mix(y * n + x, 1).to_le_bytes());
    filling(queue, Buffer::from_fn([n, n], |_| Pixel([0; 4])), move |queue, turned| {
        queue.parallel_for(
            [n, n],
            kernel!(|[y, x]| {
                let u = 0.8 * x as f32 - 0.3 * y as f32 + 200.0;
                let v = 0.3 * x as f32 + 0.8 * y as f32;
                let (left, top, mut pixel) = (u.floor() as i32, v.floor() as i32, [0u8; 4]);
                if left >= 0 && top >= 0 && left < n as i32 - 1 && top < n as i32 - 1 {
                    let (s, t) = (u - left as f32, v - top as f32);
                    let (r, c) = (top as usize, left as usize);
                    let above = [image[[r, c]], image[[r, c + 1]]];
                    let below = [image[[r + 1, c]], image[[r + 1, c + 1]]];
                    for k in 0..4 {
                        let upper = above[0][k] as f32 * (1.0 - s) + above[1][k] as f32 * s;
                        let lower = below[0][k] as f32 * (1.0 - s) + below[1][k] as f32 * s;
                        pixel[k] = (upper * (1.0 - t) + lower * t) as u8;
                    }
                }
                turned[[y, x]] = Pixel(pixel);
            }),
        )
    })
}

/// Lennard-Jones forces, from a list of each atom's neighbours.
pub fn neighbours(queue: &Queue) -> Result<Prepared> {
    let (n, count) = (1 << 15, 64);
    let atoms = Buffer::from_fn(n, |i| [1, 2, 3, 4].map(|seed| 8.0 * unit(i, seed)));
    let list = Buffer::from_fn([count, n], |[k, i]| {
        ((i + 1 + mix(k * n + i, 5) as usize % 1024) % n) as u32
    });
    filling(queue, Buffer::<f32, 2>::zeros([n, 3]), move |queue, forces| {
        queue.parallel_for(
            n,
            kernel!(|i| {
                let (own, mut force) = (atoms[i], [0.0f32; 3]);
                for k in 0..count {
                    let other = atoms[list[[k, i]] as usize];
                    let gap = [own[0] - other[0], own[1] - other[1], own[2] - other[2]];
                    let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2] + 1.0;
                    if square < 16.0 {
                        let inverse = 1.0 / square;
                        let sixth = inverse * inverse * inverse;
                        for axis in 0..3 {
                            force[axis] += gap[axis] * (inverse * sixth * (1.5 * sixth - 2.0));
                        }
                    }
                }
                for axis in 0..3 {
                    forces[[i, axis]] = force[axis];
                }
            }),
        )
    })
}

/// Stockham's radix-2 transform, with a table of twiddles and a launch for each stage.
pub fn fft(queue: &Queue) -> Result<Prepared> {
    let (stages, half) = (18, 1 << 17);
    let signal = Buffer::from_fn(2 * half, |i| [unit(i, 1), unit(i, 2)]);
    let twiddles = Buffer::from_fn(half, |i| {
        let angle = -std::f64::consts::PI * i as f64 / half as f64;
        [angle.cos() as f32, angle.sin() as f32]
    });
    let spare = [(); 2].map(|()| Buffer::<[f32; 2]>::zeros(2 * half));
    filling(queue, Buffer::<f32>::zeros(2 * half), move |queue, sizes| {
        repeat(stages, |stage| {
            let from = if stage == 0 { &signal } else { &spare[(stage + 1) % 2] };
            let (to, span, step) = (&spare[stage % 2], 1usize << stage, half >> stage);
            queue.parallel_for(
                half,
                kernel!(|i| {
                    let k = i & (span - 1);
                    let (a, b, w) = (from[i], from[i + half], twiddles[k * step]);
                    let turned = [b[0] * w[0] - b[1] * w[1], b[0] * w[1] + b[1] * w[0]];
                    to[2 * i - k] = [a[0] + turned[0], a[1] + turned[1]];
                    to[2 * i - k + span] = [a[0] - turned[0], a[1] - turned[1]];
                }),
            )
        })?;
        let last = &spare[(stages + 1) % 2];
        queue.parallel_for(2 * half, kernel!(|i| sizes[i] = last[i][0].abs() + last[i][1].abs()))
    })
}

pub fn binary_search(queue: &Queue) -> Result<Prepared> {
    let (n, len) = (1 << 18, 1 << 16);
    let (sorted, wanted) = (Buffer::from_fn(len, |i| i as f32 / len as f32), vector(n, 1));
    filling(queue, Buffer::<u32>::zeros(n), move |queue, places| {
        queue.parallel_for(
            n,
            kernel!(|i| {
                let (mut low, mut high) = (0, len);
                while low < high {
                    let middle = (low + high) / 2;
                    if sorted[middle] < wanted[i] { low = middle + 1 } else { high = middle }
                }
                places[i] = low as u32;
            }),
        )
    })
}

/// A sorting network, with a launch for each step.
pub fn bitonic(queue: &Queue) -> Result<Prepared> {
    let (bits, n) = (17, 1 << 17);
    let input = vector(n, 1);
    filling(queue, Buffer::<f32>::zeros(n), move |queue, keys| {
        queue.copy(&input, keys)?;
        repeat(bits, |stage| {
            repeat(stage + 1, |step| {
                let (run, distance) = (2usize << stage, 1usize << (stage - step));
                queue.parallel_for(
                    n,
                    kernel!(|i| {
                        let partner = i ^ distance;
                        if partner > i {
                            let (a, b) = (keys[i], keys[partner]);
                            if (a > b) == (i & run == 0) {
                                keys[i] = b;
                                keys[partner] = a;
                            }
                        }
                    }),
                )
            })
        })
    })
}

/// The distance to the eighth nearest point, by insertion into a private array.
pub fn nearest(queue: &Queue) -> Result<Prepared> {
    let (n, count) = (4096, 1024);
    let [x, y, xs, ys] = [(n, 1), (n, 2), (count, 3), (count, 4)].map(|(n, seed)| vector(n, seed));
    filling(queue, Buffer::<f32>::zeros(n), move |queue, eighth| {
        queue.parallel_for(
            n,
            kernel!(|i| {
                let mut best = [9.0f32; 8];
                for j in 0..count {
                    let (dx, dy) = (x[i] - xs[j], y[i] - ys[j]);
                    let (square, mut at) = (dx * dx + dy * dy, 7);
                    if square < best[7] {
                        while at > 0 && best[at - 1] > square {
                            best[at] = best[at - 1];
                            at -= 1;
                        }
                        best[at] = square;
                    }
                }
                eighth[i] = best[7];
            }),
        )
    })
}
