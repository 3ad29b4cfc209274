//! Drivers that are missing or broken, and devices that lack an ability.

use syclone_backends::{Allocation, Backend, Error, MemoryKind, NoCache};

use crate::process::{child, expect, has_drivers, library, role};
use crate::rig::{each_device, kernel};

#[test]
fn a_missing_or_broken_driver_is_an_error_that_says_why_and_prints_nothing() {
    if let Some(backend) = role() {
        let outcome = backend.discover(&NoCache).and_then(|mut devices| devices.remove(0));
        let Err(Error::Unavailable(reason)) = outcome else { panic!("{:?}", outcome.err()) };
        return println!("<{reason}>");
    }
    let reason = |command: &mut std::process::Command| {
        let printed = expect(0, command);
        let harness = |line: &&str| {
            line.is_empty() || line.starts_with("running") || line.starts_with("test ")
        };
        assert!(printed.lines().filter(|line| !harness(line)).count() <= 1, "{printed}");
        printed
    };
    // Each test driver stands in for a library that has none of the other loader's functions.
    let stub = reason(child(Backend::OpenCl).env("OPENCL_DYLIB_PATH", library(Backend::LevelZero)));
    assert!(stub.contains("<the OpenCL loader lacks clGetPlatformIDs"), "{stub}");
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(library(Backend::OpenCl), folder.path().join("libze_loader.so.1")).unwrap();
    let stub = reason(child(Backend::LevelZero).env("LD_LIBRARY_PATH", folder.path()));
    assert!(
        stub.contains("<the Level Zero loader cannot be used") && stub.contains("zeInit"),
        "{stub}"
    );
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    let broken = reason(
        child(Backend::OpenCl)
            .env_remove("OPENCL_DYLIB_PATH")
            .env("LD_LIBRARY_PATH", folder.path()),
    );
    assert!(broken.contains("<the OpenCL loader was not found"), "{broken}");

    if has_drivers() {
        let no_runtime = |backend| reason(child(backend).env("OCL_ICD_VENDORS", folder.path()));
        assert!(no_runtime(Backend::OpenCl).contains("<no OpenCL runtime was found"));
        assert!(no_runtime(Backend::LevelZero).contains("<no Level Zero device was found"));
        let old = reason(child(Backend::OpenCl).env("SYCLONE_TEST_CL_HIDE", "SPIR-V"));
        assert!(old.contains(") does not take SPIR-V>"), "{old}");
    }
}

#[test]
fn what_a_device_lacks_is_unsupported() {
    if role().is_some() {
        return each_device(|rig| {
            for (line, missing) in [
                ("x: f64 = unsigned_to_float i; store m[i * 8], x", "`f64`"),
                ("x: i64 = atomic relaxed add m[i * 8], i", "64-bit atomics"),
            ] {
                let text = format!(
                    "kernel k range 1 {{ memory m: global align 8; i: i64 = global_id x; {line} }}"
                );
                let error = rig.context.build(&kernel(&text), &NoCache).err();
                assert!(
                    matches!(&error, Some(Error::Unsupported(why)) if why.contains(missing)),
                    "{error:?}"
                );
            }
            if rig.backend == Backend::OpenCl {
                let error = rig
                    .context
                    .allocate(Allocation { kind: MemoryKind::Shared, bytes: 4, align: 4 })
                    .err();
                assert!(
                    !rig.info.shared_allocations && matches!(error, Some(Error::Unsupported(_)))
                );
            }
        });
    }
    if has_drivers() {
        let hidden = "cl_khr_fp64 cl_khr_int64_base_atomics cl_intel_unified_shared_memory";
        expect(0, child(Backend::OpenCl).env("SYCLONE_TEST_CL_HIDE", hidden));
        expect(0, child(Backend::LevelZero).env("SYCLONE_TEST_ZE_PROFILE", "plain"));
    }
}
