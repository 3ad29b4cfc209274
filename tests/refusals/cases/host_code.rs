use syclone::prelude::*;

fn on_host(x: f32) -> f32 {
    x
}

#[derive(Clone, Copy, PartialEq, DeviceType)]
pub struct Point(f32);

impl Point {
    fn length(self) -> f32 {
        self.0
    }
}

impl std::ops::Add for Point {
    type Output = Self;

    fn add(self, _: Self) -> Self {
        self
    }
}

pub fn calls(queue: &Queue, x: &Buffer<f32>, p: Point) {
    let _ = queue.parallel_for(4, kernel!(|i| {
        x[i] = on_host(x[i]); //~ mark it `#[device]`, or call it before the kernel
        x[i] = p.length(); //~ a kernel cannot call this method of `Point`
        x[i] = Point::length(p); //~ a kernel cannot call this method of `Point`
        x[i] = (p + p).0; //~ mark its `impl` with `#[device]`
        x[i] = (p == p) as u8 as f32; //~ put `#[device]` above the derive
        x[i] = std::process::id() as f32; //~ it is host code
    }));
}

#[device]
pub trait Sized2 {
    fn size(&self) -> u32 {
        1
    }
}

impl Sized2 for Point {} //~ impl_must_be_marked_device

#[device]
impl std::ops::Mul for Point {
    type Output = Self;

    fn mul(self, _: Self) -> Self {
        self
    }
}

impl std::ops::Mul<f32> for Point {
    type Output = Self;

    fn mul(self, _: f32) -> Self {
        self
    }
}

#[device]
pub fn scaled(p: Point) -> Point {
    p * 2f32 //~ mark its `impl` with `#[device]`
}

const STEP: fn(f32) -> f32 = on_host;

pub fn pointers_and_closures(queue: &Queue, x: &Buffer<f32>) {
    let outside = |v: f32| v + 1.0;
    let _ = queue.parallel_for(4, kernel!(|i| {
        x[i] = outside(x[i]); //~ a closure from outside has to be a `kernel!`
        x[i] = STEP(x[i]); //~ cannot call a function pointer
        x[i] = x[i].next_up(); //~ lists the methods of std that are built in
    }));
}
