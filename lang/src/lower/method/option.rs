//! The methods of `Option`, `Result`, `Ordering` and `bool`.

use syclone_syntax::BinaryOp as Op;

use crate::lower::frame::Join;
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering, reached};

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
                let value = self.only_if(condition, |this| this.apply(make, Vec::new()))?;
                self.option(condition, value)
            }
            _ => self.no_method(name),
        }
    }

    /// The value of `make` where the condition holds. Elsewhere it is valid but unspecified.
    fn only_if(
        &mut self,
        condition: Scalar,
        make: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (mut join, mut returns) = (Join::default(), false);
        self.when(condition, |this| {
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

    pub(super) fn enum_method(
        &mut self,
        receiver: &Value,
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
            return self.ordering_is(op, receiver).map(Value::from);
        }
        let receiver = self.dereference(receiver.clone())?;
        let is_option =
            pointee_type(&receiver).is_some_and(|ty| ty.variant_index("Some").is_some());
        let (has_value, value) = self.payload(&receiver, usize::from(is_option))?;
        let is_empty = self.not(has_value);
        match (name, rest) {
            ("is_some" | "is_ok", _) => Ok(has_value.into()),
            ("is_none" | "is_err", _) => Ok(is_empty.into()),
            ("copied" | "cloned", _) => Ok(receiver),
            ("ok", _) => self.option(has_value, value),
            ("is_some_and", [test]) => {
                self.lazily(has_value, true, |this| this.satisfies(test, value)).map(Value::from)
            }
            ("is_none_or", [test]) => {
                self.lazily(is_empty, false, |this| this.satisfies(test, value)).map(Value::from)
            }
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
            ("unwrap_or_else", [make]) => self.either(has_value, |this, has| {
                if has { Ok(value.clone()) } else { this.apply(make, Vec::new()) }
            }),
            ("map_or", [other, map]) => self.either(has_value, |this, has| {
                if has { this.apply(map, vec![value.clone()]) } else { Ok(other.clone()) }
            }),
            ("map", [map]) => {
                let mapped = self.only_if(has_value, |this| this.apply(map, vec![value]))?;
                self.option(has_value, mapped)
            }
            ("and_then", [next]) => {
                let next = self.only_if(has_value, |this| this.apply(next, vec![value]))?;
                let (has_next, next) = self.payload(&next, 1)?;
                let has_both = self.and(has_value, has_next);
                self.option(has_both, next)
            }
            ("filter", [test]) => {
                let keeps =
                    self.lazily(has_value, true, |this| this.satisfies(test, value.clone()))?;
                self.option(keeps, value)
            }
            _ => self.no_method(name),
        }
    }
}
