//! Kernels' names and caches, as seen by a project outside the checkout that is edited and rebuilt.

#[path = "../support/mod.rs"]
mod support;

#[cfg(target_os = "linux")]
mod no_driver;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::rustc::{rustc, rustc_with};

const APP: &str = include_str!("project/app.rs");
const HELPERS: &str = include_str!("project/helpers.rs");
const TWIN: &str = include_str!("project/twin.rs");

enum Profile {
    Debug,
    /// Optimises the project's own crates, but not syclone.
    Optimised,
    /// Optimises them, against the release build of syclone in this folder.
    Release(PathBuf),
}

struct Project {
    folder: tempfile::TempDir,
    profile: Profile,
}

#[derive(Debug, PartialEq)]
struct Ran {
    symbol: String,
    result: u32,
}

impl Project {
    fn new(profile: Profile) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), profile };
        project.library("helpers", "helpers", HELPERS);
        project.library("left", "twin", TWIN);
        project.library("right", "twin", &edited(TWIN, "+=", "*="));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a crate's source, and starts the command that compiles it in its own folder.
    fn compiler(&self, folder: &str, source: &str) -> Command {
        let folder = self.path(folder);
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join("code.rs"), source))
            .unwrap();
        let mut command = match &self.profile {
            Profile::Debug | Profile::Optimised => rustc(),
            Profile::Release(dependencies) => rustc_with(dependencies),
        };
        if !matches!(self.profile, Profile::Debug) {
            command.arg("-O");
        }
        command.current_dir(folder).arg("code.rs");
        command
    }

    fn library(&self, alias: &str, name: &str, source: &str) {
        let mut command = self.compiler(alias, source);
        command.args(["--crate-type=lib", "--crate-name", name, &format!("-Cmetadata={alias}")]);
        support::succeed(command.arg("-o").arg(self.path(&format!("lib{alias}.rlib"))));
    }

    /// Builds and runs it, with a disk cache that lasts as long as the project. Devices must agree.
    fn run(&self, source: &str) -> BTreeMap<String, Ran> {
        let program = self.path(&format!("program{}", std::env::consts::EXE_SUFFIX));
        let mut command = self.compiler("app", source);
        command.args(
            ["helpers", "left", "right"].map(|name| format!("--extern={name}=../lib{name}.rlib")),
        );
        support::succeed(
            command.args(["--crate-name=app", "-Cstrip=debuginfo", "-o"]).arg(&program),
        );

        let (output, _) =
            support::succeed(Command::new(program).env("SYCLONE_CACHE_DIR", self.path("cache")));
        assert_eq!(output.lines().count(), 3 * support::devices().len(), "{output}");
        let lines: BTreeSet<&str> = output.lines().collect();
        assert_eq!(lines.len(), 3, "the devices disagree:\n{output}");
        let parse = |line: &str| {
            let words: Vec<&str> = line.split(' ').collect();
            let ran = Ran { symbol: words[1].to_owned(), result: words[2].parse().unwrap() };
            (words[0].to_owned(), ran)
        };
        lines.into_iter().map(parse).collect()
    }
}

fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old));
    text.replace(old, new)
}

/// The program, with an empty command group and other closures above its kernel.
fn drifted() -> String {
    let drift = "queue.submit(|_| ()).unwrap();
        let _unrelated: [Kernel<'_, usize>; 2] = [kernel!(|i| data[i] = 1), kernel!(|_| ())];
        (|| ())();";
    edited(APP, "// Room for drift.", drift)
}

#[test]
fn a_name_follows_the_code_and_nothing_else() {
    let project = Project::new(Profile::Debug);
    let first = project.run(APP);

    // Two crates of one name, each with its own code at one file and line.
    assert_eq!(["scale", "left", "right"].map(|label| first[label].result), [31, 13, 30]);
    assert_ne!(first["left"].symbol, first["right"].symbol);
    match Command::new("c++filt").args([&first["scale"].symbol, &first["left"].symbol]).output() {
        Ok(output) => {
            let names = String::from_utf8(output.stdout).unwrap();
            assert!(names.starts_with("app::scale::h"), "{names}");
            assert!(names.contains("\ntwin::make::twin::h"), "{names}");
        }
        Err(_) => support::skip_without("c++filt"),
    }

    assert_eq!(Project::new(Profile::Optimised).run(&drifted()), first);

    // Only a const or a helper of another crate changes, and the disk cache is warm.
    let mut symbols = BTreeSet::from([first["scale"].symbol.clone()]);
    for (old, new, result) in [("= 2", "= 3", 46), ("+ 5", "- 5", 11)] {
        project.library("helpers", "helpers", &edited(HELPERS, old, new));
        let changed = project.run(APP);
        assert_eq!((changed["scale"].result, &changed["left"]), (result, &first["left"]));
        assert!(symbols.insert(changed["scale"].symbol.clone()));
    }
}

#[test]
#[ignore = "it builds syclone in release mode"]
fn a_release_build_has_the_same_names() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package=syclone", "--target-dir"]).arg(target);
    support::succeed(&mut cargo);
    let release = Project::new(Profile::Release(target.join("release/deps")));
    assert_eq!(release.run(&drifted()), Project::new(Profile::Debug).run(APP));
}
