//! The user's own slices, vectors and arrays, which a device can borrow.

use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use super::Layout;
use crate::Element;

/// What the runtime needs to know of an [`Element`].
#[derive(Clone, Copy, Debug)]
pub struct ElementType {
    /// In bytes.
    pub size: usize,
    /// In bytes.
    pub align: usize,
    /// Makes one element valid, if not all of its bit patterns are.
    pub normalise: Option<unsafe fn(*mut u8)>,
}

impl ElementType {
    /// That of `T`.
    pub fn of<T: Element>() -> Self {
        /// # Safety
        /// As for `Element::normalise`.
        unsafe fn normalise<T: Element>(element: *mut u8) {
            // SAFETY: the caller's promise.
            unsafe { T::normalise(element.cast()) }
        }
        crate::data::assert_fit::<T>();
        let normalise = T::NEEDS_NORMALISING.then_some(normalise::<T> as unsafe fn(*mut u8));
        Self { size: size_of::<T>(), align: align_of::<T>(), normalise }
    }
}

/// Where borrowed elements lie. It gives no right to touch them.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// The element at index zero.
    pub first: NonNull<u8>,
    /// What they are.
    pub element: ElementType,
    /// Row-major extents, and then ones.
    pub shape: [usize; 3],
    /// The elements from one index to the next, along each dimension.
    pub strides: [isize; 3],
    /// Whether it came from a `&mut`.
    pub is_mutable: bool,
}

// SAFETY: it is only an address. Those who dereference it answer for that.
unsafe impl Send for Span {}
// SAFETY: as above.
unsafe impl Sync for Span {}

impl Span {
    fn new<T: Element>(first: *const T, shape: &[usize], strides: &[isize]) -> Self {
        Self {
            first: NonNull::new(first.cast_mut().cast()).expect("no array starts at null"),
            element: ElementType::of::<T>(),
            shape: std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1)),
            strides: std::array::from_fn(|axis| strides.get(axis).copied().unwrap_or(1)),
            is_mutable: false,
        }
    }

    fn mutable(self) -> Self {
        Self { is_mutable: true, ..self }
    }

    /// Whether the elements are in row-major order, without gaps.
    pub fn is_dense(&self) -> bool {
        let pitches = Layout::dense(self.shape).pitches;
        let is_in_step = |axis: usize| {
            self.shape[axis] == 1 || self.strides[axis].try_into() == Ok(pitches[axis])
        };
        self.shape.contains(&0) || (0..3).all(is_in_step)
    }
}

/// Says of [`HostData`] that it is a slice.
#[derive(Debug)]
pub enum Contiguous {}

/// Elements that a device can borrow: a slice, a `Vec`, an array, a pointer to one of those, or an
/// `ndarray` array or view of one to three dimensions, in any memory order.
///
/// # Safety
/// Only syclone implements it. `Layout` is that of its dimensions, and the span's elements are valid
/// and unchanged while `self` is borrowed.
#[diagnostic::on_unimplemented(
    message = "a device cannot borrow `{Self}`",
    note = "it can borrow slices, vectors and arrays of what a buffer can hold"
)]
pub unsafe trait HostData {
    /// What it holds.
    type Element: Element;
    #[doc(hidden)]
    type Layout;
    /// [`Contiguous`], or else its layout.
    #[doc(hidden)]
    type Order;

    #[doc(hidden)]
    fn span(&self) -> Span;
}

/// [`HostData`] that can be written.
///
/// # Safety
/// Only syclone implements it. The span's elements are distinct, and nothing else reaches them while
/// `self` is borrowed.
pub unsafe trait HostDataMut: HostData {
    #[doc(hidden)]
    fn span_mut(&mut self) -> Span;
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty;)*) => {$(
        // SAFETY: a slice is one dense dimension.
        unsafe impl<T: Element, $($generics)*> HostData for $slice {
            type Element = T;
            type Layout = Layout<1>;
            type Order = Contiguous;

            fn span(&self) -> Span {
                Span::new(self.as_ptr(), &[self.len()], &[1])
            }
        }

        // SAFETY: a slice owns its elements.
        unsafe impl<T: Element, $($generics)*> HostDataMut for $slice {
            fn span_mut(&mut self) -> Span {
                let length = self.len();
                Span::new(self.as_mut_ptr(), &[length], &[1]).mutable()
            }
        }
    )*};
}

slices! {
    [] [T];
    [] Vec<T>;
    [const N: usize] [T; N];
}

macro_rules! pointers {
    (shared: $($shared:ty),*; unique: $($unique:ty),*) => {
        $(
            // SAFETY: it is the data that it points to.
            unsafe impl<H: HostData + ?Sized> HostData for $shared {
                type Element = H::Element;
                type Layout = H::Layout;
                type Order = H::Order;

                fn span(&self) -> Span {
                    H::span(self)
                }
            }
        )*
        $(
            // SAFETY: as above, and the pointer is the only one.
            unsafe impl<H: HostDataMut + ?Sized> HostDataMut for $unique {
                fn span_mut(&mut self) -> Span {
                    H::span_mut(self)
                }
            }
        )*
    };
}

pointers!(shared: &H, &mut H, Box<H>, Arc<H>, Rc<H>; unique: &mut H, Box<H>);

#[cfg(feature = "ndarray")]
mod arrays {
    use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Ix1, Ix2, Ix3};

    use super::{Element, HostData, HostDataMut, Layout, Span};

    macro_rules! arrays {
        ($($index:ty: $rank:literal),*) => {$(
            arrays!(@impl [] [] ArrayRef<T, $index>, $rank);
            arrays!(@impl [S: Data<Elem = T>] [S: DataMut<Elem = T>] ArrayBase<S, $index>, $rank);
        )*};
        (@impl [$($shared:tt)*] [$($unique:tt)*] $array:ty, $rank:literal) => {
            // SAFETY: these are the array's own address and strides.
            unsafe impl<T: Element, $($shared)*> HostData for $array {
                type Element = T;
                type Layout = Layout<$rank>;
                type Order = Layout<$rank>;

                fn span(&self) -> Span {
                    Span::new(self.as_ptr(), self.shape(), self.strides())
                }
            }

            // SAFETY: no two indices of a mutable array name one element.
            unsafe impl<T: Element, $($unique)*> HostDataMut for $array {
                fn span_mut(&mut self) -> Span {
                    // First, as it unshares an `ArcArray`, which can change the strides.
                    let first = self.as_mut_ptr();
                    Span::new(first, self.shape(), self.strides()).mutable()
                }
            }
        };
    }

    arrays!(Ix1: 1, Ix2: 2, Ix3: 3);
}
