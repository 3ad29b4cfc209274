//! What can be sorted, as strings of bytes that are in the order of the keys.

use crate::prelude::*;

/// What a sort can order: a number, or an array or a tuple of up to 12 keys.
///
/// Floats are in the order of `total_cmp`. Arrays and tuples are in Rust's order, by their first parts first.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key to sort by",
    note = "a key is a number of up to 64 bits, or an array or a tuple of keys",
    note = "to sort other elements, give `sort_by_key` a kernel that makes a key of each"
)]
pub trait Key: Digits {}

/// A [`Key`] that is one number.
pub trait SortKey: Scalar + Key {}

/// Seals [`Key`].
#[device]
pub trait Digits: DeviceType {
    /// How many digits it has.
    const BYTES: usize;
    const IS_NUMBER: bool;

    /// One of its digits, counted from the least significant.
    fn digit(self, place: usize) -> u8;
}

macro_rules! numbers {
    ($($key:ty: |$value:ident| $bits:expr;)*) => {$(
        impl Key for $key {}

        impl SortKey for $key {}

        #[device]
        impl Digits for $key {
            const BYTES: usize = size_of::<$key>();
            const IS_NUMBER: bool = true;

            fn digit(self, place: usize) -> u8 {
                let $value = self;
                ($bits >> (8 * place as u32)) as u8
            }
        }
    )*};
}

// Flipping the sign bit puts negative numbers first. Negative floats also have to be reversed.
numbers! {
    u8: |key| key;
    u16: |key| key;
    u32: |key| key;
    u64: |key| key;
    usize: |key| key;
    i8: |key| (key ^ i8::MIN) as u8;
    i16: |key| (key ^ i16::MIN) as u16;
    i32: |key| (key ^ i32::MIN) as u32;
    i64: |key| (key ^ i64::MIN) as u64;
    isize: |key| (key ^ isize::MIN) as usize;
    f32: |key| key.to_bits() ^ (key.to_bits() as i32 >> 31 | i32::MIN) as u32;
    f64: |key| key.to_bits() ^ (key.to_bits() as i64 >> 63 | i64::MIN) as u64;
}

impl<K: Key, const N: usize> Key for [K; N] {}

#[device]
impl<K: Digits, const N: usize> Digits for [K; N] {
    const BYTES: usize = N * K::BYTES;
    const IS_NUMBER: bool = false;

    fn digit(self, place: usize) -> u8 {
        let bytes = K::BYTES.max(1);
        self[N - 1 - place / bytes].digit(place % bytes)
    }
}

/// The digit at `place` of a whole key, if it lies in the `part` that ends at `end`, and otherwise zero. It
/// moves `end` to the part's start.
#[device]
fn digit_in<K: Digits>(part: K, place: usize, end: &mut usize) -> u8 {
    *end -= K::BYTES;
    if *end <= place && place < *end + K::BYTES { part.digit(place - *end) } else { 0 }
}

macro_rules! tuples {
    ($(($($key:ident $at:tt)*))*) => {$(
        impl<$($key: Key),*> Key for ($($key,)*) {}

        #[device]
        impl<$($key: Digits),*> Digits for ($($key,)*) {
            const BYTES: usize = 0 $(+ $key::BYTES)*;
            const IS_NUMBER: bool = false;

            fn digit(self, place: usize) -> u8 {
                let (mut end, mut digit) = (Self::BYTES, 0);
                $(digit |= digit_in(self.$at, place, &mut end);)*
                digit
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}
