//! Measures the math library's errors on `host`, and prints the table of `docs/math.md`.
//!
//! `cargo run --release --example math_accuracy -- [--sampled] [FUNCTION]..`

mod function;
mod inputs;
mod reference;

use std::process::ExitCode;

use function::Function;
use reference::Format;
use syclone::prelude::*;

const F32_SAMPLES: usize = 10_000_000;
const F64_SAMPLES: usize = 100_000;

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

fn every_f32(queue: &Queue, function: Function) -> Result<Worst<f32>, syclone::Error> {
    let mut worst = Worst::default();
    for high in 0..1 << 12 {
        let inputs: Vec<_> =
            (0..1 << 20).map(|low| [f32::from_bits(high << 20 | low), 1.0]).collect();
        worst.include(queue, function, &inputs)?;
    }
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
