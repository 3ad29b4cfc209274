//! Lets the host pass its own data to a helper that takes `impl Load` or `impl Store`.
//!
//! Such a helper copies its memory freely, which a `&mut [T]` forbids. So for one call the data is entered in
//! a list of the thread, and an accessor names it. An accessor that outlives the call then panics.

use std::any::TypeId;
use std::cell::{Cell, RefCell};

use super::mode::{Mode, Read, ReadWrite};
use super::{Accessor, Contents, Layout, Local, Owner, View};
use crate::Element;
use crate::native::MemoryKey;

thread_local!(static LENT: RefCell<Vec<Loan>> = const { RefCell::new(Vec::new()) });

#[derive(Clone, Copy)]
pub(crate) struct Loan {
    id: Owner,
    /// The id of its call's first loan.
    call: Owner,
    pub first: *mut u8,
    pub is_writable: bool,
}

/// The loans of one call.
#[derive(Default)]
pub struct Loans {
    call: Cell<Option<Owner>>,
}

impl Loans {
    /// An accessor for the elements at `first`.
    ///
    /// # Safety
    /// Until `self` is dropped they are valid, nothing else writes them, and, if `M` writes, nothing else
    /// reads them.
    pub unsafe fn enter<T, const D: usize, M: Mode>(
        &self,
        first: *const T,
        layout: Layout<D>,
    ) -> Accessor<'static, T, D, M> {
        let id = Owner::unique();
        let call = self.call.get().unwrap_or(id);
        self.call.set(Some(call));
        let (first, is_writable) =
            (first.cast_mut().cast(), TypeId::of::<M>() != TypeId::of::<Read>());
        LENT.with_borrow_mut(|lent| lent.push(Loan { id, call, first, is_writable }));
        Accessor::of(View { key: MemoryKey::Lent(id), layout, contents: Contents::Kept })
    }
}

impl Drop for Loans {
    #[inline]
    fn drop(&mut self) {
        if let Some(call) = self.call.get() {
            LENT.with_borrow_mut(|lent| lent.retain(|loan| loan.call != call));
        }
    }
}

#[inline]
#[track_caller]
pub(crate) fn find(id: Owner) -> Loan {
    LENT.with_borrow(|lent| lent.iter().rfind(|loan| loan.id == id).copied()).expect(
        "the host's data can be used only in the call and on the thread that it was passed to",
    )
}

/// What a helper's native body takes for an `impl Load` or an `impl Store`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a memory",
    note = "pass an accessor, or on the host a reference to a slice, an array, a vector or a guard"
)]
pub trait Lend {
    /// What the body indexes.
    type Memory;

    /// The memory, for this call.
    ///
    /// # Safety
    /// `loans` is dropped before the borrow in `self` ends.
    unsafe fn __lend(self, loans: &Loans) -> Self::Memory;
}

macro_rules! memories {
    ($([$($generics:tt)*] $memory:ty;)*) => {$(
        impl<$($generics)*> Lend for $memory {
            type Memory = Self;

            unsafe fn __lend(self, _: &Loans) -> Self {
                self
            }
        }
    )*};
}

memories! {
    [T, const D: usize, M] Accessor<'_, T, D, M>;
    [T, const D: usize, M] Local<'_, T, D, M>;
    [L: Lend<Memory = L>] &L;
}

macro_rules! slices {
    ($([$($generics:tt)*] $data:ty;)*) => {$(
        slices!(@ [$($generics)*] &$data, Read, as_ptr);
        slices!(@ [$($generics)*] &mut $data, ReadWrite, as_mut_ptr);
    )*};
    (@ [$($generics:tt)*] $reference:ty, $mode:ty, $address:ident) => {
        impl<T: Element, $($generics)*> Lend for $reference {
            type Memory = Accessor<'static, T, 1, $mode>;

            unsafe fn __lend(self, loans: &Loans) -> Self::Memory {
                let layout = Layout::dense([self.len()]);
                // SAFETY: the reference gives those rights, and the caller ends the loan in its lifetime.
                unsafe { loans.enter(self.$address(), layout) }
            }
        }
    };
}

slices! {
    [] [T];
    [const N: usize] [T; N];
    [] Vec<T>;
}
