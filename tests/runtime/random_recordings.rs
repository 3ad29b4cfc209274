//! Random programs as graphs, against submitting their commands one by one.
//!
//! `SYCLONE_TEST_RECORDINGS=1000` runs so many seeds on each device.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::{Backend, Error};

use crate::support::{Outcome, on_each_device};

const LENGTH: usize = 300;
/// The buffers that outlive a recording come first, and the rest are its temporaries.
const KEPT: usize = 3;
const BUFFERS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Scale,
    Subtract,
    Branch,
    Return,
    Fast,
    Fail,
    // The rest need an input that does not overlap the output.
    Stencil,
    Reverse,
    Scatter,
    Broadcast,
    Sum,
    Copy,
    Fill,
}

#[derive(Clone, Debug)]
struct Step {
    kind: Kind,
    /// Each is a buffer and a range.
    from: (usize, Range<usize>),
    to: (usize, Range<usize>),
    number: f32,
}

fn program(rng: &mut Rng) -> Vec<Step> {
    use Kind::*;
    let kinds = [
        Scale, Scale, Scale, Subtract, Subtract, Branch, Return, Fast, Stencil, Reverse, Scatter,
        Broadcast, Sum, Copy, Fill,
    ];
    let (count, may_fail, mut steps) = (rng.usize(2..9), rng.u8(..4) == 0, Vec::<Step>::new());
    while steps.len() < count {
        let has_failed = steps.iter().any(|step| step.kind == Fail);
        let kind = if may_fail && !has_failed && rng.u8(..5) == 0 {
            Fail
        } else {
            rng.choice(kinds).unwrap()
        };
        let length = if rng.u8(..10) == 0 { LENGTH / 3 } else { LENGTH };
        let mut view = |buffer: usize| {
            let start = if rng.u8(..5) == 0 { rng.choice([1, 2, LENGTH]).unwrap() } else { 0 };
            (buffer, start..start + length)
        };
        let mut views = [view(0), view(0)];
        // Most commands read what the one before them wrote.
        views[0].0 =
            steps.last().filter(|_| rng.u8(..3) > 0).map_or(rng.usize(..BUFFERS), |last| last.to.0);
        views[1].0 = rng.usize(..BUFFERS);
        let [from, to] = views;
        let is_apart = from.0 != to.0 || from.1.end <= to.1.start || to.1.end <= from.1.start;
        if is_apart || from == to && (kind as u8) < Stencil as u8 {
            steps.push(Step { kind, from, to, number: rng.f32() });
        }
    }
    steps
}

fn submit(queue: &Queue, buffers: &[Buffer<f32>], step: &Step) -> Result<Event, Error> {
    let view = |(buffer, range): &(usize, Range<usize>)| buffers[*buffer].slice(range.clone());
    let (x, y, a) = (view(&step.from)?, view(&step.to)?, step.number);
    let (n, first) = (x.len(), y.slice(..1)?);
    queue.submit(|cgh| match step.kind {
        Kind::Scale => cgh.parallel_for(n, kernel!(|i| y[i] = a * x[i] + 0.3)),
        Kind::Subtract => cgh.parallel_for(n, kernel!(|i| y[i] -= a * x[i])),
        Kind::Branch => cgh.parallel_for(
            n,
            kernel!(|i| if x[i] < a { y[i] = x[i] * x[i].min(1.0) } else { y[i] = a }),
        ),
        Kind::Return => cgh.parallel_for(
            n,
            kernel!(|i| {
                if x[i] < a {
                    return;
                }
                y[i] = 0.5 * x[i];
            }),
        ),
        Kind::Fast => cgh.parallel_for(n, kernel!(fast_math, |i| y[i] = a * x[i] + 0.3)),
        Kind::Fail => {
            cgh.parallel_for(n, kernel!(name = "fail", |i| y[i] = x[if i == 17 { n } else { i }]))
        }
        Kind::Stencil => cgh
            .parallel_for(n, kernel!(|i| y[i] = if i + 1 < n { a * (x[i] + x[i + 1]) } else { a })),
        Kind::Reverse => cgh.parallel_for(n, kernel!(|i| y[n - 1 - i] = x[i])),
        Kind::Scatter => {
            // Equal terms give one sum in any order.
            let y = y.atomic(cgh);
            cgh.parallel_for(
                n,
                kernel!(|i| _ = y[x[i].to_bits() as usize % n].fetch_add(a, Relaxed)),
            );
        }
        Kind::Broadcast => cgh.parallel_for(n, kernel!(|i| y[i] += 1e-3 * x[0])),
        Kind::Sum => {
            let total = first.reduce(cgh, Sum);
            cgh.parallel_for(n, kernel!(|i| total.combine(1e-2 * x[i])));
        }
        Kind::Copy => cgh.copy(x.read(cgh), y.overwrite(cgh)),
        Kind::Fill => cgh.fill(y.overwrite(cgh), a),
    })
}

fn buffers(numbers: Range<usize>) -> Vec<Buffer<f32>> {
    let buffer = |number| {
        let mut rng = Rng::with_seed(number as u64);
        Buffer::from_fn(2 * LENGTH, |_| rng.f32())
    };
    numbers.map(buffer).collect()
}

/// Tells how many launches the graph has.
fn compare(queue: &Queue, steps: &[Step], context: &str) -> Result<usize, Error> {
    let submit_all = |queue: &Queue, buffers: &[Buffer<f32>]| -> Outcome {
        steps.iter().try_for_each(|step| submit(queue, buffers, step).map(drop))
    };
    let (ours, theirs) = (buffers(0..KEPT), buffers(0..BUFFERS));
    let graph =
        queue.record(|queue| submit_all(queue, &[&ours[..], &buffers(KEPT..BUFFERS)].concat()))?;
    let fails = steps.iter().any(|step| step.kind == Kind::Fail);
    for _ in 0..if fails { 1 } else { 2 } {
        let identity = |error: Error| (error.kind(), error.to_string());
        submit_all(queue, &theirs)?;
        let expected = queue.wait().map_err(identity);
        graph.submit()?;
        assert_eq!(queue.wait().map_err(identity), expected, "{context}");
    }
    for (ours, theirs) in ours.iter().zip(&theirs) {
        for part in [0..1, 1..LENGTH, LENGTH..2 * LENGTH] {
            let bits = |buffer: &Buffer<f32>| {
                Ok::<_, Error>(Vec::from_iter(
                    buffer.slice(part.clone())?.to_vec()?.into_iter().map(f32::to_bits),
                ))
            };
            match (bits(ours), bits(theirs)) {
                (Ok(ours), Ok(theirs)) => assert!(ours == theirs, "{part:?} differs: {context}"),
                (Ok(_), Err(error)) => panic!("{part:?} lacks the mark of {error}: {context}"),
                // A fused kernel marks all that its parts write.
                (Err(error), _) => assert!(fails, "{error}: {context}"),
            }
        }
    }
    Ok(graph.launches())
}

#[test]
fn a_graph_does_what_its_commands_do_one_by_one() {
    on_each_device(|queue| {
        let backend = queue.device().backend();
        // Each graph has kernels of its own to compile, which takes drivers long.
        let usual = match backend {
            Backend::Host => 200,
            Backend::Cuda | Backend::Check => 30,
            _ => 8,
        };
        let seeds =
            std::env::var("SYCLONE_TEST_RECORDINGS").map_or(usual, |it| it.parse().unwrap());
        let (mut fused, mut unfused) = (0, 0);
        for seed in 0..seeds {
            let steps = program(&mut Rng::with_seed(seed));
            fused += compare(queue, &steps, &format!("seed {seed}: {steps:#?}"))?;
            let launches = |step: &Step| match step.kind {
                Kind::Copy | Kind::Fill => 0,
                Kind::Sum => 2,
                _ => 1,
            };
            unfused += steps.iter().map(launches).sum::<usize>();
        }
        assert!(
            backend == Backend::Check || 10 * fused < 9 * unfused,
            "{fused} of {unfused} launches are left"
        );
        Ok(())
    });
}
