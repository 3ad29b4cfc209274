//! Operators and casts, each from buffers and from literals, since folding is a path of its own.

use syclone::ErrorKind::KernelPanic;
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure, map, pairs};
use crate::support::on_each_device;

/// Asserts the results of a closure, with its inputs in a buffer and with them written in the kernel.
macro_rules! gives {
    ([$($input:expr),*], $closure:expr, $wanted:expr) => {
        on_each_device(|queue| {
            let f = kernel!($closure);
            assert_eq!(map(queue, &[$($input),*], &f)?, $wanted);
            assert_eq!(map(queue, &[0u8], &kernel!(|_| [$(f.call($input)),*]))?, [$wanted]);
            Ok(())
        })
    };
}

#[test]
fn casts_saturate() {
    gives!([-1.5, 300.7, f32::NAN, f32::INFINITY, 3e9], |x: f32| x as u8, [0, 255, 0, 255, 255]);
    gives!(
        [-1.5, 300.7, f32::NAN, f32::INFINITY, 3e9],
        |x: f32| x as i32,
        [-1, 300, 0, i32::MAX, i32::MAX]
    );
}

#[test]
fn shifts_wrap_their_amounts() {
    gives!(
        [[33, 9, 34, 4]],
        |[a, b, c, d]: [u32; 4]| [
            3u32.wrapping_shl(a) as i32,
            3u8.wrapping_shl(b) as i32,
            (-64i32).wrapping_shr(c),
            (5u32 << d as usize) as i32
        ],
        [[6, 6, -16, 80]]
    );
}

#[test]
fn a_shift_past_the_width_wraps_as_in_a_release_build() {
    // In a debug build, `check` reports it as Rust does.
    crate::support::on_devices(
        |device| !cfg!(debug_assertions) || device.backend() != syclone::Backend::Check,
        |queue| {
            let f =
                kernel!(|[a, b, c]: [u32; 3]| [(3u32 << a) as i32, (3u8 << b) as i32, -64i32 >> c]);
            assert_eq!(map(queue, &[[33, 9, 34]], &f)?, [[6, 6, -16]]);
            Ok(())
        },
    );
}

#[test]
fn division_truncates() {
    gives!([[-17, 5]], |[a, b]: [i32; 2]| [a / b, a % b, a.rem_euclid(b)], [[-3, -2, 3]]);
}

#[test]
fn division_by_zero_and_its_overflow_panic() {
    on_each_device(|queue| {
        let divide = kernel!(|[a, b]: [i32; 2]| a / b);
        for (input, message) in [
            ([1, 0], "attempt to divide by zero"),
            ([i32::MIN, -1], "attempt to divide with overflow"),
        ] {
            let error = map(queue, &[input], &divide).unwrap_err();
            assert_eq!(error.kind(), KernelPanic);
            assert_mentions(&error.to_string(), &[message]);
        }
        let out = Buffer::<i32>::zeros(1);
        let folded = queue.single_task(kernel!(|| out[0] = divide.call([i32::MIN, -1])));
        assert_mentions(&failure(folded, KernelPanic), &["attempt to divide with overflow"]);
        let folded = queue.single_task(kernel!(|| _ = divide.call([1, 0])));
        assert_mentions(&failure(folded, KernelPanic), &["attempt to divide by zero"]);
        Ok(())
    });
}

#[test]
#[expect(clippy::neg_cmp_op_on_partial_ord, reason = "that is what is tested")]
fn nan_loses_min_and_max_and_fails_comparisons() {
    gives!(
        [[2.5, f32::NAN], [f32::NAN, 2.5]],
        |[a, b]: [f32; 2]| [a.min(b), a.max(b)],
        [[2.5; 2]; 2]
    );
    gives!([f32::NAN], |x: f32| [!(x < 1.0), (if !(x < 1.0) { 1 } else { 2 }) == 1], [[true; 2]]);
}

#[test]
fn narrow_integers_keep_their_width() {
    gives!(
        [[-2, 1, -1]],
        |[a, b, c]: [i16; 3]| [
            a.swap_bytes() as i32,
            (b as u8).leading_zeros() as i32,
            (c as i8).count_ones() as i32
        ],
        [[-257, 7, 8]]
    );
}

#[test]
fn and_skips_its_right_side() {
    gives!([0, 4, 0, 50], |d: i32| d != 0 && 100 / d > 10, [false, true, false, false]);
}

#[test]
#[expect(clippy::unnecessary_cast, reason = "a cast is a hint to its literal")]
fn literals_have_the_types_that_rustc_gives_them() {
    same_as_rust!([0u64, 3], |x: u64| {
        let (narrow, inferred) = (200, 1 << 40);
        let wrapped: u8 = narrow;
        [
            x + inferred,
            wrapped.wrapping_add(100) as u64,
            5_000_000_000 as u64 + const { 7 * 6 },
            (0.1 as f32).to_bits() as u64,
            -1i8 as u64,
            (!0 as u16) as u64,
            b'a' as u64,
            size_of::<[u16; 3]>() as u64,
        ]
    });
}

#[test]
fn floats_are_not_fused() {
    same_as_rust!(
        [[1.000_000_1f32, 0.999_999_9, -1.0], [0.1, 10.0, -1.0]],
        |[a, b, c]: [f32; 3]| [a * b + c, a.mul_add(b, c)]
    );
}

#[test]
fn wide_integers_compute_and_convert() {
    let values = [
        0,
        1,
        -1,
        7,
        64,
        i64::MAX as i128,
        1 << 64,
        -(1 << 100) + 12345,
        (1 << 90) + (1 << 37) + 1,
        i128::MAX,
    ];
    same_as_rust!(pairs(&values), |[a, b]: [i128; 2]| {
        let (x, y) = (a as u128, b as u128);
        [
            a.wrapping_add(b) ^ a.wrapping_sub(b).wrapping_neg(),
            a.wrapping_mul(b),
            if b == 0 { 0 } else { a / b },
            if b == 0 { 0 } else { a % b },
            (x / (y | 1)) as i128,
            (a >> (b as u32 % 128)) ^ (x >> (y % 128)) as i128,
            a << (b & 127),
            (a < b) as i128 + 2 * (x >= y) as i128,
            a.min(b) | !x.max(y) as i128,
            (a as f32 as i128) ^ (x as f64 * 0.75) as u128 as i128,
            (a as f64 * -3.0) as i128,
            i128::from(a as i8) + 170_141_183_460_469_231_731_687_303_715_884_105,
        ]
    });
}
