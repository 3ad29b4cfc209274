//! What a kernel keeps of the things that it names.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::indirect::{Show, intern};
use super::loan::{Holding, Loan, Owns};
use super::{Arguments, CapturedMemory, Kernel, KernelSource, MemorySource, Nest};
use crate::data::{Flat, Type, Words, duplicate};
use crate::memory::mode::Mode;
use crate::memory::{Contents, Layout, Owner, View};
use crate::native::MemoryKey;
use crate::{Accessor, DeviceType, Element, Local, Reduce, Reducer};

/// The runtime's own state of a buffer or allocation, which keeps it alive.
pub type SharedHandle = Arc<dyn Any + Send + Sync>;

/// Memory that a kernel captures directly, without an accessor: a `Buffer` or a `Usm`.
///
/// # Safety
/// For a handle to `T` in `D` dimensions, `Element` is `T` and `Layout` is `Layout<D>`. The runtime
/// binds what [`share`](Self::share) returns to memory of that type and layout.
pub unsafe trait MemoryHandle {
    /// What it holds.
    type Element;
    /// A [`Layout`](crate::launch::Layout).
    type Layout;

    /// A clone of the handle, which comes back as [`MemorySource::Handle`](super::MemorySource),
    /// and its extents and pitches, which are the same on every device.
    fn share(&self) -> (SharedHandle, Self::Layout);
}

macro_rules! indirect_handles {
    ($($pointer:ty),*) => {$(
        // SAFETY: it is the handle that it points to.
        unsafe impl<H: MemoryHandle> MemoryHandle for $pointer {
            type Element = H::Element;
            type Layout = H::Layout;

            fn share(&self) -> (SharedHandle, H::Layout) {
                H::share(self)
            }
        }
    )*};
}

indirect_handles!(&H, &mut H, Box<H>, Arc<H>, std::rc::Rc<H>);

/// A capture, as lowering sees it.
pub enum Captured {
    /// A value whose primitives are the next parameters.
    Value(Type),
    Constant(Type, Words),
    /// The next memory. Its extents and all but its last pitch are the next parameters.
    Memory {
        element: Type,
        dimensions: usize,
        key: MemoryKey,
    },
    /// The next memory, as a `&[T]` that nothing writes. Its length is the next parameter.
    Slice {
        element: Type,
        key: MemoryKey,
    },
    /// A struct that holds memories.
    Fields(Vec<(&'static str, Captured)>),
    Reducer(u32),
    /// An identity of that type in the next parameters, and a kernel.
    Operator(Type, KernelSource),
    Kernel(KernelSource),
}

/// What a kernel keeps of one capture, or of a list of them.
///
/// The native body gets a capture from `open`. If its name has a capital letter it gets it from `lend`,
/// behind a pointer, since it may be a table that is too large to copy.
pub trait Held: Send + Sync + 'static {
    type Holding: Holding;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>);
    fn describe(&self, captures: &mut Vec<Captured>);

    #[inline(always)]
    fn nest(&self) -> Nest {
        Nest::EMPTY
    }

    fn loans<'a>(&'a self, _: &mut Vec<&'a Loan>) {}
}

impl Held for () {
    type Holding = Owns;

    fn collect(&self, _: &mut Arguments<'_>) {}

    fn describe(&self, _: &mut Vec<Captured>) {}
}

impl<First: Held, Rest: Held> Held for (First, Rest) {
    type Holding = <First::Holding as Holding>::With<Rest::Holding>;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.0.collect(arguments);
        self.1.collect(arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        self.0.describe(captures);
        self.1.describe(captures);
    }

    #[inline(always)]
    fn nest(&self) -> Nest {
        self.0.nest().beside(self.1.nest())
    }

    fn loans<'a>(&'a self, loans: &mut Vec<&'a Loan>) {
        self.0.loans(loans);
        self.1.loans(loans);
    }
}

/// Data that the body sees by value.
pub struct Data<T: 'static> {
    value: T,
    methods: &'static Methods<T>,
}

/// Stands in for a bound on held data, with which a wrong capture would be three errors and not one.
pub(super) struct Methods<T: 'static> {
    copy: fn(&T) -> T,
    pub flatten: fn(&T, &mut Words),
    pub data_type: fn() -> Type,
    pub intern: fn(Show<T>) -> &'static T,
}

impl<T: Flat> Methods<T> {
    pub fn of() -> &'static Self {
        const { &Self { copy: duplicate, flatten: T::flatten, data_type: T::data_type, intern } }
    }
}

impl<T: Flat> Data<T> {
    pub(super) fn new(value: &T) -> Self {
        Self { value: duplicate(value), methods: Methods::of() }
    }
}

impl<T> Data<T> {
    pub fn open(&self) -> T {
        (self.methods.copy)(&self.value)
    }
}

impl<T: Send + Sync> Held for Data<T> {
    type Holding = Owns;

    fn collect(&self, arguments: &mut Arguments<'_>) {
        (self.methods.flatten)(&self.value, &mut arguments.scalars);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(Captured::Value((self.methods.data_type)()));
    }
}

impl<const D: usize> View<D> {
    pub(super) fn collect<'a, T>(&self, source: MemorySource<'a>, arguments: &mut Arguments<'a>) {
        let Layout { shape, pitches } = &self.layout;
        for &word in shape.iter().chain(&pitches[..D - 1]) {
            arguments.scalars.push(word as u64);
        }
        arguments.memories.push(CapturedMemory {
            source,
            bytes: self.layout.span().saturating_mul(size_of::<T>()),
            key: self.key,
            starts_unspecified: self.contents == Contents::Unspecified,
        });
    }

    pub(super) fn describe<T: Element>(&self) -> Captured {
        Captured::Memory { element: T::data_type(), dimensions: D, key: self.key }
    }
}

/// A buffer or an allocation, which the body sees as an accessor.
pub struct Direct<T, const D: usize> {
    pub(super) handle: SharedHandle,
    pub(super) layout: Layout<D>,
    pub(super) owner: Owner,
    pub(super) element: PhantomData<T>,
}

impl<T, const D: usize> Direct<T, D> {
    fn view(&self) -> View<D> {
        View { key: MemoryKey::Handle(self.owner), layout: self.layout, contents: Contents::Kept }
    }

    pub fn open(&self) -> Accessor<'static, T, D> {
        Accessor::of(self.view())
    }

    pub fn lend(&self) -> Box<Accessor<'static, T, D>> {
        Box::new(self.open())
    }
}

impl<T: Element, const D: usize> Held for Direct<T, D> {
    type Holding = Owns;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.view().collect::<T>(MemorySource::Handle(&self.handle), arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(self.view().describe::<T>());
    }
}

/// An accessor, local memory or a reducer, which the body sees as it is.
pub struct Named<N>(N);

impl<N: Copy> Named<N> {
    pub fn open(&self) -> N {
        self.0
    }

    pub fn lend(&self) -> &N {
        &self.0
    }
}

impl<T: Element, const D: usize, M: Mode> Held for Named<Accessor<'static, T, D, M>> {
    type Holding = Owns;

    fn collect(&self, arguments: &mut Arguments<'_>) {
        let key = self.0.view.key;
        arguments.owners.add(key.owner());
        // With any other key it has left a kernel, and its owner is no group.
        if let MemoryKey::Requirement(_, index) = key {
            self.0.view.collect::<T>(MemorySource::Requirement(index), arguments);
        }
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(self.0.view.describe::<T>());
    }
}

impl<T: Element, const D: usize, M: Mode> Held for Named<Local<'static, T, D, M>> {
    type Holding = Owns;

    fn collect(&self, arguments: &mut Arguments<'_>) {
        arguments.owners.add(self.0.view.key.owner());
        // Two captures of one local memory are one memory in the code.
        let first = arguments.memories.iter().position(|memory| memory.key == self.0.view.key);
        arguments.key.push_number(first.unwrap_or(arguments.memories.len()) as u32);
        self.0.view.collect::<T>(MemorySource::Local, arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(self.0.view.describe::<T>());
    }
}

impl<T: Element> Held for Named<Reducer<'static, T>> {
    type Holding = Owns;

    fn collect(&self, arguments: &mut Arguments<'_>) {
        arguments.owners.add(self.0.group);
        arguments.key.push_number(self.0.index);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(Captured::Reducer(self.0.index));
    }
}

/// A kernel or an operator, which the body sees by reference.
pub struct Code<C>(pub(super) C);

impl<C> Code<C> {
    pub fn open(&self) -> &C {
        &self.0
    }

    pub fn lend(&self) -> impl Deref<Target = &C> {
        Box::new(self.open())
    }
}

impl<I: 'static, O: 'static> Held for Code<Kernel<'static, I, O>> {
    type Holding = Owns;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.add_closure(&self.0.closure);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(Captured::Kernel(self.0.closure.describe()));
    }

    fn nest(&self) -> Nest {
        self.0.closure.nest()
    }
}

impl<T: DeviceType> Held for Code<Reduce<T>> {
    type Holding = Owns;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.0.collect(arguments);
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        captures.push(self.0.describe());
    }

    fn nest(&self) -> Nest {
        self.0.combine.closure.nest()
    }
}

/// What belongs to the command group `'g`. The kernel carries that lifetime in its place.
pub trait OfGroup<'g> {
    type Held;

    fn hold(&self) -> Self::Held;
}

impl<'g, T: 'static, const D: usize, M: 'static> OfGroup<'g> for Accessor<'g, T, D, M> {
    type Held = Named<Accessor<'static, T, D, M>>;

    fn hold(&self) -> Self::Held {
        Named(Accessor::of(self.view))
    }
}

impl<'g, T: 'static, const D: usize, M: 'static> OfGroup<'g> for Local<'g, T, D, M> {
    type Held = Named<Local<'static, T, D, M>>;

    fn hold(&self) -> Self::Held {
        Named(Local::of(self.view))
    }
}

impl<'g, T: 'static> OfGroup<'g> for Reducer<'g, T> {
    type Held = Named<Reducer<'static, T>>;

    fn hold(&self) -> Self::Held {
        Named(Reducer { group: self.group, index: self.index, marker: PhantomData })
    }
}

impl<'g, I, O> OfGroup<'g> for Kernel<'g, I, O> {
    type Held = Code<Kernel<'static, I, O>>;

    fn hold(&self) -> Self::Held {
        Code(Kernel { closure: Arc::clone(&self.closure), marker: PhantomData })
    }
}

impl<'g, C: OfGroup<'g>> OfGroup<'g> for &C {
    type Held = C::Held;

    fn hold(&self) -> C::Held {
        C::hold(self)
    }
}
