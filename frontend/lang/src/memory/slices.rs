//! What `&memory[a..b]` and `memory.row(r)` become in a native body.
//!
//! Rust wants real slices, and no reference into shared memory may exist, so they are copies. A shared one
//! lasts as long as the function that made it. A mutable one is a temporary, which is stored when it is
//! dropped. Lowering works in place, and refuses any kernel that could tell the difference.

use std::any::Any;
use std::ops::{Bound, Deref, DerefMut, RangeBounds};
use std::panic::Location;
use std::slice::SliceIndex;
use std::sync::{Mutex, PoisonError};

use super::mode::{Readable, Writable};
use super::{Accessor, Indexed, Local, View};
use crate::Element;
use crate::native::{AccessKind, Spot};

/// Holds the shared slices of one call of a function.
#[derive(Default)]
pub struct Copies(Mutex<Vec<Box<dyn Any + Send>>>);

impl Copies {
    fn keep<T: Element>(&self, elements: Vec<T>) -> &[T] {
        let (first, length) = (elements.as_ptr(), elements.len());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Box::new(elements));
        // SAFETY: a vector's elements stay put when it moves, and nothing touches it until `self` is dropped.
        unsafe { std::slice::from_raw_parts(first, length) }
    }
}

/// Any kind of range.
pub trait SliceRange: RangeBounds<usize> + SliceIndex<[()], Output = [()]> + Clone {}

impl<R: RangeBounds<usize> + SliceIndex<[()], Output = [()]> + Clone> SliceRange for R {}

/// A copy of consecutive elements.
pub struct Run<T> {
    elements: Vec<T>,
    first: Spot,
}

impl Spot {
    fn onwards<T>(self, count: usize) -> impl Iterator<Item = Self> {
        (0..count).map(move |at| Self { offset: self.offset + at * size_of::<T>(), ..self })
    }
}

impl<T: Element> Run<T> {
    #[track_caller]
    fn new<const D: usize>(view: View<D>, start: usize, count: usize) -> Self {
        let (offset, location) = (start * size_of::<T>(), Location::caller());
        let first = Spot { memory: view.key, offset, location };
        Self { elements: first.onwards::<T>(count).map(Spot::load).collect(), first }
    }

    /// `D` is one.
    #[track_caller]
    pub(super) fn of_range<const D: usize>(view: View<D>, range: impl SliceRange) -> Self {
        const {
            assert!(D == 1, "only one dimension can be sliced: slice a row, as in `m.row(r)[a..b]`")
        };
        // It panics in std's words, and takes no memory.
        let count = vec![(); view.layout.shape[0]][range.clone()].len();
        match range.start_bound() {
            Bound::Included(&start) => Self::new(view, start, count),
            Bound::Excluded(&before) => Self::new(view, before + 1, count),
            Bound::Unbounded => Self::new(view, 0, count),
        }
    }

    #[track_caller]
    fn of_row(view: View<2>, row: usize) -> Self {
        let [rows, columns] = view.layout.shape;
        assert!(row < rows, "index out of bounds: the len is {rows} but the index is {row}");
        Self::new(view, row * view.layout.pitches[0], columns)
    }

    fn observe(&self, kind: AccessKind) {
        for spot in self.first.onwards::<T>(self.elements.len()) {
            spot.observe(0..size_of::<T>(), kind);
        }
    }

    /// The shared slice. Like a `&[T]`, it counts as a read of every element.
    pub fn __settled(self, copies: &Copies) -> &[T] {
        self.observe(AccessKind::Read);
        copies.keep(self.elements)
    }
}

/// A mutable slice. Like a `&mut [T]`, it counts as a write of every element.
pub struct RunMut<T: Element>(pub(super) Run<T>);

impl<T: Element> Deref for RunMut<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0.elements
    }
}

impl<T: Element> DerefMut for RunMut<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0.elements
    }
}

impl<T: Element> Drop for RunMut<T> {
    fn drop(&mut self) {
        // A failed work-item touches no more memory.
        if !std::thread::panicking() {
            let Run { elements, first } = &self.0;
            self.0.observe(AccessKind::Write);
            for (spot, element) in first.onwards::<T>(elements.len()).zip(elements) {
                spot.store(element, 0..size_of::<T>());
            }
        }
    }
}

/// The rows of a memory of two dimensions. The macro makes a slice of what these return.
#[allow(missing_docs, reason = "the manual describes them")]
pub trait Rows<T: Element>: Indexed<T, 2> {
    #[track_caller]
    fn row(&self, row: usize) -> Run<T> {
        Run::of_row(self.__view(), row)
    }

    #[track_caller]
    fn row_mut(&self, row: usize) -> RunMut<T>
    where
        Self::Mode: Writable,
    {
        RunMut(Run::of_row(self.__view(), row))
    }
}

impl<T: Element, L: Indexed<T, 2>> Rows<T> for L {}

/// Leaves alone whatever is not a memory. The macro cannot tell, so it calls these on a user's own `row`,
/// and on any capture that gets a method with the name of a slice's.
#[allow(missing_docs, reason = "memories have their own")]
pub trait NotMemory {
    fn __settled(self, _: &Copies) -> Self
    where
        Self: Sized,
    {
        self
    }

    fn __whole<'s>(&'s self, _: &Copies) -> &'s Self {
        self
    }

    fn __whole_mut(&self) -> &Self {
        self
    }

    fn __whole_type(&self) -> &Self {
        self
    }
}

impl<T: ?Sized> NotMemory for T {}

macro_rules! whole_slices {
    ($($memory:ident)*) => {$(
        #[doc(hidden)]
        impl<T: Element, M: Readable> $memory<'_, T, 1, M> {
            #[track_caller]
            pub fn __whole(self, copies: &Copies) -> &[T] {
                self.__slice(.., copies)
            }

            #[track_caller]
            pub fn __whole_mut(self) -> RunMut<T>
            where
                M: Writable,
            {
                self.__slice_mut(..)
            }

            pub fn __whole_type(self) -> Box<[T]> {
                self.__slice_type()
            }
        }
    )*};
}

whole_slices!(Accessor Local);
