use syclone::prelude::*;

pub trait Vector {
    fn len(&self) -> usize {
        0
    }

    fn reverse(&mut self) {}
}

impl Vector for [f32; 2] {}

pub trait Number {
    fn round(&self) -> f32 {
        0.0
    }

    fn div_ceil(&self, _: i32) -> i32 {
        0
    }

    fn signum(&self) -> u8 {
        0
    }
}

impl<T: Scalar> Number for T {}

pub fn on_arrays(queue: &Queue, y: &Buffer<usize>, pair: [f32; 2], triple: [f32; 3]) {
    let _ = queue.single_task(kernel!(|| {
        y[0] = pair.len(); //~ a method of a plain trait hides the built-in one
        let mut copy = pair;
        copy.reverse(); //~ multiple applicable items
        let borrowed = &mut copy;
        y[0] = borrowed.len(); //~ hides the built-in one
        y[0] = triple.len() + y.len();
    }));
}

#[device]
pub fn on_numbers(values: [f32; 3], n: i32, any: impl Scalar) {
    let _ = values.iter().map(|x| x.round()); //~ hides the built-in one
    let _ = values.iter().filter(|x| x.round() > 0.0); //~ hides the built-in one
    let _ = n.div_ceil(2); //~ must_be_marked_device
    let _ = any.signum(); //~ must_be_marked_device
    let _ = values[0].round() + values.iter().map(|x| x.abs()).sum::<f32>();
}
