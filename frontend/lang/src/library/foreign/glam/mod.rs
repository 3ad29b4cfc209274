//! glam's vectors, quaternions and matrices.
//!
//! Each function rounds in the steps that glam's does on x86-64, where its four-wide types pair their parts
//! as SSE2 suits.

mod floats;
mod matrices;
mod quaternions;
mod vectors;

use glam::{
    DVec2, DVec3, IVec2, IVec3, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4,
};
use syclone_macros::device;

/// The traits that hold the stand-ins.
pub(crate) mod stand_ins {
    pub use super::floats::*;
    pub use super::matrices::*;
    pub use super::quaternions::*;
    pub use super::vectors::*;
}

macro_rules! layouts {
    ($($name:ident { $($field:ident)*: $part:ty })*) => {$(
        #[device(unsafe(foreign))]
        struct $name {
            $($field: $part,)*
        }

        #[device(foreign)]
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                $(self.$field == other.$field)&&*
            }
        }
    )*};
}

// glam documents each as these parts in this order, in a `repr(C)` struct or in one SIMD register.
layouts! {
    Vec2 { x y: f32 }
    Vec3 { x y z: f32 }
    Vec3A { x y z: f32 }
    Vec4 { x y z w: f32 }
    DVec2 { x y: f64 }
    DVec3 { x y z: f64 }
    IVec2 { x y: i32 }
    IVec3 { x y z: i32 }
    UVec2 { x y: u32 }
    UVec3 { x y z: u32 }
    Quat { x y z w: f32 }
    Mat2 { x_axis y_axis: Vec2 }
    Mat3 { x_axis y_axis z_axis: Vec3 }
    Mat4 { x_axis y_axis z_axis w_axis: Vec4 }
}

/// Operators, each as its trait, its operands and its result. With a trait after a `/`, it assigns too.
macro_rules! operators {
    ($($op:ident $method:ident $(/ $assign:ident $update:ident)?
        |$a:ident: $left:ty, $b:ident: $right:ty| -> $result:ty $body:block)*) => {$(
        #[device(foreign)]
        impl $op<$right> for $left {
            fn $method(self, $b: $right) -> $result {
                let $a = self;
                $body
            }
        }

        super::operators!(@assign $($assign $update)? |$a: $left, $b: $right| $body);
    )*};
    (@assign |$a:ident: $left:ty, $b:ident: $right:ty| $body:block) => {};
    (@assign $assign:ident $update:ident |$a:ident: $left:ty, $b:ident: $right:ty| $body:block) => {
        #[device(foreign)]
        impl $assign<$right> for $left {
            fn $update(&mut self, $b: $right) {
                let $a = *self;
                *self = $body;
            }
        }
    };
}

use operators;
