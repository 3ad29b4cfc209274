//! The functions that are within a bound of the true value.

use std::sync::OnceLock;

use syclone::Backend;
use syclone::prelude::*;

use crate::function::Function::{self, *};
use crate::reference::{Format, is_same};
use crate::support::{self, on_devices};
use crate::{inputs, is_exact, may_flush};

/// `check` runs std's functions, whose errors are not ours.
fn runs_library<T: Format>(device: &Device) -> bool {
    is_exact::<T>(device) && device.backend() != Backend::Check
}

/// Every result is within its bound, and the same on each device.
fn assert_accurate<T: Format>(functions: &[Function], inputs: impl Fn(Function) -> Vec<[T; 2]>) {
    let cases = functions.iter().map(|&function| (function, inputs(function), OnceLock::new()));
    let cases: Vec<_> = cases.collect();
    on_devices(runs_library::<T>, |queue| {
        for (function, inputs, judged) in &cases {
            // With `?`, an `f32` function that needed `f64` would pass for a skip.
            let (name, results) = (function.name(), function.run(queue, inputs).unwrap());
            let judged = judged.get_or_init(|| {
                for (&[x, y], &result) in inputs.iter().zip(&results) {
                    let truth = T::truth(*function, x, y);
                    let (error, near) = (truth.error(result), truth.near);
                    assert!(
                        error <= function.bound() || may_flush(queue, &[x, y, T::cast(near)]),
                        "{name}({x:?}, {y:?}) is {result:?}, {error} ULP from about {near:?}"
                    );
                }
                results.clone()
            });
            for ((input, &result), &first) in inputs.iter().zip(&results).zip(judged) {
                assert!(
                    is_same(result, first) || may_flush(queue, &[input[0], input[1], first]),
                    "{name}{input:?} is {result:?}, but {first:?} on the first device"
                );
            }
        }
        Ok(())
    });
}

/// One launch takes both kinds, since some drivers take seconds to compile a function.
fn special_values_and_samples<T: Format>(function: Function, samples: usize) -> Vec<[T; 2]> {
    [inputs::special_pairs(function.is_binary()), inputs::samples(function, samples)].concat()
}

#[test]
fn f32_results_are_accurate_and_the_same_on_each_device() {
    assert_accurate::<f32>(Function::ALL, |function| special_values_and_samples(function, 4000));
}

#[test]
fn f64_results_are_accurate_and_the_same_on_each_device() {
    assert_accurate::<f64>(Function::ALL, |function| special_values_and_samples(function, 500));
}

#[test]
fn angles_of_every_size_are_reduced() {
    fn angles<T: Format>(hardest: &[f64]) -> Vec<[T; 2]> {
        let sizes = (0..T::MAX_EXP).map(|exponent| 1.234_567_890_123_456_7 * 2f64.powi(exponent));
        sizes.chain(hardest.iter().copied()).map(|x| [T::cast(x), T::ONE]).collect()
    }
    // The floats nearest to a multiple of π/2.
    let single = [16_367_173.0 * 2f64.powi(72), 252.898_208_618_164_06];
    let double = [6_381_956_970_095_103.0 * 2f64.powi(797), 45.553_093_477_052];
    assert_accurate::<f32>(&[Sin, Cos, Tan], |_| angles(&single));
    assert_accurate::<f64>(&[Sin, Cos, Tan], |_| angles(&double));
}

fn assert_exact_where_representable<T: Format>() {
    let mut cases = vec![(Exp, 0.0, 0.0, 1.0), (Cos, 0.0, 0.0, 1.0), (Cosh, 0.0, 0.0, 1.0)];
    let (mut power, mut exponent) =
        (f64::cast(T::with_bits(1)), f64::from(3 - T::MAX_EXP - T::DIGITS));
    while T::cast(power).is_finite() {
        cases.extend([
            (Exp2, exponent, 0.0, power),
            (Log2, power, 0.0, exponent),
            (Powf, 2.0, exponent, power),
        ]);
        (power, exponent) = (power * 2.0, exponent + 1.0);
    }
    for base in (2..200).map(f64::from) {
        let (mut power, mut exponent) = (base, 1.0);
        while power < 2f64.powi(T::DIGITS) {
            cases.extend([(Powf, base, exponent, power), (Log, power, base, exponent)]);
            cases.extend((base == 10.0).then_some((Log10, power, 0.0, exponent)));
            (power, exponent) = (power * base, exponent + 1.0);
        }
        cases.extend([(Cbrt, -base * base * base, 0.0, -base), (Powf, base * base, 0.5, base)]);
        cases.push((Hypot, 3.0 * base, 4.0 * base, 5.0 * base));
    }
    on_devices(runs_library::<T>, |queue| {
        for &function in Function::ALL {
            let cases = || cases.iter().filter(|case| case.0 == function);
            let inputs: Vec<_> = cases().map(|&(_, x, y, _)| [x, y].map(T::cast)).collect();
            for (result, (_, x, y, exact)) in function.run(queue, &inputs)?.into_iter().zip(cases())
            {
                if !may_flush(queue, &[*x, *exact].map(T::cast)) {
                    assert_eq!(result, T::cast(*exact), "{function:?}({x:?}, {y:?})");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn whole_powers_roots_and_logarithms_are_exact() {
    assert_exact_where_representable::<f32>();
    assert_exact_where_representable::<f64>();
}

fn assert_erf_is_native<T: Format>() {
    let inputs = [inputs::special_pairs::<T>(false), inputs::samples(Erf, 1000)].concat();
    on_devices(is_exact::<T>, |queue| {
        for (result, [x, _]) in Erf.run(queue, &inputs)?.into_iter().zip(&inputs) {
            let is_right = is_same(result, x.erf()) || may_flush(queue, &[*x]);
            assert!(is_right, "erf({x:?}) is {result:?}, not {:?}", x.erf());
        }
        Ok(())
    });
}

#[test]
fn erf_is_the_same_outside_kernels() {
    assert_erf_is_native::<f32>();
    assert_erf_is_native::<f64>();
}

/// It asks for no denormals and no exact division.
#[test]
fn ordinary_arguments_are_accurate_under_fast_math_on_devices_without_estimates() {
    let x = Buffer::from_fn(1000, |i| 0.01 + i as f32 * 0.037);
    on_devices(
        |device| !matches!(device.backend(), Backend::Cuda | Backend::Vulkan),
        |queue| {
            let results = Buffer::<[f32; 4]>::zeros(x.len());
            queue.parallel_for(
                x.len(),
                kernel!(fast_math, |i| {
                    let (sin, cos) = x[i].sin_cos();
                    results[i] = [x[i].exp(), x[i].ln(), sin, cos];
                }),
            )?;
            for (results, x) in results.to_vec()?.into_iter().zip(x.to_vec()?) {
                for (result, function) in results.into_iter().zip([Exp, Ln, Sin, Cos]) {
                    let error = f32::truth(function, x, x).error(result);
                    assert!(error <= function.bound(), "{function:?}({x}) is {error} ULP off");
                }
            }
            Ok(())
        },
    );
}

/// Some devices lack `f64`, and a kernel that can fail costs more to launch on a GPU.
#[test]
fn f32_functions_use_no_f64_and_add_no_checks() {
    if support::child_role().is_some() {
        let queue = Queue::on(&Device::select("host").unwrap()).unwrap();
        Exp.run(&queue, &[[1f32; 2]]).unwrap();
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut child = support::child("dump");
    support::succeed(child.env("SYCLONE_DUMP", folder.path()).env_remove("ONEAPI_DEVICE_SELECTOR"));
    let mut paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.extension() == Some("ir".as_ref())).unwrap();
    let code = std::fs::read_to_string(path).unwrap();
    assert!(code.contains(": f32") && !code.contains(": f64"));
    assert_eq!(code.matches(" check ").count(), 2, "only the two buffers' indices are checked");
}
