//! The state of closures, and code whose effects depend on when it runs.

use syclone::prelude::*;

use crate::oracle::{assert_mentions, refusal};
use crate::support::on_each_device;

#[device]
fn once(next: &mut impl FnMut() -> u32) -> u32 {
    next()
}

#[device]
fn twice(next: &mut impl FnMut() -> u32) -> u32 {
    once(next) * 100 + once(next)
}

#[test]
#[expect(clippy::clone_on_copy, reason = "it is what is tested")]
fn a_move_closure_shares_its_state_with_borrows_and_not_with_copies() {
    same_as_rust!([1, 2], |x: u32| {
        let mut count = x;
        let mut next = move || {
            count += 1;
            count
        };
        let (mut wrapped, mut cloned) = (move || next() * 2, next.clone());
        [wrapped(), cloned(), twice(&mut next), next(), wrapped(), count]
    });
}

#[test]
fn a_move_closure_copies_only_what_it_names() {
    same_as_rust!([1, 2], |x: u32| {
        let mut large = [x; 16384];
        let add = move |value: u32| value + x;
        large[1] = [1].map(add)[0] + [2].map(add)[0] + [3].map(add)[0] + [4].map(add)[0];
        large[x as usize]
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Total(u32);

#[device]
fn step(state: &mut u32) -> u32 {
    *state += 1;
    *state
}

#[test]
fn effects_that_would_run_at_another_time_are_refused() {
    let out = Buffer::<u32>::zeros(1);
    let zipped = refusal(kernel!(|| {
        let mut state = 0;
        out[0] = (1..=5).map(|_| step(&mut state)).zip(0..2).count() as u32 + state;
    }));
    assert_mentions(&zipped, &["cannot come before `zip`"]);
    let reversed = refusal(kernel!(|| {
        let mut state = 0;
        out[0] = (0..5).map(|_| step(&mut state)).take(2).rev().sum();
    }));
    assert_mentions(&reversed, &["`take` and `rev`"]);
}

#[test]
fn an_element_is_copied_out_however_its_iterator_ends() {
    on_each_device(|queue| {
        let rows = Buffer::from_vec(vec![[2u32, 6, 8]; 4]);
        queue.single_task(kernel!(|| {
            for value in rows[0].iter_mut() {
                *value = value.pow(2) / rows[0][0];
            }
            rows[1][1] = rows[1].iter_mut().map(|value| step(value) * 2).sum();
            for value in rows[2].iter_mut() {
                if step(value) == 7 {
                    break;
                }
            }
            for value in rows[3].iter_mut() {
                if step(value) == 3 {
                    return;
                }
            }
        }))?;
        assert_eq!(rows.to_vec()?, [[2, 18, 32], [3, 38, 9], [3, 7, 8], [3, 6, 8]]);
        Ok(())
    });
}

#[device]
fn call_copies(next: impl FnOnce() -> u32 + Copy) -> u32 {
    next() * 10 + next()
}

#[test]
fn each_call_of_a_closure_by_value_has_its_own_state() {
    same_as_rust!([1, 2], |x: u32| {
        let mut count = x;
        call_copies(move || step(&mut count))
    });
}

#[device]
fn step_each<'a>(values: impl Iterator<Item = &'a mut u32>) -> u32 {
    values.map(|value| step(value)).sum()
}

#[test]
fn an_element_is_copied_out_when_the_call_that_iterates_it_returns() {
    on_each_device(|queue| {
        let rows = Buffer::from_vec(vec![[1u32, 10], [0, 0]]);
        queue.single_task(kernel!(|| rows[1][0] = step_each(rows[0].iter_mut()) + rows[0][0]))?;
        assert_eq!(rows.to_vec()?, [[2, 11], [15, 0]]);
        Ok(())
    });
}

#[test]
fn a_closure_in_a_tuple_keeps_its_state_and_a_pattern_copies_it() {
    same_as_rust!([1, 2], |x: u32| {
        let mut count = x;
        let mut first @ mut second = move || step(&mut count);
        let (&shared, mut alone) = (&first, (first,));
        let &mut mut borrowed = &mut first;
        let (next, before) = (&mut alone.0, [first(), second(), borrowed()]);
        let (mut late, lent) = (shared, [next(), (*next)(), (alone.0)()]);
        [before, lent, [late(), first(), call_in_tuple((first,))]]
    });
    same_as_rust!([1], |mut count: u32| {
        let (next,) = &mut (move || step(&mut count),);
        [next(), next()]
    });
}

#[device]
fn call_in_tuple(alone: (impl FnOnce() -> u32 + Copy,)) -> u32 {
    (alone.0)() * 10 + (alone.0)()
}

#[test]
fn a_closure_keeps_the_target_of_a_reference_that_is_replaced() {
    same_as_rust!([1, 2], |x: u32| {
        let (first, second) = ([x, 2], [50, 60]);
        let (mut row, mut sum) = (&first, 0);
        for value in (0..2).map(|k| row[k]) {
            sum += value;
            row = &second;
        }

        let mut pair = (0, &x);
        let mut add = || pair.0 += *pair.1;
        add();
        pair.1 = &second[0];
        add();

        let mut best = &first[0];
        second.iter().for_each(|value| best = best.max(value));
        [sum, row[0], pair.0, *pair.1, *best]
    });
}

#[device]
impl Total {
    fn get(&mut self) -> u32 {
        step(&mut self.0)
    }

    fn position(&self, time: u32) -> u32 {
        self.0 * time
    }
}

#[test]
fn a_method_with_the_name_of_a_built_in_is_not_taken_for_it() {
    let (totals, time) = (Buffer::from_vec(vec![Total(2)]), 3);
    let twice = refusal(kernel!(|| totals[0].0 = totals[0].get() + totals[0].get()));
    assert_mentions(&twice, &["named `get`"]);
    on_each_device(|queue| {
        let rows = Buffer::from_vec(vec![[1u32, 10]]);
        queue.single_task(kernel!(|| {
            let nested = [[totals[0].position(time); 2]; 2];
            for (term, value) in nested.iter().flatten().zip(rows[0].iter_mut()) {
                *value += term;
            }
            rows[0][0] += *rows[0].last().unwrap();
        }))?;
        assert_eq!(rows.to_vec()?, [[23, 16]]);
        Ok(())
    });
}
