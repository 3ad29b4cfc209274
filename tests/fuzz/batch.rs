//! Runs the kernels that `build.rs` wrote.

#[path = "../support/mod.rs"]
mod support;

#[allow(warnings, clippy::all, reason = "it is random")]
#[allow(arithmetic_overflow, overflowing_literals, unconditional_panic, reason = "so are these")]
mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use syclone::{Backend, Device};
use syclone_fuzz::Outcome;

/// A device that flushes denormals gets none as input, but a kernel can make its own, and nothing tells which
/// do. So one kernel in this many may differ there.
const UNDERFLOW_ODDS: usize = 20;

/// What became of the kernels on one device.
#[derive(Default)]
struct Tally {
    matches: usize,
    /// They need a type that the device lacks.
    refused: usize,
    /// They differ, and may have underflowed.
    excused: usize,
}

#[test]
fn random_kernels_match_their_native_bodies() {
    let check = Device::select("check").unwrap();
    let devices = support::devices().iter().filter(|device| device.backend() != Backend::Check);
    let mut tallies: Vec<_> = devices.map(|device| (device, Tally::default())).collect();
    assert!(!tallies.is_empty(), "there is no device to compare with `check`");
    let (mut panics, mut failed) = (0, Vec::new());
    // `run` names the seeds that crashed a driver, to get past them.
    let skipped = std::env::var("SYCLONE_FUZZ_SKIP").unwrap_or_default();
    for &(seed, case) in kernels::CASES {
        if skipped.split(',').any(|skipped| skipped == seed.to_string()) {
            eprintln!("skipped seed {seed}, which counts as no match");
            continue;
        }
        // If a driver crashes, this is the last line.
        eprintln!("seed {seed}");
        let native = Outcome::of(case, seed, true, &check);
        panics += usize::from(native.is_panic());
        for (device, Tally { matches, refused, excused }) in &mut tallies {
            let is_exact = support::keeps_denormals(device);
            let outcome = Outcome::of(case, seed, is_exact, device);
            if let Some(lack) = outcome.error().filter(|error| support::is_lack(device, error)) {
                support::skip(&format!("seed {seed}, which counts as no match: {lack}"));
                *refused += 1;
                continue;
            }
            let plainer = (!is_exact).then(|| Outcome::of(case, seed, false, &check));
            match outcome.difference(plainer.as_ref().unwrap_or(&native)) {
                None => *matches += 1,
                Some(difference)
                    if !is_exact && *excused < kernels::CASES.len().div_ceil(UNDERFLOW_ODDS) =>
                {
                    *excused += 1;
                    support::skip(&format!(
                        "seed {seed}, which may underflow and counts as no match: {difference}"
                    ));
                }
                Some(difference) => {
                    eprintln!("DIFFERENT: seed {seed} on {}: {difference}", device.filter_string());
                    failed.push(seed);
                }
            }
        }
    }
    let count = kernels::CASES.len();
    eprintln!("{panics} of {count} kernels panic natively");
    for (device, Tally { matches, refused, .. }) in tallies {
        eprintln!("{matches} of {count} match on {device}");
        if refused > 0 {
            eprintln!("{refused} of {count} are refused on {device}");
        }
    }
    failed.dedup();
    assert!(failed.is_empty(), "seeds {failed:?} differ: see {}/kernels.rs", env!("OUT_DIR"));
}
