//! Measures the math library's errors on `host`, and prints the table of `docs/math.md`.
//!
//! `cargo run --release --example math_accuracy -- [--sampled] [FUNCTION]..`

mod function;
mod inputs;
mod reference;

use std::process::ExitCode;

use function::Function;
use reference::{Format, Truth};
use syclone::ops::Max;
use syclone::prelude::*;

const F32_SAMPLES: usize = 2_000_000;
const F64_SAMPLES: usize = 20_000;

/// The greatest error so far, and its arguments.
#[derive(Default)]
struct Worst<T>(f64, [T; 2]);

impl<T: Format> Worst<T> {
    fn include(
        &mut self,
        queue: &Queue,
        function: Function,
        inputs: &[[T; 2]],
    ) -> Result<(), syclone::Error> {
        for (&[x, y], result) in inputs.iter().zip(function.run(queue, inputs)?) {
            let error = T::truth(function, x, y).error(result);
            if error > self.0 {
                *self = Self(error, [x, y]);
            }
        }
        Ok(())
    }

    /// Rounds up, so that the figure is a bound.
    fn cells(&self, function: Function) -> String {
        let Self(error, [x, y]) = *self;
        let at = if function.is_binary() { format!("{x:?}, {y:?}") } else { format!("{x:?}") };
        format!("{:.2} | {at}", (error * 100.0).ceil() / 100.0)
    }
}

fn sampled<T: Format>(
    queue: &Queue,
    function: Function,
    count: usize,
) -> Result<Worst<T>, syclone::Error> {
    let mut worst = Worst::default();
    for inputs in [inputs::special_pairs(function.is_binary()), inputs::samples(function, count)] {
        worst.include(queue, function, &inputs)?;
    }
    Ok(worst)
}

/// A kernel holds each result to our `f64` function, which is many times quicker than std's. std then
/// judges the block of arguments that has the greatest error.
fn every_f32(queue: &Queue, function: Function) -> Result<Worst<f32>, syclone::Error> {
    const BLOCK: u32 = 1 << 20;
    let (greatest, mut found) = (Buffer::<f64>::zeros(1), (0.0, 0));
    let both = match function {
        Function::Exp => kernel!(|x: f32| (x.exp(), f64::from(x).exp())),
        Function::Ln => kernel!(|x: f32| (x.ln(), f64::from(x).ln())),
        Function::Sin => kernel!(|x: f32| (x.sin(), f64::from(x).sin())),
        _ => kernel!(|x: f32| (x.cos(), f64::from(x).cos())),
    };
    for first in (0..=u32::MAX).step_by(BLOCK as usize) {
        queue.submit(|cgh| {
            let greatest = greatest.reduce(cgh, Max);
            let compare = kernel!(|i: usize| {
                let (single, double) = both.call(f32::from_bits(first + i as u32));
                greatest.combine(Truth::exactly::<f32>(double).error(single));
            });
            cgh.parallel_for(BLOCK as usize, compare);
        })?;
        let error = greatest.to_vec()?[0];
        if error > found.0 {
            found = (error, first);
        }
    }
    let inputs: Vec<_> = (0..BLOCK).map(|low| [f32::from_bits(found.1 + low), 1.0]).collect();
    let mut worst = Worst::default();
    worst.include(queue, function, &inputs)?;
    assert!(
        (worst.0 - found.0).abs() < 1e-6,
        "std finds {} ULP, and the kernel {}",
        worst.0,
        found.0
    );
    Ok(worst)
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let (flags, names): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word == "--sampled");
    let find = |name: &String| {
        let found = Function::ALL.iter().find(|function| function.name() == name);
        found.copied().ok_or(format!("`{name}` is neither `--sampled` nor a math function"))
    };
    let chosen = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    let queue = Queue::on(&Device::select("host")?)?;

    println!("| Function | Bound | {} | at | {} | at |", f32::NAME, f64::NAME);
    println!("|---|---|---|---|---|---|");
    let mut outcome = ExitCode::SUCCESS;
    for &function in if chosen.is_empty() { Function::ALL } else { &chosen } {
        let (name, bound) = (function.name(), function.bound());
        let single = if bound == 2.0 && flags.is_empty() {
            every_f32(&queue, function)?
        } else {
            sampled(&queue, function, F32_SAMPLES)?
        };
        let double = sampled::<f64>(&queue, function, F64_SAMPLES)?;
        println!(
            "| `{name}` | {bound} | {} | {} |",
            single.cells(function),
            double.cells(function)
        );
        if single.0.max(double.0) > bound {
            eprintln!("`{name}` is past its bound");
            outcome = ExitCode::FAILURE;
        }
    }
    Ok(outcome)
}
