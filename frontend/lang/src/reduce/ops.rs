//! The built-in reduction operators.

use super::{Combines, Operator, Reduce, ReduceOp};
use crate::data::{Flat, Kind, Origin, Reduction, Type, Words};
use crate::{Int, Scalar};

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident<$bound:ident>: $identity:expr, |$a:ident, $b:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl Operator for $name {}

        impl<T: $bound> Combines<T> for $name {}

        impl<T: $bound> ReduceOp<T> for $name {
            fn identity(&self) -> T {
                $identity
            }

            fn combine(&self, $a: T, $b: T) -> T {
                $body
            }

            fn to_reduce(&self) -> Reduce<T> {
                Reduce::built_in(Reduction::$name, self.identity(), crate::kernel!(|$a, $b| $body))
            }
        }

        // SAFETY: it has no fields.
        unsafe impl Flat for $name {
            const WORDS: usize = 0;

            fn data_type() -> Type {
                let kind = Kind::Reduction(Reduction::$name);
                Type::structure::<Self>(Origin::built_in(stringify!($name), kind), Vec::new())
            }

            fn flatten(&self, _: &mut Words) {}

            fn restore(_: &mut &[u64]) -> Self {
                Self
            }
        }
    )*};
}

/// This file, in which an overflow is that of a user's reduction.
#[doc(hidden)]
pub const SOURCE: &str = file!();

operators! {
    /// Addition.
    Sum<Scalar>: T::ZERO, |a, b| a + b;
    /// Multiplication.
    Product<Scalar>: T::ONE, |a, b| a * b;
    /// The least value. Floats ignore NaN, and start from infinity.
    Min<Scalar>: T::BOUNDS[1], |a, b| a.min(b);
    /// The greatest value. Floats ignore NaN, and start from negative infinity.
    Max<Scalar>: T::BOUNDS[0], |a, b| a.max(b);
    /// Bitwise and. On `bool`s, whether all hold.
    BitAnd<Int>: !T::ZERO, |a, b| a & b;
    /// Bitwise or. On `bool`s, whether any holds.
    BitOr<Int>: T::ZERO, |a, b| a | b;
    /// Bitwise exclusive or.
    BitXor<Int>: T::ZERO, |a, b| a ^ b;
}

macro_rules! on_bools {
    ($($name:ident: $identity:literal, |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl Combines<bool> for $name {}

        impl ReduceOp<bool> for $name {
            fn identity(&self) -> bool {
                $identity
            }

            fn combine(&self, $a: bool, $b: bool) -> bool {
                $body
            }

            fn to_reduce(&self) -> Reduce<bool> {
                Reduce::built_in(Reduction::$name, $identity, crate::kernel!(|$a: bool, $b: bool| $body))
            }
        }
    )*};
}

on_bools! {
    BitAnd: true, |a, b| a & b;
    BitOr: false, |a, b| a | b;
    BitXor: false, |a, b| a ^ b;
}
