//! `==` and `<` on data that has parts.

use std::cmp::Ordering;

use syclone::prelude::*;

use crate::oracle::pairs;

#[device]
fn relations<T: PartialOrd + ?Sized>(a: &T, b: &T) -> [bool; 5] {
    [a == b, a < b, a <= b, a > b, a >= b]
}

#[test]
fn slices_compare_by_element_and_then_by_length() {
    same_as_rust!([0.0, 1.0, 2.0, f32::NAN], |x: f32| {
        let (short, long): (&[f32], &[f32]) = (&[x, 2.0], &[1.0, 2.0, 3.0]);
        let pair = &[1.0, 2.0];
        [
            relations(short, long),
            relations(long, short),
            [short == [1.0, 2.0], short == pair, *pair == short, long == pair, short < long],
        ]
    });
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceType)]
enum Shape {
    Square(u8),
    Point,
    Wide { width: i128, height: u8 },
}

#[test]
fn enums_go_by_variant_and_then_by_field() {
    same_as_rust!(pairs(&[0u8, 1, 2, 3, 4, 5]), |[a, b]: [u8; 2]| {
        let shape = |x: u8| match x {
            0 | 1 => Shape::Square(x),
            2 => Shape::Point,
            _ => Shape::Wide { width: -(i128::from(x / 2) << 64) + i128::from(x / 2), height: x },
        };
        let odd = |x: u8| (x % 2 == 1).then_some(x);
        [
            relations(&shape(a), &shape(b)),
            relations(&(odd(a), b), &(odd(b), a)),
            relations(&odd(a).ok_or((a,)), &odd(b).ok_or((b,))),
            relations(&(a.cmp(&b), ()), &(Ordering::Equal, ())),
        ]
    });
}

/// Unrolled, these would pass the limit on a kernel's operations.
#[test]
fn long_arrays_compare_in_a_loop() {
    same_as_rust!([0u8, 1, 2], |x: u8| {
        let (ones, mut other) = ([[1; 20_000]; 2], [[1; 20_000]; 2]);
        (other[1][7], other[1][9]) = (x, 2 - x);
        relations(&ones, &other)
    });
}

#[test]
fn references_to_numbers_are_ordered_as_parts() {
    same_as_rust!([0usize, 1, 2, 3], |at: usize| {
        let values = [2.0f32, 1.0, f32::NAN];
        [values.get(at) < values.first(), values.get(at) >= Some(&1.0), (&at, 1) < (&1, 2)]
    });
}
