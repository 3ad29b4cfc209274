use syclone::prelude::*;

pub fn type_errors(queue: &Queue, x: &Buffer<f32>, grid: &Buffer<u32, 2>) {
    let _ = queue.parallel_for(4, kernel!(|i| {
        let scale: u32 = 2.0; //~ mismatched types
        x[i] = grid[[i, 0]]; //~ expected `f32`, found `u32`
    }));
    let _ = queue.parallel_for(4, kernel!(|i| {
        grid[i] = 1; //~ grid[[row, column]]
    }));
}

pub fn captured_vec(queue: &Queue, x: &Buffer<f32>, weights: Vec<f32>) {
    let _ = queue.parallel_for(4, kernel!(|i| x[i] = weights[i])); //~ only `queue.run` can launch it
}

#[derive(Clone, Copy)]
pub struct Plain(f32);

pub fn captured_struct(queue: &Queue, plain: Plain) {
    let _ = queue.single_task(kernel!(|| {
        let _copy = plain; //~ #[derive(Clone, Copy, DeviceType)]
    }));
}

#[derive(Clone, Copy, DeviceType)]
pub enum Choice {
    Yes,
}

pub fn enum_elements(_: Buffer<f32>) {
    let _ = Buffer::from_vec(vec![Choice::Yes]); //~ a buffer cannot hold `Choice`
}

