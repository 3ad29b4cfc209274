//! Runs the debuggee, alone or under gdb.

use std::process::Command;

use syclone::prelude::*;

use crate::{debuggee, support};

/// The `file:line` whose text ends with `mark`.
pub fn at(mark: &str) -> String {
    let files =
        [("debuggee.rs", include_str!("debuggee.rs")), ("helpers.rs", include_str!("helpers.rs"))];
    let find = |(file, text): (&str, &str)| {
        let index = text.lines().position(|line| line.ends_with(mark))?;
        Some(format!("{file}:{}", index + 1))
    };
    files.into_iter().find_map(find).unwrap()
}

/// The debuggee's process, with those values of `SYCLONE_DEBUG` and `SYCLONE_CACHE_DIR`.
pub fn debuggee(queue: &Queue, level: &str, cache: &str) -> Command {
    let mut command = support::child("debuggee");
    command.env("SYCLONE_DEVICE", queue.device().filter_string());
    command.env("SYCLONE_DEBUG", level).env("SYCLONE_CACHE_DIR", cache);
    command
}

/// Runs the debuggee alone, and gives its kernel's mangled name.
pub fn symbol(mut debuggee: Command) -> String {
    let (printed, _) = support::succeed(&mut debuggee);
    printed.lines().find_map(|line| line.split_once("symbol: ")).unwrap().1.to_owned()
}

/// Runs the debuggee under gdb, and gives what each command printed.
pub fn gdb<const N: usize>(debuggee: Command, commands: [&str; N]) -> [String; N] {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-q", "-batch"]);
    for setting in ["auto-load off", "debuginfod enabled off", "breakpoint pending on"] {
        gdb.args(["-iex", &format!("set {setting}")]);
    }
    gdb.args(["-iex", "set print thread-events off"]);
    for command in commands {
        gdb.args(["-ex", "echo @@@", "-ex", command]);
    }
    gdb.arg("--args").arg(debuggee.get_program()).args(debuggee.get_args());
    gdb.envs(debuggee.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Debug information names files from the workspace's root.
    gdb.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let (printed, errors) = support::succeed(&mut gdb);
    eprintln!("{printed}\n{errors}");
    let mut parts = printed.split("@@@").skip(1);
    commands.map(|_| parts.next().unwrap().trim().to_owned())
}

/// Runs `body` on each device that `wanted` picks, or else plays the debuggee.
pub fn with_gdb(wanted: impl Fn(&Device) -> bool, body: impl Fn(&Queue) -> support::Outcome) {
    if support::child_role().is_some() {
        return debuggee::run().unwrap();
    }
    if Command::new("gdb").arg("--version").output().is_err() {
        return support::skip_without("gdb");
    }
    support::on_devices(wanted, body);
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in:\n{text}");
}
