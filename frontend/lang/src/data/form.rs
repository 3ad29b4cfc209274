//! The references at the front of a type.
//!
//! Lowering does not see Rust borrow, dereference or coerce by itself, so it is told what form each variable,
//! parameter and field has. No trait can tell that of a type parameter, so this is the one place that reads
//! `type_name`'s text for it. The tests below pin the little that it relies on.

use std::any::type_name;

use syclone_syntax::builtins::Passing;

/// What any type shows without a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    name: &'static str,
    /// Whether it has the size of a pointer with a length.
    is_wide: bool,
}

impl Form {
    /// That of `T`.
    pub fn of<T>() -> Self {
        Self { name: type_name::<T>(), is_wide: size_of::<T>() == size_of::<&[u8]>() }
    }

    /// Whether it is a `&`, a `&mut` or neither.
    pub(crate) fn passing(self) -> Passing {
        match self.name.strip_prefix('&') {
            Some(rest) if rest.starts_with("mut ") => Passing::Exclusive,
            Some(_) => Passing::Shared,
            None => Passing::Value,
        }
    }

    pub(crate) fn is_reference(self) -> bool {
        self.passing() != Passing::Value
    }

    /// Whether it is a `&[T]` or a `&mut [T]`.
    pub(crate) fn is_slice(self) -> bool {
        self.is_reference() && self.is_wide
    }

    /// What it refers to, or else itself.
    pub(crate) fn pointee(self) -> Self {
        let name = self.name.strip_prefix("&mut ").or_else(|| self.name.strip_prefix('&'));
        name.map_or(self, |name| Self { name, is_wide: false })
    }

    /// The name of what is behind all of its references.
    pub(crate) fn target(self) -> &'static str {
        if self.is_reference() { self.pointee().target() } else { self.name }
    }

    /// How many references it starts with, up to the first that is shared.
    pub(crate) fn depth(self) -> usize {
        match self.passing() {
            Passing::Value => 0,
            Passing::Shared => 1,
            Passing::Exclusive => 1 + self.pointee().depth(),
        }
    }

    /// Whether it or any of its generic arguments is a reference.
    pub(crate) fn shows_references(self) -> bool {
        self.name.contains('&')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_told_apart() {
        let form = Form::of::<&mut &mut &&u8>();
        assert_eq!((form.passing(), form.depth()), (Passing::Exclusive, 3));
        assert_eq!(form.pointee().pointee().passing(), Passing::Shared);
        assert_eq!(form.target(), type_name::<u8>());
        assert_eq!(Form::of::<fn(&u8)>().passing(), Passing::Value);
    }

    #[test]
    fn a_slice_is_no_array() {
        assert!(Form::of::<&[u8]>().is_slice() && Form::of::<&mut [u8]>().is_slice());
        assert!(!Form::of::<&[u8; 16]>().is_slice() && !Form::of::<[u8; 16]>().is_slice());
    }

    #[test]
    fn references_show_at_any_depth() {
        assert!(Form::of::<Option<(u8, [&u8; 2])>>().shows_references());
        assert!(!Form::of::<Option<(u8, [u8; 2])>>().shows_references());
    }
}
