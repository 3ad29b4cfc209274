#![allow(warnings)]

use syclone::prelude::*;

#[derive(Clone, Copy, DeviceType)]
pub struct Square(f32);

#[derive(Clone, Copy, DeviceType)]
pub struct Honest(f32);

#[device]
pub trait Shape<Unit> {
    fn required(&self) -> f32;

    fn default(&self) -> f32 {
        1.0
    }

    fn generic<T: Scalar>(&self, by: T) -> f32 {
        f32::cast(by)
    }

    fn borrowing(&self) -> f32 {
        1.0
    }
}

#[device]
impl Shape<u8> for Square {
    fn required(&self) -> f32 {
        1.0
    }
}

#[device]
pub trait Blanket {
    fn blanket(&self) -> f32;

    fn next_up(self) -> f32;

    #[deprecated]
    fn old(&self) -> f32 {
        1.0
    }
}

#[device]
impl<T: Copy> Blanket for T {
    fn blanket(&self) -> f32 {
        1.0
    }

    fn next_up(self) -> f32 {
        1.0
    }
}

#[device]
impl Square {
    fn inherent(&self) -> f32 {
        1.0
    }
}

impl Square {
    fn required(&self) -> f32 {
        2.0
    }

    fn default(&self) -> f32 {
        2.0
    }

    fn generic<T>(&self, _: T) -> f32 {
        2.0
    }

    fn blanket(&self) -> f32 {
        2.0
    }

    #[deprecated]
    fn old(&self) -> f32 {
        2.0
    }
}

pub trait ByValue: Sized {
    fn borrowing(self) -> f32 {
        2.0
    }

    fn inherent(self) -> f32 {
        2.0
    }
}

impl ByValue for Square {}

pub fn in_a_kernel(queue: &Queue, y: &Buffer<f32>, square: Square, honest: Honest) {
    let _ = queue.single_task(kernel!(|| {
        y[0] = square.required(); //~ a plain method named `required` hides the `#[device]` one
        y[0] = square.default(); //~ named `default` hides
        y[0] = square.generic(1u8); //~ named `generic` hides
        y[0] = square.blanket(); //~ named `blanket` hides
        y[0] = square.borrowing(); //~ named `borrowing` hides
        y[0] = square.inherent(); //~ named `inherent` hides
        y[0] = square.old(); //~ named `old` hides
        y[0] = honest.old();
        y[0] = y[0].next_up(); //~ named `next_up` hides
        y[0] = square.generic(honest.blanket()); //~ named `generic` hides
        y[0] = (&square).inherent() + (&square).borrowing() + Blanket::blanket(&square);
    }));
}

#[device]
pub fn in_a_helper(square: Square, generic: impl Shape<u8> + ByValue) -> f32 {
    square.blanket() //~ named `blanket` hides
        + generic.required()
        + generic.borrowing() //~ named `borrowing` hides
}

macro_rules! in_a_local_macro {
    ($shape:ident) => {
        kernel!(|| $shape.blanket()) //~ named `blanket` hides
    };
}

pub fn in_macros(square: Square, honest: Honest) -> [Kernel<'static, (), f32>; 3] {
    [
        in_a_local_macro!(square),
        other_crate::blanket_of!(square), //~ named `blanket` hides
        other_crate::blanket_of!(honest),
    ]
}

other_crate::helper_for!(Square); //~ named `blanket` hides
