use syclone::prelude::*;

pub fn escaped_accessor(queue: &Queue, x: &Buffer<f32>) {
    let mut kept = None;
    let _ = queue.submit(|cgh| {
        kept = Some(x.read(cgh)); //~ escapes
    });
    drop(kept);
}

pub fn escaped_kernel(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.submit(|cgh| {
        let x = x.write(cgh);
        let _ = queue.parallel_for(4, kernel!(|i| x[i] = 1.0)); //~ escapes
    });
}

pub fn accessor_of_another_group(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.submit(|outer| {
        let x = x.write(outer);
        let _ = queue.submit(|inner| inner.parallel_for(4, kernel!(|i| x[i] = 1.0))); //~ escapes
    });
}
