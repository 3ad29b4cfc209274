//! What Rust does to a reference without being asked.
//!
//! It reborrows a `&mut` as a `&`, removes references, applies `Deref`, and copies what a pattern binds by
//! value. Lowering does the same wherever a value reaches a variable, a parameter, a field or a result,
//! since it knows the [`Form`] of each.

use syclone_syntax::builtins::Passing;

use super::holder::Holder;
use super::locate::Located;
use super::place::Contents;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, closure, impls};
use crate::data::{Form, Kind, Type};
use crate::library::Any;

impl Lowering {
    /// Whether forms name the true types. Our own library uses one description for many.
    pub(super) fn knows_types(&self) -> bool {
        !self.frame.environment.is_library || self.frame.environment.source.stands_in
    }

    pub(super) fn coerce(&mut self, value: Value, form: Form) -> Flow<Value> {
        let value = match (form.passing(), value) {
            (_, value) if form == Form::of::<Any>() => return Ok(value),
            (Passing::Value, value) => return self.by_value(value),
            (Passing::Shared, value) => self.share(Located::Value(value))?,
            (Passing::Exclusive, value) => self.coerce_to_depth(value, form)?,
        };
        match pointee_type(&value) {
            Some(ty)
                if self.knows_types()
                    && ty.kind() == Kind::Derived
                    && ty.origin().name != form.target() =>
            {
                let target = impls::deref(self, value, form.passing() == Passing::Exclusive)?;
                self.coerce(target, form)
            }
            _ => Ok(value),
        }
    }

    /// A copy, where a pattern has bound a part of a `&mut` by value.
    pub(super) fn by_value(&mut self, value: Value) -> Flow<Value> {
        match value {
            Value::Exclusive(place) => self.load(&place),
            Value::Lent(holder) => {
                let held = self.held(&holder)?;
                closure::duplicate(self, held).and_then(|held| self.by_value(held))
            }
            other => Ok(other),
        }
    }

    /// Makes a `&mut` point to what `form` says: a reference, or else what is behind all of them.
    fn coerce_to_depth(&mut self, value: Value, form: Form) -> Flow<Value> {
        match (value, form.depth()) {
            (Value::Lent(holder), depth)
                if holder.depth() >= depth && self.holds_indirectly(&holder) =>
            {
                self.held(&holder).and_then(|inner| self.coerce_to_depth(inner, form))
            }
            (Value::Lent(holder), 1) => {
                Ok(self.holder_place(&holder).map_or(Value::Lent(holder), Value::Exclusive))
            }
            (Value::Lent(holder), _) => Ok(Value::Lent(holder.of_a_reference())),
            (Value::Exclusive(place), 2)
                if place.contents != Contents::Data
                    && form.pointee().passing() == Passing::Shared =>
            {
                Ok(Value::Lent(Holder::alias(place).of_a_reference()))
            }
            (Value::Exclusive(_) | Value::Slice(_), 2..) => self.refuse_unsettled(),
            (value, _) => Ok(value),
        }
    }

    /// As [`Self::coerce`], for storage. An array that stands for a slice becomes one.
    pub(super) fn coerce_to_store(&mut self, value: Value, form: Form) -> Flow<Value> {
        match self.coerce(value, form)? {
            array
                if form.is_slice()
                    && pointee_type(&array)
                        .is_some_and(|ty| matches!(ty, Type::Array(..)) && !ty.is_open()) =>
            {
                self.slice_of(&array).map(Value::Slice)
            }
            value => Ok(value),
        }
    }

    /// Refuses a `&mut` to a reference where no form tells whether Rust has removed one of the two.
    pub(super) fn check_settled(&self, value: &Value) -> Flow<()> {
        match value {
            Value::Lent(holder) if holder.depth() > 0 => self.refuse_unsettled(),
            _ => Ok(()),
        }
    }

    fn refuse_unsettled<T>(&self) -> Flow<T> {
        self.refuse(
            "a `&mut` to a reference can be an argument, a variable or a field, but cannot be chosen or put in a \
             tuple or an array: reborrow it, as in `&mut **outer`",
        )
    }
}
