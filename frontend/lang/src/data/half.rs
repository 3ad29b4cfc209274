//! `half::f16` and `half::bf16` in kernels.

use half::{bf16, f16};
use syclone_ir::Format;

use super::{Element, Flat, Kind, Origin, Type, Words};
use crate::describe::shadows::HalfMethods;
use crate::describe::{Fact, Overload, op};

macro_rules! built_in {
    ($($op:ident($left:ty, $right:ty) $(-> $result:ty)?;)*) => {$(
        impl Overload<op::$op, $right> for $left {
            fn fact() -> Fact {
                Fact::Builtin(None $(.or(Some(<$result>::data_type())))?)
            }
        }
    )*};
}

macro_rules! arithmetic {
    ($half:ty: $($op:ident $assign:ident)*) => {$(
        built_in! {
            $op($half, $half);
            $op($half, &$half);
            $op(&$half, $half);
            $op(&$half, &$half);
            $assign($half, $half);
            $assign($half, &$half);
        }
    )*};
}

macro_rules! halves {
    ($($half:ident: $format:ident),*) => {$(
        // SAFETY: it is transparent over its bits, which are its one word.
        unsafe impl Flat for $half {
            const WORDS: usize = 1;

            fn data_type() -> Type {
                let origin = Origin::built_in(stringify!($half), Kind::Half(Format::$format));
                Type::structure::<Self>(origin, vec![("0", u16::data_type(), 0)])
            }

            fn flatten(&self, words: &mut Words) {
                self.to_bits().flatten(words);
            }

            fn restore(words: &mut &[u64]) -> Self {
                Self::from_bits(u16::restore(words))
            }
        }

        // SAFETY: any bits are valid.
        unsafe impl Element for $half {}

        impl HalfMethods for $half {}

        impl crate::describe::decoys::Named<()> for $half {}

        impl Overload<op::Default> for $half {
            fn fact() -> Fact {
                Fact::default_of::<Self>()
            }
        }

        arithmetic!($half: Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem RemAssign);

        built_in! {
            Neg($half, $half);
            Neg(&$half, &$half);
            PartialEq($half, $half);
            PartialOrd($half, $half);
            From($half, $half);
            From($half, u8) -> $half;
            From($half, i8) -> $half;
            From(f32, $half) -> f32;
            From(f64, $half) -> f64;
        }
    )*};
}

halves!(f16: F16, bf16: Bf16);
