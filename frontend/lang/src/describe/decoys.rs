//! Finds a plain method that wins over a built-in one.
//!
//! Rust tries a receiver, then references to it, and only then what it dereferences to. So a trait
//! for an array comes before a slice's methods, one for `&f32` before those of `f32`, and a method
//! that takes `self` before one that borrows. A *decoy* of each name stands at the last step before
//! the built-in. Dead code calls the name, and compiles only if the decoy is what answers.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Concrete, Describe, Described, Fact, shadows};

syclone_macros::builtin_decoys!();

/// What a decoy returns.
pub struct NotHidden;

/// A user's own type, which can have an inherent `into`. No bound of a generic type implies it.
pub trait Derived {}

impl<T: Derived> Derived for &T {}

/// No step comes before std's `into`, but only it can give a `NotHidden`. So that an inherent `into<T: From<Self>>`
/// cannot, a derived type and a reference to it have `Into` alone, from the derive.
impl<T: Derived> From<&&T> for NotHidden {
    fn from(_: &&T) -> Self {
        Self
    }
}

impl From<Bystander> for NotHidden {
    fn from(_: Bystander) -> Self {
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

/// How Rust comes to a built-in of the type `T`.
pub mod route {
    use std::marker::PhantomData;

    /// A route on which decoys stand.
    pub trait Watched {}

    macro_rules! routes {
        ($($(#[$doc:meta])* $name:ident)*) => {$(
            $(#[$doc])*
            pub struct $name<T: ?Sized>(PhantomData<T>);

            impl<T: ?Sized> Watched for $name<T> {}
        )*};
    }

    routes! {
    ByValue ByShared ByExclusive ToSlice
    /// `min` and the like, which a reference to an integer has itself.
    Ordering
    /// `add` and the like, which a reference to a number has itself.
    Operating
    /// `add_assign` and the like.
    Assigning
    }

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

/// Its decoys are its own methods, so nothing can come before them.
pub struct Bystander;

// Method lookup picks what to call the name on, from the next four in turn.

impl<Route, D, T: Direct<Route>> Suspect<Reached<Route, D>, T> {
    pub fn __receiver(self) -> Bystander {
        Bystander
    }
}

/// Only a plain method lets Rust accept this call.
pub trait ThroughShared<T>: Sized {
    fn __receiver(self) -> Bystander
    where
        T: Changeable,
    {
        Bystander
    }
}

impl<T: ?Sized, D, R: ?Sized> ThroughShared<Self>
    for Suspect<Reached<route::ByExclusive<T>, D>, &R>
{
}

impl<T, D, R: ?Sized> ThroughShared<Self> for Suspect<Reached<route::Assigning<T>, D>, &R> {}

#[diagnostic::on_unimplemented(
    message = "this built-in method changes its receiver, which is behind a `&`",
    label = "it needs a `&mut`",
    note = "if a plain method of this name is meant, mark it `#[device]` or rename it"
)]
pub trait Changeable {}

/// A built-in that takes several steps to reach is probed on its own receiver.
pub trait Exposed<T> {
    fn __receiver(&self) -> T {
        unreachable!("only dead code has a suspect")
    }
}

impl<Route: route::Watched, D, T> Exposed<T> for Suspect<Reached<Route, D>, T> {}
impl<D, T: Derived> Exposed<T> for Suspect<Reached<route::Converting, D>, T> {}

/// Any other call needs no probe.
pub trait Cleared {
    fn __receiver(&mut self) -> Bystander {
        Bystander
    }

    fn __witness(&mut self) -> NeedsNoImport {
        NeedsNoImport
    }
}

impl<D, T: ?Sized> Cleared for Suspect<D, T> {}

/// A receiver on which that route ends at its first step.
pub trait Direct<Route> {}

impl<T> Direct<route::ByValue<T>> for T {}
impl<T: ?Sized> Direct<route::ByShared<T>> for &T {}
impl<T: ?Sized> Direct<route::ByExclusive<T>> for &mut T {}
impl<T: ?Sized> Direct<route::ToSlice<T>> for &T {}

impl<T> Direct<route::Ordering<T>> for T {}
impl<T: Ord> Direct<route::Ordering<T>> for &T {}
impl<T: Ord> Direct<route::Ordering<T>> for &mut T {}
impl<T: Ord> Direct<route::Ordering<T>> for &&T {}
impl<T: Ord> Direct<route::Ordering<T>> for &&mut T {}
impl<T: Ord> Direct<route::Ordering<T>> for &&&T {}

impl<T> Direct<route::Operating<T>> for T {}
impl<T: Concrete> Direct<route::Operating<T>> for &T {}
impl<T> Direct<route::Assigning<T>> for &mut T {}

/// Anything but a type parameter, whose bounds give it their methods with no import.
pub trait Named<Marker> {}

impl<T: Derived> Named<[(); 0]> for T {}
impl<T: Concrete> Named<[(); 1]> for T {}
impl<T: Concrete> Named<[(); 2]> for &T {}

/// It has each operator by std's trait alone, so a call compiles only where that is in scope.
pub struct APlainMethodHidesTheOperator;

/// It has each operator as its own method.
pub struct NeedsNoImport;

/// The route of an operator of `Self::Operand`.
pub trait OfOperator {
    type Operand;
}

impl<T> OfOperator for route::Operating<T> {
    type Operand = T;
}

impl<T> OfOperator for route::Assigning<T> {
    type Operand = T;
}

/// An operator of a named type needs its import.
pub trait Imported<Marker>: Sized {
    fn __witness(self) -> APlainMethodHidesTheOperator {
        APlainMethodHidesTheOperator
    }
}

impl<M, Route: OfOperator<Operand: Named<M>>, D, T: ?Sized> Imported<M>
    for Suspect<Reached<Route, D>, T>
{
}
