//! `Quat`.

use glam::{Quat, Vec3, Vec3A, Vec4};
use syclone_macros::device;

#[device]
fn parts(q: Quat) -> Vec4 {
    Vec4::new(q.x, q.y, q.z, q.w)
}

/// The turn by `angle` about the axis at that position.
#[device]
fn about(axis: usize, angle: f32) -> Quat {
    let mut parts = Vec4::ZERO;
    (parts[axis], parts.w) = (0.5 * angle).sin_cos();
    Quat::from_vec4(parts)
}

#[device(foreign)]
impl Quat {
    fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Self {
        let mut q = Self::IDENTITY;
        (q.x, q.y, q.z, q.w) = (x, y, z, w);
        q
    }

    fn from_vec4(v: Vec4) -> Self {
        Self::from_xyzw(v.x, v.y, v.z, v.w)
    }

    fn from_array(parts: [f32; 4]) -> Self {
        Self::from_vec4(parts.into())
    }

    fn to_array(&self) -> [f32; 4] {
        parts(*self).into()
    }

    fn xyz(self) -> Vec3 {
        parts(self).truncate()
    }

    fn from_axis_angle(axis: Vec3, angle: f32) -> Self {
        let (sin, cos) = (0.5 * angle).sin_cos();
        Self::from_vec4((sin * axis).extend(cos))
    }

    fn from_scaled_axis(turn: Vec3) -> Self {
        match turn.length() {
            0.0 => Self::IDENTITY,
            angle => Self::from_axis_angle(turn / angle, angle),
        }
    }

    fn from_rotation_x(angle: f32) -> Self {
        about(0, angle)
    }

    fn from_rotation_y(angle: f32) -> Self {
        about(1, angle)
    }

    fn from_rotation_z(angle: f32) -> Self {
        about(2, angle)
    }

    fn conjugate(self) -> Self {
        Self::from_vec4((-self.xyz()).extend(self.w))
    }

    fn inverse(self) -> Self {
        self.conjugate()
    }

    fn dot(self, other: Self) -> f32 {
        parts(self).dot(parts(other))
    }

    fn length_squared(self) -> f32 {
        self.dot(self)
    }

    fn length(self) -> f32 {
        parts(self).length()
    }

    fn normalize(self) -> Self {
        Self::from_vec4(parts(self).normalize())
    }

    /// It goes the shorter way round.
    fn lerp(self, end: Self, share: f32) -> Self {
        let end = if self.dot(end).is_sign_negative() { -parts(end) } else { parts(end) };
        Self::from_vec4(parts(self).lerp(end, share).normalize())
    }

    fn mul_vec3(self, v: Vec3) -> Vec3 {
        let (axis, w) = (self.xyz(), self.w);
        let along = (w * w - axis.length_squared()) * v + 2.0 * v.dot(axis) * axis;
        along + 2.0 * w * axis.cross(v)
    }

    fn mul_quat(self, b: Self) -> Self {
        let a = self;
        let first = a.x * Vec4::new(b.w, -b.z, b.y, -b.x) + a.w * parts(b);
        let second = a.z * Vec4::new(-b.y, b.x, b.w, -b.z) + a.y * Vec4::new(b.z, b.w, -b.x, -b.y);
        Self::from_vec4(first + second)
    }
}

super::operators! {
    Mul mul / MulAssign mul_assign |a: Quat, b: Quat| -> Quat { a.mul_quat(b) }
    Mul mul |q: Quat, v: Vec3| -> Vec3 { q.mul_vec3(v) }
    Mul mul |q: Quat, v: Vec3A| -> Vec3A { q.mul_vec3(v.into()).into() }
    Mul mul |q: Quat, scale: f32| -> Quat { Quat::from_vec4(parts(q) * scale) }
    Add add |a: Quat, b: Quat| -> Quat { Quat::from_vec4(parts(a) + parts(b)) }
    Sub sub |a: Quat, b: Quat| -> Quat { Quat::from_vec4(parts(a) - parts(b)) }
}

#[device(foreign)]
impl Neg for Quat {
    fn neg(self) -> Self {
        Self::from_vec4(-parts(self))
    }
}

#[device(foreign)]
impl Default for Quat {
    fn default() -> Self {
        Self::IDENTITY
    }
}
