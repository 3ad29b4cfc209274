//! `num_complex::Complex`, against that crate's own results.

use num_complex::{Complex, Complex32, Complex64};
use syclone::ops::Sum;
use syclone::prelude::*;

use crate::oracle::{map, pairs};
use crate::support::on_each_device;

#[test]
fn arithmetic_gives_the_same_bits() {
    let parts = pairs(&[0.0, -0.0, 0.3, -7.1, f32::INFINITY]);
    let numbers: Vec<_> = parts.into_iter().map(|[re, im]| Complex::new(re, im)).collect();
    same_as_rust!(pairs(&numbers), |[a, b]: [Complex32; 2]| {
        let (x, mut updated) = (b.im, [a; 8]);
        updated[0] += b;
        updated[1] -= b;
        updated[2] *= b;
        updated[3] /= b;
        updated[4] += x;
        updated[5] -= x;
        updated[6] *= x;
        updated[7] /= x;
        let flags = [a == b, a.is_nan(), a.is_finite(), a.is_infinite()].map(f32::from);
        [
            [a + b, a - b, a * b, a / b, a + x, a - x, a * x, a / x],
            [x + a, x - a, 2.5 * a, x / a, -a, a.conj(), a.inv(), a.scale(x).unscale(3.0)],
            updated,
            [
                a.powu(6),
                a.powi(b.re.clamp(-7.0, 5.0) as i32),
                [a, b].iter().map(|z| z * z).sum(),
                [a, b].into_iter().product(),
                Complex::new(a.norm_sqr(), a.l1_norm()) * Complex::i(),
                Complex::from(x) + Complex32::I + Complex32::default(),
                Complex { re: flags[0], im: flags[1] },
                Complex::new(flags[2], flags[3]),
            ],
        ]
    });
}

#[test]
fn functions_are_close_and_agree_on_special_values() {
    macro_rules! both {
        ($closure:expr) => {
            ($closure, kernel!($closure))
        };
    }
    let (rust, kernel) = both!(|z: Complex64| {
        let (radius, angle) = z.to_polar();
        [
            [z.sqrt(), z.exp(), z.ln(), z.powf(1.7), z.powc(Complex::new(0.5, 1.0)), z.sin()],
            [
                z.cos(),
                z.sinh(),
                z.cosh(),
                Complex::cis(z.re),
                Complex::from_polar(radius, angle / 3.0),
                Complex::new(z.norm(), z.arg()),
            ],
        ]
    });
    let parts = pairs(&[0.0, -0.0, 0.3, -2.1, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let inputs: Vec<_> = parts.into_iter().map(|[re, im]| Complex::new(re, im)).collect();
    let is_close = |got: f64, wanted: f64| {
        format!("{got:?}") == format!("{wanted:?}")
            || (wanted.is_normal() && (got / wanted - 1.0).abs() < 1e-13)
    };
    on_each_device(|queue| {
        for (z, results) in inputs.iter().zip(map(queue, &inputs, &kernel)?) {
            for (got, wanted) in results.iter().flatten().zip(rust(*z).iter().flatten()) {
                let agrees = is_close(got.re, wanted.re) && is_close(got.im, wanted.im);
                assert!(agrees, "{got:?} is not {wanted:?}, for {z:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn it_is_an_element_a_capture_and_a_sum() {
    on_each_device(|queue| {
        let values = Buffer::from_fn(8, |i| Complex::new(i as f32, 1.0));
        let (turn, total) = (Complex::new(0.0, 2.0), Buffer::<Complex32>::zeros(1));
        queue.submit(|cgh| {
            let (values, total) = (values.read_write(cgh), total.reduce(cgh, Sum));
            let rotate = kernel!(|it: NdItem<1>| {
                let i = it.global_linear_id();
                values[i] *= turn;
                total.combine(it.group().reduce(values[i], Sum));
            });
            cgh.parallel_for(NdRange::new(8, 4), rotate);
        })?;
        assert_eq!(values.to_vec()?[3], Complex::new(-2.0, 6.0));
        assert_eq!(total.to_vec()?, [Complex::new(-64.0, 224.0)]);
        Ok(())
    });
}

#[test]
fn methods_take_their_receivers_as_the_real_ones_do() {
    same_as_rust!([Complex32::new(3.0, -4.0)], |z: Complex32| {
        let (once, twice) = (&z, &&z);
        [
            [
                once.conj(),
                once.inv(),
                once.scale(2.0),
                once.unscale(2.0),
                once.powu(2),
                once.powi(-2),
            ],
            [
                twice.conj(),
                Complex::conj(once),
                once.norm_sqr().into(),
                once.l1_norm().into(),
                f32::from(once.is_nan()).into(),
                f32::from(twice.is_finite()).into(),
            ],
        ]
    });
}
