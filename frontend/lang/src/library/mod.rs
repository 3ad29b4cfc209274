//! The parts of the device library that are written in the kernel language.
//!
//! Lowering is dynamically typed, so a function here that only moves and combines values serves
//! for every type, though it is written for one.

#[cfg(feature = "num-complex")]
pub(crate) mod complex;
pub(crate) mod groups;
pub(crate) mod integers;
pub(crate) mod math;
pub(crate) mod slices;
pub(crate) mod wide;

use crate::describe::{Describe, Described, Description, Fact};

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

/// The [`Function`] of a `#[device]` function, with its type argument if it has one.
macro_rules! function {
    ($($path:ident)::+ $(<$argument:ty>)?) => {
        $crate::library::described_by(|| {
            $($path)::+::describe$(::<$argument>)?($crate::describe::Slot::NEW.conjure())
        })
    };
}

pub(crate) use function;
