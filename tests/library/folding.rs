//! Map, reduce and the scans.

use syclone::ErrorKind;
use syclone::algorithms::{exclusive_scan, inclusive_scan, map, reduce};
use syclone::ops::{Max, Sum};
use syclone::prelude::*;

use crate::support::on_each_device;
use crate::{LENGTHS, words};

#[test]
fn map_changes_the_type_works_in_place_and_takes_views() {
    on_each_device(|queue| {
        let grid = Buffer::from_fn([3, 4], |[r, c]| (10 * r + c) as u8);
        let (inner, halves) = (grid.slice([1..3, 1..3])?, Buffer::zeros([2, 2]));
        map(queue, &inner, &halves, kernel!(|v| v as f32 / 2.0))?;
        map(queue, &inner, &inner, kernel!(|v| v + 100))?;
        assert_eq!(halves.to_vec()?, [5.5, 6.0, 10.5, 11.0]);
        assert_eq!(grid.to_vec()?, [0, 1, 2, 3, 10, 111, 112, 13, 20, 121, 122, 23]);
        let empty = Buffer::<u8>::zeros(0);
        map(queue, &empty, &empty, kernel!(|v| v))?.wait()
    });
}

#[test]
fn reduce_gives_the_total_or_the_identity() {
    on_each_device(|queue| {
        for length in LENGTHS {
            let values = Vec::from_iter(words(length).map(|word| word as i16 as i32 - 40_000));
            let (input, result) = (Buffer::from_vec(values.clone()), Buffer::from_vec(vec![7; 2]));
            reduce(queue, &input, &result.slice(..1)?, Sum)?;
            reduce(queue, &input, &result.slice(1..)?, Max)?;
            let greatest = values.iter().copied().max().unwrap_or(i32::MIN);
            assert_eq!(result.to_vec()?, [values.iter().sum(), greatest], "length {length}");
        }
        Ok(())
    });
}

#[test]
fn scans_match_a_running_total_also_in_place() {
    on_each_device(|queue| {
        for length in LENGTHS {
            let values = Vec::from_iter(words(length).map(|word| word as u16 as u32));
            let mut totals = vec![0];
            values.iter().for_each(|value| totals.push(totals[totals.len() - 1] + value));
            let (input, output) = (Buffer::from_vec(values), Buffer::zeros(length));
            inclusive_scan(queue, &input, &output, Sum)?;
            exclusive_scan(queue, &input, &input, Sum)?.wait()?;
            assert!(output.to_vec()? == totals[1..], "length {length}");
            assert!(input.to_vec()? == totals[..length], "length {length}");
        }
        Ok(())
    });
}

/// Composes two maps `x -> a * x + b`, which does not commute.
#[device]
fn then(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
    [first[0].wrapping_mul(second[0]), first[1].wrapping_mul(second[0]).wrapping_add(second[1])]
}

#[test]
fn a_scan_keeps_the_order_of_its_operands() {
    on_each_device(|queue| {
        let maps = Vec::from_iter(words(20_011).map(|word| [word as u32 | 1, (word >> 32) as u32]));
        let (input, output) = (Buffer::from_vec(maps.clone()), Buffer::zeros(maps.len()));
        inclusive_scan(queue, &input, &output, Reduce::new([1, 0], kernel!(|a, b| then(a, b))))?;
        let composed = maps.iter().scan([1, 0], |all, &next| {
            *all = then(*all, next);
            Some(*all)
        });
        assert!(output.to_vec()?.into_iter().eq(composed));
        Ok(())
    });
}

#[test]
fn shapes_that_differ_are_named() {
    on_each_device(|queue| {
        let (three, four) = (Buffer::<u32>::zeros(3), Buffer::<u32>::zeros(4));
        let error = exclusive_scan(queue, &three, &four, Sum).unwrap_err();
        assert!(error.to_string().contains("`input` has the shape [3], but `output` has [4]"));
        for outcome in [
            Err(error),
            inclusive_scan(queue, &four, &three, Sum),
            map(queue, &three, &four, kernel!(|v| v)),
            reduce(queue, &three, &four, Sum),
        ] {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument);
        }
        Ok(())
    });
}
