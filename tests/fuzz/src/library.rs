//! The types and generic functions that every random kernel can use.
#![allow(missing_docs, reason = "they mean nothing beyond their code")]

pub use std::num::Wrapping;
pub use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};

pub use syclone::ops;
pub use syclone::prelude::*;

pub use crate::Rig;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub struct Pair<A, B> {
    pub first: A,
    pub second: B,
}

#[device]
impl<A: DeviceType, B: DeviceType> Pair<A, B> {
    pub fn flipped(&self) -> Pair<B, A> {
        Pair { first: self.second, second: self.first }
    }
}

#[device]
impl<A: Scalar, B: Scalar> std::ops::Add for Pair<A, B> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { first: self.first + other.first, second: self.second + other.second }
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub enum Choice<A, B> {
    Neither,
    One(A),
    Both { first: A, second: B },
}

#[device]
impl<A: DeviceType, B: DeviceType> Choice<A, B> {
    pub fn of(selector: u8, first: A, second: B) -> Self {
        match selector % 3 {
            0 => Self::One(first),
            1 => Self::Both { first, second },
            _ => Self::Neither,
        }
    }
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub enum Level {
    Low = -3,
    Middle,
    High = 300,
}

#[device]
impl Level {
    pub fn of(selector: u8) -> Self {
        [Self::Low, Self::Middle, Self::High][usize::from(selector % 3)]
    }
}

/// Replaces a NaN, whose sign and payload Rust leaves open.
#[device]
pub fn settle<T: Float>(value: T) -> T {
    if value.is_nan() { T::ONE } else { value }
}

#[device]
pub fn pick<T: DeviceType>(takes_first: bool, first: &T, second: &T) -> T {
    *(if takes_first { first } else { second })
}

#[device]
pub fn exchange_if<T: DeviceType>(condition: bool, first: &mut T, second: &mut T) {
    if !condition {
        return;
    }
    let old = *first;
    *first = *second;
    *second = old;
}

#[device]
pub fn blend<T: Scalar>(first: T, second: T) -> T {
    if first < second { first * second } else { first - second + T::ONE }
}

#[device]
pub fn dot<T: Scalar, const N: usize>(first: &[T; N], second: &[T; N]) -> T {
    first.iter().zip(second).fold(T::ZERO, |sum, (&a, &b)| sum + a * b)
}

/// The element at `index`, or the first if there is none.
#[device]
pub fn fetch<T: Element>(memory: impl Load<T, 1>, index: usize) -> T {
    if index < memory.len() { memory[index] } else { memory[0] }
}

/// It holds a reference, and is not `Copy`.
#[derive(DeviceType)]
pub struct Tally<'a, T> {
    pub rest: &'a [T],
    pub total: T,
}

#[device]
impl<'a, T: Int> Tally<'a, T> {
    pub fn new(rest: &'a [T]) -> Self {
        Self { rest, total: T::ZERO }
    }

    pub fn skip(&mut self, count: usize) {
        if let Some((skipped, rest)) = self.rest.split_at_checked(count) {
            (self.total, self.rest) = (self.total ^ digest(skipped), rest);
        }
    }

    pub fn restart(&mut self, rest: &'a [T]) -> &'a [T] {
        std::mem::replace(&mut self.rest, rest)
    }
}

/// A number that depends on each item and its place.
#[device]
pub fn digest<T: Int>(items: &[T]) -> T {
    items.iter().fold(T::ONE, |digest, &item| digest.wrapping_mul(T::cast(31)).wrapping_add(item))
}
