//! Solves Poisson's equation on a square by conjugate gradients. One iteration is a graph.
//!
//! `cargo run --release --example conjugate_gradient -- [SIDE] [--no-graph]`
//!
//! Each step of the method is a kernel of its own, and the scalars stay on the device. So an iteration
//! can be recorded once, and syclone fuses its six kernels into three.

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use indicatif::ProgressBar;
use syclone::ops::Sum;
use syclone::prelude::*;

type Grid = Buffer<f32, 2>;
type Outcome<T = ()> = Result<T, syclone::Error>;

/// The residual's norm falls by this factor.
const TOLERANCE: f32 = 1e-5;
/// Reading the residual waits for the device, so it is done only this often.
const ITERATIONS_PER_LOOK: usize = 20;

/// The five-point Laplacian, with zeros beyond the edges.
fn laplacian(queue: &Queue, from: &Grid, to: &Grid) -> Outcome<Event> {
    let [rows, columns] = from.shape();
    queue.parallel_for(
        from.shape(),
        kernel!(name = "laplacian", |[r, c]| {
            let above = if r > 0 { from[[r - 1, c]] } else { 0.0 };
            let below = if r + 1 < rows { from[[r + 1, c]] } else { 0.0 };
            let left = if c > 0 { from[[r, c - 1]] } else { 0.0 };
            let right = if c + 1 < columns { from[[r, c + 1]] } else { 0.0 };
            to[[r, c]] = 4.0 * from[[r, c]] - above - below - left - right;
        }),
    )
}

fn dot(queue: &Queue, a: &Grid, b: &Grid, result: &Buffer<f32>) -> Outcome<Event> {
    queue.submit(|cgh| {
        let result = result.reduce(cgh, Sum);
        cgh.parallel_for(a.shape(), kernel!(name = "dot", |at| result.combine(a[at] * b[at])));
    })
}

/// `above / below`, or zero once the residual has vanished.
#[device]
fn ratio(above: f32, below: f32) -> f32 {
    if below > 0.0 { above / below } else { 0.0 }
}

struct Solver {
    solution: Grid,
    residual: Grid,
    direction: Grid,
    /// The Laplacian of the direction.
    image: Grid,
    /// The direction times its image.
    curvature: Buffer<f32>,
    /// The residual times itself, before and after a step.
    old: Buffer<f32>,
    new: Buffer<f32>,
}

impl Solver {
    fn new(queue: &Queue, right_side: Grid) -> Outcome<Self> {
        let [solution, image] = [(); 2].map(|()| Buffer::zeros(right_side.shape()));
        let [curvature, old, new] = [(); 3].map(|()| Buffer::zeros(1));
        dot(queue, &right_side, &right_side, &old)?;
        let direction = right_side.duplicate(queue)?;
        Ok(Self { solution, residual: right_side, direction, image, curvature, old, new })
    }

    fn iterate(&self, queue: &Queue) -> Outcome {
        let Self { solution, residual, direction, image, curvature, old, new } = self;
        let shape = solution.shape();
        laplacian(queue, direction, image)?;
        dot(queue, direction, image, curvature)?;
        queue.parallel_for(
            shape,
            kernel!(name = "solution", |at| solution[at] +=
                ratio(old[0], curvature[0]) * direction[at]),
        )?;
        queue.parallel_for(
            shape,
            kernel!(name = "residual", |at| residual[at] -=
                ratio(old[0], curvature[0]) * image[at]),
        )?;
        dot(queue, residual, residual, new)?;
        queue.parallel_for(
            shape,
            kernel!(name = "direction", |at| direction[at] =
                residual[at] + ratio(new[0], old[0]) * direction[at]),
        )?;
        queue.copy(new, old)?;
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
struct Answer {
    iterations: usize,
    /// The largest difference from the known solution, whose values are within 1 of zero.
    error: f32,
}

fn solve(queue: &Queue, side: usize, uses_graph: bool) -> Outcome<Answer> {
    let bump = |at: usize| 4.0 * (at + 1) as f32 * (side - at) as f32 / ((side + 1) as f32).powi(2);
    let exact = Buffer::from_fn([side, side], |[r, c]| {
        bump(r) * bump(c) * (0.3 * r as f32 + 0.1 * c as f32).sin()
    });
    let right_side = Buffer::zeros([side, side]);
    laplacian(queue, &exact, &right_side)?;
    let solver = Solver::new(queue, right_side)?;
    let graph = uses_graph.then(|| queue.record(|queue| solver.iterate(queue))).transpose()?;

    let (goal, progress) =
        (TOLERANCE.powi(2) * solver.old.to_vec()?[0], ProgressBar::new_spinner());
    let mut iterations = 0;
    while solver.old.to_vec()?[0] > goal {
        for _ in 0..ITERATIONS_PER_LOOK {
            match &graph {
                Some(graph) => drop(graph.submit()?),
                None => solver.iterate(queue)?,
            }
        }
        iterations += ITERATIONS_PER_LOOK;
        progress.set_message(format!("{iterations} iterations"));
    }
    progress.finish_and_clear();
    let (found, exact) = (solver.solution.host_read()?, exact.host_read()?);
    let errors = found.iter().zip(exact.iter()).map(|(found, exact)| (found - exact).abs());
    Ok(Answer { iterations, error: errors.max_by(f32::total_cmp).unwrap_or(0.0) })
}

fn run() -> Result<(), Box<dyn Error>> {
    let (mut side, mut uses_graph) = (2048, true);
    for word in std::env::args().skip(1) {
        match word.parse() {
            Ok(number @ 1..) => side = number,
            _ if word == "--no-graph" => uses_graph = false,
            _ => return Err(format!("`{word}` is neither a positive side nor `--no-graph`").into()),
        }
    }
    let (queue, start) = (Queue::new()?, Instant::now());
    let Answer { iterations, error } = solve(&queue, side, uses_graph)?;
    println!(
        "{side} x {side} on {}: {iterations} iterations in {:.2?}",
        queue.device().name(),
        start.elapsed()
    );
    println!("the largest error is {error:.1e}");
    if error < 1e-2 { Ok(()) } else { Err("that is too far from the known solution".into()) }
}

fn main() -> ExitCode {
    let outcome = run().inspect_err(|error| eprintln!("conjugate_gradient: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn the_graph_finds_the_same_solution_on_every_device() {
    for device in syclone::testing::devices().unwrap() {
        let queue = Queue::on(&device).unwrap();
        let [plain, graph] = [false, true].map(|uses_graph| solve(&queue, 9, uses_graph).unwrap());
        assert!(plain == graph && graph.error < 1e-4, "on {device}: {plain:?}, {graph:?}");
    }
}
