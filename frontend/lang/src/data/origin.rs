//! Which Rust type a struct or an enum is, and which of std's traits it has as device code.

use syclone_ir::Format;

use crate::describe::Fact;

/// What a record knows beyond its fields.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// For messages and debuggers. Of a derived type, it is `type_name`'s.
    pub name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) has_drop: bool,
    impls: fn(Trait) -> Option<Impl>,
}

/// The types that lowering treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A tuple, a variant, or anything else that is no more than its fields.
    Structural,
    /// A user's type, or another crate's.
    Derived,
    Option,
    Result,
    /// `cmp::Ordering`.
    Ordering,
    /// `start..end`.
    Range,
    /// A 128-bit integer, in two halves.
    Wide {
        signed: bool,
    },
    #[cfg_attr(not(feature = "half"), expect(dead_code))]
    Half(Format),
    Reduction(Reduction),
}

/// One of the operators in `ops`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
}

/// A trait that lowering finds through a value, so that generic code needs no bound for it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are std's")]
pub enum Trait {
    Clone,
    /// `Clone` for a `Copy` type, whose impl may be host code.
    Copy,
    Ord,
    Deref,
    DerefMut,
    Index(Key),
    IndexMut(Key),
    Iterator,
    Sum {
        of_references: bool,
    },
    Product {
        of_references: bool,
    },
}

/// The types that an `Index` impl can take.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "`origin!` names them")]
pub enum Key {
    Usize,
    U32,
    Pair,
    ArrayOfTwo,
}

/// The device code of one trait for one type.
#[derive(Clone, Copy)]
pub struct Impl {
    /// What its method is.
    pub fact: fn() -> Fact,
    /// Whether the type has an inherent method of that name, if that is known.
    pub is_hidden: fn(&str) -> Option<bool>,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.name) == (other.kind, other.name)
    }
}

impl Origin {
    /// That of a tuple.
    pub(crate) const NONE: Self = Self::built_in("", Kind::Structural);

    pub(crate) const fn built_in(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, has_drop: false, impls: |_| None }
    }

    /// That of `T`.
    pub fn derived<T>(impls: fn(Trait) -> Option<Impl>) -> Self {
        let (name, has_drop) = (std::any::type_name::<T>(), std::mem::needs_drop::<T>());
        Self { name, kind: Kind::Derived, has_drop, impls }
    }

    pub(crate) fn find(&self, wanted: Trait) -> Option<Impl> {
        (self.impls)(wanted)
    }
}

/// The [`Origin`] of a type. A path finds an inherent constant before a trait's, so each probe gives `None`
/// where its bound does not hold.
#[doc(hidden)]
#[macro_export]
macro_rules! __origin {
    ($ty:ty, $has_inherent:expr) => {{
        #[allow(unused_imports)]
        use $crate::__private::NoImpl as _;
        use $crate::__private::{CopyProbe, Impl, ImplProbe, Key, Trait, op};
        $crate::__private::Origin::derived::<$ty>(|wanted| {
            let is_hidden = |name: &str| ::core::option::Option::Some(($has_inherent)(name));
            match wanted {
                Trait::Clone => {
                    ImplProbe::<$ty, op::Clone, $ty>::FOUND.map(|it| Impl { is_hidden, ..it })
                }
                Trait::Copy => CopyProbe::<$ty>::FOUND.map(|it| Impl { is_hidden, ..it }),
                Trait::Ord => ImplProbe::<$ty, op::Ord, $ty>::FOUND,
                Trait::Deref => ImplProbe::<$ty, op::Deref, $ty>::FOUND,
                Trait::DerefMut => ImplProbe::<$ty, op::DerefMut, $ty>::FOUND,
                Trait::Iterator => ImplProbe::<$ty, op::Iterator, $ty>::FOUND,
                Trait::Index(Key::Usize) => ImplProbe::<$ty, op::Index, usize>::FOUND,
                Trait::Index(Key::U32) => ImplProbe::<$ty, op::Index, u32>::FOUND,
                Trait::Index(Key::Pair) => ImplProbe::<$ty, op::Index, (usize, usize)>::FOUND,
                Trait::Index(Key::ArrayOfTwo) => ImplProbe::<$ty, op::Index, [usize; 2]>::FOUND,
                Trait::IndexMut(Key::Usize) => ImplProbe::<$ty, op::IndexMut, usize>::FOUND,
                Trait::IndexMut(Key::U32) => ImplProbe::<$ty, op::IndexMut, u32>::FOUND,
                Trait::IndexMut(Key::Pair) => ImplProbe::<$ty, op::IndexMut, (usize, usize)>::FOUND,
                Trait::IndexMut(Key::ArrayOfTwo) => {
                    ImplProbe::<$ty, op::IndexMut, [usize; 2]>::FOUND
                }
                Trait::Sum { of_references: false } => ImplProbe::<$ty, op::Sum, $ty>::FOUND,
                Trait::Sum { of_references: true } => ImplProbe::<$ty, op::Sum, &$ty>::FOUND,
                Trait::Product { of_references: false } => {
                    ImplProbe::<$ty, op::Product, $ty>::FOUND
                }
                Trait::Product { of_references: true } => {
                    ImplProbe::<$ty, op::Product, &$ty>::FOUND
                }
            }
        })
    }};
}
