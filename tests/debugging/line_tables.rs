//! `SYCLONE_DEBUG=lines` adds locations, and changes nothing else.

use std::path::Path;

use crate::gdb::{assert_holds, at, debuggee, symbol};
use crate::support;

/// The dumped text of one kernel.
fn dumped(folder: &Path, symbol: &str, extension: &str) -> Vec<u8> {
    std::fs::read(folder.join(format!("{symbol}.{extension}"))).unwrap()
}

/// The lines of PTX that are instructions: indented, and no directive or comment.
fn instructions(ptx: &str) -> Vec<&str> {
    let lines = ptx.lines().map(str::trim).filter(|line| line.ends_with(';'));
    lines.filter(|line| !line.starts_with(['.', '/'])).collect()
}

#[test]
fn a_warm_cache_gives_the_same_name_and_instructions_with_locations() {
    if support::child_role().is_some() {
        return crate::debuggee::run().unwrap();
    }
    support::on_each_device(|queue| {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("cache");
        let [(name, plain), (same_name, located)] = ["", "lines"].map(|level| {
            let dump = folder.path().join(format!("dump-{level}"));
            let mut process = debuggee(queue, level, cache.to_str().unwrap());
            process.env("SYCLONE_DUMP", &dump);
            let name = symbol(process);
            let ptx = String::from_utf8(dumped(&dump, &name, "ptx")).unwrap();
            (name, ptx)
        });
        assert_eq!(name, same_name);
        assert!(instructions(&plain).len() > 10 && !plain.contains(".loc"), "{plain}");
        assert_eq!(instructions(&plain), instructions(&located));
        let line = at("// helper").replace("helpers.rs:", " ");
        assert_holds(&located, &["debuggee.rs\"", "helpers.rs\"", &format!("{line} ")]);
        Ok(())
    });
}
