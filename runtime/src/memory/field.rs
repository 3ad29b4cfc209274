//! Buffers and allocations as the fields of a struct that a kernel captures.

use std::sync::Arc;

use syclone_lang::Element;
use syclone_lang::launch::{self, FieldHandle, Indexed, Layout, Lend, Loans, Owner, SharedHandle};
use syclone_lang::mode::ReadWrite;

use super::{Buffer, Usm};
use crate::schedule::View;

macro_rules! fields {
    ($($handle:ident)*) => {$(
        // SAFETY: the view is memory of `T` with this layout, and its name is its own.
        unsafe impl<T: Element, const D: usize> FieldHandle<T, D> for $handle<T, D> {
            fn renamed(&self) -> Self {
                let mut renamed = self.clone();
                renamed.view = View::new(Arc::clone(&self.view.storage), self.view.region);
                renamed
            }

            fn shared(&self) -> SharedHandle {
                Arc::clone(&self.view) as SharedHandle
            }

            fn owner(&self) -> Owner {
                self.view.name
            }

            fn layout(&self) -> Layout<D> {
                self.view.layout()
            }
        }

                impl<T: Element, const D: usize> Lend for &$handle<T, D> {
            type Memory = Self;

            unsafe fn __lend(self, _: &Loans) -> Self {
                self
            }
        }

        // SAFETY: as above.
        unsafe impl<T: Element, const D: usize> Indexed<T, D> for &$handle<T, D> {
            type Mode = ReadWrite;

            fn __view(self) -> launch::View<D> {
                FieldHandle::view(self)
            }
        }
    )*};
}

fields!(Buffer Usm);
