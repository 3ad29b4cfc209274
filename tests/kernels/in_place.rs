//! Long arrays are built where they end up, unless that would show.

use syclone::prelude::*;

use crate::oracle::{dumped, map};
use crate::support::child_role;

const LEN: usize = 100;
type Table = [u32; LEN];
const INPUTS: [usize; 6] = [0, 1, 2, 3, 50, 99];

#[derive(Clone, Copy, DeviceType)]
struct Pair {
    count: u32,
    first: Table,
    second: Table,
}

#[device]
fn multiples(step: usize) -> Table {
    let mut table = [0; LEN];
    for (k, entry) in table.iter_mut().enumerate() {
        *entry = (k * step) as u32;
    }
    table
}

#[device]
fn bumped(mut table: Table, at: usize) -> Table {
    table[at] += 1;
    table
}

/// Asserts that a closure is as in Rust, and that its kernel holds so many tables.
macro_rules! holds_tables {
    ($tables:expr, $closure:expr) => {
        if let Some(bytes) = private_bytes(kernel!($closure)) {
            assert_eq!(bytes / size_of::<Table>(), $tables, "{bytes} bytes");
            same_as_rust!(INPUTS, $closure);
        }
    };
}

/// Runs the calling test again to dump `kernel`, and adds up its private memories.
fn private_bytes(kernel: Kernel<'static, usize, u32>) -> Option<usize> {
    if child_role().is_some() {
        map(&Queue::on(&Device::select("host").unwrap()).unwrap(), &INPUTS, &kernel).unwrap();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let code = std::fs::read_to_string(dumped("dump", folder.path(), "ir")).unwrap();
    let size = |rest: &str| rest.split(' ').next().unwrap().parse::<usize>().unwrap();
    Some(code.split(": private ").skip(1).map(size).sum())
}

#[test]
fn a_variable_is_held_once() {
    holds_tables!(1, |n: usize| {
        let mut table: Table = [7; LEN];
        table[n] += 1;
        table[LEN - 1 - n] + table[n]
    });
}

#[test]
fn an_array_moves_through_helpers_and_branches_without_a_copy() {
    holds_tables!(1, |n: usize| {
        let chosen = if n > 2 { multiples(n) } else { std::array::from_fn(|k| k as u32 + 5) };
        let table = bumped(bumped(chosen, n), 3);
        table[n] + table[3]
    });
}

#[test]
fn fields_are_built_in_their_struct() {
    holds_tables!(2, |n: usize| {
        let mut pair = Pair { count: 9, first: multiples(n), second: [4; LEN] };
        pair.first[n] += pair.count;
        pair.second[n] += pair.first[LEN - 1 - n];
        pair.first[n] * pair.second[n] + pair.second[0]
    });
}

#[test]
fn a_variable_is_refilled_in_place_in_each_round() {
    holds_tables!(1, |n: usize| {
        let (mut table, mut sum) = (multiples(3), 0);
        for round in 0..n {
            sum += table[round] + table[n];
            table = multiples(round);
        }
        sum
    });
}

#[test]
fn an_original_that_is_used_again_stays_apart() {
    same_as_rust!(INPUTS, |n: usize| {
        let original = multiples(2);
        let mut copy = original;
        copy[n] += 1000;
        original[n] + 2 * copy[n]
    });
    same_as_rust!(INPUTS, |n: usize| {
        let (original, mut sum) = (multiples(2), 0);
        for round in 0..n {
            let mut copy = original;
            copy[n] += round as u32;
            sum += copy[n];
        }
        sum
    });
}

#[test]
fn a_target_keeps_its_contents_until_the_assignment() {
    same_as_rust!(INPUTS, |n: usize| {
        let mut table = multiples(n + 1);
        table = std::array::from_fn(|k| table[LEN - 1 - k]);
        table[n] + table[LEN - 1]
    });
    same_as_rust!(INPUTS, |n: usize| {
        let mut pair = Pair { count: 0, first: multiples(1), second: multiples(2) };
        pair = Pair { count: pair.first[n], first: pair.second, second: pair.first };
        pair.count + 3 * pair.first[n] + 100 * pair.second[n]
    });
    same_as_rust!(INPUTS, |n: usize| {
        let mut table = multiples(1);
        for round in 2..6 {
            let next = multiples(round);
            if next[n] > 5 {
                break;
            }
            table = next;
        }
        table[LEN - 1 - n]
    });
}
