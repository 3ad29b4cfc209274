//! Which code an operator, `From` or `Default` stands for.

use std::marker::PhantomData;
use std::num::Wrapping;

use super::decoys::{Reached, route};
use super::{Describe, Described, Fact, Slot, words_of};
use crate::data::{Flat, Outline};

/// One type for each of std's traits that `#[device]` mirrors.
pub mod op {
    /// It is no comparison, so on numbers it takes any mix of values and references.
    pub trait Computes {}

    macro_rules! markers {
        ($($name:ident)*) => {$(
            pub struct $name;

            impl Computes for $name {}
        )*};
    }

    markers!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Default From);
    markers!(AddAssign SubAssign MulAssign DivAssign RemAssign);
    markers!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);

    pub struct PartialEq;
    pub struct PartialOrd;
    pub struct Ord;
    pub struct Clone;
    pub struct Deref;
    pub struct DerefMut;
    pub struct Index;
    pub struct IndexMut;
    pub struct Iterator;
    pub struct Sum;
    pub struct Product;
}

/// The mirror of the std trait `Op`.
#[diagnostic::on_unimplemented(
    message = "this operation on `{Self}` is not device code",
    label = "a kernel cannot use it",
    note = "mark its `impl` with `#[device]`; for a derived trait, put `#[device]` above the derive",
    note = "compare the parts instead for a `&mut`, a tuple of more than four, or `<` on parts that \
            are neither numbers nor of a derived order",
    note = "outside `#[device]` items, a type parameter needs `Scalar`, `Int`, `Float` or a \
            `#[device]` trait that has this operation as a supertrait"
)]
pub trait Overload<Op, Rhs: ?Sized = Self> {
    // These need a size only so that a trait that has this one as a supertrait can still be `dyn`.
    fn fact() -> Fact
    where
        Self: Sized;

    /// Whether the type has an inherent method with the name of this one of the trait, if that is known.
    fn is_hidden(_method: &str) -> Option<bool>
    where
        Self: Sized,
    {
        Some(false)
    }
}

/// [`Overload`], seen from the right. So rustc waits for that side's type, where it would take the
/// one of a lone impl and report a mismatch.
pub trait RightOf<L, Op> {
    const FACT: fn() -> Fact;
}

impl<L: Overload<Op, R>, Op, R> RightOf<L, Op> for Slot<R> {
    const FACT: fn() -> Fact = L::fact;
}

impl<L> Slot<L> {
    #[cold]
    #[inline(never)]
    pub fn overload<Op, R: RightOf<L, Op>>(self, _: Op, _: R) -> Fact {
        R::FACT()
    }
}

/// The mirror of `Into`.
pub trait Converts<R> {
    fn fact() -> Fact;
}

impl<T, R: Overload<op::From, T>> Converts<R> for T {
    fn fact() -> Fact {
        R::fact()
    }
}

/// The operand of a `?`, and what its function returns.
pub struct Attempt<T, R>(pub Slot<T>, pub Slot<R>);

impl<A, B> Attempt<Option<A>, Option<B>> {
    pub fn __conversion(self) -> Fact {
        Fact::Builtin(None)
    }
}

impl<A, B, E> Attempt<Result<A, E>, Result<B, E>> {
    pub fn __conversion(self) -> Fact {
        Fact::Builtin(None)
    }
}

/// What method lookup falls back on, where the two errors differ.
pub trait Converting<E, F>: Sized {
    fn __conversion(self) -> Fact
    where
        F: Overload<op::From, E>,
    {
        F::fact()
    }
}

impl<A, B, E, F> Converting<E, F> for Attempt<Result<A, E>, Result<B, F>> {}

/// The two sides of `+=` and the like. Rust runs the right first only if it sees two primitives.
pub struct Operands<L, R>(pub Slot<L>, pub Slot<R>);

/// No bound of a generic number implies it.
pub trait Concrete {}

impl<L: Concrete, R: Concrete> Operands<L, R> {
    #[inline(always)]
    pub fn __turn(self) -> u8 {
        0
    }
}

pub trait PlaceFirst: Sized {
    #[inline(always)]
    fn __turn(self) -> Wrapping<u8> {
        Wrapping(0)
    }
}

/// A type whose `+= 0u8` runs its sides in the order of some [`Operands`].
pub trait Turn {
    fn fact(self) -> Fact;
}

impl Turn for u8 {
    fn fact(self) -> Fact {
        Fact::PlaceFirst(false)
    }
}

impl Turn for Wrapping<u8> {
    fn fact(self) -> Fact {
        Fact::PlaceFirst(true)
    }
}

impl<L, R> PlaceFirst for Operands<L, R> {}

/// A number or a `bool`, or a reference to one: its operators are built in.
pub trait Operand: Sized {
    type Value: Flat;
}

macro_rules! operands {
    ($($ty:ty)*) => {$(
        impl Operand for $ty {
            type Value = Self;
        }

        impl Concrete for $ty {}

        #[diagnostic::do_not_recommend]
        impl Overload<op::PartialEq> for $ty {
            fn fact() -> Fact {
                Fact::Builtin(None)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Overload<op::PartialOrd> for $ty {
            fn fact() -> Fact {
                Fact::Builtin(None)
            }
        }
    )*};
}

operands!(bool char f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl<T: Operand> Operand for &T {
    type Value = T::Value;
}

#[diagnostic::do_not_recommend]
impl<Op: op::Computes, L: Operand, R: Operand> Overload<Op, R> for L {
    fn fact() -> Fact {
        Fact::Builtin(Some(L::Value::data_type()))
    }
}

macro_rules! same_comparisons {
    ($($op:ident)*) => {$(
        impl<A: Overload<op::$op, B>, B> Overload<op::$op, &B> for &A {
            fn fact() -> Fact {
                A::fact()
            }

            fn is_hidden(method: &str) -> Option<bool> {
                A::is_hidden(method)
            }
        }
    )*};
}

same_comparisons!(PartialEq PartialOrd);

macro_rules! slice_comparisons {
    ($([$($generics:tt)*] $left:ty, $right:ty;)*) => {$(
        impl<A: Overload<op::PartialEq>, $($generics)*> Overload<op::PartialEq, $right> for $left {
            fn fact() -> Fact {
                <[A; 0] as Overload<op::PartialEq>>::fact()
            }
        }
    )*};
}

slice_comparisons! {
    [] &[A], &[A];
    [const N: usize] &[A], &[A; N];
    [const N: usize] &[A; N], &[A];
    [const N: usize] &[A], [A; N];
    [const N: usize] [A; N], &[A];
    [const N: usize] &mut [A], [A; N];
    [const N: usize] [A; N], &mut [A];
}

impl<A: Lexical> Overload<op::PartialOrd, &[A]> for &[A] {
    fn fact() -> Fact {
        Fact::Lexical
    }
}

// These let a slice be the argument of a type parameter that is `?Sized`.
impl<A: Overload<op::PartialEq>> Overload<op::PartialEq> for [A] {}
impl<A: Lexical> Overload<op::PartialOrd> for [A] {}

/// A type whose order is that of its parts in turn: numbers, fields, elements, or a tag and then
/// its variant's fields.
pub trait Lexical {}

impl<T: Operand> Lexical for T {}

macro_rules! structural_operations {
    ($([$($generics:tt)*] $ty:ty: $($part:ident)*;)*) => {$(
        impl<$($part: Overload<op::PartialEq>,)* $($generics)*> Overload<op::PartialEq> for $ty {
            fn fact() -> Fact {
                Fact::FieldsEqual(vec![$($part::fact()),*])
            }
        }

        impl<$($part: Lexical,)* $($generics)*> Lexical for $ty {}

        impl<$($part: Lexical,)* $($generics)*> Overload<op::PartialOrd> for $ty {
            fn fact() -> Fact {
                Fact::Lexical
            }
        }

        impl<$($part,)* $($generics)*> Overload<op::From> for $ty {
            fn fact() -> Fact {
                Fact::Builtin(None)
            }
        }
    )*};
}

structural_operations! {
    [const N: usize] [A; N]: A;

    [] Option<A>: A;
    [] Result<A, B>: A B;
    [] std::cmp::Ordering: ;
    [] (): ;
    [] (A,): A;
    [] (A, B): A B;
    [] (A, B, C): A B C;
    [] (A, B, C, D): A B C D;
}

impl Fact {
    /// The value of `T::default()`, where that is known to depend on nothing.
    pub fn default_of<T: Flat + Default>() -> Self {
        Self::Constant(T::data_type(), words_of(&T::default()))
    }

    /// The derived `Default` of a struct, from that of each field.
    pub fn default_fields<T: Outline>(fields: Vec<Self>) -> Self {
        Self::Defaults(T::outline(), fields)
    }
}

impl<T> Overload<op::Default> for Option<T> {
    fn fact() -> Fact {
        Fact::Variant(Self::outline(), 0)
    }
}

impl<T: Flat> Overload<op::Default> for &[T] {
    fn fact() -> Fact {
        Fact::EmptySlice(T::data_type())
    }
}

impl<T: Flat> Overload<op::Default> for &mut [T] {
    fn fact() -> Fact {
        Fact::EmptySlice(T::data_type())
    }
}

impl<T: ?Sized> Overload<op::Default> for PhantomData<T> {
    fn fact() -> Fact {
        Fact::Variant(Self::outline(), 0)
    }
}

impl<T: ?Sized> Overload<op::PartialEq> for PhantomData<T> {
    fn fact() -> Fact {
        Fact::FieldsEqual(Vec::new())
    }
}

macro_rules! structural_default {
    ($([$($generics:tt)*] $ty:ty: $($part:ident)*;)*) => {$(
        impl<$($part: Overload<op::Default>,)* $($generics)*> Overload<op::Default> for $ty
        where
            Self: Flat + Default,
        {
            fn fact() -> Fact {
                Fact::default_of::<Self>()
            }
        }
    )*};
}

structural_default! {
    [const N: usize] [A; N]: A;
    [] (): ;
    [] (A,): A;
    [] (A, B): A B;
    [] (A, B, C): A B C;
    [] (A, B, C, D): A B C D;
}

/// What `==` says of each pair of an enum's variants, none of which has fields.
pub fn equality_table<T: Flat + PartialEq>(variants: &[T]) -> Fact {
    let pairs = variants.iter().flat_map(|a| variants.iter().map(move |b| (a, b)));
    let equal = pairs.filter(|(a, b)| a == b).map(|(a, b)| (words_of(a)[0], words_of(b)[0]));
    Fact::EqualVariants(equal.collect())
}

pub struct Overloaded<Op, T, Rhs>(PhantomData<(Op, T, Rhs)>);

impl<Op, T: Overload<Op, Rhs>, Rhs> Describe for Overloaded<Op, T, Rhs> {
    fn fact() -> Fact {
        T::fact()
    }
}

pub struct Converted<T, R>(PhantomData<(T, R)>);

impl<T: Converts<R>, R> Describe for Converted<T, R> {
    fn fact() -> Fact {
        T::fact()
    }
}

#[allow(non_snake_case)]
pub trait DefaultMethods: Sized {
    fn default__must_be_marked_device() -> Described<Self, Overloaded<op::Default, Self, Self>> {
        Described::NEW
    }
}

#[allow(non_snake_case)]
pub trait FromMethods: Sized {
    fn from__must_be_marked_device<S>(_: S) -> Described<Self, Overloaded<op::From, Self, S>> {
        Described::NEW
    }
}

#[allow(non_snake_case)]
pub trait IntoMethods: Sized {
    #[deprecated(since = "TBD")]
    fn into__must_be_marked_device<R>(
        self,
    ) -> Described<R, Reached<route::Converting, Converted<Self, R>>> {
        Described::NEW
    }
}

impl<T> DefaultMethods for T {}
impl<T> FromMethods for T {}
impl<T> IntoMethods for T {}
