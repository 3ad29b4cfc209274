//! Which kernels of a graph become one, and which buffers then need no memory.

use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::{Backend, Error, ErrorKind};

use crate::support::{Outcome, on_devices};
use crate::tools::{affine, assert_error, assign, logged};

fn fuses(device: &Device) -> bool {
    device.backend() != Backend::Check
}

#[derive(Clone, Copy, DeviceType)]
struct Pair {
    low: u32,
    high: [u32; 2],
}

#[test]
fn structs_branches_and_early_returns_in_two_dimensions_fuse_with_a_final_reduction() {
    fn child(queue: &Queue) -> Outcome {
        let whole = Buffer::from_fn([6, 9], |[r, c]| (10 * r + c) as u32);
        let (input, total) = (whole.slice([1..5, 2..9])?, Buffer::<u32>::zeros(1));
        let graph = queue.record(|queue| {
            let (pairs, sums) = (Buffer::<Pair, 2>::zeros([4, 7]), Buffer::<u32, 2>::zeros([4, 7]));
            let split = kernel!(|at| {
                if input[at] % 2 == 0 {
                    pairs[at] = Pair { low: 1, high: [0, input[at]] };
                    return;
                }
                pairs[at] = Pair { low: input[at], high: [2, 0] };
            });
            queue.parallel_for([4, 7], split)?;
            queue.parallel_for(
                [4, 7],
                kernel!(|at| sums[at] = pairs[at].low + pairs[at].high.iter().sum::<u32>()),
            )?;
            syclone::algorithms::reduce(queue, &sums, &total, Sum).map(drop)
        })?;
        graph.submit()?;
        let expected: u32 = input.to_vec()?.iter().map(|v| v + 1 + v % 2).sum();
        assert_eq!((total.to_vec()?, graph.launches()), (vec![expected], 2));
        Ok(())
    }
    logged(fuses, child, |log| assert!(log.contains("that need no memory: 2"), "{log}"));
}

#[test]
fn a_temporary_is_never_allocated_and_a_run_allocates_nothing() {
    fn child(queue: &Queue) -> Outcome {
        let data = Buffer::from_vec(vec![1u32; 64]);
        let graph = queue.record(|queue| {
            // Only its first elements are used, and no device could hold it.
            let huge = Buffer::<u32>::zeros(1 << 45);
            queue.parallel_for(64, kernel!(|i| huge[i] = 3 * data[i]))?;
            queue.parallel_for(64, kernel!(|i| data[i] = huge[i] + 1))?;
            let (reversed, total) = (Buffer::<u32>::zeros(64), Buffer::zeros(1));
            queue.parallel_for(63, kernel!(|i| reversed[63 - i] = data[i]))?;
            syclone::algorithms::reduce(queue, &reversed, &total, Sum).map(drop)
        })?;
        eprintln!("recorded");
        graph.submit()?;
        graph.submit()?;
        assert_eq!(data.to_vec()?, [13; 64]);
        Ok(())
    }
    logged(fuses, child, |log| {
        assert!(!log.split_once("\nrecorded\n").unwrap().1.contains("syclone: allocate"), "{log}")
    });
}

#[test]
fn a_buffer_keeps_its_memory_if_anything_can_see_it() {
    on_devices(fuses, |queue| {
        let (data, seen) = (Buffer::from_vec(vec![1u32, 2]), Buffer::<u32>::zeros(2));
        let through = |queue: &Queue, middle: &Buffer<u32>| {
            assign(queue, &data, middle, &[])?;
            assign(queue, middle, &seen, &[]).map(drop)
        };

        let mut view = None;
        let graph = queue.record(|queue| {
            let middle = Buffer::zeros(2);
            view = Some(middle.slice(1..)?);
            through(queue, &middle)
        })?;
        graph.submit()?;
        assert_eq!((view.unwrap().to_vec()?, graph.launches()), (vec![2], 1));

        let mut reader = None;
        let graph = queue.record(|queue| {
            let middle = Buffer::<u32>::zeros(2);
            assign(queue, &data, &middle, &[])?;
            let read = reader.insert(kernel!(|i| seen[i] = 10 * middle[i]));
            queue.parallel_for(2, read.clone()).map(drop)
        })?;
        graph.submit()?;
        seen.host_write()?.fill(0);
        queue.parallel_for(2, reader.unwrap())?;
        assert_eq!(seen.to_vec()?, [10, 20]);

        let middle = Buffer::zeros(2);
        let other = queue.record(|queue| {
            affine(queue, &middle, 3, 0).and(assign(queue, &middle, &seen, &[])).map(drop)
        })?;
        queue.record(|queue| through(queue, &{ middle }))?.submit()?;
        other.submit()?;
        assert_eq!(seen.to_vec()?, [3, 6]);

        // Each run reads what the one before it left.
        let graph = queue.record(|queue| {
            let (count, seldom) = (Buffer::<u32>::zeros(2), Buffer::<u32>::zeros(2));
            affine(queue, &count, 1, 1)?;
            queue.parallel_for(
                2,
                kernel!(|i| if count[i] == 1 {
                    seldom[i] = 50
                }),
            )?;
            queue.parallel_for(2, kernel!(|i| seen[i] = seldom[i] + count[i])).map(drop)
        })?;
        graph.submit()?;
        graph.submit()?;
        assert_eq!((seen.to_vec()?, graph.launches()), (vec![52, 52], 1));
        Ok(())
    });
}

#[test]
fn the_log_says_why_kernels_stay_apart() {
    fn child(queue: &Queue) -> Outcome {
        let [a, b, c] = [(); 3].map(|()| Buffer::<f32>::zeros(9));
        let shifted = b.slice(1..)?;
        let graph = queue.record(|queue| {
            queue.parallel_for(8, kernel!(name = "first", |i| a[i] = i as f32))?;
            queue.parallel_for(8, kernel!(name = "neighbour", |i| b[i] = a[i + 1]))?;
            queue.parallel_for(8, kernel!(name = "view", |i| c[i] = shifted[i]))?;
            queue
                .parallel_for(8, kernel!(name = "fast", fast_math, |i| c[i] = c[i] * 2.0 + 1.0))?;
            queue.parallel_for(8, kernel!(name = "strict", |i| c[i] += 1.0))?;
            queue.parallel_for(7, kernel!(name = "shorter", |i| c[i] += 1.0)).map(drop)
        })?;
        graph.submit()?;
        assert_eq!((c.to_vec()?[0], graph.launches()), (7.0, 6));
        Ok(())
    }
    let reasons = [
        r#""neighbour" is not fused with "first", as an item may touch what another writes"#,
        r#""view" is not fused with "neighbour", as they use different views that overlap"#,
        r#""fast" is not fused, as it has `fast_math` arithmetic"#,
        r#""shorter" is not fused with "strict", as their ranges differ"#,
    ];
    logged(
        |device| device.backend() == Backend::Host,
        child,
        |log| {
            reasons.iter().for_each(|reason| assert!(log.contains(reason), "{reason}: {log}"));
        },
    );
}

#[test]
fn a_failure_names_the_original_kernel_line_and_item_and_marks_the_whole() {
    on_devices(fuses, |queue| {
        let ([before, after], short) =
            ([(); 2].map(|()| Buffer::<u32>::zeros(8)), Buffer::<u32>::zeros(7));
        let line = line!() + 3;
        let graph = queue.record(|queue| {
            queue.parallel_for(8, kernel!(name = "first", |i| before[i] = 1))?;
            queue.parallel_for(8, kernel!(name = "second", |i| short[i] = before[i]))?;
            queue.parallel_for(8, kernel!(name = "third", |i| after[i] = 1)).map(drop)
        })?;
        let error: Error = graph.submit()?.wait().unwrap_err();
        assert_eq!(
            (graph.launches(), error.kernel(), error.work_item()),
            (1, Some("second"), Some(&[7][..]))
        );
        assert_eq!(error.location().unwrap().line, line);
        for written in [&before, &short, &after] {
            assert_error(written.to_vec(), ErrorKind::KernelPanic, &["kernel `second` panicked"]);
        }
        Ok(())
    });
}

#[test]
fn a_long_chain_is_cut_into_kernels_of_bounded_size() {
    on_devices(
        |device| device.backend() == Backend::Host,
        |queue| {
            let data = Buffer::<u32>::zeros(3);
            let graph = queue.record(|queue| {
                (0..1000).try_for_each(|step| affine(queue, &data, 1, step).map(drop))
            })?;
            graph.submit()?;
            assert_eq!((data.to_vec()?, graph.launches()), (vec![499_500; 3], 8));
            Ok(())
        },
    );
}
