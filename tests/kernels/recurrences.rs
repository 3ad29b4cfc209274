//! Floats that a loop carries, whose steps a driver's optimiser is tempted to reorder.

use syclone::prelude::*;

/// So few items that a CPU driver runs them one at a time, and vectorises their loops instead.
const ROUNDS: [u32; 3] = [5, 70, 333];

macro_rules! recurrences {
    ($ty:ident, |$x:ident, $fixed:ident, $varying:ident, $k:ident| $($test:ident: $step:expr;)*) => {$(
        #[test]
        #[allow(unused_variables, reason = "each step takes what it needs")]
        #[allow(clippy::assign_op_pattern, reason = "not every step has that form")]
        fn $test() {
            same_as_rust!(ROUNDS, |rounds: u32| {
                let (mut $x, $fixed): ($ty, $ty) = (0.3, 1.0 + 0.0001 * rounds as $ty);
                for $k in 0..rounds {
                    let $varying = $fixed + 0.0007 * $k as $ty;
                    $x = $step;
                }
                $x
            });
        }
    )*};
}

recurrences! { f64, |x, fixed, varying, k|
    a_sum: x + varying;
    a_sum_of_one_term: x + fixed;
    a_difference: x - varying;
    an_alternating_difference: varying - x;
    a_sum_and_a_difference: x + varying - fixed;
    a_product: x * varying;
    a_power: x * fixed;
    a_fused_sum: varying.mul_add(fixed, x);
    a_polynomial: x.mul_add(fixed, varying);
    a_quotient: x / varying;
    a_quotient_by_one_divisor: x / fixed;
    a_quotient_by_a_constant: x / 1.1;
    an_alternating_quotient: varying / x;
    two_quotients: x / varying / fixed;
    a_product_and_a_quotient: x * varying / fixed;
    a_quotient_and_a_product: x / varying * fixed;
    a_quotient_and_a_sum: x / varying + fixed;
    a_sum_of_quotients: x + varying / fixed;
    a_sum_of_some: if k % 3 == 0 { x + varying } else { x };
    a_product_of_some: if k % 3 == 0 { x * varying } else { x };
    a_quotient_of_some: if k % 3 == 0 { x / varying } else { x };
}

recurrences! { f32, |x, fixed, varying, k|
    a_single_sum: x + varying;
    a_single_difference: x - varying;
    a_single_product: x * varying;
    a_single_fused_sum: varying.mul_add(fixed, x);
}

#[test]
fn a_quotient_in_memory() {
    same_as_rust!(ROUNDS, |rounds: u32| {
        let (mut values, mut left) = ([0.3f64; 3], rounds);
        while left > 0 {
            values[rounds as usize % 3] /= 1.0 + 0.0001 * left as f64;
            left -= 1;
        }
        values
    });
}
