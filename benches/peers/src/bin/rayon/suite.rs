//! The kernels of the wider set at which plain Rust is the fastest peer.

use std::hint::black_box;

use rayon::prelude::*;

use crate::language_model::gpt2;
use crate::problems::layer::{COLS, ROUNDS, ROWS, byte};
use crate::problems::{digest, unit};
use crate::{filled, median_ms, tracer};

/// Each gives its median milliseconds and the digest of its output.
type Workload = (&'static str, fn() -> (f64, f64));

pub const ALL: &[Workload] = &[
    ("matvec", || matvec(unit, |row, x| row.iter().zip(x).map(|(w, x)| w * x).sum::<f32>())),
    ("matvec_fast", || matvec(unit, dot_in_any_order)),
    ("matvec_i8", || {
        matvec(byte, |row, x| row.iter().zip(x).map(|(&w, &x)| w as i32 * x as i32).sum::<i32>())
    }),
    ("gpt2", gpt2::<f32>),
    ("gpt2_i8", gpt2::<i8>),
    ("path_tracer", path_tracer),
];

/// With a sum for each lane, which lets rustc vectorise it.
pub fn dot_in_any_order<T: Copy + Into<f32>>(row: &[T], x: &[f32]) -> f32 {
    let mut sums = [0.0; 32];
    for (row, x) in row.as_chunks::<32>().0.iter().zip(x.as_chunks::<32>().0) {
        (0..32).for_each(|lane| sums[lane] = row[lane].into().mul_add(x[lane], sums[lane]));
    }
    sums.iter().sum()
}

fn matvec<T: Sync, S: Default + Into<f64> + Send>(
    element: fn(usize, u32) -> T,
    dot: impl Fn(&[T], &[T]) -> S + Sync,
) -> (f64, f64) {
    let (w, x) = (filled(ROWS * COLS, |i| element(i, 1)), filled(COLS, |i| element(i, 2)));
    let (mut y, cols) = (filled(ROWS, |_| S::default()), black_box(COLS));
    let ms = median_ms(|| {
        for _ in 0..ROUNDS {
            y.par_iter_mut().zip(w.par_chunks(cols)).for_each(|(y, row)| *y = dot(row, &x));
        }
    });
    (ms, digest(y))
}

fn path_tracer() -> (f64, f64) {
    let ((nodes, spheres), mut image) = (tracer::scene(unit), vec![0.0; tracer::SIDE.pow(2)]);
    let ms = median_ms(|| {
        image.par_iter_mut().enumerate().for_each(|(i, pixel)| {
            *pixel = tracer::pixel(&nodes, &spheres, i % tracer::SIDE, i / tracer::SIDE);
        });
    });
    (ms, digest(image))
}
