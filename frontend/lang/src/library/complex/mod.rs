//! `num_complex::Complex` in kernels: its layout, and which of our functions stands in for each of
//! its operators and methods.
#![allow(missing_docs, non_snake_case, reason = "these are shadows, named for rustc's message")]

mod functions;

use num_complex::Complex;
use syclone_syntax::BinaryOp;

use super::{Function, function};
use crate::data::{Type, Words};
use crate::describe::{Describe, Described, Fact, Overload, Slot, op};
use crate::reduce::Combines;
use crate::{DeviceType, Element, Float, Reduce, ReduceOp, ops};

// SAFETY: its two fields are described where they lie, and flattened in that order.
unsafe impl<T: Float> DeviceType for Complex<T> {
    const WORDS: usize = 2;
    const FIELDS: &'static [&'static str] = &["re", "im"];

    fn data_type() -> Type {
        Type::structure::<Self>(vec![
            ("re", T::data_type(), std::mem::offset_of!(Self, re)),
            ("im", T::data_type(), std::mem::offset_of!(Self, im)),
        ])
    }

    fn flatten(&self, words: &mut Words) {
        [self.re, self.im].flatten(words);
    }

    fn restore(words: &mut &[u64]) -> Self {
        Self { re: T::restore(words), im: T::restore(words) }
    }
}

// SAFETY: it is two floats, for which any bits are valid.
unsafe impl<T: Float> Element for Complex<T> {}

impl<T: Float> Combines<Complex<T>> for ops::Sum {}

impl<T: Float> ReduceOp<Complex<T>> for ops::Sum {
    fn identity(&self) -> Complex<T> {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn combine(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        functions::add(a, b)
    }

    fn to_reduce(&self) -> Reduce<Complex<T>> {
        Reduce::built_in(self.identity(), crate::kernel!(|a, b| functions::add(a, b)))
    }
}

/// `+` or `*` on two values of `ty`, if that is complex.
pub(crate) fn operator(op: BinaryOp, ty: &Type) -> Option<Function> {
    // Neither has a constant, so one serves both precisions.
    match op {
        BinaryOp::Add if ty.is_complex() => Some(function!(functions::add<f32>)),
        BinaryOp::Mul if ty.is_complex() => Some(function!(functions::mul<f32>)),
        _ => None,
    }
}

/// Our function `D`, in the place of num-complex's.
struct StandIn<D>(D);

impl<D: Describe> Describe for StandIn<D> {
    fn fact() -> Fact {
        Fact::Function(|| match D::fact() {
            Fact::Function(describe) => describe().standing_in(),
            _ => unreachable!("a `#[device]` function describes itself"),
        })
    }
}

fn stand_in<R, D>(_: impl FnOnce() -> Described<R, D>) -> Described<R, StandIn<D>> {
    Described::NEW
}

macro_rules! stand_in {
    ($function:ident) => {
        stand_in(|| functions::$function::describe::<T>(Slot::NEW.conjure()))
    };
}

macro_rules! overloads {
    ($($op:ident($left:ty $(, $right:ty)?) = $function:ident;)*) => {$(
        impl<T: Float> Overload<op::$op $(, $right)?> for $left {
            fn fact() -> Fact {
                crate::describe::method(Slot::NEW, stand_in!($function))
            }
        }
    )*};
}

/// Each names the functions for two complex numbers, and for a real one on the right and the left.
macro_rules! arithmetic {
    ($($op:ident: $both:ident $right:ident $left:ident, $assign:ident: $by:ident $by_real:ident;)*) => {$(
        overloads! {
            $op(Complex<T>, Complex<T>) = $both;
            $op(Complex<T>, &Complex<T>) = $both;
            $op(&Complex<T>, Complex<T>) = $both;
            $op(&Complex<T>, &Complex<T>) = $both;
            $op(Complex<T>, T) = $right;
            $op(Complex<T>, &T) = $right;
            $op(&Complex<T>, T) = $right;
            $op(&Complex<T>, &T) = $right;
            $op(T, Complex<T>) = $left;
            $op(T, &Complex<T>) = $left;
            $op(&T, Complex<T>) = $left;
            $op(&T, &Complex<T>) = $left;
            $assign(Complex<T>, Complex<T>) = $by;
            $assign(Complex<T>, &Complex<T>) = $by;
            $assign(Complex<T>, T) = $by_real;
            $assign(Complex<T>, &T) = $by_real;
        }
    )*};
}

arithmetic! {
    Add: add add_real real_add, AddAssign: add_assign add_real_assign;
    Sub: sub sub_real real_sub, SubAssign: sub_assign sub_real_assign;
    Mul: mul scale real_mul, MulAssign: mul_assign scale_assign;
    Div: div unscale real_div, DivAssign: div_assign unscale_assign;
}

overloads! {
    Neg(Complex<T>) = neg;
    Neg(&Complex<T>) = neg;
    PartialEq(Complex<T>) = eq;
    Default(Complex<T>) = zero;
    From(Complex<T>, T) = real;
}

macro_rules! shadows {
    ($($shadow:ident($($this:ident)?; $($argument:ty),*) -> $result:ty = $function:ident;)*) => {
        pub trait ComplexMethods<T: Float>: Sized {$(
            #[deprecated(since = "TBD")]
            fn $shadow($(&$this,)? $(_: $argument),*) -> Described<$result, impl Describe> {
                stand_in!($function)
            }
        )*}
    };
}

shadows! {
    new__must_be_marked_device(; T, T) -> Complex<T> = new;
    i__must_be_marked_device(;) -> Complex<T> = i;
    cis__must_be_marked_device(; T) -> Complex<T> = cis;
    from_polar__must_be_marked_device(; T, T) -> Complex<T> = from_polar;
    to_polar__must_be_marked_device(self;) -> (T, T) = to_polar;
    norm__must_be_marked_device(self;) -> T = norm;
    norm_sqr__must_be_marked_device(self;) -> T = norm_sqr;
    l1_norm__must_be_marked_device(self;) -> T = l1_norm;
    arg__must_be_marked_device(self;) -> T = arg;
    conj__must_be_marked_device(self;) -> Complex<T> = conj;
    inv__must_be_marked_device(self;) -> Complex<T> = inv;
    scale__must_be_marked_device(self; T) -> Complex<T> = scale;
    unscale__must_be_marked_device(self; T) -> Complex<T> = unscale;
    powu__must_be_marked_device(self; u32) -> Complex<T> = powu;
    powi__must_be_marked_device(self; i32) -> Complex<T> = powi;
    powf__must_be_marked_device(self; T) -> Complex<T> = powf;
    powc__must_be_marked_device(self; Complex<T>) -> Complex<T> = powc;
    sqrt__must_be_marked_device(self;) -> Complex<T> = sqrt;
    exp__must_be_marked_device(self;) -> Complex<T> = exp;
    ln__must_be_marked_device(self;) -> Complex<T> = ln;
    sin__must_be_marked_device(self;) -> Complex<T> = sin;
    cos__must_be_marked_device(self;) -> Complex<T> = cos;
    sinh__must_be_marked_device(self;) -> Complex<T> = sinh;
    cosh__must_be_marked_device(self;) -> Complex<T> = cosh;
    is_nan__must_be_marked_device(self;) -> bool = is_nan;
    is_finite__must_be_marked_device(self;) -> bool = is_finite;
    is_infinite__must_be_marked_device(self;) -> bool = is_infinite;
}

impl<T: Float> ComplexMethods<T> for Complex<T> {}
