//! Which types can cross to a device, and how.

use std::convert::identity;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use syclone_ir as ir;

use super::{Kind, Origin, Primitive, Type};

/// The bits of primitives, each extended with zeros.
pub type Words = SmallVec<[u64; 16]>;

/// A `Copy` type that a kernel can capture, hold and return: a number or `bool`, and arrays, tuples,
/// `Option`s, `Result`s, structs and enums of those. Get it with `#[derive(DeviceType)]`.
///
/// ```
/// # use syclone_lang::DeviceType;
/// fn takes<T: DeviceType>(_: T) {}
/// takes((1.5f32, [Some(2u8); 3]));
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture or hold `{Self}`",
    label = "not a `DeviceType`",
    note = "for a struct or enum of your own, add `#[derive(Clone, Copy, DeviceType)]`"
)]
pub trait DeviceType: Flat + Copy {}

impl<T: Flat + Copy> DeviceType for T {}

/// Plain data, which can be taken apart into primitives and put together again.
///
/// # Safety
/// Only syclone's macros may implement it: devices read and write memory as its items describe.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture or hold `{Self}`",
    label = "not a `DeviceType`",
    note = "a `Vec` or a slice can be captured by a variable's name, if a buffer can hold its elements",
    note = "for a struct or enum of your own, add `#[derive(Clone, Copy, DeviceType)]`",
    note = "to pass a function `f`, write `|x| f(x)`; a closure from outside must be a `kernel!`"
)]
pub unsafe trait Flat: Sized + Send + Sync + 'static {
    /// How many words `flatten` appends.
    #[doc(hidden)]
    const WORDS: usize;

    /// The names of a struct's fields.
    #[doc(hidden)]
    const FIELDS: &'static [&'static str] = &[];

    #[doc(hidden)]
    fn data_type() -> Type;

    /// Appends each primitive. An enum gives its tag and then every variant, the idle ones as zeros.
    #[doc(hidden)]
    fn flatten(&self, words: &mut Words);

    /// Takes what `flatten` appends. Any words give a valid value, and missing ones count as zero.
    #[doc(hidden)]
    fn restore(words: &mut &[u64]) -> Self;
}

/// A type that a buffer can hold: a number or `bool`, arrays and structs of those in any layout, and
/// enums with an integer `repr`. `#[derive(DeviceType)]` gives it where it can.
///
/// # Safety
/// Only the derive may implement it. Zero bytes are a valid value, and so is any initialised
/// pattern once it is normalised.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold `{Self}`",
    label = "not an `Element`",
    note = "elements are numbers, `bool`, and arrays and `#[derive(DeviceType)]` structs of those",
    note = "an enum needs an integer `repr`, such as `#[repr(u8)]`, which fixes its layout"
)]
pub unsafe trait Element: DeviceType {
    /// Whether `normalise` has anything to do.
    #[doc(hidden)]
    const NEEDS_NORMALISING: bool = false;

    /// Why memory cannot hold it after all, which no bound could say. See `assert_fit`.
    #[doc(hidden)]
    const UNFIT: Option<&'static str> = None;

    /// Makes each `bool` in the value 0 or 1, and each enum that is of no variant zeros.
    ///
    /// # Safety
    /// `value` is valid for reads and writes, and its bytes, padding aside, are initialised. It
    /// need not be aligned.
    #[doc(hidden)]
    unsafe fn normalise(value: *mut Self) {
        let _ = value;
    }
}

/// Fails to compile for an element that is unfit. Whatever makes elements of raw memory calls it.
pub(crate) fn assert_fit<T: Element>() {
    const {
        if let Some(reason) = T::UNFIT {
            panic!("{}", reason);
        }
    }
}

/// Another value with the same bits.
pub(crate) fn duplicate<T: Flat>(value: &T) -> T {
    assert_no_drop::<T>();
    // SAFETY: it is plain data, and nothing is done when either is dropped.
    unsafe { std::ptr::read(value) }
}

/// As [`duplicate`], for what may be too large for the stack. The slice has one element.
pub(crate) fn duplicate_on_heap<T: Flat>(value: &T) -> Box<[T]> {
    assert_no_drop::<T>();
    let mut copy = Box::<[T]>::new_uninit_slice(1);
    // SAFETY: as in `duplicate`, and the one element is written.
    unsafe {
        copy[0].as_mut_ptr().copy_from_nonoverlapping(value, 1);
        copy.assume_init()
    }
}

fn assert_no_drop<T>() {
    const {
        assert!(
            !std::mem::needs_drop::<T>(),
            "a kernel cannot capture a type that implements `Drop`"
        )
    }
}

/// The first that is present.
pub const fn first_reason(mut reasons: &[Option<&'static str>]) -> Option<&'static str> {
    while let [None, rest @ ..] = reasons {
        reasons = rest;
    }
    if let [first, ..] = reasons { *first } else { None }
}

fn next_word(words: &mut &[u64]) -> u64 {
    words.split_off_first().copied().unwrap_or(0)
}

macro_rules! primitives {
    ($($rust:ty: $ir:ident, $signed:literal, $bits:expr, $value:expr;)*) => {$(
        // SAFETY: the IR type has this type's size, and `flatten` appends one word.
        unsafe impl Flat for $rust {
            const WORDS: usize = 1;

            fn data_type() -> Type {
                Type::Primitive(Primitive { ir: ir::Type::$ir, signed: $signed })
            }

            #[inline]
            fn flatten(&self, words: &mut Words) {
                words.push($bits(*self) as u64);
            }

            fn restore(words: &mut &[u64]) -> Self {
                $value(next_word(words) as _)
            }
        }
    )*};
}

const _: () = assert!(usize::BITS == 64, "syclone needs a 64-bit target");

primitives! {
    bool: Bool, false, u8::from, |byte: u8| byte != 0;
    u8: I8, false, u8::from, identity::<u8>;
    i8: I8, true, i8::cast_unsigned, identity::<i8>;
    u16: I16, false, u16::from, identity::<u16>;
    i16: I16, true, i16::cast_unsigned, identity::<i16>;
    u32: I32, false, u32::from, identity::<u32>;
    i32: I32, true, i32::cast_unsigned, identity::<i32>;
    char: I32, false, u32::from, |code| char::from_u32(code).unwrap_or_default();
    u64: I64, false, u64::from, identity::<u64>;
    i64: I64, true, i64::cast_unsigned, identity::<i64>;
    usize: I64, false, usize::from, identity::<usize>;
    isize: I64, true, isize::cast_unsigned, identity::<isize>;
    f32: F32, false, f32::to_bits, f32::from_bits;
    f64: F64, false, f64::to_bits, f64::from_bits;
}

macro_rules! plain_elements {
    ($($rust:ty),*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl Element for $rust {}
    )*};
}

plain_elements!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

macro_rules! wide_integers {
    ($($rust:ty),*) => {$(
        // SAFETY: the supported targets are little-endian, so the halves lie at these offsets.
        unsafe impl Flat for $rust {
            const WORDS: usize = 2;

            fn data_type() -> Type {
                let halves = vec![("low", u64::data_type(), 0), ("high", u64::data_type(), 8)];
                let kind = Kind::Wide { signed: Self::MIN != 0 };
                Type::structure::<Self>(Origin::built_in(stringify!($rust), kind), halves)
            }

            fn flatten(&self, words: &mut Words) {
                words.extend([*self as u64, (*self >> 64) as u64]);
            }

            fn restore(words: &mut &[u64]) -> Self {
                Self::from(next_word(words)) | Self::from(next_word(words)) << 64
            }
        }
    )*};
}

const _: () = assert!(cfg!(target_endian = "little"), "syclone needs a little-endian target");

wide_integers!(u128, i128);

// SAFETY: zero is `false`, and `normalise` leaves 0 or 1.
unsafe impl Element for bool {
    const NEEDS_NORMALISING: bool = true;

    unsafe fn normalise(value: *mut Self) {
        let byte = value.cast::<u8>();
        // SAFETY: the caller gives one initialised, writable byte.
        unsafe { byte.write(u8::from(byte.read() != 0)) }
    }
}

// SAFETY: an array is its elements, one after another.
unsafe impl<T: Flat, const N: usize> Flat for [T; N] {
    const WORDS: usize = T::WORDS * N;

    fn data_type() -> Type {
        Type::Array(Arc::new(T::data_type()), N)
    }

    fn flatten(&self, words: &mut Words) {
        self.iter().for_each(|element| element.flatten(words));
    }

    fn restore(words: &mut &[u64]) -> Self {
        std::array::from_fn(|_| T::restore(words))
    }
}

// SAFETY: an array is valid when each element is.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const NEEDS_NORMALISING: bool = T::NEEDS_NORMALISING;
    const UNFIT: Option<&'static str> = T::UNFIT;

    unsafe fn normalise(value: *mut Self) {
        for at in 0..if T::NEEDS_NORMALISING { N } else { 0 } {
            // SAFETY: the element lies inside the caller's value.
            unsafe { T::normalise(value.cast::<T>().add(at)) }
        }
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt)*))*) => {$(
        // SAFETY: the parts are described and flattened in one order, and never lie in a buffer.
        unsafe impl<$($part: Flat),*> Flat for ($($part,)*) {
            const WORDS: usize = 0 $(+ $part::WORDS)*;

            fn data_type() -> Type {
                Type::tuple(vec![$($part::data_type()),*])
            }

            fn flatten(&self, _words: &mut Words) {
                $(self.$at.flatten(_words);)*
            }

            #[allow(clippy::unused_unit)]
            fn restore(_words: &mut &[u64]) -> Self {
                ($($part::restore(_words),)*)
            }
        }
    )*};
}

tuples! {
    ()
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

fn flatten_or_zeros<T: Flat>(value: Option<&T>, words: &mut Words) {
    match value {
        Some(value) => value.flatten(words),
        None => words.resize(words.len() + T::WORDS, 0),
    }
}

// SAFETY: described and flattened as a tag and one payload.
unsafe impl<T: Flat> Flat for Option<T> {
    const WORDS: usize = 1 + T::WORDS;

    fn data_type() -> Type {
        Type::option(T::data_type())
    }

    fn flatten(&self, words: &mut Words) {
        words.push(self.is_some().into());
        flatten_or_zeros(self.as_ref(), words);
    }

    fn restore(words: &mut &[u64]) -> Self {
        (next_word(words) != 0).then_some(T::restore(words))
    }
}

// SAFETY: described and flattened as a tag and two payloads.
unsafe impl<T: Flat, E: Flat> Flat for Result<T, E> {
    const WORDS: usize = 1 + T::WORDS + E::WORDS;

    fn data_type() -> Type {
        Type::result(T::data_type(), E::data_type())
    }

    fn flatten(&self, words: &mut Words) {
        words.push(self.is_err().into());
        flatten_or_zeros(self.as_ref().ok(), words);
        flatten_or_zeros(self.as_ref().err(), words);
    }

    fn restore(words: &mut &[u64]) -> Self {
        let (tag, value, error) = (next_word(words), T::restore(words), E::restore(words));
        if tag == 0 { Ok(value) } else { Err(error) }
    }
}

// SAFETY: described and flattened as its two ends, and it never lies in a buffer.
unsafe impl<T: Flat> Flat for Range<T> {
    const WORDS: usize = 2 * T::WORDS;

    fn data_type() -> Type {
        Type::range(T::data_type())
    }

    fn flatten(&self, words: &mut Words) {
        self.start.flatten(words);
        self.end.flatten(words);
    }

    fn restore(words: &mut &[u64]) -> Self {
        T::restore(words)..T::restore(words)
    }
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Flat for PhantomData<T> {
    const WORDS: usize = 0;

    fn data_type() -> Type {
        <Self as super::Outline>::outline()
    }

    fn flatten(&self, _: &mut Words) {}

    fn restore(_: &mut &[u64]) -> Self {
        Self
    }
}

// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync + 'static> Element for PhantomData<T> {}

macro_rules! std_enums {
    ($($rust:ty: $kind:ident, [$($variant:ident),*], $discriminants:expr;)*) => {$(
        // SAFETY: described and flattened as a tag.
        unsafe impl Flat for $rust {
            const WORDS: usize = 1;

            fn data_type() -> Type {
                let variants = vec![$((stringify!($variant), vec![])),*];
                Type::enumeration(Origin::built_in("Ordering", Kind::$kind), variants, $discriminants)
            }

            fn flatten(&self, words: &mut Words) {
                // A variant that std adds later counts as the last.
                let all = [$(Self::$variant),*];
                words.push(all.iter().position(|known| known == self).unwrap_or(all.len() - 1) as u64);
            }

            fn restore(words: &mut &[u64]) -> Self {
                let all = [$(Self::$variant),*];
                all[(next_word(words) as usize).min(all.len() - 1)]
            }
        }
    )*};
}

std_enums! {
    std::sync::atomic::Ordering: Structural, [Relaxed, Acquire, Release, AcqRel, SeqCst], vec![];
    std::cmp::Ordering: Ordering, [Less, Equal, Greater], vec![-1, 0, 1];
}
