//! The bounds that hold under `fast_math`, where a device may use its own estimates.

use std::f64::consts::{PI, TAU};

use syclone::prelude::*;

use crate::reference::{Truth, is_same};
use crate::support::on_each_device;

type Pairs = Vec<[f32; 2]>;

/// A `fast_math` kernel that gives `$result` for each pair.
macro_rules! fast {
    (|$x:ident, $y:tt| $result:expr) => {
        |queue: &Queue, inputs: &Pairs| {
            let (inputs, results) = (Buffer::from_vec(inputs.clone()), Buffer::zeros(inputs.len()));
            let each = kernel!(fast_math, |i| {
                let [$x, $y]: [f32; 2] = inputs[i];
                results[i] = $result;
            });
            queue.parallel_for(inputs.len(), each).and_then(|_| results.to_vec())
        }
    };
}

/// `bound` gives the error that is allowed, from the first argument and the true result.
#[track_caller]
fn assert_within(
    inputs: Pairs,
    run: impl Fn(&Queue, &Pairs) -> Result<Vec<f32>, syclone::Error>,
    truth: impl Fn(f64, f64) -> f64,
    bound: impl Fn(f64, f64) -> Bound,
) {
    on_each_device(|queue| {
        for (result, &[x, y]) in run(queue, &inputs)?.into_iter().zip(&inputs) {
            let truth = truth(x.into(), y.into());
            let is_near = match bound(x.into(), truth) {
                Bound::Ulps(most) => Truth::exactly::<f32>(truth).error(result) <= most,
                Bound::Absolute(most) => (f64::from(result) - truth).abs() <= most,
            };
            assert!(is_near, "{x:e} and {y:e} give {result:e}, and not {truth:e}");
        }
        Ok(())
    });
}

enum Bound {
    Ulps(f64),
    Absolute(f64),
}

fn evenly_within(limit: f64) -> Pairs {
    let mut rng = fastrand::Rng::with_seed(1);
    Vec::from_iter((0..4000).map(|_| [((2.0 * rng.f64() - 1.0) * limit) as f32, 0.0]))
}

/// Positive numbers between `2^-limit` and `2^limit`.
fn of_every_size(limit: f64) -> Pairs {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut number = || ((2.0 * rng.f64() - 1.0) * limit).exp2() as f32;
    Vec::from_iter((0..4000).map(|_| [number(), number()]))
}

#[test]
fn quotients_and_roots_are_within_a_few_ulps() {
    let ulps = |most| move |_, _| Bound::Ulps(most);
    assert_within(of_every_size(62.0), fast!(|x, y| -x / y), |x, y| -x / y, ulps(2.5));
    assert_within(of_every_size(125.0), fast!(|x, _| x.recip()), |x, _| x.recip(), ulps(2.5));
    assert_within(of_every_size(126.0), fast!(|x, _| x.sqrt()), |x, _| x.sqrt(), ulps(3.0));
    assert_within(of_every_size(80.0), fast!(|x, y| x / y.sqrt()), |x, y| x / y.sqrt(), ulps(9.0));
}

#[test]
fn the_error_of_exp_grows_with_its_argument() {
    let bound = |x: f64, _| Bound::Ulps(4.0 + 1.25 * x.abs());
    for limit in [1.0, 87.0] {
        assert_within(evenly_within(limit), fast!(|x, _| x.exp()), |x, _| x.exp(), bound);
    }
    let bound = |_, _| Bound::Ulps(4.0);
    assert_within(evenly_within(125.0), fast!(|x, _| x.exp2()), |x, _| x.exp2(), bound);
}

#[test]
fn logarithms_have_an_absolute_error_near_one() {
    let bound = |_, truth: f64| Bound::Absolute(2f64.powi(-21) * truth.abs().max(1.0));
    let inputs = || [0.001, 2.0, 126.0].map(of_every_size).concat();
    assert_within(inputs(), fast!(|x, _| x.ln()), |x, _| x.ln(), bound);
    assert_within(inputs(), fast!(|x, _| x.log2()), |x, _| x.log2(), bound);
    assert_within(inputs(), fast!(|x, _| x.log10()), |x, _| x.log10(), bound);
}

#[test]
fn sines_and_cosines_have_an_absolute_error() {
    let bound = |x: f64, _| Bound::Absolute(2f64.powi(if x.abs() <= TAU { -20 } else { -14 }));
    let inputs = || [TAU, 100.0 * PI].map(evenly_within).concat();
    assert_within(inputs(), fast!(|x, _| x.sin()), |x, _| x.sin(), bound);
    assert_within(inputs(), fast!(|x, _| x.cos()), |x, _| x.cos(), bound);
    assert_within(inputs(), fast!(|x, _| x.sin_cos().0), |x, _| x.sin(), bound);
    assert_within(inputs(), fast!(|x, _| x.sin_cos().1), |x, _| x.cos(), bound);
}

#[test]
fn zeros_infinities_and_nan_are_as_in_std() {
    let inputs = Buffer::from_vec(vec![0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    on_each_device(|queue| {
        let results = Buffer::<[f32; 7]>::zeros(inputs.len());
        let each = kernel!(fast_math, |i| {
            let x = inputs[i];
            results[i] = [3.0 / x, x.sqrt(), 1.0 / x.sqrt(), x.exp(), x.ln(), x.sin(), x.cos()];
        });
        queue.parallel_for(inputs.len(), each)?;
        for (results, x) in results.to_vec()?.into_iter().zip(inputs.to_vec()?) {
            let wanted = [3.0 / x, x.sqrt(), 1.0 / x.sqrt(), x.exp(), x.ln(), x.sin(), x.cos()];
            let are_same = results.into_iter().zip(wanted).all(|(a, b)| is_same(a, b));
            assert!(are_same, "{x} gives {results:?}, and not {wanted:?}");
        }
        Ok(())
    });
}

/// Large kernels call their helpers, and a device chooses inside those too.
#[test]
fn shared_functions_keep_the_bounds() {
    #[device]
    fn wave(x: f32) -> f32 {
        0.5 * (x.sin() + (-x * x).exp())
    }
    #[device]
    fn waves(x: f32) -> f32 {
        wave(wave(wave(wave(wave(wave(x))))))
    }
    let run = fast!(|x, _| waves(waves(waves(waves(waves(waves(x)))))));
    let truth = |x, _| (0..36).fold(x, |x: f64, _| 0.5 * (x.sin() + (-x * x).exp()));
    // Each step shrinks the errors of those before it.
    assert_within(evenly_within(1.0), run, truth, |_, _| Bound::Absolute(2f64.powi(-19)));
}
