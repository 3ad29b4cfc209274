//! What the host waits for: launches, transfers and failures, by its own clock.

use syclone::ErrorKind::KernelPanic;
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone_benches::mix;

use crate::Result;
use crate::bench::{Bench, Measured};
use crate::digest::Digest;

/// The time of one launch of one item, in a chain that goes through a buffer.
fn launches(bench: &Bench, waits_for_each: bool) -> Result<Measured> {
    let (launches, counter) = (bench.side as u32 / 4, Buffer::<u32>::zeros(1));
    let clear = |queue: &Queue| queue.submit(|cgh| cgh.fill(counter.overwrite(cgh), 0))?.wait();
    let time = bench.by_clock(clear, |queue| {
        for _ in 0..launches {
            queue.parallel_for(1, kernel!(|i| counter[i] += 1))?;
            if waits_for_each {
                queue.wait()?;
            }
        }
        Ok(queue.wait()?)
    })?;
    Ok((time / launches, Digest::exact(&counter, |count| [count])?))
}

pub fn launch_chain(bench: &Bench) -> Result<Measured> {
    launches(bench, false)
}

pub fn launch_and_wait(bench: &Bench) -> Result<Measured> {
    launches(bench, true)
}

/// A small sum that the host reads, as a solver does to know whether it has converged.
pub fn read_one_number(bench: &Bench) -> Result<Measured> {
    let n = 8 * bench.side;
    let (terms, total) = (Buffer::from_fn(n, |i| mix(i, 1) >> 28), Buffer::<u32>::zeros(1));
    let time = bench.by_clock(
        |_| Ok(()),
        |queue| {
            queue.submit(|cgh| {
                let total = total.reduce(cgh, Sum);
                cgh.parallel_for(n, kernel!(|i| total.combine(terms[i])));
            })?;
            std::hint::black_box(total.host_read()?[0]);
            Ok(())
        },
    )?;
    Ok((time, Digest::exact(&total, |word| [word])?))
}

/// From the submission to the error, of a gather whose every index is the length of its table.
pub fn every_item_fails(bench: &Bench) -> Result<Measured> {
    let (n, reported) = (bench.items(), std::cell::Cell::new(0));
    let (indices, out) = (Buffer::from_fn(n, |_| n as u32), Buffer::<u32>::zeros(n));
    let time = bench.by_clock(
        |_| Ok(()),
        |queue| {
            let event = queue.submit(|cgh| {
                let out = out.overwrite(cgh);
                cgh.parallel_for(n, kernel!(|i| out[i] = indices[indices[i] as usize]));
            })?;
            let error = event.wait().err().ok_or("no item failed")?;
            if error.kind() != KernelPanic {
                return Err(error.into());
            }
            reported.set(error.to_string().contains(&format!("index is {n}")).into());
            Ok(())
        },
    )?;
    Ok((time, Digest::of_words([reported.get()])))
}

fn words(bench: &Bench) -> Vec<u32> {
    Vec::from_iter((0..bench.items()).map(|i| mix(i, 1)))
}

/// From ordinary memory.
pub fn upload(bench: &Bench) -> Result<Measured> {
    let (words, there) = (words(bench), Usm::device(&bench.plain_queue, bench.items())?);
    let time = bench.by_clock(|_| Ok(()), |_| Ok(there.copy_from(&words)?))?;
    Ok((time, Digest::of_words(there.to_vec()?)))
}

/// To ordinary memory that is already mapped.
pub fn download(bench: &Bench) -> Result<Measured> {
    let (words, copy) = (Buffer::from_vec(words(bench)), Buffer::zeros(bench.items()));
    let write =
        |queue: &Queue| queue.parallel_for(copy.len(), kernel!(|i| copy[i] = words[i]))?.wait();
    let time = bench.by_clock(write, |_| Ok(copy.host_read().map(drop)?))?;
    Ok((time, Digest::exact(&copy, |word| [word])?))
}

pub fn upload_pinned(bench: &Bench) -> Result<Measured> {
    let (queue, n) = (&bench.plain_queue, bench.items());
    let (here, there) = (Usm::host(queue, n)?, Usm::device(queue, n)?);
    here.copy_from(&words(bench))?;
    let time = bench
        .by_clock(|_| Ok(()), |queue| Ok(queue.submit(|cgh| cgh.copy(&here, &there))?.wait()?))?;
    Ok((time, Digest::of_words(there.to_vec()?)))
}
