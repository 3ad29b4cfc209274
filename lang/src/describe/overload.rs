//! Which code an operator, `From` or `Default` stands for.

use std::marker::PhantomData;

use super::decoys::{Reached, route};
use super::{Describe, Described, Fact, Slot, words_of};
use crate::{DeviceType, Scalar};

/// One type for each of std's traits that `#[device]` mirrors.
pub mod op {
    macro_rules! markers {
        ($($name:ident)*) => {$(pub struct $name;)*};
    }

    markers!(Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not PartialEq PartialOrd);
    markers!(AddAssign SubAssign MulAssign DivAssign RemAssign Default From);
    markers!(BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign);
}

/// The mirror of the std trait `Op`.
#[diagnostic::on_unimplemented(
    message = "this operation on `{Self}` is not device code",
    label = "a kernel cannot use it",
    note = "mark its `impl` with `#[device]`; for a derived trait, put `#[device]` above the derive",
    note = "to compare references, try comparing what they point to: `*a == *b`",
    note = "outside `#[device]` items, a type parameter needs `Scalar`, `Int`, `Float` or a \
            `#[device]` trait that has this operation as a supertrait"
)]
pub trait Overload<Op, Rhs: ?Sized = Self> {
    fn fact() -> Fact;
}

impl<L> Slot<L> {
    #[cold]
    #[inline(never)]
    pub fn overload<Op, R>(self, _: Op, _: Slot<R>) -> Fact
    where
        L: Overload<Op, R>,
    {
        L::fact()
    }
}

/// The two sides of `+=` and the like. Rust runs the right first only if it sees two primitives.
pub struct Operands<L, R>(pub Slot<L>, pub Slot<R>);

/// No bound of a generic number implies it.
pub trait Concrete {}

impl<L: Concrete, R: Concrete> Operands<L, R> {
    pub fn __order(self) -> Fact {
        Fact::PlaceFirst(false)
    }
}

pub trait PlaceFirst: Sized {
    fn __order(self) -> Fact {
        Fact::PlaceFirst(true)
    }
}

impl<L, R> PlaceFirst for Operands<L, R> {}

/// A number or a `bool`, or a reference to one: its operators are built in.
pub trait Operand: Sized {
    type Value: DeviceType;
}

macro_rules! operands {
    ($($ty:ty)*) => {$(
        impl Operand for $ty {
            type Value = Self;
        }

        impl Concrete for $ty {}
    )*};
}

operands!(bool f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl<T: Operand> Operand for &T {
    type Value = T::Value;
}

#[diagnostic::do_not_recommend]
impl<Op, L: Operand, R: Operand> Overload<Op, R> for L {
    fn fact() -> Fact {
        Fact::Builtin(Some(L::Value::data_type()))
    }
}

macro_rules! structural_equality {
    ($([$($generics:tt)*] $ty:ty: $($part:ident)*;)*) => {$(
        impl<$($part: Overload<op::PartialEq>,)* $($generics)*> Overload<op::PartialEq> for $ty {
            fn fact() -> Fact {
                Fact::FieldsEqual(vec![$($part::fact()),*])
            }
        }

        impl<$($part: Overload<op::PartialEq>,)* $($generics)*> Overload<op::PartialEq, &$ty> for &$ty {
            fn fact() -> Fact {
                <$ty as Overload<op::PartialEq>>::fact()
            }
        }
    )*};
}

structural_equality! {
    [const N: usize] [A; N]: A;
    [] [A]: A;
    [] (A,): A;
    [] Option<A>: A;
    [] Result<A, B>: A B;
    [] std::cmp::Ordering: ;
    [] (A, B): A B;
    [] (A, B, C): A B C;
    [] (A, B, C, D): A B C D;
}

/// A type that is ordered as the list of its primitives is.
pub trait Lexical {}

impl<T: Scalar> Lexical for T {}
impl Lexical for bool {}

/// The value of `T::default()`, where that is known to depend on nothing.
pub fn default_of<T: DeviceType + Default>() -> Fact {
    Fact::Constant(T::data_type(), words_of(&T::default()))
}

macro_rules! structural_order_and_default {
    ($([$($generics:tt)*] $ty:ty: $($part:ident)*;)*) => {$(
        impl<$($part: Lexical,)* $($generics)*> Lexical for $ty {}

        impl<$($part: Lexical,)* $($generics)*> Overload<op::PartialOrd> for $ty {
            fn fact() -> Fact {
                Fact::Lexical
            }
        }

        impl<$($part: Lexical,)* $($generics)*> Overload<op::PartialOrd, &$ty> for &$ty {
            fn fact() -> Fact {
                Fact::Lexical
            }
        }

        impl<$($part: Overload<op::Default>,)* $($generics)*> Overload<op::Default> for $ty
        where
            Self: DeviceType + Default,
        {
            fn fact() -> Fact {
                default_of::<Self>()
            }
        }
    )*};
}

structural_order_and_default! {
    [const N: usize] [A; N]: A;
    [] (A, B): A B;
    [] (A, B, C): A B C;
    [] (A, B, C, D): A B C D;
}

impl<T: DeviceType> Overload<op::Default> for Option<T> {
    fn fact() -> Fact {
        default_of::<Self>()
    }
}

/// What `==` says of each pair of an enum's variants, none of which has fields.
pub fn equality_table<T: DeviceType + PartialEq>(variants: &[T]) -> Fact {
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
    ) -> Described<R, Reached<route::Converting, Overloaded<op::From, R, Self>>> {
        Described::NEW
    }
}

impl<T> DefaultMethods for T {}
impl<T> FromMethods for T {}
impl<T> IntoMethods for T {}
