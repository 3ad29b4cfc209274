//! Kernels get the atomics that a driver reports, and no others.

use std::cell::RefCell;

use syclone_backends::{Backend, BinaryCache, Error, NoCache};

use crate::process::{child, expect, has_drivers, role};
use crate::rig::{each_device, kernel};

fn with_line(line: &str) -> syclone_ir::Kernel {
    kernel(&format!(
        "kernel k groups 1 {{ memory far: global align 8; memory near: local align 8
           i: i64 = global_id x; x: f32 = load far[i * 4]; {line} }}"
    ))
}

#[test]
fn an_ordering_that_an_opencl_device_does_not_report_is_unsupported() {
    const LINES: [&str; 7] = [
        "r: i32 = atomic relaxed load far[i * 4]; barrier",
        "r: i32 = atomic acquire load near[i * 4]",
        "r: i32 = atomic seq_cst load near[i * 4]",
        "r: i32 = atomic acquire load far[i * 4]",
        "r: i32 = atomic seq_cst load far[i * 4]",
        "fence release",
        "fence seq_cst",
    ];
    if role().is_some() {
        return each_device(|rig| {
            let verdict = |line| match rig.context.build(&with_line(line), &NoCache) {
                Ok(_) => '+',
                Err(Error::Unsupported(why)) if why.contains("which the device lacks") => '-',
                Err(error) => panic!("{line}: {error}"),
            };
            println!("<{}>", String::from_iter(LINES.map(verdict)));
        });
    }
    let cases = [
        ("", "<+++++++>"),
        ("seq_cst", "<++-+-+->"),
        ("device_scope", "<+++---->"),
        ("acq_rel seq_cst device_scope", "<+------>"),
    ];
    for (hidden, verdicts) in cases.into_iter().filter(|_| has_drivers()) {
        let mut command = child(Backend::OpenCl);
        command.env("SYCLONE_TEST_CL_PLATFORM", "Intel").env("SYCLONE_TEST_CL_HIDE", hidden);
        let printed = expect(0, &mut command);
        assert!(printed.contains(verdicts), "without `{hidden}`: {printed}");
    }
}

/// Keeps the key that it is asked for, which holds the module.
#[derive(Default)]
struct Key(RefCell<Vec<u8>>);

impl BinaryCache for Key {
    fn load(&self, parts: &[&[u8]]) -> Option<Vec<u8>> {
        *self.0.borrow_mut() = parts.concat();
        None
    }

    fn store(&self, _: &[&[u8]], _: &mut dyn FnMut() -> Option<Vec<u8>>) {}
}

#[test]
fn a_float_is_added_by_one_instruction_where_the_driver_has_it() {
    if role().is_some() {
        return each_device(|rig| {
            let (key, extension) = (Key::default(), b"SPV_EXT_shader_atomic_float_add");
            rig.context
                .build(&with_line("r: f32 = atomic relaxed fadd far[i * 4], x"), &key)
                .unwrap();
            println!(
                "<{}>",
                key.0.borrow().windows(extension.len()).any(|bytes| bytes == extension)
            );
        });
    }
    let cases = [
        (Backend::LevelZero, "SYCLONE_TEST_ZE_PROFILE", "roomy", true),
        (Backend::LevelZero, "SYCLONE_TEST_ZE_PROFILE", "tight", false),
        (Backend::OpenCl, "SYCLONE_TEST_CL_HIDE", "", true),
        (Backend::OpenCl, "SYCLONE_TEST_CL_HIDE", "cl_ext_float_atomics", false),
    ];
    for (backend, name, value, is_native) in cases.into_iter().filter(|_| has_drivers()) {
        let printed =
            expect(0, child(backend).env("SYCLONE_TEST_CL_PLATFORM", "Intel").env(name, value));
        assert!(printed.contains(&format!("<{is_native}>")), "{name}={value}: {printed}");
    }
}
