//! Reductions: their operators, and how a kernel feeds them.

pub mod ops;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use crate::data::{self, Type};
use crate::kernel::{Arguments, Captured, CapturedMemory, KernelSource, MemorySource, Nest};
use crate::memory::Owner;
use crate::native::{self, MemoryKey, Spot};
use crate::{DeviceType, Element, Kernel};

/// Marks the types of [`ReduceOp`] for capture.
pub trait Operator {}

/// Seals [`ReduceOp`], for each type of value.
pub trait Combines<T> {}

/// An associative and commutative way to combine two values: one of [`ops`], or a [`Reduce`].
/// Group algorithms keep the items' order, so they need no commutativity.
pub trait ReduceOp<T: DeviceType>: Operator + Combines<T> + Clone {
    /// The value that changes nothing.
    fn identity(&self) -> T;

    /// Combines two values.
    fn combine(&self, a: T, b: T) -> T;

    #[doc(hidden)]
    fn to_reduce(&self) -> Reduce<T>;
}

impl<O: Operator> Operator for &O {}

impl<T, O: Combines<T>> Combines<T> for &O {}

impl<T: DeviceType, O: ReduceOp<T>> ReduceOp<T> for &O {
    fn identity(&self) -> T {
        O::identity(self)
    }

    fn combine(&self, a: T, b: T) -> T {
        O::combine(self, a, b)
    }

    fn to_reduce(&self) -> Reduce<T> {
        O::to_reduce(self)
    }
}

/// A reduction operator of your own.
///
/// ```
/// # use syclone::prelude::*;
/// let x = Buffer::from_vec(vec![4u32, 7, 0]);
/// let last_set = Reduce::new(0, kernel!(|a: u32, b: u32| if b == 0 { a } else { b }));
/// syclone::algorithms::inclusive_scan(&Queue::new()?, &x, &x, last_set)?;
/// assert_eq!(x.to_vec()?, [4, 7, 7]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reduce<T> {
    pub(crate) identity: T,
    pub(crate) combine: Kernel<'static, (T, T), T>,
    built_in: Option<data::Reduction>,
}

impl<T: DeviceType> Reduce<T> {
    /// The operator `combine`, such as `kernel!(|a, b| a + b)`, with its identity.
    pub fn new(identity: T, combine: Kernel<'static, (T, T), T>) -> Self {
        Self { identity, combine, built_in: None }
    }

    pub(crate) fn built_in(
        which: data::Reduction,
        identity: T,
        combine: Kernel<'static, (T, T), T>,
    ) -> Self {
        Self { identity, combine, built_in: Some(which) }
    }

    pub(crate) fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.identity.flatten(&mut arguments.scalars);
        arguments.add_closure(&self.combine.closure);
    }

    pub(crate) fn describe(&self) -> Captured {
        let source = KernelSource { built_in: self.built_in, ..self.combine.closure.describe() };
        Captured::Operator(T::data_type(), source)
    }
}

impl<T> Operator for Reduce<T> {}

impl<T> Combines<T> for Reduce<T> {}

impl<T: DeviceType> ReduceOp<T> for Reduce<T> {
    fn identity(&self) -> T {
        self.identity
    }

    fn combine(&self, a: T, b: T) -> T {
        self.combine.call((a, b))
    }

    fn to_reduce(&self) -> Self {
        self.clone()
    }
}

/// A kernel's way into a reduction.
///
/// ```
/// # use syclone::prelude::*;
/// let total = Buffer::<usize>::zeros(1);
/// Queue::new()?.submit(|cgh| {
///     let total = total.reduce(cgh, syclone::ops::Sum);
///     cgh.parallel_for(5, kernel!(|i| total.combine(i)));
/// })?;
/// assert_eq!(total.to_vec()?, [10]);
/// # Ok::<(), syclone::Error>(())
/// ```
pub struct Reducer<'g, T> {
    pub(crate) group: Owner,
    pub(crate) index: u32,
    pub(crate) marker: PhantomData<(&'g (), T)>,
}

impl<T: Element> Reducer<'_, T> {
    /// The reducer of the group's [`Reduction`] at that index.
    ///
    /// # Safety
    /// That reduction is over `T`.
    #[doc(hidden)]
    pub unsafe fn new(group: Owner, index: u32) -> Self {
        Self { group, index, marker: PhantomData }
    }

    /// Folds `value` into the result.
    #[track_caller]
    pub fn combine(&self, value: T) {
        native::machine().combine(self.group, self.index, &value);
    }
}

impl<T> Clone for Reducer<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Reducer<'_, T> {}

impl<T> fmt::Debug for Reducer<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reducer").finish_non_exhaustive()
    }
}

/// What becomes of the value that a reduction's buffer held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OldValue {
    /// The result replaces it.
    Replaced,
    /// It is folded into the result.
    Included,
}

/// One reduction of a command group.
#[derive(Clone)]
pub struct Reduction {
    pub(crate) operator: Arc<dyn ErasedReduce>,
    pub(crate) old: OldValue,
    group: Owner,
    requirement: u32,
}

impl Reduction {
    /// A reduction into the group's requirement at that index.
    ///
    /// # Safety
    /// That requirement is one writable `T`.
    pub unsafe fn new<T: Element>(
        group: Owner,
        requirement: u32,
        op: impl ReduceOp<T>,
        old: OldValue,
    ) -> Self {
        Self { operator: Arc::new(op.to_reduce()), old, group, requirement }
    }

    /// The command group that it belongs to.
    pub fn group(&self) -> Owner {
        self.group
    }

    /// The memory of its result.
    pub(crate) fn key(&self) -> MemoryKey {
        MemoryKey::Requirement(self.group, self.requirement)
    }

    pub(crate) fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.key.push_number(self.old as u32);
        arguments.memories.push(CapturedMemory {
            source: MemorySource::Requirement(self.requirement),
            bytes: self.operator.bytes(),
            key: self.key(),
            starts_unspecified: false,
        });
        self.operator.collect(arguments);
    }

    /// A running total for a native launch.
    pub fn start(&self) -> Box<dyn Any> {
        self.operator.start()
    }

    /// Folds `value` into a running total. Both have the reduction's type.
    pub fn combine(&self, total: &mut dyn Any, value: &dyn Any) {
        self.operator.fold(total, value);
    }

    /// Stores a running total through the thread's [`Machine`](native::Machine).
    pub fn finish(&self, total: &dyn Any) {
        self.operator.finish(
            total,
            Spot { memory: self.key(), offset: 0, location: Location::caller() },
            self.old,
        );
    }
}

/// A [`Reduce`] of any element type.
pub(crate) trait ErasedReduce: Send + Sync {
    fn bytes(&self) -> usize;
    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>);
    fn data_type(&self) -> Type;
    fn describe(&self) -> Captured;
    fn nest(&self) -> Nest;
    fn start(&self) -> Box<dyn Any>;
    fn fold(&self, total: &mut dyn Any, value: &dyn Any);
    fn finish(&self, total: &dyn Any, result: Spot, old: OldValue);
}

const ONE_TYPE: &str = "a reducer has its reduction's type";

impl<T: Element> ErasedReduce for Reduce<T> {
    fn bytes(&self) -> usize {
        size_of::<T>()
    }

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        Reduce::collect(self, arguments);
    }

    fn data_type(&self) -> Type {
        T::data_type()
    }

    fn describe(&self) -> Captured {
        Reduce::describe(self)
    }

    fn nest(&self) -> Nest {
        self.combine.closure.nest()
    }

    fn start(&self) -> Box<dyn Any> {
        Box::new(self.identity)
    }

    fn fold(&self, total: &mut dyn Any, value: &dyn Any) {
        let total = total.downcast_mut().expect(ONE_TYPE);
        *total = self.combine(*total, *value.downcast_ref().expect(ONE_TYPE));
    }

    fn finish(&self, total: &dyn Any, result: Spot, old: OldValue) {
        let mut total = *total.downcast_ref().expect(ONE_TYPE);
        if old == OldValue::Included {
            total = self.combine(result.load(), total);
        }
        result.store(&total, 0..size_of::<T>());
    }
}
