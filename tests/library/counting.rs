//! Compaction and histograms.

use syclone::ErrorKind;
use syclone::algorithms::{compact, histogram};
use syclone::prelude::*;

use crate::support::on_each_device;
use crate::{LENGTHS, words};

#[test]
fn compaction_keeps_the_order_and_leaves_the_rest_alone() {
    on_each_device(|queue| {
        for (length, limit) in LENGTHS.into_iter().flat_map(|n| [0, 3, 128, 256].map(|it| (n, it)))
        {
            let values = Vec::from_iter(words(length).map(|word| word as u32));
            let (input, output) =
                (Buffer::from_vec(values.clone()), Buffer::from_vec(vec![7; length]));
            let count = Buffer::from_vec(vec![99]);
            compact(queue, &input, &output, &count, kernel!(|v| v >> 24 < limit))?;
            let mut kept = Vec::from_iter(values.into_iter().filter(|v| v >> 24 < limit));
            assert_eq!(count.to_vec()?, [kept.len()]);
            kept.resize(length, 7);
            assert!(output.to_vec()? == kept, "length {length}, limit {limit}");
        }
        Ok(())
    });
}

#[test]
fn compaction_refuses_a_short_output_and_a_long_count() {
    on_each_device(|queue| {
        for (room, counts) in [(3, 1), (4, 2)] {
            let (input, output) = (Buffer::<u32>::zeros(4), Buffer::zeros(room));
            let outcome =
                compact(queue, &input, &output, &Buffer::zeros(counts), kernel!(|v| v > 0));
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument);
        }
        Ok(())
    });
}

#[test]
fn a_histogram_replaces_the_counts_with_few_bins_or_many() {
    on_each_device(|queue| {
        for (length, bins) in [(0, 0), (0, 3), (1, 1), (20_011, 7), (40_003, 300), (9000, 5000)] {
            let values = Vec::from_iter(words(length).map(|word| word as u32));
            let (input, counts) =
                (Buffer::from_vec(values.clone()), Buffer::from_vec(vec![9u32; bins]));
            histogram(queue, &input, &counts, kernel!(|v| v as usize % bins))?;
            let mut expected = vec![0; bins];
            values.iter().for_each(|&v| expected[v as usize % bins] += 1);
            assert_eq!(counts.to_vec()?, expected, "length {length}");
        }
        Ok(())
    });
}

#[test]
fn a_bin_past_the_end_is_a_kernel_panic() {
    on_each_device(|queue| {
        let (input, counts) = (Buffer::from_vec(vec![0u8, 4]), Buffer::<u32>::zeros(4));
        let error = histogram(queue, &input, &counts, kernel!(|v| v as usize))?.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::KernelPanic);
        assert!(error.to_string().contains("the len is 4 but the index is 4"), "{error}");
        Ok(())
    });
}
