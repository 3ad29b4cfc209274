//! Map, reduce and the scans.

use syclone::algorithms::{exclusive_scan, inclusive_scan, map, reduce};
use syclone::ops::{Max, Sum};
use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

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
pub fn then(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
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

#[test]
fn a_scan_of_floats_neither_drifts_nor_steps_down() {
    on_each_device(|queue| {
        let length = if queue.device().backend() == Backend::Host { 3_000_001 } else { 40_001 };
        // The zeros would show any step down between the stretches that are summed apart.
        let terms = Vec::from_iter((0..length).map(|at| if at % 32 == 0 { 0.0 } else { 0.1f32 }));
        let (input, output) = (Buffer::from_vec(terms.clone()), Buffer::zeros(length));
        inclusive_scan(queue, &input, &output, Sum)?;
        exclusive_scan(queue, &input, &input, Reduce::new(0.0, kernel!(|a: f32, b| a + b)))?;
        let (inclusive, exclusive, mut exact) = (output.to_vec()?, input.to_vec()?, 0.0);
        let is_close = |total: f32, exact: f64| (f64::from(total) - exact).abs() <= 1e-6 * exact;
        for at in 0..length {
            assert!(is_close(exclusive[at], exact), "{} at {at} is not {exact}", exclusive[at]);
            exact += f64::from(terms[at]);
            assert!(is_close(inclusive[at], exact), "{} at {at} is not {exact}", inclusive[at]);
        }
        for [earlier, later] in inclusive.array_windows() {
            assert!(earlier.to_bits() <= later.to_bits() + 4, "{earlier} steps down to {later}");
        }
        Ok(())
    });
}

#[test]
fn a_scan_of_floats_keeps_the_order_of_its_operands() {
    on_each_device(|queue| {
        let latest = Reduce::new(0.0, kernel!(|a: f32, b: f32| if b == 0.0 { a } else { b }));
        for length in LENGTHS {
            let marks = Buffer::from_fn(length, |at| if at % 701 == 0 { at as f32 } else { 0.0 });
            inclusive_scan(queue, &marks, &marks, &latest)?;
            assert!(marks.to_vec()?.into_iter().eq((0..length).map(|at| (at - at % 701) as f32)));
        }
        Ok(())
    });
}

#[test]
fn bytes_and_wide_elements_are_scanned() {
    on_each_device(|queue| {
        let bytes = Buffer::from_iter(words(4001).map(|word| word as u8));
        let parities = words(4001).scan(0, |parity, word| {
            *parity ^= word as u8;
            Some(*parity)
        });
        inclusive_scan(queue, &bytes, &bytes, syclone::ops::BitXor)?;
        assert!(bytes.to_vec()?.into_iter().eq(parities));

        let add = kernel!(|a: [u64; 4], b: [u64; 4]| std::array::from_fn(|k| a[k] + b[k]));
        let rows = Buffer::from_vec(vec![[1, 2, 3, 4]; 700]);
        exclusive_scan(queue, &rows, &rows, Reduce::new([0; 4], add))?;
        assert!(rows.to_vec()?.into_iter().eq((0..700).map(|n| [n, 2 * n, 3 * n, 4 * n])));
        Ok(())
    });
}
