//! syclone's side of the GPU pack's benchmarks, with checks on. `../baselines` has the other side.
//!
//! For each workload it prints the name, the median time in microseconds and a digest of the result,
//! which the pack compares with the baseline's.

mod algorithms;
mod bench;
mod compute;
mod digest;
mod groups;
mod host;
mod memory;

use std::process::ExitCode;

use self::Baseline::{Cub, Driver, Kernel, Pinned};
use self::bench::{Bench, Measured};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
type Workload = (&'static str, Baseline, fn(&Bench) -> Result<Measured>);

const USAGE: &str = "usage: gpu-benchmarks --list | [--small] [WORKLOAD...]

  --list     prints each workload, its baseline's program, and the ratio that it aims for
  --small    runs each once on 4,096 items, to check it on a slow device";

/// What a workload is compared with.
#[derive(Clone, Copy)]
enum Baseline {
    Kernel,
    Cub,
    Driver,
    Pinned,
}

const WORKLOADS: &[Workload] = &[
    ("launch_chain", Driver, host::launch_chain),
    ("launch_and_wait", Driver, host::launch_and_wait),
    ("read_one_number", Driver, host::read_one_number),
    ("every_item_fails", Driver, host::every_item_fails),
    ("upload", Pinned, host::upload),
    ("download", Pinned, host::download),
    ("upload_pinned", Pinned, host::upload_pinned),
    ("triad", Kernel, memory::triad),
    ("dot", Kernel, memory::dot),
    ("stencil", Kernel, memory::stencil),
    ("struct_loads", Kernel, memory::struct_loads),
    ("pixels", Kernel, memory::pixels),
    ("float_atomics", Kernel, memory::float_atomics),
    ("black_scholes", Kernel, compute::black_scholes),
    ("mandelbrot", Kernel, compute::mandelbrot),
    ("nbody", Kernel, compute::nbody),
    ("nbody_fast", Kernel, compute::nbody_fast),
    ("sin_exp", Kernel, compute::sin_exp),
    ("sin_exp_fast", Kernel, compute::sin_exp_fast),
    ("matmul_tiled", Kernel, groups::matmul_tiled),
    ("histogram", Kernel, groups::histogram),
    ("warp_reduce", Kernel, groups::warp_reduce),
    ("group_reduce", Kernel, groups::group_reduce),
    ("group_scan", Kernel, groups::group_scan),
    ("softmax", Kernel, groups::softmax),
    ("reduce", Cub, algorithms::reduce),
    ("scan", Cub, algorithms::scan),
    ("sort", Cub, algorithms::sort),
];

fn list() {
    for (name, baseline, _) in WORKLOADS {
        let (program, target) = match baseline {
            Kernel => ("driver", 1.05),
            Cub => ("cub", 1.3),
            Driver => ("driver", 1.2),
            Pinned => ("driver", 1.15),
        };
        println!("{name}\t{program}\t{target}");
    }
}

fn run(mut names: Vec<String>) -> Result<()> {
    let is_small = names.extract_if(.., |word| word == "--small").count() > 0;
    let find = |name: &String| {
        let workload = WORKLOADS.iter().find(|workload| workload.0 == name).copied();
        workload.ok_or_else(|| format!("there is no workload `{name}`\n\n{USAGE}"))
    };
    let chosen = names.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    let bench = Bench::new(is_small)?;
    eprintln!("on {}", bench.queue.device());
    for (name, _, workload) in if chosen.is_empty() { WORKLOADS } else { &chosen } {
        let (time, digest) = workload(&bench).map_err(|error| format!("{name}: {error}"))?;
        println!("{name}\t{:.2}\t{digest}", time.as_secs_f64() * 1e6);
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if arguments == ["--list"] {
        list();
    } else if let Err(error) = run(arguments) {
        eprintln!("gpu-benchmarks: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
