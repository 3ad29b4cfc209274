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

const ONE: f64 = 1.0;
const ZERO: f64 = 0.0;

// Steps that are plain sums or products once an optimiser has dropped what does nothing.
recurrences! { f64, |x, fixed, varying, k|
    a_sum_with_no_damping: (x + varying) * ONE;
    a_sum_with_no_decay: ONE * x + varying;
    a_sum_over_one: (x + varying) / ONE;
    a_sum_negated_twice: (x * -ONE - varying) * -ONE;
    a_product_less_nothing: x * varying - ZERO;
    a_product_of_nothing_more: (x + -ZERO) * varying;
    a_fused_sum_with_no_decay: x.mul_add(ONE, varying);
    a_fused_sum_with_no_weight: varying.mul_add(ONE, x);
    a_fused_product: x.mul_add(varying, -ZERO);
    a_sum_with_no_floor: (x + varying).max(f64::NEG_INFINITY);
    a_sum_with_no_ceiling: (x + varying).min(f64::NAN);
    a_sum_with_its_own_sign: (x + varying).copysign(x + varying);
    a_sum_with_its_sign_flipped_twice: f64::from_bits((-(x + varying)).to_bits() ^ 1 << 63);
    a_sum_with_its_bytes_swapped: f64::from_bits((x + varying).to_bits().swap_bytes().swap_bytes());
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

#[derive(Clone, Copy, DeviceType)]
enum Total {
    Single(f32),
    Double(f64),
}

#[test]
fn a_sum_in_an_enum_beside_a_wider_payload() {
    same_as_rust!(ROUNDS, |rounds: u32| {
        let mut total = if rounds == 5 { Total::Double(0.3) } else { Total::Single(0.3) };
        for k in 0..rounds {
            total = match total {
                Total::Single(x) => Total::Single(x + (1.0 + 0.0007 * k as f32)),
                Total::Double(x) => Total::Double(x + (1.0 + 0.0007 * k as f64)),
            };
        }
        match total {
            Total::Single(x) => x as f64,
            Total::Double(x) => x,
        }
    });
}

#[test]
fn a_sum_in_the_bits_of_a_wider_integer() {
    same_as_rust!(ROUNDS, |rounds: u32| {
        let (mut low, mut high) = (0.3f32.to_bits() as u64, (0.3f32.to_bits() as u64) << 32);
        for k in 0..rounds {
            let step = 1.0 + 0.0007 * k as f32;
            low = (f32::from_bits(low as u32) + step).to_bits() as u64;
        }
        for k in 0..rounds {
            let step = 1.0 + 0.0007 * k as f32;
            high = ((f32::from_bits((high >> 32) as u32) + step).to_bits() as u64) << 32;
        }
        [low, high]
    });
}

#[test]
fn a_sum_in_a_wider_float() {
    same_as_rust!(ROUNDS, |rounds: u32| {
        let mut total = 0.3f32 as f64;
        for k in 0..rounds {
            total = (total as f32 + (1.0 + 0.0007 * k as f32)) as f64;
        }
        total
    });
}
