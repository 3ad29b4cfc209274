//! Ranges and buffers that are empty, lopsided or huge.

use std::sync::atomic::Ordering::Relaxed;

use syclone::prelude::*;
use syclone::{Backend, ErrorKind};

use crate::support::{on_devices, on_each_device, skip};
use crate::tools::{Gate, affine, assert_error};

/// The test drivers and `check` would take hours.
fn is_fast(device: &Device) -> bool {
    device.backend() != Backend::Check && !device.name().contains("test driver")
}

#[test]
fn each_item_of_a_lopsided_range_runs_once() {
    on_each_device(|queue| {
        for shape in [[70_001, 1], [1, 70_001]] {
            let runs = Buffer::<u8, 2>::zeros(shape);
            queue.parallel_for(shape, kernel!(|at| runs[at] += 1))?;
            assert!(runs.to_vec()? == [1; 70_001]);
        }
        let runs = Buffer::<u8, 3>::zeros([70_001, 1, 1]);
        queue.parallel_for(runs.shape(), kernel!(|at| runs[at] += 1))?;
        assert!(runs.to_vec()? == [1; 70_001]);
        let overflows = queue.parallel_for([1 << 22; 3], kernel!(|at| runs[at] += 1));
        assert_error(overflows, ErrorKind::InvalidArgument, &["overflows"]);
        Ok(())
    });
}

#[test]
fn a_range_of_primes_is_counted_exactly() {
    on_each_device(|queue| {
        let count = Buffer::<u32>::zeros(1);
        queue.submit(|cgh| {
            let count = count.atomic(cgh);
            cgh.parallel_for(
                [251, 7],
                kernel!(|_| {
                    count[0].fetch_add(1, Relaxed);
                }),
            );
        })?;
        assert_eq!(count.to_vec()?, [1757]);
        Ok(())
    });
}

#[test]
fn empty_ranges_keep_their_place_in_the_order() {
    on_each_device(|queue| {
        let data = Buffer::zeros(2);
        let gate = Gate::over(queue, &data)?;
        affine(queue, &data, 0, 3)?;
        let empty = [
            queue.parallel_for(0, kernel!(|i| data[i] = 9))?,
            queue.parallel_for([4, 0], kernel!(|[r, _]| data[r] = 9))?,
        ];
        affine(queue, &data, 2, 0)?;
        assert!(!empty.iter().any(Event::is_complete));
        drop(gate);
        assert_eq!(data.to_vec()?, [6, 6]);
        queue.wait()
    });
}

#[test]
fn empty_buffers_read_back_empty() {
    on_each_device(|queue| {
        for data in [Buffer::zeros(0), Buffer::from_vec(vec![]), Buffer::zeros(3).slice(3..)?] {
            affine(queue, &data, 2, 1)?;
            data.upload(queue, vec![])?;
            assert_eq!(data.duplicate(queue)?.download(queue)?.wait()?, []);
            assert_eq!(data.to_vec()?, []);
        }
        assert_eq!(Buffer::from_fn([usize::MAX, usize::MAX, 0], |_| 1u8).to_vec()?, []);
        assert_eq!(Usm::<u32>::device(queue, 0)?.to_vec()?, []);
        queue.wait()
    });
}

#[test]
#[ignore = "slow tier"]
fn a_range_past_32_bits_reaches_its_last_item() {
    on_devices(is_fast, |queue| {
        let (last, count) = (Buffer::<u64>::zeros(1), (1 << 32) + 3);
        queue.parallel_for(
            count,
            kernel!(|i| if i == count - 1 {
                last[0] = i as u64;
            }),
        )?;
        assert_eq!(last.to_vec()?, [4_294_967_298]);
        Ok(())
    });
}

#[test]
#[ignore = "slow tier"]
fn a_buffer_past_4_gib_is_addressed_whole() {
    on_devices(is_fast, |queue| {
        let bytes = Buffer::<u8>::zeros(5 << 30);
        match queue.parallel_for(2, kernel!(|i| bytes[(i << 32) + 16] = 7 + i as u8)) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => skip(&error.to_string()),
            submitted => {
                submitted?.released().wait()?;
                let around = |at: usize| bytes.slice(at - 1..=at + 1)?.to_vec();
                assert_eq!([around(16)?, around((1 << 32) + 16)?], [[0, 7, 0], [0, 8, 0]]);
            }
        }
        Ok(())
    });
}
