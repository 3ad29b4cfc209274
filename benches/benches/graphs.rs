//! Graphs on the default device, against doing the same work without one.
//!
//! Each round times one side and then the other. The ratio is the median of the rounds' ratios.

use std::time::Instant;

use syclone::prelude::*;
use syclone_benches::WORKLOADS;

const ROUNDS: usize = 31;
const TINY_KERNELS: usize = 100;
const REPEATS: usize = 200;

type Outcome<T = ()> = Result<T, syclone::Error>;

fn microseconds(work: &mut dyn FnMut() -> Outcome) -> Outcome<f64> {
    let start = Instant::now();
    work().map(|()| 1e6 * start.elapsed().as_secs_f64())
}

/// Times are divided by `units`. The first round compiles kernels, and does not count.
fn compare(
    name: &str,
    units: [usize; 2],
    [ours, theirs]: [&mut dyn FnMut() -> Outcome; 2],
) -> Outcome {
    let round =
        |_| Ok([microseconds(ours)? / units[0] as f64, microseconds(theirs)? / units[1] as f64]);
    let rounds = (0..=ROUNDS).map(round).collect::<Outcome<Vec<_>>>()?;
    let quartiles = |figure: fn(&[f64; 2]) -> f64| {
        let mut figures: Vec<_> = rounds[1..].iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        [1, 2, 3].map(|quarter| figures[ROUNDS * quarter / 4])
    };
    let (ours, theirs) = (quartiles(|times| times[0])[1], quartiles(|times| times[1])[1]);
    let [low, ratio, high] = quartiles(|times| times[0] / times[1]);
    println!("{ours:>10.2} {theirs:>10.2} {ratio:>6.2}  {low:.2} to {high:.2}  {name}");
    Ok(())
}

/// Stencils, each from one of the buffers to the next, so that no two can be fused.
fn stencils(queue: &Queue, buffers: &[Buffer<u32>], count: usize) -> Outcome {
    let pairs = buffers.iter().cycle().zip(buffers.iter().cycle().skip(1));
    pairs.take(count).try_for_each(|(from, to)| {
        queue.parallel_for(16, kernel!(|i| to[i] = from[i].wrapping_add(from[i + 1]))).map(drop)
    })
}

fn main() -> Outcome {
    let queue = Queue::new()?;
    println!(
        "{}\n      ours     theirs  ratio  quartiles     microseconds of",
        queue.device().name()
    );
    let [graph, by_hand] = ["chain5_graph", "chain5_fused"].map(|name| {
        (WORKLOADS.iter().find(|it| it.name == name).expect("it is one").prepare)(&queue)
    });
    let (mut graph, mut by_hand) = (graph?, by_hand?);
    compare(
        "chain5 as a graph, and fused by hand",
        [1; 2],
        [&mut || graph.run(), &mut || by_hand.run()],
    )?;
    assert!(graph.is_right()? && by_hand.is_right()?);

    for count in [2, TINY_KERNELS] {
        let buffers = Vec::from_iter((0..count).map(|_| Buffer::zeros(17)));
        let graph = queue.record(|queue| stencils(queue, &buffers, TINY_KERNELS))?;
        assert_eq!(graph.launches(), TINY_KERNELS);
        let repeat = |run: &dyn Fn() -> Outcome| {
            (0..REPEATS).try_for_each(|_| run().and_then(|()| queue.wait()))
        };
        compare(
            &format!("{TINY_KERNELS} tiny kernels on {count} buffers as a graph, and submitted"),
            [REPEATS; 2],
            [&mut || repeat(&|| graph.submit().map(drop)), &mut || {
                repeat(&|| stencils(&queue, &buffers, TINY_KERNELS))
            }],
        )?;
    }

    let record = |count| {
        let buffers = Vec::from_iter((0..count).map(|_| Buffer::zeros(17)));
        queue.record(|queue| stencils(queue, &buffers, count)).map(drop)
    };
    compare(
        "recording a stencil among 10,000, and 1,000",
        [10_000, 1000],
        [&mut || record(10_000), &mut || record(1000)],
    )?;
    let data = Buffer::<u32>::zeros(16);
    let record = |count| {
        let add = |queue: &Queue| queue.parallel_for(16, kernel!(|i| data[i] += 1)).map(drop);
        queue.record(|queue| (0..count).try_for_each(|_| add(queue))).map(drop)
    };
    compare(
        "recording a kernel that fuses, likewise",
        [10_000, 1000],
        [&mut || record(10_000), &mut || record(1000)],
    )
}
