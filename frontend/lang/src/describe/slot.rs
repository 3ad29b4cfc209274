//! Slots, and the facts about data that they give.

use std::marker::PhantomData;
use std::ops::Deref;

use super::Fact;
use crate::data::{Flat, Form, Outline, Words};

/// Stands for a type. It is covariant, so that tying a reference to it extends no borrow.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T> Slot<T> {
    pub const NEW: Self = Self(PhantomData);

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::NEW
    }

    #[inline(always)]
    pub fn tie(self, value: T) -> T {
        value
    }

    /// As `tie`, with no copy of what may be a large table.
    #[inline(always)]
    pub fn tie_target(self, value: &T) -> &T {
        value
    }

    #[inline(always)]
    pub fn peek(self, _: &T) {}

    #[inline(always)]
    pub fn default_after(self, _: impl Sized) -> T
    where
        T: Default,
    {
        T::default()
    }

    /// A value for dead code.
    pub fn conjure(self) -> T {
        unreachable!("only dead code asks a slot for a value")
    }

    pub fn named<Same>(self) -> Slot<Same> {
        Slot::NEW
    }

    #[cold]
    #[inline(never)]
    pub fn ty(self) -> Fact
    where
        T: Flat,
    {
        Fact::Type(T::data_type())
    }

    pub fn restore(self, words: &mut &[u64]) -> T
    where
        T: Flat,
    {
        T::restore(words)
    }

    #[cold]
    #[inline(never)]
    pub fn form(self) -> Fact {
        Fact::Form(Form::of::<T>())
    }
}

impl<T: ?Sized> Slot<&mut T> {
    /// That of a `&mut` to the value.
    pub fn of_borrow(_: &T) -> Self {
        Self::NEW
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    pub fn length(self) -> Fact {
        Fact::Length(N)
    }
}

/// Gives a closure its signature before rustc reads its body.
#[inline(always)]
pub fn typed<I, O, F: FnOnce(I) -> O>(_: Slot<I>, _: Slot<O>, closure: F) -> F {
    closure
}

pub(crate) fn words_of<T: Flat>(value: &T) -> Words {
    let mut words = Words::new();
    value.flatten(&mut words);
    words
}

/// What a message can show, behind any references.
pub trait Printable: Flat {
    fn __slot(&self) -> Slot<Self> {
        Slot::NEW
    }
}

impl<T: Flat> Printable for T {}

/// The struct or enum that a pattern takes apart, behind any references.
pub trait Matched: Outline + Sized {
    fn __outlined(&self) -> Slot<Self> {
        Slot::NEW
    }
}

impl<T: Outline> Matched for T {}

/// Stands for a local variable, so that rustc can confirm which one a name means.
pub struct Variable<const ID: u32>;

impl<const ID: u32> Variable<ID> {
    pub fn confirm(_: Self) -> Fact {
        Fact::Builtin(None)
    }
}

/// Finds the fields of what `T` derefs to.
pub struct DerefTarget<T>(PhantomData<T>);

impl<T: Deref<Target: Flat>> DerefTarget<T> {
    pub const FIELDS: &[&str] = T::Target::FIELDS;
}

pub trait WithoutDeref {
    const FIELDS: &[&str] = &[];
}

impl<T> WithoutDeref for DerefTarget<T> {}

/// Lowering does not see a `Deref` being applied, and would take a struct's field for its target's.
pub const fn assert_distinct(own: &[&str], of_target: &[&str]) {
    let mut pair = 0;
    while pair < own.len() * of_target.len() {
        let (mut a, mut b) =
            (own[pair % own.len()].as_bytes(), of_target[pair / own.len()].as_bytes());
        while let ([first, rest @ ..], [second, others @ ..]) = (a, b)
            && *first == *second
        {
            (a, b) = (rest, others);
        }
        assert!(
            !a.is_empty() || !b.is_empty(),
            "this `DeviceType` shares the name of a field with the target of its `Deref`: rename one"
        );
        pair += 1;
    }
}
