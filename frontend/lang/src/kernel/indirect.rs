//! Captured data that may be a large table, and so never passes through the stack.
//!
//! That is whatever a kernel names with a capital letter or through a reference. A constant or a
//! `static` is not even copied, until a native body needs it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::Arguments;
use super::capture::{Captured, Held, Methods};
use crate::data::{Flat, duplicate_on_heap};

/// Shows a constant to a visitor. It cannot return a reference: one to a field of a constant that has
/// a destructor would dangle.
pub(super) type Show<T> = fn(&mut dyn FnMut(&T));

/// Data that the body reaches through a reference. With `IS_REFERENCE`, the user's name is one too.
pub struct Indirect<T: 'static, const IS_REFERENCE: bool> {
    contents: Contents<T>,
    methods: &'static Methods<T>,
}

enum Contents<T: 'static> {
    /// One element. A slice can be boxed from a reference.
    Variable(Box<[T]>),
    Constant(Show<T>, OnceLock<&'static T>),
}

impl<T: Flat, const IS_REFERENCE: bool> Indirect<T, IS_REFERENCE> {
    pub(super) fn variable(value: &T) -> Self {
        let contents = Contents::Variable(duplicate_on_heap(value));
        Self { contents, methods: Methods::of() }
    }

    pub(super) fn constant(show: Show<T>) -> Self {
        Self { contents: Contents::Constant(show, OnceLock::new()), methods: Methods::of() }
    }
}

impl<T, const IS_REFERENCE: bool> Indirect<T, IS_REFERENCE> {
    fn get(&self) -> &T {
        match &self.contents {
            Contents::Variable(value) => &value[0],
            Contents::Constant(show, copy) => copy.get_or_init(|| (self.methods.intern)(*show)),
        }
    }
}

impl<T> Indirect<T, false> {
    pub fn lend(&self) -> &T {
        self.get()
    }
}

impl<T> Indirect<T, true> {
    pub fn open(&self) -> &T {
        self.get()
    }

    pub fn lend(&self) -> impl Deref<Target = &T> {
        Box::new(self.open())
    }
}

/// The process's one copy of a constant.
pub(super) fn intern<T: Flat>(show: Show<T>) -> &'static T {
    type Copies = BTreeMap<(usize, TypeId), &'static (dyn Any + Sync)>;
    static COPIES: Mutex<Copies> = Mutex::new(BTreeMap::new());

    let key = (show as usize, TypeId::of::<T>());
    let copies = || COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    let mut copy = copies().get(&key).copied();
    if copy.is_none() {
        // With no lock held, since reaching a field may run a user's `Deref`.
        show(&mut |value| {
            let leak = || &Box::leak(duplicate_on_heap(value))[0] as _;
            copy = Some(*copies().entry(key).or_insert_with(leak));
        });
    }
    let copy: &dyn Any = copy.expect("a constant is shown once");
    copy.downcast_ref().expect("the key holds the type")
}

impl<T: Send + Sync, const IS_REFERENCE: bool> Held for Indirect<T, IS_REFERENCE> {
    type Holding = super::Owns;

    fn collect(&self, arguments: &mut Arguments<'_>) {
        if let Contents::Variable(value) = &self.contents {
            (self.methods.flatten)(&value[0], &mut arguments.scalars);
        }
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        let ty = (self.methods.data_type)();
        let Contents::Constant(show, _) = &self.contents else {
            return captures.push(Captured::Value(ty));
        };
        let mut words = crate::data::Words::new();
        show(&mut |value| (self.methods.flatten)(value, &mut words));
        captures.push(Captured::Constant(ty, words));
    }
}
