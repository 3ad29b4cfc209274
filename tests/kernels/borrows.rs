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
