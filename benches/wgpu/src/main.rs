//! Times the `vulkan` back end and wgpu in turn, on one device, and checks that their results agree.

mod bare;
#[path = "../../benches/in_turn/mod.rs"]
mod in_turn;
mod kernels;
mod peer;

use std::error::Error;

use syclone::prelude::*;

use bare::Bare;
use in_turn::{compare, microseconds, print_heading, timed};
use kernels::{KERNELS, TINY, Workload};
use peer::Peer;

/// How launches are grouped.
#[derive(Clone, Copy)]
struct Pattern {
    waits: usize,
    /// wgpu's submissions before each wait, and the dispatches in each. syclone's launches are not told apart.
    submissions: usize,
    dispatches: usize,
}

const WAITS: usize = 200;
const ONCE: Pattern = Pattern { waits: 1, submissions: 1, dispatches: 1 };

fn main() -> Result<(), Box<dyn Error>> {
    let queue = Queue::on(&Device::select("vulkan")?)?;
    let peer = Peer::on(queue.device().name())?;
    print_heading(&queue);
    measure_floor(&mut Bare::on(queue.device().name())?, &peer)?;
    for (name, pattern) in [
        ("a launch and a wait", Pattern { waits: WAITS, ..ONCE }),
        ("a launch among 500", Pattern { submissions: 500, ..ONCE }),
        ("a launch among 500, which wgpu has in one pass", Pattern { dispatches: 500, ..ONCE }),
    ] {
        measure((&queue, &peer), name, &TINY, pattern)?;
    }
    KERNELS.iter().try_for_each(|workload| measure((&queue, &peer), workload.name, workload, ONCE))
}

fn measure_floor(bare: &mut Bare, peer: &Peer) -> in_turn::Outcome {
    let bound = peer.bind(&TINY, &[0.0; TINY.elements]);
    compare("a launch and a wait, with bare Vulkan in our place", || {
        let (floor, outcome) = timed(|| (0..WAITS).try_for_each(|_| bare.launch_and_wait()));
        outcome.expect("an empty shader runs");
        let (theirs, ()) = timed(|| {
            for _ in 0..WAITS {
                peer.submit(&bound, 1);
                peer.wait();
            }
        });
        Ok([floor, theirs].map(|time| time / WAITS as f64))
    })
}

fn measure(
    (queue, peer): (&Queue, &Peer),
    name: &str,
    workload: &Workload,
    pattern: Pattern,
) -> Result<(), Box<dyn Error>> {
    let Pattern { waits, submissions, dispatches } = pattern;
    let input = Vec::from_iter((0..workload.elements).map(|at| (1 + at * 37 % 127) as f32 / 128.0));
    let bound = peer.bind(workload, &input);
    let (x, y) = (Buffer::from_vec(input), Buffer::zeros(workload.elements));
    compare(name, || {
        let ours = microseconds(|| {
            (0..waits).try_for_each(|_| {
                (0..submissions * dispatches)
                    .try_for_each(|_| (workload.launch)(queue, &x, &y).map(drop))?;
                queue.wait()
            })
        })?;
        let (theirs, ()) = timed(|| {
            for _ in 0..waits {
                (0..submissions).for_each(|_| peer.submit(&bound, dispatches));
                peer.wait();
            }
        });
        Ok([ours, theirs].map(|time| time / (waits * submissions * dispatches) as f64))
    })?;
    let (ours, theirs) = (y.to_vec()?, peer.read(&bound)?);
    let agrees = |(ours, theirs): (&f32, &f32)| (ours - theirs).abs() <= 1e-3 * theirs.abs();
    if ours.iter().zip(&theirs).all(agrees) && ours.iter().any(|&number| number != 0.0) {
        return Ok(());
    }
    Err(format!("the results of `{name}` differ").into())
}
