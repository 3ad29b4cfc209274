use syclone::prelude::*;

#[derive(Clone, Copy, DeviceType)]
pub struct Point {
    x: f32,
}

#[device]
impl Point {
    fn new(x: f32) -> Self {
        Self { x }
    }

    fn scaled(self, by: f32) -> f32 {
        self.x * by
    }
}

#[device]
fn square(v: f32) -> f32 {
    v * v
}

#[device]
pub mod helpers {
    use super::*;

    pub fn calls(p: Point, v: f32, n: u32) {
        square(n); //~ expected `f32`, found `u32`
        square(v, v); //~ takes 1 argument
        sqare(v); //~ cannot find value `sqare`
        Point::new(n); //~ expected `f32`, found `u32`
        p.scaled(n); //~ expected `f32`, found `u32`
        p.scaled(); //~ takes 1 argument
        v.max(n); //~ expected `f32`, found `u32`
        v.sqr(); //~ no method named `sqr`
        Pont { x: v }; //~ cannot find struct
    }

    pub fn results(n: u32) -> f32 {
        if n > 0 {
            return n; //~ expected `f32` because of return type
        }
        n + 1 //~ expected `f32` because of return type
    }
}

#[device]
pub mod slices {
    pub trait First {
        fn head(&self) -> f32;
    }

    impl First for [f32] { //~ implement this for a reference to the slice
        fn head(&self) -> f32 {
            self[0]
        }
    }
}

pub fn kernels(queue: &Queue, y: &Buffer<f32>, p: Point) {
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = y[i].sqr())); //~ no method named `sqr`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = rot(y[i]))); //~ cannot find value `rot`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = y[i].mul(2.0))); //~ no method named `mul`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = square(unknown))); //~ cannot find value `unknown`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = UNKNOWN * 2.0)); //~ cannot find value `UNKNOWN`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = square(y[i], 1.0))); //~ takes 1 argument
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = p.scaled(i))); //~ expected `f32`, found `usize`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = i.count_ones())); //~ expected `f32`, found `u32`
    let _ = queue.parallel_for(4, kernel!(|i| y[i] = i * 2)); //~ expected `f32`, found `usize`
}
