//! Prices a call option from a million simulated paths, and measures its seller's risk.
//!
//! `cargo run --release --example monte_carlo -- [PATHS] [SEED]`
//!
//! One seed gives one answer, and all devices that divide exactly agree on it. Each path has its own
//! random stream, and payoffs are whole numbers, so their sums do not depend on the order of addition.

use std::error::Error;
use std::process::ExitCode;

use indicatif::ProgressBar;
use syclone::algorithms::{inclusive_scan, reduce, sort};
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::random::Philox;

const SPOT: f32 = 100.0;
const STRIKE: f32 = 105.0;
const RATE: f32 = 0.03;
const VOLATILITY: f32 = 0.25;
/// Steps in the option's one year.
const STEPS: usize = 12;
const BATCHES: usize = 16;

/// Payoffs count hundredths of a cent.
const UNITS_PER_DOLLAR: f32 = 1e4;

/// Black and Scholes's price for these terms, and the payoff that one path in twenty exceeds.
const EXACT_PRICE: f64 = 9.1218;
const EXACT_QUANTILE: f64 = 45.677;

/// `exp(x)` for a small `x`. The `check` device's own `exp` is std's, whose last bit can differ.
#[device]
fn growth(x: f32) -> f32 {
    1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))))
}

#[device]
fn payoff(mut rng: Philox) -> u64 {
    let step = 1.0 / STEPS as f32;
    let drift = (RATE - 0.5 * VOLATILITY * VOLATILITY) * step;
    let mut price = SPOT;
    for _ in 0..STEPS {
        price *= growth(drift + VOLATILITY * step.sqrt() * rng.normal_f32());
    }
    ((price - STRIKE).max(0.0) * UNITS_PER_DOLLAR).round() as u64
}

fn simulate(queue: &Queue, paths: usize, seed: u64) -> Result<Buffer<u64>, syclone::Error> {
    let payoffs = Buffer::zeros(paths);
    let mut batches = Vec::new();
    for first in (0..paths).step_by(paths.div_ceil(BATCHES)) {
        let batch = payoffs.slice(first..paths.min(first + paths.div_ceil(BATCHES)))?;
        let event = queue.parallel_for(
            batch.len(),
            kernel!(|i| batch[i] = payoff(Philox::new(seed, (first + i) as u64))),
        )?;
        batches.push((event, batch.len()));
    }
    let progress = ProgressBar::new(paths as u64);
    for (event, paths) in batches {
        event.wait()?;
        progress.inc(paths as u64);
    }
    progress.finish_and_clear();
    Ok(payoffs)
}

/// What the paths say, in dollars.
#[derive(Debug, PartialEq)]
struct Estimate {
    price: f64,
    standard_error: f64,
    /// The payoff that one path in twenty exceeds, and the mean of those paths.
    quantile: f64,
    shortfall: f64,
}

fn estimate(queue: &Queue, paths: usize, seed: u64) -> Result<Estimate, syclone::Error> {
    let payoffs = simulate(queue, paths, seed)?;
    let (total, squares, running) = (Buffer::zeros(1), Buffer::zeros(1), Buffer::zeros(paths));
    reduce(queue, &payoffs, &total, Sum)?;
    queue.submit(|cgh| {
        let (payoffs, squares) = (payoffs.read(cgh), squares.reduce(cgh, Sum));
        cgh.parallel_for(paths, kernel!(|i| squares.combine((payoffs[i] / 100).pow(2))));
    })?;
    // With the payoffs in order, a running total gives the mean of any tail.
    sort(queue, &payoffs)?;
    inclusive_scan(queue, &payoffs, &running, Sum)?;

    // Only single elements come back to the host.
    let element =
        |buffer: &Buffer<u64>, at| Ok::<_, syclone::Error>(buffer.slice(at..=at)?.to_vec()?[0]);
    let dollars = |units: u64| units as f64 / f64::from(UNITS_PER_DOLLAR);
    let (total, count, tail) = (element(&total, 0)?, paths as f64, paths / 20);
    let (mean, discount) = (dollars(total) / count, f64::from(-RATE).exp());
    let variance = dollars(element(&squares, 0)?) / count - mean * mean;
    let found = Estimate {
        price: discount * mean,
        standard_error: discount * (variance / count).sqrt(),
        quantile: dollars(element(&payoffs, paths - tail)?),
        shortfall: dollars(total - element(&running, paths - tail - 1)?) / tail as f64,
    };

    assert_eq!(element(&running, paths - 1)?, total, "the scan and the reduction disagree");
    assert!((found.price - EXACT_PRICE).abs() < 5.0 * found.standard_error, "{found:?}");
    // This quantile's standard error is about 80 over the root of the count.
    assert!((found.quantile - EXACT_QUANTILE).abs() < 400.0 / count.sqrt(), "{found:?}");
    Ok(found)
}

fn argument(position: usize, name: &str, default: u64) -> Result<u64, String> {
    std::env::args().nth(position).map_or(Ok(default), |text| {
        text.parse().map_err(|_| format!("{name} must be a whole number, not `{text}`"))
    })
}

fn run() -> Result<(), Box<dyn Error>> {
    let (paths, seed) = (argument(1, "PATHS", 1_000_000)? as usize, argument(2, "SEED", 1)?);
    if paths < 1000 {
        return Err("PATHS must be at least 1000".into());
    }
    let queue = Queue::new()?;
    println!("{paths} paths with seed {seed} on {}", queue.device().name());
    let Estimate { price, standard_error, quantile, shortfall } = estimate(&queue, paths, seed)?;
    println!("price {price:.4} ± {standard_error:.4}; the exact price is {EXACT_PRICE}");
    println!("one path in twenty pays over {quantile:.4}, and then {shortfall:.4} on average");
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run().inspect_err(|error| eprintln!("monte_carlo: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn one_seed_gives_one_answer_on_every_device() {
    let mut exact = Vec::new();
    for device in syclone::testing::devices().unwrap() {
        let queue = Queue::on(&device).unwrap();
        let [first, again, other] = [7, 7, 8].map(|seed| estimate(&queue, 1009, seed).unwrap());
        assert!(first == again && first != other, "on {device}: {first:?}, {again:?}, {other:?}");
        if device.info().exact_f32_division {
            exact.push((device, first));
        }
    }
    assert!(exact.windows(2).all(|pair| pair[0].1 == pair[1].1), "{exact:#?}");
}
