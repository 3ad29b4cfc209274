//! A driver that is missing or broken gives a reason, with no panic and no message.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use syclone_backends::{Backend, Error};

use crate::driver::{install_test_driver, isolated, on_driver};
use crate::rig::devices;

fn is_unavailable(reason: &str) {
    // As in a build with `panic = "abort"`, a panic that is caught would be fatal too.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        std::process::abort()
    }));
    match Backend::Cuda.discover(&syclone_backends::NoCache).err() {
        Some(Error::Unavailable(text)) => assert!(text.contains(reason), "{text}"),
        other => panic!("{other:?}"),
    }
}

fn is_silent(errors: Option<String>) {
    assert_eq!(errors.unwrap_or_default(), "");
}

#[test]
fn without_a_library_the_reason_says_what_to_install() {
    // SAFETY: this is the system's own driver, if anything.
    if unsafe { libloading::Library::new("libcuda.so.1") }.is_ok() {
        return std::io::stderr().write_all(b"skipped: NVIDIA's driver is present\n").unwrap();
    }
    is_silent(isolated("", |_| {}, || is_unavailable("install NVIDIA's driver")));
    let junk = |path: &_| std::fs::write(path, "no library").unwrap();
    is_silent(isolated("junk", junk, || is_unavailable("install NVIDIA's driver")));
}

fn compile_library(source: &str, path: &Path) {
    let file = path.with_extension("c");
    std::fs::write(&file, source).unwrap();
    let status = Command::new("cc").arg("-shared").arg(file).arg("-o").arg(path).status();
    assert!(status.unwrap().success());
}

#[test]
fn a_library_that_lacks_a_symbol_is_not_called() {
    let install =
        |path: &Path| compile_library("int cuInit(unsigned flags) { __builtin_trap(); }", path);
    is_silent(isolated("", install, || is_unavailable("lacks `cuDriverGetVersion`")));
}

#[test]
fn the_toolkits_stub_beside_the_driver_is_never_opened() {
    let install = |path: &Path| {
        install_test_driver(path);
        let source = "__attribute__((constructor)) void opened() { __builtin_trap(); }";
        compile_library(source, &path.with_file_name("libcuda.so"));
    };
    is_silent(isolated("", install, || assert!(!devices().unwrap().is_empty())));
}

#[test]
fn a_driver_that_does_not_start_says_why() {
    is_silent(on_driver("init=34", || is_unavailable("the toolkit's stub")));
    is_silent(on_driver("devices=0", || is_unavailable("sees no GPU")));
    is_silent(on_driver("init=4242", || is_unavailable("unknown status (4242)")));
}

#[test]
fn an_old_device_is_listed_with_its_capability() {
    on_driver("capability=61", || {
        let text = devices().err().unwrap().to_string();
        assert!(text.ends_with("has compute capability 6.1, and syclone needs 7.5"), "{text}");
    });
}

#[test]
fn the_drivers_description_has_the_release_that_its_file_is_named_for() {
    let install = |path: &Path| {
        let true_name = path.with_file_name("libcuda.so.580.65.06");
        install_test_driver(path);
        std::fs::copy(path, &true_name).unwrap();
        std::fs::remove_file(path).unwrap();
        std::os::unix::fs::symlink(true_name, path).unwrap();
    };
    isolated("", install, || {
        assert_eq!(devices().unwrap()[0].info().driver, "CUDA 12.0, driver 580.65.06");
    });
}
