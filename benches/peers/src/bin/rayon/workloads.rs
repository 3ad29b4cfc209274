//! `matmul_tiled`, `reduce_tree` and `histogram` keep their names and results, but use the natural
//! CPU algorithm: nobody would emulate work-groups and barriers with rayon.

use rayon::prelude::*;

use crate::problems::{
    blur, chain, hash, mandelbrot, matmul, mix, nbody, normal_cdf, options, particles, slab, small,
    spmv, stencil, stream, tally, unit,
};
use crate::{Outcome, filled, median_ms};

type Workload = (&'static str, fn() -> Outcome);

pub const ALL: &[Workload] = &[
    ("triad", triad),
    ("dot", dot),
    ("stencil", stencil),
    ("chain5", || chain(false)),
    ("chain5_fused", || chain(true)),
    ("black_scholes", black_scholes),
    ("mandelbrot", mandelbrot),
    ("nbody", nbody),
    ("matmul_tiled", matmul),
    ("reduce_tree", sum),
    ("histogram", histogram),
    ("blur_u8", blur_u8),
    ("spmv", spmv),
    ("hash64", hash64),
    ("particles", particles),
    ("stencil_3d", stencil_3d),
];

fn triad() -> Outcome {
    let [b, c] = [1, 2].map(|seed| filled(stream::N, |i| stream::input(i, seed)));
    let mut a = vec![0.0; stream::N];
    let ms =
        median_ms(|| a.par_iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 3.0 * c));
    (ms, stream::is_triad(&a))
}

fn dot() -> Outcome {
    let [a, b] = [1, 2].map(|seed| filled(stream::N, |i| stream::input(i, seed)));
    let mut sum = 0.0;
    let ms = median_ms(|| sum = a.par_iter().zip(&b).map(|(a, b)| a * b).sum::<f64>());
    (ms, stream::is_dot(sum))
}

fn stencil() -> Outcome {
    use stencil::N;
    let grid = filled(N * N, |i| unit(i, 1));
    let mut out = vec![0.0f32; N * N];
    let ms = median_ms(|| {
        out.par_chunks_mut(N).enumerate().for_each(|(r, out)| {
            let row = |r: usize| &grid[r * N..][..N];
            let mid = row(r);
            if r == 0 || r == N - 1 {
                return out.copy_from_slice(mid);
            }
            (out[0], out[N - 1]) = (mid[0], mid[N - 1]);
            let vertical = row(r - 1)[1..].iter().zip(&row(r + 1)[1..]);
            for ((out, w), (up, down)) in out[1..].iter_mut().zip(mid.windows(3)).zip(vertical) {
                *out = 0.5 * w[1] + 0.125 * (up + down + w[0] + w[2]);
            }
        });
    });
    (ms, stencil::is_right(&out))
}

fn map2(out: &mut [f32], a: &[f32], b: &[f32], op: impl Fn(f32, f32) -> f32 + Sync) {
    out.par_iter_mut().zip(a).zip(b).for_each(|((out, &a), &b)| *out = op(a, b));
}

fn chain(fused: bool) -> Outcome {
    let [x, y] = [1, 2].map(|seed| filled(chain::N, |i| unit(i, seed)));
    let [mut t1, mut t2, mut t3, mut t4, mut z] = [(); 5].map(|()| vec![0.0f32; chain::N]);
    let ms = median_ms(|| {
        if fused {
            return map2(&mut z, &x, &y, |x, y| {
                let t = (x + y) * x - y;
                0.5 * (t * t) + x
            });
        }
        map2(&mut t1, &x, &y, |a, b| a + b);
        map2(&mut t2, &t1, &x, |a, b| a * b);
        map2(&mut t3, &t2, &y, |a, b| a - b);
        t4.par_iter_mut().zip(&t3).for_each(|(out, a)| *out = a * a);
        map2(&mut z, &t4, &x, |a, b| 0.5 * a + b);
    });
    (ms, chain::is_right(&z))
}

fn black_scholes() -> Outcome {
    use options::{N, RATE, VOLATILITY};
    let [spot, strike, years] = [0, 1, 2].map(|field| filled(N, |i| options::input(i)[field]));
    let (mut call, mut put) = (vec![0.0f32; N], vec![0.0f32; N]);
    let ms = median_ms(|| {
        (&mut call, &mut put, &spot, &strike, &years).into_par_iter().for_each(
            |(call, put, &s, &k, &t)| {
                let spread = VOLATILITY * t.sqrt();
                let d1 = ((s / k).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread;
                let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
                let discounted = k * (-RATE * t).exp();
                *call = s * n1 - discounted * n2;
                *put = discounted * (1.0 - n2) - s * (1.0 - n1);
            },
        );
    });
    (ms, options::is_right(&call, &put))
}

fn mandelbrot() -> Outcome {
    use mandelbrot::{N, escape_count};
    let mut image = vec![0; N * N];
    let ms = median_ms(|| {
        image.par_chunks_mut(N).enumerate().for_each(|(r, row)| {
            for (c, pixel) in row.iter_mut().enumerate() {
                *pixel = escape_count(r, c);
            }
        });
    });
    (ms, mandelbrot::is_right(&image))
}

fn nbody() -> Outcome {
    use nbody::{N, SOFTENING};
    let [x, y, z] = [1, 2, 3].map(|seed| filled(N, |i| unit(i, seed)));
    let m = filled(N, nbody::mass);
    let [mut ax, mut ay, mut az] = [(); 3].map(|()| vec![0.0f32; N]);
    let ms = median_ms(|| {
        (&mut ax, &mut ay, &mut az, &x, &y, &z).into_par_iter().for_each(
            |(ax, ay, az, xi, yi, zi)| {
                let (mut sx, mut sy, mut sz) = (0.0, 0.0, 0.0);
                for (((xj, yj), zj), mj) in x.iter().zip(&y).zip(&z).zip(&m) {
                    let (dx, dy, dz) = (xj - xi, yj - yi, zj - zi);
                    let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + SOFTENING).sqrt();
                    let pull = mj * inverse * inverse * inverse;
                    sx += dx * pull;
                    sy += dy * pull;
                    sz += dz * pull;
                }
                (*ax, *ay, *az) = (sx, sy, sz);
            },
        );
    });
    (ms, nbody::is_right([&ax, &ay, &az]))
}

/// Rows in parallel, in i-k-j order, with no tiles.
fn matmul() -> Outcome {
    use matmul::N;
    let [a, b] = [1, 2].map(|seed| filled(N * N, |i| small(i, seed)));
    let mut c = vec![0.0f32; N * N];
    let ms = median_ms(|| {
        c.par_chunks_mut(N).zip(a.par_chunks(N)).for_each(|(c_row, a_row)| {
            c_row.fill(0.0);
            for (a, b_row) in a_row.iter().zip(b.chunks(N)) {
                for (c, b) in c_row.iter_mut().zip(b_row) {
                    *c += a * b;
                }
            }
        });
    });
    (ms, matmul::is_right(&c))
}

fn sum() -> Outcome {
    let input = filled(tally::N, |i| small(i, 1));
    let mut sum = 0.0;
    let ms = median_ms(|| sum = input.par_iter().sum::<f32>());
    (ms, tally::is_sum(sum))
}

/// A private histogram for each chunk, merged at the end, with no atomics.
fn histogram() -> Outcome {
    use tally::{BINS, N};
    let count = |words: &[u32]| {
        let mut counts = [0; BINS];
        for word in words {
            counts[(word >> 24) as usize] += 1;
        }
        counts
    };
    let data = filled(N, |i| mix(i, 1));
    let mut counts = [0; BINS];
    let ms = median_ms(|| {
        counts = data
            .par_chunks(16384)
            .map(count)
            .reduce(|| [0; BINS], |a, b| std::array::from_fn(|i| a[i] + b[i]));
    });
    (ms, tally::is_histogram(&counts))
}

fn blur_u8() -> Outcome {
    use blur::N;
    let image = filled(N * N, blur::input);
    let mut out = vec![0; N * N];
    let ms = median_ms(|| {
        out.par_chunks_mut(N).enumerate().for_each(|(r, out)| {
            let rows = [r.saturating_sub(1), r, (r + 1).min(N - 1)].map(|r| &image[r * N..][..N]);
            for (c, out) in out.iter_mut().enumerate() {
                let cols = [c.saturating_sub(1), c, (c + 1).min(N - 1)];
                let mut sum = 8;
                for (row, row_weight) in rows.iter().zip([1, 2, 1]) {
                    for (&col, weight) in cols.iter().zip([1, 2, 1]) {
                        sum += row_weight * weight * u32::from(row[col]);
                    }
                }
                *out = (sum / 16) as u8;
            }
        });
    });
    (ms, blur::is_right(&out))
}

fn spmv() -> Outcome {
    let (starts, columns, values) = spmv::matrix();
    let x = filled(spmv::N, |i| small(i, 2));
    let mut y = vec![0.0; spmv::N];
    let ms = median_ms(|| {
        y.par_iter_mut().zip(starts.par_windows(2)).for_each(|(y, bounds)| {
            let row = bounds[0] as usize..bounds[1] as usize;
            *y = values[row.clone()]
                .iter()
                .zip(&columns[row])
                .map(|(value, &column)| value * x[column as usize])
                .sum();
        });
    });
    (ms, spmv::is_right(&y))
}

fn hash64() -> Outcome {
    let words = filled(hash::N, hash::input);
    let mut out = vec![0; hash::N];
    let ms = median_ms(|| {
        out.par_iter_mut().zip(&words).for_each(|(out, &word)| *out = hash::finalise(word))
    });
    (ms, hash::is_right(&out))
}

fn particles() -> Outcome {
    let before = filled(particles::N, particles::input);
    let mut after = vec![particles::State::default(); particles::N];
    let ms = median_ms(|| {
        after
            .par_iter_mut()
            .zip(&before)
            .for_each(|(after, &before)| *after = particles::step(before))
    });
    (ms, particles::is_right(|i| after[i]))
}

fn stencil_3d() -> Outcome {
    use slab::{DEPTH, N};
    let grid = filled(N * N * DEPTH, |i| unit(i, 1));
    let mut out = vec![0.0; N * N * DEPTH];
    let at = |i: usize, j: usize, k: usize| grid[(i * N + j) * DEPTH + k];
    let ms = median_ms(|| {
        out.par_chunks_mut(N * DEPTH).enumerate().for_each(|(i, plane)| {
            for (j, column) in plane.chunks_mut(DEPTH).enumerate() {
                for (k, out) in column.iter_mut().enumerate() {
                    *out =
                        if i == 0 || j == 0 || k == 0 || i == N - 1 || j == N - 1 || k == DEPTH - 1
                        {
                            at(i, j, k)
                        } else {
                            let planes = at(i - 1, j, k) + at(i + 1, j, k);
                            let rows = at(i, j - 1, k) + at(i, j + 1, k);
                            let layers = at(i, j, k - 1) + at(i, j, k + 1);
                            0.25 * at(i, j, k) + 0.125 * (planes + rows + layers)
                        };
                }
            }
        });
    });
    (ms, slab::is_right(&out))
}
