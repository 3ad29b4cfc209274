//! Gives each family of built-in methods its receivers.
//!
//! Their shadows carry the mark of device code, as std's methods cannot: see `hiding` in the macros.
#![allow(non_snake_case, reason = "shadows are named for rustc's message")]

use std::array::TryFromSliceError;
use std::convert::Infallible;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::TryFromIntError;
use std::ops::{Deref, DerefMut, Range, RangeInclusive};

use super::decoys::{Reached, route};
use super::{
    AsMethod, Cloned, Compared, Concrete, Describe, Described, Fact, Length, Ordered, Overload,
    Summed, Typed, Untyped, op,
};
use crate::data::{Flat, Form};
use crate::memory::mode::Atomic;
use crate::memory::{AtomicCell, Indexed};
use crate::reduce::Operator;
use crate::{
    Accessor, Element, Float, Group, Int, Kernel, Local, NdItem, Reducer, Scalar, SubGroup,
};

syclone_macros::builtin_shadows!();

/// A number that has `abs`.
pub trait Signed {}

/// An integer that has `div_ceil`.
pub trait Unsigned {}

macro_rules! signs {
    ($($sign:ident: $($ty:ty)*;)*) => {$($(impl $sign for $ty {})*)*};
}

signs! {
    Signed: i8 i16 i32 i64 isize;
    Unsigned: u8 u16 u32 u64 usize;
}

impl<T: Float> Signed for T {}

/// A receiver in dead code. Numbers' shadows are inherent on it, so they win as std's methods do.
pub struct Receiver<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Receiver<T> {
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T> Receiver<&mut T> {
    /// What a method with an operator's name is looked up on.
    pub fn __operand(self) -> Receiver<T> {
        Receiver(PhantomData)
    }
}

impl<T: Concrete> Receiver<&T> {
    /// As for a `&mut`. A number's operators are the same for a reference to it.
    pub fn __operand(self) -> Receiver<T> {
        Receiver(PhantomData)
    }
}

/// What method lookup falls back on.
pub trait OwnOperand: Sized {
    fn __operand(self) -> Self {
        self
    }
}

impl<T: ?Sized> OwnOperand for Receiver<T> {}

impl<T: ?Sized> Deref for Receiver<T> {
    type Target = T;

    fn deref(&self) -> &T {
        unreachable!("only dead code has a receiver")
    }
}

impl<T: ?Sized> DerefMut for Receiver<T> {
    fn deref_mut(&mut self) -> &mut T {
        unreachable!("only dead code has a receiver")
    }
}

/// The shadows that need more of their types than a family's get.
pub trait CheckedConversions: Sized {
    fn try_from__must_be_marked_device<R>(_: impl Int) -> Described<R, Typed<Self>> {
        Described::NEW
    }

    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn try_into__must_be_marked_device<T, E>(self) -> Described<Result<T, E>, Typed<T>> {
        Described::NEW
    }
}

impl<T: Int> CheckedConversions for T {}

/// An array that a slice converts to, or a reference to one.
pub trait ArrayOf<T> {
    type Length;
}

impl<T, const N: usize> ArrayOf<T> for [T; N] {
    type Length = Length<N>;
}

impl<T, const N: usize> ArrayOf<T> for &[T; N] {
    type Length = Length<N>;
}

impl<T, const N: usize> ArrayOf<T> for &mut [T; N] {
    type Length = Length<N>;
}

type Converted<A, T> =
    Described<Result<A, TryFromSliceError>, IntoArray<A, <A as ArrayOf<T>>::Length>>;

/// The conversion of a slice to `A`, of the length `L`.
pub struct IntoArray<A, L>(A, L);

impl<A, const N: usize> Describe for IntoArray<A, Length<N>> {
    fn fact() -> Fact {
        Fact::IntoArray(N, Form::of::<A>())
    }
}

pub trait SliceIntoArray<T> {
    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn try_into__must_be_marked_device<A: ArrayOf<T>>(&self) -> Converted<A, T> {
        Described::NEW
    }
}

impl<T> SliceIntoArray<T> for [T] {}

pub trait ArrayFromSlice<T>: ArrayOf<T> + Sized {
    fn try_from__must_be_marked_device(_: &[T]) -> Converted<Self, T> {
        Described::NEW
    }
}

impl<T, A: ArrayOf<T>> ArrayFromSlice<T> for A {}

type ByValue<T, D> = Reached<route::ByValue<T>, D>;

pub trait Summing: Iterator + Sized {
    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn sum__must_be_marked_device<R>(self) -> Described<R, ByValue<Self, Summed<R, Self::Item>>> {
        Described::NEW
    }

    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn product__must_be_marked_device<R>(
        self,
    ) -> Described<R, ByValue<Self, Summed<R, Self::Item>>> {
        Described::NEW
    }
}

impl<I: Iterator> Summing for I {}

macro_rules! chunking {
    ($($shadow:ident($($receiver:tt)*) $route:ident -> $result:ty;)*) => {
        /// The methods of slices that give arrays.
        pub trait ChunkingMethods<T> {$(
            #[deprecated(since = "TBD")]
            #[doc(hidden)]
            fn $shadow<const N: usize>($($receiver)*) -> Described<$result, Reached<route::$route<Self>, Length<N>>> {
                Described::NEW
            }
        )*}
    };
}

chunking! {
    as_chunks__must_be_marked_device(&self) ToSlice -> (&[[T; N]], &[T]);
    as_chunks_mut__must_be_marked_device(&mut self) ByExclusive -> (&mut [[T; N]], &mut [T]);
    first_chunk__must_be_marked_device(&self) ToSlice -> Option<&[T; N]>;
    first_chunk_mut__must_be_marked_device(&mut self) ByExclusive -> Option<&mut [T; N]>;
    split_first_chunk__must_be_marked_device(&self) ToSlice -> Option<(&[T; N], &[T])>;
}

impl<T> ChunkingMethods<T> for [T] {}

pub trait Unwrapping<E>: Sized {
    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn unwrap__must_be_marked_device<R>(self) -> Described<R, ByValue<Self, Shown<E>>> {
        Described::NEW
    }

    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn expect__must_be_marked_device<R>(self, _: &str) -> Described<R, ByValue<Self, Shown<E>>> {
        Described::NEW
    }
}

impl<T, E> Unwrapping<E> for Result<T, E> {}

pub trait UnwrappingOrDefault: Sized {
    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn unwrap_or_default__must_be_marked_device<T>(
        self,
    ) -> Described<T, ByValue<Self, OrDefault<T>>> {
        Described::NEW
    }
}

impl<T> UnwrappingOrDefault for Option<T> {}
impl<T, E> UnwrappingOrDefault for Result<T, E> {}

pub struct OrDefault<T>(T);

impl<T: Overload<op::Default>> Describe for OrDefault<T> {
    fn fact() -> Fact {
        Fact::OrDefault(Box::new(T::fact()))
    }
}

/// Stands for how a panic shows the error `E`.
pub struct Shown<E>(E);

impl<E: Flat + Debug> Describe for Shown<E> {
    fn fact() -> Fact {
        Fact::Format(|words| format!("{:?}", E::restore(words)))
    }
}

impl Describe for Shown<TryFromIntError> {
    fn fact() -> Fact {
        Fact::Format(|_| format!("{:?}", u8::try_from(-1).expect_err("it is negative")))
    }
}

impl Describe for Shown<TryFromSliceError> {
    fn fact() -> Fact {
        Fact::Format(|_| format!("{:?}", <[u8; 1]>::try_from(&[][..]).expect_err("it is empty")))
    }
}

impl Describe for Shown<Infallible> {
    fn fact() -> Fact {
        Fact::Format(|_| String::new())
    }
}

impl WideMethods for u128 {}
impl WideMethods for i128 {}
impl BoolMethods for bool {}
impl OrderingMethods for std::cmp::Ordering {}
impl UnsignedWideMethods for u128 {}
impl SignedWideMethods for i128 {}
impl AsciiMethods for u8 {}
impl AsciiMethods for char {}
impl<T: Clone> CloneMethods for T {}
impl<T: ?Sized + PartialEq> EqualityMethods for T {}
impl<T: ?Sized + PartialOrd> PartialOrderMethods for T {}
impl<T: ?Sized + Ord> OrderMethods for T {}
impl<T, S: ?Sized + AsRef<[T]>> AsSliceMethods<[T; 0]> for S {}
impl<T, S: ?Sized + AsMut<[T]>> AsMutableSliceMethods<[T; 0]> for S {}
impl<T> InclusiveRangeMethods for RangeInclusive<T> {}
impl<T> MutableChunksMethods for std::slice::ChunksExactMut<'_, T> {}
impl<T> SliceMethods for [T] {}
impl<T, const N: usize> ArrayMethods for [T; N] {}
impl<T> OptionMethods for Option<T> {}
impl<T> BorrowedOptionMethods for Option<&T> {}
impl<T> BorrowedOptionMethods for Option<&mut T> {}
impl<T, E> ResultMethods for Result<T, E> {}
impl<T> RangeMethods for Range<T> {}
impl<T> RangeMethods for RangeInclusive<T> {}
impl<I: IntoIterator> IterableMethods for I {}
impl<I: Iterator> IteratorMethods for I {}
impl<I: ExactSizeIterator> ExactSizeMethods for I {}
impl<T: Element, const D: usize, L: Indexed<T, D>> MemoryMethods<[T; D]> for L {}
impl<T, const D: usize> MemoryMethods for Accessor<'_, T, D, Atomic> {}
impl<T, const D: usize> MemoryMethods for Local<'_, T, D, Atomic> {}
impl<T: Element, L: Indexed<T, 2>> RowMethods<[T; 2]> for L {}
impl<T> ChunksMethods for std::slice::ChunksExact<'_, T> {}
impl<T, const D: usize, H: crate::kernel::FieldHandle<T, D>> MemoryMethods<([T; D],)> for H {}
impl<T> AtomicMethods for AtomicCell<T> {}
impl<const D: usize> ItemMethods for NdItem<D> {}
impl<const D: usize> GroupMethods for Group<D> {}
impl GroupMethods for SubGroup {}
impl SubGroupMethods for SubGroup {}
impl<T> ReducerMethods for Reducer<'_, T> {}
impl<O: Operator> OperatorMethods for O {}
impl<I, O> KernelMethods for Kernel<'_, I, O> {}
