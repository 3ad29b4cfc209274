//! Slices: a place with a length that may be known only at run time. Nothing is copied to make one.
//!
//! A whole array that Rust has coerced to a slice stays an array until something cuts it.

use syclone_ir::{BinaryOp, Comparison};

use super::builder::Scalar;
use super::choice::Choice;
use super::iterator::{Iter, each};
use super::locate::{Access, Located};
use super::place::{Contents, Place};
use super::value::{Memory, Value, pointee_type};
use super::{Flow, Lowering, Stop, control, gather};
use crate::data::{Kind, Type};
use crate::kernel::Checks;

#[derive(Clone)]
pub(super) struct Slice {
    /// The element at index zero, which an empty slice does not have.
    pub first: Place,
    pub len: Scalar,
    pub is_mutable: bool,
}

impl Slice {
    pub(super) fn shared(self) -> Self {
        Self { is_mutable: false, ..self }
    }

    /// A reference to a place in it.
    pub(super) fn reference(&self, place: Place) -> Value {
        if self.is_mutable { Value::Exclusive(place) } else { Value::Shared(place) }
    }
}

/// A range of indices.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    start: Scalar,
    end: Option<Scalar>,
    is_inclusive: bool,
}

impl Lowering {
    /// The ends of a value that is a range.
    pub(super) fn bounds(&mut self, range: &Value) -> Flow<Option<Bounds>> {
        if !matches!(range, Value::Iter(_))
            && pointee_type(range).is_none_or(|ty| ty.kind() != Kind::Range)
        {
            return Ok(None);
        }
        let range = self.dereference(range.clone())?;
        Ok(match *each::iterator(self, range)? {
            Iter::Range { start, end, inclusive } => {
                Some(Bounds { start, end, is_inclusive: inclusive })
            }
            _ => None,
        })
    }

    /// A reference to a place in a slice. It is a copy if the place may be given another reference.
    pub(super) fn reference(&mut self, slice: &Slice, place: Place) -> Flow<Value> {
        if !slice.is_mutable && place.contents == Contents::References {
            self.load(&place)
        } else {
            Ok(slice.reference(place))
        }
    }

    pub(super) fn slice_of_array(&mut self, array: &Place, is_mutable: bool) -> Slice {
        Slice { first: array.part(0), len: self.ir.usize(array.ty.len()), is_mutable }
    }

    /// All of one type are in one place, so that a loop does not make a new one each time that it is lowered.
    pub(super) fn empty_slice(&mut self, element: Type) -> Slice {
        let known = self.ir.empty.iter().find(|place| place.ty == element).cloned();
        let first = known.unwrap_or_else(|| {
            let place = self.allocate_uncounted(element).frozen();
            self.ir.empty.push(place.clone());
            place
        });
        Slice { first, len: self.ir.usize(0), is_mutable: true }
    }

    /// A slice, or an array or a reference to one. An array that lies nowhere is copied.
    pub(super) fn slice_of(&mut self, value: &Value) -> Flow<Slice> {
        match value {
            Value::Slice(slice) => Ok(slice.clone()),
            Value::Lent(holder) => match self.followed(Located::Holder(holder.clone()))? {
                Located::Place(array) => self.slice_of(&Value::Exclusive(array)),
                Located::Slice(slice) => Ok(slice),
                other => self.read(other).and_then(|array| self.slice_of(&array)),
            },
            Value::Absent => Err(Stop::Diverged),
            _ if !matches!(pointee_type(value), Some(Type::Array(..))) => {
                self.unsupported("slicing this")
            }
            Value::Exclusive(array) => Ok(self.slice_of_array(array, true)),
            Value::Shared(array) => Ok(self.slice_of_array(array, false)),
            array => self.materialise(array).map(|copy| self.slice_of_array(&copy, false)),
        }
    }

    /// The whole of a memory of one dimension, or else the row at `index`.
    pub(super) fn slice_of_memory(
        &mut self,
        memory: &Value,
        row: Option<Scalar>,
        is_mutable: bool,
    ) -> Flow<Slice> {
        let index = Vec::from_iter(row.into_iter().chain([self.ir.usize(0)]));
        let start = |this: &mut Self, memory: &Memory| {
            let borrow = this.borrow_memory(memory.id, is_mutable)?;
            Ok(this.unchecked_element(memory, &index).through(borrow))
        };
        let (first, shape) = match memory {
            Value::Memory(memory) => (start(self, memory)?, memory.shape.clone()),
            Value::Memories(choice) => {
                // One memory may be several of the options, and is borrowed once.
                let mut options = Vec::<Place>::new();
                for (at, memory) in choice.options.iter().enumerate() {
                    let earlier = choice.options[..at].iter().position(|old| old.id == memory.id);
                    options.push(match earlier {
                        Some(earlier) => options[earlier].clone(),
                        None => start(self, memory)?,
                    });
                }
                let first = Place::chosen(Choice { selector: choice.selector, options });
                (first, self.chosen_shape(choice))
            }
            _ => return self.unsupported("slicing this"),
        };
        row.into_iter().for_each(|row| self.check_index(row, shape[0]));
        Ok(Slice { first, len: shape[shape.len() - 1], is_mutable })
    }

    /// `base[range]`. `is_stored` tells whether the native body takes a mutable slice of a memory.
    pub(super) fn slice(
        &mut self,
        base: Located,
        bounds: Bounds,
        access: Access,
        is_stored: bool,
    ) -> Flow<Slice> {
        let whole = match (base, access) {
            (Located::Value(memory @ (Value::Memory(_) | Value::Memories(_))), _) => {
                self.slice_of_memory(&memory, None, is_stored)?
            }
            (Located::Slice(slice), _) => slice,
            (Located::Place(array), Access::Change) if self.is_in_memory(&array) => {
                return self.refuse_slice_of_element();
            }
            (Located::Place(array), _)
                if !self.is_in_memory(&array) && array.contents != Contents::References =>
            {
                self.slice_of(&Value::Exclusive(array))?
            }
            (base, Access::Change) => {
                self.borrow_mutably(base, None).and_then(|array| self.slice_of(&array))?
            }
            (base, Access::Read) => self.share(base).and_then(|array| self.slice_of(&array))?,
        };
        let (start, len) = self.checked_range(bounds, whole.len);
        self.cut(&whole, start, len)
    }

    pub(super) fn refuse_slice_of_element<T>(&self) -> Flow<T> {
        self.refuse(
            "an array in an element of a memory cannot be sliced as `&mut`: pass `&mut y[i]` to a \
             helper that slices it",
        )
    }

    /// Where a range ends, and whether that is within `len`.
    fn range_end(&mut self, bounds: Bounds, len: Scalar) -> (Scalar, Scalar) {
        let end = bounds.end.unwrap_or(len);
        if bounds.is_inclusive {
            (self.ir.with(BinaryOp::Add, end, 1), self.ir.compare(Comparison::ULt, end, len))
        } else {
            (end, self.ir.compare(Comparison::ULe, end, len))
        }
    }

    /// A range's start and length, after std's checks.
    pub(super) fn checked_range(&mut self, bounds: Bounds, len: Scalar) -> (Scalar, Scalar) {
        let (start, (end, ends_within)) = (bounds.start, self.range_end(bounds, len));
        if self.checks == Checks::ON {
            let starts_within = self.ir.compare(Comparison::ULe, start, len);
            let message = "range start index {} out of range for slice of length {}";
            self.check(starts_within, message, &[start, len]);
            if let Some(written) = bounds.end {
                let message = "range end index {} out of range for slice of length {}";
                self.check(ends_within, message, &[written, len]);
                let is_ordered = self.ir.compare(Comparison::ULe, start, end);
                self.check(is_ordered, "slice index starts at {} but ends at {}", &[start, end]);
            }
        }
        (start, self.ir.binary(BinaryOp::Sub, end, start))
    }

    /// `slice.get(range)`.
    pub(super) fn try_cut(&mut self, slice: &Slice, bounds: Bounds) -> Flow<Value> {
        let (end, ends_within) = self.range_end(bounds, slice.len);
        let is_ordered = self.ir.compare(Comparison::ULe, bounds.start, end);
        let exists = self.ir.and(ends_within, is_ordered);
        let len = self.ir.binary(BinaryOp::Sub, end, bounds.start);
        let part = self.cut_if(exists, slice, bounds.start, len)?;
        self.option(exists, Value::Slice(part))
    }

    /// A part of a slice, with no check.
    pub(super) fn cut(&mut self, slice: &Slice, start: Scalar, len: Scalar) -> Flow<Slice> {
        Ok(Slice { first: self.nth(slice, start)?, len, is_mutable: slice.is_mutable })
    }

    /// As [`Self::cut`]. Unless the part `exists` it is empty, since a pattern looks into a `None` too.
    pub(super) fn cut_if(
        &mut self,
        exists: Scalar,
        slice: &Slice,
        start: Scalar,
        len: Scalar,
    ) -> Flow<Slice> {
        let zero = self.ir.usize(0);
        let len = self.ir.select(exists, len, zero);
        self.cut(slice, start, len)
    }

    /// An element, with no check.
    pub(super) fn nth(&mut self, slice: &Slice, index: Scalar) -> Flow<Place> {
        self.advance(&slice.first, index, self.ir.known(slice.len))
    }

    pub(super) fn checked_nth(&mut self, slice: &Slice, index: Scalar) -> Flow<Place> {
        self.check_index(index, slice.len);
        self.nth(slice, index)
    }

    /// A copy of an element if it `exists`, and otherwise zeros.
    pub(super) fn nth_if(&mut self, exists: Scalar, slice: &Slice, index: Scalar) -> Flow<Value> {
        control::either(self, exists, &mut |this, exists| match exists {
            true => this.nth(slice, index).and_then(|element| this.load(&element)),
            false => Ok(this.zeros(&slice.first.ty)),
        })
    }

    /// References to the elements of a short slice whose length is a constant.
    pub(super) fn slice_parts(&mut self, slice: &Slice) -> Flow<Vec<Value>> {
        let Some(len) = self.ir.known(slice.len).filter(|&len| len <= 1 << 10) else {
            return self.refuse(
                "this needs a slice whose length is a constant: one of any other length cannot be \
                 printed or stored",
            );
        };
        gather((0..len as usize).map(|at| {
            let index = self.ir.usize(at);
            self.nth(slice, index).map(|element| slice.reference(element))
        }))
    }
}
