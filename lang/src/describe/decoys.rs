//! Finds a plain method that wins over a built-in one.
//!
//! Rust tries a receiver, then references to it, and only then what it dereferences to. So a trait
//! for an array comes before a slice's methods, one for `&f32` before those of `f32`, and a method
//! that takes `self` before one that borrows. A *decoy* of each name stands at the last step before
//! the built-in. Dead code calls the name, and compiles only if the decoy is what answers.

use std::marker::PhantomData;

use super::{Describe, Described, Fact, shadows};
use crate::Float;

syclone_macros::builtin_decoys!();

/// What a decoy returns.
pub struct NotHidden;

/// A user's own type, which can have an inherent `into`. No bound of a generic type implies it.
pub trait Derived {}

impl<T: Derived> Derived for &T {}

/// No step comes before std's `into`, but only it can give this.
impl<T: Copy> From<T> for NotHidden {
    fn from(_: T) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "a plain method hides the built-in one of this name",
    label = "Rust would call host code here",
    note = "mark its trait and its `impl` with `#[device]`, or rename it"
)]
pub trait IsNotHidden {}

impl IsNotHidden for NotHidden {}

pub fn confirm(_: impl IsNotHidden) {}

/// How Rust comes to a built-in, of the type `T`.
pub mod route {
    use std::marker::PhantomData;

    pub struct ByValue;
    pub struct ByShared<T: ?Sized>(PhantomData<T>);
    pub struct ByExclusive<T: ?Sized>(PhantomData<T>);
    pub struct ToSlice;
    /// `min` and the like, which a reference to an integer has itself.
    pub struct Ordering<T: ?Sized>(PhantomData<T>);
    /// `cmp` and the like, which every reference has itself.
    pub struct Comparing<T: ?Sized>(PhantomData<T>);
    pub struct Converting;
}

/// The built-in `D`, which Rust comes to by that route.
pub struct Reached<Route, D>(PhantomData<(Route, D)>);

impl<Route, D: Describe> Describe for Reached<Route, D> {
    fn fact() -> Fact {
        D::fact()
    }
}

/// The receiver `T` of a call whose shadow is described by `D`.
pub struct Suspect<D, T: ?Sized>(PhantomData<D>, PhantomData<T>);

impl<D, T: ?Sized> Suspect<D, T> {
    pub fn of<R>(_: &Described<R, D>, _: &T) -> Self {
        Self(PhantomData, PhantomData)
    }
}

impl<Route, D, T: Exposed<Route>> Suspect<Reached<Route, D>, T> {
    /// What to call the name on.
    pub fn __receiver(self) -> T::Receiver {
        unreachable!("only dead code has a suspect")
    }
}

/// Its decoys are its own methods, so nothing can come before them.
#[derive(Clone, Copy)]
pub struct Bystander;

/// Any other call is made on a [`Bystander`].
pub trait Cleared: Sized {
    fn __receiver(self) -> Bystander {
        Bystander
    }
}

impl<D, T: ?Sized> Cleared for Suspect<D, T> {}

/// A receiver from which that route takes more than one step.
pub trait Exposed<Route> {
    /// Itself, unless it would meet the decoy too soon.
    type Receiver;
}

macro_rules! exposed {
    ($([$($generics:tt)*] $route:ty: $ty:ty => $receiver:ty;)*) => {$(
        impl<$($generics)*> Exposed<$route> for $ty {
            type Receiver = $receiver;
        }
    )*};
}

exposed! {
    [T] route::ByValue: &T => Self;
    [T] route::ByValue: &mut T => Self;
    [T] route::ByShared<T>: T => Self;
    [T] route::ByShared<T>: &mut T => Self;
    [T] route::ByShared<T>: &&T => Self;
    [T] route::ByExclusive<T>: T => Self;
    [T, const N: usize] route::ToSlice: [T; N] => Self;
    [T, const N: usize] route::ToSlice: &[T; N] => Self;
    [T, const N: usize] route::ToSlice: &&[T; N] => Self;
    ['a, T, const N: usize] route::ToSlice: &'a mut [T; N] => &'a [T; N];
    [T: Float] route::Ordering<T>: &T => Self;
    [T: Float] route::Ordering<T>: &&T => Self;
    [T: Float] route::Ordering<T>: &mut T => Self;
    [T] route::Comparing<T>: T => Self;
    [T: Derived] route::Converting: T => Self;
}
