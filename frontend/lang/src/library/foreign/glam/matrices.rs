//! `Mat2`, `Mat3` and `Mat4`, which are held by columns.

use glam::{Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec4};
use syclone_macros::device;

macro_rules! matrices {
    ($($name:ident: $vector:ident $apply:ident $compose:ident [$($column:ident $c:ident $at:literal)*];)*) => {$(
        #[device(foreign)]
        impl $name {
            fn from_cols($($column: $vector),*) -> Self {
                let mut matrix = Self::ZERO;
                $(matrix.$column = $column;)*
                matrix
            }

            fn from_diagonal(diagonal: $vector) -> Self {
                let mut matrix = Self::ZERO;
                $(matrix.$column.$c = diagonal.$c;)*
                matrix
            }

            fn col(&self, at: usize) -> $vector {
                match at {
                    $($at => self.$column,)*
                    _ => panic!("index out of bounds"),
                }
            }

            fn row(&self, at: usize) -> $vector {
                $vector::new($(self.$column[at]),*)
            }

            fn transpose(&self) -> Self {
                Self::from_cols($(self.row($at)),*)
            }

            fn $apply(&self, v: $vector) -> $vector {
                // Adding to a negative zero changes nothing.
                $vector::splat(-0.0) $(+ self.$column * v.$c)*
            }

            fn $compose(&self, other: &Self) -> Self {
                Self::from_cols($(self.$apply(other.$column)),*)
            }
        }

        super::operators! {
            Mul mul / MulAssign mul_assign |a: $name, b: $name| -> $name { a.$compose(&b) }
            Mul mul |m: $name, v: $vector| -> $vector { m.$apply(v) }
            Mul mul / MulAssign mul_assign |m: $name, scale: f32| -> $name { $name::from_cols($(m.$column * scale),*) }
            Mul mul |scale: f32, m: $name| -> $name { m * scale }
            Add add / AddAssign add_assign |a: $name, b: $name| -> $name { $name::from_cols($(a.$column + b.$column),*) }
            Sub sub / SubAssign sub_assign |a: $name, b: $name| -> $name { $name::from_cols($(a.$column - b.$column),*) }
        }

        #[device(foreign)]
        impl Default for $name {
            fn default() -> Self {
                Self::IDENTITY
            }
        }
    )*};
}

matrices! {
    Mat2: Vec2 mul_vec2 mul_mat2 [x_axis x 0 y_axis y 1];
    Mat3: Vec3 mul_vec3 mul_mat3 [x_axis x 0 y_axis y 1 z_axis z 2];
    Mat4: Vec4 mul_vec4 mul_mat4 [x_axis x 0 y_axis y 1 z_axis z 2 w_axis w 3];
}

#[device(foreign)]
impl Mat2 {
    fn from_angle(angle: f32) -> Self {
        let first = Vec2::from_angle(angle);
        Self::from_cols(first, first.perp())
    }

    fn determinant(&self) -> f32 {
        self.x_axis.perp_dot(self.y_axis)
    }
}

/// The turn by `angle` that takes the axis at `from` towards the next one.
#[device]
fn turning(from: usize, angle: f32) -> Mat3 {
    let (to, (sin, cos)) = ((from + 1) % 3, angle.sin_cos());
    let mut columns = [Vec3::X, Vec3::Y, Vec3::Z];
    (columns[from][from], columns[from][to], columns[to][from], columns[to][to]) =
        (cos, sin, -sin, cos);
    Mat3::from_cols(columns[0], columns[1], columns[2])
}

#[device(foreign)]
impl Mat3 {
    fn from_rotation_x(angle: f32) -> Self {
        turning(1, angle)
    }

    fn from_rotation_y(angle: f32) -> Self {
        turning(2, angle)
    }

    fn from_rotation_z(angle: f32) -> Self {
        turning(0, angle)
    }

    fn from_quat(q: Quat) -> Self {
        let twice = 2.0 * q.xyz();
        let (by_x, by_y, by_w, zz) = (q.x * twice, q.y * twice, q.w * twice, q.z * twice.z);
        Self::from_cols(
            Vec3::new(1.0 - (by_y.y + zz), by_x.y + by_w.z, by_x.z - by_w.y),
            Vec3::new(by_x.y - by_w.z, 1.0 - (by_x.x + zz), by_y.z + by_w.x),
            Vec3::new(by_x.z + by_w.y, by_y.z - by_w.x, 1.0 - (by_x.x + by_y.y)),
        )
    }

    fn from_mat4(m: Mat4) -> Self {
        Self::from_cols(m.x_axis.truncate(), m.y_axis.truncate(), m.z_axis.truncate())
    }

    fn determinant(&self) -> f32 {
        self.y_axis.cross(self.z_axis).dot(self.x_axis)
    }

    fn inverse(&self) -> Self {
        let (a, b, c) = (self.x_axis, self.y_axis, self.z_axis);
        Self::from_cols(b.cross(c), c.cross(a), a.cross(b)).transpose() * self.determinant().recip()
    }
}

#[device(foreign)]
impl Mat4 {
    fn from_mat3(m: Mat3) -> Self {
        Self::from_cols(m.x_axis.extend(0.0), m.y_axis.extend(0.0), m.z_axis.extend(0.0), Vec4::W)
    }

    fn from_quat(turn: Quat) -> Self {
        Self::from_mat3(Mat3::from_quat(turn))
    }

    fn from_scale(scale: Vec3) -> Self {
        Self::from_diagonal(scale.extend(1.0))
    }

    fn from_translation(shift: Vec3) -> Self {
        Self::from_cols(Vec4::X, Vec4::Y, Vec4::Z, shift.extend(1.0))
    }

    fn from_rotation_translation(turn: Quat, shift: Vec3) -> Self {
        let mut matrix = Self::from_quat(turn);
        matrix.w_axis = shift.extend(1.0);
        matrix
    }

    fn from_scale_rotation_translation(scale: Vec3, turn: Quat, shift: Vec3) -> Self {
        let m = Self::from_rotation_translation(turn, shift);
        Self::from_cols(m.x_axis * scale.x, m.y_axis * scale.y, m.z_axis * scale.z, m.w_axis)
    }

    fn transform_vector3(&self, v: Vec3) -> Vec3 {
        Mat3::from_mat4(*self) * v
    }

    fn transform_point3(&self, point: Vec3) -> Vec3 {
        self.transform_vector3(point) + self.w_axis.truncate()
    }

    fn project_point3(&self, point: Vec3) -> Vec3 {
        let projected = *self * point.extend(1.0);
        projected.truncate() / projected.w
    }
}
