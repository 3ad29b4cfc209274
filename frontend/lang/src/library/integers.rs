//! The integer methods that need a loop.

use syclone_macros::device;

/// `one * base.pow(exponent)`, wrapping. `u32` stands for any integer in the first two.
#[device]
pub(crate) fn power(one: u32, mut base: u32, mut exponent: u32) -> u32 {
    let mut result = one;
    // A constant exponent makes this a short counted loop, which unrolls.
    for _ in 0..32 - exponent.leading_zeros() {
        if exponent & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    result
}

/// The square root, rounded down, found one bit at a time.
#[device]
pub(crate) fn isqrt(value: u64) -> u64 {
    let mut root = 0u64;
    for bit in (0..(65 - value.leading_zeros()) / 2).rev() {
        let larger = root | (1 << bit);
        if larger * larger <= value {
            root = larger;
        }
    }
    root
}

/// As [`power`], and whether it overflowed.
#[device]
pub(crate) fn overflowing_power(one: u32, mut base: u32, mut exponent: u32) -> (u32, bool) {
    let (mut result, mut overflowed) = (one, false);
    while exponent > 0 {
        if exponent & 1 == 1 {
            let (product, wrapped) = result.overflowing_mul(base);
            (result, overflowed) = (product, overflowed | wrapped);
        }
        exponent >>= 1;
        // The last square is not a factor.
        let (square, wrapped) = base.overflowing_mul(base);
        (base, overflowed) = (square, overflowed | (wrapped && exponent > 0));
    }
    (result, overflowed)
}

/// The number of decimal digits after the first.
#[device]
pub(crate) fn ilog10(mut value: u64) -> u32 {
    let mut digits = 0;
    while value >= 10 {
        (value, digits) = (value / 10, digits + 1);
    }
    digits
}
