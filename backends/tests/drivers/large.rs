//! Level Zero's kernels for allocations past the reach of 32-bit offsets. The `tight` test driver calls
//! 64 KiB large, and aborts if such an allocation goes to a kernel that was not built for one.

use syclone_backends::{Argument, Backend};

use crate::process::{child, expect, has_drivers, role};
use crate::rig::{each_device, range, whole};

/// The modules that the driver has built so far: without the option for large allocations, and with it.
fn modules_built() -> [usize; 2] {
    let mut counts = [0; 2];
    for entry in std::fs::read_dir(std::env::var("SYCLONE_TEST_ZE_MODULES").unwrap()).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "options") {
            counts[usize::from(std::fs::read_to_string(path).unwrap().contains("4GB"))] += 1;
        }
    }
    counts
}

#[test]
fn only_a_launch_that_binds_a_large_allocation_gets_a_kernel_built_for_one() {
    if role().is_some() {
        return each_device(|rig| {
            let program = rig.build(
                "kernel k range 1 { memory to: global align 8; memory unused: global align 8
                   i: i64 = global_id x; store to[i * 8], i }",
            );
            let (small, large) = (rig.words(&[9; 4]), rig.words(&[9; 10_000]));
            // An empty view at the end of its memory starts outside every allocation.
            let empty = Argument::Global { memory: &*small, offset: 32 };
            assert!(rig.launch(&program, range([3, 1, 1]), &[], &[whole(&small), empty]).is_none());
            assert_eq!((rig.read_words(&small, 4), modules_built()), (vec![0, 1, 2, 9], [1, 0]));

            let tail = Argument::Global { memory: &*large, offset: 8 * 9997 };
            assert!(rig.launch(&program, range([2, 1, 1]), &[], &[tail, empty]).is_none());
            assert_eq!(rig.read_words(&large, 10_000)[9996..], [9, 0, 1, 9]);
            assert_eq!(modules_built(), [1, 1]);
        });
    }
    if has_drivers() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = child(Backend::LevelZero);
        command
            .env("SYCLONE_TEST_ZE_PROFILE", "tight")
            .env("SYCLONE_TEST_ZE_MODULES", folder.path());
        expect(0, &mut command);
    }
}
