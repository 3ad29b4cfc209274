//! Captures that borrow the user's own data, which only a launch that waits can have.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;

use super::capture::{Captured, Held, OfGroup};
use super::{Arguments, MemoryHandle, MemorySource, SharedHandle};
use crate::memory::mode::{Mode, Read, ReadWrite};
use crate::memory::{Contents, Contiguous, HostDataMut, Layout, Owner, Span, View};
use crate::native::MemoryKey;
use crate::{Accessor, Element};

/// Says of a [`Kernel`](crate::Kernel) that it keeps alive all that it uses.
#[derive(Debug)]
pub enum Owns {}

/// Says of a [`Kernel`](crate::Kernel) that it borrows a slice or an array. It is for one `Queue::run`, and
/// cannot be cloned or captured.
#[derive(Debug)]
pub enum Borrows {}

/// [`Owns`] or [`Borrows`].
pub trait Holding {
    /// That of this capture and another together.
    type With<Other: Holding>: Holding;
}

impl Holding for Owns {
    type With<Other: Holding> = Other;
}

impl Holding for Borrows {
    type With<Other: Holding> = Self;
}

/// Type equality, with our own message.
#[diagnostic::on_unimplemented(
    message = "this kernel borrows a slice, a `Vec` or an array, so only `queue.run` can launch it",
    label = "it could still be running when the borrow ends",
    note = "`queue.run(range, kernel!(..))` waits for the kernel",
    note = "or use a `Buffer`: `Buffer::from_vec` takes a `Vec`, and `syclone::scope` lends a slice"
)]
pub trait Suits<Wanted> {}

impl Suits<Self> for Owns {}
impl Suits<Self> for Borrows {}

/// Data that a kernel borrows for as long as its lifetime.
#[derive(Debug)]
pub struct Loan {
    /// The data.
    pub span: Span,
    /// The buffer that the runtime makes of it. It has the span's shape and no gaps.
    pub handle: OnceLock<SharedHandle>,
}

/// A loan, which the body sees as an accessor.
pub struct Lent<T, const D: usize, M> {
    loan: Loan,
    owner: Owner,
    marker: PhantomData<(T, M)>,
}

impl<T, const D: usize, M> Lent<T, D, M> {
    pub(super) fn new(span: Span) -> Self {
        let loan = Loan { span, handle: OnceLock::new() };
        Self { loan, owner: Owner::unique(), marker: PhantomData }
    }

    fn view(&self) -> View<D> {
        let layout = Layout::dense(std::array::from_fn(|axis| self.loan.span.shape[axis]));
        View { key: MemoryKey::Handle(self.owner), layout, contents: Contents::Kept }
    }

    pub fn open(&self) -> Accessor<'static, T, D, M> {
        Accessor::of(self.view())
    }
}

impl<T: Element, const D: usize, M: Mode> Held for Lent<T, D, M> {
    type Holding = Borrows;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        let handle = self.loan.handle.get().expect("`run` gives each loan a buffer");
        self.view().collect::<T>(MemorySource::Handle(handle), arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(self.view().describe::<T>());
    }

    fn loans<'a>(&'a self, loans: &mut Vec<&'a Loan>) {
        loans.push(&self.loan);
    }
}

/// A shared loan of a slice, which the body sees as it is.
pub struct LentSlice<T>(pub(super) Lent<T, 1, Read>);

impl<T> LentSlice<T> {
    pub fn open(&self) -> &[T] {
        let Span { first, shape, .. } = self.0.loan.span;
        // SAFETY: the span is that of a `&[T]`. Only `run` takes a kernel that borrows, and runs no body of it
        // once the borrow has ended.
        unsafe { std::slice::from_raw_parts(first.cast().as_ptr(), shape[0]) }
    }
}

impl<T: Element> Held for LentSlice<T> {
    type Holding = Borrows;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.0.collect(arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(Captured::Slice { element: T::data_type(), key: self.0.view().key });
    }

    fn loans<'a>(&'a self, loans: &mut Vec<&'a Loan>) {
        self.0.loans(loans);
    }
}

/// How a kernel holds a shared loan of data in this [order](crate::HostData::Order).
pub trait SharedLoan<T> {
    type Held;

    /// # Safety
    /// The span is that of data with this order and element.
    unsafe fn hold(span: Span) -> Self::Held;
}

impl<T> SharedLoan<T> for Contiguous {
    type Held = LentSlice<T>;

    unsafe fn hold(span: Span) -> LentSlice<T> {
        LentSlice(Lent::new(span))
    }
}

impl<T, const D: usize> SharedLoan<T> for Layout<D> {
    type Held = Lent<T, D, Read>;

    unsafe fn hold(span: Span) -> Self::Held {
        Lent::new(span)
    }
}

/// A mutable borrow on its way into a kernel. It can be taken once.
pub struct Exclusive<'g, T, L>(Cell<Option<Span>>, PhantomData<(&'g mut T, L)>);

impl<'g, T, L> Exclusive<'g, T, L> {
    fn new(data: &'g mut (impl HostDataMut<Element = T, Layout = L> + ?Sized)) -> Self {
        Self(Cell::new(Some(data.span_mut())), PhantomData)
    }
}

impl<'g, T, const D: usize> OfGroup<'g> for Exclusive<'g, T, Layout<D>> {
    type Held = Lent<T, D, ReadWrite>;

    fn hold(&self) -> Self::Held {
        Lent::new(self.0.take().expect("a capture is taken once"))
    }
}

/// The macro calls `__written` on a capture whose elements the kernel writes. Method lookup then borrows
/// the user's data mutably, as a closure would, and leaves a buffer or an accessor as it is.
#[allow(missing_docs, reason = "see the first")]
pub trait WrittenData: HostDataMut {
    fn __written(&mut self) -> Exclusive<'_, Self::Element, Self::Layout> {
        Exclusive::new(self)
    }

    /// For a capture that the kernel may write, through a method or a helper. Lookup finds this before
    /// [`OtherCapture`]'s only if the variable is a `&mut`.
    fn __reborrowed(&mut self) -> Exclusive<'_, Self::Element, Self::Layout> {
        Exclusive::new(self)
    }
}

impl<H: HostDataMut + ?Sized> WrittenData for H {}

#[allow(missing_docs, reason = "see `WrittenData`")]
pub trait WrittenHandle: MemoryHandle {
    fn __written(&self) -> &Self {
        self
    }
}

impl<H: MemoryHandle> WrittenHandle for H {}

#[allow(missing_docs, reason = "see `WrittenData`")]
pub trait WrittenAccessor<'g>: OfGroup<'g> {
    fn __written(&self) -> &Self {
        self
    }
}

impl<'g, C: OfGroup<'g>> WrittenAccessor<'g> for C {}

#[allow(missing_docs, reason = "see `WrittenData`")]
pub trait OtherCapture {
    fn __reborrowed(&self) {}
}

impl<C: ?Sized> OtherCapture for C {}

/// What is taken of a `&mut` that the kernel may write through, until it has been reborrowed.
pub struct Unborrowed<'g>(pub(super) PhantomData<super::Brand<'g>>);

impl<'g> Unborrowed<'g> {
    pub fn __completed<C: OfGroup<'g>>(self, reborrowed: C) -> C::Held {
        reborrowed.hold()
    }
}

#[allow(missing_docs, reason = "see `Unborrowed`")]
pub trait Complete: Sized {
    fn __completed(self, _: ()) -> Self {
        self
    }
}

impl<H> Complete for H {}

/// `&capture`. A vector is a `&[T]` inside the kernel, and a reference to it should be that too.
pub struct BorrowedCapture<R>(pub R);

impl<'a, T> BorrowedCapture<&&'a [T]> {
    #[allow(missing_docs, reason = "see the type")]
    pub fn __get(self) -> &'a [T] {
        self.0
    }
}

#[allow(missing_docs, reason = "see `BorrowedCapture`")]
pub trait AsBorrowed<R> {
    fn __get(self) -> R;
}

impl<R> AsBorrowed<R> for BorrowedCapture<R> {
    fn __get(self) -> R {
        self.0
    }
}
