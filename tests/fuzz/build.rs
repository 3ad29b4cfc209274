//! Writes the kernels of the seeds in `SYCLONE_FUZZ_SEEDS`, such as `7,100..200`, as Rust source.

mod generator;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

const DEFAULT_SEEDS: &str = "0..60";

fn parse(text: &str) -> Option<Range<u64>> {
    match text.split_once("..") {
        Some((first, end)) => Some(first.parse().ok()?..end.parse().ok()?),
        None => text.parse().ok().map(|seed| seed..seed + 1),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=SYCLONE_FUZZ_SEEDS");
    let seeds = env::var("SYCLONE_FUZZ_SEEDS").unwrap_or(DEFAULT_SEEDS.to_owned());
    let (mut modules, mut cases) = (String::new(), String::new());
    for part in seeds.split(',') {
        let malformed = || format!("SYCLONE_FUZZ_SEEDS has `{part}`, which is no seed or range");
        for seed in parse(part.trim()).ok_or_else(malformed)? {
            modules += &format!("mod seed_{seed} {{\n{}}}\n", generator::source(seed));
            cases += &format!("({seed}, seed_{seed}::submit),\n");
        }
    }
    let batch = format!("{modules}pub const CASES: &[(u64, syclone_fuzz::Case)] = &[\n{cases}];\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("kernels.rs"), batch)?)
}
