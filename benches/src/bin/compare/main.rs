//! Runs syclone and its peers in turn, and prints the median of the paired ratios.

mod contender;
mod report;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use syclone::Queue;
use syclone_benches::{Measurement, SUITE, Sampling, WORKLOADS, Workload};

use self::contender::Contender;
use self::report::Row;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

const USAGE: &str = "\
usage: compare [OPTION...] [WORKLOAD...]

Runs the named workloads, or all, on the device that SYCLONE_DEVICE selects.

  --rounds N        runs of each program on each workload (9)
  --against A,B     from dpcpp, rayon, ispc, numpy, opencl (the raw API), unchecked and debug (dpcpp,rayon)
  --chart FILE      also draws the ratios as SVG
  --once            prints syclone's own times, as the peers' programs do
  --single          with --once: one run of each, with no warm-up
  --unchecked       with --once: turns the kernels' checks off";

/// Digests may differ by this part: peers add in other orders, and have their own math libraries.
const TOLERANCE: f64 = 1e-5;

fn all() -> impl Iterator<Item = &'static Workload> {
    WORKLOADS.iter().chain(SUITE)
}

struct Arguments {
    rounds: usize,
    against: String,
    chart: Option<PathBuf>,
    once: bool,
    sampling: Sampling,
    unchecked: bool,
    workloads: Vec<&'static Workload>,
}

impl Arguments {
    fn parse() -> Result<Self> {
        let against = "dpcpp,rayon".to_owned();
        let mut parsed = Self {
            rounds: 9,
            against,
            chart: None,
            once: false,
            sampling: Sampling::AsPeers,
            unchecked: false,
            workloads: Vec::new(),
        };
        let (mut words, mut names) = (std::env::args().skip(1), Vec::new());
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| format!("{word} needs a value"));
            match word.as_str() {
                "--rounds" => {
                    let rounds = value()?.parse().ok().filter(|&rounds| rounds > 0);
                    parsed.rounds = rounds.ok_or("--rounds needs a positive number")?;
                }
                "--against" => parsed.against = value()?,
                "--chart" => parsed.chart = Some(value()?.into()),
                "--once" => parsed.once = true,
                "--single" => parsed.sampling = Sampling::Single,
                "--unchecked" => parsed.unchecked = true,
                name if all().any(|workload| workload.name == name) => names.push(word),
                _ => {
                    let known: Vec<_> = all().map(|workload| workload.name).collect();
                    return Err(format!(
                        "unknown argument `{word}`\n\n{USAGE}\n\nWorkloads: {}",
                        known.join(" ")
                    )
                    .into());
                }
            }
        }
        let is_wanted = |workload: &&Workload| {
            names.is_empty() || names.iter().any(|name| name == workload.name)
        };
        parsed.workloads = all().filter(is_wanted).collect();
        Ok(parsed)
    }
}

fn main() -> ExitCode {
    let outcome = Arguments::parse()
        .and_then(|arguments| if arguments.once { once(&arguments) } else { compare(&arguments) });
    outcome.map_or_else(
        |error| {
            eprintln!("compare: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn once(arguments: &Arguments) -> Result<()> {
    let queue = if arguments.unchecked {
        // SAFETY: no workload fails a check, as each run with checks shows.
        unsafe { Queue::builder().unchecked() }.build()?
    } else {
        Queue::new()?
    };
    for workload in &arguments.workloads {
        let Measurement { time, digest } = workload
            .measure(&queue, arguments.sampling)?
            .ok_or_else(|| format!("{}: wrong result", workload.name))?;
        let digest = digest.map_or(String::new(), |digest| format!("\t{digest:e}"));
        println!("{}\t{time:.3}\t{}{digest}", workload.name, workload.unit());
    }
    Ok(())
}

fn compare(arguments: &Arguments) -> Result<()> {
    let mut contenders = vec![Contender::named("syclone")?];
    for name in arguments.against.split(',') {
        contenders.push(Contender::named(name)?);
    }
    let device = Queue::new()?.device().clone();
    println!("{} ({}), {} rounds", device.name(), device.filter_string(), arguments.rounds);
    report::print_heading();

    let mut rows = Vec::new();
    for workload in &arguments.workloads {
        let entrants: Vec<_> =
            contenders.iter().filter(|contender| contender.has(workload)).collect();
        let (mut times, mut first_digest) = (vec![Vec::new(); entrants.len()], None);
        for round in 0..if entrants.len() > 1 { arguments.rounds } else { 0 } {
            // Each round starts with another program, so that none always follows the same one.
            for turn in (0..entrants.len()).map(|turn| (turn + round) % entrants.len()) {
                let Measurement { time, digest } = entrants[turn].measure(workload)?;
                let ours = *first_digest.get_or_insert(digest);
                if !agree(ours, digest) {
                    let (name, peer) = (workload.name, entrants[turn].name);
                    return Err(
                        format!("{name}: {peer} has the digest {digest:?}, not {ours:?}").into()
                    );
                }
                times[turn].push(time);
            }
        }
        for (peer, theirs) in entrants.iter().zip(&times).skip(1) {
            let row = Row::new(workload, peer.name, &times[0], theirs);
            println!("{row}");
            rows.push(row);
        }
    }
    report::print_mean(&rows);
    if let Some(path) = &arguments.chart {
        std::fs::write(path, report::chart(&rows))
            .map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(())
}

fn agree(ours: Option<f64>, theirs: Option<f64>) -> bool {
    ours.zip(theirs).map_or(ours == theirs, |(a, b)| (a - b).abs() <= TOLERANCE * a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_agree_only_if_both_are_there_and_close() {
        assert!(agree(None, None) && agree(Some(1e9), Some(1e9 + 1.0)));
        assert!(
            [None, Some(1.001e9), Some(f64::NAN)].iter().all(|&other| !agree(Some(1e9), other))
        );
    }

    #[test]
    fn a_workload_is_right_only_once_it_has_run() -> Result<()> {
        let queue = Queue::on(&syclone::Device::select("host")?)?;
        for workload in WORKLOADS
            .iter()
            .filter(|workload| matches!(workload.name, "first_kernel" | "mandelbrot"))
        {
            let mut prepared = (workload.prepare)(&queue)?;
            assert!(!prepared.is_right()?, "{}", workload.name);
            prepared.run()?;
            assert!(prepared.is_right()?, "{}", workload.name);
        }
        Ok(())
    }
}
