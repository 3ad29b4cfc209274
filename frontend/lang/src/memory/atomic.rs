//! Atomic elements in a native body. Work-items run one at a time there, so each is a plain update.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::Ordering;

use super::element::Guard;
use super::mode::{Atomic, ReadWrite, Writable};
use super::{Accessor, Local, View};
use crate::describe::Slot;
use crate::native::{self, AccessKind, Spot};
use crate::{Int, Scalar, Shape};

/// A number of 32 or 64 bits, which has atomic operations. Floats have no bitwise ones.
pub trait AtomicElement: Scalar {
    /// The sum, which wraps for integers.
    #[doc(hidden)]
    fn atomic_add(self, other: Self) -> Self;

    /// The difference, which wraps for integers.
    #[doc(hidden)]
    fn atomic_sub(self, other: Self) -> Self;
}

macro_rules! atomic_elements {
    ($($ty:ty)*: $add:path, $sub:path) => {$(
        impl AtomicElement for $ty {
            fn atomic_add(self, other: Self) -> Self {
                $add(self, other)
            }

            fn atomic_sub(self, other: Self) -> Self {
                $sub(self, other)
            }
        }
    )*};
}

atomic_elements!(u32 i32 u64 i64 usize isize: Int::wrapping_add, Int::wrapping_sub);
atomic_elements!(f32 f64: std::ops::Add::add, std::ops::Sub::sub);

/// An operation, as far as that limits its ordering.
#[derive(Clone, Copy)]
pub(crate) enum Ordered {
    Load,
    Store,
    Failure,
    Fence,
}

impl Ordered {
    /// The orderings that std panics on, with its messages.
    pub(crate) fn forbidden(self) -> &'static [(Ordering, &'static str)] {
        match self {
            Self::Load => &[
                (Ordering::Release, "there is no such thing as a release load"),
                (Ordering::AcqRel, "there is no such thing as an acquire-release load"),
            ],
            Self::Store => &[
                (Ordering::Acquire, "there is no such thing as an acquire store"),
                (Ordering::AcqRel, "there is no such thing as an acquire-release store"),
            ],
            Self::Failure => &[
                (Ordering::Release, "there is no such thing as a release failure ordering"),
                (Ordering::AcqRel, "there is no such thing as an acquire-release failure ordering"),
            ],
            Self::Fence => &[(Ordering::Relaxed, "there is no such thing as a relaxed fence")],
        }
    }

    #[track_caller]
    fn check(self, order: Ordering) {
        for (forbidden, message) in self.forbidden() {
            assert!(order != *forbidden, "{message}");
        }
    }
}

/// Orders a work-item's accesses around its atomic operations, for the whole device. It is
/// [`std::sync::atomic::fence`] for kernels.
#[track_caller]
pub fn fence(order: Ordering) {
    Ordered::Fence.check(order);
    match native::try_machine() {
        Some(machine) => machine.fence(order),
        None => std::sync::atomic::fence(order),
    }
}

/// An element of atomic memory, with the methods of `std::sync::atomic`'s types.
#[derive(Clone, Copy)]
pub struct AtomicCell<T> {
    spot: Spot,
    marker: PhantomData<T>,
}

impl<T: AtomicElement> AtomicCell<T> {
    fn update(self, order: Ordering, change: impl FnOnce(T) -> Option<T>) -> T {
        let old = self.spot.load();
        let new = change(old);
        let kind = AccessKind::Atomic { writes: new.is_some(), order };
        self.spot.observe(0..size_of::<T>(), kind);
        if let Some(new) = new {
            self.spot.store(&new, 0..size_of::<T>());
        }
        old
    }

    #[track_caller]
    pub fn load(self, order: Ordering) -> T {
        Ordered::Load.check(order);
        self.update(order, |_| None)
    }

    #[track_caller]
    pub fn store(self, value: T, order: Ordering) {
        Ordered::Store.check(order);
        self.spot.observe(0..size_of::<T>(), AccessKind::AtomicStore(order));
        self.spot.store(&value, 0..size_of::<T>());
    }

    pub fn swap(self, value: T, order: Ordering) -> T {
        self.update(order, |_| Some(value))
    }

    /// Floats are compared by their bits.
    #[track_caller]
    pub fn compare_exchange(
        self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        let bits = |value: T| {
            let mut words = crate::data::Words::new();
            value.flatten(&mut words);
            words
        };
        Ordered::Failure.check(failure);
        if bits(self.spot.load()) == bits(current) {
            Ok(self.swap(new, success))
        } else {
            Err(self.load(failure))
        }
    }

    #[track_caller]
    pub fn fetch_update(
        self,
        set: Ordering,
        fetch: Ordering,
        mut change: impl FnMut(T) -> Option<T>,
    ) -> Result<T, T> {
        let mut old = self.load(fetch);
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(old) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }

    #[track_caller]
    pub fn compare_exchange_weak(
        self,
        current: T,
        new: T,
        success: Ordering,
        failure: Ordering,
    ) -> Result<T, T> {
        self.compare_exchange(current, new, success, failure)
    }

    pub fn fetch_add(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old.atomic_add(value)))
    }

    pub fn fetch_sub(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old.atomic_sub(value)))
    }

    pub fn fetch_min(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old.min(value)))
    }

    pub fn fetch_max(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old.max(value)))
    }
}

impl<T: AtomicElement + Int> AtomicCell<T> {
    pub fn fetch_and(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old & value))
    }

    pub fn fetch_nand(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(!(old & value)))
    }

    pub fn fetch_or(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old | value))
    }

    pub fn fetch_xor(self, value: T, order: Ordering) -> T {
        self.update(order, |old| Some(old ^ value))
    }
}

/// Makes `*memory.__read(i)` an [`AtomicCell`], as it is an element for other memory.
pub struct AtomicGuard<T>(AtomicCell<T>);

impl<T> AtomicGuard<T> {
    #[track_caller]
    pub(super) fn new<const D: usize>(view: View<D>, index: [usize; D]) -> Self {
        Self(AtomicCell { spot: view.locate(index, size_of::<T>()), marker: PhantomData })
    }
}

impl<T> Deref for AtomicGuard<T> {
    type Target = AtomicCell<T>;

    fn deref(&self) -> &AtomicCell<T> {
        &self.0
    }
}

macro_rules! atomic_views {
    ($($name:ident)*) => {$(
        #[doc(hidden)]
        impl<T: AtomicElement, const D: usize> $name<'_, T, D, Atomic> {
            #[track_caller]
            pub fn __read(self, index: impl Shape<D>) -> AtomicGuard<T> {
                AtomicGuard::new(self.view, index.extents())
            }

            #[track_caller]
            pub fn __atomic(self, index: impl Shape<D>) -> AtomicGuard<T> {
                self.__read(index)
            }

            pub fn __cell(self) -> AtomicGuard<T> {
                self.__element()
            }

            #[track_caller]
            pub fn __receive(self, index: impl Shape<D>) -> AtomicGuard<T> {
                self.__read(index)
            }

            pub fn __element(self) -> AtomicGuard<T> {
                self.__read([0; D])
            }

            pub fn __locate<P>(self, _: impl Shape<D>, _: impl FnOnce(&T) -> *const P) -> Slot<P> {
                Slot::NEW
            }

            atomic_views!(@refuse __update __assign);
        }
    )*};
    (@refuse $($method:ident)*) => {$(
        /// Never callable: its bound gives the compile error.
        pub fn $method(self, _: impl Shape<D>) -> Guard<T, ReadWrite>
        where
            for<'a> Atomic: Writable,
        {
            unreachable!("`Atomic` is not `Writable`")
        }
    )*};
}

atomic_views!(Accessor Local);
