//! How the cost of a submit scales, on the default device: `cargo bench -p syclone-benches --bench scaling`.
//!
//! Each table should be flat. Resident memory and idle time are read from `/proc`, on Linux.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use syclone::Error;
use syclone::prelude::*;

/// The cost at a point is the median of so many batches of so many submits.
const BATCHES: usize = 9;
const BATCH: usize = 1000;

fn main() -> Result<(), Error> {
    let queue = Queue::new()?;
    println!("on {}", queue.device());
    // `cargo test` runs benchmarks too, to see that they work.
    let most = if std::env::args().any(|word| word == "--bench") { 1_000_000 } else { 10_000 };
    commands(&queue, most)?;
    views(&queue)?;
    held_chain(&queue, most / 10)?;
    idle(&queue)
}

fn increment(queue: &Queue, counter: &Buffer<u32>) -> Result<Event, Error> {
    queue.submit(|cgh| {
        let counter = counter.read_write(cgh);
        cgh.parallel_for(1, kernel!(|i| counter[i] += 1));
    })
}

/// Nanoseconds for each call of `submit`, with `settle` after each batch.
fn cost(
    mut submit: impl FnMut() -> Result<Event, Error>,
    settle: impl Fn(Event) -> Result<(), Error>,
) -> Result<u128, Error> {
    let mut times = Vec::new();
    for _ in 0..BATCHES {
        let start = Instant::now();
        (1..BATCH).try_for_each(|_| submit().map(drop))?;
        settle(submit()?)?;
        times.push(start.elapsed().as_nanos() / BATCH as u128);
    }
    times.sort_unstable();
    Ok(times[BATCHES / 2])
}

fn commands(queue: &Queue, most: usize) -> Result<(), Error> {
    println!("\ncommands so far   ns a submit   with a wait   resident KiB");
    let (counter, mut submitted) = (Buffer::zeros(1), 0);
    for commands in [10_000, 100_000, 1_000_000].into_iter().filter(|&commands| commands <= most) {
        while submitted < commands {
            let event = increment(queue, &counter)?;
            submitted += 1;
            if submitted % BATCH == 0 {
                event.wait()?;
            }
        }
        let chained = cost(|| increment(queue, &counter), |last| last.wait())?;
        let round_trip =
            || increment(queue, &counter).and_then(|event| queue.wait().map(|()| event));
        let waited = cost(round_trip, |_| Ok(()))?;
        submitted += 2 * BATCHES * BATCH;
        println!(
            "{commands:15} {chained:13} {waited:13} {:>14}",
            resident_kib().unwrap_or_default()
        );
    }
    assert_eq!(counter.to_vec()?, [submitted as u32]);
    Ok(())
}

fn views(queue: &Queue) -> Result<(), Error> {
    println!("\n     live views   ns a submit");
    for count in [10, 100, 1000, 10_000] {
        let whole = Buffer::<u32>::zeros(count);
        let views: Vec<_> = (0..count).map(|at| whole.slice(at..=at)).collect::<Result<_, _>>()?;
        views.iter().try_for_each(|view| increment(queue, view).map(drop))?;
        let mut turns = views.iter().cycle();
        let each = cost(|| increment(queue, turns.next().expect("it cycles")), |last| last.wait())?;
        assert_eq!(whole.to_vec()?.iter().sum::<u32>() as usize, count + BATCHES * BATCH);
        println!("{count:15} {each:13}");
    }
    Ok(())
}

/// Commands that all read one buffer, behind a host task that blocks.
fn held_chain(queue: &Queue, length: usize) -> Result<(), Error> {
    println!("\n  held commands   ns a submit");
    let (step, total, (open, gate)) = (Buffer::zeros(1), Buffer::<u32>::zeros(1), mpsc::channel());
    let add = || queue.single_task(kernel!(|| total[0] += step[0]));
    add()?;
    queue.submit(|cgh| {
        cgh.host_task(step.write(cgh), move |mut step| step[0] = gate.recv().unwrap_or(0))
    })?;
    let first = cost(add, |_| Ok(()))?;
    (0..length).try_for_each(|_| add().map(drop))?;
    let last = cost(add, |_| Ok(()))?;
    println!("{:15} {first:13}\n{length:15} {last:13}", 0);
    open.send(1).expect("the task is waiting");
    assert_eq!(total.to_vec()?, [(length + 2 * BATCHES * BATCH) as u32]);
    Ok(())
}

fn idle(queue: &Queue) -> Result<(), Error> {
    queue.wait()?;
    std::thread::sleep(Duration::from_millis(100));
    let before = time_of_other_threads();
    std::thread::sleep(Duration::from_secs(1));
    if let Some((before, after)) = before.zip(time_of_other_threads()) {
        println!("\nCPU time in one idle second: {:?}", after.saturating_sub(before));
    }
    Ok(())
}

fn resident_kib() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next().map(str::to_owned)
}

fn time_of_other_threads() -> Option<Duration> {
    let (threads, main) =
        (std::fs::read_dir("/proc/self/task").ok()?, std::process::id().to_string());
    let time = |thread: std::fs::DirEntry| {
        let statistics = std::fs::read_to_string(thread.path().join("schedstat")).ok()?;
        statistics.split(' ').next()?.parse().ok().map(Duration::from_nanos)
    };
    threads.flatten().filter(|thread| thread.file_name() != *main).map(time).sum()
}
