//! What gdb and perf learn of generated code.

use std::sync::Arc;

use syclone_ir::debug::{DebugInfo, DebugLevel, Location, Scope, ScopeId};
use syclone_ir::{Arena, LocationId};

use crate::rig::{Rig, child, is_child, kernel, range};

const SYMBOL: &str = "_ZN4demo5scale6kernelE";

/// Runs a kernel at lines 10 to 13 of one file, which calls a helper at lines 40 and 41 of another.
fn run_demo() {
    let mut demo = kernel(&format!(
        "kernel {SYMBOL} range 1 {{ memory x: global align 8
           i: i64 = global_id x @1
           old: i64 = load x[i * 8] @1
           new: i64 = xor old, i @4
           store x[i * 8], new @3 }}"
    ));
    let function = |name: &str, file: &str, line, inlined_at| Scope::Function {
        name: name.into(),
        linkage_name: SYMBOL.into(),
        file: file.into(),
        line,
        inlined_at,
    };
    let at = |(scope, line)| Location { scope: ScopeId(scope), line, column: 5 };
    demo.debug = Some(Arc::new(DebugInfo {
        level: DebugLevel::Lines,
        entry: LocationId(0),
        locations: [(0, 10), (0, 11), (0, 12), (0, 13), (1, 41)].map(at).into_iter().collect(),
        scopes: Arena::from_iter([
            function("kernel", "src/demo.rs", 10, None),
            function("mix", "src/a helper.rs", 40, Some(LocationId(2))),
        ]),
        types: Arena::default(),
        variables: Vec::new(),
    }));
    let rig = Rig::new();
    let x = rig.zeros(32);
    assert_eq!(rig.run(&demo, range([32, 1, 1]), &[], &[x.argument()]), None);
    assert_eq!(x.read(), Vec::from_iter(0..32));
}

#[test]
fn gdb_stops_by_name_and_by_line() {
    if is_child() {
        return run_demo();
    }
    let by_name = format!("tbreak {SYMBOL}");
    let commands = [
        "set breakpoint pending on",
        &by_name,
        "tbreak 'a helper.rs':41",
        "tbreak demo.rs:13",
        "run",
        "continue",
        "backtrace",
        "continue",
        "continue",
    ];
    let mut gdb = vec!["gdb", "-nx", "-batch"];
    gdb.extend(commands.into_iter().flat_map(|command| ["-ex", command]).chain(["--args"]));
    let Ok(output) = child(&gdb, &[("DEBUGINFOD_URLS", "")]) else {
        return eprintln!("skipped: gdb is not installed");
    };
    let (text, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    for expected in [
        "breakpoint 1, demo::scale::kernel () at src/demo.rs:10",
        "breakpoint 2, mix () at src/a helper.rs:41",
        "#1  demo::scale::kernel () at src/demo.rs:12",
        "host::task::",
        "breakpoint 3, demo::scale::kernel () at src/demo.rs:13",
        "exited normally",
    ] {
        assert!(text.contains(expected), "no `{expected}` in:\n{text}\n{errors}");
    }
}

#[test]
fn the_perf_map_is_written_on_request_and_its_code_is_not_writable() {
    if !is_child() {
        for setting in ["1", "0"] {
            let output = child(&[], &[("SYCLONE_PERF_MAP", setting)]).unwrap();
            assert!(output.status.success(), "{output:?}");
        }
        return;
    }
    let rig = Rig::new();
    let program = rig.build(&kernel(&format!("kernel {SYMBOL} range 1 {{ }}")));
    rig.stream.wait(rig.start(&*program, range([1; 3]), &[], &[]).unwrap());
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path);
    if std::env::var("SYCLONE_PERF_MAP").unwrap() == "0" {
        return assert!(!map.is_ok_and(|map| map.contains(SYMBOL)));
    }
    std::fs::remove_file(path).unwrap();
    let map = map.unwrap();
    let [address, _, name] = map.lines().last().unwrap().split(' ').collect::<Vec<_>>()[..] else {
        panic!("{map}")
    };
    assert_eq!(name, SYMBOL);
    let mappings = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mapping = mappings.lines().find(|line| line.starts_with(address)).unwrap();
    assert!(mapping.contains(" r-xp "), "{mapping}");
}
