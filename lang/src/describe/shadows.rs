//! Gives each family of built-in methods its receivers.
#![allow(non_snake_case, reason = "shadows are named for rustc's message")]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range, RangeInclusive};

use super::{Described, Typed, Untyped};
use crate::memory::mode::Atomic;
use crate::memory::{AtomicCell, Indexed};
use crate::reduce::Operator;
use crate::{
    Accessor, Element, Float, Group, Int, Kernel, Local, NdItem, Reducer, Scalar, SubGroup,
};

syclone_macros::builtin_shadows!();

/// A receiver in dead code. Numbers' shadows are inherent on it, so they win as std's methods do.
pub struct Receiver<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Receiver<T> {
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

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

impl WideMethods for u128 {}
impl WideMethods for i128 {}
impl BoolMethods for bool {}
impl OrderingMethods for std::cmp::Ordering {}
impl<T> ArrayMethods for [T] {}
impl<T, const N: usize> ArrayMethods for [T; N] {}
impl<T> OptionMethods for Option<T> {}
impl<T, E> ResultMethods for Result<T, E> {}
impl<T> RangeMethods for Range<T> {}
impl<T> RangeMethods for RangeInclusive<T> {}
impl<I: Iterator> IteratorMethods for I {}
impl<T: Element, const D: usize, L: Indexed<T, D>> MemoryMethods<[T; D]> for L {}
impl<T, const D: usize> MemoryMethods for Accessor<'_, T, D, Atomic> {}
impl<T, const D: usize> MemoryMethods for Local<'_, T, D, Atomic> {}
impl<T> AtomicMethods for AtomicCell<T> {}
impl<const D: usize> ItemMethods for NdItem<D> {}
impl<const D: usize> GroupMethods for Group<D> {}
impl GroupMethods for SubGroup {}
impl<T> ReducerMethods for Reducer<'_, T> {}
impl<O: Operator> OperatorMethods for O {}
impl<I, O> KernelMethods for Kernel<'_, I, O> {}
