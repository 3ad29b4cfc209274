//! The methods of `Option`, `Result`, `Ordering` and `bool`.

use syclone_syntax::BinaryOp as Op;

use crate::data::{Primitive, Type};
use crate::describe::{Fact, Formatter};
use crate::lower::choice::Join;
use crate::lower::report::Message;
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering, reached};

fn is_option(either: &Value) -> bool {
    pointee_type(either).is_some_and(|ty| ty.variant_index("Some").is_some())
}

impl Lowering {
    pub(super) fn bool_method(
        &mut self,
        condition: Scalar,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        match (name, rest) {
            ("then_some", [value]) => self.option(condition, value.clone()),
            ("then", [make]) => {
                let value = self.only_if(condition, &mut |this| this.apply(make, Vec::new()))?;
                self.option(condition, value)
            }
            _ => self.no_method(name),
        }
    }

    /// The value of `make` where the condition holds. Elsewhere it is valid but unspecified.
    fn only_if(
        &mut self,
        condition: Scalar,
        make: &mut dyn FnMut(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (mut join, mut returns) = (Join::default(), false);
        self.when(condition, &mut |this| {
            let value = reached(make(this))?;
            returns = value.is_some();
            value.iter().try_for_each(|value| this.arrive(&mut join, value))
        })?;
        if !returns {
            return self
                .unsupported("a closure that never returns, as an argument of this method,");
        }
        self.joined(&join)
    }

    pub(super) fn satisfies(&mut self, predicate: &Value, value: Value) -> Flow<Scalar> {
        let holds = self.apply(predicate, vec![value])?;
        self.scalar(&holds)
    }

    /// `Ok(value)` if the condition holds, and otherwise `Err(error)`.
    pub(super) fn result(&mut self, is_ok: Scalar, value: Value, error: Value) -> Flow<Value> {
        let (ty, is_err) =
            (Type::result(self.type_of(&value)?, self.type_of(&error)?), self.not(is_ok));
        let tag = self.cast_scalar(is_err, Primitive::U32).into();
        let variant = |at: usize, field| Value::Compound(ty.parts()[at].clone(), vec![field]);
        let parts = vec![tag, variant(1, value), variant(2, error)];
        Ok(Value::Compound(ty, parts))
    }

    /// Whether it is `Some` or `Ok`, and what it then holds.
    pub(super) fn success(&mut self, either: &Value) -> Flow<(Scalar, Value)> {
        self.payload(either, usize::from(is_option(either)))
    }

    /// `unwrap`, or with a second argument `expect`.
    pub(in crate::lower) fn unwrap_result(
        &mut self,
        arguments: &[Value],
        show: Formatter,
    ) -> Flow<Value> {
        let text = match arguments {
            [_, Value::Text(text)] => text,
            _ => "called `Result::unwrap()` on an `Err` value",
        };
        let result = self.dereference(arguments[0].clone())?;
        let ((is_ok, value), (_, error)) = (self.success(&result)?, self.payload(&result, 1)?);
        let mut shown = Vec::new();
        self.flatten(&error, &mut shown)?;
        self.check_showing(is_ok, Message::Prefixed(text, show), &shown).map(|()| value)
    }

    pub(in crate::lower) fn unwrap_or_default(
        &mut self,
        either: &Value,
        default: &Fact,
    ) -> Flow<Value> {
        let either = self.dereference(either.clone())?;
        let (has_value, value) = self.success(&either)?;
        self.either(has_value, &mut |this, has| match default {
            _ if has => Ok(value.clone()),
            Fact::Builtin(Some(ty)) => Ok(this.zeros(ty)),
            Fact::Constant(ty, words) => Ok(this.constant(ty, words)),
            Fact::Function(describe) => this.invoke(*describe, Vec::new()),
            _ => this.unsupported("this default"),
        })
    }

    pub(super) fn ordering_method(
        &mut self,
        order: &Value,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        let relations = [
            ("is_eq", Op::Eq),
            ("is_ne", Op::Ne),
            ("is_lt", Op::Lt),
            ("is_le", Op::Le),
            ("is_gt", Op::Gt),
            ("is_ge", Op::Ge),
        ];
        if let Some((_, op)) = relations.into_iter().find(|(known, _)| *known == name) {
            return self.ordering_is(op, order).map(Value::from);
        }
        let ties = self.ordering_is(Op::Eq, order)?;
        match (name, rest) {
            ("then", [next]) => self.choose(ties, next, order),
            ("then_with", [make]) => self.either(ties, &mut |this, ties| {
                if ties { this.apply(make, Vec::new()) } else { Ok(order.clone()) }
            }),
            ("reverse", _) => {
                let (tag, equal) =
                    (self.parts(order)?.swap_remove(0), self.bits(Primitive::U32, 1));
                self.scalar(&tag).map(|tag| self.ordering(equal, tag))
            }
            _ => self.no_method(name),
        }
    }

    /// The methods of `Option` and `Result`.
    pub(super) fn option_method(
        &mut self,
        receiver: &Value,
        name: &str,
        rest: &[Value],
    ) -> Flow<Value> {
        if let ("take", Value::Exclusive(place)) = (name, receiver) {
            let (old, none) = (self.load(place)?, self.zeros(&place.ty));
            return self.store(place, &none).map(|()| old);
        }
        if let "iter" | "into_iter" = name {
            return self.iterator(receiver.clone()).map(Value::Iter);
        }
        let receiver = self.dereference(receiver.clone())?;
        let (has_value, value) = self.success(&receiver)?;
        let is_empty = self.not(has_value);
        match (name, rest) {
            ("is_some" | "is_ok", _) => Ok(has_value.into()),
            ("is_none" | "is_err", _) => Ok(is_empty.into()),
            ("copied" | "cloned", _) => {
                self.dereference(value).and_then(|copy| self.option(has_value, copy))
            }
            ("zip", [other]) => {
                let (has_other, other) = self.payload(other, 1)?;
                let has_both = self.and(has_value, has_other);
                self.option(has_both, Value::Tuple(vec![value, other]))
            }
            ("ok_or", [error]) => self.result(has_value, value, error.clone()),
            ("or_else", [make]) => self.either(has_value, &mut |this, has| {
                if has { Ok(receiver.clone()) } else { this.apply(make, Vec::new()) }
            }),
            ("map_or_else", [make, map]) => self.either(has_value, &mut |this, has| {
                if has {
                    this.apply(map, vec![value.clone()])
                } else {
                    this.apply(make, Vec::new())
                }
            }),
            ("ok", _) => self.option(has_value, value),
            ("err", _) => {
                self.payload(&receiver, 1).and_then(|(_, error)| self.option(is_empty, error))
            }
            ("is_some_and" | "is_ok_and", [test]) => self
                .lazily(has_value, true, &mut |this| this.satisfies(test, value.clone()))
                .map(Value::from),
            ("is_none_or", [test]) => self
                .lazily(is_empty, false, &mut |this| this.satisfies(test, value.clone()))
                .map(Value::from),
            ("unwrap", _) => {
                self.check(has_value, "called `Option::unwrap()` on a `None` value", &[]);
                Ok(value)
            }
            ("expect", [Value::Text(message)]) => {
                self.check(has_value, message, &[]);
                Ok(value)
            }
            ("unwrap_or", [other]) => self.choose(has_value, &value, other),
            ("or", [other]) => self.choose(has_value, &receiver, other),
            ("unwrap_or_else", [make]) => self.either(has_value, &mut |this, has| {
                if has { Ok(value.clone()) } else { this.apply(make, Vec::new()) }
            }),
            ("map_or", [other, map]) => self.either(has_value, &mut |this, has| {
                if has { this.apply(map, vec![value.clone()]) } else { Ok(other.clone()) }
            }),
            ("map", [map]) => {
                let mapped =
                    self.only_if(has_value, &mut |this| this.apply(map, vec![value.clone()]))?;
                if is_option(&receiver) {
                    return self.option(has_value, mapped);
                }
                self.payload(&receiver, 1)
                    .and_then(|(_, error)| self.result(has_value, mapped, error))
            }
            ("and_then", [next]) => {
                let next =
                    self.only_if(has_value, &mut |this| this.apply(next, vec![value.clone()]))?;
                let (has_next, next) = self.payload(&next, 1)?;
                let has_both = self.and(has_value, has_next);
                self.option(has_both, next)
            }
            ("filter", [test]) => {
                let keeps =
                    self.lazily(has_value, true, &mut |this| this.satisfies(test, value.clone()))?;
                self.option(keeps, value)
            }
            _ => self.no_method(name),
        }
    }
}
