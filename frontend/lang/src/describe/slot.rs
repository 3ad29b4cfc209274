//! Slots, and the facts about data that they give.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::Fact;
use crate::DeviceType;
use crate::data::{Type, Words};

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
        T: DeviceType,
    {
        Fact::Type(T::data_type())
    }

    pub fn restore(self, words: &mut &[u64]) -> T
    where
        T: DeviceType,
    {
        T::restore(words)
    }

    /// The variant that `matches` accepts.
    pub fn variant<How>(self, matches: fn(T) -> bool) -> Fact
    where
        T: Held<How>,
    {
        T::variant(matches)
    }
}

/// A type whose variants a kernel can build. `How` keeps its impls apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold `{Self}`",
    label = "not a `DeviceType`, or an `Option` of a `&` to one",
    note = "keep a copy or an index in place of a reference",
    note = "for a struct or enum of your own, add `#[derive(Clone, Copy, DeviceType)]`"
)]
pub trait Held<How>: Sized {
    fn variant(matches: fn(Self) -> bool) -> Fact;
    fn constant(&self) -> Fact;
}

pub struct AsItIs;

impl<T: DeviceType> Held<AsItIs> for T {
    fn variant(matches: fn(T) -> bool) -> Fact {
        find_variant(T::data_type(), &|tag| matches(T::restore(&mut &[tag][..])))
    }

    fn constant(&self) -> Fact {
        self.__constant()
    }
}

/// A copy stands for the reference.
pub struct AsACopy;

impl<T: DeviceType> Held<AsACopy> for Option<&T> {
    fn variant(matches: fn(Self) -> bool) -> Fact {
        Fact::Variant(Option::<T>::data_type(), usize::from(!matches(None)))
    }

    fn constant(&self) -> Fact {
        self.copied().__constant()
    }
}

fn find_variant(ty: Type, matches: &dyn Fn(u64) -> bool) -> Fact {
    let count = if matches!(ty, Type::Enum(_)) { ty.fields().len() - 1 } else { 0 };
    Fact::Variant(ty, (0..count).find(|&tag| matches(tag as u64)).unwrap_or(0))
}

impl<T> Slot<&[T]> {
    pub fn __is_slice(self) -> Fact {
        Fact::IsSlice(true)
    }
}

impl<T> Slot<&mut [T]> {
    pub fn __is_slice(self) -> Fact {
        Fact::IsSlice(true)
    }
}

/// What method lookup falls back on.
pub trait NotSlice: Sized {
    fn __is_slice(self) -> Fact {
        Fact::IsSlice(false)
    }
}

impl<T> NotSlice for Slot<T> {}

impl<T, const N: usize> Slot<[T; N]> {
    pub fn length(self) -> Fact {
        Fact::Length(N)
    }
}

#[diagnostic::on_unimplemented(
    message = "a kernel can dereference only a reference, and not `{Self}`",
    label = "this would run a `Deref` impl, which is host code",
    note = "name the field instead, or call a `#[device]` method that returns it"
)]
pub trait Reference {
    type Target: ?Sized;
}

impl<T: ?Sized> Reference for &T {
    type Target = T;
}

impl<T: ?Sized> Reference for &mut T {
    type Target = T;
}

impl<R> Slot<R> {
    pub fn target(self) -> Fact
    where
        R: Reference,
    {
        Fact::Target(std::any::type_name::<R::Target>())
    }
}

/// Gives a closure its signature before rustc reads its body.
#[inline(always)]
pub fn typed<I, O, F: FnOnce(I) -> O>(_: Slot<I>, _: Slot<O>, closure: F) -> F {
    closure
}

pub(crate) fn words_of<T: DeviceType>(value: &T) -> Words {
    let mut words = Words::new();
    value.flatten(&mut words);
    words
}

/// What a constant can be, behind any references.
pub trait ConstantValue {
    fn __constant(&self) -> Fact;
}

impl<T: DeviceType> ConstantValue for T {
    #[cold]
    #[inline(never)]
    fn __constant(&self) -> Fact {
        Fact::Constant(T::data_type(), words_of(self))
    }
}

impl<T: DeviceType> ConstantValue for [T] {
    fn __constant(&self) -> Fact {
        let ty = Type::Array(Arc::new(T::data_type()), self.len());
        Fact::Constant(ty, self.iter().flat_map(words_of).collect())
    }
}

/// What method lookup falls back on for an `Option` that is no `DeviceType`, as it borrows only then.
pub trait OptionalConstant<T> {
    fn __constant<How>(&self) -> Fact
    where
        Option<T>: Held<How>;
}

impl<T> OptionalConstant<T> for &Option<T> {
    fn __constant<How>(&self) -> Fact
    where
        Option<T>: Held<How>,
    {
        Option::constant(self)
    }
}

/// What a message can show, behind any references.
pub trait Printable: DeviceType {
    fn __slot(&self) -> Slot<Self> {
        Slot::NEW
    }
}

impl<T: DeviceType> Printable for T {}

/// Stands for a local variable, so that rustc can confirm which one a name means.
pub struct Variable<const ID: u32>;

impl<const ID: u32> Variable<ID> {
    pub fn confirm(_: Self) -> Fact {
        Fact::Builtin(None)
    }
}

/// Finds the fields of what `T` derefs to.
pub struct DerefTarget<T>(PhantomData<T>);

impl<T: Deref<Target: DeviceType>> DerefTarget<T> {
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
