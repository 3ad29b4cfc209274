//! Iterators over ranges and arrays.

use syclone::prelude::*;

use crate::oracle::{assert_mentions, pairs, refusal};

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

#[test]
#[expect(clippy::double_ended_iterator_last, reason = "it is under test")]
fn adapters_filter_and_flatten_and_ties_go_as_in_std() {
    same_as_rust!([[3, -1, 4, -1, 4], [0; 5], [-9, 8, 7, 6, 5]], |v: [i32; 5]| {
        let (floats, range) = (v.map(|x| x as f32), 0..v[0]);
        let place = |found: Option<(usize, i32)>| found.map_or(-1, |(at, _)| at as i32);
        let mix = |hash: i32, next: i32| hash * 3 + next;
        [
            place(v.into_iter().enumerate().min_by_key(|(_, x)| *x)),
            place(v.into_iter().enumerate().max_by_key(|(_, x)| x.abs())),
            floats.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0 as i32,
            floats.iter().copied().min_by(f32::total_cmp).unwrap() as i32,
            floats.into_iter().reduce(f32::max).unwrap() as i32,
            range.clone().flat_map(|row| row..3).fold(0, mix),
            range.reduce(mix).unwrap_or(-1),
            v.into_iter().filter_map(|x| 12i32.checked_div(x)).fold(0, mix),
            v.into_iter().skip_while(|x| *x > 0).fold(0, mix),
            v.iter().find_map(|x| (*x > 3).then(|| x * 2)).unwrap_or(-1),
            v.into_iter().filter(|x| *x < 0).last().unwrap_or(1),
            v.first().unwrap() * 10 + v.last().unwrap(),
        ]
    });
}

#[test]
fn a_range_can_span_every_u64() {
    same_as_rust!([0, 1], |start: u64| {
        let steps = (start..=u64::MAX).step_by(usize::MAX / 3).count();
        [(start..=u64::MAX).rev().nth(1).unwrap(), steps as u64]
    });
}

#[test]
fn jumps_through_ranges_that_outnumber_a_usize_land_as_in_std() {
    same_as_rust!([1, 2], |x: usize| {
        let all = 0..=u64::MAX;
        [
            all.clone().step_by(x).find(|v| *v > 3).unwrap_or(99),
            all.clone().nth(usize::MAX - (x - 1)).unwrap_or(5),
            all.clone().skip(x).step_by(usize::MAX - 1).count() as u64,
            all.skip(usize::MAX).take(x + 1).count() as u64,
            (i64::MIN..=i64::MAX).rev().step_by(x).take(3).count() as u64,
        ]
    });
}

#[test]
fn an_open_range_wraps_as_in_a_release_build() {
    let sixth = kernel!(|start: u64| (start..).step_by(1 << 62).take(6).last().unwrap());
    // `check` has this build's overflow checks.
    let host = Queue::on(&syclone::Device::select("host").unwrap()).unwrap();
    assert_eq!(crate::oracle::map(&host, &[1], &sixth).unwrap(), [1 + (1 << 62)]);
}

#[test]
fn a_long_range_is_measured_without_a_loop() {
    same_as_rust!([1, u64::MAX], |x: u64| {
        let (low, high) = (0..u64::MAX - x, x..=u64::MAX);
        [
            low.clone().count() as u64,
            low.clone().last().unwrap_or(7),
            low.max().unwrap_or(7),
            high.clone().count() as u64,
            high.min().unwrap_or(7),
        ]
    });
}

#[test]
fn zip_and_take_make_no_item_that_std_does_not() {
    same_as_rust!([0, 2], |n: usize| {
        let a = [1, 2, 3];
        let product = |(p, q): (usize, usize)| p * q;
        [
            (0..5).map(|v| a[v]).skip(1).zip(0..n).map(product).sum::<usize>(),
            (0..1).chain(1..5).map(|v| a[v]).zip(0..n + 1).map(product).sum(),
            (0..4).map(|v| a[v]).step_by(2).zip(n..9).map(product).sum(),
            (0..4).flat_map(|v| [a[v]; 2]).zip(n..n + 6).map(product).sum(),
            (0..4).map(|v| a[v]).skip(4).take(n).sum(),
            (0..4).map(|v| a[v]).skip(1).len(),
        ]
    });
}

#[test]
fn zip_takes_one_more_item_from_a_filter() {
    same_as_rust!([0, 2], |n: u32| {
        let mut calls = 0;
        let is_odd = |v: &u32| {
            calls += 1;
            v % 2 == 1
        };
        [(0..9).filter(is_odd).zip(0..n).count(), calls]
    });
}

#[test]
fn a_change_that_std_may_or_may_not_make_is_refused() {
    let out = Buffer::<usize>::zeros(1);
    let zipped = kernel!(|| (0..5).map(|_| out[0] += 1).skip(1).zip(0..2).for_each(|_| {}));
    assert_mentions(&refusal(zipped), &["cannot come before `zip`"]);
    let taken = kernel!(|| (0..3).map(|_| out[0] += 1).skip(5).take(2).for_each(|_| {}));
    assert_mentions(&refusal(taken), &["before `skip` and `take`"]);
    let printed = kernel!(|| (0..3).map(|v| println!("{v}")).zip(0..2).for_each(|_| {}));
    assert_mentions(&refusal(printed), &["changes something"]);
    let reversed = kernel!(|| out[0] = (0..3).map(|v| v + 1).skip(1).rev().sum());
    assert_mentions(&refusal(reversed), &["`rev` cannot skip or step after a `map`"]);
}

#[test]
fn an_option_zips_and_reverses() {
    same_as_rust!([0, 5], |x: u32| {
        let less = x.checked_sub(1);
        [(3..6).zip(less).map(|(a, b)| a * b).sum::<u32>(), less.iter().rev().sum()]
    });
}

#[test]
fn options_flatten_and_an_iterator_gives_its_first_item() {
    same_as_rust!([0, 2, 9], |x: u32| {
        let range = x..4;
        let mut keys = [5, x, 4, 1];
        keys.sort_by_key(|key| key % 4);
        [
            [Some(x), None, Some(1)].into_iter().flatten().sum(),
            (0..4u32).flat_map(|value| value.checked_sub(x)).sum(),
            (0..4).skip_while(|value| *value < x).map(|value| value * 2).next().unwrap_or(7),
            range.end + range.start + range.is_empty() as u32,
            u8::try_from(x * 100).map(|byte| byte / 2).map_or(1, u32::from),
            x.cmp(&2).then_with(|| 1.cmp(&x)) as u32,
            keys.iter().fold(0, |digits, key| digits * 10 + key),
        ]
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Area(u64, u64);

impl std::iter::Sum<Area> for u128 {
    fn sum<I: Iterator<Item = Area>>(areas: I) -> Self {
        areas.map(|Area(width, height)| u128::from(width * height)).sum()
    }
}

#[test]
fn what_is_no_number_is_not_summed_or_ordered_as_one() {
    let out = Buffer::<u128>::zeros(1);
    assert_mentions(&refusal(kernel!(|| out[0] = [Area(2, 5)].into_iter().sum())), &["use `fold`"]);
    same_as_rust!([1, 2, 3], |end: u8| (0..end).map(|at| at.cmp(&1)).max().unwrap() as i8);
}
