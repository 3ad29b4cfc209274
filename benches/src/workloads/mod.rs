//! The list of workloads.

mod compute;
mod groups;
mod irregular;
mod memory;
mod overhead;

use crate::Peer::{self, Dpcpp, OpenCl, Rayon};
use crate::Work::{Bytes, ColdStart, Elements, Launches};
use crate::problems::{
    blur, chain, hash, mandelbrot, matmul, nbody, options, particles, slab, spmv, stencil, stream,
    tally,
};
use crate::{Prepared, Result, Work, Workload};

const fn workload(
    name: &'static str,
    work: Work,
    peers: &'static [Peer],
    prepare: fn(&syclone::Queue) -> Result<Prepared>,
) -> Workload {
    Workload { name, work, peers, prepare }
}

/// Every workload. The cold start has to come first.
pub const WORKLOADS: &[Workload] = &[
    workload("first_kernel", ColdStart, &[Dpcpp], overhead::first_kernel),
    workload("submit_chain", Launches(overhead::CHAIN), &[Dpcpp, OpenCl], overhead::submit_chain),
    workload(
        "submit_roundtrip",
        Launches(overhead::ROUND_TRIPS),
        &[Dpcpp, OpenCl],
        overhead::submit_roundtrip,
    ),
    workload("submit_chain_usm", Launches(overhead::CHAIN), &[Dpcpp], overhead::submit_chain_usm),
    workload("triad", Bytes(3 * 8 * stream::N), &[Dpcpp, Rayon], memory::triad),
    workload("dot", Bytes(2 * 8 * stream::N), &[Dpcpp, Rayon], memory::dot),
    workload("stencil", Bytes(2 * 4 * stencil::N.pow(2)), &[Dpcpp, Rayon], memory::stencil),
    workload("chain5", Bytes(14 * 4 * chain::N), &[Dpcpp, Rayon], memory::chain5),
    workload("chain5_fused", Bytes(3 * 4 * chain::N), &[Dpcpp, Rayon], memory::chain5_fused),
    workload("chain5_graph", Bytes(3 * 4 * chain::N), &[Dpcpp, Rayon], memory::chain5_graph),
    workload("black_scholes", Elements(options::N), &[Dpcpp, Rayon], compute::black_scholes),
    workload("mandelbrot", Elements(mandelbrot::N.pow(2)), &[Dpcpp, Rayon], compute::mandelbrot),
    workload("nbody", Elements(nbody::N.pow(2)), &[Dpcpp, Rayon], compute::nbody),
    workload("matmul_tiled", Elements(matmul::N.pow(3)), &[Dpcpp, Rayon], groups::matmul_tiled),
    workload("reduce_tree", Bytes(4 * tally::N), &[Dpcpp, Rayon], groups::reduce_tree),
    workload("histogram", Bytes(4 * tally::N), &[Dpcpp, Rayon], groups::histogram),
    workload("blur_u8", Elements(blur::N.pow(2)), &[Rayon], irregular::blur_u8),
    workload("spmv", Elements(spmv::N), &[Rayon], irregular::spmv),
    workload("hash64", Bytes(2 * 8 * hash::N), &[Rayon], irregular::hash64),
    workload("particles", Elements(particles::N), &[Rayon], irregular::particles),
    workload(
        "stencil_3d",
        Bytes(2 * 4 * slab::N.pow(2) * slab::DEPTH),
        &[Rayon],
        irregular::stencil_3d,
    ),
];
