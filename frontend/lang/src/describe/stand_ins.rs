//! Finds a plain trait's method that wins over one with a stand-in, in the way of [`decoys`](super::decoys).
//!
//! A call's site does not know how its callee takes the receiver, so it has a probe for each way. The marker `M`
//! is a type that belongs to one `#[device(foreign)] impl`, which lets that implement our traits for any type.

use std::marker::PhantomData;
use std::ops::Deref;

use super::{Describe, Described, Fact};

syclone_macros::stand_in_decoys!();

/// `self`.
pub struct Value;
/// `&self`.
pub struct Shared;
/// The stand-in has no decoy.
pub struct Unwatched;

/// A type with the stand-ins of the impl `M`.
pub trait Owner<M> {}

/// The stand-in `D` for a method of `T`, whose receiver is passed as `P`.
pub struct StandIn<P, T, M, D>(PhantomData<(P, T, M, D)>);

impl<P, T, M, D: Describe> Describe for StandIn<P, T, M, D> {
    fn fact() -> Fact {
        D::fact()
    }
}

impl<R, D> Described<R, D> {
    pub fn routed<P, T, M>(self) -> Described<R, StandIn<P, T, M, D>> {
        Described::NEW
    }
}

/// The last types that Rust tries before an owner's own method. `STEP` keeps the impls apart.
pub trait LastBefore<P, M, const STEP: u8> {}

impl<M, W: Deref<Target: Owner<M>>> LastBefore<Value, M, 0> for &mut W {}
impl<M, T: Owner<M>> LastBefore<Shared, M, 0> for T {}
impl<'a, M, T: 'a + Owner<M>, W: Deref<Target = &'a T>> LastBefore<Shared, M, 1> for &mut W {}

/// What a decoy returns.
pub struct Unopposed<M>(PhantomData<M>);

/// Its decoys are its own methods, so nothing can come before them.
pub struct Bystander;

#[diagnostic::on_unimplemented(
    message = "a plain method hides the one of this name that has a stand-in",
    label = "Rust would call host code here",
    note = "mark its trait and its `impl` with `#[device]`, or rename it"
)]
pub trait IsUnopposed<M> {}

impl<M> IsUnopposed<M> for Unopposed<M> {}

/// Takes what a probe returns, and so tells its decoy which impl is meant.
pub struct Judge<M>(PhantomData<M>);

impl<M> Judge<M> {
    pub fn confirm(self, _: impl IsUnopposed<M>) {}
}

/// The probe for `P` of a call on `T`, whose shadow is described by `D`.
pub struct Call<P, D, T: ?Sized>(PhantomData<(P, D)>, PhantomData<T>);

impl<P, D, T: ?Sized> Call<P, D, T> {
    pub fn of<R>(_: P, _: &Described<R, D>, _: &T) -> Self {
        Self(PhantomData, PhantomData)
    }
}

/// A receiver on which Rust finds the method of `T` at its first step.
pub trait Direct<P, T> {}

impl<T> Direct<Value, T> for T {}
impl<T> Direct<Shared, T> for &T {}

// Method lookup picks what to call the name on, from the next three in turn.

impl<P, O, M, D, T: Direct<P, O>> Call<P, StandIn<P, O, M, D>, T> {
    pub fn __probe(self) -> (Bystander, Judge<()>) {
        (Bystander, Judge(PhantomData))
    }
}

/// A method that takes several steps to reach is probed on its own receiver.
pub trait Exposed<T, M> {
    fn __probe(&self) -> (T, Judge<M>) {
        unreachable!("only dead code has a probe")
    }
}

impl<P, O, M, D, T> Exposed<T, M> for Call<P, StandIn<P, O, M, D>, T> {}

/// Any other call needs no probe.
pub trait Cleared {
    fn __probe(&mut self) -> (Bystander, Judge<()>) {
        (Bystander, Judge(PhantomData))
    }
}

impl<P, D, T: ?Sized> Cleared for Call<P, D, T> {}
