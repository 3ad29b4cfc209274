//! Buffers: arrays that move between devices, and whose uses order commands.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{self, Bound, RangeBounds};
use std::sync::Arc;

use syclone_backends::HostBlock;
use syclone_lang::launch::{ElementType, Layout, MemoryHandle, SharedHandle};
use syclone_lang::mode::{Read, ReadWrite};
use syclone_lang::{Element, Shape};

use super::guard::HostGuard;
use crate::error::{Error, Result};
use crate::region::{Region, element_count, padded};
use crate::schedule::{Mode, Scheduler, Storage, Tenure, View, array_bytes, reclaiming};

/// A row-major array of one to three dimensions, which moves to whichever device needs it.
///
/// Commands whose uses of it conflict run in the order of their submission. A clone is the same
/// memory. It may be dropped at any time: commands keep what they use.
///
/// ```
/// # use syclone::prelude::*;
/// let grid = Buffer::from_fn([2, 3], |[row, column]| 10 * row + column);
/// grid.clone().host_write()?[[1, 2]] = 7; // A clone is the same memory.
/// assert_eq!(grid.to_vec()?, [0, 1, 2, 10, 11, 7]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Buffer<T, const D: usize = 1> {
    pub(crate) view: Arc<View>,
    marker: PhantomData<fn(T) -> T>,
}

impl<T: Element> Buffer<T> {
    /// Adopts the vector's allocation.
    pub fn from_vec(elements: Vec<T>) -> Self {
        let (shape, bytes) = ([elements.len()], size_of_val(&*elements));
        Self::new(shape, Ok(bytes), Some(HostBlock::adopt(elements)))
    }
}

impl<T: Element, const D: usize> Buffer<T, D> {
    pub(super) fn new(
        shape: [usize; D],
        bytes: Result<usize>,
        contents: Option<HostBlock>,
    ) -> Self {
        let storage = Storage::buffer(ElementType::of::<T>(), padded(&shape), bytes, contents);
        Self { view: View::whole(storage), marker: PhantomData }
    }

    /// # Safety
    /// The view is memory of `T` in `D` dimensions.
    pub(crate) unsafe fn of_view(view: Arc<View>) -> Self {
        Self { view, marker: PhantomData }
    }

    /// Whether the two share an element, and if so, whether they share all in the same places.
    #[doc(hidden)]
    pub fn overlap<U, const E: usize>(&self, other: &Buffer<U, E>) -> Option<bool> {
        let (own, other) = (&*self.view, &*other.view);
        (Arc::ptr_eq(&own.storage, &other.storage) && own.region.overlaps(&other.region))
            .then_some(own.region == other.region)
    }

    /// A buffer of zeros. It is allocated on first use, which reports a size that is too large.
    pub fn zeros(shape: impl Shape<D>) -> Self {
        let shape = shape.extents();
        Self::new(shape, array_bytes::<T>(&shape), None)
    }

    /// A buffer of `element(index)`, called in row-major order. If it cannot be allocated, every use
    /// of it reports that.
    pub fn from_fn<S: Shape<D>>(shape: S, mut element: impl FnMut(S) -> T) -> Self {
        let shape = shape.extents();
        let allocate =
            |bytes| Ok((bytes, reclaiming(|| HostBlock::zeroed(bytes, align_of::<T>()))?));
        let (bytes, block) = match array_bytes::<T>(&shape).and_then(allocate) {
            Ok(allocated) => allocated,
            Err(error) => return Self::new(shape, Err(error), None),
        };
        let (mut next, mut index) = (block.start().cast::<T>(), [0; D]);
        for _ in 0..element_count(&shape).unwrap_or(0).checked_div(shape[D - 1]).unwrap_or(0) {
            for last in 0..shape[D - 1] {
                index[D - 1] = last;
                // SAFETY: the block has room for every element, and each is written once.
                unsafe {
                    next.write(element(S::from_extents(index)));
                    next = next.add(1);
                }
            }
            for axis in (0..D - 1).rev() {
                index[axis] = (index[axis] + 1) % shape[axis];
                if index[axis] != 0 {
                    break;
                }
            }
        }
        Self::new(shape, Ok(bytes), Some(block))
    }

    /// Adopts the vector's allocation, as row-major elements of that shape.
    ///
    /// # Errors
    /// `InvalidArgument` unless the lengths agree.
    pub fn from_shape_vec(shape: impl Shape<D>, elements: Vec<T>) -> Result<Self> {
        let shape = shape.extents();
        let bytes = array_bytes::<T>(&shape)?;
        require_length(&shape, elements.len())?;
        Ok(Self::new(shape, Ok(bytes), Some(HostBlock::adopt(elements))))
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The extents, row-major.
    pub fn shape(&self) -> [usize; D] {
        self.view.shape()
    }

    /// A view of the same memory, indexed from zero: `slice(3..10)`, `slice([1..3, 0..4])`.
    /// Commands on disjoint views do not wait for each other.
    ///
    /// # Errors
    /// `InvalidArgument` if a range is reversed, or is not within the buffer.
    pub fn slice(&self, ranges: impl Ranges<D>) -> Result<Self> {
        let Region { mut start, mut extent } = self.view.region;
        for (axis, (from, to)) in ranges.bounds().into_iter().enumerate() {
            let from = match from {
                Bound::Included(at) => at as u128,
                Bound::Excluded(at) => at as u128 + 1,
                Bound::Unbounded => 0,
            };
            let to = match to {
                Bound::Included(at) => at as u128 + 1,
                Bound::Excluded(at) => at as u128,
                Bound::Unbounded => extent[axis] as u128,
            };
            if from > to || to > extent[axis] as u128 {
                let shape = self.shape();
                return Err(Error::invalid(format_args!(
                    "the view {from}..{to} is out of range for dimension {axis} of a buffer of \
                     shape {shape:?}"
                )));
            }
            (start[axis], extent[axis]) = (start[axis] + from as usize, (to - from) as usize);
        }
        let view = View::new(Arc::clone(&self.view.storage), Region { start, extent });
        Ok(Self { view, marker: PhantomData })
    }

    /// Waits for the data, and copies it out in row-major order.
    ///
    /// # Errors
    /// As for [`host_read`](Self::host_read).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        HostGuard::<T, D>::acquire(&self.view, Mode::Read)?.copy_out()
    }

    /// As [`to_vec`](Self::to_vec). The last handle of a whole buffer that adopted a vector gives that
    /// vector back with no copy, once the commands that read it have ended.
    ///
    /// # Errors
    /// As for [`host_read`](Self::host_read).
    pub fn into_vec(self) -> Result<Vec<T>> {
        let (region, length) = (self.view.region, self.len());
        let storage = &self.view.storage;
        if !storage.is_of_vector() || region != Region::whole(storage.shape()) {
            return self.to_vec();
        }
        if Arc::strong_count(&self.view) > 1 {
            // On `check` a kernel holds its handles until it is released.
            drop(self.host_read()?);
            Scheduler::global()?.await_destructors();
        }
        // The guard brings the data to the host, and waits for the commands that still read it.
        if Arc::strong_count(&self.view) > 1 || self.host_write().is_err() {
            return self.to_vec();
        }
        let storage = Arc::clone(&self.view.storage);
        drop(self);
        match Arc::try_unwrap(storage) {
            // SAFETY: the block adopted a vector of that many `T`s, which are valid and current.
            Ok(storage) => Ok(unsafe { storage.into_host().into_vec(length) }),
            Err(storage) => Self { view: View::new(storage, region), marker: PhantomData }.to_vec(),
        }
    }

    /// Waits for the data. Commands that write it wait until the guard is dropped.
    ///
    /// # Errors
    /// The failure of a command that could have written it, or `Deadlock`. `InvalidArgument` if it is
    /// [lent](crate::scope).
    pub fn host_read(&self) -> Result<HostGuard<T, D, Read>> {
        self.guard(Mode::Read)
    }

    /// Waits for the data and its readers. Commands that use it wait until the guard is dropped.
    ///
    /// # Errors
    /// As for [`host_read`](Self::host_read).
    pub fn host_write(&self) -> Result<HostGuard<T, D, ReadWrite>> {
        self.guard(Mode::ReadWrite)
    }

    fn guard<M>(&self, mode: Mode) -> Result<HostGuard<T, D, M>> {
        if self.view.storage.tenure.load() != Tenure::Owned {
            return Err(Error::invalid(
                "a lent buffer has no guards, which could outlive the loan: use `to_vec`, or the \
                 data itself after the `scope`",
            ));
        }
        HostGuard::acquire(&self.view, mode)
    }
}

/// # Safety
/// A device has written `length` elements into the vector's capacity.
pub(crate) unsafe fn assume_downloaded<T: Element>(mut elements: Vec<T>, length: usize) -> Vec<T> {
    // SAFETY: the bytes are initialised, and any are valid once their `bool`s are normalised.
    unsafe {
        for at in 0..if T::NEEDS_NORMALISING { length } else { 0 } {
            T::normalise(elements.as_mut_ptr().add(at));
        }
        elements.set_len(length);
    }
    elements
}

pub(crate) fn require_length(shape: &[usize], length: usize) -> Result<()> {
    if element_count(shape) == Some(length) {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{length} elements do not make the shape {shape:?}")))
}

// SAFETY: the view is memory of `T` with this layout, and `launch` binds it as that.
unsafe impl<T: Element, const D: usize> MemoryHandle for Buffer<T, D> {
    type Element = T;
    type Layout = Layout<D>;

    fn share(&self) -> (SharedHandle, Layout<D>) {
        (Arc::clone(&self.view) as SharedHandle, self.view.layout())
    }
}

impl<T, const D: usize> Clone for Buffer<T, D> {
    fn clone(&self) -> Self {
        Self { view: Arc::clone(&self.view), marker: PhantomData }
    }
}

impl<T, const D: usize> fmt::Debug for Buffer<T, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, shape) = (std::any::type_name::<T>(), self.view.shape::<D>());
        f.debug_struct("Buffer").field("element", &element).field("shape", &shape).finish()
    }
}

impl<T: Element> From<Vec<T>> for Buffer<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::from_vec(elements)
    }
}

impl<T: Element> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from_vec(elements.into_iter().collect())
    }
}

mod sealed {
    pub trait Sealed {}
}

/// What [`Buffer::slice`] takes: a range for one dimension, and an array of ranges for any.
pub trait Ranges<const D: usize>: sealed::Sealed {
    #[doc(hidden)]
    fn bounds(self) -> [(Bound<usize>, Bound<usize>); D];
}

impl<R: RangeBounds<usize>, const D: usize> sealed::Sealed for [R; D] {}

impl<R: RangeBounds<usize>, const D: usize> Ranges<D> for [R; D] {
    fn bounds(self) -> [(Bound<usize>, Bound<usize>); D] {
        self.map(|range| (range.start_bound().cloned(), range.end_bound().cloned()))
    }
}

macro_rules! single_ranges {
    ($($range:ty),*) => {$(
        impl sealed::Sealed for $range {}

        impl Ranges<1> for $range {
            fn bounds(self) -> [(Bound<usize>, Bound<usize>); 1] {
                [self].bounds()
            }
        }
    )*};
}

single_ranges!(
    ops::Range<usize>,
    ops::RangeFrom<usize>,
    ops::RangeFull,
    ops::RangeInclusive<usize>,
    ops::RangeTo<usize>,
    ops::RangeToInclusive<usize>
);
