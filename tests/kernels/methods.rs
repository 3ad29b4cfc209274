//! The methods of numbers, at the edges of their types.

use syclone::prelude::*;

use crate::oracle::pairs;

macro_rules! integers {
    ($($test:ident: $ty:ident, |$a:ident, $b:ident| $own:expr;)*) => {$(
        #[test]
        fn $test() {
            let edges = [0, 1, 2, 3, 7, 100, $ty::MAX / 2, $ty::MAX - 1, $ty::MAX, $ty::MIN, $ty::MIN + 1, !0, !4];
            same_as_rust!(pairs(&edges), |[$a, $b]: [$ty; 2]| {
                let (a, b, amount) = ($a, $b, $b as u32);
                let divides = a.checked_div(b).is_some();
                let flagged = |(value, overflowed): ($ty, bool)| value ^ overflowed as $ty;
                let own: [$ty; 4] = $own;
                [
                    [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg()],
                    [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.midpoint(b)],
                    [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_neg()].map(|v| v.unwrap_or(42)),
                    [
                        a.checked_div(b), a.checked_rem(b),
                        a.checked_shl(amount), a.checked_shr(amount),
                    ].map(|v| v.unwrap_or(42)),
                    [flagged(a.overflowing_add(b)), flagged(a.overflowing_sub(b)), flagged(a.overflowing_mul(b)), a.abs_diff(b) as $ty],
                    [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros()].map(|count| count as $ty),
                    [a.leading_ones() as $ty, a.trailing_ones() as $ty, a.max(1).ilog2() as $ty, a.max(0).isqrt()],
                    [a.rotate_left(amount), a.rotate_right(amount), a.swap_bytes(), a.reverse_bits()],
                    [a.min(b), a.max(b), a.clamp(2, 100), a.wrapping_pow(amount % 70)],
                    if divides { [a.div_euclid(b), a.rem_euclid(b), a / b, a % b] } else { [0; 4] },
                    [
                        a.wrapping_div(b | 1), a.wrapping_rem(b | 1),
                        a.cmp(&b) as $ty, $ty::from_be_bytes(a.to_le_bytes()),
                    ],
                    [
                        a.checked_pow(amount % 9).unwrap_or(42), a.saturating_pow(amount),
                        flagged(a.overflowing_pow(7)), a.max(1).ilog10() as $ty,
                    ],
                    own,
                ]
            });
        }
    )*};
}

integers! {
    of_u8: u8, |a, b| [a.div_ceil(b | 1), (a / 2).next_power_of_two(), a.is_power_of_two() as u8, a.is_multiple_of(b) as u8];
    of_i16: i16, |a, b| [a.wrapping_abs(), a.signum(), b.saturating_abs(), b.saturating_neg()];
    of_u32: u32, |a, b| {
        let delta = b.cast_signed();
        [
            a.wrapping_add_signed(delta), a.saturating_add_signed(delta),
            a.checked_add_signed(delta).unwrap_or(5), (a / 2).next_multiple_of(b % 9 + 1),
        ]
    };
    of_i64: i64, |a, b| [a.unsigned_abs() as i64, a.is_negative().into(), i64::from(b.is_positive()), b.checked_abs().unwrap_or(3)];
}

macro_rules! floats {
    ($($test:ident: $ty:ident;)*) => {$(
        #[test]
        fn $test() {
            let edges = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -7.3, 1e20, $ty::MAX, $ty::MIN_POSITIVE / 8.0, $ty::INFINITY, $ty::NAN];
            let is_moderate = |x: $ty| !(x.is_subnormal() || x.recip().is_subnormal());
            let counts = |device: &Device, [a, b]: [$ty; 2]| {
                crate::support::keeps_denormals(device) || is_moderate(a) && is_moderate(b)
            };
            same_as_rust!(pairs(&edges), where counts, |[a, b]: [$ty; 2]| {
                let flags = [
                    a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(),
                    a.is_sign_negative(), a.total_cmp(&b).is_lt(),
                ];
                let order = a.partial_cmp(&b).map_or(9, |order| order as i32);
                [
                    [a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract()],
                    [a.abs(), a.signum(), a.copysign(b), a.recip(), a.sqrt(), a.clamp(-1.0, 2.0)],
                    [a % b, a.rem_euclid(b), a.div_euclid(b), a.to_degrees(), a.to_radians(), a.midpoint(b)],
                    [a.powi(2), $ty::from_bits(a.to_bits() ^ 1), order as $ty, -a, a / b, $ty::from(b as i16)],
                    flags.map(|flag| flag as u8 as $ty),
                ]
            });
        }
    )*};
}

floats! {
    of_f32: f32;
    of_f64: f64;
}

#[test]
fn of_options_and_results() {
    same_as_rust!([0u32, 1, 5, 8], |x: u32| {
        let half = x.is_multiple_of(2).then(|| x.isqrt() * 2);
        let parsed: Result<u32, u8> = if x > 4 { Ok(x) } else { Err(3) };
        [
            half.map_or_else(|| x + 9, |v| v * 3) + half.or_else(|| x.checked_sub(2)).unwrap_or(0),
            half.zip(parsed.ok()).map_or(0, |(a, b)| a + b) + half.ok_or(1u8).unwrap_or(20),
            {
                let mut slot = half;
                slot.take().unwrap_or(5) + slot.unwrap_or(70)
            },
            half.map(|v| v + 1).unwrap_or(99),
            half.and_then(|v| v.checked_sub(1)).unwrap_or_else(|| x + 50),
            half.filter(|v| *v > 0).or(x.checked_add(7)).unwrap(),
            half.is_some_and(|v| v > 1) as u32 + 2 * half.is_none_or(|v| v > 1) as u32,
            parsed.ok().is_none() as u32 + parsed.unwrap_or(1),
            (half == Some(4)) as u32 + std::cmp::max(x, 3),
            (x > 0).then_some(x).map_or(0, u32::count_ones),
        ]
    });
}

#[test]
#[expect(clippy::unnecessary_fallible_conversions, reason = "generic code has them")]
fn checked_conversions_and_defaults() {
    same_as_rust!([i64::MIN, -129, -1, 0, 200, 256, 1 << 40], |x: i64| {
        let narrow: Result<u32, _> = x.try_into();
        [
            u8::try_from(x).unwrap_or(9).into(),
            i8::try_from(x).unwrap_or_default().into(),
            u64::try_from(x).is_ok() as i64 + 2 * i64::try_from(x as u64).is_err() as i64,
            if let Ok(fits) = narrow { u64::try_from(fits).unwrap() as i64 } else { -1 },
            x.checked_neg().unwrap_or_default(),
            x.cmp(&0).reverse().then(x.count_ones().cmp(&1)) as i64,
        ]
    });
}

#[test]
#[expect(clippy::unnecessary_sort_by, reason = "it is under test")]
fn arrays_sort_and_keep_ties_in_order() {
    same_as_rust!([[3, -1, 4, 1, -3], [5, 4, 3, 2, 1]], |v: [i32; 5]| {
        let (mut plain, mut by_size) = (v, [0; 5]);
        plain.sort_unstable();
        by_size.copy_from_slice(&v);
        by_size.sort_by(|a, b| (b * b).cmp(&(a * a)));
        let count = (0..v[0]).step_by(2).len() + [v, plain].iter().flatten().count();
        [plain, by_size, [count as i32; 5]]
    });
}

#[test]
fn an_option_of_a_reference_is_built_and_compared() {
    same_as_rust!([1, 9], |x: u32| {
        let values = [x, 7, 3];
        let first = if x == 1 { values.first() } else { None };
        let mut best = None;
        for value in &values {
            if best.is_none_or(|best| value > best) {
                best = Some(value);
            }
        }
        [first.map_or(0, |first| *first), *best.unwrap(), (first == Some(&1)).into()]
    });
}

#[test]
fn empty_and_nested_arrays_are_generated() {
    same_as_rust!([0, 11], |x: usize| {
        let none: [usize; 0] = std::array::from_fn(|at| at + x);
        let mut calls = 0;
        let grid: [[usize; 20]; 20] = std::array::from_fn(|row| {
            calls += 1;
            std::array::from_fn(|column| calls * row + column)
        });
        [none.map(|value| value + 1).iter().map(|value| value * x).sum(), grid[x][x + 1], calls]
    });
}

#[test]
fn the_least_integer_stays_negative_when_it_is_negated() {
    let inputs = [i32::MIN, -1, 0, i32::MAX];
    same_as_rust!(inputs, |x: i32| x.wrapping_neg() >> 31);
    same_as_rust!(inputs, |x: i32| x.saturating_mul(-1));
    same_as_rust!(inputs, |x: i32| (-1i32).checked_mul(x).unwrap_or(42));
    same_as_rust!(inputs, |x: i32| if (!x).wrapping_add(1) < 0 { -1 } else { 0 });
    same_as_rust!(inputs, |x: i32| (!x).wrapping_add(1) >> 30 >> 1);
    same_as_rust!(inputs, |x: i32| (i64::from(!x.wrapping_sub(1)) >> 32) as i32);
    same_as_rust!([i8::MIN, 5], |x: i8| x.wrapping_mul(-1) >> 3 >> 4);
    same_as_rust!([i64::MIN, 5], |x: i64| x.wrapping_sub(x.wrapping_mul(2)) >> 60 >> 3);
}
