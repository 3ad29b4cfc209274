//! Every way in which a plain trait can compete with a built-in or a stand-in, judged by what plain Rust calls.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use crate::{errors, rustc};

/// A type, a value, and a method with its parameter, argument and result.
const BUILT_INS: &[[&str; 6]] = &[
    ["f32", "1f32", "abs", "", "", "f32"],
    ["f32", "1f32", "max", "_: f32", "1.0", "f32"],
    ["f32", "1f32", "total_cmp", "_: &f32", "&1.0", "std::cmp::Ordering"],
    ["[u8; 2]", "[1u8, 2]", "len", "", "", "usize"],
    ["[u8; 2]", "[1u8, 2]", "reverse", "", "", "()"],
    ["Option<u8>", "Some(1u8)", "is_some", "", "", "bool"],
    ["Option<u8>", "Some(1u8)", "unwrap", "", "", "u8"],
    ["Option<u8>", "Some(1u8)", "take", "", "", "Option<u8>"],
    ["std::ops::Range<u8>", "0..2u8", "count", "", "", "usize"],
    ["u32", "1u32", "add", "_: u32", "1", "u32"],
    ["u32", "1u32", "mul", "_: u32", "1", "u32"],
    ["u32", "1u32", "not", "", "", "u32"],
    ["u32", "1u32", "add_assign", "_: u32", "1", "()"],
    ["u32", "1u32", "mul_assign", "_: u32", "1", "()"],
    ["Vector", "Vector(1)", "length", "", "", "u8"],
    ["Vector", "Vector(1)", "determinant", "", "", "u8"],
    ["Vector", "Vector(1)", "abs", "", "", "u8"],
];

/// As another crate's type would be.
const VECTOR: &str = "
    #[derive(Clone, Copy, syclone::DeviceType)] struct Vector(u8);
    impl Vector { fn length(self) -> u8 { 0 } fn determinant(&self) -> u8 { 0 } fn abs(self) -> u8 { 0 } }
    #[syclone::device(foreign)]
    impl Vector { fn length(self) -> u8 { 0 } fn determinant(&self) -> u8 { 0 } fn abs(self) -> u8 { 0 } }";

/// The other operators' traits are left out of scope.
const IMPORTS: &str = "use super::*; use std::ops::{Add, AddAssign, Not};";

/// Each case's trait, whose method panics, and its call.
fn cases() -> Vec<(String, String)> {
    let mut cases = Vec::new();
    for [ty, value, name, parameter, argument, result] in BUILT_INS {
        let mut owners = vec![ty.to_string(), format!("&{ty}"), format!("&mut {ty}")];
        owners.extend(ty.starts_with('[').then(|| "[u8]".to_owned()));
        for references in ["", "&", "&mut ", "&&", "&&mut "] {
            for owner in &owners {
                for receiver in ["self", "&self", "&mut self"] {
                    let method = format!("fn {name}({receiver}, {parameter}) -> {result}");
                    cases.push((
                        format!("{IMPORTS} trait E {{ {method}; }} impl E for {owner} {{ {method} {{ panic!() }} }}"),
                        format!("let mut x = {value}; let _ = ({references}x).{name}({argument});"),
                    ));
                }
            }
        }
    }
    cases
}

#[test]
fn a_call_is_refused_exactly_if_a_plain_method_hides_its_built_in() {
    let (cases, folder) = (cases(), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let source = folder.join("receivers.rs");
    // Each case has a line of its own, and is known by that line's number.
    let refused = |lines: &BTreeSet<usize>, attribute: &str, end: &str| {
        let mut text = String::new();
        for (line, (plain, call)) in (1..).zip(&cases) {
            if lines.contains(&line) {
                write!(text, "mod m{line} {{ {plain} {attribute} pub fn f() {{ {call} }} }}")
                    .unwrap();
            }
            text.push('\n');
        }
        std::fs::write(&source, text + end + VECTOR).unwrap();
        errors(&source).into_iter().map(|(line, _)| line).collect::<BTreeSet<_>>()
    };

    let mut valid: BTreeSet<_> = (1..=cases.len()).collect();
    let calls = |lines: &BTreeSet<usize>| {
        let calls: Vec<_> =
            lines.iter().map(|line| format!("({line}, m{line}::f as fn())")).collect();
        let report = r#"if std::panic::catch_unwind(f).is_err() { println!("{line}") }"#;
        format!("pub fn main() {{ for (line, f) in [{}] {{ {report} }} }}", calls.join(", "))
    };
    // Some errors keep rustc from looking for others.
    while let invalid = refused(&valid, "", &calls(&valid))
        && !invalid.is_empty()
    {
        assert!(invalid.is_subset(&valid));
        valid = &valid - &invalid;
    }
    let program = folder.join(format!("receivers{}", std::env::consts::EXE_SUFFIX));
    let built = rustc::rustc().arg("-Awarnings").arg(&source).arg("-o").arg(&program).status();
    assert!(built.unwrap().success());
    let output = Command::new(program).env("RUST_BACKTRACE", "0").output().unwrap().stdout;
    let hidden: BTreeSet<usize> =
        String::from_utf8(output).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    assert!(hidden.len() > 100 && valid.len() > hidden.len() + 100);

    let refused = refused(&valid, "#[syclone::device]", "");
    let wrong: Vec<_> = (&refused ^ &hidden).iter().map(|line| &cases[line - 1]).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
