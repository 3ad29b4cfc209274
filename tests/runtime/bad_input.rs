//! Bad input gets an error that names the cause, and loses no data.

use syclone::ErrorKind::{InvalidArgument, OutOfMemory};
use syclone::ops::Sum;
use syclone::prelude::*;
use syclone::{Error, ErrorKind};

use crate::support::{devices, on_each_device};
use crate::tools::{affine, assert_error};

#[test]
fn malformed_groups_are_refused_and_change_nothing() {
    on_each_device(|queue| {
        let data = Buffer::from_vec(vec![1u32, 2, 3, 4]);
        let (head, middle, one) = (data.slice(0..2)?, data.slice(1..3)?, data.slice(0..1)?);
        let refuses = |words: &[&str], group: &dyn Fn(&Handler<'_>)| {
            assert_error(queue.submit(group), InvalidArgument, words);
        };
        refuses(&["two"], &|cgh| (0..2).for_each(|v| cgh.fill(data.overwrite(cgh), v)));
        refuses(&["[2]", "[4]"], &|cgh| cgh.copy(head.read(cgh), data.overwrite(cgh)));
        refuses(&["overlaps", "copy"], &|cgh| cgh.copy(head.read(cgh), middle.overwrite(cgh)));
        refuses(&["overlaps", "[0..2]", "[1..3]"], &|cgh| {
            cgh.host_task((head.read(cgh), middle.overwrite(cgh)), |_| ());
        });
        refuses(&["overlaps"], &|cgh| {
            let twice = head.write(cgh);
            cgh.host_task(vec![twice, twice], |_| ());
        });
        refuses(&["one element"], &|cgh| {
            let total = head.reduce(cgh, Sum);
            cgh.parallel_for(1, kernel!(|_| total.combine(1)));
        });
        refuses(&["overlaps", "reduction"], &|cgh| {
            let total = one.reduce(cgh, Sum);
            cgh.parallel_for(4, kernel!(|i| total.combine(data[i])));
        });
        refuses(&["reduction"], &|cgh| _ = one.reduce(cgh, Sum));
        let own = |cgh: &Handler<'_>| {
            cgh.fill(data.overwrite(cgh), 0);
            Err(Error::new(ErrorKind::Unsupported, "my own"))
        };
        assert_error(queue.try_submit(own), ErrorKind::Unsupported, &["my own"]);
        assert_error(data.upload(queue, vec![0; 3]), InvalidArgument, &["3", "[4]"]);
        assert_eq!(data.to_vec()?, [1, 2, 3, 4]);
        queue.wait()
    });
}

#[test]
fn bad_ranges_are_refused() {
    on_each_device(|queue| {
        let launch = |global: [usize; 2], local: [usize; 2], scratch: usize| {
            queue.submit(|cgh| {
                let scratch = cgh.local::<u64, 1>(scratch);
                cgh.parallel_for(
                    NdRange::new(global, local),
                    kernel!(|it| scratch[it.local_linear_id()] = 0),
                );
            })
        };
        assert_error(launch([4, 10], [2, 4], 8), InvalidArgument, &["[2, 4]", "divide", "[4, 10]"]);
        assert_error(launch([4, 0], [2, 0], 8), InvalidArgument, &["divide"]);
        assert_error(
            launch([1 << 20, 2], [1 << 20, 2], 8),
            InvalidArgument,
            &["2097152", "too large"],
        );
        assert_error(launch([1 << 32, 1 << 32], [1, 1], 8), InvalidArgument, &["overflows"]);
        assert_error(launch([1, 1], [1, 1], usize::MAX), InvalidArgument, &["local memory"]);
        launch([4, 8], [2, 4], 8)?.wait()
    });
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "that is the bad input")]
fn views_and_shapes_must_fit() {
    let grid = Buffer::<u8, 2>::zeros([3, 4]);
    assert_error(grid.slice([0..3, 2..5]), InvalidArgument, &["2..5", "[3, 4]"]);
    assert_error(grid.slice([2..1, 0..1]), InvalidArgument, &["2..1"]);
    assert_error(
        grid.slice([1..3, 0..4]).unwrap().slice([0..3, 0..4]),
        InvalidArgument,
        &["[2, 4]"],
    );
    assert_error(Buffer::<u8>::zeros(1).slice(..=usize::MAX), InvalidArgument, &["out of range"]);
    assert_error(Buffer::from_shape_vec([2, 3], vec![0u8; 5]), InvalidArgument, &["5", "[2, 3]"]);
    assert_error(
        Buffer::from_shape_vec([1 << 32; 2], vec![0u8; 0]),
        InvalidArgument,
        &["overflows"],
    );
}

#[test]
fn sizes_that_overflow_or_cannot_be_allocated_are_errors() {
    on_each_device(|queue| {
        for (length, kind) in [(usize::MAX / 2, InvalidArgument), (1 << 55, OutOfMemory)] {
            for data in [Buffer::zeros(length), Buffer::from_fn(length, |_| unreachable!())] {
                assert_error(affine(queue, &data.slice(..1)?, 1, 1), kind, &["bytes"]);
                assert_error(data.to_vec(), kind, &[]);
                assert_error(data.download(queue), kind, &[]);
                assert_error(data.duplicate(queue), kind, &[]);
                assert_error(queue.submit(|cgh| cgh.host_task(data.read(cgh), |_| ())), kind, &[]);
            }
            assert_error(Usm::<u32>::device(queue, length), kind, &["bytes"]);
        }
        let grid = Buffer::<u32, 3>::zeros([1 << 40; 3]);
        let refused = queue.single_task(kernel!(|| grid[[0, 0, 0]] = 1));
        assert_error(refused, InvalidArgument, &["overflows"]);
        queue.wait()
    });
}

#[test]
fn a_queue_needs_its_context_on_its_device() {
    let [first, .., last] = devices() else { return crate::support::skip("it needs two devices") };
    let builder = Queue::builder().device(first).context(&Context::new(last).unwrap());
    assert_error(builder.build(), InvalidArgument, &[first.name(), last.name()]);
}
