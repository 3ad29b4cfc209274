//! Breakpoints and backtraces in the `host` device's generated code.

use syclone::prelude::*;

use crate::gdb::{assert_holds, at, debuggee, gdb, symbol, with_gdb};

fn is_host(device: &Device) -> bool {
    device.backend() == syclone::Backend::Host
}

#[test]
fn gdb_stops_by_mangled_name() {
    with_gdb(is_host, |queue| {
        let stop = format!("break {}", symbol(debuggee(queue, "", "off")));
        let commands = [&stop, "run", "backtrace 1"];
        let [_, _, frame] = gdb(debuggee(queue, "", "off"), commands);
        assert_holds(&frame, &["debugging::debuggee::heat"]);
        let [_, _, frame] = gdb(debuggee(queue, "lines", "off"), commands);
        assert_holds(&frame, &["debugging::debuggee::heat", &at("kernel!(|i| {")]);
        Ok(())
    });
}

#[test]
fn gdb_stops_by_line_in_a_helper() {
    with_gdb(is_host, |queue| {
        let stop = format!("break {}", at("// helper"));
        let [_, _, frames] = gdb(debuggee(queue, "lines", "off"), [&stop, "run", "backtrace 2"]);
        assert_holds(&frames, &["energy", &at("// helper"), "debuggee::heat::h", &at("// call")]);
        Ok(())
    });
}
