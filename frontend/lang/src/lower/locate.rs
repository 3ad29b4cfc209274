//! Expressions that name places, and what borrows or assigns to them.

use syclone_syntax::{Expr, ExprKind as Kind, FactId};

use super::builder::Scalar;
use super::frame::Variable;
use super::iterator::Iter;
use super::place::{Contents, Place};
use super::slice::{Bounds, Slice};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, closure, type_name};
use crate::DeviceType;
use crate::data::Type;
use crate::describe::Fact;

/// What an expression names, before it is read.
pub(super) enum Located {
    Place(Place),
    /// A part of a [`Value::Shared`]. If Rust lets it be changed, that value is a temporary, which
    /// may share its storage with another.
    Frozen(Place),
    /// A `[T]`.
    Slice(Slice),
    Value(Value),
}

impl Located {
    /// Follows a reference.
    pub(super) fn dereferenced(self) -> Self {
        match self {
            Self::Value(Value::Exclusive(place)) => Self::Place(place),
            Self::Value(Value::Shared(place)) => Self::Frozen(place),
            Self::Value(Value::Slice(slice)) => Self::Slice(slice),
            Self::Value(Value::Closure(closure)) => Self::Value(closure.borrowed(false)),
            other => other,
        }
    }

    pub(super) fn pointee_type(&self) -> Option<Type> {
        match self {
            Self::Place(place) | Self::Frozen(place) => Some(place.ty.clone()),
            Self::Slice(_) => None,
            Self::Value(value) => pointee_type(value),
        }
    }

    fn field(&self, name: &str) -> Option<Self> {
        let part = |place: &Place| place.ty.field_index(name).map(|at| place.part(at));
        Some(match self {
            Self::Place(place) => Self::Place(part(place)?),
            Self::Frozen(place) => Self::Frozen(part(place)?),
            Self::Slice(_) => return None,
            Self::Value(value) => Self::Value(match (value, name) {
                (Value::Compound(ty, parts), _) => parts[ty.field_index(name)?].clone(),
                (Value::Fields(fields), _) => {
                    fields.iter().find(|field| field.0 == name)?.1.clone()
                }
                (Value::Tuple(parts), _) => parts[name.parse::<usize>().ok()?].clone(),
                (Value::Iter(iter), "start") if let Iter::Range { start, .. } = **iter => {
                    start.into()
                }
                (Value::Iter(iter), "end") if let Iter::Range { end, .. } = **iter => end?.into(),
                _ => return None,
            }),
        })
    }
}

impl Lowering {
    pub(super) fn read(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Place(place) | Located::Frozen(place) => self.load(&place),
            // A pattern copies out of it.
            Located::Slice(slice) => Ok(Value::Slice(slice.shared())),
            Located::Value(value) => Ok(value),
        }
    }

    /// As [`Self::read`], where a closure's state is copied too.
    pub(super) fn copy_of(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Value(value) => closure::duplicate(self, value),
            located => self.read(located),
        }
    }

    pub(super) fn locate(&mut self, expr: &Expr) -> Flow<Located> {
        match &*expr.kind {
            Kind::Local { local } => match self.variable(*local).clone() {
                Variable::Value(value) => Ok(Located::Value(value)),
                Variable::Place(place) => Ok(Located::Place(place)),
                Variable::Cursor(cursor) => {
                    Ok(Located::Value(Value::Slice(self.at_cursor(&cursor)?)))
                }
                Variable::Unset => self.unsupported("a variable that has no value yet"),
            },
            Kind::Deref { operand, target } => self.follow(operand, *target),
            Kind::Field { base, name } => match self.locate(base)?.dereferenced().field(name) {
                Some(field) => Ok(field),
                None => self.unsupported(&format!("the field `{name}` of this type")),
            },
            Kind::Index { base, index } => {
                let (base, index) = (self.locate(base)?.dereferenced(), self.expr(index)?);
                self.at(expr.at);
                self.index(base, &index)
            }
            Kind::Slice { base, range, is_mutable } => {
                let (base, range) = (self.locate(base)?.dereferenced(), self.expr(range)?);
                self.at(expr.at);
                self.slice(base, &range, *is_mutable).map(Located::Slice)
            }
            Kind::Temporary { part, ty } => match self.locate(part)? {
                Located::Frozen(_) if self.has_reference(*ty) => self.refuse_references(),
                Located::Value(value) if value.data_type().is_some() && self.has_reference(*ty) => {
                    self.refuse_references()
                }
                other => Ok(other),
            },
            _ => self.expr(expr).map(Located::Value),
        }
    }

    /// `*operand`.
    fn follow(&mut self, operand: &Expr, target: FactId) -> Flow<Located> {
        let (reference, Fact::Target(target)) = (self.locate(operand)?, self.fact(target)) else {
            return self.unsupported("this dereference");
        };
        self.check_uncoerced(reference.pointee_type(), target)?;
        Ok(match reference {
            // What it reaches is the inner reference, which has no storage.
            Located::Value(Value::Exclusive(mut place)) if place.is_twice_removed => {
                place.is_twice_removed = false;
                match target.starts_with('&') {
                    true => Located::Value(Value::Exclusive(place)),
                    false => Located::Place(place),
                }
            }
            _ if type_name::is_mutable_reference(target) => reference,
            _ => reference.dereferenced(),
        })
    }

    /// Lowering does not see Rust apply a `Deref` impl. If it has, a struct or an enum arrives where
    /// another type is `expected`.
    pub(super) fn check_uncoerced(&self, ty: Option<Type>, expected: &str) -> Flow<()> {
        // Our own library uses one description for several types.
        let is_users = !self.frame.environment.is_library;
        match ty.as_ref().and_then(Type::record).map(|record| record.name) {
            Some(name) if is_users && name.contains("::") && name != type_name::pointee(expected) => self.refuse(format_args!(
                "this uses the `Deref` impl of `{name}`, which is host code: name the field instead"
            )),
            _ => Ok(()),
        }
    }

    fn index(&mut self, base: Located, index: &Value) -> Flow<Located> {
        if Bounds::of(index).is_some() {
            return self.slice(base, index, false).map(Located::Slice);
        }
        let mut indices = Vec::new();
        self.flatten(index, &mut indices)?;
        let is_array = base.pointee_type().is_some() || matches!(base, Located::Slice(_));
        if is_array && pointee_type(index) != Some(usize::data_type()) {
            return self.refuse("an array's index must be a `usize`: an `Index` impl is host code");
        }
        match base {
            Located::Place(array) => self.checked_element(&array, indices[0]).map(Located::Place),
            Located::Frozen(array) => self.checked_element(&array, indices[0]).map(Located::Frozen),
            Located::Slice(slice) => {
                let element = self.checked_nth(&slice, indices[0])?;
                Ok(Located::Value(slice.reference(element)).dereferenced())
            }
            Located::Value(Value::Memory(memory)) => {
                Ok(Located::Place(self.memory_element(&memory, &indices)))
            }
            Located::Value(Value::Memories(choice)) => {
                Ok(Located::Place(self.chosen_element(&choice, &indices)))
            }
            Located::Value(value) => {
                if let (Value::Compound(Type::Array(..), elements), Some(at)) =
                    (&value, self.ir.known(indices[0]))
                    && let Some(element) = elements.get(at as usize)
                {
                    return Ok(Located::Value(element.clone()));
                }
                let copy = self.materialise(&value)?;
                self.checked_element(&copy, indices[0]).map(Located::Frozen)
            }
        }
    }

    pub(super) fn checked_element(&mut self, array: &Place, index: Scalar) -> Flow<Place> {
        let len = self.ir.usize(array.ty.len());
        self.check_index(index, len);
        self.element(array, index)
    }

    pub(super) fn borrow(&mut self, operand: &Expr, mutable: bool) -> Flow<Value> {
        match self.locate(operand)? {
            Located::Place(place) if mutable && self.is_in_memory(&place) => self.refuse(
                "an element can be borrowed mutably only as an argument or a receiver: \
                 copy it with `let mut v = y[i];`, and store it with `y[i] = v;`",
            ),
            located if mutable => {
                self.check_lendable(&located).and_then(|()| self.borrow_mutably(located))
            }
            located => self.share(located),
        }
    }

    /// `&located`. It is a copy wherever the place could change while the reference lives.
    pub(super) fn share(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Frozen(place) => Ok(Value::Shared(place)),
            Located::Value(Value::Slice(slice)) => Ok(Value::Slice(slice.shared())),
            Located::Place(place)
                if place.contents == Contents::Data && !self.is_in_memory(&place) =>
            {
                Ok(Value::Shared(place))
            }
            _ => self.read(located),
        }
    }

    /// Refuses a `&mut` to a variable that holds references, where the user's code would get it.
    pub(super) fn check_lendable(&self, located: &Located) -> Flow<()> {
        match located {
            Located::Place(place) if place.contents == Contents::References => {
                self.refuse_references()
            }
            _ => Ok(()),
        }
    }

    pub(super) fn refuse_references<T>(&self) -> Flow<T> {
        self.refuse(
            "what holds a reference cannot be borrowed as `&mut`, nor can its parts: assign to it or \
             swap it, or keep a copy or an index instead of the reference",
        )
    }

    pub(super) fn borrow_mutably(&mut self, located: Located) -> Flow<Value> {
        match located {
            Located::Place(place) => Ok(Value::Exclusive(place)),
            Located::Slice(slice) | Located::Value(Value::Slice(slice)) if slice.is_mutable => {
                Ok(Value::Slice(slice))
            }
            Located::Slice(_) | Located::Value(Value::Slice(_)) => self.refuse_references(),
            Located::Frozen(place) => self.materialise(&Value::Shared(place)).map(Value::Exclusive),
            Located::Value(value) if value.is_twice_removed() => self.refuse_references(),
            Located::Value(Value::Exclusive(mut place)) => {
                place.is_twice_removed = true;
                Ok(Value::Exclusive(place))
            }
            Located::Value(value) if value.data_type().is_some() => {
                self.materialise(&value).map(Value::Exclusive)
            }
            Located::Value(Value::Tuple(_)) => self.refuse(
                "a tuple that holds a `&mut`, a memory or a closure cannot be borrowed as `&mut`: \
                 take it apart into variables",
            ),
            Located::Value(Value::Closure(closure)) => Ok(closure.borrowed(true)),
            Located::Value(value) => self.check_mutable(&value).map(|()| value),
        }
    }

    /// The place that an assignment writes.
    pub(super) fn target(&mut self, expr: &Expr) -> Flow<Place> {
        match self.locate(expr)? {
            Located::Place(place) => Ok(place),
            _ => self.refuse_change(),
        }
    }

    pub(super) fn refuse_change<T>(&self) -> Flow<T> {
        self.refuse(
            "a variable that holds an accessor, a `&mut`, a closure or an iterator cannot be changed, \
             nor can a temporary: use one variable for each",
        )
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Flow<()> {
        match &*target.kind {
            Kind::Discard => Ok(()),
            Kind::Tuple { parts } => {
                let values = self.parts(&value)?;
                parts.iter().zip(values).try_for_each(|(part, value)| self.assign(part, value))
            }
            Kind::Local { local }
                if let Variable::Cursor(cursor) = self.variable(*local).clone() =>
            {
                let slice = self.slice_of(&value)?;
                self.move_cursor(&cursor, &slice)
            }
            Kind::Local { local } if matches!(self.variable(*local), Variable::Unset) => {
                let place = self.mutable_storage(*local, self.type_of(&value)?)?;
                *self.variable(*local) = Variable::Place(place.clone());
                self.store(&place, &value)
            }
            _ => {
                let place = self.target(target)?;
                self.store(&place, &value)
            }
        }
    }
}
