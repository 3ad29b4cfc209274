//! The algorithms on the default device against rayon, at 2^24 elements.
//!
//! Each round times one side and then the other. The ratio is the median of the rounds' ratios.

use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use syclone::algorithms::{compact, inclusive_scan, reduce, sort};
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::random::Philox;

const LENGTH: usize = 1 << 24;
const ROUNDS: usize = 11;
const HALF: u32 = 1 << 31;

type Outcome<T = ()> = Result<T, syclone::Error>;

/// The milliseconds that `work` takes, and its result.
fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (1e3 * start.elapsed().as_secs_f64(), result)
}

/// The milliseconds from a submission to the end of its last command.
fn milliseconds(submit: impl FnOnce() -> Outcome<Event>) -> Outcome<f64> {
    let (time, outcome) = timed(|| submit()?.wait());
    outcome.map(|()| time)
}

/// `round` gives our time and rayon's. The first round compiles kernels, and does not count.
fn compare(name: &str, mut round: impl FnMut() -> Outcome<[f64; 2]>) -> Outcome {
    let rounds = (0..=ROUNDS).map(|_| round()).collect::<Outcome<Vec<_>>>()?;
    let quartiles = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<_> = rounds[1..].iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| figures[ROUNDS * quarter / 4])
    };
    let (ours, theirs) = (quartiles(|times| times[0])[1], quartiles(|times| times[1])[1]);
    let [low, ratio, high] = quartiles(|times| times[0] / times[1]);
    println!("{name:<8} {ours:>10.1} {theirs:>9.1} {ratio:>6.2}  {low:.2} to {high:.2}");
    Ok(())
}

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
    println!("{} against rayon on {} threads", queue.device().name(), rayon::current_num_threads());
    println!("         syclone ms  rayon ms  ratio  quartiles");
    let input = Buffer::zeros(LENGTH);
    queue.parallel_for(LENGTH, kernel!(|i| input[i] = Philox::new(1, i as u64).next_u32()))?;
    let words = input.to_vec()?;
    let bytes: Vec<u32> = words.iter().map(|word| word >> 24).collect();
    let small = Buffer::from_vec(bytes.clone());
    let (output, mut expected) = (Buffer::zeros(LENGTH), vec![0; LENGTH]);

    let total = Buffer::zeros(1);
    compare("reduce", || {
        let ours = milliseconds(|| reduce(&queue, &small, &total, Sum))?;
        let (theirs, sum) = timed(|| black_box(&bytes).par_iter().sum::<u32>());
        assert_eq!(total.to_vec()?, [sum]);
        Ok([ours, theirs])
    })?;

    compare("scan", || {
        let ours = milliseconds(|| inclusive_scan(&queue, &small, &output, Sum))?;
        let (theirs, ()) = timed(|| rayon_scan(&bytes, &mut expected));
        assert!(*output.host_read()? == *expected);
        Ok([ours, theirs])
    })?;

    let count = Buffer::zeros(1);
    compare("compact", || {
        let ours =
            milliseconds(|| compact(&queue, &input, &output, &count, kernel!(|v| v < HALF)))?;
        let (theirs, kept) =
            timed(|| Vec::from_par_iter(words.par_iter().copied().filter(|&v| v < HALF)));
        assert!(output.slice(..count.to_vec()?[0])?.to_vec()? == kept);
        Ok([ours, theirs])
    })?;

    compare("sort", || {
        queue.submit(|cgh| cgh.copy(input.read(cgh), output.overwrite(cgh)))?.wait()?;
        let ours = milliseconds(|| sort(&queue, &output))?;
        expected.copy_from_slice(&words);
        let (theirs, ()) = timed(|| expected.par_sort_unstable());
        assert!(*output.host_read()? == *expected);
        Ok([ours, theirs])
    })
}
