//! The methods that give std's bits.

use syclone::prelude::*;

use crate::function::Function;
use crate::reference::is_same;
use crate::support::on_devices;
use crate::{inputs, is_exact, may_flush};

macro_rules! same_as_std {
    ($test:ident, $float:ident) => {
        same_as_std! { $test, $float, |x, y, n|
            x % y, x.div_euclid(y), x.rem_euclid(y), x.midpoint(y), x.copysign(y), x.powi(n),
            x.round(), x.round_ties_even(), x.trunc(), x.floor(), x.ceil(), x.fract(), x.recip(),
            x.signum(), x.abs(), x.sqrt(), x.mul_add(y, x), x.to_degrees(), x.to_radians(),
            x.is_nan() as u8 as $float, x.is_finite() as u8 as $float,
            x.is_infinite() as u8 as $float, x.is_normal() as u8 as $float
        }
    };
    ($test:ident, $float:ident, |$x:ident, $y:ident, $n:ident| $($value:expr),*) => {
        #[test]
        fn $test() {
            const NAMES: &[&str] = &[$(stringify!($value)),*];
            type Results = [$float; NAMES.len()];

            #[device]
            fn evaluate($x: $float, $y: $float, $n: i32) -> Results {
                [$($value),*]
            }

            let halves = (-40..40).map(|half| [half as $float * 0.5, 1.5]).collect();
            let samples = inputs::samples(Function::Hypot, 4000);
            let pairs: Vec<[$float; 2]> = [inputs::special_pairs(true), halves, samples].concat();
            let mut rng = fastrand::Rng::with_seed(1);
            let powers: Vec<_> = (0..pairs.len())
                .map(|i| [i32::MIN, i32::MAX, rng.i32(..) >> rng.u8(..32), rng.i32(-9..10), rng.i32(-200..200)][i % 5])
                .collect();
            let (inputs, exponents) = (Buffer::from_vec(pairs.clone()), Buffer::from_vec(powers.clone()));
            on_devices(is_exact::<$float>, |queue| {
                let results = Buffer::<Results>::zeros(pairs.len());
                let kernel = kernel!(|i| results[i] = evaluate(inputs[i][0], inputs[i][1], exponents[i]));
                queue.parallel_for(pairs.len(), kernel)?;
                for ((results, &[x, y]), &n) in results.to_vec()?.iter().zip(&pairs).zip(&powers) {
                    for ((&result, expected), name) in results.iter().zip(evaluate(x, y, n)).zip(NAMES) {
                        assert!(
                            is_same(result, expected) || may_flush(queue, &[x, y, expected]),
                            "{name} is {result:?}, not {expected:?}, for x = {x:?}, y = {y:?}, n = {n}"
                        );
                    }
                }
                Ok(())
            });
        }
    };
}

same_as_std!(exact_f32_methods_give_the_bits_of_std, f32);
same_as_std!(exact_f64_methods_give_the_bits_of_std, f64);
