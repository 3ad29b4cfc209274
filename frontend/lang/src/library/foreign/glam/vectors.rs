//! What all vectors have.

use glam::{DVec2, DVec3, IVec2, IVec3, UVec2, UVec3, Vec2, Vec3, Vec3A, Vec4};
use syclone_macros::device;

use crate::data::Reduction;
use crate::reduce::{Combines, Reduce, ReduceOp};
use crate::{Scalar, ops};

/// As SSE2's `min`, it gives `b` if either is NaN.
#[device]
pub(super) fn least<T: Scalar>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[device]
pub(super) fn greatest<T: Scalar>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

macro_rules! arithmetic {
    ($name:ident $part:ident $parts:tt: $($op:ident $method:ident $assign:ident $update:ident $sign:tt;)*) => {
        $(arithmetic!(@one $name $part $parts $op $method $assign $update $sign);)*
    };
    (@one $name:ident $part:ident [$($c:ident)*] $op:ident $method:ident $assign:ident $update:ident $sign:tt) => {
        super::operators! {
            $op $method / $assign $update |a: $name, b: $name| -> $name { $name::new($(a.$c $sign b.$c),*) }
            $op $method / $assign $update |a: $name, b: $part| -> $name { $name::new($(a.$c $sign b),*) }
            $op $method |a: $part, b: $name| -> $name { $name::new($(a $sign b.$c),*) }
        }
    };
}

/// Each vector has its parts, how a function `f` folds them, and how `dot` adds its products.
macro_rules! vectors {
    ($($name:ident: $part:ident [$($c:ident $at:literal)*; $len:literal] |$f:ident, $v:ident| $fold:expr, $of_products:expr;)*) => {$(
        arithmetic! { $name $part [$($c)*]:
            Add add AddAssign add_assign +;
            Sub sub SubAssign sub_assign -;
            Mul mul MulAssign mul_assign *;
            Div div DivAssign div_assign /;
        }

        #[device(foreign)]
        impl $name {
            fn new($($c: $part),*) -> Self {
                let mut vector = Self::ZERO;
                $(vector.$c = $c;)*
                vector
            }

            fn splat(value: $part) -> Self {
                Self::from_array([value; $len])
            }

            fn from_array(parts: [$part; $len]) -> Self {
                Self::new($(parts[$at]),*)
            }

            fn from_slice(parts: &[$part]) -> Self {
                Self::new($(parts[$at]),*)
            }

            fn to_array(&self) -> [$part; $len] {
                [$(self.$c),*]
            }

            fn map<F: FnMut($part) -> $part>(self, mut change: F) -> Self {
                Self::new($(change(self.$c)),*)
            }

            fn dot(self, other: Self) -> $part {
                let $v = self * other;
                $of_products
            }

            fn length_squared(self) -> $part {
                self.dot(self)
            }

            fn min(self, other: Self) -> Self {
                Self::new($(least(self.$c, other.$c)),*)
            }

            fn max(self, other: Self) -> Self {
                Self::new($(greatest(self.$c, other.$c)),*)
            }

            fn clamp(self, low: Self, high: Self) -> Self {
                self.max(low).min(high)
            }

            fn min_element(self) -> $part {
                let ($f, $v) = (least::<$part>, self);
                $fold
            }

            fn max_element(self) -> $part {
                let ($f, $v) = (greatest::<$part>, self);
                $fold
            }

            fn element_sum(self) -> $part {
                let ($f, $v) = (|a: $part, b: $part| a + b, self);
                $fold
            }

            fn element_product(self) -> $part {
                let ($f, $v) = (|a: $part, b: $part| a * b, self);
                $fold
            }
        }

        #[device(foreign)]
        impl Default for $name {
            fn default() -> Self {
                Self::ZERO
            }
        }

        #[device(foreign)]
        impl From<[$part; $len]> for $name {
            fn from(parts: [$part; $len]) -> Self {
                Self::from_array(parts)
            }
        }

        #[device(foreign)]
        impl From<$name> for [$part; $len] {
            fn from(vector: $name) -> Self {
                vector.to_array()
            }
        }

        #[device(foreign)]
        impl Index<usize> for $name {
            type Output = $part;

            fn index(&self, at: usize) -> &$part {
                match at {
                    $($at => &self.$c,)*
                    _ => panic!("index out of bounds"),
                }
            }
        }

        #[device(foreign)]
        impl IndexMut<usize> for $name {
            fn index_mut(&mut self, at: usize) -> &mut $part {
                match at {
                    $($at => &mut self.$c,)*
                    _ => panic!("index out of bounds"),
                }
            }
        }

        #[device(foreign)]
        impl Sum for $name {
            fn sum(terms: impl Iterator<Item = Self>) -> Self {
                terms.fold(Self::ZERO, |total, term| total + term)
            }
        }

        #[device(foreign)]
        impl Sum<&$name> for $name {
            fn sum(terms: impl Iterator<Item = &Self>) -> Self {
                terms.copied().sum()
            }
        }

        impl Combines<$name> for ops::Sum {}

        impl ReduceOp<$name> for ops::Sum {
            fn identity(&self) -> $name {
                $name::ZERO
            }

            fn combine(&self, a: $name, b: $name) -> $name {
                a + b
            }

            fn to_reduce(&self) -> Reduce<$name> {
                Reduce::built_in(Reduction::Sum, $name::ZERO, crate::kernel!(|a: $name, b: $name| a + b))
            }
        }
    )*};
}

vectors! {
    Vec2: f32 [x 0 y 1; 2] |f, v| f(v.x, v.y), v.element_sum();
    DVec2: f64 [x 0 y 1; 2] |f, v| f(v.x, v.y), v.element_sum();
    IVec2: i32 [x 0 y 1; 2] |f, v| f(v.x, v.y), v.element_sum();
    UVec2: u32 [x 0 y 1; 2] |f, v| f(v.x, v.y), v.element_sum();
    Vec3: f32 [x 0 y 1 z 2; 3] |f, v| f(f(v.x, v.y), v.z), v.element_sum();
    Vec3A: f32 [x 0 y 1 z 2; 3] |f, v| f(f(v.x, v.y), v.z), v.element_sum();
    DVec3: f64 [x 0 y 1 z 2; 3] |f, v| f(f(v.x, v.y), v.z), v.element_sum();
    IVec3: i32 [x 0 y 1 z 2; 3] |f, v| f(f(v.x, v.y), v.z), v.element_sum();
    UVec3: u32 [x 0 y 1 z 2; 3] |f, v| f(f(v.x, v.y), v.z), v.element_sum();
    Vec4: f32 [x 0 y 1 z 2 w 3; 4] |f, v| f(f(v.x, v.y), f(v.z, v.w)), (v.x + v.z) + (v.y + v.w);
}

macro_rules! signed {
    ($($name:ident [$($c:ident)*])*) => {$(
        #[device(foreign)]
        impl Neg for $name {
            fn neg(self) -> Self {
                Self::new($(-self.$c),*)
            }
        }

        #[device(foreign)]
        impl $name {
            fn abs(self) -> Self {
                Self::new($(self.$c.abs()),*)
            }

            fn signum(self) -> Self {
                Self::new($(self.$c.signum()),*)
            }
        }
    )*};
}

signed!(Vec2[x y] DVec2[x y] IVec2[x y] Vec3[x y z] Vec3A[x y z] DVec3[x y z] IVec3[x y z] Vec4[x y z w]);

/// Methods that give a vector, each with its parts.
macro_rules! rearranged {
    ($($name:ident |$v:ident| { $($method:ident($($argument:ident: $ty:ty)?) -> $result:ident($($part:expr),*);)* })*) => {$(
        #[device(foreign)]
        impl $name {$(
            fn $method(self, $($argument: $ty)?) -> $result {
                let $v = self;
                $result::new($($part),*)
            }
        )*}
    )*};
}

rearranged! {
    Vec2 |v| {
        extend(z: f32) -> Vec3(v.x, v.y, z);
        perp() -> Vec2(-v.y, v.x);
        rotate(by: Vec2) -> Vec2(v.x * by.x - v.y * by.y, v.y * by.x + v.x * by.y);
        as_dvec2() -> DVec2(v.x as f64, v.y as f64);
        as_ivec2() -> IVec2(v.x as i32, v.y as i32);
        as_uvec2() -> UVec2(v.x as u32, v.y as u32);
    }
    Vec3 |v| {
        extend(w: f32) -> Vec4(v.x, v.y, v.z, w);
        truncate() -> Vec2(v.x, v.y);
        with_x(x: f32) -> Vec3(x, v.y, v.z);
        with_y(y: f32) -> Vec3(v.x, y, v.z);
        with_z(z: f32) -> Vec3(v.x, v.y, z);
        to_vec3a() -> Vec3A(v.x, v.y, v.z);
        as_dvec3() -> DVec3(v.x as f64, v.y as f64, v.z as f64);
        as_ivec3() -> IVec3(v.x as i32, v.y as i32, v.z as i32);
        as_uvec3() -> UVec3(v.x as u32, v.y as u32, v.z as u32);
    }
    Vec3A |v| {
        extend(w: f32) -> Vec4(v.x, v.y, v.z, w);
        to_vec3() -> Vec3(v.x, v.y, v.z);
    }
    Vec4 |v| { truncate() -> Vec3(v.x, v.y, v.z); }
    DVec2 |v| { as_vec2() -> Vec2(v.x as f32, v.y as f32); }
    IVec2 |v| { as_vec2() -> Vec2(v.x as f32, v.y as f32); }
    UVec2 |v| { as_vec2() -> Vec2(v.x as f32, v.y as f32); }
    DVec3 |v| { as_vec3() -> Vec3(v.x as f32, v.y as f32, v.z as f32); }
    IVec3 |v| { as_vec3() -> Vec3(v.x as f32, v.y as f32, v.z as f32); }
    UVec3 |v| { as_vec3() -> Vec3(v.x as f32, v.y as f32, v.z as f32); }
}

macro_rules! cross_products {
    ($($name:ident)*) => {$(
        #[device(foreign)]
        impl $name {
            fn cross(self, b: Self) -> Self {
                let a = self;
                Self::new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
            }
        }
    )*};
}

cross_products!(Vec3 Vec3A DVec3 IVec3);

#[device(foreign)]
impl From<Vec3> for Vec3A {
    fn from(vector: Vec3) -> Self {
        vector.to_vec3a()
    }
}

#[device(foreign)]
impl From<Vec3A> for Vec3 {
    fn from(vector: Vec3A) -> Self {
        vector.to_vec3()
    }
}
