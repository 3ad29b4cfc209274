//! The algorithms and the random numbers, on every device, against plain Rust.

#[path = "../support/mod.rs"]
mod support;

mod costs;
mod counting;
mod events;
mod extremes;
mod folding;
mod gpu_forms;
mod matrices;
mod overlaps;
mod random;
mod recording;
mod sorting;

/// Around the ends of a run, of a group of runs and of a level of the scan, on CPUs and on GPUs.
const LENGTHS: [usize; 9] = [0, 1, 2, 16, 17, 1025, 8192, 8193, 20_011];

fn words(length: usize) -> impl Iterator<Item = u64> {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(move |_| rng.u64(..))
}
