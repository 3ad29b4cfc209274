use syclone::prelude::*;

#[device]
pub fn root(x: f32) -> f32 {
    x.sqr()
}

pub fn roots(queue: &Queue, y: &Buffer<f32>) {
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = y[i].sqr()));
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = rot(y[i])));
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = y[i].mul(2.0)));
}
