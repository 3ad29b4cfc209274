//! Less common methods of std, and less common kinds of helper.

use syclone::prelude::*;

use crate::oracle::{assert_mentions, pairs, refusal};

#[test]
fn integers() {
    same_as_rust!(pairs(&[0, 1, 31, 32, 0x8000_0000, u32::MAX]), |[a, b]: [u32; 2]| {
        let (signed, flags) = (a as i32, |(value, flag): (u32, bool)| value ^ (flag as u32) << 7);
        [
            u32::from_be(a) ^ b.to_le(),
            a.unbounded_shl(b) ^ signed.unbounded_shr(b) as u32,
            flags(a.carrying_add(b, a > b)) ^ flags(a.borrowing_sub(b, a >= b)).rotate_left(9),
            flags(a.overflowing_neg())
                ^ flags(a.overflowing_shl(b))
                ^ flags(a.overflowing_add_signed(b as i32)),
            signed.saturating_add_unsigned(b) as u32
                ^ signed.checked_sub_unsigned(b).unwrap_or(3) as u32,
            a.checked_next_power_of_two().unwrap_or(3) ^ b.checked_ilog2().unwrap_or(99),
            signed.saturating_div(b as i32 | 1) as u32,
        ]
    });
}

#[test]
fn wide_integers() {
    same_as_rust!(pairs(&[0, 77, 1 << 64, u128::MAX - 5]), |[a, b]: [u128; 2]| {
        let counts = a.leading_zeros() + 200 * a.trailing_zeros() + 40_000 * b.count_ones();
        [
            counts as u128,
            a.rotate_left(b as u32) ^ (b as i128).rotate_right(3) as u128,
            u128::from_be_bytes(a.to_le_bytes()) ^ b.swap_bytes() >> 1,
            a.checked_add(b).unwrap_or(1) ^ a.overflowing_sub(b).0,
            (a as i128).unsigned_abs() ^ (b % 1000).pow(9),
        ]
    });
}

#[test]
fn ascii() {
    same_as_rust!(Vec::from_iter(0..=255), |byte: u8| {
        let letter = byte as char;
        let tests = [
            byte.is_ascii(),
            byte.is_ascii_hexdigit(),
            letter.is_ascii_alphanumeric(),
            byte.is_ascii_whitespace(),
        ];
        let cases = [byte.to_ascii_lowercase(), letter.to_ascii_uppercase() as u8];
        [cases[0], cases[1], tests.iter().fold(0, |all, &it| 2 * all + it as u8)]
    });
}

#[test]
#[expect(clippy::unnecessary_lazy_evaluations, reason = "it is what is tested")]
fn options_and_results() {
    same_as_rust!(pairs(&[0, 3]), |[a, b]: [u32; 2]| {
        let (mut first, mut second) = (a.checked_sub(1), b.checked_sub(1));
        let both = first.xor(second).or(Some(first.and(second)).flatten());
        *first.get_or_insert_with(|| 20) += 1;
        second.as_mut().into_iter().for_each(|value| *value += 5);
        let old = second.replace(8);
        let result = old.ok_or_else(|| a + 1).and_then(|it| if it > a { Ok(it) } else { Err(0) });
        [
            both.unwrap_or(9),
            *first.as_ref().unwrap(),
            result.map_err(|it| it + 50).unwrap_or_else(|it| it),
        ]
    });
}

#[device]
fn byte_sum(bytes: impl AsRef<[u8]>) -> u8 {
    bytes.as_ref().iter().sum()
}

#[test]
fn slices_of_arrays() {
    same_as_rust!([0, 3, 7], |len: usize| {
        let (mut bytes, mut rows) = ([1, 2, 3, 4, 5, 6, 7], [[0; 2]; 2]);
        let (pairs, rest) = bytes[..len].as_chunks_mut::<2>();
        pairs.iter_mut().for_each(|pair| pair.swap(0, 1));
        rest.fill_with(|| 9);
        if let Ok::<&mut [u8; 3], _>(three) = (&mut bytes[..len]).try_into() {
            three[0] += 10;
        }
        let first = bytes[..len].first_chunk::<4>().map_or(0, |four| u32::from_le_bytes(*four));
        rows.as_flattened_mut().swap_with_slice(&mut bytes[3..]);
        [first, byte_sum(bytes).into(), byte_sum(&rows[1][..]).into(), rows[0].is_sorted().into()]
    });
}

#[device]
fn evens(limit: u32) -> impl Iterator<Item = u32> {
    (0..limit).map(move |half| 2 * half + limit)
}

#[device]
fn give_up() -> ! {
    panic!("no")
}

/// # Safety
/// `at` is an index of `values`.
#[device]
unsafe fn peek(values: &[u32], at: usize) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { *values.get_unchecked(at) }
}

#[device]
fn conditional(x: u32) -> u32 {
    #[cfg(any())]
    let x = missing(x);
    #[cfg(test)]
    {
        x + 1
    }
    #[cfg(not(test))]
    {
        x
    }
}

#[device]
fn first_of(values: &mut [u32]) -> &mut u32 {
    &mut values[0]
}

#[test]
fn helpers_of_every_kind() {
    same_as_rust!([0, 1], |x: u32| {
        first_of(&mut [x, 2]);
        #[cfg(any())]
        give_up();
        // SAFETY: it is 0 or 1.
        let peeked = if x < 2 { unsafe { peek(&[5, 6], x as usize) } } else { give_up() };
        [evens(x + 2).sum(), peeked, conditional(x), <usize as Scalar>::cast(x) as u32]
    });
}

#[test]
fn a_sort_cannot_count_its_comparisons() {
    let text = refusal(kernel!(|| {
        let mut count = 0;
        [2u32, 1].sort_by_key(|value| {
            count += 1;
            *value
        });
    }));
    assert_mentions(&text, &["std calls it in another order"]);
}

#[derive(Clone, Copy, DeviceType)]
#[expect(non_camel_case_types, reason = "it is what is tested")]
struct u32x2([u32; 2]);

#[test]
fn a_constructor_in_lower_case_and_a_volatile_read() {
    same_as_rust!([1, 5], |x: u32| {
        let pair = u32x2([x, 2]);
        // SAFETY: it is a reference.
        unsafe { std::ptr::read_volatile(&(pair.0[0] + pair.0[1])) }
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Conditional {
    first: u32,
    second: u32,
}

#[device]
fn partly_conditional(x: u32) -> u32 {
    let both = Conditional {
        #[cfg(not(test))]
        first: missing(),
        #[cfg(test)]
        first: x,
        second: match x {
            #[cfg(not(test))]
            1 => missing(),
            #[cfg(test)]
            5 => 7,
            _ => 0,
        },
    };
    10 * both.first + both.second
}

#[test]
fn conditional_fields_and_arms() {
    same_as_rust!([1, 5], |x: u32| partly_conditional(x));
}

#[test]
fn an_unsafe_call_coerces_its_arguments() {
    same_as_rust!([0, 1], |x: u32| {
        let mut pair = [x, 2];
        let borrowed = &mut pair;
        // SAFETY: a pair has that index.
        unsafe { peek(borrowed, 1) + peek(borrowed, 0) }
    });
}
