//! Runs iterators.
//!
//! One whose items can be reached by position becomes a counted loop. The rest, such as `filter`,
//! wrap the body of the loop beneath them.

use std::rc::Rc;

use syclone_ir::{self as ir, BinaryOp as Ir, Comparison};
use syclone_syntax::BinaryOp as Op;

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

    /// The length of an indexed iterator, as a `usize` that saturates.
    fn length(&mut self, iter: &Iter) -> Scalar {
        match iter {
            Iter::Range { start, end: Some(end), inclusive } => {
                let span = self.span(*start, *end);
                let span = self.cast_scalar(span, Primitive::USIZE);
                if !inclusive {
                    return span;
                }
                let (most, zero) = (self.usize(usize::MAX - 1), self.usize(0));
                let span = self.binary(Ir::UMin, span, most);
                let (exists, len) =
                    (self.relation(Op::Le, *start, *end), self.with(Ir::Add, span, 1));
                self.select(exists, len, zero)
            }
            Iter::Elements { array, .. } => self.usize(array.ty.len()),
            Iter::Rev(inner)
            | Iter::Lent(inner, _)
            | Iter::Copied(inner)
            | Iter::Enumerate(inner)
            | Iter::Map(inner, _) => self.length(inner),
            Iter::Zip(first, second) => {
                let (first, second) = (self.length(first), self.length(second));
                self.binary(Ir::UMin, first, second)
            }
            Iter::Take(inner, count) => {
                let len = self.length(inner);
                self.binary(Ir::UMin, len, *count)
            }
            Iter::Skip(inner, count) => {
                let len = self.length(inner);
                self.span(*count, len)
            }
            Iter::StepBy(inner, step) => {
                let (len, zero) = (self.length(inner), self.usize(0));
                let (is_empty, last) = (self.is(len, 0), self.last_index(inner));
                let steps = self.binary(Ir::UDiv, last, *step);
                let count = self.with(Ir::Add, steps, 1);
                self.select(is_empty, zero, count)
            }
            _ => self.usize(usize::MAX),
        }
    }

    /// One less than the true length of an indexed iterator that has items.
    fn last_index(&mut self, iter: &Iter) -> Scalar {
        match iter {
            Iter::Range { start, end: Some(end), inclusive: true } => {
                let span = self.span(*start, *end);
                self.cast_scalar(span, Primitive::USIZE)
            }
            Iter::Rev(inner) | Iter::Map(inner, _) => self.last_index(inner),
            _ => {
                let len = self.length(iter);
                self.with(Ir::Sub, len, 1)
            }
        }
    }

    /// As [`Self::nth`], where std would also make some items that we pass over.
    fn nth_alone(&mut self, iter: &Iter, index: Scalar) -> Flow<Value> {
        let (item, effects) = self.observe(&mut |this| this.nth(iter, index))?;
        if effects.changes_anything() {
            return self.refuse(
                "a `map` whose closure changes something cannot come before `zip`, or before `take` and \
                 `rev`: move the change to the body of the loop",
            );
        }
        Ok(item)
    }

    /// `end - start` as an unsigned number, or zero.
    fn span(&mut self, start: Scalar, end: Scalar) -> Scalar {
        if !start.ty.signed && self.known(start) == Some(0) {
            return end;
        }
        let end = self.binary(if start.ty.signed { Ir::SMax } else { Ir::UMax }, end, start);
        self.binary(Ir::Sub, end, start).signed(false)
    }

    /// The item of an indexed iterator.
    fn nth(&mut self, iter: &Iter, index: Scalar) -> Flow<Value> {
        match iter {
            Iter::Range { start, .. } => {
                let offset = self.cast_scalar(index, start.ty);
                Ok(if self.known(*start) == Some(0) {
                    offset
                } else {
                    self.binary(Ir::Add, *start, offset)
                }
                .into())
            }
            Iter::Elements { array, mutable } => self.element(array, index).map(if *mutable {
                Value::Exclusive
            } else {
                Value::Shared
            }),
            Iter::Rev(inner) => {
                let last = self.last_index(inner);
                let index = self.binary(Ir::Sub, last, index);
                if inner.is_cut_short() {
                    self.nth_alone(inner, index)
                } else {
                    self.nth(inner, index)
                }
            }
            Iter::Copied(inner) => self.nth(inner, index).and_then(|item| self.dereference(item)),
            Iter::Enumerate(inner) => Ok(Value::Tuple(vec![index.into(), self.nth(inner, index)?])),
            Iter::Map(inner, map) => {
                self.nth(inner, index).and_then(|item| self.apply(map, vec![item]))
            }
            Iter::Zip(first, second) => {
                Ok(Value::Tuple(vec![self.nth_alone(first, index)?, self.nth(second, index)?]))
            }
            Iter::Take(inner, _) | Iter::Lent(inner, _) => self.nth(inner, index),
            Iter::Skip(inner, amount) | Iter::StepBy(inner, amount) => {
                let index = self.binary(
                    if matches!(iter, Iter::Skip(..)) { Ir::Add } else { Ir::Mul },
                    index,
                    *amount,
                );
                self.nth(inner, index)
            }
            _ => self.unsupported("this iterator"),
        }
    }

    /// Runs `body` on each item.
    pub(in crate::lower) fn each(&mut self, iter: &Iter, body: Body<'_>) -> Flow<()> {
        self.with_loans(iter, &mut |this| this.each_item(iter, body))
    }

    fn each_item(&mut self, iter: &Iter, body: Body<'_>) -> Flow<()> {
        if iter.is_indexed(false) {
            let count = match iter {
                // A 32-bit counter is cheaper on every device.
                Iter::Range { start, end: Some(end), inclusive: false }
                    if start.ty.ir != ir::Type::I64 =>
                {
                    let span = self.span(*start, *end);
                    self.cast_scalar(span, Primitive::U32)
                }
                _ => self.length(iter),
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
            Iter::Payload(either) => {
                let (exists, item) = self.success(either)?;
                self.when(exists, &mut |this| body(this, item.clone()))
            }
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
                let (wants_none, last) = (self.is(*count, 0), self.with(Ir::Sub, *count, 1));
                self.jump_if(wants_none, end)?;
                self.numbered(inner, &mut |this, index, item| {
                    body(this, item)?;
                    let is_last = this.compare(Comparison::Eq, index, last);
                    this.jump_if(is_last, end)
                })
            }
            Iter::Zip(first, second) if second.is_indexed(false) => {
                let len = self.length(second);
                self.numbered(first, &mut |this, index, item| {
                    let exists = this.compare(Comparison::ULt, index, len);
                    this.jump_unless(exists, end)?;
                    let other = this.nth(second, index)?;
                    body(this, Value::Tuple(vec![item, other]))
                })
            }
            _ => self.refuse(
                "`rev`, and the argument of `zip`, need a range or an array that is not filtered, \
                 flattened or chained",
            ),
        }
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
            ("len", _) if iter.is_indexed(false) => return Ok(self.length(iter).into()),
            ("find_map", [map]) => {
                return self.find(&Iter::FilterMap(inner, map.clone()), &mut |this, _| {
                    Ok(this.bool(true))
                });
            }
            ("nth", [count]) => {
                let later = Iter::Skip(inner, self.scalar(count)?);
                return self.consume(&later, "next", &[], None);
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
