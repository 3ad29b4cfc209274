//! The library's algorithms that have tuned peers.

use syclone::algorithms;
use syclone::prelude::*;

use super::{filling, matrix};
use crate::problems::mix;
use crate::{Prepared, Result};

/// Each run copies the keys first, as the peer's does.
pub fn sort(queue: &Queue) -> Result<Prepared> {
    let input = Buffer::from_fn(1 << 24, |i| mix(i, 1));
    filling(queue, Buffer::<u32>::zeros(input.len()), move |queue, keys| {
        queue.copy(&input, keys)?;
        algorithms::sort(queue, keys)
    })
}

pub fn matmul(queue: &Queue) -> Result<Prepared> {
    let (a, b) = (matrix(1024, 1024, 1), matrix(1024, 1024, 2));
    filling(queue, Buffer::zeros([1024; 2]), move |queue, c| algorithms::matmul(queue, &a, &b, c))
}
