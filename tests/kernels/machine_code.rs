//! What NVIDIA's assembler makes of kernels. It needs no GPU. `tools/compare-sass` holds the counts that
//! depend on a launch, or on a comparison with nvcc.

use std::process::Command;

use syclone::ops::Sum;
use syclone::prelude::*;

use crate::oracle::dumped;
use crate::support::{child_role, run, skip_without, succeed};

/// Runs the calling test again to launch `kernel`, and counts its shuffles and barriers on sm_90.
fn shuffles_and_barriers(
    role: &str,
    kernel: Kernel<'static, (NdItem<1>, f32), f32>,
) -> Option<[usize; 2]> {
    if let Some(wanted) = child_role() {
        let (queue, data) =
            (Queue::on(&Device::select("host").unwrap()).unwrap(), Buffer::zeros(512));
        let each = kernel!(|it: NdItem<1>| {
            let i = it.global_linear_id();
            data[i] = kernel.call((it, data[i]));
        });
        if wanted == role {
            queue.parallel_for(NdRange::new(512, 256), each).unwrap().wait().unwrap();
        }
        return None;
    }
    listing(role).map(|listing| ["SHFL", "BAR."].map(|name| listing.matches(name).count()))
}

/// The sm_90 code of the kernel that the calling test launches in `role`.
fn listing(role: &str) -> Option<String> {
    if Command::new("ptxas").arg("--version").output().is_err() {
        skip_without("ptxas");
        return None;
    }
    let dump = tempfile::tempdir().unwrap();
    let ptx = dumped(role, dump.path(), "ptx");
    let cubin = dump.path().join("cubin");
    succeed(Command::new("ptxas").args(["-arch=sm_90", "-o"]).args([&cubin, &ptx]));
    let listing = run(Command::new("nvdisasm").arg("-c").arg(cubin)).stdout;
    Some(String::from_utf8_lossy(&listing).into_owned())
}

#[test]
fn shuffles_take_no_barrier_and_a_groups_algorithm_takes_two() {
    let butterfly = kernel!(|(it, x): (NdItem<1>, f32)| {
        let mut sum = x;
        for mask in [16, 8, 4, 2, 1] {
            sum += it.sub_group().shuffle_xor(sum, mask);
        }
        sum
    });
    let reduce = kernel!(|(it, x): (NdItem<1>, f32)| it.group().reduce(x, Sum));
    let scan = kernel!(|(it, x): (NdItem<1>, f32)| it.group().exclusive_scan(x, Sum));
    // The dump suits groups of any size, so a sum takes a sixth shuffle to hand out a short warp's total.
    let cases =
        [("butterfly", butterfly, [5, 0]), ("reduce", reduce, [6, 2]), ("scan", scan, [6, 2])];
    for (role, kernel, wanted) in cases {
        if let Some(counts) = shuffles_and_barriers(role, kernel) {
            assert_eq!(counts, wanted, "{role}");
        }
    }
}

#[test]
fn fast_math_takes_one_estimate_for_each_function_and_strict_code_takes_none() {
    if let Some(role) = child_role() {
        let (queue, x) =
            (Queue::on(&Device::select("host").unwrap()).unwrap(), Buffer::<f32>::zeros(64));
        let strict = kernel!(|i: usize| x[i] = x[i].sin() * x[i].exp() * x[i].ln());
        let fast =
            kernel!(fast_math, |i: usize| x[i] = x[i].sin() * x[i].exp() * x[i].ln() / x[i].sqrt());
        let kernel = if role == "fast" { fast } else { strict };
        return queue.parallel_for(64, kernel).unwrap().wait().unwrap();
    }
    let names = ["MUFU.SIN", "MUFU.EX2", "MUFU.LG2", "MUFU.RSQ", "MUFU"];
    for (role, wanted) in [("fast", [1, 1, 1, 1, 4]), ("strict", [0; 5])] {
        let Some(listing) = listing(role) else { return };
        assert_eq!(names.map(|name| listing.matches(name).count()), wanted, "{listing}");
        assert_eq!(listing.contains("FFMA"), role == "strict", "no polynomial stays:\n{listing}");
    }
}
