//! The workloads as a Rust programmer would write them with rayon: safe iterators, no intrinsics.
//!
//! Arguments select workloads by name. Each prints `name<TAB>median<TAB>unit`, once its result is
//! checked.
#![forbid(unsafe_code)]

mod problems;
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
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    if let Some(name) =
        wanted.iter().find(|&wanted| workloads::ALL.iter().all(|(name, _)| name != wanted))
    {
        eprintln!("unknown workload: {name}");
        return ExitCode::from(2);
    }
    for (name, run) in workloads::ALL {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            let (ms, true) = run() else {
                eprintln!("{name}: wrong result");
                return ExitCode::FAILURE;
            };
            println!("{name}\t{ms:.3}\tms");
        }
    }
    ExitCode::SUCCESS
}
