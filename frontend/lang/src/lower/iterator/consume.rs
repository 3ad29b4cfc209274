//! The methods that use an iterator up.

use std::rc::Rc;

use syclone_ir::BinaryOp as Ir;
use syclone_syntax::BinaryOp as Op;

use super::{Iter, each, resume};
use crate::data::{Form, Primitive, Trait, Type};
use crate::lower::builder::Scalar;
use crate::lower::holder::Holder;
use crate::lower::method::{option, order};
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, impls, operator};

/// `sum` or `product`. `number` is the type of the result, if that is a number.
pub(in crate::lower) fn sum(
    cx: &mut Lowering,
    items: &Value,
    name: &str,
    number: Option<&Type>,
    [result, item]: [Form; 2],
) -> Flow<Value> {
    let (iter, op) =
        (each::iterator(cx, items.clone())?, if name == "sum" { Op::Add } else { Op::Mul });
    if result.target() != item.target() {
        return cx.refuse("`sum` and `product` need items of the result's type: use `fold`");
    }
    let first = match number {
        Some(Type::Primitive(ty)) if op == Op::Add && ty.ir.is_float() => {
            cx.ir.float(*ty, -0.0).into()
        }
        Some(ty) => {
            let mut next = i64::from(op == Op::Mul);
            cx.assemble(ty, &mut |cx, leaf| cx.ir.number(leaf, std::mem::take(&mut next)))
        }
        None => {
            // Only an item shows the type, so the loop is made once and thrown away.
            let mut ty = None;
            cx.nested(&mut |cx| {
                iter.each(cx, &mut |_, item| {
                    ty = pointee_type(&item);
                    Ok(())
                })
            })?;
            let (Some(ty), of_references) = (ty, item.is_reference()) else {
                return cx.no_method(name);
            };
            let found = match op {
                Op::Add => impls::require(cx, &ty, Trait::Sum { of_references }, "Sum")?,
                _ => impls::require(cx, &ty, Trait::Product { of_references }, "Product")?,
            };
            return impls::invoke(cx, found, vec![Value::Iter(iter)]);
        }
    };
    iter.fold(cx, &first, &mut |cx, total, item| operator::arithmetic(cx, op, &total, &item))
}

pub(in crate::lower) fn consume(
    cx: &mut Lowering,
    iter: &Rc<Iter>,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    let needs_no_loop = iter.is_indexed(true) && !iter.is_endless();
    match (name, rest, &**iter) {
        ("contains", [value], Iter::Range { start, end: Some(end), inclusive }) => {
            let value = cx.scalar(value)?;
            let (above, below) = (
                cx.ir.relation(Op::Le, *start, value),
                cx.ir.relation(if *inclusive { Op::Le } else { Op::Lt }, value, *end),
            );
            Ok(cx.ir.and(above, below).into())
        }
        ("is_empty", _, Iter::Range { start, end: Some(end), inclusive }) => {
            let has_items = cx.ir.relation(if *inclusive { Op::Le } else { Op::Lt }, *start, *end);
            Ok(cx.ir.not(has_items).into())
        }
        ("count", ..) if needs_no_loop => {
            if iter.may_outnumber_usize() {
                let (is_empty, last) = (iter.is_empty(cx)?, iter.last_index(cx)?);
                let most = cx.ir.usize(usize::MAX);
                let fits = cx.ir.relation(Op::Lt, last, most);
                let fits = cx.ir.or(is_empty, fits);
                cx.check(fits, "count overflowed usize", &[]);
            }
            iter.length(cx).map(Value::from)
        }
        ("last", ..) | ("max", _, Iter::Range { .. }) if needs_no_loop => {
            Iter::Rev(Rc::clone(iter)).first(cx)
        }
        ("next", ..) | ("min", _, Iter::Range { end: Some(_), .. }) => iter.first(cx),
        ("fold", [first, step], ..) => {
            iter.fold(cx, first, &mut |cx, total, item| call::apply(cx, step, vec![total, item]))
        }
        ("for_each", [body], ..) => {
            iter.fold(cx, &Value::UNIT, &mut |cx, _, item| call::apply(cx, body, vec![item]))
        }
        ("count", ..) => {
            let (zero, one) = (cx.ir.usize(0), cx.ir.usize(1));
            iter.fold(cx, &zero.into(), &mut |cx, count, _| {
                operator::arithmetic(cx, Op::Add, &count, &one.into())
            })
        }
        ("any", [test], ..) => {
            iter.search(cx, &mut |cx, item| option::satisfies(cx, test, item)).map(Value::from)
        }
        ("all", [test], ..) => {
            let fails = iter.search(cx, &mut |cx, item| {
                option::satisfies(cx, test, item).map(|holds| cx.ir.not(holds))
            })?;
            Ok(cx.ir.not(fails).into())
        }
        ("position", [test], ..) => {
            let before = cx.ir.number(Primitive::USIZE, -1);
            let position = cx.materialise(&before.into())?;
            let found = iter.search(cx, &mut |cx, item| {
                let last = cx.scalar_at(&position)?;
                let next = cx.ir.with(Ir::Add, last, 1);
                cx.store(&position, &next.into()).and_then(|()| option::satisfies(cx, test, item))
            })?;
            cx.load(&position).and_then(|position| cx.option(found, position))
        }
        ("find", [test], ..) => iter.find(cx, &mut |cx, item| option::satisfies(cx, test, item)),
        _ => iter.pick_item(cx, name, rest),
    }
}

impl Iter {
    pub(in crate::lower) fn fold(
        &self,
        cx: &mut Lowering,
        first: &Value,
        step: &mut dyn FnMut(&mut Lowering, Value, Value) -> Flow<Value>,
    ) -> Flow<Value> {
        let total = cx.hold(None, first)?;
        self.each(cx, &mut |cx, item| {
            let old = cx.held(&total)?;
            let new = step(cx, old, item)?;
            cx.replace(&total, &new)
        })?;
        cx.held(&total)
    }

    /// Whether `test` holds for any item. It stops at the first.
    pub(in crate::lower) fn search(
        &self,
        cx: &mut Lowering,
        test: &mut dyn FnMut(&mut Lowering, Value) -> Flow<Scalar>,
    ) -> Flow<Scalar> {
        let no = cx.ir.bool(false);
        let found = cx.materialise(&no.into())?;
        cx.scope(&mut |cx, end| {
            self.each(cx, &mut |cx, item| {
                let holds = test(cx, item)?;
                cx.store(&found, &holds.into())?;
                cx.jump_if(holds, end)
            })
        })?;
        cx.scalar_at(&found)
    }

    fn find(
        &self,
        cx: &mut Lowering,
        test: &mut dyn FnMut(&mut Lowering, Value) -> Flow<Scalar>,
    ) -> Flow<Value> {
        let last = Holder::default();
        let found =
            self.search(cx, &mut |cx, item| cx.arrive(&last, &item).and_then(|()| test(cx, item)))?;
        cx.held(&last).and_then(|item| cx.option(found, item))
    }

    pub(in crate::lower) fn first(&self, cx: &mut Lowering) -> Flow<Value> {
        match self {
            _ if let Some((state, from_back)) = self.as_resumed() => {
                let item = Holder::default();
                let exists =
                    resume::pull(cx, state, from_back, &mut |cx, own| cx.arrive(&item, &own))?;
                cx.held(&item).and_then(|item| cx.option(exists, item))
            }
            Self::Pulled(next, state) => impls::invoke(cx, *next, vec![state.clone()]),
            _ => self.find(cx, &mut |cx, _| Ok(cx.ir.bool(true))),
        }
    }

    /// Whether there are items, and if so, the fold of what `prepare` makes of them.
    fn reduce(
        &self,
        cx: &mut Lowering,
        prepare: &mut dyn FnMut(&mut Lowering, Value) -> Flow<Value>,
        step: &mut dyn FnMut(&mut Lowering, Value, Value) -> Flow<Value>,
    ) -> Flow<(Scalar, Value)> {
        let (no, best) = (cx.ir.bool(false), cx.new_holder(None));
        let exists = self.fold(cx, &no.into(), &mut |cx, exists, item| {
            let (exists, item) = (cx.scalar(&exists)?, prepare(cx, item)?);
            let is_first = cx.ir.not(exists);
            cx.when(is_first, &mut |cx| cx.arrive(&best, &item))?;
            cx.when(exists, &mut |cx| {
                let old = cx.held(&best)?;
                let new = step(cx, old, item.clone())?;
                cx.arrive(&best, &new)
            })?;
            Ok(cx.ir.bool(true).into())
        })?;
        Ok((cx.scalar(&exists)?, cx.held(&best)?))
    }

    /// The methods that give one item, or `None` if there is none.
    fn pick_item(&self, cx: &mut Lowering, name: &str, rest: &[Value]) -> Flow<Value> {
        // Of equal items, `min` gives the first and `max` the last.
        let replaces = if name.starts_with("min") { Op::Gt } else { Op::Le };
        let mut same = |_: &mut Lowering, item| Ok(item);
        let (exists, item) = match (name, rest) {
            ("last", _) => self.reduce(cx, &mut same, &mut |_, _, new| Ok(new))?,
            ("reduce", [step]) => self
                .reduce(cx, &mut same, &mut |cx, old, new| call::apply(cx, step, vec![old, new]))?,
            ("min" | "max", _) => self.reduce(cx, &mut same, &mut |cx, old, new| {
                order::method(cx, name, &[old, new], false)
            })?,
            ("min_by" | "max_by", [compare]) => {
                self.reduce(cx, &mut same, &mut |cx, old, new| {
                    let order = call::apply(cx, compare, vec![old.clone(), new.clone()])?;
                    let is_better = operator::ordering_is(cx, replaces, &order)?;
                    cx.choose(is_better, &new, &old)
                })?
            }
            ("min_by_key" | "max_by_key", [key]) => {
                let mut keyed = |cx: &mut Lowering, item: Value| {
                    Ok(Value::Tuple(vec![call::apply(cx, key, vec![item.clone()])?, item]))
                };
                let (exists, pair) = self.reduce(cx, &mut keyed, &mut |cx, old, new| {
                    let (first, second) = (cx.parts(&old)?, cx.parts(&new)?);
                    let is_better = order::holds(cx, replaces, &first[0], &second[0])?;
                    cx.choose(is_better, &new, &old)
                })?;
                (
                    exists,
                    if matches!(pair, Value::Absent) {
                        pair
                    } else {
                        cx.parts(&pair)?.swap_remove(1)
                    },
                )
            }
            _ => return cx.no_method(name),
        };
        cx.option(exists, item)
    }
}
