//! How the macros' output tells lowering what rustc inferred.
//!
//! A [`Slot`] is tied to the type of an expression. A [`Fact`] is read from slots, often through
//! code that is only type-checked, and never runs. Facts are read once, so their functions are cold
//! and out of line, which spares the optimiser.
#![allow(missing_docs, reason = "only the macros' output names these")]

mod callee;
mod constant;
pub mod decoys;
mod overload;
pub mod shadows;
mod slot;
pub mod stand_ins;
mod std_methods;

use std::any::TypeId;

pub use callee::*;
pub use constant::*;
pub use decoys::Suspect;
pub use overload::*;
pub use shadows::{CloneMethods, Receiver};
pub use slot::*;
pub use std_methods::*;

use crate::data::{Form, Type, Words};

/// The traits whose methods the macros' output calls.
pub mod traits {
    pub use super::callee::{
        CalledByValue as _, CalledInPlace as _, NamedConstant as _, NamedFunction as _,
    };
    pub use super::constant::{
        BorrowedConstant as _, ConstantValue as _, NamedData as _, OtherConstant as _,
        OutlinedConstant as _, OutlinedVariant as _,
    };
    pub use super::decoys::{Cleared as _, Exposed as _, Imported as _, ThroughShared as _};
    pub use super::overload::{
        Converting as _, DefaultMethods as _, FromMethods as _, IntoMethods as _, PlaceFirst as _,
    };
    pub use super::shadows::generated::*;
    pub use super::shadows::{
        ArrayFromSlice as _, CheckedConversions as _, ChunkingMethods as _, OwnOperand as _,
        SliceIntoArray as _, Summing as _, Unwrapping as _, UnwrappingOrDefault as _,
    };
    pub use super::slot::{Matched as _, Printable as _};
    pub use super::stand_ins::{Cleared as _, Exposed as _};
    pub use super::std_methods::ExtremeMethods as _;
    pub use crate::kernel::{
        AsBorrowed as _, Complete as _, OtherCapture as _, WrittenAccessor as _, WrittenData as _,
        WrittenHandle as _,
    };
    // Without it, `erf` could be the method of another trait.
    pub use crate::Float as _;
    #[cfg(feature = "num-complex")]
    pub use crate::library::foreign::complex::*;
    #[cfg(feature = "glam")]
    pub use crate::library::foreign::glam::stand_ins::*;
    pub use crate::memory::{
        Indexed as _, IndexedArray as _, IndexedArrayMut as _, IndexedByImpl as _, Load as _,
        Narrow as _, NotMemory as _, Rows as _,
    };
}

/// It is named for rustc's message, when a user's macro has one of these names.
pub mod only_the_macros_of_std_work_in_kernels {
    pub use std::prelude::v1::{
        assert, assert_eq, assert_ne, dbg, debug_assert, debug_assert_eq, debug_assert_ne, eprint,
        eprintln, matches, panic, print, println, todo, unimplemented, unreachable,
    };
}

/// Turns the flattened arguments of a message into its text.
pub type Formatter = fn(&mut &[u64]) -> String;

/// One thing that only rustc knows.
#[derive(Clone)]
pub enum Fact {
    Type(Type),
    Form(Form),
    /// Why a kernel cannot use this.
    Refused(String),
    Length(usize),
    Constant(Type, Words),
    Text(&'static str),
    Format(Formatter),
    /// A struct, or the variant of an enum at that index.
    Variant(Type, usize),
    /// An operator or method that the compiler knows, with its result's type where that is needed.
    /// A conversion without one changes nothing.
    Builtin(Option<Type>),
    /// A free function that is built in only if it is std's.
    StdFunction,
    Function(fn() -> Description),
    /// A call by path, with the function that Rust itself would call.
    Path {
        shadow: Box<Fact>,
        identity: TypeId,
        name: &'static str,
    },
    /// `==` on each field in turn, or for an array on each element.
    FieldsEqual(Vec<Fact>),
    /// The pairs of variants that `==` holds for.
    EqualVariants(Vec<(u64, u64)>),
    /// `unwrap_or_default`, with the fact of `default`.
    OrDefault(Box<Fact>),
    /// `<` and the like go by the first numbers that differ.
    Lexical,
    /// Whether `+=` and the like find their place before their right side runs.
    PlaceFirst(bool),
    /// Whether a closure is called where it lies.
    InPlace(bool),
    /// A derived `Clone` or `Ord`, which goes by each field's.
    Fieldwise,
    /// A derived `Default`: the struct, and the fact of each field's.
    Defaults(Type, Vec<Fact>),
    /// `clone`, which gives that form.
    Cloned(Form),
    /// `try_into` an array of that length, or a reference to one.
    IntoArray(usize, Form),
    /// The default of a slice of that element.
    EmptySlice(Type),
    /// A method of `Ord`.
    Ordered,
    /// An operator or a comparison that is called by name, and [`Overload::is_hidden`].
    Operator(Box<Fact>, fn(&str) -> Option<bool>),
    /// `sum` or `product`. `number` is the result's type, if it is a number.
    Summed {
        number: Option<Type>,
        result: Form,
        item: Form,
    },
}

/// A function's syntax and facts.
pub struct Description {
    syntax: &'static [u8],
    pub(crate) facts: Vec<Fact>,
    /// The forms of a helper's parameters.
    pub(crate) parameters: Vec<Form>,
    /// The form of a helper's result.
    pub(crate) result: Option<Form>,
    /// The function item that this describes.
    pub(crate) identity: Option<TypeId>,
    /// Whether a plain inherent method has the name of this trait method.
    pub(crate) is_hidden: bool,
    /// Whether it is our version of another crate's function.
    pub(crate) stands_in: bool,
}

impl Description {
    #[cold]
    #[inline(never)]
    pub fn new(syntax: &'static [u8]) -> Self {
        Self {
            syntax,
            facts: Vec::new(),
            parameters: Vec::new(),
            result: None,
            identity: None,
            is_hidden: false,
            stands_in: false,
        }
    }

    #[cold]
    #[inline(never)]
    pub fn add(&mut self, fact: Fact) {
        self.facts.push(fact);
    }

    pub(crate) fn function(&self) -> syclone_syntax::Function {
        syclone_syntax::Function::decode(self.syntax)
            .expect("the macros are of this crate's version")
    }

    #[cold]
    #[inline(never)]
    pub fn identified(self, identity: TypeId) -> Self {
        Self { identity: Some(identity), ..self }
    }

    pub fn taking<I: Parameters, O>(self, _: Slot<I>, _: Slot<O>) -> Self {
        self.with_signature(I::forms(), Form::of::<O>())
    }

    #[cold]
    #[inline(never)]
    fn with_signature(self, parameters: Vec<Form>, result: Form) -> Self {
        Self { parameters, result: Some(result), ..self }
    }

    pub fn standing_in(self) -> Self {
        Self { stands_in: true, ..self }
    }

    #[cold]
    #[inline(never)]
    pub fn hidden_if(self, is_hidden: bool) -> Self {
        Self { is_hidden, ..self }
    }
}

/// Makes a closure of its type, so that a function pointer can stand for it.
fn recreate<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a description captures only slots") };
    // SAFETY: `F` has no bytes, and is only ever a closure over slots, which have no invariants.
    unsafe { std::mem::zeroed() }
}

pub fn formatter<F: Fn(&mut &[u64]) -> String + Copy>(_: F) -> Fact {
    Fact::Format(|words| recreate::<F>()(words))
}
