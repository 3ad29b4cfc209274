//! Sub-groups, whose operations need only their own items.

use syclone::ErrorKind::{KernelMisuse, KernelPanic};
use syclone::ops::{Max, Sum};
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure};
use crate::support::on_each_device;

#[test]
fn the_first_sub_group_alone_finishes_a_two_level_sum() {
    on_each_device(|queue| {
        for [rows, columns] in [[1, 128], [4, 32], [10, 10]] {
            let (size, out) = (rows * columns, Buffer::<usize>::zeros(2));
            queue.submit(|cgh| {
                let parts = cgh.local::<usize, 1>(4);
                cgh.parallel_for(
                    NdRange::new([2 * rows, columns], [rows, columns]),
                    kernel!(|it| {
                        let sub = it.sub_group();
                        let (which, lane) = (sub.group_linear_id(), sub.local_linear_id());
                        let part = sub.reduce(it.global_linear_id(), Sum);
                        if lane == 0 {
                            parts[which] = part;
                        }
                        it.barrier();
                        if which == 0 {
                            let own = if lane < 4 { parts[lane] } else { 0 };
                            let total = sub.reduce(own, Sum);
                            if lane == 0 {
                                out[it.group_linear_id()] = total;
                            }
                        }
                    }),
                );
            })?;
            assert_eq!(out.to_vec()?, [(0..size).sum(), (size..2 * size).sum::<usize>()]);
        }
        Ok(())
    });
}

#[test]
fn sub_groups_loop_and_return_each_by_itself() {
    on_each_device(|queue| {
        for size in [96, 75] {
            let (rounds, out) = (Buffer::from_vec(vec![3u32, 0, 5]), Buffer::<u32>::zeros(size));
            queue.parallel_for(
                NdRange::new(size, size),
                kernel!(|it| {
                    let (sub, i) = (it.sub_group(), it.global_linear_id());
                    let (mut value, count) = (i as u32, rounds[sub.group_linear_id()]);
                    if count == 0 {
                        return;
                    }
                    for _ in 0..count {
                        value = sub.shuffle_down(value, 1);
                    }
                    out[i] = value;
                }),
            )?;
            let wanted = |i: u32| match i / 32 {
                0 => 31.min(i + 3),
                1 => 0,
                _ => (size as u32 - 1).min(i + 5),
            };
            assert_eq!(out.to_vec()?, Vec::from_iter((0..size as u32).map(wanted)));
        }
        Ok(())
    });
}

#[test]
fn an_operation_that_part_of_a_sub_group_reaches_is_reported() {
    on_each_device(|queue| {
        let out = Buffer::<usize>::zeros(64);
        let event = queue.parallel_for(
            NdRange::new(64, 64),
            kernel!(|it| {
                let i = it.global_linear_id();
                if i < 40 {
                    out[i] = it.sub_group().reduce(i, Max); // Some stay out.
                }
            }),
        );
        let wanted = ["only part of a sub-group", &line_of!("Some stay out")];
        assert_mentions(&failure(event, KernelMisuse), &wanted);
        Ok(())
    });
}

#[test]
fn a_sub_group_does_not_wait_for_an_item_that_has_panicked() {
    on_each_device(|queue| {
        let event = queue.parallel_for(
            NdRange::new(64, 64),
            kernel!(|it| {
                let (sub, mut left) = (it.sub_group(), 3u32);
                while sub.shuffle(left, 7) != 0 {
                    assert!(it.local_linear_id() != 39, "the counter has gone");
                    left -= 1;
                }
                it.barrier();
            }),
        );
        assert_mentions(&failure(event, KernelPanic), &["work-item 39", "the counter has gone"]);
        Ok(())
    });
}

#[test]
fn any_data_moves_whole_and_a_lane_past_the_end_gives_the_items_own() {
    type Data = (bool, i8, Option<f64>, [u16; 40]);
    #[device]
    fn data(i: usize) -> Data {
        (
            i & 1 == 0,
            -(i as i8),
            (i > 9).then_some(i as f64),
            std::array::from_fn(|k| (i + k) as u16),
        )
    }
    on_each_device(|queue| {
        let (out, far) = (Buffer::<bool>::zeros(64), Buffer::<[usize; 4]>::zeros(64));
        queue.parallel_for(
            NdRange::new(64, 64),
            kernel!(|it| {
                let (sub, i) = (it.sub_group(), it.global_linear_id());
                out[i] = sub.shuffle(data(i), 31 - i % 32) == data(i ^ 31);
                far[i] = [
                    sub.shuffle(i, 33),
                    sub.shuffle_up(i, 1 << 32),
                    sub.shuffle_down(i, usize::MAX),
                    sub.shuffle_xor(i, 32 + i),
                ];
            }),
        )?;
        assert_eq!(out.to_vec()?, [true; 64]);
        assert_eq!(far.to_vec()?, Vec::from_iter((0..64).map(|i| [i; 4])));
        Ok(())
    });
}

#[test]
fn floats_are_combined_in_one_order_on_every_device() {
    fn pairwise(values: &[f32]) -> f32 {
        if let [only] = values {
            return *only;
        }
        let (low, high) = values.split_at(values.len().next_power_of_two() / 2);
        pairwise(low) + pairwise(high)
    }
    let backwards = |values: &[f32]| pairwise(&Vec::from_iter(values.iter().rev().copied()));
    on_each_device(|queue| {
        for size in [128, 77] {
            let values = Vec::from_iter((0..size).map(|i| (i as f32).sin() * 1.3f32.powi(i % 23)));
            let (input, out) = (Buffer::from_vec(values.clone()), Buffer::zeros(values.len()));
            let add = Reduce::new(0.0, kernel!(|a: f32, b: f32| a + b));
            queue.parallel_for(
                NdRange::new(values.len(), values.len()),
                kernel!(|it| {
                    let (group, i) = (it.group(), it.global_linear_id());
                    let x = input[i];
                    out[i] = [
                        [group.reduce(x, Sum), group.reduce(x, &add)],
                        [group.inclusive_scan(x, Sum), group.inclusive_scan(x, &add)],
                    ];
                }),
            )?;
            for (i, got) in out.to_vec()?.into_iter().enumerate() {
                let total: f32 = values.chunks(32).map(pairwise).sum();
                let so_far: f32 = values[..=i].chunks(32).map(backwards).sum();
                assert_eq!(got, [[total; 2], [so_far; 2]], "item {i} of {size}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_built_in_operator_is_one_instruction_however_it_is_named() {
    use crate::oracle::dumped;
    use crate::support::child_role;

    if child_role().is_some() {
        let (queue, x) =
            (Queue::on(&Device::select("host").unwrap()).unwrap(), Buffer::<f32>::zeros(64));
        let variable = Sum;
        let each = kernel!(|it: NdItem<1>| {
            let (i, sub) = (it.global_linear_id(), it.sub_group());
            let total = sub.reduce(sub.reduce(x[i], Sum), variable);
            x[i] = sub.inclusive_scan(sub.reduce(total, syclone::ops::Sum), Sum);
        });
        return queue.parallel_for(NdRange::new(64, 64), each).unwrap().wait().unwrap();
    }
    let dump = tempfile::tempdir().unwrap();
    let ir = std::fs::read_to_string(dumped("launch", dump.path(), "ir")).unwrap();
    let names = ["sub_group_reduce fadd", "sub_group_scan fadd", "shuffle"];
    assert_eq!(names.map(|name| ir.matches(name).count()), [3, 1, 0], "{ir}");
}
