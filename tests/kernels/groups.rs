//! Work-groups: ids, local memory, barriers and group algorithms.

use syclone::ErrorKind::KernelMisuse;
use syclone::ops::{Max, Sum};
use syclone::prelude::*;

use crate::oracle::{assert_mentions, failure};
use crate::support::on_each_device;

#[test]
fn ids_are_row_major() {
    on_each_device(|queue| {
        let ids = Buffer::<[usize; 6], 3>::zeros([4, 6, 10]);
        queue.parallel_for(
            NdRange::new([4, 6, 10], [2, 3, 5]),
            kernel!(|it| {
                let ranges =
                    it.global_range()[0] + 10 * it.local_range()[1] + 100 * it.group_range()[2];
                ids[it.global_id()] = [
                    it.global_linear_id(),
                    it.local_linear_id(),
                    it.group_linear_id(),
                    it.local_id()[2],
                    it.group_id()[1],
                    ranges,
                ];
            }),
        )?;
        assert_eq!(ids.host_read()?[[3, 4, 7]], [227, 22, 7, 2, 1, 234]);
        Ok(())
    });
}

#[test]
fn a_negated_float_stays_each_items_own_across_a_barrier() {
    on_each_device(|queue| {
        let heights = Buffer::from_fn(64, |i| 0.5 + i as f32);
        let (depths, highest) = (Buffer::<[f32; 4]>::zeros(64), Buffer::<f32>::zeros(1));
        queue.submit(|cgh| {
            let highest = highest.reduce(cgh, Max);
            cgh.parallel_for(
                NdRange::new(64, 32),
                kernel!(|it| {
                    let i = it.global_linear_id();
                    let height = heights[i];
                    let spellings =
                        [-height, height * -1.0, -0.0 - height, (-height).floor() + 0.5];
                    it.barrier();
                    depths[i] = spellings;
                    highest.combine(-height);
                }),
            );
        })?;
        assert_eq!(depths.to_vec()?, Vec::from_iter((0..64).map(|i| [-0.5 - i as f32; 4])));
        assert_eq!(highest.to_vec()?, [-0.5]);
        Ok(())
    });
}

#[test]
fn branches_follow_barriers_and_whole_groups_return() {
    on_each_device(|queue| {
        let (out, skips) = (Buffer::<u32>::zeros(30), Buffer::from_vec(vec![false, true, false]));
        queue.submit(|cgh| {
            let tile = cgh.local::<u32, 1>(10);
            let same_tile = tile;
            cgh.parallel_for(
                NdRange::new(30, 10),
                kernel!(|it| {
                    let (i, me) = (it.global_linear_id(), it.local_linear_id());
                    if skips[i / 10] {
                        return;
                    }
                    tile[me] = i as u32;
                    it.barrier();
                    if me % 2 == 0 {
                        same_tile[me] += tile[me + 1];
                    }
                    it.barrier();
                    if me > 0 {
                        out[i] = tile[me - 1];
                    }
                }),
            );
        })?;
        let wanted = |i: u32| match i {
            10..20 | 0 | 20 => 0,
            _ if i % 2 == 1 => 2 * i - 1,
            _ => i - 1,
        };
        assert_eq!(out.to_vec()?, (0..30).map(wanted).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn a_barrier_that_only_some_items_reach_is_reported() {
    on_each_device(|queue| {
        let event = queue.parallel_for(
            NdRange::new(80, 40),
            kernel!(|it| {
                if it.global_linear_id() > 70 {
                    return;
                }
                it.barrier(); // Some have left.
            }),
        );
        assert_mentions(
            &failure(event, KernelMisuse),
            &["only part of", &line_of!("Some have left")],
        );
        Ok(())
    });
}

#[test]
fn algorithms_work_for_any_group_size() {
    on_each_device(|queue| {
        for size in [1, 3, 32, 33, 100] {
            let value = |i: usize| (i * 37 % 11) as i32 - 4;
            let (values, out) =
                (Buffer::from_fn(2 * size, value), Buffer::<[i32; 9]>::zeros(2 * size));
            queue.parallel_for(
                NdRange::new(2 * size, size),
                kernel!(|it| {
                    let (group, sub, v) =
                        (it.group(), it.sub_group(), values[it.global_linear_id()]);
                    out[it.global_linear_id()] = [
                        group.reduce(v, Max),
                        group.inclusive_scan(v, Sum),
                        group.exclusive_scan(v, Sum),
                        group.broadcast(v, size / 2),
                        group.any(v == 6) as i32
                            + 2 * group.all(v > -4) as i32
                            + 4 * sub.any(v == 6) as i32,
                        sub.reduce(v, Sum),
                        sub.exclusive_scan(v, Sum),
                        sub.shuffle_down(v, 2),
                        sub.shuffle_xor(v, 1),
                    ];
                }),
            )?;
            for (i, got) in out.to_vec()?.into_iter().enumerate() {
                let (me, group): (_, Vec<_>) =
                    (i % size, (0..size).map(|k| value(i - i % size + k)).collect());
                let (lane, sub) = (me % 32, group.chunks(32).nth(me / 32).unwrap());
                let wanted = [
                    *group.iter().max().unwrap(),
                    group[..=me].iter().sum(),
                    group[..me].iter().sum(),
                    group[size / 2],
                    group.contains(&6) as i32
                        + 2 * !group.contains(&-4) as i32
                        + 4 * sub.contains(&6) as i32,
                    sub.iter().sum(),
                    sub[..lane].iter().sum(),
                    *sub.get(lane + 2).unwrap_or(&sub[lane]),
                    *sub.get(lane ^ 1).unwrap_or(&sub[lane]),
                ];
                assert_eq!(got, wanted, "item {i} in groups of {size}");
            }
        }
        Ok(())
    });
}

#[device]
fn prefix<T: DeviceType>(it: NdItem<2>, value: T, op: impl ReduceOp<T>) -> T {
    it.group().inclusive_scan(value, op)
}

#[test]
fn a_scan_keeps_the_order_of_an_operator_that_does_not_commute() {
    on_each_device(|queue| {
        let compose = kernel!(|(a, b): (u32, u32), (c, d): (u32, u32)| (
            a.wrapping_mul(c),
            b.wrapping_mul(c).wrapping_add(d)
        ));
        let (op, out) = (Reduce::new((1, 0), compose), Buffer::<u32, 2>::zeros([7, 10]));
        queue.parallel_for(
            NdRange::new([7, 10], [7, 10]),
            kernel!(|it| {
                out[it.global_id()] = prefix(it, (3, it.local_linear_id() as u32), op).1;
            }),
        )?;
        let wanted = (0..70).scan(0u32, |total, i| {
            Some(std::mem::replace(total, total.wrapping_mul(3).wrapping_add(i + 1)))
        });
        assert_eq!(out.to_vec()?, wanted.collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn one_operator_at_two_types() {
    on_each_device(|queue| {
        let totals = Buffer::<f32>::zeros(4);
        queue.parallel_for(
            NdRange::new(4, 4),
            kernel!(|it| {
                let (count, half) = (it.group().reduce(1u32, Sum), it.group().reduce(0.5f32, Sum));
                totals[it.global_linear_id()] = count as f32 + half;
            }),
        )?;
        assert_eq!(totals.to_vec()?, [6.0; 4]);
        Ok(())
    });
}
