//! Elements as the host sees them: guards for the calling thread, and views for host tasks.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{self, Deref, DerefMut, Index, IndexMut};
use std::ptr::NonNull;

use syclone_backends::MemoryKind;
use syclone_lang::launch::{Contiguous, Layout, Lend, Loans, Span};
use syclone_lang::mode::{Read, ReadWrite, Writable};
use syclone_lang::{Accessor, Element, HostData, HostDataMut};

use crate::error::Result;
use crate::recorder::refuse_to_overtake;
use crate::region::element_count;
use crate::schedule::{Access, Mode, Permit, Scheduler, View, reclaiming};

/// The address and layout of a region on the host. It gives no right to touch them.
pub struct Elements<T, const D: usize> {
    first: NonNull<T>,
    layout: Layout<D>,
    migrates: bool,
}

// SAFETY: it is only an address. Those who dereference it answer for that.
unsafe impl<T: Send + Sync, const D: usize> Send for Elements<T, D> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync, const D: usize> Sync for Elements<T, D> {}

impl<T, const D: usize> Elements<T, D> {
    /// For an access to a storage of `T` in `D` dimensions.
    pub(crate) fn of(access: &Access) -> Result<Self> {
        let start = access.storage.host()?;
        let window = access.window();
        let pitches = std::array::from_fn(|axis| window.strides[axis] / size_of::<T>().max(1));
        let layout = Layout { shape: std::array::from_fn(|axis| window.extent[axis]), pitches };
        let migrates = access.storage.explicit().is_some_and(|usm| usm.kind == MemoryKind::Shared);
        // SAFETY: a region lies within its storage.
        Ok(Self { first: unsafe { start.add(window.offset) }.cast(), layout, migrates })
    }

    /// Brings shared memory back to the host. Intel's GPU driver unmaps a whole allocation for a
    /// command, and maps it again on a fault, which a system call such as `write` does not cause.
    ///
    /// # Safety
    /// The elements are valid, and nothing writes them.
    unsafe fn touch(&self) {
        if self.migrates && size_of::<T>() > 0 && self.len() > 0 {
            // SAFETY: the caller's promise, and there is a first byte, which may be padding.
            unsafe { self.first.cast::<MaybeUninit<u8>>().read_volatile() };
        }
    }

    fn len(&self) -> usize {
        element_count(&self.layout.shape).unwrap_or(usize::MAX)
    }

    #[inline]
    #[track_caller]
    fn element(&self, index: [usize; D]) -> NonNull<T> {
        let Layout { shape, pitches } = self.layout;
        assert!(
            (0..D).all(|axis| index[axis] < shape[axis]),
            "index out of bounds: the shape is {shape:?} but the index is {index:?}"
        );
        // SAFETY: the index is inside the region.
        unsafe { self.first.add((0..D).map(|axis| index[axis] * pitches[axis]).sum()) }
    }

    /// The runs along the last axis, which share no element.
    fn rows(&self) -> impl Iterator<Item = NonNull<[T]>> {
        let shape = self.layout.shape;
        (0..self.len().checked_div(shape[D - 1]).unwrap_or(0)).map(move |mut row| {
            let mut index = [0; D];
            for axis in (0..D - 1).rev() {
                (index[axis], row) = (row % shape[axis], row / shape[axis]);
            }
            NonNull::slice_from_raw_parts(self.element(index), shape[D - 1])
        })
    }
}

/// The calling thread's access to a buffer or an allocation. Conflicting commands wait until it is
/// dropped.
///
/// It indexes like its buffer, and dereferences to a slice in one dimension. It cannot leave its
/// thread, which is how a wait that it would block for ever is found and refused.
///
/// ```compile_fail,E0277
/// # fn send(_: impl Send) {}
/// send(syclone_runtime::Buffer::from_vec(vec![1u8]).host_read());
/// ```
pub struct HostGuard<T, const D: usize = 1, M = Read> {
    elements: Elements<T, D>,
    _permit: Permit,
    marker: PhantomData<(*mut T, M)>,
}

// SAFETY: a shared guard gives only shared references to elements.
unsafe impl<T: Sync, const D: usize, M> Sync for HostGuard<T, D, M> {}

impl<T, const D: usize, M> HostGuard<T, D, M> {
    /// For a view of `T` in `D` dimensions. `mode` writes if `M` does.
    pub(crate) fn acquire(view: &View, mode: Mode) -> Result<Self> {
        let access = view.access(mode);
        refuse_to_overtake(&access)?;
        let elements = Elements::of(&access)?;
        let permit = Scheduler::global()?.acquire(access)?;
        // SAFETY: the permit holds the storage, and keeps writers off.
        unsafe { elements.touch() };
        Ok(Self { elements, _permit: permit, marker: PhantomData })
    }
}

/// A host task's access to a buffer. It indexes like the buffer, and dereferences to a slice in one
/// dimension.
pub struct HostView<'h, T, const D: usize = 1, M = Read> {
    elements: Elements<T, D>,
    marker: PhantomData<(&'h mut T, M)>,
}

impl<T, const D: usize, M> HostView<'_, T, D, M> {
    /// # Safety
    /// For the view's lifetime the elements are valid, nothing else writes them, and, if `M` writes,
    /// nothing else reads them.
    pub(crate) unsafe fn new(elements: Elements<T, D>) -> Self {
        // SAFETY: the caller's promise.
        unsafe { elements.touch() };
        Self { elements, marker: PhantomData }
    }
}

/// Both types hold what [`HostView::new`] asks for, which each `unsafe` block here relies on.
macro_rules! host_access {
    ($name:ident $(, $lifetime:lifetime)?) => {
        impl<T: Element, const D: usize, M> $name<$($lifetime,)? T, D, M> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.elements.len()
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The extents, row-major.
            pub fn shape(&self) -> [usize; D] {
                self.elements.layout.shape
            }

            /// The runs of elements along the last dimension, in order.
            pub fn rows(&self) -> impl Iterator<Item = &[T]> {
                // SAFETY: nothing writes the elements while `self` is borrowed.
                self.elements.rows().map(|row| unsafe { row.as_ref() })
            }

            /// The runs of elements along the last dimension, in order.
            pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [T]>
            where
                M: Writable,
            {
                // SAFETY: the rows are disjoint, and `self` has them to itself.
                self.elements.rows().map(|mut row| unsafe { row.as_mut() })
            }
        }

        impl<T: Element, M> Deref for $name<$($lifetime,)? T, 1, M> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                // SAFETY: one dimension has no gaps, and nothing writes while `self` is borrowed.
                unsafe { std::slice::from_raw_parts(self.elements.first.as_ptr(), self.shape()[0]) }
            }
        }

        impl<T: Element, M: Writable> DerefMut for $name<$($lifetime,)? T, 1, M> {
            fn deref_mut(&mut self) -> &mut [T] {
                let (first, [length]) = (self.elements.first.as_ptr(), self.shape());
                // SAFETY: one dimension has no gaps, and `self` has the elements to itself.
                unsafe { std::slice::from_raw_parts_mut(first, length) }
            }
        }

                impl<T: Element, const D: usize, M> Lend for &$name<$($lifetime,)? T, D, M> {
            type Memory = Accessor<'static, T, D, Read>;

            unsafe fn __lend(self, loans: &Loans) -> Self::Memory {
                // SAFETY: nothing writes the elements while `self` is borrowed, which the loan ends in.
                unsafe { loans.enter(self.elements.first.as_ptr(), self.elements.layout) }
            }
        }

        impl<T: Element, const D: usize, M: Writable> Lend for &mut $name<$($lifetime,)? T, D, M> {
            type Memory = Accessor<'static, T, D, ReadWrite>;

            unsafe fn __lend(self, loans: &Loans) -> Self::Memory {
                // SAFETY: `self` has the elements to itself while it is borrowed, which the loan ends in.
                unsafe { loans.enter(self.elements.first.as_ptr(), self.elements.layout) }
            }
        }

        as_slices!($name<$($lifetime,)? T, 1, M>);
        element_iterators!($name<$($lifetime,)? T, 2, M>, $name<$($lifetime,)? T, 3, M>);

        impl<T: Element, const D: usize, M> Index<[usize; D]> for $name<$($lifetime,)? T, D, M> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; D]) -> &T {
                // SAFETY: nothing writes the element while `self` is borrowed.
                unsafe { self.elements.element(index).as_ref() }
            }
        }

        impl<T: Element, const D: usize, M: Writable> IndexMut<[usize; D]>
            for $name<$($lifetime,)? T, D, M>
        {
            #[track_caller]
            fn index_mut(&mut self, index: [usize; D]) -> &mut T {
                // SAFETY: `self` has the element to itself.
                unsafe { self.elements.element(index).as_mut() }
            }
        }

        impl<T: Element + fmt::Debug, const D: usize, M> fmt::Debug for $name<$($lifetime,)? T, D, M> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match D {
                    1 => f.debug_list().entries(self.rows().flatten()).finish(),
                    _ => f.debug_list().entries(self.rows()).finish(),
                }
            }
        }

        slice_indices!(
            $name<$($lifetime,)? T, 1, M>:
            usize,
            ops::Range<usize>,
            ops::RangeFrom<usize>,
            ops::RangeFull,
            ops::RangeInclusive<usize>,
            ops::RangeTo<usize>,
            ops::RangeToInclusive<usize>
        );
    };
}

macro_rules! as_slices {
    ($view:ty) => {
        impl<T: Element, M> AsRef<[T]> for $view {
            fn as_ref(&self) -> &[T] {
                self
            }
        }

        impl<T: Element, M: Writable> AsMut<[T]> for $view {
            fn as_mut(&mut self) -> &mut [T] {
                self
            }
        }

        // SAFETY: it is the slice that it dereferences to.
        unsafe impl<T: Element, M> HostData for $view {
            type Element = T;
            type Layout = Layout<1>;
            type Order = Contiguous;

            fn span(&self) -> Span {
                (**self).span()
            }
        }

        // SAFETY: as above.
        unsafe impl<T: Element, M: Writable> HostDataMut for $view {
            fn span_mut(&mut self) -> Span {
                (**self).span_mut()
            }
        }

        impl<'a, T: Element, M> IntoIterator for &'a $view {
            type Item = &'a T;
            type IntoIter = std::slice::Iter<'a, T>;

            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl<'a, T: Element, M: Writable> IntoIterator for &'a mut $view {
            type Item = &'a mut T;
            type IntoIter = std::slice::IterMut<'a, T>;

            fn into_iter(self) -> Self::IntoIter {
                self.iter_mut()
            }
        }
    };
}

/// One dimension has the slice's own iterators, which these would shadow.
macro_rules! element_iterators {
    ($($view:ty),*) => {$(
        impl<T: Element, M> $view {
            /// The elements, in row-major order.
            pub fn iter(&self) -> impl Iterator<Item = &T> {
                self.rows().flatten()
            }

            /// The elements, in row-major order.
            pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T>
            where
                M: Writable,
            {
                self.rows_mut().flatten()
            }
        }
    )*};
}

/// A type with an `Index` of its own is not dereferenced to find the slice's.
macro_rules! slice_indices {
    ($view:ty: $($index:ty),*) => {$(
        impl<T: Element, M> Index<$index> for $view {
            type Output = <[T] as Index<$index>>::Output;

            #[track_caller]
            fn index(&self, index: $index) -> &Self::Output {
                &(**self)[index]
            }
        }

        impl<T: Element, M: Writable> IndexMut<$index> for $view {
            #[track_caller]
            fn index_mut(&mut self, index: $index) -> &mut Self::Output {
                &mut (**self)[index]
            }
        }
    )*};
}

host_access!(HostGuard);
host_access!(HostView, '_);

impl<T: Element, const D: usize, M> HostGuard<T, D, M> {
    pub(crate) fn copy_out(&self) -> Result<Vec<T>> {
        let mut elements = reclaiming(|| syclone_backends::reserve(self.len()))?;
        self.rows().for_each(|row| elements.extend_from_slice(row));
        Ok(elements)
    }
}
