//! `run` and `scope`: kernels over the user's own slices and vectors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use syclone::ErrorKind::{Deadlock, InvalidArgument, KernelPanic};
use syclone::prelude::*;
use syclone::{algorithms, scope};

use crate::support::on_each_device;
use crate::tools::{Gate, affine, assert_error, assign};

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Particle {
    at: f32,
    speed: f32,
    has_moved: bool,
}

#[device]
impl Particle {
    fn step(&mut self, time: f32) {
        (self.at, self.has_moved) = (self.at + time * self.speed, true);
    }
}

#[device]
fn add_to(to: impl Store<u32>, from: &[u32], at: usize) {
    to[at] += from[at];
}

fn add_scaled(queue: &Queue, y: &mut [f32], a: f32, x: &[f32]) -> Result<(), syclone::Error> {
    queue.run(y.len(), kernel!(|i| y[i] += a * x[i]))
}

#[test]
fn a_kernel_changes_its_part_of_a_slice_and_nothing_around_it() {
    on_each_device(|queue| {
        for length in [0, 1, 3, 67, 1000] {
            let x = Vec::from_iter((0..length).map(|at| at as f32));
            let mut y = vec![10.0; length + 2];
            add_scaled(queue, &mut y[1..=length], 2.0, &x)?;
            let changed = x.iter().map(|x| 10.0 + 2.0 * x);
            assert_eq!(y, Vec::from_iter([10.0].into_iter().chain(changed).chain([10.0])));
        }
        Ok(())
    });
}

#[test]
fn each_kind_of_variable_is_borrowed_as_a_closure_would() {
    struct Fields {
        from: Box<[u32]>,
        to: Vec<u32>,
    }

    on_each_device(|queue| {
        let mut fields = Fields { from: [1, 2, 3].into(), to: vec![0; 3] };
        let (buffer, mut array) = (Buffer::from_vec(vec![10u32, 20, 30]), [0u32; 3]);
        let (guard, also_read) = (buffer.host_read()?, &fields.from);
        queue.run(
            3,
            kernel!(|i| {
                fields.to[i] = fields.from[i] + buffer[i];
                array[i] = guard[fields.from.len() - 1 - i];
            }),
        )?;
        assert_eq!((&fields.to[..], array, also_read[0]), (&[11, 22, 33][..], [30, 20, 10], 1));

        let (to, from) = (&mut fields.to, &fields.from);
        queue.run(3, kernel!(|i| add_to(to, from, i)))?;
        assert_eq!(to[..], [12, 24, 36]);

        let mut counts = vec![0u32; 2];
        queue.run(101, kernel!(|i| _ = counts[i % 2].fetch_add(1, Relaxed)))?;
        assert_eq!(counts, [51, 50]);

        let particles = &mut [Particle { at: 1.0, speed: 4.0, has_moved: false }; 5][..];
        queue.run(4, kernel!(|i| particles[i].step(0.5)))?;
        assert_eq!(particles[3], Particle { at: 3.0, speed: 4.0, has_moved: true });
        assert!(!particles[4].has_moved);
        Ok(())
    });
}

#[test]
fn the_data_outlives_a_failure() {
    on_each_device(|queue| {
        let (x, mut y) = (vec![1.0; 3], vec![10.0; 4]);
        assert_error(add_scaled(queue, &mut y, 2.0, &x), KernelPanic, &["the len is 3"]);
        assert!(y[..3].iter().all(|y| [10.0, 12.0].contains(y)) && y[3] == 10.0, "{y:?}");
        y.fill(1.0);
        add_scaled(queue, &mut y[..3], 2.0, &x)?;
        assert_eq!(y, [3.0, 3.0, 3.0, 1.0]);
        Ok(())
    });
}

#[test]
fn a_scope_lends_to_kernels_algorithms_and_graphs() {
    on_each_device(|queue| {
        let (from, mut to) = (vec![3u32, 1, 2], [0u32; 3]);
        let sorted = scope(|scope| {
            let (from, to) = (scope.lend(&from), scope.lend_mut(&mut to));
            queue.copy(&from, &to)?;
            algorithms::sort(queue, &to)?;
            let sorted = to.to_vec()?;
            let graph = queue.record(|queue| affine(queue, &to, 10, 1).map(drop))?;
            graph.submit()?;
            graph.submit()?;
            Ok(sorted)
        })?;
        assert_eq!((sorted, to), (vec![1, 2, 3], [111, 211, 311]));
        Ok(())
    });
}

#[test]
fn nothing_reaches_the_data_after_its_scope() {
    on_each_device(|queue| {
        let mut data = vec![1u32; 3];
        let (kept, graph) = scope(|scope| {
            let lent = scope.lend_mut(&mut data);
            assert_error(lent.host_read(), InvalidArgument, &["no guards"]);
            let task = queue.submit(|cgh| cgh.host_task(lent.read(cgh), |_| ()));
            assert_error(task, InvalidArgument, &["host task"]);
            Ok((lent.slice(1..)?, queue.record(|queue| affine(queue, &lent, 2, 0).map(drop))?))
        })?;
        assert_error(affine(queue, &kept, 2, 0), InvalidArgument, &["has ended"]);
        assert_error(graph.submit(), InvalidArgument, &["has ended"]);
        assert_error(kept.download(queue), InvalidArgument, &["has ended"]);
        assert_error(kept.into_vec(), InvalidArgument, &["has ended"]);
        assert_eq!(data, [1; 3]);
        Ok(())
    });
}

#[test]
fn what_is_lent_as_shared_cannot_be_written() {
    on_each_device(|queue| {
        static CONSTANT: [u32; 3] = [1; 3];
        scope(|scope| {
            let lent = scope.lend(&CONSTANT);
            assert_error(affine(queue, &lent, 2, 0), InvalidArgument, &["`&mut`"]);
            assert_error(queue.fill(&lent, 0), InvalidArgument, &["`&mut`"]);
            Ok(())
        })
    });
}

#[test]
fn a_panic_in_a_scope_waits_for_its_commands() {
    on_each_device(|queue| {
        let mut data = vec![1u32; 1000];
        let lend_and_panic = || {
            scope::<()>(|scope| {
                let (lent, gate) = (scope.lend_mut(&mut data), Gate::new(queue)?);
                assign(queue, &Buffer::from_vec(vec![5; 1000]), &lent, &[&gate.event])?;
                std::panic::resume_unwind(Box::new(()))
            })
        };
        assert!(catch_unwind(AssertUnwindSafe(lend_and_panic)).is_err());
        assert_eq!(data, [5; 1000]);
        Ok(())
    });
}

#[test]
fn a_launch_that_waits_for_its_own_thread_is_cancelled() {
    on_each_device(|queue| {
        let (held, mut data) = (Buffer::from_vec(vec![5u32; 3]), vec![1u32; 3]);
        let guard = held.host_write()?;
        assert_error(queue.run(3, kernel!(|i| data[i] = held[i])), Deadlock, &["guard"]);
        drop(guard);
        assert_error(queue.wait(), Deadlock, &["guard"]);
        assert_eq!((data, held.to_vec()?), (vec![1; 3], vec![5; 3]));
        Ok(())
    });
}

#[test]
fn a_recording_refuses_a_launch_that_waits() {
    on_each_device(|queue| {
        let recorded = queue.record(|queue| add_scaled(queue, &mut [1.0], 2.0, &[1.0]));
        assert_error(recorded, InvalidArgument, &["`run`"]);
        Ok(())
    });
}

#[test]
fn the_last_handle_gives_its_vector_back() {
    on_each_device(|queue| {
        let mut elements = Vec::with_capacity(9);
        elements.extend([1u32, 2, 3]);
        let (address, buffer) = (elements.as_ptr(), Buffer::from_vec(elements));
        affine(queue, &buffer, 2, 0)?;
        assert_eq!(buffer.slice(1..)?.into_vec()?, [4, 6]);
        let copy = buffer.clone().into_vec()?;
        assert!(copy == [2, 4, 6] && copy.as_ptr() != address);
        affine(queue, &buffer, 1, 1)?;
        let own = buffer.into_vec()?;
        assert_eq!((own.as_ptr(), own.capacity(), &own[..]), (address, 9, &[3, 5, 7][..]));
        assert_eq!(Buffer::<u32>::zeros(2).into_vec()?, [0, 0]);
        Ok(())
    });
}
