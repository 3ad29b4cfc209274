//! The `syclone` command: lists devices, tests them, and manages the disk cache.

mod cache;
mod devices;
mod self_test;

use std::io::{self, Write};
use std::process::ExitCode;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: syclone <command>

Commands:
  devices [--json]  List the devices, and say why any back end is missing
  check [FILTER]    Run a quick self-test on each device, or on the one that FILTER picks
  cache             Show where the disk cache is, and how large
  cache clear       Delete the disk cache's entries

Options:
  -h, --help        Show this text
  -V, --version     Show the version
";

fn main() -> ExitCode {
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let arguments: Vec<String> = arguments.collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let out = &mut io::stdout();
    let outcome = match words[..] {
        [] | ["help"] | [.., "-h" | "--help"] => write!(out, "{USAGE}").map_err(Into::into),
        ["-V" | "--version"] => {
            writeln!(out, "syclone {}", env!("CARGO_PKG_VERSION")).map_err(Into::into)
        }
        ["devices"] => devices::list(out),
        ["devices", "--json"] => devices::list_as_json(out),
        ["check"] => self_test::run(out, None),
        ["check", filter] if !filter.starts_with('-') => self_test::run(out, Some(filter)),
        ["cache"] | ["cache", "show"] => cache::show(out),
        ["cache", "clear"] => cache::clear(out),
        _ => {
            eprint!("syclone: `{}` is not a command\n\n{USAGE}", words.join(" "));
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough, so there is nothing to say.
        Err(error) if error.downcast_ref().is_some_and(is_broken_pipe) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("syclone: {error}");
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// A size in the largest binary unit that it fills.
fn size(bytes: u64) -> String {
    // The `check` device sets no limit of its own.
    if bytes >= 1 << 60 {
        return "unlimited".into();
    }
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let (number, unit) = (bytes as f64 / (1u64 << (10 * power)) as f64, power as usize);
    let number = format!("{number:.1}");
    format!("{} {}", number.trim_end_matches(".0"), ["B", "KiB", "MiB", "GiB", "TiB"][unit])
}
