//! Breakpoints, backtraces, stepping and variables.

use std::process::Command;

use syclone::prelude::*;

use crate::{debuggee, support};

/// The `file:line` whose text ends with `mark`.
fn at(mark: &str) -> String {
    let files =
        [("debuggee.rs", include_str!("debuggee.rs")), ("helpers.rs", include_str!("helpers.rs"))];
    let find = |(file, text): (&str, &str)| {
        text.lines()
            .position(|line| line.ends_with(mark))
            .map(|index| format!("{file}:{}", index + 1))
    };
    files.into_iter().find_map(find).unwrap()
}

/// Runs the debuggee under gdb, and gives what each command printed.
fn gdb<const N: usize>(
    device: &Device,
    level: &str,
    cache: &str,
    commands: [&str; N],
) -> [String; N] {
    let child = support::child("debuggee");
    let mut gdb = Command::new("gdb");
    gdb.args([
        "-nx",
        "-q",
        "-batch",
        "-iex",
        "set auto-load off",
        "-iex",
        "set debuginfod enabled off",
    ]);
    gdb.args(["-ex", "set breakpoint pending on", "-ex", "set print thread-events off"]);
    for command in commands {
        gdb.args(["-ex", "echo @@@", "-ex", command]);
    }
    gdb.arg("--args").arg(child.get_program()).args(child.get_args());
    gdb.envs(child.get_envs().filter_map(|(name, value)| Some((name, value?))));
    gdb.env("SYCLONE_DEVICE", device.filter_string())
        .env("SYCLONE_DEBUG", level)
        .env("SYCLONE_CACHE_DIR", cache);
    let (printed, errors) = support::succeed(&mut gdb);
    eprintln!("{printed}\n{errors}");
    let mut parts = printed.split("@@@").skip(1);
    commands.map(|_| parts.next().unwrap().trim().to_owned())
}

/// Runs `body` on each OpenCL CPU whose driver's name holds `driver`, or else plays the debuggee.
fn with_gdb(driver: &str, body: impl Fn(&Queue) -> support::Outcome) {
    if support::child_role().is_some() {
        return debuggee::run().unwrap();
    }
    if Command::new("gdb").arg("--version").output().is_err() {
        assert!(std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none(), "gdb is not installed");
        return support::skip("gdb is not installed");
    }
    let suits = |device: &Device| {
        device.filter_string().starts_with("opencl:cpu") && device.info().driver.contains(driver)
    };
    support::on_devices(suits, body);
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in:\n{text}");
}

#[test]
fn gdb_stops_by_mangled_name_and_steps_through_the_kernel() {
    with_gdb("Intel", |queue| {
        let mut plain = support::child("debuggee");
        plain.env("SYCLONE_DEVICE", queue.device().filter_string()).env("SYCLONE_DEBUG", "full");
        let (printed, _) = support::succeed(&mut plain);
        let symbol = printed.lines().find_map(|line| line.split_once("symbol: ")).unwrap().1;
        let stop = format!("break {symbol}");
        let commands = [&stop, "run", "backtrace 1", "next", "next", "next", "step", "backtrace 2"];
        let [_, _, entry, first, _, call, _, inside] = gdb(queue.device(), "full", "off", commands);
        assert_holds(&entry, &["opencl::debuggee::heat", &at("kernel!(|i| {")]);
        assert_holds(&first, &["// first"]);
        assert_holds(&call, &["// call"]);
        assert_holds(&inside, &["energy", "helpers.rs:", &at("// call")]);
        Ok(())
    });
}

#[test]
fn gdb_prints_arguments_locals_captures_and_fields() {
    with_gdb("Intel", |queue| {
        let stop = format!("break {}", at("// helper's end"));
        let commands = [
            // The host runs code on the same lines while it describes the kernel.
            "tbreak clEnqueueNDRangeKernel",
            "run",
            &stop,
            "continue",
            "print speed",
            "print squared",
            "print body.charge",
            "whatis body.charge",
            "up",
            "print i",
            "print offset",
            "print pair",
            "print total",
            "print *speeds",
        ];
        let [_, _, _, _, speed, squared, charge, ty, _, i, offset, pair, total, speeds] =
            gdb(queue.device(), "full", "off", commands);
        assert_eq!([speed, squared, charge, ty], ["$1 = 2", "$2 = 4", "$3 = -2", "type = i16"]);
        assert_eq!([i, offset, speeds], ["$4 = 0", "$5 = 0.25", "$7 = 2"]);
        assert_holds(&pair, &["= 40"]);
        assert_eq!(total, "", "`total` is not in scope yet");
        Ok(())
    });
}

#[test]
fn line_tables_give_breakpoints_in_helpers_whatever_the_cache_holds() {
    with_gdb("", |queue| {
        let cache = tempfile::tempdir().unwrap();
        let cache = cache.path().to_str().unwrap();
        let mut plain = support::child("debuggee");
        plain.env("SYCLONE_DEVICE", queue.device().filter_string()).env("SYCLONE_CACHE_DIR", cache);
        support::succeed(&mut plain);
        let stop = format!("break {}", at("// helper"));
        // The second run takes the first one's binary.
        for _ in 0..2 {
            let [_, _, frames] = gdb(queue.device(), "lines", cache, [&stop, "run", "backtrace 2"]);
            assert_holds(
                &frames,
                &["energy", &at("// helper"), "opencl::debuggee::heat", &at("// call")],
            );
        }
        Ok(())
    });
}
