use syclone::prelude::*;

pub fn run(queue: &Queue, x: &Buffer<f32>, y: &Buffer<u32>) {
    let _ = queue.parallel_for(4, kernel!(|i| {
        let doubled = x[i] * 2.0;
        y[i] = doubled;
    }));
}
