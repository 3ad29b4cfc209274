//! References, and choices between them or between memories.

use std::sync::atomic::Ordering::Relaxed;

use syclone::ErrorKind::KernelPanic;
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure};
use crate::support::on_each_device;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Particle {
    position: [f32; 2],
    speed: f32,
}

#[device]
impl Particle {
    fn unchanged(self) -> Self {
        self
    }

    fn brake(&mut self) {
        self.speed /= 2.0;
    }
}

#[device]
fn restart(particles: impl Store<Particle>, at: usize) {
    let speed = &mut particles[at].speed;
    *speed += 100.0;
}

#[test]
fn a_let_can_borrow_an_element() {
    on_each_device(|queue| {
        let particles = Buffer::from_fn(2, |i| Particle { position: [i as f32; 2], speed: 8.0 });
        let seen = Buffer::<f32>::zeros(2);
        let step = kernel!(|i: usize| {
            let mut at = i;
            let particle = &mut particles[at];
            at += 5;
            particle.position[1] += particle.speed;
            particle.brake();
            Particle::brake(particle);
            let first = &mut particle.position[0];
            *first -= at as f32;
            seen[i] = particles[i].speed;
            restart(particles, i);
        });
        queue.parallel_for(2, step.clone())?;
        let wanted = [[-5.0, 8.0], [-5.0, 9.0]].map(|position| Particle { position, speed: 102.0 });
        assert_eq!((particles.to_vec()?, seen.to_vec()?), (wanted.into(), vec![2.0; 2]));
        let text = failure(queue.parallel_for(3, step), KernelPanic);
        assert_mentions(&text, &["the index is 2", &line_of!("= &mut particles[at];")]);
        Ok(())
    });
}

#[test]
fn a_copy_made_through_a_reference_keeps_its_value() {
    same_as_rust!([1.0f32, 2.0], |x: f32| {
        let mut particle = Particle { position: [x; 2], speed: x };
        let borrowed = &particle;
        let (moved, copied) = (borrowed.unchanged(), (x > 1.0).then_some(&particle.speed).copied());
        particle.speed = -1.0;
        [moved.speed, copied.unwrap_or(0.0), particle.speed]
    });
}

#[test]
fn a_copy_of_a_move_closure_has_its_own_state() {
    same_as_rust!([1], |start: i32| {
        let mut count = start;
        let mut next = move || {
            count += 1;
            count
        };
        let first = next();
        let mut other = next;
        [first, next(), next(), other(), count]
    });
}

#[device]
#[expect(unused_assignments, reason = "the index is read first")]
fn advance<T: Scalar>(totals: &mut [T; 3], mut at: usize) {
    totals[at] += {
        at += 1;
        T::ONE
    };
}

#[test]
fn only_an_update_of_plain_numbers_runs_its_right_side_first() {
    same_as_rust!([0usize, 1], |start: usize| {
        let (mut totals, mut at) = ([0u32; 3], start);
        totals[at] += {
            at += 1;
            10
        };
        totals[at] += &{
            at = 0;
            100
        };
        advance(&mut totals, start + at);
        totals
    });
}

#[test]
fn a_mutable_reference_can_be_chosen() {
    same_as_rust!([0usize, 1, 2, 3, 4, 5], |n: usize| {
        let (mut odd, mut bins, mut other) = (1, [10, 20, 30], [0; 3]);
        let chosen = match n {
            0 | 2 | 4 => &mut bins[n / 2],
            _ => &mut odd,
        };
        *chosen += n;
        let (from, to) = if n < 3 { (&mut bins, &mut other) } else { (&mut other, &mut bins) };
        to[n % 3] += from[1];
        from.reverse();
        [[odd; 3], bins, other]
    });
}

#[test]
fn memories_can_be_chosen() {
    on_each_device(|queue| {
        let (sums, short) = (Buffer::<u32>::zeros(8), Buffer::<u32>::zeros(3));
        let counts = [Buffer::<u32>::zeros(1), Buffer::zeros(1)];
        queue.submit(|cgh| {
            let (even, odd) = (cgh.local::<u32, 1>(8), cgh.local::<u32, 1>(8));
            let (sums, low, high) = (sums.write(cgh), counts[0].atomic(cgh), counts[1].atomic(cgh));
            let scan = kernel!(|it: NdItem<1>| {
                let me = it.local_linear_id();
                even[me] = me as u32;
                for round in 0..3 {
                    it.barrier();
                    let (from, to) = if round % 2 == 0 { (even, odd) } else { (odd, even) };
                    to[me] = from[me] + me.checked_sub(1 << round).map_or(0, |left| from[left]);
                }
                sums[me] = odd[me];
                (if me < 3 { low } else { high })[0].fetch_add(1, Relaxed);
            });
            cgh.parallel_for(NdRange::new(8, 8), scan);
        })?;
        assert_eq!(sums.to_vec()?, [0, 1, 3, 6, 10, 15, 21, 28]);
        assert_eq!([counts[0].to_vec()?, counts[1].to_vec()?], [[3], [5]]);

        let mark = kernel!(|i: usize| {
            let target = if i.is_multiple_of(2) { sums } else { short };
            target[i] = target.len() as u32;
        });
        queue.parallel_for(3, mark.clone())?;
        assert_eq!((&sums.to_vec()?[..3], &short.to_vec()?[..]), (&[8, 1, 8][..], &[0, 3, 0][..]));
        let text = failure(queue.parallel_for(5, mark), KernelPanic);
        assert_mentions(&text, &["the len is 3 but the index is 3"]);
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Stack {
    len: u32,
    items: [[u32; 2]; 2],
}

#[device]
fn bump(count: &mut u32) -> usize {
    *count += 1;
    *count as usize
}

#[test]
fn an_inner_index_runs_once_and_names_only_its_part() {
    on_each_device(|queue| {
        let stacks = Buffer::from_vec(vec![Stack { len: 0, items: [[0, 10], [20, 30]] }; 5]);
        queue.single_task(kernel!(|| {
            let (a, b) = (0u32, 1u32);
            std::mem::swap(
                &mut stacks[0].items[1][a as usize],
                &mut stacks[0].items[1][b as usize],
            );
            stacks[1].items[bump(&mut stacks[1].len)][bump(&mut stacks[1].items[0][0])] = 5;
            stacks[2].len = stacks[2].items[0][bump(&mut stacks[2].items[0][1]) - 10];
            let mut row = 0;
            stacks[3].items[row][bump(&mut stacks[3].len) + std::mem::replace(&mut row, 1)] += 1;
        }))?;
        queue.parallel_for(4, kernel!(|i| stacks[4].items[i / 2][i % 2] += i as u32))?;
        let wanted = [
            (0, [[0, 10], [30, 20]]),
            (1, [[1, 10], [20, 5]]),
            (11, [[0, 11], [20, 30]]),
            (1, [[0, 11], [20, 30]]),
            (0, [[0, 11], [22, 33]]),
        ];
        assert_eq!(stacks.to_vec()?, wanted.map(|(len, items)| Stack { len, items }));
        queue.single_task(kernel!(|| {
            stacks[0].items[0].swap(0, bump(&mut stacks[0].items[0][0]));
            stacks[0].items.sort_by_key(|row| row[0] ^ stacks[0].items[0][0] ^ 31);
        }))?;
        assert_eq!(stacks.to_vec()?[0].items, [[30, 20], [10, 0]]);
        let in_order = kernel!(|i: usize| {
            stacks[0].items[i + 2][[0][i + 7]] = 1;
        });
        let text = failure(queue.parallel_for(1, in_order), KernelPanic);
        assert_mentions(&text, &["the index is 2", &line_of!("items[i + 2]")]);
        Ok(())
    });
}

#[device]
fn replace_first<'a>(pair: &mut (&'a u32, u32), other: &'a u32) {
    pair.0 = other;
}

#[test]
#[expect(clippy::needless_borrow, reason = "it is what is tested")]
#[expect(clippy::borrow_deref_ref, reason = "it is what is tested")]
fn what_holds_a_reference_can_be_lent_mutably() {
    same_as_rust!([1, 9], |a: u32| {
        let b = 2;
        let mut current = &a;
        let kept: &u32 = { &mut current };
        current = &b;
        replace_first(&mut (&a, 0), &b);
        let mut pair = (&a, 0);
        let old = &*pair.0;
        replace_first(&mut pair, &b);
        [&a].iter_mut().for_each(|reference| *reference = &2);
        let mut table = ([1; 2], 0);
        let &mut (row, _) = &mut &mut table;
        row.fill(9);
        [*kept, *current, *old, *pair.0, table.0[1], a]
    });
}

#[device]
#[expect(clippy::needless_borrow, reason = "it is what is tested")]
fn bump_twice_removed(mut count: &mut u32, again: impl Fn(&mut u32)) {
    again(&mut count);
}

#[test]
#[expect(clippy::needless_borrow, reason = "it is what is tested")]
fn a_variable_that_holds_references_still_changes_in_place() {
    same_as_rust!([1, 9], |x: u32| {
        let (a, mut count) = (5, x);
        let (mut both, mut pair, mut found) = ([&a, &x], (0, &a), (x > 0).then_some(&x));
        both.sort();
        bump(&mut pair.0);
        bump_twice_removed(&mut &mut count, |count| *count += 1);
        [*both[0], pair.0, count, *found.take().unwrap(), found.is_some() as u32]
    });
}

#[test]
#[expect(clippy::obfuscated_if_else, reason = "it is what is tested")]
fn slices_of_one_total_length_are_not_taken_for_each_other() {
    same_as_rust!([0, 1], |x: usize| {
        let (a, b): (&[u32], &[u32]) = (&[1, 2], &[3]);
        (x > 0).then_some((a, b)).unwrap_or((b, a)).0.len()
    });
}
