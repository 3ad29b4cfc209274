//! The parts of the device library that are written in the kernel language.
//!
//! Lowering is dynamically typed, so a function here that only moves and combines values serves
//! for every type, though it is written for one.

pub(crate) mod ascii;
pub(crate) mod foreign;
pub(crate) mod groups;
pub(crate) mod integers;
pub(crate) mod math;
pub(crate) mod options;
pub(crate) mod slices;
pub(crate) mod wide;
pub(crate) mod wide_methods;

use crate::describe::{Describe, Described, Description, Fact};

/// The type argument that stands for any value, which may be a reference or a closure. Lowering coerces
/// nothing to it.
pub(crate) type Any = (&'static Function,);

/// How lowering names a `#[device]` function.
pub(crate) type Function = fn() -> Description;

#[inline]
pub(crate) fn described_by<R, D: Describe>(_: impl FnOnce() -> Described<R, D> + Copy) -> Function {
    function_of(D::fact)
}

#[inline(never)]
fn function_of(fact: fn() -> Fact) -> Function {
    match fact() {
        Fact::Function(describe) => describe,
        _ => unreachable!("a `#[device]` function describes itself"),
    }
}

/// The [`Function`] of a `#[device]` function, with its type arguments.
macro_rules! function {
    ($($path:ident)::+ $(<$($argument:ty),+>)?) => {
        $crate::library::described_by(|| {
            $($path)::+::describe$(::<$($argument),+>)?($crate::describe::Slot::NEW.conjure())
        })
    };
}

/// The [`Function`], of those listed, that has a name.
macro_rules! by_name {
    ($name:ident: $($function:ident $(<$($argument:ty),+>)?)*) => {
        match $name {
            $(stringify!($function) => Some(function!($function $(<$($argument),+>)?)),)*
            _ => None,
        }
    };
}

pub(crate) use {by_name, function};
