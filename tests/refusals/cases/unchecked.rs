#![forbid(unsafe_code)]

use syclone::prelude::*;

pub fn unchecked_is_unsafe(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.parallel_for(4, kernel!(unsafe(unchecked), |i| x[i] = 1.0)); //~ `unsafe` block
}
