//! Characters, byte strings, statics and `unsafe` blocks.

use std::mem::transmute;

use syclone::prelude::*;

#[device]
fn digit(code: u8) -> Option<u32> {
    static VALUES: [u32; 3] = [10, 11, 12];
    match code as char {
        c @ '0'..='9' => Some(c as u32 - u32::from('0')),
        'a' | 'b' | 'c' => Some(VALUES[usize::from(code - b'a')]),
        _ => b"xyz".iter().position(|&other| other == code).map(|at| at as u32),
    }
}

#[test]
fn characters_and_bytes_are_numbers() {
    let mark = 'é';
    same_as_rust!(*b"07acz?", |code: u8| digit(code).unwrap_or(mark as u32));
}

#[test]
fn unsafe_blocks_transmute_and_skip_checks() {
    same_as_rust!([0u64, 0x4000_0000_3f80_0000, u64::MAX >> 12], |bits: u64| {
        // SAFETY: any bits are valid for these types, and the indices are in range.
        unsafe {
            let floats: [f32; 2] = transmute(bits);
            let mut bytes = transmute::<[f32; 2], [u8; 8]>(floats);
            *bytes.get_unchecked_mut(bits as usize % 8) ^= *bytes.get_unchecked(3);
            [
                bytes.get_unchecked(1..4)[2].into(),
                (floats[1] == 2.0).into(),
                u64::from_le_bytes(bytes),
            ]
        }
    });
}
