//! The process ends while a driver has work.

use syclone_backends::Backend;

use crate::process::{child, expect, has_drivers, has_lavapipe, role};
use crate::rig::{each_device, range, whole};

const SPIN: &str = "kernel spin range 1 { param rounds: i64; memory m: global align 8
    i: i64 = global_id x; n: i64 = param rounds
    for each j: i64 in n { k: i32 = truncate j
      old: i32 = atomic relaxed xor m[i * 8], k } }";

/// Leaves launches pending, and a thread that waits for them.
fn leave_work(rounds: u64) {
    each_device(|rig| {
        let (spin, memory) = (rig.build(SPIN), rig.words(&[0]));
        let launch = |_| rig.start(&spin, range([1; 3]), &[rounds], &[whole(&memory)]).unwrap();
        let (last, stream) = ((0..20).map(launch).max().unwrap(), rig.stream.clone());
        std::mem::forget((spin, memory, stream.clone()));
        std::thread::spawn(move || stream.wait(last));
    });
}

#[test]
fn exit_keeps_its_status_under_short_and_endless_kernels() {
    if role().is_some() {
        let rounds = std::env::var("ROUNDS").unwrap().parse().unwrap();
        leave_work(rounds);
        match std::env::var("STATUS").unwrap().parse().unwrap() {
            0 => return,
            101 => panic!("on purpose"),
            status => std::process::exit(status),
        }
    }
    if !has_drivers() || !has_lavapipe() {
        return;
    }
    for (backend, platform, status, rounds) in [
        (Backend::OpenCl, "Intel", 3, 1000),
        (Backend::OpenCl, "Intel", 0, u64::MAX),
        (Backend::OpenCl, "Portable", 0, 1000),
        (Backend::OpenCl, "Portable", 101, u64::MAX),
        (Backend::LevelZero, "Intel", 0, 1000),
        (Backend::LevelZero, "Intel", 3, u64::MAX),
        (Backend::Vulkan, "", 0, 1000),
        (Backend::Vulkan, "", 3, u64::MAX),
    ] {
        let mut command = child(backend);
        // With no cache, PoCL is still compiling when the process exits.
        command.env("SYCLONE_TEST_CL_PLATFORM", platform).env("POCL_KERNEL_CACHE", "0");
        expect(status, command.env("STATUS", status.to_string()).env("ROUNDS", rounds.to_string()));
    }
}
