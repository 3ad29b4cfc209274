//! The ASCII methods of `u8` and `char`, on their codes.

use syclone_macros::device;

use super::{Function, function};

#[device]
fn is_ascii(code: u32) -> bool {
    code < 0x80
}

#[device]
fn is_ascii_digit(code: u32) -> bool {
    code.wrapping_sub('0' as u32) < 10
}

#[device]
fn is_ascii_lowercase(code: u32) -> bool {
    code.wrapping_sub('a' as u32) < 26
}

#[device]
fn is_ascii_uppercase(code: u32) -> bool {
    code.wrapping_sub('A' as u32) < 26
}

#[device]
fn is_ascii_alphabetic(code: u32) -> bool {
    is_ascii_lowercase(code | 0x20)
}

#[device]
fn is_ascii_alphanumeric(code: u32) -> bool {
    is_ascii_alphabetic(code) || is_ascii_digit(code)
}

#[device]
fn is_ascii_hexdigit(code: u32) -> bool {
    is_ascii_digit(code) || (code | 0x20).wrapping_sub('a' as u32) < 6
}

#[device]
fn is_ascii_whitespace(code: u32) -> bool {
    matches!(code, 0x09 | 0x0a | 0x0c | 0x0d | 0x20)
}

#[device]
fn to_ascii_lowercase(code: u32) -> u32 {
    if is_ascii_uppercase(code) { code | 0x20 } else { code }
}

#[device]
fn to_ascii_uppercase(code: u32) -> u32 {
    if is_ascii_lowercase(code) { code & !0x20 } else { code }
}

/// The function behind the method of that name.
pub(crate) fn find(name: &str) -> Option<Function> {
    super::by_name!(name:
        is_ascii is_ascii_digit is_ascii_lowercase is_ascii_uppercase is_ascii_alphabetic is_ascii_alphanumeric
        is_ascii_hexdigit is_ascii_whitespace to_ascii_lowercase to_ascii_uppercase)
}
