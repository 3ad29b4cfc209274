//! Whether a driver's own sub-groups can stand for the IR's.

use syclone_ir::{Geometry, SUB_GROUP_SIZE};

use super::{Run, Target, parse};

/// Each item shuffles, sums and votes on its position in two groups of two rows. The last vote is in a branch
/// that only some sub-groups take.
const KERNEL: &str =
    "kernel probe_sub_groups groups 2 size 64 2 1 { memory m: global align 8; exchange m
    x: i64 = global_id x; y: i64 = global_id y; width: i64 = const 128
    i: i64 = mul y, width; i: i64 = add i, x; own: i32 = truncate i; five: i32 = const 5
    r: i32 = shuffle_xor own, five; store m[i * 32], r
    r: i32 = shuffle_up own, five; store m[i * 32 + 8], r
    r: i32 = sub_group_reduce add own; store m[i * 32 + 16], r
    is_fifth: bool = eq own, five; has_fifth: bool = sub_group_any is_fifth
    if has_fifth { r: i32 = shuffle own, five; store m[i * 32 + 24], r } }";

pub(super) fn work<E>(target: &Target, run: &mut Run<'_, E>) -> Result<bool, E> {
    let (geometry, lanes) =
        (Geometry { global: [128, 2, 1], local: Some([64, 2, 1]) }, u64::from(SUB_GROUP_SIZE));
    let expected = Vec::from_iter((0..256).flat_map(|own| {
        let first = own / lanes * lanes;
        let below = if own - first >= 5 { own - 5 } else { own };
        [own ^ 5, below, (first..first + lanes).sum(), if first == 0 { 5 } else { 0 }]
    }));
    Ok(run(&parse(KERNEL), target, geometry, &vec![0; expected.len()])? == expected)
}
