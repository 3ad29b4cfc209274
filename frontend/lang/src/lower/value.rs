//! What an expression stands for while it is lowered.
//!
//! Nothing has interior mutability, so a shared reference and the data behind it are
//! interchangeable: `&x` may be a copy, and a large array may be a reference to a private copy.
//! A `&mut` is the place itself. [`coerce`](super::coerce) keeps the two apart where Rust converts them.

use std::iter::zip;
use std::rc::Rc;
use std::sync::Arc;

use syclone_ir::{self as ir, Team};

use super::builder::Scalar;
use super::callee::Callee;
use super::choice::Choice;
use super::closure::Closure;
use super::frame::KernelValue;
use super::holder::Holder;
use super::iterator::Iter;
use super::place::{MAX_LOOSE, Place};
use super::slice::Slice;
use super::{Flow, Lowering, Stop, control, gather};
use crate::data::{Field, Form, Primitive, Type};

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Scalar),
    /// Its parts need not be data.
    Tuple(Vec<Value>),
    /// The fields of a struct, the elements of an array, or the tag and variants of an enum.
    Compound(Type, Vec<Value>),
    /// Data that does not change while this value lives.
    Shared(Place),
    /// A `&mut` to data.
    Exclusive(Place),
    /// A `&mut` to anything else.
    Lent(Holder),
    /// A field of a variant that the value never is, in code that therefore never runs.
    Absent,
    /// A `&[T]` or a `&mut [T]`.
    Slice(Slice),
    Memory(Rc<Memory>),
    Memories(Rc<Choice<Rc<Memory>>>),

    /// An `NdItem`.
    Item,
    /// A work-group or a sub-group.
    Team(Team),
    Reducer(usize),
    /// A `Reduce`: its identity and its kernel.
    Operator(Rc<(Value, Rc<KernelValue>)>),
    Kernel(Rc<KernelValue>),
    Closure(Rc<Closure>),
    /// A function that is named by its path.
    Function(Rc<Callee>),
    Iter(Rc<Iter>),
    /// The message of `expect`.
    Text(&'static str),
}

/// An accessor, or local memory.
pub(super) struct Memory {
    pub id: ir::MemoryId,
    pub element: Type,
    /// Empty for our own scratch memory, which has one dimension and needs no checks.
    pub shape: Vec<Scalar>,
    /// All but the last.
    pub pitches: Vec<Scalar>,
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl Value {
    pub(super) const UNIT: Self = Self::Tuple(Vec::new());

    /// Its type, if it is data that can be stored.
    pub(super) fn data_type(&self) -> Option<Type> {
        match self {
            Self::Scalar(scalar) => Some(Type::Primitive(scalar.ty)),
            Self::Tuple(parts) => {
                let mut types = Vec::new();
                for part in parts {
                    types.push(part.data_type()?);
                }
                Some(Type::tuple(types))
            }
            Self::Compound(ty, _) => (!ty.is_open()).then(|| ty.clone()),
            Self::Shared(place) => Some(place.ty.clone()),
            _ => None,
        }
    }

    /// Whether each slice in it has the length that `ty` gives.
    pub(super) fn has_lengths_of(&self, ty: &Type) -> bool {
        match self {
            Self::Tuple(parts) | Self::Compound(_, parts) => {
                parts.len() == ty.part_count()
                    && zip(parts, ty.parts()).all(|(part, ty)| part.has_lengths_of(ty))
            }
            Self::Shared(place) | Self::Exclusive(place) => place.ty.has_lengths_of(ty),
            _ => ty.part_count() == 0,
        }
    }

    /// A struct or an enum like `ty`, whose parts have the types of these values.
    pub(super) fn compound(ty: &Type, parts: Vec<Self>) -> Self {
        let type_of = |(field, part): (&Field, &Self)| match part {
            Self::Compound(ty, _) => ty.clone(),
            // A pointer stands for this reference, and not a copy.
            Self::Shared(place)
                if place.ty.is_large() && field.form.is_some_and(Form::is_reference) =>
            {
                Type::Open
            }
            _ => part.data_type().unwrap_or(Type::Open),
        };
        Self::Compound(ty.with_parts(zip(ty.fields(), &parts).map(type_of).collect()), parts)
    }

    pub(super) fn is_mutable_reference(&self) -> bool {
        matches!(self, Self::Exclusive(_) | Self::Lent(_))
    }

    pub(super) fn array_of(element: Type, elements: Vec<Self>) -> Self {
        Self::Compound(Type::Array(Arc::new(element), elements.len()), elements)
    }

    pub(super) fn usizes(elements: impl IntoIterator<Item = Scalar>) -> Self {
        Self::array_of(
            Type::Primitive(Primitive::USIZE),
            elements.into_iter().map(Self::Scalar).collect(),
        )
    }
}

impl Type {
    /// The types of the fields or elements.
    pub(super) fn parts(&self) -> Vec<&Type> {
        match self {
            Self::Array(element, len) => vec![element; *len],
            _ => self.fields().iter().map(|field| &field.ty).collect(),
        }
    }

    pub(super) fn part_count(&self) -> usize {
        if let Self::Array(_, len) = self { *len } else { self.fields().len() }
    }

    /// The number of its primitives, where an array's element counts as one even if it has none.
    pub(super) fn cells(&self) -> usize {
        match self {
            Self::Primitive(_) => 1,
            Self::Array(element, len) => element.cells().max(1).saturating_mul(*len),
            _ => self.fields().iter().fold(0, |sum, field| field.ty.cells().saturating_add(sum)),
        }
    }

    /// Whether it is copied by loops, and never held in IR values.
    pub(super) fn is_large(&self) -> bool {
        self.has_array() && self.cells() > MAX_LOOSE
    }

    /// Whether two types that are one in Rust stand for slices of the same lengths.
    fn has_lengths_of(&self, other: &Self) -> bool {
        self.part_count() == other.part_count()
            && match (self, other) {
                (Self::Array(own, len), Self::Array(other, _)) => {
                    *len == 0 || own.has_lengths_of(other)
                }
                _ => zip(self.fields(), other.fields()).all(|(a, b)| a.ty.has_lengths_of(&b.ty)),
            }
    }

    pub(super) fn field_index(&self, name: &str) -> Option<usize> {
        self.fields().iter().position(|field| field.name == name)
    }

    /// The tag of the variant with that name.
    pub(super) fn variant_index(&self, name: &str) -> Option<usize> {
        self.fields().get(1..)?.iter().position(|field| field.name == name)
    }
}

impl Lowering {
    pub(super) fn type_of(&self, value: &Value) -> Flow<Type> {
        match value.data_type() {
            Some(ty) => Ok(ty),
            None if matches!(value, Value::Absent) => Err(Stop::Diverged),
            None => self.refuse(
                "this needs plain data, and not a `&mut`, a part of a slice, a memory, a closure or an iterator: \
                 keep an index instead, or use each where it is made",
            ),
        }
    }

    /// Builds a value from its primitives, in order.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        leaf: &mut dyn FnMut(&mut Self, Primitive) -> Scalar,
    ) -> Value {
        match ty {
            Type::Primitive(primitive) => leaf(self, *primitive).into(),
            Type::Open => Value::Absent,
            _ => Value::Compound(
                ty.clone(),
                ty.parts().into_iter().map(|part| self.assemble(part, leaf)).collect(),
            ),
        }
    }

    pub(super) fn zeros(&mut self, ty: &Type) -> Value {
        self.assemble(ty, &mut |this, primitive| this.ir.bits(primitive, 0))
    }

    /// The number behind any references.
    pub(super) fn scalar(&mut self, value: &Value) -> Flow<Scalar> {
        match value {
            Value::Scalar(scalar) => Ok(*scalar),
            Value::Shared(place) | Value::Exclusive(place)
                if matches!(place.ty, Type::Primitive(_)) =>
            {
                let loaded = self.load(place)?;
                self.scalar(&loaded)
            }
            Value::Lent(holder) => self.held(holder).and_then(|held| self.scalar(&held)),
            Value::Absent => Err(Stop::Diverged),
            _ => self.unsupported("this operation on something other than a number"),
        }
    }

    pub(super) fn scalars(&mut self, values: &[Value]) -> Flow<Vec<Scalar>> {
        gather(values.iter().map(|value| self.scalar(value)))
    }

    pub(super) fn scalar_at(&mut self, place: &Place) -> Flow<Scalar> {
        self.scalar(&Value::Shared(place.clone()))
    }

    /// The fields or elements. Those of a reference are references.
    pub(super) fn parts(&mut self, value: &Value) -> Flow<Vec<Value>> {
        match value {
            Value::Tuple(parts) | Value::Compound(_, parts) => Ok(parts.clone()),
            Value::Shared(place) => Ok(place.parts().map(Value::Shared).collect()),
            Value::Exclusive(place) => Ok(place.parts().map(Value::Exclusive).collect()),
            Value::Slice(slice) => self.slice_parts(slice),
            Value::Lent(holder) if self.holds_indirectly(holder) => {
                self.held(holder).and_then(|held| self.parts(&held))
            }
            Value::Lent(holder) => {
                let parts = self.holder_parts(holder)?;
                gather(parts.into_iter().map(|part| self.lend_holder(part)))
            }
            Value::Absent => Err(Stop::Diverged),
            _ => self.unsupported("taking this apart"),
        }
    }

    /// Appends each primitive.
    pub(super) fn flatten(&mut self, value: &Value, leaves: &mut Vec<Scalar>) -> Flow<()> {
        match value {
            Value::Shared(Place { ty: Type::Primitive(_), .. })
            | Value::Exclusive(Place { ty: Type::Primitive(_), .. })
            | Value::Scalar(_) => leaves.push(self.scalar(value)?),
            _ => self.parts(value)?.iter().try_for_each(|part| self.flatten(part, leaves))?,
        }
        Ok(())
    }

    /// `*value`, as a copy that later writes cannot change.
    pub(super) fn dereference(&mut self, value: Value) -> Flow<Value> {
        match value {
            Value::Shared(place) | Value::Exclusive(place) => self.load(&place),
            Value::Lent(holder) => self.held(&holder),
            other => Ok(other),
        }
    }

    /// Stores through a `&mut`.
    pub(super) fn store_through(&mut self, target: &Value, value: &Value) -> Flow<()> {
        match target {
            Value::Exclusive(place) => {
                self.check_settled(value).and_then(|()| self.store(place, value))
            }
            Value::Lent(holder) => self.replace(holder, value),
            _ => self.refuse_change(),
        }
    }

    /// One of two values. Only a long array or a slice takes a branch.
    pub(super) fn choose(&mut self, condition: Scalar, a: &Value, b: &Value) -> Flow<Value> {
        if let (Value::Absent, only) | (only, Value::Absent) = (a, b) {
            return Ok(only.clone());
        }
        if let (Value::Exclusive(a), Value::Exclusive(b)) = (a, b)
            && a.ty == b.ty
        {
            let selector = self.ir.cast_scalar(condition, Primitive::U32);
            let options = vec![b.clone(), a.clone()];
            return Ok(Value::Exclusive(Place::chosen(Choice { selector, options })));
        }
        let (ty, mut first, mut second) = (a.data_type(), Vec::new(), Vec::new());
        let is_loose = |ty: &Type| a.has_lengths_of(ty) && b.has_lengths_of(ty) && !ty.is_large();
        let Some(ty) = ty.filter(|ty| b.data_type().is_some() && is_loose(ty)) else {
            return control::either(self, condition, &mut |_, first| {
                Ok(if first { a } else { b }.clone())
            });
        };
        self.flatten(a, &mut first)?;
        self.flatten(b, &mut second)?;
        let mut pairs = first.into_iter().zip(second);
        Ok(self.assemble(&ty, &mut |this, _| {
            let (a, b) = pairs.next().expect("a value has a leaf for each of its type's");
            this.ir.select(condition, a, b)
        }))
    }

    /// The enum `ty` with that tag, and `fields` for the variant at `index`.
    pub(super) fn variant(
        &mut self,
        ty: &Type,
        tag: Scalar,
        index: usize,
        fields: Vec<Value>,
    ) -> Value {
        let mut parts = vec![tag.into()];
        let mut fields = Some(fields);
        for (at, variant) in ty.parts().into_iter().skip(1).enumerate() {
            parts.push(match fields.take_if(|_| at == index) {
                Some(fields) if ty.is_open() => Value::compound(variant, fields),
                Some(fields) => Value::Compound(variant.clone(), fields),
                None => self.zeros(variant),
            });
        }
        if ty.is_open() { Value::compound(ty, parts) } else { Value::Compound(ty.clone(), parts) }
    }

    /// `Some(value)` if the condition holds, and otherwise `None`.
    pub(super) fn option(&mut self, is_some: Scalar, value: Value) -> Flow<Value> {
        let (ty, tag) = (
            Type::option(value.data_type().unwrap_or(Type::Open)),
            self.ir.cast_scalar(is_some, Primitive::U32),
        );
        Ok(self.variant(&ty, tag, 1, vec![value]))
    }

    /// Whether an enum is the variant at `index`, and that variant's fields.
    pub(super) fn as_variant(&mut self, value: &Value, index: usize) -> Flow<(Scalar, Value)> {
        let mut parts = self.parts(value)?;
        let (tag, wanted) = (self.scalar(&parts[0])?, self.ir.bits(Primitive::U32, index as u64));
        Ok((self.ir.compare(ir::Comparison::Eq, tag, wanted), parts.swap_remove(index + 1)))
    }

    /// As [`Self::as_variant`], for a variant with one field.
    pub(super) fn payload(&mut self, value: &Value, index: usize) -> Flow<(Scalar, Value)> {
        let (holds, fields) = self.as_variant(value, index)?;
        Ok((holds, self.parts(&fields)?.swap_remove(0)))
    }
}

/// The type behind any references.
pub(super) fn pointee_type(value: &Value) -> Option<Type> {
    match value {
        Value::Exclusive(Place { ty, .. }) | Value::Compound(ty, _) => Some(ty.clone()),
        Value::Lent(holder) => holder.pointee_type(),
        other => other.data_type(),
    }
}
