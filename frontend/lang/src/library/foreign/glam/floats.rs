//! What vectors of floats have besides.

use glam::{DVec2, DVec3, Vec2, Vec3, Vec3A, Vec4};
use syclone_macros::device;

macro_rules! part_by_part {
    ($name:ident $parts:tt: $($method:ident)*) => {$(part_by_part!(@one $name $parts $method);)*};
    (@one $name:ident [$($c:ident)*] $method:ident) => {
        #[device(foreign)]
        impl $name {
            fn $method(self) -> Self {
                Self::new($(self.$c.$method()),*)
            }
        }
    };
}

/// Each vector has its parts, and how it is scaled to a length of one.
macro_rules! floats {
    ($($name:ident: $part:ident [$($c:ident)*] |$v:ident| $unit:expr;)*) => {$(
        part_by_part!($name [$($c)*]: floor ceil round trunc recip sqrt exp ln sin cos);

        #[device(foreign)]
        impl $name {
            fn length(self) -> $part {
                self.length_squared().sqrt()
            }

            fn length_recip(self) -> $part {
                self.length().recip()
            }

            fn distance(self, other: Self) -> $part {
                (self - other).length()
            }

            fn distance_squared(self, other: Self) -> $part {
                (self - other).length_squared()
            }

            fn normalize(self) -> Self {
                let $v = self;
                $unit
            }

            fn try_normalize(self) -> Option<Self> {
                let scale = self.length_recip();
                (0.0 < scale && scale < $part::INFINITY).then_some(self * scale)
            }

            fn normalize_or(self, otherwise: Self) -> Self {
                self.try_normalize().unwrap_or(otherwise)
            }

            fn normalize_or_zero(self) -> Self {
                self.normalize_or(Self::ZERO)
            }

            fn clamp_length_max(self, most: $part) -> Self {
                if self.length_squared() > most * most { self / self.length() * most } else { self }
            }

            fn fract(self) -> Self {
                self - self.trunc()
            }

            fn powf(self, exponent: $part) -> Self {
                Self::new($(self.$c.powf(exponent)),*)
            }

            fn copysign(self, signs: Self) -> Self {
                Self::new($(self.$c.copysign(signs.$c)),*)
            }

            fn mul_add(self, factor: Self, term: Self) -> Self {
                Self::new($(self.$c.mul_add(factor.$c, term.$c)),*)
            }

            fn saturate(self) -> Self {
                self.clamp(Self::ZERO, Self::ONE)
            }

            fn lerp(self, end: Self, share: $part) -> Self {
                (1.0 - share) * self + share * end
            }

            fn midpoint(self, other: Self) -> Self {
                0.5 * (self + other)
            }

            fn project_onto(self, line: Self) -> Self {
                self.dot(line) / line.length_squared() * line
            }

            fn reject_from(self, line: Self) -> Self {
                self - self.project_onto(line)
            }

            fn reflect(self, normal: Self) -> Self {
                self - normal * (self.dot(normal) * 2.0)
            }

            /// Zero stands for total reflection.
            fn refract(self, normal: Self, ratio: $part) -> Self {
                let cos = self.dot(normal);
                match 1.0 - ratio * ratio * (1.0 - cos * cos) {
                    square @ 0.0.. => self * ratio - normal * (ratio * cos + square.sqrt()),
                    _ => Self::ZERO,
                }
            }

            fn is_finite(self) -> bool {
                $(self.$c.is_finite())&&*
            }

            fn is_nan(self) -> bool {
                $(self.$c.is_nan())||*
            }

            fn abs_diff_eq(self, other: Self, most: $part) -> bool {
                $((self.$c - other.$c).abs() <= most)&&*
            }
        }
    )*};
}

floats! {
    Vec2: f32 [x y] |v| v * v.length_recip();
    DVec2: f64 [x y] |v| v * v.length_recip();
    Vec3: f32 [x y z] |v| v * v.length_recip();
    DVec3: f64 [x y z] |v| v * v.length_recip();
    Vec3A: f32 [x y z] |v| v / v.length();
    Vec4: f32 [x y z w] |v| v / v.length();
}

#[device(foreign)]
impl Vec2 {
    fn from_angle(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::new(cos, sin)
    }

    fn perp_dot(self, other: Self) -> f32 {
        self.x * other.y - self.y * other.x
    }
}
