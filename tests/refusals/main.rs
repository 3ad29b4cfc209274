//! Mistakes that must not compile, each refused at the user's line with advice.
//!
//! A case marks each line that has an error with `//~` and words that the error must hold. No other
//! line may have one. Unlike a snapshot of rustc's output, that outlasts a new compiler's wording.

#[path = "../support/rustc.rs"]
mod rustc;

mod receivers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// Compiles a file of this folder, and returns the result's path.
fn build(name: &str, output: &str, option: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/refusals/{name}.rs"));
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join(output);
    let status = rustc::rustc().arg(option).arg(source).arg("-o").arg(&output).status();
    assert!(status.unwrap().success());
    output
}

/// The line in `case` of a span, or of the macro call that it comes from.
fn line_in(case: &Path, span: &Value) -> Option<usize> {
    match Path::new(span["file_name"].as_str()?) == case {
        true => Some(span["line_start"].as_u64()? as usize),
        false => line_in(case, &span["expansion"]["span"]),
    }
}

/// Each error's line and whole text.
fn errors(case: &Path) -> Vec<(usize, String)> {
    static OTHER_CRATE: LazyLock<PathBuf> =
        LazyLock::new(|| build("other_crate", "libother_crate.rlib", "--crate-type=lib"));
    let mut command = rustc::rustc();
    command.arg(format!("--extern=other_crate={}", OTHER_CRATE.display()));
    command.args(["--crate-type=lib", "--emit=metadata", "--error-format=json"]);
    let output =
        command.args(["--out-dir", env!("CARGO_TARGET_TMPDIR")]).arg(case).output().unwrap();
    let diagnostics = String::from_utf8(output.stderr).unwrap();
    let error = |line: &str| {
        let diagnostic: Value = serde_json::from_str(line).unwrap();
        let primary =
            diagnostic["spans"].as_array()?.iter().find(|span| span["is_primary"] == true)?;
        let line = line_in(case, primary).unwrap_or(0);
        (diagnostic["level"] == "error")
            .then(|| (line, diagnostic["rendered"].as_str().unwrap().to_owned()))
    };
    diagnostics.lines().filter_map(error).collect()
}

/// Returns the errors, which are as the case says.
fn check(name: &str) -> Vec<(usize, String)> {
    let case =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/refusals/cases/{name}.rs"));
    let (source, errors) = (std::fs::read_to_string(&case).unwrap(), errors(&case));
    let wanted: Vec<_> = (1..)
        .zip(source.lines())
        .filter_map(|(at, line)| Some((at, line.split_once("//~ ")?.1)))
        .collect();
    assert!(!wanted.is_empty());
    let mut problems = String::new();
    for (line, words) in &wanted {
        // The error quotes its line, marker and all.
        let says = |text: &str| text.replace(&format!("//~ {words}"), "").contains(words);
        if !errors.iter().any(|(at, text)| at == line && says(text)) {
            problems += &format!("line {line} has no error with `{words}`\n");
            problems.extend(errors.iter().filter(|(at, _)| at == line).map(|(_, text)| &**text));
        }
    }
    for (_, text) in errors.iter().filter(|(at, _)| wanted.iter().all(|(line, _)| line != at)) {
        problems += &format!("unexpected {text}");
    }
    assert!(problems.is_empty(), "{problems}");
    errors
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

cases!(types seals accessors lifetimes host_code constructs namesakes unchecked);
cases!(hidden_device_methods hidden_built_ins unseen_code unmarked_macro one_refusal);

#[test]
fn a_common_mistake_is_reported_once() {
    let errors = check("one_error_each");
    let lines = BTreeSet::from_iter(errors.iter().map(|(line, _)| line));
    assert_eq!(lines.len(), errors.len(), "{errors:#?}");
}

#[test]
fn submit_finds_a_hidden_method_in_a_dependency() {
    let program = format!("as_dependency{}", std::env::consts::EXE_SUFFIX);
    let output = Command::new(build("as_dependency", &program, "--cap-lints=allow")).output();
    let said = String::from_utf8(output.unwrap().stdout).unwrap();
    for name in ["area", "doubled"] {
        assert!(said.contains(&format!("named `{name}` hides the `#[device]` one")), "{said}");
    }
}
