//! Device code in a crate of its own, on edition 2021 and with syclone renamed.
#![forbid(unsafe_code)]

use runtime::{device, DeviceType, Float, Load, Store};

/// rustc reorders its fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceType)]
pub struct Mixed(pub u8, pub u64, pub u16);

/// A constant of that type.
pub const MIXED: Mixed = Mixed(7, 0x0102_0304_0506_0708, 9);

/// The polynomial with those coefficients, highest first.
#[device]
pub fn horner<T: Float, const N: usize>(coefficients: &[T; N], x: T) -> T {
    coefficients.iter().fold(T::ZERO, |sum, &next| sum * x + next)
}

/// Moves an element, and reads it back within the same expression.
#[device]
pub fn relay(from: impl Load<u32>, to: impl Store<u32>, at: usize) -> u32 {
    ({ to[at] = from[at] + 1 }, to[at]).1
}

/// Something with an area.
#[device]
pub trait Area {
    /// Its area.
    fn area(&self) -> f32;

    /// A default that calls a required method.
    fn doubled(&self) -> f32 {
        2.0 * self.area()
    }
}

/// A kernel whose method call is written in this crate.
#[macro_export]
macro_rules! measure {
    ($out:ident, $shape:ident) => {
        kernel!(|| $out[0] = $shape.doubled())
    };
}

/// Before edition 2024, `mut` takes a part of a reference by value.
#[device]
pub fn unchanged(mut pair: (Mixed, u32)) -> u8 {
    let (mut copy, _) = &mut pair;
    copy.0 += 10;
    pair.0 .0 + copy.0
}
