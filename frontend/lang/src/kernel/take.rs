//! Chooses the kind of a capture.
//!
//! The macro cannot see types, so method lookup chooses. [`Take`] derefs through one type for each
//! kind, and the first whose bounds hold has the `take` that is called. An associated type would
//! choose too late for `let a = 2.0` to learn its type from the body.

use std::marker::PhantomData;
use std::ops::Deref;

use super::bundle::{Bundle, Bundled};
use super::capture::{Code, Data, Direct, MemoryHandle, OfGroup};
use super::indirect::Indirect;
use super::loan::{SharedLoan, Unborrowed};
use crate::data::Flat;
use crate::memory::{HostData, HostDataMut, Layout, Owner};
use crate::reduce::Operator;
use crate::{DeviceType, Reduce, ReduceOp};

/// Ties all of a kernel's captures to one lifetime. It is invariant, or each could have its own.
#[derive(Clone, Copy)]
pub struct Brand<'g>(PhantomData<fn(&'g ()) -> &'g ()>);

impl Brand<'_> {
    /// Of any lifetime.
    pub const NEW: Self = Self(PhantomData);
}

/// A capture whose kind is still to be chosen. `N` tells how it is named.
pub struct Take<'a, 'g, C, N>(TakeOfGroup<'a, 'g, C, N>);
pub struct TakeOfGroup<'a, 'g, C, N>(TakeBundle<'a, 'g, C, N>);
pub struct TakeBundle<'a, 'g, C, N>(TakeOperator<'a, 'g, C, N>);
pub struct TakeOperator<'a, 'g, C, N>(TakeReference<'a, 'g, C, N>);
pub struct TakeReference<'a, 'g, C, N>(TakeLent<'a, 'g, C, N>);
pub struct TakeLent<'a, 'g, C, N>(TakeValue<'a, C, N>, PhantomData<Brand<'g>>);
pub struct TakeValue<'a, C, N> {
    captured: &'a C,
    name: PhantomData<N>,
}

/// A variable that the kernel may write through, by a method or a helper.
pub struct TakeChanged<'a, 'g, C, N>(Take<'a, 'g, C, N>);

/// The name of a variable.
pub struct LowerCase;

/// A name that may be a constant's, whose value then becomes code. The closure `F` shows what it names.
pub struct Capitalised<F>(F);

impl<F: Copy> Capitalised<F> {
    /// A closure that names a constant captures nothing.
    const IS_CONSTANT: bool = size_of::<F>() == 0;

    fn show<C>(visit: &mut dyn FnMut(&C))
    where
        F: Fn(&mut dyn FnMut(&C)),
    {
        assert!(Self::IS_CONSTANT);
        // SAFETY: `F` has no bytes and is `Copy`, and `Take::capitalised` was given one.
        (unsafe { std::mem::MaybeUninit::<F>::zeroed().assume_init() })(visit)
    }
}

macro_rules! fall_back {
    ($($from:ty => $to:ty;)*) => {$(
        impl<'a, 'g, C, N> Deref for $from {
            type Target = $to;

            fn deref(&self) -> &$to {
                &self.0
            }
        }
    )*};
}

fall_back! {
    TakeChanged<'a, 'g, C, N> => Take<'a, 'g, C, N>;
    Take<'a, 'g, C, N> => TakeOfGroup<'a, 'g, C, N>;
    TakeOfGroup<'a, 'g, C, N> => TakeBundle<'a, 'g, C, N>;
    TakeBundle<'a, 'g, C, N> => TakeOperator<'a, 'g, C, N>;
    TakeOperator<'a, 'g, C, N> => TakeReference<'a, 'g, C, N>;
    TakeReference<'a, 'g, C, N> => TakeLent<'a, 'g, C, N>;
    TakeLent<'a, 'g, C, N> => TakeValue<'a, C, N>;
}

impl<'a, C, N> Take<'a, '_, C, N> {
    fn of(captured: &'a C) -> Self {
        let value = TakeValue { captured, name: PhantomData };
        Self(TakeOfGroup(TakeBundle(TakeOperator(TakeReference(TakeLent(value, PhantomData))))))
    }
}

impl<'a, 'g, C> TakeChanged<'a, 'g, C, LowerCase> {
    /// As [`Take::new`].
    pub fn new(_: Brand<'g>, captured: &'a C) -> Self {
        Self(Take::of(captured))
    }
}

impl<'g, H: HostDataMut + ?Sized> TakeChanged<'_, 'g, &mut H, LowerCase> {
    /// Borrows nothing yet.
    pub fn take(&self) -> Unborrowed<'g> {
        Unborrowed(PhantomData)
    }
}

impl<'a, 'g, C> Take<'a, 'g, C, LowerCase> {
    /// For a variable, or a field of one.
    pub fn new(_: Brand<'g>, captured: &'a C) -> Self {
        Self::of(captured)
    }
}

impl<'a, 'g, C, F: Fn(&mut dyn FnMut(&C)) + Copy> Take<'a, 'g, C, Capitalised<F>> {
    /// For a name that may be a constant's. The closure shows the same thing to a visitor.
    pub fn capitalised(_: Brand<'g>, captured: &'a C, _: F) -> Self {
        Self::of(captured)
    }
}

impl<T, const D: usize, H: MemoryHandle<Element = T, Layout = Layout<D>>, N> Take<'_, '_, H, N> {
    /// Clones the handle.
    pub fn take(&self) -> Direct<T, D> {
        let (handle, layout) = self.captured.share();
        Direct { handle, layout, owner: Owner::unique(), element: PhantomData }
    }
}

impl<'g, C: OfGroup<'g>, N> TakeOfGroup<'_, 'g, C, N> {
    pub fn take(&self) -> C::Held {
        self.captured.hold()
    }
}

impl<B: Bundle> TakeBundle<'_, '_, B, LowerCase> {
    pub fn take(&self) -> Bundled<B::Owned> {
        Bundled::new(self.captured.copy())
    }
}

impl<O: Operator, N> TakeOperator<'_, '_, O, N> {
    pub fn take<T: DeviceType>(&self) -> Code<Reduce<T>>
    where
        O: ReduceOp<T>,
    {
        Code(self.captured.to_reduce())
    }
}

impl<T: Flat> TakeReference<'_, '_, &T, LowerCase> {
    pub fn take(&self) -> Indirect<T, true> {
        Indirect::variable(self.captured)
    }
}

impl<'r, T: Flat, F: Fn(&mut dyn FnMut(&&'r T)) + Copy>
    TakeReference<'_, '_, &'r T, Capitalised<F>>
{
    pub fn take(&self) -> Indirect<T, true> {
        if Capitalised::<F>::IS_CONSTANT {
            Indirect::constant(|visit| Capitalised::<F>::show(&mut |target| visit(target)))
        } else {
            Indirect::variable(self.captured)
        }
    }
}

/// An array is a value, though it could be lent.
impl<T: Flat, const N: usize> TakeReference<'_, '_, [T; N], LowerCase> {
    pub fn take(&self) -> Data<[T; N]> {
        Data::new(self.captured)
    }
}

impl<'a: 'g, 'g, H: HostData<Order: SharedLoan<H::Element>>> TakeLent<'a, 'g, H, LowerCase> {
    pub fn take(&self) -> <H::Order as SharedLoan<H::Element>>::Held {
        // SAFETY: the span is `H`'s.
        unsafe { H::Order::hold(self.captured.span()) }
    }
}

impl<T> TakeValue<'_, T, LowerCase> {
    pub fn take(&self) -> Data<T>
    where
        T: Flat,
    {
        Data::new(self.captured)
    }
}

impl<T, F: Fn(&mut dyn FnMut(&T)) + Copy> TakeValue<'_, T, Capitalised<F>> {
    pub fn take(&self) -> Indirect<T, false>
    where
        T: Flat,
    {
        if Capitalised::<F>::IS_CONSTANT {
            Indirect::constant(Capitalised::<F>::show)
        } else {
            Indirect::variable(self.captured)
        }
    }
}
