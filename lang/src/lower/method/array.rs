//! The methods of arrays.

use std::rc::Rc;
use std::sync::Arc;

use syclone_ir::{BinaryOp, Comparison};
use syclone_syntax::BinaryOp as Op;

use super::Iter;
use crate::data::Type;
use crate::lower::place::{MAX_LOOSE, Place};
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering, Stop};

/// Short arrays of short arrays are made by a loop, once they hold more primitives than this.
const MAX_UNROLLED: usize = 256;

impl Lowering {
    /// Where an array lies, which may be a new copy.
    pub(super) fn array_place(&mut self, array: &Value) -> Flow<Place> {
        match array {
            Value::Shared(place) | Value::Exclusive(place) => Ok(place.clone()),
            other => self.materialise(other),
        }
    }

    pub(super) fn swap(&mut self, a: &Place, b: &Place) -> Flow<()> {
        let (first, second) = (self.load(a)?, self.load(b)?);
        self.store(a, &second)?;
        self.store(b, &first)
    }

    /// The array of `element(0)`, `element(1)` and so on.
    pub(super) fn generate(
        &mut self,
        len: usize,
        element: &mut dyn FnMut(&mut Self, Scalar) -> Flow<Value>,
    ) -> Flow<Value> {
        if len == 0 {
            // Only its code tells the type of an element, so that is made and thrown away.
            let (_, ty) = self.nested(&mut |this| {
                let index = this.usize(0);
                element(this, index).and_then(|value| this.type_of(&value))
            })?;
            return ty
                .map_or_else(|| self.array(Vec::new()), |ty| Ok(Value::array_of(ty, Vec::new())));
        }
        if len > MAX_LOOSE {
            return self.generate_from(0, len, element).map(Value::Shared);
        }
        let zero = self.usize(0);
        let first = element(self, zero)?;
        let ty = self.type_of(&first)?;
        if len > 1 && ty.has_array() && ty.leaves() * len > MAX_UNROLLED {
            let array = self.generate_from(1, len, element)?;
            return self.store(&array.part(0), &first).map(|()| Value::Shared(array));
        }
        let mut elements = vec![first];
        for at in 1..len {
            let index = self.usize(at);
            elements.push(element(self, index)?);
        }
        self.array(elements)
    }

    /// A new array, which a loop fills from `start` on.
    fn generate_from(
        &mut self,
        start: usize,
        len: usize,
        element: &mut dyn FnMut(&mut Self, Scalar) -> Flow<Value>,
    ) -> Flow<Place> {
        let (count, mut array) = (self.usize(len - start), None);
        self.repeat(count, &mut |this, index| {
            let index = this.with(BinaryOp::Add, index, start as i64);
            let value = element(this, index)?;
            let array =
                array.insert(this.allocate(Type::Array(Arc::new(this.type_of(&value)?), len))?);
            let place = this.element(array, index)?;
            this.store(&place, &value)
        })?;
        array.ok_or(Stop::Diverged)
    }

    /// An insertion sort, which is stable and has no index that depends on the data.
    fn sort(&mut self, array: &Place, name: &str, function: Option<&Value>) -> Flow<()> {
        let len = self.usize(array.ty.len());
        self.repeat(len, &mut |this, sorted| {
            this.repeat(sorted, &mut |this, step| {
                let right = this.binary(BinaryOp::Sub, sorted, step);
                let left = this.with(BinaryOp::Sub, right, 1);
                let (left, right) = (this.element(array, left)?, this.element(array, right)?);
                let (a, b) = (this.load(&left)?, this.load(&right)?);
                let swaps = match function {
                    Some(key) if name.ends_with("by_key") => {
                        let (b, a) =
                            (this.apply(key, vec![b.clone()])?, this.apply(key, vec![a.clone()])?);
                        this.arithmetic(Op::Lt, &b, &a).and_then(|less| this.scalar(&less))?
                    }
                    Some(compare) => {
                        let order = this.apply(compare, vec![b.clone(), a.clone()])?;
                        this.ordering_is(Op::Lt, &order)?
                    }
                    None => this.arithmetic(Op::Lt, &b, &a).and_then(|less| this.scalar(&less))?,
                };
                let (low, high) = (this.choose(swaps, &b, &a)?, this.choose(swaps, &a, &b)?);
                this.store(&left, &low).and_then(|()| this.store(&right, &high))
            })
        })
    }

    pub(super) fn array_method(
        &mut self,
        receiver: &Value,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        let len = pointee_type(receiver).map_or(0, |ty| ty.len());
        match name {
            "len" => return Ok(self.usize(len).into()),
            "is_empty" => return Ok(self.bool(len == 0).into()),
            "into_iter" => return self.iterator(receiver.clone()).map(Value::Iter),
            _ => {}
        }
        let array = self.array_place(receiver)?;
        match (name, rest) {
            ("iter_mut", _) if self.is_in_memory(&array) => {
                return self.iterate_element(array).map(|iter| Value::Iter(Rc::new(iter)));
            }
            ("iter" | "iter_mut", _) => {
                return Ok(Value::Iter(Rc::new(Iter::Elements {
                    array,
                    mutable: name == "iter_mut",
                })));
            }
            ("map", [map]) => {
                // The closure may change the original.
                let copy = self.materialise(&Value::Shared(array))?;
                return self.generate(len, &mut |this, index| {
                    let element =
                        this.element(&copy, index).and_then(|element| this.load(&element))?;
                    this.apply(map, vec![element])
                });
            }
            ("get" | "first" | "last", _) if let Type::Array(element, 0) = &array.ty => {
                return Ok(self.zeros(&Type::option(Type::clone(element))));
            }
            ("get", [index]) => {
                let (index, count, zero) = (self.scalar(index)?, self.usize(len), self.usize(0));
                let exists = self.compare(Comparison::ULt, index, count);
                let index = self.select(exists, index, zero);
                let element =
                    self.element(&array, index).and_then(|element| self.load(&element))?;
                return self.option(exists, element);
            }
            ("first" | "last", _) => {
                let element = self.load(&array.part(if name == "first" { 0 } else { len - 1 }))?;
                let exists = self.bool(true);
                return self.option(exists, element);
            }
            ("contains", [wanted]) if matches!(pointee_type(wanted), Some(Type::Primitive(_))) => {
                let items = Iter::Elements { array, mutable: false };
                return self
                    .search(&items, &mut |this, item| this.equal(&item, wanted, None))
                    .map(Value::from);
            }
            ("copy_from_slice", [source]) => {
                if pointee_type(source).is_none_or(|source| source.len() != len) {
                    return self.refuse("`copy_from_slice` needs two arrays of one length");
                }
                self.store(&array, source)?;
            }
            _ if name.starts_with("sort") => self.sort(&array, name, rest.first())?,
            ("fill", [value]) => {
                self.each_element(&array, &mut |this, element, _| this.store(element, value))?
            }
            ("swap", [a, b]) => {
                let (a, b) = (self.scalar(a)?, self.scalar(b)?);
                let (a, b) = (self.checked_element(&array, a)?, self.checked_element(&array, b)?);
                self.swap(&a, &b)?;
            }
            ("reverse", _) => {
                let (half, last) = (self.usize(len / 2), self.usize(len.saturating_sub(1)));
                self.repeat(half, &mut |this, index| {
                    let mirrored = this.binary(BinaryOp::Sub, last, index);
                    let (a, b) = (this.element(&array, index)?, this.element(&array, mirrored)?);
                    this.swap(&a, &b)
                })?;
            }
            _ => return self.no_method(name),
        }
        Ok(Value::UNIT)
    }
}
