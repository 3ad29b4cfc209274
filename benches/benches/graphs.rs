//! Graphs on the default device, against doing the same work without one.

mod in_turn;

use in_turn::{Outcome, compare, microseconds, print_heading};
use syclone::prelude::*;
use syclone_benches::WORKLOADS;

const TINY_KERNELS: usize = 100;
const REPEATS: usize = 200;

/// Each side's time is divided by its `units`.
fn compare_per_unit(
    name: &str,
    units: [usize; 2],
    [ours, theirs]: [&mut dyn FnMut() -> Outcome; 2],
) -> Outcome {
    compare(name, || {
        Ok([
            microseconds(&mut *ours)? / units[0] as f64,
            microseconds(&mut *theirs)? / units[1] as f64,
        ])
    })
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
    print_heading(&queue);
    let [graph, by_hand] = ["chain5_graph", "chain5_fused"].map(|name| {
        (WORKLOADS.iter().find(|it| it.name == name).expect("it is one").prepare)(&queue)
    });
    let (mut graph, mut by_hand) = (graph?, by_hand?);
    compare_per_unit(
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
        compare_per_unit(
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
    compare_per_unit(
        "recording a stencil among 10,000, and 1,000",
        [10_000, 1000],
        [&mut || record(10_000), &mut || record(1000)],
    )?;
    let data = Buffer::<u32>::zeros(16);
    let record = |count| {
        let add = |queue: &Queue| queue.parallel_for(16, kernel!(|i| data[i] += 1)).map(drop);
        queue.record(|queue| (0..count).try_for_each(|_| add(queue))).map(drop)
    };
    compare_per_unit(
        "recording a kernel that fuses, likewise",
        [10_000, 1000],
        [&mut || record(10_000), &mut || record(1000)],
    )
}
