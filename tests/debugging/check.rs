//! Stepping and variables in the native body, which `check` runs.

use syclone::prelude::*;

use crate::gdb::{assert_holds, at, debuggee, gdb, with_gdb};

fn is_check(device: &Device) -> bool {
    device.backend() == syclone::Backend::Check
}

#[test]
fn gdb_steps_from_line_to_line_and_into_a_helper() {
    with_gdb(is_check, |queue| {
        let stop = format!("tbreak {}", at("// first"));
        let skip = "skip -rfunction ^<?(syclone|core)";
        let commands =
            [skip, &stop, "run", "next", "next", "step", "next", "backtrace 2", "finish", "next"];
        let [_, _, first, _, call, inside, next, frames, _, store] =
            gdb(debuggee(queue, "", "off"), commands);
        assert_holds(&first, &["// first"]);
        assert_holds(&call, &["// call"]);
        assert_holds(&inside, &["// helper"]);
        assert_holds(&next, &["// helper's end"]);
        assert_holds(&frames, &["helpers::energy", "debugging::debuggee::heat", &at("// call")]);
        assert_holds(&store, &["// store"]);
        Ok(())
    });
}

#[test]
fn gdb_prints_arguments_locals_captures_and_fields() {
    with_gdb(is_check, |queue| {
        let stop = format!("break {}", at("// helper's end"));
        let commands = [
            &stop,
            "run",
            "print speed",
            "print squared",
            "print body.charge",
            "up",
            "print i",
            "print offset",
            "print limits",
            "print pair",
        ];
        let [_, _, speed, squared, charge, _, i, offset, limits, pair] =
            gdb(debuggee(queue, "", "off"), commands);
        assert_eq!([speed, squared, charge], ["$1 = 2", "$2 = 4", "$3 = -2"]);
        assert_eq!([i, offset], ["$4 = 0", "$5 = 0.25"]);
        assert_eq!([limits, pair], ["$6 = [7, 9]", "$7 = (40, [7, 9])"]);
        Ok(())
    });
}
