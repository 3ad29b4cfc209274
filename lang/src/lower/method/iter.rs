//! Runs iterators.
//!
//! One whose items can be reached by position becomes a counted loop. The rest, such as `filter`,
//! wrap the body of the loop beneath them.
//!
//! Around `zip` and `take`, std is free to make items that nothing receives, and whether it does
//! turns on how it is specialised. There we make no more than it must, and refuse a closure that
//! would show the difference by anything but a panic.

use std::rc::Rc;

use syclone_ir::{self as ir, BinaryOp as Ir, Comparison};

use super::Iter;
use crate::data::{Primitive, Type};
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering};

type Body<'a> = &'a mut dyn FnMut(&mut Lowering, Value) -> Flow<()>;

impl Lowering {
    /// `IntoIterator::into_iter`.
    pub(in crate::lower) fn iterator(&mut self, value: Value) -> Flow<Rc<Iter>> {
        match (pointee_type(&value), value) {
            (_, Value::Iter(iter)) => Ok(iter),
            (Some(Type::Array(..)), array) => {
                let mutable = matches!(array, Value::Exclusive(_));
                Ok(Rc::new(Iter::Elements { array: self.array_place(&array)?, mutable }))
            }
            (Some(Type::Enum(ty)), either) if matches!(ty.parts.name, "Option" | "Result") => {
                Ok(Rc::new(Iter::Payload(either)))
            }
            _ => self.unsupported(
                "iterating over anything but ranges, arrays, options and their adapters",
            ),
        }
    }

    /// Runs `body` on each item.
    pub(in crate::lower) fn each(&mut self, iter: &Iter, body: Body<'_>) -> Flow<()> {
        self.with_loans(iter, &mut |this| this.each_item(iter, body))
    }

    fn each_item(&mut self, iter: &Iter, body: Body<'_>) -> Flow<()> {
        if iter.is_indexed(false) && iter.any(&|part| matches!(part, Iter::Payload(_))) {
            let (is_empty, zero) = (self.is_empty(iter)?, self.usize(0));
            let exists = self.not(is_empty);
            return self
                .when(exists, &mut |this| this.nth(iter, zero).and_then(|item| body(this, item)));
        }
        if iter.is_indexed(false) {
            let count = match iter {
                // A 32-bit counter is cheaper on every device.
                Iter::Range { start, end: Some(end), inclusive: false }
                    if start.ty.ir != ir::Type::I64 =>
                {
                    let span = self.span(*start, *end);
                    self.cast_scalar(span, Primitive::U32)
                }
                _ => self.length(iter)?,
            };
            return self.repeat(count, &mut |this, index| {
                this.nth(iter, index).and_then(|item| body(this, item))
            });
        }
        self.scope(&mut |this, end| this.each_in_turn(iter, end, body))
    }

    /// For adapters that act on each item as it comes. A jump to `end` stops them.
    fn each_in_turn(&mut self, iter: &Iter, end: ir::Label, body: Body<'_>) -> Flow<()> {
        match iter {
            Iter::Copied(inner) => self.each(inner, &mut |this, item| {
                this.dereference(item).and_then(|item| body(this, item))
            }),
            Iter::Map(inner, map) => self.each(inner, &mut |this, item| {
                this.apply(map, vec![item]).and_then(|item| body(this, item))
            }),
            Iter::Chain(first, second) => {
                self.each(first, body).and_then(|()| self.each(second, body))
            }
            Iter::Filter(inner, test) => self.each(inner, &mut |this, item| {
                let keeps = this.satisfies(test, item.clone())?;
                this.when(keeps, &mut |this| body(this, item.clone()))
            }),
            Iter::FilterMap(inner, map) => self.each(inner, &mut |this, item| {
                let mapped = this.apply(map, vec![item])?;
                let (keeps, item) = this.payload(&mapped, 1)?;
                this.when(keeps, &mut |this| body(this, item.clone()))
            }),
            Iter::Flatten(inner) => self.each(inner, &mut |this, item| {
                let items = this.iterator(item)?;
                this.each(&items, body)
            }),
            Iter::TakeWhile(inner, test) => self.each(inner, &mut |this, item| {
                let keeps = this.satisfies(test, item.clone())?;
                this.jump_unless(keeps, end).and_then(|()| body(this, item))
            }),
            Iter::SkipWhile(inner, test) => {
                let yes = self.bool(true);
                let is_skipping = self.materialise(&yes.into())?;
                self.each(inner, &mut |this, item| {
                    let skipped = this.scalar_at(&is_skipping)?;
                    let skips =
                        this.lazily(skipped, true, &mut |this| this.satisfies(test, item.clone()))?;
                    this.store(&is_skipping, &skips.into())?;
                    let keeps = this.not(skips);
                    this.when(keeps, &mut |this| body(this, item.clone()))
                })
            }
            _ => self.each_by_count(iter, end, body),
        }
    }

    /// For adapters that count the items of one that is not indexed.
    fn each_by_count(&mut self, iter: &Iter, end: ir::Label, body: Body<'_>) -> Flow<()> {
        match iter {
            Iter::Enumerate(inner) => self.numbered(inner, &mut |this, index, item| {
                body(this, Value::Tuple(vec![index.into(), item]))
            }),
            Iter::Skip(inner, count) => self.numbered(inner, &mut |this, index, item| {
                let is_past = this.compare(Comparison::ULe, *count, index);
                this.when(is_past, &mut |this| body(this, item.clone()))
            }),
            Iter::StepBy(inner, step) => self.numbered(inner, &mut |this, index, item| {
                let phase = this.binary(Ir::URem, index, *step);
                let is_due = this.is(phase, 0);
                this.when(is_due, &mut |this| body(this, item.clone()))
            }),
            Iter::Take(inner, count) => {
                let skipped = inner.parts().into_iter().filter_map(|part| match part {
                    Iter::Skip(source, _) => Some(source),
                    _ => None,
                });
                for source in skipped {
                    self.require_no_changes(source)?;
                }
                if inner.has_positions() {
                    let is_empty = self.is_empty(inner)?;
                    self.jump_if(is_empty, end)?;
                }
                self.first_items(inner, *count, end, &mut |this, _, item| body(this, item))
            }
            Iter::Zip(first, second) if second.is_indexed(false) => {
                self.each_pair(first, second, end, body)
            }
            Iter::Zip(_, other) | Iter::Rev(other) => {
                let user = if let Iter::Rev(_) = iter { "`rev`" } else { "the argument of `zip`" };
                self.refuse(if other.has_positions() {
                    format!("{user} cannot skip or step after a `map`: put the `map` last")
                } else {
                    format!(
                        "{user} needs an iterator that is not filtered, flattened or chained: \
                         put those adapters after it"
                    )
                })
            }
            _ => self.unsupported("this iterator"),
        }
    }

    /// `zip`, of an iterator that is not indexed and one that is.
    fn each_pair(
        &mut self,
        first: &Iter,
        second: &Iter,
        end: ir::Label,
        body: Body<'_>,
    ) -> Flow<()> {
        let len = self.length(second)?;
        let mut pair = |this: &mut Self, index, item| {
            let other = this.nth(second, index)?;
            body(this, Value::Tuple(vec![item, other]))
        };
        // Where std cannot know the length, it takes an item before it finds that `second` has none.
        if !first.may_know_length() || !first.has_closure() {
            return self.numbered(first, &mut |this, index, item| {
                let exists = this.compare(Comparison::ULt, index, len);
                this.jump_unless(exists, end).and_then(|()| pair(this, index, item))
            });
        }
        if first.any(&|part| matches!(part, Iter::Flatten(_))) && first.any(&Iter::discards_mapped)
        {
            return self.refuse(
                "an iterator that is flattened cannot both skip or step after a `map` and come \
                 before `zip`: put the `map` after the `skip` or `step_by`",
            );
        }
        self.require_no_changes(first)?;
        let own = self.length(first)?;
        let count = self.binary(Ir::UMin, own, len);
        self.first_items(first, count, end, &mut pair)
    }

    /// Makes nothing once `count` items are made.
    fn first_items(
        &mut self,
        iter: &Iter,
        count: Scalar,
        end: ir::Label,
        body: &mut dyn FnMut(&mut Self, Scalar, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (wants_none, last) = (self.is(count, 0), self.with(Ir::Sub, count, 1));
        self.jump_if(wants_none, end)?;
        self.numbered(iter, &mut |this, index, item| {
            body(this, index, item)?;
            let is_last = this.compare(Comparison::Eq, index, last);
            this.jump_if(is_last, end)
        })
    }

    /// Lowers its closures once more, only to see what they do.
    fn require_no_changes(&mut self, iter: &Iter) -> Flow<()> {
        if iter.has_closure() {
            self.nested(&mut |this| {
                this.without_changes(&mut |this| this.each(iter, &mut |_, _| Ok(())))
            })?;
        }
        Ok(())
    }

    pub(super) fn without_changes<T>(
        &mut self,
        make_items: &mut dyn FnMut(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let (made, effects) = self.observe(make_items)?;
        if effects.changes_anything() {
            return self.refuse(
                "a closure that changes something cannot come before `zip`, before `skip` and \
                 `take`, or before `take` and `rev`: move the change to the body of the loop",
            );
        }
        Ok(made)
    }

    fn numbered(
        &mut self,
        iter: &Iter,
        body: &mut dyn FnMut(&mut Self, Scalar, Value) -> Flow<()>,
    ) -> Flow<()> {
        let zero = self.usize(0);
        let counter = self.materialise(&zero.into())?;
        self.each(iter, &mut |this, item| {
            let index = this.scalar_at(&counter)?;
            let next = this.with(Ir::Add, index, 1);
            this.store(&counter, &next.into())?;
            body(this, index, item)
        })
    }

    pub(super) fn iter_method(
        &mut self,
        iter: &Rc<Iter>,
        name: &str,
        rest: &[Value],
        result: Option<&Type>,
    ) -> Flow<Value> {
        let inner = Rc::clone(iter);
        let adapter = match (name, rest) {
            ("into_iter", _) => return Ok(Value::Iter(inner)),
            ("rev", _) => Iter::Rev(inner),
            ("copied" | "cloned", _) => Iter::Copied(inner),
            ("enumerate", _) => Iter::Enumerate(inner),
            ("map", [map]) => Iter::Map(inner, map.clone()),
            ("filter", [test]) => Iter::Filter(inner, test.clone()),
            ("take_while", [test]) => Iter::TakeWhile(inner, test.clone()),
            ("skip_while", [test]) => Iter::SkipWhile(inner, test.clone()),
            ("filter_map", [map]) => Iter::FilterMap(inner, map.clone()),
            ("flat_map", [map]) => Iter::Flatten(Rc::new(Iter::Map(inner, map.clone()))),
            ("flatten", _) => Iter::Flatten(inner),
            ("len", _) if iter.has_positions() => return self.length(iter).map(Value::from),
            ("find_map", [map]) => return self.first(&Iter::FilterMap(inner, map.clone())),
            ("nth", [count]) => {
                let later = Iter::Skip(inner, self.scalar(count)?);
                return self.first(&later);
            }
            ("zip", [other]) => Iter::Zip(inner, self.iterator(other.clone())?),
            ("chain", [other]) => Iter::Chain(inner, self.iterator(other.clone())?),
            ("skip", [count]) => Iter::Skip(inner, self.scalar(count)?),
            ("take", [count]) => Iter::Take(inner, self.scalar(count)?),
            ("step_by", [step]) => {
                let (step, zero) = (self.scalar(step)?, self.usize(0));
                let moves = self.compare(Comparison::Ne, step, zero);
                self.check(moves, "assertion failed: step != 0", &[]);
                Iter::StepBy(inner, step)
            }
            _ => return self.consume(iter, name, rest, result),
        };
        Ok(Value::Iter(Rc::new(adapter)))
    }
}
