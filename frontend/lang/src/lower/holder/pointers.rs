//! A stored reference, slice or memory: a list of what it may point to, and numbers that tell which and where.

use std::rc::Rc;

use super::Holder;
use crate::data::{Primitive, Type};
use crate::lower::blocks::Time;
use crate::lower::builder::Scalar;
use crate::lower::choice::Choice;
use crate::lower::place::Place;
use crate::lower::slice::Slice;
use crate::lower::value::{Memory, Value};
use crate::lower::{Flow, Lowering, gather};

#[derive(Clone)]
pub(in crate::lower) struct Pointers {
    /// The position in `targets`.
    selector: Place,
    targets: Vec<Target>,
    extent: Extent,
    /// Whether each has been a `&mut`.
    is_mutable: bool,
}

#[derive(Clone)]
enum Target {
    /// A place, and the variables that keep its indices. Of an array or a slice, it is the first element.
    Place(Place, Vec<Place>, Length),
    Holder(Holder),
    Memory(Rc<Memory>),
}

#[derive(Clone)]
enum Length {
    Known(u64),
    Kept(Place),
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Unknown,
    Single,
    Array(usize),
    Slice,
}

impl Pointers {
    pub(super) fn new(cx: &mut Lowering) -> Flow<Self> {
        let selector = cx.allocate(Type::Primitive(Primitive::U32))?;
        Ok(Self { selector, targets: Vec::new(), extent: Extent::Unknown, is_mutable: true })
    }

    /// What a holder becomes whose copy of an array turns out to stand for a slice.
    pub(super) fn to_copy(copy: &Place, selector: Place) -> Self {
        let target =
            Target::Place(copy.part(0).frozen(), Vec::new(), Length::Known(copy.ty.len() as u64));
        Self { selector, targets: vec![target], extent: Extent::Slice, is_mutable: false }
    }

    pub(super) fn depth(&self) -> usize {
        let depth = |target: &Target| match target {
            Target::Memory(_) => 0,
            Target::Holder(holder) if self.is_mutable => 1 + holder.depth(),
            _ => 1,
        };
        self.targets.iter().map(depth).max().unwrap_or(0)
    }

    pub(super) fn pointee_type(&self) -> Option<Type> {
        match (self.targets.first()?, self.extent) {
            (Target::Holder(holder), _) => holder.pointee_type(),
            (Target::Place(place, ..), Extent::Single) => Some(place.ty.clone()),
            (Target::Place(first, ..), Extent::Array(len)) => Some(first.as_array(len).ty),
            _ => None,
        }
    }

    /// Stores a value, and tells whether that changed the shape. `born` is absent for a join.
    pub(super) fn point(
        &mut self,
        cx: &mut Lowering,
        value: &Value,
        born: Option<Time>,
    ) -> Flow<bool> {
        let before = (self.targets.len(), self.extent, self.is_mutable);
        match value {
            Value::Memory(memory) => self.point_to_memory(cx, memory)?,
            Value::Memories(choice) => {
                cx.for_chosen(choice, &mut |cx, memory| self.point_to_memory(cx, memory))?
            }
            Value::Lent(holder) => {
                cx.check_age(
                    holder.state.born.is_some_and(|own| cx.is_from_later_loop(born, own)),
                )?;
                let is_it = |target: &Target| matches!(target, Target::Holder(own) if Rc::ptr_eq(&own.state, &holder.state));
                let at = self.targets.iter().position(is_it);
                self.select(cx, at, || Target::Holder(holder.clone()))?;
            }
            Value::Slice(slice) => {
                (self.extent, self.is_mutable) =
                    (Extent::Slice, self.is_mutable && slice.is_mutable);
                self.point_to_place(cx, &slice.first, slice.len, born)?;
            }
            Value::Exclusive(place) => self.point_to_whole(cx, place, born)?,
            // The `&mut`s have been coerced to `&`.
            _ => {
                let place = if let Value::Shared(place) = value {
                    place.clone()
                } else {
                    cx.materialise(value)?
                };
                self.is_mutable = false;
                self.point_to_whole(cx, &place, born)?;
            }
        }
        Ok(before != (self.targets.len(), self.extent, self.is_mutable))
    }

    fn point_to_memory(&mut self, cx: &mut Lowering, memory: &Rc<Memory>) -> Flow<()> {
        let is_it =
            |target: &Target| matches!(target, Target::Memory(own) if Rc::ptr_eq(own, memory));
        self.select(cx, self.targets.iter().position(is_it), || Target::Memory(Rc::clone(memory)))
    }

    fn point_to_whole(&mut self, cx: &mut Lowering, place: &Place, born: Option<Time>) -> Flow<()> {
        let (first, len, extent) = match place.ty {
            Type::Array(_, len) => (place.part(0), len, Extent::Array(len)),
            _ => (place.clone(), 1, Extent::Single),
        };
        self.extent = if self.extent == Extent::Unknown || self.extent == extent {
            extent
        } else {
            Extent::Slice
        };
        let len = cx.ir.usize(len);
        self.point_to_place(cx, &first, len, born)
    }

    fn point_to_place(
        &mut self,
        cx: &mut Lowering,
        place: &Place,
        len: Scalar,
        born: Option<Time>,
    ) -> Flow<()> {
        if born.is_none() {
            // A join has one target for each path, as exact as it can be.
            let (mut kept, length) = (Vec::new(), cx.ir.known(len).map(Length::Known));
            place.map_indices(&mut |index| {
                cx.materialise(&index.into()).map(|own| kept.push(own)).map(|()| index)
            })?;
            let length =
                length.map_or_else(|| cx.materialise(&len.into()).map(Length::Kept), Ok)?;
            return self.select(cx, None, || Target::Place(place.clone(), kept, length));
        }
        if let Some(choice) = place.choice() {
            return cx
                .for_chosen(choice, &mut |cx, option| self.point_to_place(cx, option, len, born));
        }
        cx.check_age(cx.lies_in_later_loop(born, place))?;
        for at in 0..self.targets.len() {
            if let Target::Place(form, kept, Length::Kept(length)) = self.targets[at].clone()
                && let Some(indices) = cx.indices_in(&form, place)
            {
                kept.iter()
                    .zip(indices)
                    .try_for_each(|(own, index)| cx.store(own, &index.into()))?;
                cx.store(&length, &len.into())?;
                return self.select(cx, Some(at), || unreachable!("it is there"));
            }
        }
        let zero = cx.ir.usize(0);
        let general =
            place.general_form(zero).and_then(|form| Some((cx.indices_in(&form, place)?, form)));
        let (indices, form) = general.unwrap_or_else(|| (place.indices(), place.clone()));
        let kept = gather(indices.into_iter().map(|index| cx.materialise(&index.into())))?;
        let length = Length::Kept(cx.materialise(&len.into())?);
        self.select(cx, None, || Target::Place(form, kept, length))
    }

    /// Picks the target at that position, or else a new one.
    fn select(
        &mut self,
        cx: &mut Lowering,
        at: Option<usize>,
        new: impl FnOnce() -> Target,
    ) -> Flow<()> {
        let at = at.unwrap_or_else(|| {
            self.targets.push(new());
            self.targets.len() - 1
        });
        let number = cx.ir.bits(Primitive::U32, at as u64);
        cx.store(&self.selector, &number.into())
    }

    pub(super) fn get(&self, cx: &mut Lowering) -> Flow<Value> {
        let selector = cx.scalar_at(&self.selector)?;
        let (mut memories, mut places, mut holders, mut len) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        for (at, target) in (0..).zip(&self.targets) {
            match target {
                Target::Memory(memory) => memories.push(Rc::clone(memory)),
                Target::Holder(holder) => holders.push(holder.clone()),
                Target::Place(form, kept, length) => {
                    let mut kept = kept.iter();
                    let mut place = form.map_indices(&mut |_| {
                        cx.scalar_at(kept.next().expect("each index is kept"))
                    })?;
                    if let Extent::Array(len) = self.extent {
                        place = place.as_array(len);
                    }
                    let own = match length {
                        Length::Known(own) => cx.ir.usize(*own as usize),
                        Length::Kept(own) => cx.scalar_at(own)?,
                    };
                    let is_picked = cx.ir.is(selector, at);
                    len = Some(len.map_or(own, |earlier| cx.ir.select(is_picked, own, earlier)));
                    holders.push(Holder::alias(place.clone()));
                    places.push(place);
                }
            }
        }
        if !memories.is_empty() {
            let choice = Choice { selector, options: memories };
            return Ok(
                choice.unless_single(Value::Memory, |choice| Value::Memories(Rc::new(choice)))
            );
        }
        let Some(len) = len.filter(|_| places.len() == holders.len()) else {
            if self.extent == Extent::Slice {
                return cx.unsupported("choosing between a slice and this");
            }
            let holder =
                Choice { selector, options: holders }.unless_single(|only| only, Holder::chosen);
            return if self.is_mutable { Ok(Value::Lent(holder)) } else { cx.held(&holder) };
        };
        let place = Choice { selector, options: places }.unless_single(|only| only, Place::chosen);
        Ok(match self.extent {
            Extent::Slice => Value::Slice(Slice { first: place, len, is_mutable: self.is_mutable }),
            _ if self.is_mutable => Value::Exclusive(place),
            _ => Value::Shared(place),
        })
    }
}

impl Lowering {
    /// What a loop's round makes has one storage for all rounds, so a variable outside must not point to it.
    fn check_age(&self, is_too_young: bool) -> Flow<()> {
        if is_too_young {
            return self.refuse(
                "a variable from outside this loop cannot keep a reference to what is made or copied inside \
                 it: keep an index, or declare the variable in the loop",
            );
        }
        Ok(())
    }
}
