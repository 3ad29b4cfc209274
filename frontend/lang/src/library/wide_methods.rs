//! The methods of `u128` that go by its halves. Those that do not overflow serve `i128` too.

use syclone_macros::device;

use super::{Function, by_name, function};

#[device]
fn halves(value: u128) -> (u64, u64) {
    ((value >> 64) as u64, value as u64)
}

#[device]
fn count_ones(value: u128) -> u32 {
    let (high, low) = halves(value);
    high.count_ones() + low.count_ones()
}

#[device]
fn leading_zeros(value: u128) -> u32 {
    let (high, low) = halves(value);
    if high == 0 { 64 + low.leading_zeros() } else { high.leading_zeros() }
}

#[device]
fn trailing_zeros(value: u128) -> u32 {
    let (high, low) = halves(value);
    if low == 0 { 64 + high.trailing_zeros() } else { low.trailing_zeros() }
}

#[device]
fn swap_bytes(value: u128) -> u128 {
    let (high, low) = halves(value);
    (low.swap_bytes() as u128) << 64 | high.swap_bytes() as u128
}

#[device]
fn rotate_left(value: u128, amount: u32) -> u128 {
    value << (amount % 128) | value >> (amount.wrapping_neg() % 128)
}

#[device]
fn rotate_right(value: u128, amount: u32) -> u128 {
    rotate_left(value, amount.wrapping_neg())
}

#[device]
fn pow(mut base: u128, mut exponent: u32) -> u128 {
    let mut result = 1u128;
    while exponent > 0 {
        if exponent & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    result
}

#[device]
fn abs(bits: u128) -> u128 {
    if bits >> 127 == 1 { bits.wrapping_neg() } else { bits }
}

#[device]
fn overflowing_add(a: u128, b: u128) -> (u128, bool) {
    let sum = a.wrapping_add(b);
    (sum, sum < a)
}

#[device]
fn overflowing_sub(a: u128, b: u128) -> (u128, bool) {
    (a.wrapping_sub(b), a < b)
}

#[device]
fn checked_add(a: u128, b: u128) -> Option<u128> {
    let (sum, wrapped) = overflowing_add(a, b);
    (!wrapped).then_some(sum)
}

#[device]
fn checked_sub(a: u128, b: u128) -> Option<u128> {
    (a >= b).then_some(a.wrapping_sub(b))
}

/// The function behind the method of that name.
pub(crate) fn find(name: &str) -> Option<Function> {
    by_name!(name:
        count_ones leading_zeros trailing_zeros swap_bytes rotate_left rotate_right pow abs overflowing_add
        overflowing_sub checked_add checked_sub)
}
