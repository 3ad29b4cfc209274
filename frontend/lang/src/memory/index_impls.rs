//! What `value[index]` becomes in a native body, for a type whose `Index` impl is device code.

use std::ops::{Index, IndexMut};

use crate::describe::Slot;

/// What `#[device]` adds to an impl of `Index`.
pub trait DeviceIndex<I>: Index<I> {}

/// Answers the methods that memories and arrays do.
#[allow(missing_docs, reason = "as in `Indexed`")]
pub trait IndexedByImpl<I>: DeviceIndex<I> {
    #[track_caller]
    fn __read(&self, index: I) -> &Self::Output {
        &self[index]
    }

    #[track_caller]
    fn __receive(&self, index: I) -> &Self::Output {
        &self[index]
    }

    /// It checks nothing, since `index_mut` must run once, and `index` need not agree with it.
    fn __locate<P>(&self, _: I, _: impl FnOnce(&Self::Output) -> *const P) -> Slot<P> {
        Slot::NEW
    }

    #[track_caller]
    fn __update(&mut self, index: I) -> &mut Self::Output
    where
        Self: IndexMut<I>,
    {
        &mut self[index]
    }

    #[track_caller]
    fn __assign(&mut self, index: I) -> &mut Self::Output
    where
        Self: IndexMut<I>,
    {
        &mut self[index]
    }

    /// For dead code, which only needs an element's type.
    fn __element(&self, _: I) -> Box<Self::Output> {
        unreachable!("only dead code asks for this")
    }
}

impl<T: DeviceIndex<I>, I> IndexedByImpl<I> for T {}
