//! `num_complex::Complex`: its layout, and which of our functions stands in for each of its operators and
//! methods.

mod functions;

use num_complex::Complex;
use syclone_macros::device;

use crate::data::Reduction;
use crate::reduce::Combines;
use crate::{Float, Reduce, ReduceOp, ops};

#[device(unsafe(foreign))]
struct Complex<T: Float> {
    re: T,
    im: T,
}

impl<T: Float> Combines<Complex<T>> for ops::Sum {}

impl<T: Float> ReduceOp<Complex<T>> for ops::Sum {
    fn identity(&self) -> Complex<T> {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn combine(&self, a: Complex<T>, b: Complex<T>) -> Complex<T> {
        functions::add(a, b)
    }

    fn to_reduce(&self) -> Reduce<Complex<T>> {
        Reduce::built_in(
            Reduction::Sum,
            self.identity(),
            crate::kernel!(|a, b| functions::add(a, b)),
        )
    }
}

macro_rules! operators {
    ($($op:ident $method:ident $assign:ident $update:ident: $both:ident $right:ident $left:ident;)*) => {$(
        operators!(@one $op $method $assign $update $both Complex<T>);
        operators!(@one $op $method $assign $update $right T);

        #[device(foreign)]
        impl<T: Float> $op<Complex<T>> for T {
            fn $method(self, other: Complex<T>) -> Complex<T> {
                functions::$left(self, other)
            }
        }
    )*};
    (@one $op:ident $method:ident $assign:ident $update:ident $function:ident $other:ty) => {
        #[device(foreign)]
        impl<T: Float> $op<$other> for Complex<T> {
            fn $method(self, other: $other) -> Self {
                functions::$function(self, other)
            }
        }

        #[device(foreign)]
        impl<T: Float> $assign<$other> for Complex<T> {
            fn $update(&mut self, other: $other) {
                *self = functions::$function(*self, other);
            }
        }
    };
}

operators! {
    Add add AddAssign add_assign: add add_real real_add;
    Sub sub SubAssign sub_assign: sub sub_real real_sub;
    Mul mul MulAssign mul_assign: mul scale real_mul;
    Div div DivAssign div_assign: div unscale real_div;
}

/// Each is a trait with its signature, and the body of its method.
macro_rules! traits {
    ($($trait_:ident$(<$argument:ty>)?: fn $method:ident $parameters:tt -> $result:ty $body:block)*) => {$(
        #[device(foreign)]
        impl<T: Float> $trait_$(<$argument>)? for Complex<T> {
            fn $method $parameters -> $result $body
        }
    )*};
}

traits! {
    Neg: fn neg(self) -> Self { functions::neg(self) }
    PartialEq: fn eq(&self, other: &Self) -> bool { functions::eq(*self, *other) }
    Default: fn default() -> Self { functions::zero() }
    From<T>: fn from(re: T) -> Self { functions::real(re) }
    Sum: fn sum(terms: impl Iterator<Item = Self>) -> Self { terms.fold(functions::zero(), functions::add) }
    Sum<&Complex<T>>: fn sum(terms: impl Iterator<Item = &Self>) -> Self { terms.copied().fold(functions::zero(), functions::add) }
    Product: fn product(terms: impl Iterator<Item = Self>) -> Self { terms.fold(functions::real(T::ONE), functions::mul) }
    Product<&Complex<T>>: fn product(terms: impl Iterator<Item = &Self>) -> Self {
        terms.copied().fold(functions::real(T::ONE), functions::mul)
    }
}

macro_rules! methods {
    ($($name:ident(&self; $($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        #[device(foreign)]
        impl<T: Float> Complex<T> {$(
            fn $name(&self, $($argument: $ty),*) -> $result {
                functions::$name(*self, $($argument),*)
            }
        )*}
    };
    ($($name:ident($($this:ident)?; $($argument:ident: $ty:ty),*) -> $result:ty;)*) => {
        #[device(foreign)]
        impl<T: Float> Complex<T> {$(
            fn $name($($this,)? $($argument: $ty),*) -> $result {
                functions::$name($($this,)? $($argument),*)
            }
        )*}
    };
}

methods! {
    new(; re: T, im: T) -> Complex<T>;
    i(;) -> Complex<T>;
    cis(; angle: T) -> Complex<T>;
    from_polar(; radius: T, angle: T) -> Complex<T>;
    to_polar(self;) -> (T, T);
    norm(self;) -> T;
    arg(self;) -> T;
    powf(self; exponent: T) -> Complex<T>;
    powc(self; exponent: Complex<T>) -> Complex<T>;
    sqrt(self;) -> Complex<T>;
    exp(self;) -> Complex<T>;
    ln(self;) -> Complex<T>;
    sin(self;) -> Complex<T>;
    cos(self;) -> Complex<T>;
    sinh(self;) -> Complex<T>;
    cosh(self;) -> Complex<T>;
    is_nan(self;) -> bool;
    is_finite(self;) -> bool;
    is_infinite(self;) -> bool;
}

methods! {
    norm_sqr(&self;) -> T;
    scale(&self; x: T) -> Complex<T>;
    unscale(&self; x: T) -> Complex<T>;
    powu(&self; exponent: u32) -> Complex<T>;
    conj(&self;) -> Complex<T>;
    inv(&self;) -> Complex<T>;
    powi(&self; exponent: i32) -> Complex<T>;
    l1_norm(&self;) -> T;
}
