//! Finds a plain trait's method that wins over a built-in one.
//!
//! Rust tries a receiver, then references to it, and only then what it dereferences to. So a trait
//! for an array comes before a slice's methods, and one for `&f32` before those of `f32`. A *decoy*
//! of each such name stands at the last step before the built-in. Dead code calls the name, and
//! compiles only if the decoy is what answers.

use std::marker::PhantomData;

use super::{Described, Operand, Typed, Untyped};
use crate::Scalar;

syclone_macros::builtin_decoys!();

impl<T, const N: usize> Decoys for &mut [T; N] {}
impl<T: Scalar> Decoys for &mut &T {}
impl Decoys for &mut &u128 {}
impl Decoys for &mut &i128 {}

/// What a decoy returns.
pub struct Unopposed;

#[diagnostic::on_unimplemented(
    message = "a method of a plain trait hides the built-in one of this name",
    label = "Rust would call host code here",
    note = "mark the trait and its `impl` with `#[device]`, or rename the method"
)]
pub trait IsUnopposed {}

impl IsUnopposed for Unopposed {}

pub fn confirm(_: impl IsUnopposed) {}

/// The receiver `T` of a call whose shadow is described by `D`.
pub struct Suspect<D, T: ?Sized>(PhantomData<D>, PhantomData<T>);

impl<D, T: ?Sized> Suspect<D, T> {
    pub fn of<R>(_: &Described<R, D>, _: &T) -> Self {
        Self(PhantomData, PhantomData)
    }
}

impl<D: BuiltIn, T: Exposed> Suspect<D, T> {
    /// What to call the name on.
    pub fn __receiver(self) -> T::Receiver {
        unreachable!("only dead code has a suspect")
    }
}

/// Any other call is made on a [`Bystander`], whose decoys nothing can come before.
pub trait Cleared: Sized {
    fn __receiver(self) -> Bystander {
        Bystander
    }
}

impl<D, T: ?Sized> Cleared for Suspect<D, T> {}

/// Describes a built-in, and not a `#[device]` method.
pub trait BuiltIn {}

impl BuiltIn for Untyped {}
impl<R> BuiltIn for Typed<R> {}

/// A receiver that Rust must dereference or unsize before it finds a built-in.
pub trait Exposed {
    /// It without `mut`, which would meet the decoy too soon.
    type Receiver;
}

macro_rules! exposed {
    ($([$($generics:tt)*] $ty:ty => $receiver:ty;)*) => {$(
        impl<$($generics)*> Exposed for $ty {
            type Receiver = $receiver;
        }
    )*};
}

exposed! {
    [T, const N: usize] [T; N] => Self;
    [T, const N: usize] &[T; N] => Self;
    [T, const N: usize] &&[T; N] => Self;
    ['a, T, const N: usize] &'a mut [T; N] => &'a [T; N];
    [T: Operand] &T => Self;
    ['a, T: Operand] &'a mut T => &'a T;
}
