//! What `memory[index]` becomes in a native body.
//!
//! No reference into shared memory ever exists. Indexing copies the element into a guard, and a
//! guard that was borrowed mutably writes it back. Arrays answer the same methods with references.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::panic::Location;
use std::slice::SliceIndex;

use super::atomic::AtomicGuard;
use super::mode::{Readable, Writable};
use super::slices::{Copies, Run, RunMut, SliceRange};
use super::{Accessor, Lend, Local, View};
use crate::describe::Slot;
use crate::native::{AccessKind, Spot};
use crate::{Element, Shape};

impl<const D: usize> View<D> {
    /// Checks each index against its extent, as nested arrays would.
    #[track_caller]
    pub(super) fn locate(&self, index: [usize; D], element_bytes: usize) -> Spot {
        let mut element = 0;
        for ((index, len), pitch) in
            index.into_iter().zip(self.layout.shape).zip(self.layout.pitches)
        {
            assert!(index < len, "index out of bounds: the len is {len} but the index is {index}");
            element += index * pitch;
        }
        Spot { memory: self.key, offset: element * element_bytes, location: Location::caller() }
    }
}

/// When a guard's use reads the old value. What a `&mut` does with it is unknown, and it may be the
/// element's first write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    Always,
    UnlessBorrowedMutably,
    Never,
}

/// A copy of one element.
pub struct Guard<T: Element, M> {
    value: T,
    spot: Spot,
    /// The bytes that the expression names, so that items may use different fields at once.
    part: Range<usize>,
    /// What would count as reading the old value, until that has been noted.
    reads: Cell<Reads>,
    dirty: bool,
    mode: PhantomData<M>,
}

impl<T: Element, M> Guard<T, M> {
    #[track_caller]
    fn new<const D: usize>(view: View<D>, index: [usize; D], reads: Reads) -> Self {
        let spot = view.locate(index, size_of::<T>());
        let (value, part, reads) = (spot.load(), 0..size_of::<T>(), Cell::new(reads));
        Self { value, spot, part, reads, dirty: false, mode: PhantomData }
    }

    fn note_read(&self) {
        if self.reads.replace(Reads::Never) != Reads::Never {
            self.spot.observe(self.part.clone(), AccessKind::Read);
        }
    }
}

impl<T: Element, M> Deref for Guard<T, M> {
    type Target = T;

    fn deref(&self) -> &T {
        self.note_read();
        &self.value
    }
}

impl<T: Element, M: Writable> DerefMut for Guard<T, M> {
    fn deref_mut(&mut self) -> &mut T {
        if self.reads.get() == Reads::Always {
            self.note_read();
        }
        self.dirty = true;
        &mut self.value
    }
}

impl<T: Element, M> Drop for Guard<T, M> {
    fn drop(&mut self) {
        // A failed work-item touches no more memory.
        if self.dirty && !std::thread::panicking() {
            self.spot.observe(self.part.clone(), AccessKind::Write);
            self.spot.store(&self.value, self.part.clone());
        }
    }
}

/// Narrows an access to the fields that follow the index.
pub trait Narrow: Deref + Sized {
    /// `project` gives the address of the part, and checks its indices.
    fn __part<P>(self, project: impl FnOnce(&Self::Target) -> *const P) -> Self {
        project(&self);
        self
    }

    /// Follows the evaluation of an inner index, which may have changed the element.
    fn __after(self, (): ()) -> Self {
        self
    }
}

impl<T> Narrow for &T {}

impl<T> Narrow for &mut T {}

impl<T: Element, M> Narrow for Guard<T, M> {
    fn __part<P>(mut self, project: impl FnOnce(&T) -> *const P) -> Self {
        let start = project(&self.value).addr().wrapping_sub((&raw const self.value).addr());
        if start.checked_add(size_of::<P>()).is_some_and(|end| end <= size_of::<T>()) {
            self.part = start..start + size_of::<P>();
        }
        self
    }

    fn __after(mut self, (): ()) -> Self {
        self.value = self.spot.load();
        self
    }
}

/// Seals [`Load`], and indexes memory.
///
/// # Safety
/// The view is of memory of `T`.
#[allow(missing_docs, reason = "each is named for the context of the indexing")]
pub unsafe trait Indexed<T: Element, const D: usize>: Copy + Lend<Memory = Self> {
    type Mode: Readable;

    fn __view(self) -> View<D>;

    /// For dead code, which only needs an element's type.
    fn __element(self, _: impl Sized) -> Guard<T, super::mode::ReadWrite> {
        Guard::new(self.__view(), [0; D], Reads::Never)
    }

    #[track_caller]
    fn __read(self, index: impl Shape<D>) -> Guard<T, Self::Mode> {
        Guard::new(self.__view(), index.extents(), Reads::UnlessBorrowedMutably)
    }

    #[track_caller]
    fn __receive(self, index: impl Shape<D>) -> Guard<T, Self::Mode> {
        Guard::new(self.__view(), index.extents(), Reads::UnlessBorrowedMutably)
    }

    #[track_caller]
    fn __atomic(self, index: impl Shape<D>) -> AtomicGuard<T>
    where
        Self::Mode: Writable,
    {
        AtomicGuard::new(self.__view(), index.extents())
    }

    /// For dead code, as `__element` is.
    fn __cell(self) -> AtomicGuard<T> {
        AtomicGuard::new(self.__view(), [0; D])
    }

    /// Checks the index and those of `project`, and touches nothing.
    #[track_caller]
    fn __locate<P>(self, index: impl Shape<D>, project: impl FnOnce(&T) -> *const P) -> Slot<P> {
        project(&self.__view().locate(index.extents(), size_of::<T>()).load());
        Slot::NEW
    }

    #[track_caller]
    fn __update(self, index: impl Shape<D>) -> Guard<T, super::mode::ReadWrite>
    where
        Self::Mode: Writable,
    {
        Guard::new(self.__view(), index.extents(), Reads::Always)
    }

    #[track_caller]
    fn __assign(self, index: impl Shape<D>) -> Guard<T, super::mode::ReadWrite>
    where
        Self::Mode: Writable,
    {
        Guard::new(self.__view(), index.extents(), Reads::Never)
    }

    #[track_caller]
    fn __slice(self, range: impl SliceRange, copies: &Copies) -> &[T] {
        Run::of_range(self.__view(), range).__settled(copies)
    }

    #[track_caller]
    fn __slice_mut(self, range: impl SliceRange) -> RunMut<T>
    where
        Self::Mode: Writable,
    {
        RunMut(Run::of_range(self.__view(), range))
    }

    /// For dead code, as `__element` is.
    fn __slice_type(self) -> Box<[T]> {
        Box::default()
    }
}

// SAFETY: it was made for memory of `T`.
unsafe impl<T: Element, const D: usize, M: Readable> Indexed<T, D> for Accessor<'_, T, D, M> {
    type Mode = M;

    fn __view(self) -> View<D> {
        self.view
    }
}

// SAFETY: it was made for memory of `T`.
unsafe impl<T: Element, const D: usize, M: Readable> Indexed<T, D> for Local<'_, T, D, M> {
    type Mode = M;

    fn __view(self) -> View<D> {
        self.view
    }
}

// SAFETY: it is the view of `L`.
unsafe impl<T: Element, const D: usize, L: Indexed<T, D>> Indexed<T, D> for &L {
    type Mode = L::Mode;

    fn __view(self) -> View<D> {
        (*self).__view()
    }
}

/// Memory that a kernel can read by indexing: an accessor, local memory, or a captured buffer or
/// allocation. Helpers take it as `impl Load<T, D>`.
///
/// The host can call such a function, or an inherent method, with a reference to a slice, an array, a vector
/// or a guard. For an `impl Store` that is a `&mut`.
///
/// ```
/// # use syclone::prelude::*;
/// #[device]
/// fn smooth(from: impl Load<f32>, to: impl Store<f32>, at: usize) {
///     to[at] = (from[at] + from[at + 1]) / 2.0;
/// }
///
/// let mut on_host = [0.0];
/// smooth(&[1.0, 3.0], &mut on_host, 0);
///
/// let (from, to) = (Buffer::from_vec(vec![1.0, 3.0]), Buffer::zeros(1));
/// Queue::new()?.parallel_for(1, kernel!(|i| smooth(from, to, i)))?;
/// assert_eq!(to.to_vec()?, on_host);
/// # Ok::<(), syclone::Error>(())
/// ```
pub trait Load<T: Element, const D: usize = 1>: Indexed<T, D> {
    /// The number of elements.
    fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extents, row-major.
    fn shape(&self) -> [usize; D] {
        self.__view().layout.shape
    }
}

impl<T: Element, const D: usize, L: Indexed<T, D>> Load<T, D> for L {}

/// Memory that a kernel can read and write by indexing.
pub trait Store<T: Element, const D: usize = 1>:
    Load<T, D> + Indexed<T, D, Mode: Writable>
{
}

impl<T: Element, const D: usize, L: Indexed<T, D, Mode: Writable>> Store<T, D> for L {}

/// Indexes an array that is held by value or by shared reference.
#[allow(missing_docs, reason = "as in `Indexed`")]
pub trait IndexedArray<T> {
    fn __read(&self, index: usize) -> &T;
    fn __receive(&self, index: usize) -> &T;
    fn __locate<P>(&self, index: usize, project: impl FnOnce(&T) -> *const P) -> Slot<P>;
    fn __update(&mut self, index: usize) -> &mut T;
    fn __assign(&mut self, index: usize) -> &mut T;
    fn __slice<'s>(&'s self, range: impl SliceIndex<[T], Output = [T]>, _: &Copies) -> &'s [T];
    fn __slice_mut(&mut self, range: impl SliceIndex<[T], Output = [T]>) -> &mut [T];

    fn __slice_type(&self) -> Box<[T]> {
        Box::default()
    }

    /// For dead code, which only needs an element's type.
    fn __element(&self, _: impl Sized) -> Box<T> {
        unreachable!("only dead code asks for this")
    }
}

/// Lets an element of an array behind `&mut` be a mutable receiver. Method lookup finds this first
/// for such a reference, and [`IndexedArray`] first for anything else.
pub trait IndexedArrayMut<T> {
    /// As in [`Indexed`].
    fn __receive(&mut self, index: usize) -> &mut T;
}

macro_rules! arrays {
    ($([$($generics:tt)*] $array:ty;)*) => {$(
        impl<$($generics)*> IndexedArray<T> for $array {
            arrays!(@method __read);
            arrays!(@method __receive);
            arrays!(@method __update mut);
            arrays!(@method __assign mut);

            #[track_caller]
            fn __locate<P>(&self, index: usize, project: impl FnOnce(&T) -> *const P) -> Slot<P> {
                project(&self[index]);
                Slot::NEW
            }

            #[track_caller]
            fn __slice<'s>(&'s self, range: impl SliceIndex<[T], Output = [T]>, _: &Copies) -> &'s [T] {
                &self[range]
            }

            #[track_caller]
            fn __slice_mut(&mut self, range: impl SliceIndex<[T], Output = [T]>) -> &mut [T] {
                &mut self[range]
            }
        }

        impl<$($generics)*> IndexedArrayMut<T> for $array {
            arrays!(@method __receive mut);
        }
    )*};
    (@method $name:ident $($mutable:tt)?) => {
        #[track_caller]
        fn $name(&$($mutable)? self, index: usize) -> &$($mutable)? T {
            &$($mutable)? self[index]
        }
    };
}

arrays! {
    [T] [T];
    [T, const N: usize] [T; N];
}
