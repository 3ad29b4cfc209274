//! Kernels in the manner of PolyBench, Rodinia and HeCBench, written the natural way.
//!
//! Each leaves the same output after every run. Its peers compute that output independently, and `compare`
//! refuses a time unless all their [digests](crate::problems::digest) agree.
#![allow(clippy::needless_range_loop, reason = "the loops are those of the peers")]

mod algorithms;
mod collectives;
mod grids;
mod indexed;
mod language_model;
mod products;
mod scalars;
mod tracer;

use syclone::prelude::*;

use crate::Peer::{self, Dpcpp, Ispc, Numpy, Rayon};
use crate::problems::{digest, unit};
use crate::{Prepared, Result, Work, Workload};

const fn workload(
    name: &'static str,
    peers: &'static [Peer],
    prepare: fn(&Queue) -> Result<Prepared>,
) -> Workload {
    Workload { name, work: Work::Elements(1), peers, prepare }
}

/// The wider set, which only `compare` runs.
pub const SUITE: &[Workload] = &[
    workload("matvec", &[Dpcpp, Rayon], products::matvec),
    workload("matvec_fast", &[Rayon], products::matvec_fast),
    workload("matvec_i8", &[Dpcpp, Rayon], products::matvec_i8),
    workload("gpt2", &[Rayon], language_model::gpt2::<f32>),
    workload("gpt2_i8", &[Rayon], language_model::gpt2::<i8>),
    workload("gemm", &[Dpcpp], products::gemm),
    workload("gemm_transposed", &[Dpcpp], products::gemm_transposed),
    workload("atax", &[Dpcpp], products::atax),
    workload("kmeans", &[Dpcpp], products::kmeans),
    workload("path_tracer", &[Rayon], indexed::path_tracer),
    workload("bilinear", &[Dpcpp], indexed::bilinear),
    workload("neighbours", &[Dpcpp], indexed::neighbours),
    workload("fft", &[Dpcpp], indexed::fft),
    workload("binary_search", &[Dpcpp], indexed::binary_search),
    workload("bitonic", &[Dpcpp], indexed::bitonic),
    workload("nearest", &[Dpcpp], indexed::nearest),
    workload("layer_norm", &[Dpcpp, Ispc], collectives::layer_norm),
    workload("softmax", &[Dpcpp, Ispc], collectives::softmax),
    workload("shuffles", &[Dpcpp, Ispc], collectives::shuffles),
    workload("group_scan", &[Dpcpp], collectives::group_scan),
    workload("heat_3d", &[Dpcpp, Ispc], grids::heat_3d),
    workload("jacobi_flat", &[Dpcpp], grids::jacobi_flat),
    workload("hotspot", &[Dpcpp], grids::hotspot),
    workload("convolution", &[Dpcpp], grids::convolution),
    workload("halo_tile", &[Dpcpp], grids::halo_tile),
    workload("pathfinder", &[Dpcpp], grids::pathfinder),
    workload("floyd", &[Dpcpp], grids::floyd),
    workload("powf_f64", &[Dpcpp], scalars::powf_f64),
    workload("sin_f64", &[Dpcpp], scalars::sin_f64),
    workload("grid_stride", &[Dpcpp], scalars::grid_stride),
    workload("sort_one_thread", &[Numpy], algorithms::sort),
    workload("matmul", &[Numpy], algorithms::matmul),
];

fn vector(len: usize, seed: u32) -> Buffer<f32> {
    Buffer::from_fn(len, |i| unit(i, seed))
}

fn matrix(rows: usize, cols: usize, seed: u32) -> Buffer<f32, 2> {
    Buffer::from_fn([rows, cols], |[r, c]| unit(r * cols + c, seed))
}

/// A workload whose `run` fills `out`.
fn filling<T: Element + Into<f64>, const D: usize>(
    queue: &Queue,
    out: Buffer<T, D>,
    run: impl Fn(&Queue, &Buffer<T, D>) -> Result<Event> + 'static,
) -> Result<Prepared> {
    let result = out.clone();
    let run = move |queue: &Queue, out: &Buffer<T, D>| run(queue, out).map(drop);
    let prepared = Prepared::new(queue, out, run, |_, runs| Ok(runs > 0))?;
    Ok(Prepared { digest: Some(Box::new(move || Ok(digest(result.to_vec()?)))), ..prepared })
}

/// Submits each of `rounds`, of which there is at least one.
fn repeat(rounds: usize, mut submit: impl FnMut(usize) -> Result<Event>) -> Result<Event> {
    (1..rounds).try_fold(submit(0)?, |_, round| submit(round))
}
