//! Inputs that overlap outputs.

use syclone::ErrorKind;
use syclone::algorithms::{compact, histogram, inclusive_scan, map, reduce, sort_pairs};
use syclone::ops::Sum;
use syclone::prelude::*;

use crate::support::on_each_device;

const LENGTH: usize = 20_011;

fn counting() -> Buffer<u32> {
    Buffer::from_iter(0..LENGTH as u32)
}

#[test]
fn an_input_is_read_as_it_was_before_the_call() {
    on_each_device(|queue| {
        let (data, last) = (counting(), LENGTH as u32 - 1);
        map(queue, &data.slice(..LENGTH - 1)?, &data.slice(1..)?, kernel!(|v| v))?;
        assert!(data.to_vec()?.into_iter().skip(1).eq(0..last));

        let data = counting();
        inclusive_scan(queue, &data.slice(..LENGTH - 1)?, &data.slice(1..)?, Sum)?;
        assert!(data.to_vec()?.into_iter().skip(1).eq((0..last).map(|n| n * (n + 1) / 2)));

        let (data, count) = (counting(), Buffer::zeros(1));
        compact(queue, &data, &data, &count, kernel!(|v| v > 4))?;
        assert!(data.slice(..count.to_vec()?[0])?.to_vec()?.into_iter().eq(5..=last));

        let data = Buffer::from_vec(vec![1u32, 1, 0, 1]);
        histogram(queue, &data, &data.slice(..2)?, kernel!(|v| v as usize))?;
        reduce(queue, &data, &data.slice(3..)?, Sum)?;
        assert_eq!(data.to_vec()?, [1, 3, 0, 5]);
        Ok(())
    });
}

#[test]
fn outputs_that_overlap_are_refused() {
    on_each_device(|queue| {
        let (input, output) = (Buffer::<usize>::zeros(3), Buffer::zeros(3));
        for outcome in [
            compact(queue, &input, &output, &output.slice(2..)?, kernel!(|v| v > 0)),
            sort_pairs(queue, &output.slice(..2)?, &output.slice(1..)?),
        ] {
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument);
        }
        Ok(())
    });
}
