//! Accessors and work-group memory: names for memory, which hold no pointer.

use std::fmt;
use std::marker::PhantomData;

use super::Owner;
use super::mode::ReadWrite;
use crate::native::MemoryKey;

/// The shape of a view, and the elements from one index to the next along each dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout<const D: usize> {
    /// Row-major extents.
    pub shape: [usize; D],
    /// The last is always one.
    pub pitches: [usize; D],
}

impl<const D: usize> Layout<D> {
    /// The layout without gaps.
    pub fn dense(shape: [usize; D]) -> Self {
        let mut pitches = [1usize; D];
        for at in (1..D).rev() {
            pitches[at - 1] = pitches[at].saturating_mul(shape[at]);
        }
        Self { shape, pitches }
    }

    /// The elements from the first to the last, gaps included. It saturates.
    pub(crate) fn span(&self) -> usize {
        if self.shape.contains(&0) {
            return 0;
        }
        let steps =
            self.shape.iter().zip(self.pitches).map(|(n, pitch)| pitch.saturating_mul(n - 1));
        steps.fold(1, usize::saturating_add)
    }
}

/// Whether a memory holds anything when its kernel starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    Kept,
    Unspecified,
}

/// What every kind of kernel memory comes down to.
#[derive(Clone, Copy, Debug)]
pub struct View<const D: usize> {
    pub(crate) key: MemoryKey,
    pub(crate) layout: Layout<D>,
    pub(crate) contents: Contents,
}

/// A command's access to a buffer. Kernels index it: `x[i]`, `grid[[r, c]]`.
///
/// `'g` binds it to its command group, and `M` is one of the [modes](crate::mode).
pub struct Accessor<'g, T, const D: usize = 1, M = ReadWrite> {
    pub(crate) view: View<D>,
    marker: PhantomData<(&'g (), T, M)>,
}

/// Memory that the items of one work-group share. Its first contents are valid but unspecified.
///
/// ```
/// # use syclone::prelude::*;
/// let x = Buffer::from_vec(vec![1u32, 2, 3, 4]);
/// Queue::new()?.submit(|cgh| {
///     let (x, tile) = (x.read_write(cgh), cgh.local::<u32, 1>(4));
///     cgh.parallel_for(NdRange::new(4, 4), kernel!(|it| {
///         let at = it.local_linear_id();
///         tile[at] = x[at];
///         it.barrier();
///         x[at] = tile[3 - at];
///     }));
/// })?;
/// assert_eq!(x.to_vec()?, [4, 3, 2, 1]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Local<'g, T, const D: usize = 1, M = ReadWrite> {
    pub(crate) view: View<D>,
    marker: PhantomData<(&'g (), T, M)>,
}

impl<T, const D: usize, M> Accessor<'_, T, D, M> {
    /// The accessor of the group's requirement at that index.
    ///
    /// # Safety
    /// That requirement is memory of `T` with this layout, its access allows `M`.
    #[doc(hidden)]
    pub unsafe fn new(group: Owner, requirement: u32, layout: Layout<D>) -> Self {
        let key = MemoryKey::Requirement(group, requirement);
        Self::of(View { key, layout, contents: Contents::Kept })
    }

    /// Notes that the old contents are not kept, so that `check` can report reads of them.
    #[doc(hidden)]
    pub fn overwriting(mut self) -> Self {
        self.view.contents = Contents::Unspecified;
        self
    }

    /// The index given to `new`. Absent unless the accessor belongs to `group`.
    #[doc(hidden)]
    pub fn requirement(&self, group: Owner) -> Option<u32> {
        match self.view.key {
            MemoryKey::Requirement(owner, index) if owner == group => Some(index),
            _ => None,
        }
    }
}

impl<T, const D: usize, M> Local<'_, T, D, M> {
    /// Work-group memory of that shape.
    ///
    /// # Safety
    /// The group hands out each `id` once.
    #[doc(hidden)]
    pub unsafe fn new(group: Owner, id: u32, shape: [usize; D]) -> Self {
        let (key, layout) = (MemoryKey::Local(group, id), Layout::dense(shape));
        Self::of(View { key, layout, contents: Contents::Unspecified })
    }
}

macro_rules! views {
    ($($name:ident)*) => {$(
        impl<T, const D: usize, M> $name<'_, T, D, M> {
            pub(crate) fn of(view: View<D>) -> Self {
                Self { view, marker: PhantomData }
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.shape().into_iter().fold(1, usize::saturating_mul)
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The extents, row-major.
            pub fn shape(&self) -> [usize; D] {
                self.view.layout.shape
            }
        }

        impl<T, const D: usize, M> Clone for $name<'_, T, D, M> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, const D: usize, M> Copy for $name<'_, T, D, M> {}

        impl<T, const D: usize, M> fmt::Debug for $name<'_, T, D, M> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("shape", &self.shape()).finish()
            }
        }
    )*};
}

views!(Accessor Local);
