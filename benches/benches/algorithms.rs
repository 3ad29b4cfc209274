//! The algorithms on the default device against rayon, at 2^24 elements.

mod in_turn;

use std::hint::black_box;

use in_turn::{Outcome, compare, microseconds, print_heading, timed};
use rayon::prelude::*;
use syclone::algorithms::{compact, inclusive_scan, reduce, sort};
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::random::Philox;

const LENGTH: usize = 1 << 24;
const HALF: u32 = 1 << 31;

/// rayon has no scan. This is the usual one: sum each chunk, then scan each from its offset.
fn rayon_scan(input: &[u32], output: &mut [u32]) {
    let chunk = input.len().div_ceil(8 * rayon::current_num_threads());
    let sums: Vec<u32> = input.par_chunks(chunk).map(|chunk| chunk.iter().sum()).collect();
    output.par_chunks_mut(chunk).zip(input.par_chunks(chunk)).enumerate().for_each(
        |(index, (output, input))| {
            let mut total: u32 = sums[..index].iter().sum();
            for (sum, value) in output.iter_mut().zip(input) {
                total += value;
                *sum = total;
            }
        },
    );
}

fn main() -> Outcome {
    let queue = Queue::new()?;
    print_heading(&queue);
    let input = Buffer::zeros(LENGTH);
    queue.parallel_for(LENGTH, kernel!(|i| input[i] = Philox::new(1, i as u64).next_u32()))?;
    let words = input.to_vec()?;
    let bytes: Vec<u32> = words.iter().map(|word| word >> 24).collect();
    let small = Buffer::from_vec(bytes.clone());
    let (output, mut expected) = (Buffer::zeros(LENGTH), vec![0; LENGTH]);

    let total = Buffer::zeros(1);
    compare("reduce", || {
        let ours = microseconds(|| reduce(&queue, &small, &total, Sum)?.wait())?;
        let (theirs, sum) = timed(|| black_box(&bytes).par_iter().sum::<u32>());
        assert_eq!(total.to_vec()?, [sum]);
        Ok([ours, theirs])
    })?;

    compare("scan", || {
        let ours = microseconds(|| inclusive_scan(&queue, &small, &output, Sum)?.wait())?;
        let (theirs, ()) = timed(|| rayon_scan(&bytes, &mut expected));
        assert!(*output.host_read()? == *expected);
        Ok([ours, theirs])
    })?;

    let count = Buffer::zeros(1);
    compare("compact", || {
        let ours = microseconds(|| {
            compact(&queue, &input, &output, &count, kernel!(|v| v < HALF))?.wait()
        })?;
        let (theirs, kept) =
            timed(|| Vec::from_par_iter(words.par_iter().copied().filter(|&v| v < HALF)));
        assert!(output.slice(..count.to_vec()?[0])?.to_vec()? == kept);
        Ok([ours, theirs])
    })?;

    compare("sort", || {
        queue.copy(&input, &output)?.wait()?;
        let ours = microseconds(|| sort(&queue, &output)?.wait())?;
        expected.copy_from_slice(&words);
        let (theirs, ()) = timed(|| expected.par_sort_unstable());
        assert!(*output.host_read()? == *expected);
        Ok([ours, theirs])
    })
}
