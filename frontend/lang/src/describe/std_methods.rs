//! The facts of the methods of std's traits, when those are called by name.

use std::marker::PhantomData;

use super::constant::number_type;
use super::{Describe, Described, Fact, Overload, op};
use crate::data::{Flat, Form, Impl, Words};

/// `clone`, which gives an `R`.
pub struct Cloned<R>(R);

impl<R> Describe for Cloned<R> {
    fn fact() -> Fact {
        Fact::Cloned(Form::of::<R>())
    }
}

/// A method of `Ord`.
pub struct Ordered;

impl Describe for Ordered {
    fn fact() -> Fact {
        Fact::Ordered
    }
}

/// Stands in for the shadow of `Ord::max` and the like.
pub struct OrdFunction;

impl OrdFunction {
    pub fn describe<A, R>(_: A) -> Described<R, Ordered> {
        Described::NEW
    }
}

/// These stand on `&mut T`, the last step of method lookup, so that numbers' own come first.
#[allow(non_snake_case)]
pub trait ExtremeMethods: Sized {
    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn min__must_be_marked_device<R>(self, _: impl Sized) -> Described<R, Ordered> {
        Described::NEW
    }

    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn max__must_be_marked_device<R>(self, _: impl Sized) -> Described<R, Ordered> {
        Described::NEW
    }

    #[deprecated(since = "TBD")]
    #[doc(hidden)]
    fn clamp__must_be_marked_device<R>(
        self,
        _: impl Sized,
        _: impl Sized,
    ) -> Described<R, Ordered> {
        Described::NEW
    }
}

impl<T: Ord> ExtremeMethods for &mut T {}

/// `sum` or `product`, of `I`s to an `R`.
pub struct Summed<R, I>(R, I);

impl<R, I> Describe for Summed<R, I> {
    fn fact() -> Fact {
        Fact::Summed { number: number_type::<R>(), result: Form::of::<R>(), item: Form::of::<I>() }
    }
}

/// The method of the operator `Op`, on an `L` and an `R`.
pub struct AsMethod<Op, L, R>(Op, L, R);

impl<Op, L: Overload<Op, R>, R> Describe for AsMethod<Op, L, R> {
    fn fact() -> Fact {
        Fact::Operator(Box::new(L::fact()), L::is_hidden)
    }
}

/// A method of the comparison `Op`, on a `&L` and an `R`.
pub struct Compared<Op, L: ?Sized, R>(PhantomData<(Op, R)>, PhantomData<L>);

impl<Op, L: ?Sized, R> Describe for Compared<Op, L, R>
where
    for<'a> &'a L: Overload<Op, R>,
{
    fn fact() -> Fact {
        AsMethod::<Op, &L, R>::fact()
    }
}

/// Stands in for the shadow of `Add::add` and the like, which nothing can hide.
pub struct ByTrait<Op, Arguments = ()>(Op, Arguments);

impl<Op> ByTrait<Op> {
    pub fn describe<A, R>(_: A) -> Described<R, ByTrait<Op, A>> {
        Described::NEW
    }
}

macro_rules! by_trait {
    ($([$($generics:ident)*] $arguments:ty, $right:ty: $op:ident)*) => {$(
        impl<L: Overload<op::$op, $right>, $($generics),*> Describe for ByTrait<op::$op, $arguments> {
            fn fact() -> Fact {
                Fact::Operator(Box::new(L::fact()), |_| Some(false))
            }
        }
    )*};
    ($($op:ident $assign:ident)*) => {$(
        by_trait!([R] (L, R), R: $op [R] (&mut L, R), R: $assign);
    )*};
}

by_trait!([] (L,), L: Neg [] (L,), L: Not);
by_trait!(Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem RemAssign Shl ShlAssign Shr ShrAssign);
by_trait!(BitAnd BitAndAssign BitOr BitOrAssign BitXor BitXorAssign);

/// Finds the mirror of `Op` for `T`.
pub struct ImplProbe<T, Op, Rhs>(T, Op, Rhs);

impl<T: Overload<Op, Rhs>, Op, Rhs> ImplProbe<T, Op, Rhs> {
    pub const FOUND: Option<Impl> = Some(Impl { fact: T::fact, is_hidden: T::is_hidden });
}

/// Finds out whether the `Clone` of a `Copy` type copies, as std says that it must.
pub struct CopyProbe<T>(T);

impl<T: Flat + Copy> CopyProbe<T> {
    pub const FOUND: Option<Impl> = Some(Impl { fact: Self::fact, is_hidden: |_| Some(false) });

    /// No macro can see whether `Clone` is derived, so it is tried on some values.
    fn fact() -> Fact {
        let is_copy = samples(T::WORDS).all(|words| {
            let value = T::restore(&mut &words[..]);
            super::words_of(&value.clone()) == super::words_of(&value)
        });
        match is_copy {
            true => Fact::Builtin(None),
            false => Fact::Refused(format!(
                "the `Clone` of `{}` is host code that does not just copy: mark its `impl` with `#[device]`",
                std::any::type_name::<T>()
            )),
        }
    }
}

/// Small numbers, which reach each variant and overflow nothing, and floats near one.
fn samples(len: usize) -> impl Iterator<Item = Words> {
    let starts = [0, 1f32.to_bits().into(), 1f64.to_bits()].into_iter();
    let firsts = starts.flat_map(|start| start..start + 16);
    firsts.flat_map(move |first| {
        [0, 1].map(|step| (0..len as u64).map(|at| first + step * (at % 32)).collect())
    })
}

/// What a path falls back on.
pub trait NoImpl {
    const FOUND: Option<Impl> = None;
}

impl<T, Op, Rhs> NoImpl for ImplProbe<T, Op, Rhs> {}
impl<T> NoImpl for CopyProbe<T> {}
