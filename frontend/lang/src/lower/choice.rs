//! One of several memories or places, picked at run time. The IR has no pointers, so each access branches.

use std::rc::Rc;

use super::builder::Scalar;
use super::holder::Holder;
use super::place::Place;
use super::value::{Memory, Value};
use super::{Flow, Lowering};

/// One of several things, picked at run time.
pub(super) struct Choice<T> {
    pub selector: Scalar,
    pub options: Vec<T>,
}

impl<T> Choice<T> {
    pub(super) fn unless_single<R>(mut self, single: fn(T) -> R, several: fn(Self) -> R) -> R {
        if self.options.len() == 1 { single(self.options.remove(0)) } else { several(self) }
    }
}

impl Lowering {
    /// Runs `act` on the option that is picked.
    pub(super) fn for_chosen<T>(
        &mut self,
        choice: &Choice<T>,
        act: &mut dyn FnMut(&mut Self, &T) -> Flow<()>,
    ) -> Flow<()> {
        (0..).zip(&choice.options).try_for_each(|(at, option)| {
            let is_picked = self.ir.is(choice.selector, at);
            self.when(is_picked, &mut |this| act(this, option))
        })
    }

    /// What `act` gives for the option that is picked.
    pub(super) fn with_chosen<T>(
        &mut self,
        choice: &Choice<T>,
        act: &mut dyn FnMut(&mut Self, &T) -> Flow<Value>,
    ) -> Flow<Value> {
        let join = Holder::default();
        self.for_chosen(choice, &mut |this, option| {
            act(this, option).and_then(|value| this.arrive(&join, &value))
        })?;
        self.held(&join)
    }

    /// The extents of the memory that is picked.
    pub(super) fn chosen_shape(&mut self, choice: &Choice<Rc<Memory>>) -> Vec<Scalar> {
        let mut shape = choice.options[0].shape.clone();
        for (at, option) in (0..).zip(&choice.options).skip(1) {
            let is_picked = self.ir.is(choice.selector, at);
            for (extent, own) in shape.iter_mut().zip(&option.shape) {
                *extent = self.ir.select(is_picked, *own, *extent);
            }
        }
        shape
    }

    /// The element of the memory that is picked, after a check of each index.
    pub(super) fn chosen_element(
        &mut self,
        choice: &Choice<Rc<Memory>>,
        index: &[Scalar],
    ) -> Place {
        for (index, len) in index.iter().zip(self.chosen_shape(choice)) {
            self.check_index(*index, len);
        }
        let options = choice.options.iter().map(|memory| self.unchecked_element(memory, index));
        Place::chosen(Choice { selector: choice.selector, options: options.collect() })
    }
}
