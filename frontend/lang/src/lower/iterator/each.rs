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

use super::{Iter, consume, position, resume};
use crate::data::{Kind, Primitive, Trait, Type};
use crate::lower::builder::Scalar;
use crate::lower::locate::Located;
use crate::lower::method::option;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, control, effects, impls};

type Body<'a> = &'a mut dyn FnMut(&mut Lowering, Value) -> Flow<()>;

/// `IntoIterator::into_iter`.
pub(in crate::lower) fn iterator(cx: &mut Lowering, value: Value) -> Flow<Rc<Iter>> {
    match (pointee_type(&value), value) {
        (_, Value::Iter(iter)) => Ok(iter),
        (_, Value::Lent(holder)) if cx.holds_indirectly(&holder) => {
            cx.held(&holder).and_then(|held| iterator(cx, held))
        }
        (Some(Type::Array(element, _)), items) if element.is_open() => {
            Ok(Rc::new(Iter::Values(cx.parts(&items)?)))
        }
        (Some(ty), Value::Exclusive(ends)) if ty.kind() == Kind::Range => {
            Ok(Rc::new(Iter::Borrowed(Rc::new(Iter::Resumed(None, ends)))))
        }
        (Some(ty), range) if ty.kind() == Kind::Range => {
            let ends = cx.parts(&range).and_then(|ends| cx.scalars(&ends))?;
            Ok(Rc::new(Iter::Range { start: ends[0], end: Some(ends[1]), inclusive: false }))
        }
        (Some(ty), own) if ty.kind() == Kind::Derived => {
            let next = impls::require(cx, &ty, Trait::Iterator, "Iterator")?;
            let state = if own.is_mutable_reference() {
                own
            } else {
                cx.borrow_mutably(Located::Value(own), None)?
            };
            Ok(Rc::new(Iter::Pulled(next, state)))
        }
        (Some(Type::Array(..)), items) | (_, items @ Value::Slice(_)) => {
            cx.slice_of(&items).map(|slice| Rc::new(Iter::Elements(slice)))
        }
        (Some(ty), either) if matches!(ty.kind(), Kind::Option | Kind::Result) => {
            Ok(Rc::new(Iter::Payload(either)))
        }
        _ => cx.unsupported(
            "iterating over anything but ranges, arrays, slices, options and their adapters",
        ),
    }
}

/// An item of `copied`, or with `clones` of `cloned`.
pub(super) fn copied(cx: &mut Lowering, item: Value, clones: bool) -> Flow<Value> {
    if clones {
        impls::require_plain_clone(cx, &item)?;
    }
    cx.dereference(item)
}

pub(in crate::lower) fn without_changes<T>(
    cx: &mut Lowering,
    make_items: &mut dyn FnMut(&mut Lowering) -> Flow<T>,
) -> Flow<T> {
    let (made, effects) = effects::observe(cx, make_items)?;
    if effects.changes_anything() {
        return cx.refuse(
            "a closure that changes something cannot come before `zip`, before `skip` and \
             `take`, or before `take` and `rev`: move the change to the body of the loop",
        );
    }
    Ok(made)
}

pub(in crate::lower) fn method(
    cx: &mut Lowering,
    iter: &Rc<Iter>,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    let inner = Rc::clone(iter);
    let adapter = match (name, rest) {
        ("into_iter" | "by_ref", _) => return Ok(Value::Iter(inner)),
        ("start" | "end", _) if let Some(end) = iter.range_end(name) => return Ok(end.into()),
        ("remainder" | "into_remainder", _)
            if let Some(Iter::Pieces { whole, size, count, .. }) = iter.parts().last() =>
        {
            let start = cx.ir.binary(Ir::Mul, *count, *size);
            let len = cx.ir.binary(Ir::Sub, whole.len, start);
            let left = cx.cut(whole, start, len)?;
            return Ok(Value::Slice(left));
        }
        ("len" | "is_empty" | "contains", _)
            if !iter.has_positions()
                && let left = resume::settled(cx, resume::unborrowed(iter))?
                && left.has_positions() =>
        {
            return method(cx, &left, name, rest);
        }
        ("next_back", _) => return Iter::Rev(inner).first(cx),
        ("rfind" | "rfold", _) => return method(cx, &Rc::new(Iter::Rev(inner)), &name[1..], rest),
        ("rposition", _) => {
            let left = resume::settled(cx, resume::unborrowed(iter))?;
            let (last, found) =
                (left.last_index(cx)?, method(cx, &Rc::new(Iter::Rev(inner)), "position", rest)?);
            let (exists, from_back) = cx.payload(&found, 1)?;
            let position =
                cx.scalar(&from_back).map(|from_back| cx.ir.binary(Ir::Sub, last, from_back))?;
            return cx.option(exists, position.into());
        }
        ("map_while", [map]) => Iter::MapWhile(inner, None, map.clone()),
        ("scan", [first, step]) => {
            let state = cx.borrow_mutably(Located::Value(first.clone()), None)?;
            Iter::MapWhile(inner, Some(state), step.clone())
        }
        ("rev", _) => Iter::Rev(inner),
        ("copied" | "cloned", _) => Iter::Copied(inner, name == "cloned"),
        ("enumerate", _) => Iter::Enumerate(inner),
        ("map", [map]) => Iter::Map(inner, map.clone()),
        ("filter", [test]) => Iter::Filter(inner, test.clone()),
        ("take_while", [test]) => Iter::TakeWhile(inner, test.clone()),
        ("skip_while", [test]) => Iter::SkipWhile(inner, test.clone()),
        ("filter_map", [map]) => Iter::FilterMap(inner, map.clone()),
        ("flat_map", [map]) => Iter::Flatten(Rc::new(Iter::Map(inner, map.clone()))),
        ("flatten", _) => Iter::Flatten(inner),
        ("len", _) if iter.has_positions() => return iter.length(cx).map(Value::from),
        ("find_map", [map]) => return Iter::FilterMap(inner, map.clone()).first(cx),
        ("nth", [count]) => {
            let later = Iter::Skip(inner, cx.scalar(count)?);
            return later.first(cx);
        }
        ("zip", [other]) => Iter::Zip(inner, iterator(cx, other.clone())?),
        ("chain", [other]) => Iter::Chain(inner, iterator(cx, other.clone())?),
        ("skip", [count]) => Iter::Skip(inner, cx.scalar(count)?),
        ("take", [count]) => Iter::Take(inner, cx.scalar(count)?),
        ("step_by", [step]) => {
            let (step, zero) = (cx.scalar(step)?, cx.ir.usize(0));
            let moves = cx.ir.compare(Comparison::Ne, step, zero);
            cx.check(moves, "assertion failed: step != 0", &[]);
            Iter::StepBy(inner, step)
        }
        _ => return consume::consume(cx, iter, name, rest),
    };
    Ok(Value::Iter(Rc::new(adapter)))
}

impl Iter {
    /// Runs `body` on each item.
    pub(in crate::lower) fn each(&self, cx: &mut Lowering, body: Body<'_>) -> Flow<()> {
        cx.with_loans(self, &mut |cx| self.each_item(cx, body))
    }

    fn each_item(&self, cx: &mut Lowering, body: Body<'_>) -> Flow<()> {
        if self.is_indexed(false) && self.any(&|part| matches!(part, Iter::Payload(_))) {
            let (is_empty, zero) = (self.is_empty(cx)?, cx.ir.usize(0));
            let exists = cx.ir.not(is_empty);
            return cx.when(exists, &mut |cx| self.nth(cx, zero).and_then(|item| body(cx, item)));
        }
        if self.is_indexed(false) {
            let count = match self {
                // A 32-bit counter is cheaper on every device.
                Iter::Range { start, end: Some(end), inclusive: false }
                    if start.ty.ir != ir::Type::I64 =>
                {
                    let span = position::span(cx, *start, *end);
                    cx.ir.cast_scalar(span, Primitive::U32)
                }
                _ => self.length(cx)?,
            };
            return cx.repeat(count, &mut |cx, index| {
                self.nth(cx, index).and_then(|item| body(cx, item))
            });
        }
        cx.scope(&mut |cx, end| self.each_in_turn(cx, end, body))
    }

    /// For adapters that act on each item as it comes. A jump to `end` stops them.
    fn each_in_turn(&self, cx: &mut Lowering, end: ir::Label, body: Body<'_>) -> Flow<()> {
        match self {
            _ if let Some((state, from_back)) = self.as_resumed() => cx.forever(&mut |cx, done| {
                let exists = resume::pull(cx, state, from_back, body)?;
                cx.jump_unless(exists, done)
            }),
            Iter::Borrowed(inner) | Iter::Unresumable(inner) => inner.each(cx, body),
            Iter::Pulled(next, state) => cx.forever(&mut |cx, done| {
                let (exists, item) = impls::invoke(cx, *next, vec![state.clone()])
                    .and_then(|next| cx.payload(&next, 1))?;
                cx.jump_unless(exists, done).and_then(|()| body(cx, item))
            }),
            Iter::MapWhile(inner, state, map) => inner.each(cx, &mut |cx, item| {
                let mapped = call::apply(cx, map, state.iter().cloned().chain([item]).collect())?;
                let (keeps, item) = cx.payload(&mapped, 1)?;
                cx.jump_unless(keeps, end).and_then(|()| body(cx, item))
            }),
            Iter::Copied(inner, clones) => inner.each(cx, &mut |cx, item| {
                copied(cx, item, *clones).and_then(|item| body(cx, item))
            }),
            Iter::Map(inner, map) => inner.each(cx, &mut |cx, item| {
                call::apply(cx, map, vec![item]).and_then(|item| body(cx, item))
            }),
            Iter::Chain(first, second) => first.each(cx, body).and_then(|()| second.each(cx, body)),
            Iter::Filter(inner, test) => inner.each(cx, &mut |cx, item| {
                let keeps = option::satisfies(cx, test, item.clone())?;
                cx.when(keeps, &mut |cx| body(cx, item.clone()))
            }),
            Iter::FilterMap(inner, map) => inner.each(cx, &mut |cx, item| {
                let mapped = call::apply(cx, map, vec![item])?;
                let (keeps, item) = cx.payload(&mapped, 1)?;
                cx.when(keeps, &mut |cx| body(cx, item.clone()))
            }),
            Iter::Flatten(inner) => inner.each(cx, &mut |cx, item| {
                let items = iterator(cx, item)?;
                items.each(cx, body)
            }),
            Iter::TakeWhile(inner, test) => inner.each(cx, &mut |cx, item| {
                let keeps = option::satisfies(cx, test, item.clone())?;
                cx.jump_unless(keeps, end).and_then(|()| body(cx, item))
            }),
            Iter::SkipWhile(inner, test) => {
                let yes = cx.ir.bool(true);
                let is_skipping = cx.materialise(&yes.into())?;
                inner.each(cx, &mut |cx, item| {
                    let skipped = cx.scalar_at(&is_skipping)?;
                    let skips = control::lazily(cx, skipped, true, &mut |cx| {
                        option::satisfies(cx, test, item.clone())
                    })?;
                    cx.store(&is_skipping, &skips.into())?;
                    let keeps = cx.ir.not(skips);
                    cx.when(keeps, &mut |cx| body(cx, item.clone()))
                })
            }
            _ => self.each_by_count(cx, end, body),
        }
    }

    /// For adapters that count the items of one that is not indexed.
    fn each_by_count(&self, cx: &mut Lowering, end: ir::Label, body: Body<'_>) -> Flow<()> {
        match self {
            Iter::Enumerate(inner) => inner.numbered(cx, &mut |cx, index, item| {
                body(cx, Value::Tuple(vec![index.into(), item]))
            }),
            Iter::Skip(inner, count) => inner.numbered(cx, &mut |cx, index, item| {
                let is_past = cx.ir.compare(Comparison::ULe, *count, index);
                cx.when(is_past, &mut |cx| body(cx, item.clone()))
            }),
            Iter::StepBy(inner, step) => inner.numbered(cx, &mut |cx, index, item| {
                let phase = cx.ir.binary(Ir::URem, index, *step);
                let is_due = cx.ir.is(phase, 0);
                cx.when(is_due, &mut |cx| body(cx, item.clone()))
            }),
            Iter::Take(inner, count) => {
                let skipped = inner.parts().into_iter().filter_map(|part| match part {
                    Iter::Skip(source, _) => Some(source),
                    _ => None,
                });
                for source in skipped {
                    source.require_no_changes(cx)?;
                }
                if inner.has_positions() {
                    let is_empty = inner.is_empty(cx)?;
                    cx.jump_if(is_empty, end)?;
                }
                inner.first_items(cx, *count, end, &mut |cx, _, item| body(cx, item))
            }
            Iter::Zip(first, second) if second.is_indexed(false) => {
                first.each_pair(cx, second, end, body)
            }
            Iter::Zip(first, second)
                if let others = resume::resumable(cx, second)?
                    && !others.any(&|part| matches!(part, Iter::Unresumable(_))) =>
            {
                if second.may_know_length() {
                    first.require_no_changes(cx)?;
                }
                first.each(cx, &mut |cx, item| {
                    let (exists, other) = others.first(cx).and_then(|next| cx.payload(&next, 1))?;
                    cx.jump_unless(exists, end)
                        .and_then(|()| body(cx, Value::Tuple(vec![item, other])))
                })
            }
            Iter::Zip(_, other) | Iter::Rev(other) => {
                let user = if let Iter::Rev(_) = self { "`rev`" } else { "the argument of `zip`" };
                cx.refuse(if other.has_positions() {
                    format!("{user} cannot skip or step after a `map`: put the `map` last")
                } else {
                    format!(
                        "{user} needs an iterator that is not filtered, flattened or chained: \
                         put those adapters after it"
                    )
                })
            }
            _ => cx.unsupported("this iterator"),
        }
    }

    /// `zip`, of an iterator that is not indexed and one that is.
    fn each_pair(
        &self,
        cx: &mut Lowering,
        second: &Iter,
        end: ir::Label,
        body: Body<'_>,
    ) -> Flow<()> {
        let len = second.length(cx)?;
        let mut pair = |cx: &mut Lowering, index, item| {
            let other = second.nth(cx, index)?;
            body(cx, Value::Tuple(vec![item, other]))
        };
        // Where std cannot know the length, it takes an item before it finds that `second` has none.
        if !self.may_know_length() || !self.has_closure() {
            return self.numbered(cx, &mut |cx, index, item| {
                let exists = cx.ir.compare(Comparison::ULt, index, len);
                cx.jump_unless(exists, end).and_then(|()| pair(cx, index, item))
            });
        }
        if self.any(&|part| matches!(part, Iter::Flatten(_))) && self.any(&Iter::discards_mapped) {
            return cx.refuse(
                "an iterator that is flattened cannot both skip or step after a `map` and come \
                 before `zip`: put the `map` after the `skip` or `step_by`",
            );
        }
        self.require_no_changes(cx)?;
        let own = self.length(cx)?;
        let count = cx.ir.binary(Ir::UMin, own, len);
        self.first_items(cx, count, end, &mut pair)
    }

    /// Makes nothing once `count` items are made.
    fn first_items(
        &self,
        cx: &mut Lowering,
        count: Scalar,
        end: ir::Label,
        body: &mut dyn FnMut(&mut Lowering, Scalar, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (wants_none, last) = (cx.ir.is(count, 0), cx.ir.with(Ir::Sub, count, 1));
        cx.jump_if(wants_none, end)?;
        self.numbered(cx, &mut |cx, index, item| {
            body(cx, index, item)?;
            let is_last = cx.ir.compare(Comparison::Eq, index, last);
            cx.jump_if(is_last, end)
        })
    }

    /// Lowers its closures once more, only to see what they do.
    fn require_no_changes(&self, cx: &mut Lowering) -> Flow<()> {
        if self.has_closure() {
            cx.nested(&mut |cx| without_changes(cx, &mut |cx| self.each(cx, &mut |_, _| Ok(()))))?;
        }
        Ok(())
    }

    fn numbered(
        &self,
        cx: &mut Lowering,
        body: &mut dyn FnMut(&mut Lowering, Scalar, Value) -> Flow<()>,
    ) -> Flow<()> {
        let zero = cx.ir.usize(0);
        let counter = cx.materialise(&zero.into())?;
        self.each(cx, &mut |cx, item| {
            let index = cx.scalar_at(&counter)?;
            let next = cx.ir.with(Ir::Add, index, 1);
            cx.store(&counter, &next.into())?;
            body(cx, index, item)
        })
    }
}
