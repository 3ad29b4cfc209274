//! `f16` and `bf16` give the bits that `half` gives, but for which NaN they are.

use half::{bf16, f16};
use syclone::prelude::*;

use crate::oracle::map;
use crate::support::on_each_device;

macro_rules! halves {
    ($($module:ident: $half:ident)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn every_value_widens_exactly() {
                let all = Vec::from_iter((0..=u16::MAX).step_by(7).map($half::from_bits));
                same_as_rust!(all, |a: $half| {
                    let tests = [a.is_nan(), a.is_finite(), a.is_infinite(), a.is_sign_negative()];
                    let tests = tests.iter().fold(0, |all, &test| 2 * all + u16::from(test));
                    [a.to_f32(), f32::from(a), tests.into(), (-a).to_bits().into()]
                });
            }

            #[test]
            fn arithmetic_rounds_once() {
                let mut random = fastrand::Rng::with_seed(16);
                let mut number = || $half::from_f32((random.f32() - 0.5) * 2f32.powi(random.i32(-26..18)));
                let mut pairs = Vec::from_iter((0..2000).map(|_| [number(), number()]));
                pairs.extend([[$half::NAN; 2], [$half::ZERO, $half::NEG_ZERO], [$half::MAX; 2]]);
                same_as_rust!(pairs, |[a, b]: [$half; 2]| {
                    let mut c = a;
                    c -= b;
                    let order = u8::from(a < b) + 2 * u8::from([a] == [b]);
                    [a + b, a * b, c, $half::from_f32(a.to_f32() * 1.001), order.into()]
                });
            }

            #[test]
            fn a_buffer_takes_two_bytes_for_each() {
                on_each_device(|queue| {
                    let scale = $half::from_f32(0.5);
                    let halved = map(queue, &[$half::ONE, $half::MAX], &kernel!(|a| a * scale))?;
                    assert_eq!(halved, [scale, $half::MAX * scale]);
                    Ok(())
                });
            }
        }
    )*};
}

halves!(ieee: f16 brain: bf16);
