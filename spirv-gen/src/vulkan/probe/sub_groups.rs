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

/// The same for the bits of a normal `f64`, whose halves both hold the position.
const DOUBLES: &str =
    "kernel probe_sub_groups_f64 groups 1 size 64 1 1 { memory m: global align 8; exchange m
    i: i64 = global_id x; halves: i64 = const 4294967297; one: i64 = const 4607182418800017408
    own: i64 = mul i, halves; own: i64 = or own, one; own: f64 = bitcast own; five: i32 = const 5
    r: f64 = shuffle_xor own, five; store m[i * 8], r }";

pub(super) fn work<E>(target: &Target, run: &mut Run<'_, E>) -> Result<bool, E> {
    Ok(with_words(target, run)? & (!target.features.f64 || with_doubles(target, run)?))
}

fn with_doubles<E>(target: &Target, run: &mut Run<'_, E>) -> Result<bool, E> {
    let geometry = Geometry { global: [64, 1, 1], local: Some([64, 1, 1]) };
    let expected =
        Vec::from_iter((0..64).map(|own| ((own ^ 5) * ((1 << 32) + 1)) | 1f64.to_bits()));
    Ok(run(&parse(DOUBLES), target, geometry, &[0; 64])? == expected)
}

fn with_words<E>(target: &Target, run: &mut Run<'_, E>) -> Result<bool, E> {
    let (geometry, lanes) =
        (Geometry { global: [128, 2, 1], local: Some([64, 2, 1]) }, u64::from(SUB_GROUP_SIZE));
    let expected = Vec::from_iter((0..256).flat_map(|own| {
        let first = own / lanes * lanes;
        let below = if own - first >= 5 { own - 5 } else { own };
        [own ^ 5, below, (first..first + lanes).sum(), if first == 0 { 5 } else { 0 }]
    }));
    Ok(run(&parse(KERNEL), target, geometry, &vec![0; expected.len()])? == expected)
}

#[cfg(test)]
mod tests {
    use syclone_ir::testing::{Argument, Launch, Undefined, interpret};

    use super::*;

    /// No driver that runs here has sub-groups of 32.
    #[test]
    fn the_interpreter_gives_the_known_answers() {
        let passes = work::<Undefined>(&Target::DISCRETE, &mut |kernel, _, geometry, words| {
            let memory =
                Argument::Global(words.iter().flat_map(|word| word.to_le_bytes()).collect());
            let launch = Launch { geometry, scalars: Vec::new(), arguments: vec![memory] };
            let Argument::Global(bytes) = interpret(kernel, &launch)?.arguments.remove(0) else {
                unreachable!("its one memory is global")
            };
            Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
        });
        assert_eq!(passes, Ok(true));
    }
}
