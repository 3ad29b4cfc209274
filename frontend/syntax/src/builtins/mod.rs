//! The functions and methods that the compiler knows without `#[device]`.
//!
//! The macros make a shadow for each entry, so that rustc tells a built-in from a user's method of
//! the same name, and refuses any other method at the user's line. `docs/language.md` lists them.

mod table;

pub use table::{FAMILIES, FUNCTIONS, LENDING, OPERATORS};

/// The methods of one kind of receiver, which is exactly the kind that has them in Rust.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// The trait that holds the shadows.
    pub name: &'static str,
    /// For numbers, the bounds of exactly the receivers that have these methods in Rust. On any
    /// other, a method of the same name is a user's.
    pub bounds: &'static [Bound],
    /// Its entries, in groups that have one signature.
    groups: &'static [&'static [Builtin]],
}

/// A class of numbers of up to 64 bits. Each is a trait of that name in `syclone-lang`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// Any.
    Scalar,
    /// Any that is not a type parameter.
    Concrete,
    /// An integer.
    Int,
    /// A float.
    Float,
    /// A float or a signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
}

/// One entry of a [`Family`].
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// Its name in Rust.
    pub name: &'static str,
    /// How it takes `self`, if it does.
    pub receiver: Option<Passing>,
    /// The other arguments.
    pub arguments: usize,
    /// What its shadow tells lowering.
    pub shadow: Shadow,
}

/// How a method takes its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As `self`.
    Value,
    /// As `&self`.
    Shared,
    /// As `&mut self`.
    Exclusive,
}

/// What the shadow of a built-in tells lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shadow {
    /// Only that it is built in.
    Untyped,
    /// The type of its result too.
    Typed,
    /// That it clones a value.
    Cloned,
    /// That it needs the total order of its receiver.
    Ordered,
    /// Which code `==` is on its operands.
    PartialEq,
    /// Which code `<` is on its operands.
    PartialOrd,
    /// Something else. The macros do not make it.
    ByHand,
}

/// How the method of slices that has this name takes them, if there is one.
pub fn of_slices(name: &str) -> Option<Passing> {
    passing("SliceMethods", name)
}

/// How the method of `Option` that has this name takes one, if there is one.
pub fn of_options(name: &str) -> Option<Passing> {
    passing("OptionMethods", name)
}

/// How the method of iterators that has this name takes one, if there is one.
pub fn of_iterators(name: &str) -> Option<Passing> {
    passing("IteratorMethods", name)
}

fn passing(family: &str, name: &str) -> Option<Passing> {
    FAMILIES.iter().find(|own| own.name == family)?.find(name)?.receiver
}

/// Whether the method of slices that has this name gives something that borrows them.
pub fn gives_view(name: &str) -> bool {
    table::VIEWS.iter().copied().flatten().any(|builtin| builtin.name == name)
}

/// The one family of numbers that has an entry of that name.
pub fn of_numbers(name: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| !family.bounds.is_empty() && family.has(name))
}

/// A trait of `std::ops`.
#[derive(Clone, Copy, Debug)]
pub struct Operator {
    /// Such as `AddAssign`.
    pub name: &'static str,
    /// Such as `add_assign`.
    pub method: &'static str,
    /// What that takes.
    pub operands: Operands,
}

/// What an operator's method takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    /// `self`.
    Unary,
    /// `self` and one more.
    Binary,
    /// `&mut self` and one more.
    Assigning,
}

impl Operator {
    /// The trait of that name.
    pub fn named(name: &str) -> Option<Self> {
        OPERATORS.iter().copied().find(|operator| operator.name == name)
    }

    /// The trait whose method has that name.
    pub fn with_method(method: &str) -> Option<Self> {
        OPERATORS.iter().copied().find(|operator| operator.method == method)
    }
}

impl Family {
    /// Its entries.
    pub fn builtins(&self) -> impl Iterator<Item = Builtin> {
        self.groups.iter().copied().flatten().copied()
    }

    /// Whether the primitive type of that name has its bounds.
    pub fn includes(&self, primitive: &str) -> bool {
        let holds = |bound: &Bound| match bound {
            Bound::Int => primitive.starts_with(['i', 'u']),
            Bound::Float => primitive.starts_with('f'),
            Bound::Signed => primitive.starts_with(['i', 'f']),
            Bound::Unsigned => primitive.starts_with('u'),
            Bound::Scalar | Bound::Concrete => primitive.starts_with(['i', 'u', 'f']),
        };
        !primitive.ends_with("128") && !self.bounds.is_empty() && self.bounds.iter().all(holds)
    }

    /// Its entry of that name.
    pub fn find(&self, name: &str) -> Option<Builtin> {
        self.builtins().find(|builtin| builtin.name == name)
    }

    /// Whether it has an entry of that name.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }
}
