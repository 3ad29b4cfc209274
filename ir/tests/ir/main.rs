//! Tests of the IR and its passes, on kernels written as text and on random ones.

mod calls;
mod converge;
mod estimates;
mod formats;
mod gpu;
mod names;
mod optimise;
mod shaders;
mod soft_floats;
mod specialise;
mod summary;
mod text;
mod verify;
mod waits;
mod wide;
mod workarounds;

use syclone_ir::testing::{Argument, Case, Launch, Repertoire, interpret};
use syclone_ir::{Geometry, Kernel};

/// Parses and verifies a kernel.
fn kernel(text: &str) -> Kernel {
    let kernel: Kernel = text.parse().unwrap_or_else(|error| panic!("{error}"));
    kernel.verify().unwrap_or_else(|error| panic!("{error}"));
    kernel
}

/// A one-dimensional launch whose arguments are all global arrays of 64-bit words.
fn launch(items: u64, group: Option<u64>, scalars: &[u64], arrays: &[&[u64]]) -> Launch {
    let bytes = |words: &&[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Launch {
        geometry: Geometry { global: [items, 1, 1], local: group.map(|size| [size, 1, 1]) },
        scalars: scalars.to_vec(),
        arguments: arrays.iter().map(bytes).map(Argument::Global).collect(),
    }
}

fn words(argument: &Argument) -> Vec<u64> {
    let Argument::Global(bytes) = argument else { panic!("local memory has no contents") };
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

/// A quick batch of random cases. `SYCLONE_TEST_SEEDS=first..end` chooses others.
fn random_cases() -> impl Iterator<Item = Case> {
    let seeds = std::env::var("SYCLONE_TEST_SEEDS").unwrap_or_else(|_| "0..100".to_owned());
    let (first, end) = seeds.split_once("..").expect("SYCLONE_TEST_SEEDS is a range");
    let seeds = first.parse().unwrap()..end.parse::<u64>().unwrap();
    seeds.map(|seed| {
        Case::random(seed, &Repertoire { size: 10 + seed as usize % 50, ..Repertoire::default() })
    })
}

/// Asserts that `changed` is valid, and does what the case's kernel does.
#[track_caller]
fn assert_equivalent(case: &Case, changed: &Kernel) {
    let verdict = changed.verify().map_err(|error| error.to_string()).and_then(|()| {
        let outcome = interpret(changed, &case.launch).map_err(|error| error.to_string())?;
        case.judge(&outcome.arguments, outcome.failures.first().copied())
    });
    if let Err(problem) = verdict {
        let Launch { geometry, scalars, .. } = &case.launch;
        panic!(
            "{}\nbecame\n{changed}\n{geometry:?} {scalars:?}\n{}: {problem}",
            case.kernel, changed.name
        );
    }
}

/// How often a word occurs in a kernel's text.
fn count(kernel: &Kernel, word: &str) -> usize {
    kernel.to_string().split_whitespace().filter(|&other| other == word).count()
}
