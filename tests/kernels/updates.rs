//! The order of the two sides of `+=`, which in Rust depends on their types.

use std::ops::{AddAssign, Index, IndexMut};

use syclone::ErrorKind::KernelPanic;
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure};
use crate::support::on_each_device;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Total(u32);

#[device]
impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

#[device]
fn step(state: &mut u32) -> u32 {
    *state += 1;
    *state
}

#[device]
fn pick<T>(number: u32, both: &mut [T; 2]) -> &mut T {
    &mut both[number as usize % 2]
}

#[test]
fn only_an_overloaded_update_finds_its_place_first() {
    same_as_rust!([1, 2], |x: u32| {
        let (mut totals, mut numbers, mut state) = ([Total(0); 2], [0; 2], x);
        *pick(step(&mut state), &mut totals) += Total(step(&mut state));
        *pick(step(&mut state), &mut numbers) += step(&mut state);
        [totals[0].0, totals[1].0, numbers[0], numbers[1]]
    });
}

#[device]
fn add_to<T: Scalar>(at: usize, term: Option<T>) -> Option<T> {
    let mut totals = [T::ONE; 2];
    totals[at] += term?;
    Some(totals[0])
}

#[test]
fn an_overloaded_update_checks_its_index_before_its_right_side_leaves() {
    on_each_device(|queue| {
        let out = Buffer::<u32>::zeros(1);
        let generic = queue.single_task(kernel!(|| out[0] = add_to(5, None).unwrap_or(1)));
        assert_mentions(&failure(generic, KernelPanic), &["the index is 5"]);
        let (totals, out) = (Buffer::<Total>::zeros(1), Buffer::<u32>::zeros(1));
        let element = kernel!(|| totals[1] += if out[0] == 0 { return } else { Total(1) });
        assert_mentions(&failure(queue.single_task(element), KernelPanic), &["the index is 1"]);
        // Plain numbers run their right side first.
        let out = Buffer::<u32>::zeros(1);
        queue.parallel_for(3, kernel!(|i| out[i] += if i > 0 { return } else { 7 }))?;
        assert_eq!(out.to_vec()?, [7]);
        Ok(())
    });
}

#[test]
fn an_element_is_found_before_an_overloaded_update_changes_its_index() {
    on_each_device(|queue| {
        let totals = Buffer::<Total>::zeros(4);
        queue.single_task(kernel!(|| {
            let mut state = 0;
            totals[step(&mut state) as usize] += Total(step(&mut state));
            totals[state as usize] += Total(step(&mut state));
        }))?;
        assert_eq!(totals.to_vec()?, [0, 2, 3, 0].map(Total));
        Ok(())
    });
}

#[test]
fn the_right_side_may_read_the_array_that_is_updated() {
    same_as_rust!([0, 1], |k: usize| {
        let mut rows = [[Total(1), Total(2), Total(3)]; 2];
        for row in &mut rows {
            row[0] += row[k + 1];
            row[row.len() - 1] += row[k];
            let middle = &row[1];
            row[k] += Total(middle.0 * 2);
        }
        rows
    });
}

/// Each statement has an index of 8 on its left and one of 9 on its right, so both sides would panic.
macro_rules! first_panics {
    ($($test:ident: |$y:ident, $left:ident, $right:ident| $statement:block)*) => {$(
        #[test]
        fn $test() {
            first_panics!(@ Total(1), |$y, $left, $right| $statement);
            first_panics!(@ 1u32, |$y, $left, $right| $statement);
        }
    )*};
    (@ $one:expr, |$y:ident, $left:ident, $right:ident| $statement:block) => {
        let ($left, $right) = std::hint::black_box((8usize, 9usize));
        let plain = std::panic::catch_unwind(|| {
            #[allow(unused_mut, reason = "some statements only read it")]
            let mut $y = [$one; 2];
            $statement;
            $y
        });
        let wanted = plain.unwrap_err().downcast::<String>().unwrap();
        on_each_device(|queue| {
            let $y = Buffer::from_vec(vec![$one; 2]);
            assert_mentions(&failure(queue.single_task(kernel!(|| $statement)), KernelPanic), &[&wanted]);
            Ok(())
        });
    };
}

#[device]
fn add_in_rows<T: Copy + AddAssign>(one: T, left: usize, right: usize) {
    for row in &mut [[one; 2]; 2] {
        row[left] += row[right];
    }
}

first_panics! {
    rusts_panic_wins_in_a_buffer: |y, left, right| { y[left] += y[right]; }
    rusts_panic_wins_behind_a_call: |y, left, right| { y[left.max(1)] += y[right.max(1)]; }
    rusts_panic_wins_in_a_variable: |y, left, right| {
        let mut own = [y[0]; 2];
        own[left] += own[right];
        y[0] = own[0];
    }
    rusts_panic_wins_behind_a_reference: |y, left, right| {
        for row in &mut [[y[0]; 2]; 2] {
            row[left] += row[right];
        }
    }
    rusts_panic_wins_in_an_inner_index: |y, left, right| {
        for rows in &mut [[[y[0]; 2]; 2]; 2] {
            rows[1][left.max(1)] += rows[right][0];
        }
    }
    rusts_panic_wins_in_generic_code: |y, left, right| { add_in_rows(y[0], left, right); }
}

#[derive(DeviceType)]
struct Counting {
    totals: [Total; 2],
    uses: u32,
}

#[device]
impl Index<usize> for Counting {
    type Output = Total;

    fn index(&self, at: usize) -> &Total {
        &self.totals[at]
    }
}

#[device]
impl IndexMut<usize> for Counting {
    fn index_mut(&mut self, at: usize) -> &mut Total {
        self.uses += 1;
        &mut self.totals[at]
    }
}

#[device]
impl AddAssign<&Total> for Total {
    fn add_assign(&mut self, other: &Self) {
        self.0 += other.0;
    }
}

/// Defines a function as plain Rust and as a helper, and compares those with a kernel that has the same body.
macro_rules! everywhere {
    ($($test:ident: |$k:ident| $body:block)*) => {$(
        #[test]
        fn $test() {
            #[device]
            fn helper($k: usize) -> [Total; 4] $body

            same_as_rust!([0, 1], |$k: usize| $body);
            crate::oracle::compare(&[0, 1], |$k: usize| $body, kernel!(|k: usize| helper(k)));
            assert_eq!([0, 1].map(helper), [0, 1].map(|$k: usize| $body));
        }
    )*};
}

everywhere! {
    each_side_runs_once_and_in_order: |k| {
        let (mut rows, mut state, mut later) = ([[Total(1); 4]], k as u32, 1..4);
        for row in &mut rows {
            row[state as usize] += Total(step(&mut state) + 4);
            row[later.next().unwrap()] += row[0];
            row[step(&mut state) as usize] += Total(state);
            row[state as usize].0 += { state -= 1; 10 };
        }
        rows[0]
    }
    any_index_leaves_the_array_to_the_right_side: |k| {
        let mut rows = [[Total(1), Total(2), Total(3), Total(4)]];
        for row in &mut rows {
            row[if k > 0 { k + 2 } else { 1 }] += row[k];
            row[Some(k).map_or(0, |v| v + 1)] += &{ row[3] };
            row[k] += &Total(3);
        }
        rows[0]
    }
    a_value_that_is_indexed_is_made_once: |k| {
        let (mut rows, mut state) = ([[Total(1); 4]; 2], k as u32);
        pick(step(&mut state), &mut rows)[state as usize] += Total(step(&mut state));
        rows[1 - k]
    }
    an_index_impl_runs_once: |k| {
        let mut all = [Counting { totals: [Total(1); 2], uses: 0 }];
        for counting in &mut all {
            counting[k] += Total(2);
        }
        [all[0][0], all[0][1], Total(all[0].uses), Total(0)]
    }
}

#[device]
fn doubling(totals: impl Store<Total>) -> Total {
    let old = totals[0];
    totals[0] += old;
    old
}

#[test]
fn an_element_is_read_after_the_right_side_has_run() {
    on_each_device(|queue| {
        let totals = Buffer::from_vec(vec![Total(1); 2]);
        let same = totals.clone();
        queue.single_task(kernel!(|| {
            totals[0] += doubling(same);
            totals[1] += if totals[0].0 == 0 {
                Total(1)
            } else {
                totals[1] = Total(9);
                return;
            };
        }))?;
        assert_eq!(totals.to_vec()?, [3, 9].map(Total));
        queue.parallel_for(
            NdRange::new(2, 2),
            kernel!(|it| {
                let own = it.local_linear_id();
                totals[1 - own] = Total(10);
                totals[own] += {
                    it.barrier();
                    Total(1)
                };
                for at in 0..2 {
                    totals[at] += if at == own { Total(1) } else { continue };
                }
            }),
        )?;
        assert_eq!(totals.to_vec()?, [Total(12); 2]);
        Ok(())
    });
}
