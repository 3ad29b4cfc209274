//! Breakpoints, backtraces, stepping and variables in kernels that OpenCL's CPU runtimes compiled.

use syclone::prelude::*;

use crate::gdb::{assert_holds, at, debuggee, gdb, symbol, with_gdb};

fn is_cpu(device: &Device) -> bool {
    device.filter_string().starts_with("opencl:cpu")
}

/// PoCL shows no variables.
fn is_intels(device: &Device) -> bool {
    is_cpu(device) && device.info().driver.contains("Intel")
}

#[test]
fn gdb_stops_by_mangled_name_and_steps_through_the_kernel() {
    with_gdb(is_intels, |queue| {
        let stop = format!("break {}", symbol(debuggee(queue, "", "off")));
        let commands = [&stop, "run", "backtrace 1", "next", "next", "next", "step", "backtrace 2"];
        let [_, _, entry, first, _, call, _, inside] =
            gdb(debuggee(queue, "full", "off"), commands);
        assert_holds(&entry, &["debugging::debuggee::heat", &at("kernel!(|i| {")]);
        assert_holds(&first, &["// first"]);
        assert_holds(&call, &["// call"]);
        assert_holds(&inside, &["energy", "helpers.rs:", &at("// call")]);
        Ok(())
    });
}

#[test]
fn gdb_prints_arguments_locals_captures_and_fields() {
    with_gdb(is_intels, |queue| {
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
            gdb(debuggee(queue, "full", "off"), commands);
        assert_eq!([speed, squared, charge, ty], ["$1 = 2", "$2 = 4", "$3 = -2", "type = i16"]);
        assert_eq!([i, offset, speeds], ["$4 = 0", "$5 = 0.25", "$7 = 2"]);
        assert_holds(&pair, &["= 40"]);
        assert_eq!(total, "", "`total` is not in scope yet");
        Ok(())
    });
}

#[test]
fn line_tables_give_breakpoints_in_helpers_whatever_the_cache_holds() {
    with_gdb(is_cpu, |queue| {
        let cache = tempfile::tempdir().unwrap();
        let cache = cache.path().to_str().unwrap();
        symbol(debuggee(queue, "", cache));
        let stop = format!("break {}", at("// helper"));
        // The second run takes the first one's binary.
        for _ in 0..2 {
            let [_, _, frames] =
                gdb(debuggee(queue, "lines", cache), [&stop, "run", "backtrace 2"]);
            assert_holds(
                &frames,
                &["energy", &at("// helper"), "debugging::debuggee::heat", &at("// call")],
            );
        }
        Ok(())
    });
}
