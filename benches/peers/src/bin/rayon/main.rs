//! The workloads as a Rust programmer would write them with rayon: safe iterators, no intrinsics.
//!
//! Arguments select workloads by name. Each prints `name<TAB>median<TAB>unit`, once its result is
//! checked. One of the wider set prints the digest of its result after those.
#![forbid(unsafe_code)]

mod language_model;
mod problems;
mod suite;
mod tracer;
mod workloads;

use std::process::ExitCode;
use std::time::Instant;

/// Median milliseconds, and whether the result was right.
type Outcome = (f64, bool);

fn filled<T>(n: usize, element: impl Fn(usize) -> T) -> Vec<T> {
    std::hint::black_box((0..n).map(element).collect())
}

/// The median of nine runs after two warm-ups.
fn median_ms(mut run: impl FnMut()) -> f64 {
    let mut samples = [0.0; 11];
    for sample in &mut samples {
        let start = Instant::now();
        run();
        *sample = start.elapsed().as_secs_f64() * 1e3;
    }
    let timed = &mut samples[2..];
    timed.sort_by(f64::total_cmp);
    timed[timed.len() / 2]
}

fn main() -> ExitCode {
    for name in std::env::args().skip(1) {
        if let Some((_, run)) = suite::ALL.iter().find(|(known, _)| *known == name) {
            let (ms, digest) = run();
            println!("{name}\t{ms:.3}\tms\t{digest:e}");
        } else if let Some((_, run)) = workloads::ALL.iter().find(|(known, _)| *known == name) {
            let (ms, true) = run() else {
                eprintln!("{name}: wrong result");
                return ExitCode::FAILURE;
            };
            println!("{name}\t{ms:.3}\tms");
        } else {
            eprintln!("unknown workload: {name}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
