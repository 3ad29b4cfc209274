//! Reductions over plain ranges and work-groups.

use syclone::ops::{BitAnd, BitOr, BitXor, Max, Min, Product, Sum};
use syclone::prelude::*;

use crate::support::on_each_device;

#[test]
fn a_sum_is_the_same_over_any_range() {
    on_each_device(|queue| {
        let total = Buffer::from_vec(vec![99usize]);
        for size in [1, 3, 48, 96] {
            queue.submit(|cgh| {
                let total = total.reduce(cgh, Sum);
                cgh.parallel_for(
                    NdRange::new(960, size),
                    kernel!(|it| total.combine(it.global_linear_id() + 1)),
                );
            })?;
            assert_eq!(total.to_vec()?, [461_280], "in groups of {size}");
        }
        for shape in [[1, 24, 40], [960, 1, 1], [1, 1, 960], [4, 80, 3], [9, 131, 5], [3, 7, 2001]]
        {
            queue.submit(|cgh| {
                let total = total.reduce(cgh, Sum);
                cgh.parallel_for(
                    shape,
                    kernel!(|[a, b, c]| total.combine((a * shape[1] + b) * shape[2] + c + 1)),
                );
            })?;
            let count: usize = shape.iter().product();
            assert_eq!(total.to_vec()?, [count * (count + 1) / 2], "over {shape:?}");
        }
        queue.submit(|cgh| {
            let total = total.reduce(cgh, Sum);
            cgh.parallel_for([24, 40], kernel!(|[r, c]| total.combine(r * 40 + c + 1)));
        })?;
        queue.submit(|cgh| {
            let total = total.reduce_into(cgh, Sum);
            cgh.single_task(kernel!(|| total.combine(20)));
        })?;
        assert_eq!(total.to_vec()?, [461_300]);
        Ok(())
    });
}

#[test]
fn no_items_give_the_identity_and_negatives_a_negative() {
    on_each_device(|queue| {
        for (count, wanted) in [
            (0, ([f32::NEG_INFINITY, f32::INFINITY, 1.0], [-1, 0, 0])),
            (5, ([-1.0, -5.0, -120.0], [-8, -1, -5])),
        ] {
            let (floats, ints) =
                (Buffer::from_vec(vec![7.0f32; 3]), Buffer::from_vec(vec![7i8; 3]));
            queue.try_submit(|cgh| {
                let (max, min) =
                    (floats.slice(0..1)?.reduce(cgh, Max), floats.slice(1..2)?.reduce(cgh, Min));
                let (product, and) = (
                    floats.slice(2..3)?.reduce(cgh, Product),
                    ints.slice(0..1)?.reduce(cgh, BitAnd),
                );
                let (or, xor) =
                    (ints.slice(1..2)?.reduce(cgh, BitOr), ints.slice(2..3)?.reduce(cgh, BitXor));
                cgh.parallel_for(
                    count,
                    kernel!(|i| {
                        let value = -1 - i as i8;
                        max.combine(value.into());
                        min.combine(value.into());
                        product.combine(value.into());
                        and.combine(value);
                        or.combine(value);
                        xor.combine(value);
                    }),
                );
                Ok::<_, syclone::Error>(())
            })?;
            assert_eq!((floats.to_vec()?, ints.to_vec()?), (wanted.0.to_vec(), wanted.1.to_vec()));
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Best {
    value: f32,
    at: u64,
}

#[test]
fn a_users_operator_folds_structs_and_float_sums_repeat() {
    on_each_device(|queue| {
        let values = Buffer::from_fn(20_011, |i| ((i * 7919) % 20_011) as f32 / 7.0);
        let (best, sum) = (Buffer::<Best>::zeros(1), Buffer::<f32>::zeros(1));
        let larger = Reduce::new(
            Best { value: -1.0, at: 0 },
            kernel!(|a: Best, b: Best| if b.value > a.value { b } else { a }),
        );
        let mut sums = Vec::new();
        for _ in 0..3 {
            queue.submit(|cgh| {
                let (best, sum) = (best.reduce(cgh, larger.clone()), sum.reduce(cgh, Sum));
                cgh.parallel_for(
                    values.len(),
                    kernel!(|i| {
                        if i % 1000 == 1 {
                            return;
                        }
                        best.combine(Best { value: values[i], at: i as u64 });
                        sum.combine(values[i]);
                    }),
                );
            })?;
            sums.push(sum.to_vec()?[0].to_bits());
        }
        let at = (0..20_011).find(|i| i * 7919 % 20_011 == 20_010).unwrap();
        assert_eq!(best.to_vec()?, [Best { value: 20_010.0 / 7.0, at }]);
        assert_eq!(sums, [sums[0]; 3]);
        Ok(())
    });
}

#[test]
fn bools_reduce_to_all_any_and_parity() {
    use syclone::ops::{BitAnd, BitOr, BitXor};
    on_each_device(|queue| {
        let totals = [(); 3].map(|()| Buffer::<bool>::zeros(1));
        queue.submit(|cgh| {
            let all = totals[0].reduce(cgh, BitAnd);
            let (any, odd) = (totals[1].reduce(cgh, BitOr), totals[2].reduce(cgh, BitXor));
            let vote = kernel!(|it: NdItem<1>| {
                let i = it.global_linear_id();
                all.combine(it.group().exclusive_scan(i < 90, BitAnd));
                any.combine(i == 41);
                odd.combine(i < 6);
            });
            cgh.parallel_for(NdRange::new(90, 30), vote);
        })?;
        assert_eq!(totals.map(|total| total.to_vec().unwrap()[0]), [true, true, false]);
        Ok(())
    });
}

#[test]
#[cfg(debug_assertions)]
fn check_reports_an_overflow_of_a_sum_at_its_kernel() {
    crate::support::on_devices(
        |device| device.backend() == syclone::Backend::Check,
        |queue| {
            let total = Buffer::<u8>::zeros(1);
            let event = queue.submit(|cgh| {
                let total = total.reduce(cgh, syclone::ops::Sum);
                cgh.parallel_for(3, kernel!(|_| total.combine(200)));
            });
            let text = crate::oracle::failure(event, syclone::ErrorKind::KernelPanic);
            crate::oracle::assert_mentions(&text, &["overflow", &line_of!("total.combine(200)")]);
            Ok(())
        },
    );
}

/// Adds arrays element by element.
fn add_arrays<T: Scalar, const N: usize>() -> Reduce<[T; N]> {
    Reduce::new(
        [T::ZERO; N],
        kernel!(|a: [T; N], b: [T; N]| {
            let mut sum = a;
            (0..N).for_each(|k| sum[k] += b[k]);
            sum
        }),
    )
}

#[device]
fn one_hot<T: Scalar, const N: usize>(at: usize) -> [T; N] {
    let mut all = [T::ZERO; N];
    all[at % N] = T::ONE;
    all
}

#[test]
fn totals_that_overflow_local_memory_are_reduced() {
    on_each_device(|queue| {
        let (narrow, wide) = (Buffer::<[u32; 64]>::zeros(1), Buffer::<[f32; 320]>::zeros(1));
        queue.submit(|cgh| {
            let (narrow, wide) = (narrow.reduce(cgh, add_arrays()), wide.reduce(cgh, add_arrays()));
            let count = kernel!(|i| {
                narrow.combine(one_hot(i));
                wide.combine(one_hot(i));
            });
            cgh.parallel_for(640, count);
        })?;
        assert_eq!((narrow.to_vec()?, wide.to_vec()?), (vec![[10; 64]], vec![[2.0; 320]]));
        Ok(())
    });
}

#[test]
fn a_kernel_that_fills_local_memory_can_still_reduce_and_scan() {
    on_each_device(|queue| {
        let (total, places) = (Buffer::<usize>::zeros(1), Buffer::<usize>::zeros(300));
        let bytes = queue.device().info().local_memory - 1024;
        queue.submit(|cgh| {
            let (own, total) = (cgh.local::<u8, 1>(bytes), total.reduce(cgh, Sum));
            let count = kernel!(|it: NdItem<1>| {
                let (i, me) = (it.global_linear_id(), it.local_linear_id());
                own[bytes - 1 - me] = 1;
                let before = it.group().exclusive_scan(own[bytes - 1 - me] as usize, Sum);
                places[i] = it.group().broadcast(i, 0) + before;
                total.combine(i);
            });
            cgh.parallel_for(NdRange::new(300, 100), count);
        })?;
        assert_eq!((total.to_vec()?, places.to_vec()?), (vec![44_850], Vec::from_iter(0..300)));
        Ok(())
    });
}

#[test]
fn large_private_arrays_make_a_reductions_groups_smaller() {
    on_each_device(|queue| {
        let total = Buffer::<u32>::zeros(1);
        queue.submit(|cgh| {
            let total = total.reduce(cgh, Sum);
            cgh.parallel_for(20, kernel!(|i| total.combine(one_hot::<u32, 16_000>(i)[i / 20 + 7])));
        })?;
        assert_eq!(total.to_vec()?, [1]);
        Ok(())
    });
}
