//! Runs the current test again in a child process, over a test driver.

use std::path::PathBuf;
use std::process::{Command, Output};

use syclone_backends::Backend;

use crate::rig::say;

/// A test driver, which Cargo builds beside this program.
pub fn library(backend: Backend) -> PathBuf {
    let name = format!("libsyclone_test_{backend}.so");
    std::env::current_exe().unwrap().with_file_name(name)
}

/// Whether both loaders and an OpenCL runtime are here. If not, it says that the test is skipped.
pub fn has_drivers() -> bool {
    let has_opencl = Backend::OpenCl
        .discover(&syclone_backends::NoCache)
        .is_ok_and(|devices| devices.iter().any(Result::is_ok));
    // SAFETY: loading the loader starts no driver.
    let found = has_opencl
        && unsafe { libloading::Library::new("libze_loader.so.1") }.map(std::mem::forget).is_ok();
    is_present(found)
}

/// As [`has_drivers`], for what `tools/with-vulkan` needs.
pub fn has_lavapipe() -> bool {
    let folder = std::env::var_os("SYCLONE_TOOLS").map(PathBuf::from);
    is_present(folder.is_some_and(|folder| folder.join("vulkan/visible").exists()))
}

fn is_present(found: bool) -> bool {
    if !found {
        assert!(std::env::var_os("SYCLONE_EXPECT_TOOLS").is_none(), "the drivers are absent");
        let test = std::thread::current();
        say(format_args!(
            "skipped: {}: it needs tools/install and tools/env",
            test.name().unwrap_or_default()
        ));
    }
    found
}

/// In a child, the back end that it was started for.
pub fn role() -> Option<Backend> {
    let name = std::env::var("SYCLONE_TEST_ROLE").ok()?;
    [Backend::OpenCl, Backend::LevelZero, Backend::Vulkan]
        .into_iter()
        .find(|backend| backend.name() == name)
}

/// A child in which `backend` has its test driver. `timeout` turns a hang into a failure.
pub fn child(backend: Backend) -> Command {
    let mut command = Command::new("timeout");
    command.arg("600");
    if backend == Backend::Vulkan {
        command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/../tools/with-vulkan"), "--validate"]);
    }
    command.arg(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command.env("SYCLONE_TEST_ROLE", backend.name()).env("SYCLONE_TEST_BACKENDS", backend.name());
    command.env_remove("ZEL_ENABLE_BASIC_LEAK_CHECKER");
    match backend {
        Backend::OpenCl => command.env("OPENCL_DYLIB_PATH", library(backend)),
        Backend::Vulkan => command.env("SYCLONE_TEST_VK_LAYER", library(backend)),
        _ => command
            .env("ZE_ENABLE_ALT_DRIVERS", library(backend))
            .env("ZE_ENABLE_VALIDATION_LAYER", "1")
            .env("ZE_ENABLE_PARAMETER_VALIDATION", "1"),
    };
    command
}

/// Runs a child that must end with `status`, and gives all that it printed.
pub fn expect(status: i32, command: &mut Command) -> String {
    let Output { status: found, stdout, stderr } = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert_eq!(found.code(), Some(status), "{command:?} ended with {found}:\n{printed}");
    assert!(printed.contains("running 1 test"), "{printed}");
    printed
}
