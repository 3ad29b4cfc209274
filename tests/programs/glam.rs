//! Our stand-ins for glam's functions, against glam itself.

#[path = "../support/mod.rs"]
mod support;

use glam::{DVec3, IVec2, Mat2, Mat3, Mat4, Quat, UVec3, Vec2, Vec3, Vec3A, Vec4};
use syclone::ops::Sum;
use syclone::prelude::*;

/// Three vectors whose parts are far from any round number.
type Input = [Vec4; 3];

fn inputs() -> Vec<Input> {
    let part = |at: usize| ((at * at * 7919 % 4001) as f32 - 2000.3) / 617.0;
    let vector = |at: usize| Vec4::from_array(std::array::from_fn(|own| part(4 * at + own)));
    (0..32).map(|at| std::array::from_fn(|own| vector(3 * at + own))).collect()
}

/// Elsewhere, glam adds the parts of its four-wide types in other orders.
const HAS_OUR_ORDER: bool = cfg!(all(target_arch = "x86_64", not(target_feature = "fma")));

/// `is_exact` says that the closure calls no elementary function.
fn compare<const N: usize>(
    is_exact: bool,
    rust: impl Fn(Input) -> [Vec4; N],
    f: Kernel<'static, Input, [Vec4; N]>,
) {
    support::on_each_device(|queue| {
        let (from, to) = (Buffer::from_vec(inputs()), Buffer::zeros(32));
        queue.parallel_for(32, kernel!(|i| to[i] = f.call(from[i])))?;
        let is_exact = is_exact && HAS_OUR_ORDER && queue.device().info().exact_f32_division;
        for (input, got) in inputs().into_iter().zip(to.to_vec()?) {
            for (at, (got, wanted)) in got.into_iter().zip(rust(input)).enumerate() {
                let most = if is_exact { 0.0 } else { 1e-4 * wanted.abs().max_element().max(1.0) };
                assert!(
                    got.abs_diff_eq(wanted, most),
                    "result {at}: {got} and not {wanted}, for {input:?}"
                );
            }
        }
        Ok(())
    });
}

macro_rules! same_as_glam {
    ($is_exact:expr, $closure:expr) => {
        compare($is_exact, $closure, kernel!($closure))
    };
}

/// Each test has a vector type, how to make one of a `Vec4`, and how to make a `Vec4` of it.
macro_rules! vectors {
    ($($test:ident: $vector:ident, $narrow:expr, $widen:expr;)*) => {$(
        #[test]
        fn $test() {
            same_as_glam!(true, |input: Input| {
                let [a, b, c]: [$vector; 3] = input.map($narrow);
                let (unit, mut changed) = (b.normalize(), a);
                changed *= 2.0;
                changed -= b / c;
                changed[1] = c[0];
                let all = [
                    a + b * c - 1.5 / -a,
                    changed,
                    unit,
                    a.min(b).max(c) + a.clamp($vector::NEG_ONE, $vector::splat(0.5)),
                    a.floor() + b.ceil() * c.round() + a.trunc() * b.fract(),
                    a.abs().sqrt().copysign(b).recip() * c.signum() + a.saturate(),
                    a.lerp(b, 0.3).mul_add(b, c).midpoint(a),
                    a.reflect(unit) + a.normalize().refract(unit, 1.3),
                    a.project_onto(b) - c.reject_from(b).clamp_length_max(1.5),
                    $vector::ZERO.normalize_or(a) + b.normalize_or_zero() + $vector::default(),
                    [a, b, c].iter().sum::<$vector>().map(|part| part * part),
                    $vector::splat(a.dot(b) + a.distance(c) * b.length_recip()),
                    $vector::splat(a.min_element() + b.max_element() * c.element_sum() + a.element_product()),
                    $vector::from_slice(&a.to_array()) * (a == b || a.is_finite() && !b.is_nan()) as u8 as f32,
                ];
                all.map($widen)
            });
        }
    )*};
}

vectors! {
    vec2: Vec2, |v| v.truncate().truncate(), |v| v.extend(0.0).extend(0.0);
    vec3: Vec3, |v| v.truncate(), |v| v.extend(0.0);
    vec3a: Vec3A, |v| v.truncate().into(), |v| v.extend(0.0);
    vec4: Vec4, |v| v, |v| v;
}

#[test]
fn quaternions_and_matrices() {
    same_as_glam!(true, |[a, b, c]: Input| {
        let (p, q, v) =
            (Quat::from_vec4(a).normalize(), Quat::from_vec4(b).normalize(), c.truncate());
        let m = Mat3::from_cols(a.truncate(), b.truncate(), v.cross(Vec3::ONE));
        let placed = Mat4::from_scale_rotation_translation(v, p, b.truncate());
        let (full, flat) =
            (Mat4::from_cols(a, b, c, a * b), Mat2::from_cols(v.truncate(), Vec2::new(a.x, b.y)));
        [
            (p * q.inverse()).to_array().into(),
            (-p + q * 0.5).to_array().into(),
            p.lerp(q, 0.3).to_array().into(),
            (p * v).extend(p.dot(q)),
            (m.inverse() * v).extend(m.determinant()),
            (Mat3::from_quat(q) * m.transpose()).row(1).extend(flat.determinant()),
            (full * placed - 2.0 * Mat4::from_translation(v)).col(3),
            full.transpose() * c,
            (placed.transform_point3(v) + placed.transform_vector3(v)).extend(0.0),
            full.project_point3(v).extend((flat * flat * Vec2::ONE).perp().rotate(v.truncate()).x),
        ]
    });
}

#[test]
fn turns_and_elementary_functions() {
    same_as_glam!(false, |[a, b, _]: Input| {
        let v = b.truncate();
        let turn =
            Quat::from_rotation_x(a.x) * Quat::from_rotation_y(a.y) * Quat::from_rotation_z(a.z);
        let matrix =
            Mat3::from_rotation_x(a.x) * Mat3::from_rotation_y(a.y) * Mat3::from_rotation_z(a.z);
        [
            (turn * Quat::from_scaled_axis(v)).to_array().into(),
            (matrix * v).extend((Mat2::from_angle(a.w) * v.truncate()).y),
            a.exp() + a.abs().ln() + b.sin() * b.cos() + b.abs().powf(a.x),
        ]
    });
}

#[test]
fn other_parts_and_a_reduction() {
    support::on_each_device(|queue| {
        let (cells, total) =
            (Buffer::from_fn(100, |i| UVec3::new(i as u32, 2, 0)), Buffer::<Vec3>::zeros(1));
        queue.submit(|cgh| {
            let total = total.reduce(cgh, Sum);
            cgh.parallel_for(
                100,
                kernel!(|i| {
                    let step = IVec2::new(-1, 3).abs().as_vec2().as_ivec2();
                    total.combine((cells[i] * 2 + UVec3::Z * step.dot(step) as u32).as_vec3());
                }),
            );
        })?;
        assert_eq!(total.to_vec()?, [Vec3::new(9900.0, 400.0, 1000.0)]);
        if queue.device().info().f64 {
            let point = Buffer::from_vec(vec![DVec3::new(0.0, 3.0, 4.0)]);
            queue
                .single_task(kernel!(|| point[0] = point[0].cross(DVec3::X) * point[0].length()))?;
            assert_eq!(point.to_vec()?, [DVec3::new(0.0, 20.0, -15.0)]);
        }
        Ok(())
    });
}
