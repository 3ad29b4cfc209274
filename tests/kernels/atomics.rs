//! Atomic operations and fences.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use syclone::ErrorKind::KernelPanic;
use syclone::prelude::*;

use crate::oracle::dumped;
use crate::oracle::{assert_mentions, failure};
use crate::support::child_role;
use crate::support::on_each_device;

#[test]
fn every_item_of_an_odd_range_is_counted() {
    on_each_device(|queue| {
        let count = Buffer::<u32>::zeros(1);
        queue.submit(|cgh| {
            let count = count.atomic(cgh);
            cgh.parallel_for([251, 7], kernel!(|_| _ = count[0].fetch_add(1, Relaxed)));
        })?;
        assert_eq!(count.to_vec()?, [1757]);
        Ok(())
    });
}

macro_rules! updates {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() {
            on_each_device(|queue| {
                let cells = Buffer::from_vec([0, 9000, 50, 0, 0, 7].map(|v| v as $ty).to_vec());
                queue.submit(|cgh| {
                    let cells = cells.atomic(cgh);
                    cgh.parallel_for(100, kernel!(|i| {
                        let v = (i + 3) as $ty;
                        cells[0].fetch_add(v, Relaxed);
                        cells[1].fetch_sub(v, Relaxed);
                        cells[2].fetch_min(v, Relaxed);
                        cells[3].fetch_max(v, Relaxed);
                        let mut seen = cells[4].load(Relaxed);
                        while let Err(now) = cells[4].compare_exchange(seen, seen + 2 as $ty, Relaxed, Relaxed) {
                            seen = now;
                        }
                        if i == 9 {
                            cells[5].store(cells[5].swap(v, Relaxed) + v, Relaxed);
                        }
                    }));
                })?;
                assert_eq!(cells.to_vec()?, [5250, 3750, 3, 102, 200, 19].map(|v| v as $ty));
                Ok(())
            });
        }
    )*};
}

updates! {
    on_i32: i32;
    on_u64: u64;
    on_f32: f32;
    on_f64: f64;
}

#[test]
fn a_float_sum_keeps_denormals_and_signs_and_gives_each_old_value() {
    on_each_device(|queue| {
        let tiny = if queue.device().info().f32_denormals { f32::from_bits(1) } else { 1e-37 };
        let (cells, olds) = (Buffer::from_vec(vec![0.0f32, 0.0, -0.0, -0.0]), Buffer::zeros(64));
        let add = kernel!(|i: usize| {
            olds[i] = cells[0].fetch_add(1.0, Relaxed) as usize;
            cells[1].fetch_add(tiny, Relaxed);
            cells[2].fetch_add(0.0, Relaxed);
            cells[3].fetch_add(-0.0, Relaxed);
        });
        queue.parallel_for(64, add)?;
        let wanted = [64.0, (0..64).map(|_| tiny).sum(), 0.0, -0.0].map(f32::to_bits);
        assert_eq!(Vec::from_iter(cells.to_vec()?.into_iter().map(f32::to_bits)), wanted);
        let mut olds = olds.to_vec()?;
        olds.sort();
        assert!(olds.into_iter().eq(0..64));
        Ok(())
    });
}

#[test]
fn local_atomics_have_bitwise_updates() {
    on_each_device(|queue| {
        let out = Buffer::<u32>::zeros(3);
        queue.submit(|cgh| {
            let bits = cgh.local_atomic::<u32, 1>(3);
            cgh.parallel_for(
                NdRange::new(20, 20),
                kernel!(|it| {
                    let me = it.local_linear_id();
                    if me < bits.len() {
                        bits[me].store(0xff00, Relaxed);
                    }
                    it.barrier();
                    bits[0].fetch_or(1 << me, Relaxed);
                    bits[1].fetch_and(!(1 << (me / 2)), Relaxed);
                    bits[2].fetch_xor(1 << me, Relaxed);
                    it.barrier();
                    if me < 3 {
                        out[me] = bits[me].load(Relaxed);
                    }
                }),
            );
        })?;
        assert_eq!(out.to_vec()?, [0xf_ffff, 0xfc00, 0xf_00ff]);
        Ok(())
    });
}

#[test]
fn the_last_item_to_arrive_sees_what_the_others_released() {
    on_each_device(|queue| {
        let (parts, arrived, total) =
            (Buffer::<u32>::zeros(300), Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1));
        queue.submit(|cgh| {
            let arrived = arrived.atomic(cgh);
            cgh.parallel_for(
                300,
                kernel!(|i| {
                    parts[i] = i as u32;
                    fence(Release);
                    if arrived[0].fetch_add(1, AcqRel) == 299 {
                        fence(Acquire);
                        total[0] = (0..300).map(|k| parts[k]).sum();
                    }
                }),
            );
        })?;
        assert_eq!(total.to_vec()?, [44850]);
        Ok(())
    });
}

#[test]
fn buffers_and_allocations_that_are_captured_directly_have_atomics() {
    on_each_device(|queue| {
        let (counts, greatest) = (Buffer::<u32>::zeros(3), Usm::<i64>::shared(queue, 1)?);
        let count = kernel!(|i: usize| {
            counts[i % 2].fetch_add(1, Relaxed);
            greatest[0].fetch_max(i as i64, Relaxed);
        });
        queue.parallel_for(101, count)?.wait()?;
        queue.single_task(kernel!(|| {
            counts[2] = 7;
            let before = counts[2];
            let old = counts[2].swap(counts[0].load(Relaxed), Relaxed);
            counts[1] += before + old + counts[2];
        }))?;
        assert_eq!((counts.to_vec()?, greatest.to_vec()?), (vec![51, 115, 51], vec![100]));
        Ok(())
    });
}

#[test]
fn an_update_retries_until_it_holds_or_declines() {
    on_each_device(|queue| {
        let cells = Buffer::from_vec(vec![0u32, 0, 0b1100]);
        let take_seat = kernel!(|i: usize| {
            if cells[0].fetch_update(AcqRel, Acquire, |n| (n < 50).then_some(n + 1)).is_err() {
                cells[1].fetch_add(1, Relaxed);
            }
            if i == 0 {
                cells[2].fetch_nand(0b1010, Relaxed);
            }
        });
        queue.parallel_for(77, take_seat)?;
        assert_eq!(cells.to_vec()?, [50, 27, !0b1000]);
        Ok(())
    });
}

#[test]
fn an_exchange_that_fails_acquires_by_its_own_ordering() {
    on_each_device(|queue| {
        let (flag, data) = (Buffer::<u32>::zeros(1), Buffer::from_vec(vec![0u32, 7]));
        let pass_on = kernel!(|i: usize| {
            if i == 0 {
                data[0] = 7;
                flag[0].store(1, Release);
            } else if flag[0].compare_exchange(0, 0, Relaxed, Acquire).is_err() {
                data[1] = data[0];
            }
        });
        queue.parallel_for(2, pass_on)?;
        assert_eq!(data.to_vec()?, [7, 7]);
        Ok(())
    });
}

#[test]
fn an_ordering_that_std_forbids_panics() {
    on_each_device(|queue| {
        let cell = Buffer::<u32>::zeros(1);
        let text = failure(queue.single_task(kernel!(|| cell[0].store(1, Acquire))), KernelPanic);
        assert_mentions(
            &text,
            &["no such thing as an acquire store", &line_of!("store(1, Acquire)")],
        );
        Ok(())
    });
}

#[test]
fn a_float_extreme_gives_the_old_value_whether_or_not_it_changes_it() {
    on_each_device(|queue| {
        let (cell, olds) = (Buffer::from_vec(vec![f32::NAN]), Buffer::<[f32; 7]>::zeros(1));
        queue.single_task(kernel!(|| {
            olds[0] = [
                cell[0].fetch_max(2.0, Relaxed),
                cell[0].fetch_max(1.0, Relaxed),
                cell[0].fetch_min(f32::NAN, Acquire),
                cell[0].fetch_min(3.0, AcqRel),
                cell[0].fetch_min(-1.0, Acquire),
                cell[0].fetch_max(5.0, AcqRel),
                cell[0].load(Relaxed),
            ];
        }))?;
        assert_eq!(format!("{:?}", olds.to_vec()?[0]), "[NaN, 2.0, 2.0, 2.0, 2.0, -1.0, 5.0]");
        Ok(())
    });
}

#[test]
fn a_float_extreme_can_leave_before_its_exchange_unless_it_releases() {
    if let Some(role) = child_role() {
        let (queue, cells) =
            (Queue::on(&Device::select("host").unwrap()).unwrap(), Buffer::<f32>::zeros(2));
        let relaxed = kernel!(|| _ = cells[0].fetch_max(cells[1] + 1.0, Relaxed));
        let releasing = kernel!(|| _ = cells[0].fetch_max(cells[1] + 1.0, AcqRel));
        let kernel = if role == "relaxed" { relaxed } else { releasing };
        return queue.single_task(kernel).unwrap().wait().unwrap();
    }
    for (role, leaves_early) in [("relaxed", true), ("releasing", false)] {
        let folder = tempfile::tempdir().unwrap();
        let code = std::fs::read_to_string(dumped(role, folder.path(), "ir")).unwrap();
        let (before, _) = code.split_once("compare_exchange").expect(&code);
        assert_eq!(before.contains("break"), leaves_early, "{code}");
    }
}

/// Of two items that each raise a flag and then look at the other's, at least one sees it raised.
#[test]
fn seq_cst_orders_a_store_before_a_load() {
    const PAIRS: usize = 2048;
    on_each_device(|queue| {
        let [flags, fenced, seen] = [(); 3].map(|()| Buffer::<u32>::zeros(2 * PAIRS));
        let look = kernel!(|i| {
            let other = (i + PAIRS) % (2 * PAIRS);
            assert_eq!(flags[i].compare_exchange(5, 7, SeqCst, SeqCst), Err(0));
            flags[i].store(1, SeqCst);
            let first = flags[other].load(SeqCst);
            fenced[i].store(2, Relaxed);
            std::sync::atomic::fence(SeqCst);
            seen[i] = first | fenced[other].load(Relaxed);
        });
        queue.parallel_for(2 * PAIRS, look)?;
        let seen = seen.to_vec()?;
        assert!((0..PAIRS).all(|i| seen[i] | seen[i + PAIRS] == 3));
        Ok(())
    });
}
