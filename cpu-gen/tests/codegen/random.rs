//! Random kernels. `SYCLONE_TEST_SEEDS=start..end` picks others than the quick batch.

use syclone_cpu_gen::{Order, Profile, Variant};
use syclone_ir::testing::{Case, Repertoire};
use syclone_ir::{Axis, passes};

use crate::run::{check, joined, targets, variant};

pub fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("SYCLONE_TEST_SEEDS").unwrap_or_else(|_| "0..120".into());
    let (start, end) = range.split_once("..").expect("SYCLONE_TEST_SEEDS is `start..end`");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn random_kernels_match_the_interpreter_in_random_variants() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = [6, 12, 20, 40][rng.usize(..4)];
        let case = Case::random(seed, &Repertoire { size, ..Repertoire::default() });
        let mut kernel = case.kernel.clone();
        if rng.bool() {
            passes::converge(&mut kernel);
        } else {
            kernel = case.specialised();
        }
        let dimensions = kernel.grid.dimensions();
        let axis = if rng.bool() { Axis::X } else { Axis::ALL[rng.usize(..dimensions)] };
        let (registers, huge) = ([0, 1, 1, 1, 2, 4][rng.usize(..6)], rng.u8(..5) == 0);
        let has_rows = dimensions > 1 && case.launch.geometry.local.is_none();
        let (way, gathers) = (if has_rows { rng.u8(..4) } else { 0 }, rng.bool());
        for target in targets() {
            let streaming = Profile::of(&kernel, target).write_only() & rng.u64(..);
            let geometry = &case.launch.geometry;
            let plain = match way {
                0 => variant(target, geometry, registers, axis),
                1 => Variant {
                    order: Order::Strips,
                    ..variant(target, geometry, registers, Axis::X)
                },
                _ => joined(target, &kernel, &case.launch, registers),
            };
            check(
                &case,
                &kernel,
                Variant { huge, streaming, gathers, masks_stores: !gathers, ..plain },
                target,
            );
            if kernel.exchange.is_some() {
                let tiling = Profile::of(&kernel, target).tile(geometry, &case.launch.scalars, 1);
                check(&case, &kernel, tiling.main, target);
            }
        }
    }
}
