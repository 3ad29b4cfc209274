//! Built as cargo builds a dependency, with no lints. It prints what `submit` says of each kernel.

use syclone::prelude::*;

#[device]
trait Area {
    fn area(&self) -> f32;

    fn doubled(&self) -> f32 {
        2.0 * self.area()
    }
}

#[derive(Clone, Copy, DeviceType)]
struct Square(f32);

#[device]
impl Area for Square {
    fn area(&self) -> f32 {
        self.0 * self.0
    }
}

impl Square {
    fn area(&self) -> f32 {
        0.0
    }

    fn doubled(&self) -> f32 {
        0.0
    }
}

fn main() {
    let queue = Queue::on(&syclone::Device::select("check").unwrap()).unwrap();
    let (out, square) = (Buffer::<f32>::zeros(1), Square(3.0));
    for kernel in [kernel!(|| out[0] = square.area()), kernel!(|| out[0] = square.doubled())] {
        println!("{}", queue.single_task(kernel).unwrap_err());
    }
}
