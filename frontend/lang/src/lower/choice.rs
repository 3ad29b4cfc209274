//! Where the values of several paths meet.
//!
//! Data meets in variables. The IR has no pointers, so a choice of memories or of `&mut`s is a list
//! of the options and a number, and each access branches on that number.

use std::rc::Rc;

use super::builder::Scalar;
use super::place::Place;
use super::slice::Slice;
use super::value::{Memory, Value, pointee_type};
use super::{Flow, Lowering, gather};
use crate::data::{Primitive, Type};

/// One of several things, picked at run time.
pub(super) struct Choice<T> {
    pub selector: Scalar,
    pub options: Vec<T>,
}

/// What has arrived so far.
#[derive(Default)]
pub(super) enum Join {
    #[default]
    Empty,
    Data(Place),
    /// A copy, and a selector that is zero, in case slices of other lengths follow.
    Array(Place, Place),
    /// A tuple that is not all data.
    Tuple(Vec<Join>),
    /// The selector, and the options.
    Memories(Place, Vec<Rc<Memory>>),
    /// The selector, and each option with the variables that keep its indices past their block.
    Places(Place, Vec<Kept>),
    /// As `Places`, with each option's first element and its length. `true` while all are mutable.
    Slices(Place, Vec<(Kept, Length)>, bool),
}

type Kept = (Place, Vec<Place>);

pub(super) enum Length {
    Known(usize),
    Kept(Place),
}

impl Join {
    /// Turns a join of arrays into one of slices, unless `value` is one more array of their length.
    fn admit_slices(&mut self, value: &Value) {
        let differs = |ty: &Type| {
            matches!(ty, Type::Array(..))
                && pointee_type(value).is_none_or(|new| new.len() != ty.len())
        };
        let whole = |(array, kept): Kept| ((array.part(0), kept), Length::Known(array.ty.len()));
        *self = match std::mem::take(self) {
            Self::Array(copy, selector) if differs(&copy.ty) => {
                Self::Slices(selector, vec![whole((copy, Vec::new()))], false)
            }
            Self::Places(selector, options) if differs(&options[0].0.ty) => {
                Self::Slices(selector, options.into_iter().map(whole).collect(), true)
            }
            other => other,
        };
    }
}

impl Lowering {
    pub(super) fn arrive(&mut self, join: &mut Join, value: &Value) -> Flow<()> {
        join.admit_slices(value);
        if let Join::Empty = join {
            let selector = Type::Primitive(Primitive::U32);
            *join = match value {
                Value::Memory(_) | Value::Memories(_) => {
                    Join::Memories(self.allocate(selector)?, Vec::new())
                }
                Value::Exclusive(_) => Join::Places(self.allocate(selector)?, Vec::new()),
                Value::Tuple(parts) if value.data_type().is_none() => {
                    Join::Tuple(parts.iter().map(|_| Join::Empty).collect())
                }
                Value::Slice(_) => Join::Slices(self.allocate(selector)?, Vec::new(), true),
                _ => match self.type_of(value)? {
                    ty @ Type::Array(..) => {
                        Join::Array(self.allocate(ty)?, self.allocate(selector)?)
                    }
                    ty => Join::Data(self.allocate(ty)?),
                },
            };
        }
        match (join, value) {
            (Join::Data(place), _) => self.store(place, value),
            (Join::Array(copy, selector), _) => {
                let zero = self.ir.bits(Primitive::U32, 0);
                self.store(copy, value).and_then(|()| self.store(selector, &zero.into()))
            }
            (Join::Slices(selector, options, are_mutable), _) => {
                let slice = self.slice_of(value)?;
                let len = match self.ir.known(slice.len) {
                    Some(len) => Length::Known(len as usize),
                    None => Length::Kept(self.materialise(&slice.len.into())?),
                };
                let number = self.ir.bits(Primitive::U32, options.len() as u64);
                options.push((self.keep(&slice.first)?, len));
                *are_mutable &= slice.is_mutable;
                self.store(selector, &number.into())
            }
            (Join::Tuple(joins), Value::Tuple(parts)) => {
                joins.iter_mut().zip(parts).try_for_each(|(join, part)| self.arrive(join, part))
            }
            (Join::Memories(selector, options), Value::Memory(memory)) => {
                let number = self.ir.bits(Primitive::U32, options.len() as u64);
                options.push(Rc::clone(memory));
                self.store(selector, &number.into())
            }
            (Join::Memories(selector, options), Value::Memories(choice)) => {
                let number =
                    self.ir.with(syclone_ir::BinaryOp::Add, choice.selector, options.len() as i64);
                options.extend(choice.options.iter().cloned());
                self.store(selector, &number.into())
            }
            (Join::Places(selector, options), Value::Exclusive(place)) => {
                let number = self.ir.bits(Primitive::U32, options.len() as u64);
                options.push(self.keep(place)?);
                self.store(selector, &number.into())
            }
            // The `&mut`s have been coerced to `&`.
            (join @ Join::Places(..), _) if value.data_type().is_some() => {
                let copy = self.materialise(value)?;
                self.arrive(join, &Value::Exclusive(copy))
            }
            _ => self.unsupported("choosing between these values"),
        }
    }

    fn keep(&mut self, place: &Place) -> Flow<Kept> {
        let mut kept = Vec::new();
        place.map_indices(&mut |index| {
            kept.push(self.materialise(&index.into())?);
            Ok(index)
        })?;
        Ok((place.clone(), kept))
    }

    fn restore(&mut self, (place, kept): &Kept) -> Flow<Place> {
        let mut kept = kept.iter();
        place.map_indices(&mut |_| self.scalar_at(kept.next().expect("each was kept")))
    }

    pub(super) fn joined(&mut self, join: &Join) -> Flow<Value> {
        match join {
            Join::Empty => Ok(Value::UNIT),
            Join::Data(place) | Join::Array(place, _) => self.load(place),
            Join::Tuple(joins) => {
                gather(joins.iter().map(|join| self.joined(join))).map(Value::Tuple)
            }
            Join::Memories(selector, options) => {
                let (selector, options) = (self.scalar_at(selector)?, options.clone());
                Ok(Value::Memories(Rc::new(Choice { selector, options })))
            }
            Join::Places(selector, options) => {
                let options = gather(options.iter().map(|option| self.restore(option)))?;
                let selector = self.scalar_at(selector)?;
                Ok(Value::Exclusive(Place::chosen(Choice { selector, options })))
            }
            Join::Slices(selector, options, is_mutable) => {
                let (selector, mut len) = (self.scalar_at(selector)?, self.ir.usize(0));
                for (at, (_, own)) in (0..).zip(options) {
                    let own = match own {
                        Length::Known(own) => self.ir.usize(*own),
                        Length::Kept(own) => self.scalar_at(own)?,
                    };
                    let is_picked = self.ir.is(selector, at);
                    len = self.ir.select(is_picked, own, len);
                }
                let mut options = gather(options.iter().map(|(first, _)| self.restore(first)))?;
                let first = match options.len() {
                    1 => options.remove(0),
                    _ => Place::chosen(Choice { selector, options }),
                };
                Ok(Value::Slice(Slice { first, len, is_mutable: *is_mutable }))
            }
        }
    }

    /// What `act` gives for the option that is picked.
    pub(super) fn with_chosen<T>(
        &mut self,
        choice: &Choice<T>,
        act: &mut dyn FnMut(&mut Self, &T) -> Flow<Value>,
    ) -> Flow<Value> {
        let mut join = Join::default();
        for (at, option) in (0..).zip(&choice.options) {
            let is_picked = self.ir.is(choice.selector, at);
            self.when(is_picked, &mut |this| {
                let value = act(this, option)?;
                this.arrive(&mut join, &value)
            })?;
        }
        self.joined(&join)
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
