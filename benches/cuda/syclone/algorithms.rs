//! The library's algorithms on `u32`, whose baseline is CUB.

use syclone::algorithms;
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone_benches::mix;

use crate::Result;
use crate::bench::{Bench, Measured};
use crate::digest::Digest;

/// They have four bits, so that no total overflows.
fn terms(bench: &Bench) -> Buffer<u32> {
    Buffer::from_fn(bench.items(), |i| mix(i, 1) >> 28)
}

pub fn reduce(bench: &Bench) -> Result<Measured> {
    let (terms, total) = (terms(bench), Buffer::zeros(1));
    let time = bench.by_events(|queue| algorithms::reduce(queue, &terms, &total, Sum))?;
    Ok((time, Digest::exact(&total, |word| [word])?))
}

pub fn scan(bench: &Bench) -> Result<Measured> {
    let (terms, totals) = (terms(bench), Buffer::zeros(bench.items()));
    let time = bench.by_events(|queue| algorithms::inclusive_scan(queue, &terms, &totals, Sum))?;
    Ok((time, Digest::exact(&totals, |word| [word])?))
}

pub fn sort(bench: &Bench) -> Result<Measured> {
    let (random, keys) =
        (Buffer::from_fn(bench.items(), |i| mix(i, 1)), Buffer::zeros(bench.items()));
    let time = bench.by_events(|queue| {
        queue.submit(|cgh| cgh.copy(random.read(cgh), keys.overwrite(cgh)))?;
        algorithms::sort(queue, &keys)
    })?;
    Ok((time, Digest::exact(&keys, |word| [word])?))
}
