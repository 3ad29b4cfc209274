use syclone::prelude::*;

pub fn write_through_read(queue: &Queue, x: &Buffer<f32>) {
    let _ = queue.submit(|cgh| {
        let x = x.read(cgh);
        cgh.parallel_for(4, kernel!(|i| {
            x[i] = 1.0; //~ make the accessor with `.write(cgh)` or `.read_write(cgh)`
        }));
        cgh.parallel_for(4, kernel!(|i| {
            x[i] += 1.0; //~ cannot write through an accessor
        }));
    });
}

#[device]
pub fn write_through_load(x: impl Load<f32>) {
    x[0] = 1.0; //~ a helper takes `impl Store`
}

pub fn plain_write_to_atomics(queue: &Queue, x: &Buffer<u32>) {
    let _ = queue.submit(|cgh| {
        let x = x.atomic(cgh);
        cgh.parallel_for(4, kernel!(|i| {
            x[i] = Default::default(); //~ atomic memory is changed by methods
        }));
    });
}
