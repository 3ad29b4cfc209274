//! Compiles small programs against a syclone that is already built, which is far cheaper than cargo.

use std::path::{Path, PathBuf};
use std::process::Command;

/// rustc, with the `syclone` that this test was built against. Add the source and the output.
pub fn rustc() -> Command {
    rustc_with(std::env::current_exe().unwrap().parent().unwrap())
}

/// As [`rustc`], with the workspace's newest `syclone` in a `deps` folder of cargo's.
pub fn rustc_with(dependencies: &Path) -> Command {
    let beside_cargo = Path::new(env!("CARGO")).with_file_name("rustc");
    let mut command =
        Command::new(if beside_cargo.exists() { beside_cargo } else { "rustc".into() });
    command.args(["--edition=2024", "-L"]).arg(dependencies);
    command.arg(format!("--extern=syclone={}", library(dependencies).display()));
    command
}

fn library(dependencies: &Path) -> PathBuf {
    let files = std::fs::read_dir(dependencies).unwrap().map(|entry| entry.unwrap().path());
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libsyclone-") && name.ends_with(".rlib")
    };
    let built = |path: &PathBuf| path.metadata().unwrap().modified().unwrap();
    let rank = |path: &PathBuf| (is_of_workspace(path), built(path));
    files.filter(is_library).max_by_key(rank).expect("syclone has been built")
}

/// `tools/check-packages` builds copies in the same folder, from sources that it then deletes. rustc's list of
/// a library's sources has relative paths only for the workspace's own.
fn is_of_workspace(library: &Path) -> bool {
    let name = library.file_stem().unwrap().to_string_lossy();
    let list = library.with_file_name(format!("{}.d", &name["lib".len()..]));
    std::fs::read_to_string(list).is_ok_and(|list| list.contains(".d: src"))
}
