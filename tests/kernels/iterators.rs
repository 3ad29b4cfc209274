//! Iterators over ranges and arrays.

use syclone::prelude::*;

use crate::oracle::pairs;

#[test]
fn ranges_step_and_reverse() {
    same_as_rust!(pairs(&[-128i8, -3, 0, 4, 127]), |[a, b]: [i8; 2]| {
        let mix = |hash: i64, next: i8| hash.wrapping_mul(31).wrapping_add(next.into());
        [
            (a..b).fold(0, mix),
            (a..=b).rev().fold(0, mix),
            (a..b).step_by(7).rev().fold(0, mix),
            (a..=b).rev().step_by(50).fold(0, mix),
            (a..b).skip(2).take(3).chain(b..=b).fold(0, mix),
            (a..=b).count() as i64 + (a..b).contains(&0) as i64,
            (a..b).map(i64::from).sum(),
        ]
    });
}

#[test]
fn arrays_zip_enumerate_and_search() {
    same_as_rust!([[3, -1, 4, 1, -5], [0, 0, 0, 0, 0], [9, 8, 7, 6, 5]], |v: [i32; 5]| {
        let weights = [2, 3, 5];
        let mut scaled = v;
        for (at, value) in scaled.iter_mut().enumerate() {
            *value *= at as i32;
        }
        let mut calls = 0;
        let any = v.iter().any(|&x| {
            calls += 1;
            x < 0
        });
        [
            v.iter().zip(weights).map(|(a, b)| a * b).sum(),
            scaled.into_iter().rev().enumerate().fold(0, |sum, (at, x)| sum * 3 + x + at as i32),
            any as i32 + 2 * v.iter().all(|x| *x >= 0) as i32 + 4 * calls,
            v.iter().filter(|x| **x > 0).enumerate().map(|(at, x)| at as i32 * x).sum(),
            v.iter().copied().take_while(|x| *x != 4).skip(1).product(),
            v.iter().position(|x| *x == 1).map_or(-1, |at| at as i32),
            v.iter().copied().find(|x| *x > 3).unwrap_or(-1),
            v.iter().copied().max().unwrap() - v.into_iter().filter(|x| *x > 8).min().unwrap_or(0),
            v.contains(&4) as i32 + v.get(v[0] as usize).copied().unwrap_or(100),
        ]
    });
}

#[test]
fn a_skipped_item_is_still_mapped() {
    same_as_rust!([5u32], |n: u32| {
        let mut calls = 0;
        let count = |x| {
            calls += 1;
            x
        };
        let sum: u32 = (0..n).map(count).skip(2).sum();
        [sum, calls]
    });
}

#[test]
fn a_float_sum_keeps_its_order_and_its_zero() {
    same_as_rust!([[1e8f32, 1.0, -1e8], [-0.0; 3]], |v: [f32; 3]| [
        v.iter().sum::<f32>(),
        v.map(f32::abs)[2]
    ]);
}
