//! The methods that use an iterator up.

use std::rc::Rc;

use syclone_ir::BinaryOp as Ir;
use syclone_syntax::BinaryOp as Op;

use super::Iter;
use crate::data::{Primitive, Type};
use crate::lower::choice::Join;
use crate::lower::value::{Scalar, Value, pointee_type};
use crate::lower::{Flow, Lowering};

impl Lowering {
    pub(super) fn fold(
        &mut self,
        iter: &Iter,
        first: &Value,
        step: &mut dyn FnMut(&mut Self, Value, Value) -> Flow<Value>,
    ) -> Flow<Value> {
        let total = self.materialise(first)?;
        self.each(iter, &mut |this, item| {
            let old = this.load(&total)?;
            let new = step(this, old, item)?;
            this.store(&total, &new)
        })?;
        self.load(&total)
    }

    /// Whether `test` holds for any item. It stops at the first.
    pub(super) fn search(
        &mut self,
        iter: &Iter,
        test: &mut dyn FnMut(&mut Self, Value) -> Flow<Scalar>,
    ) -> Flow<Scalar> {
        let no = self.bool(false);
        let found = self.materialise(&no.into())?;
        self.scope(&mut |this, end| {
            this.each(iter, &mut |this, item| {
                let holds = test(this, item)?;
                this.store(&found, &holds.into())?;
                this.jump_if(holds, end)
            })
        })?;
        self.scalar_at(&found)
    }

    fn find(
        &mut self,
        iter: &Iter,
        test: &mut dyn FnMut(&mut Self, Value) -> Flow<Scalar>,
    ) -> Flow<Value> {
        let mut last = Join::default();
        let found = self.search(iter, &mut |this, item| {
            this.type_of(&item)?;
            this.arrive(&mut last, &item).and_then(|()| test(this, item))
        })?;
        self.joined(&last).and_then(|item| self.option(found, item))
    }

    pub(super) fn first(&mut self, iter: &Iter) -> Flow<Value> {
        self.find(iter, &mut |this, _| Ok(this.bool(true)))
    }

    /// Whether there are items, and if so, the fold of what `prepare` makes of them.
    fn reduce(
        &mut self,
        iter: &Iter,
        prepare: &mut dyn FnMut(&mut Self, Value) -> Flow<Value>,
        step: &mut dyn FnMut(&mut Self, Value, Value) -> Flow<Value>,
    ) -> Flow<(Scalar, Value)> {
        let (no, mut best) = (self.bool(false), Join::default());
        let exists = self.fold(iter, &no.into(), &mut |this, exists, item| {
            let (exists, item) = (this.scalar(&exists)?, prepare(this, item)?);
            this.type_of(&item)?;
            let is_first = this.not(exists);
            this.when(is_first, &mut |this| this.arrive(&mut best, &item))?;
            this.when(exists, &mut |this| {
                let old = this.joined(&best)?;
                let new = step(this, old, item.clone())?;
                this.arrive(&mut best, &new)
            })?;
            Ok(this.bool(true).into())
        })?;
        Ok((self.scalar(&exists)?, self.joined(&best)?))
    }

    /// The methods that give one item, or `None` if there is none.
    fn pick_item(&mut self, iter: &Iter, name: &str, rest: &[Value]) -> Flow<Value> {
        // Of equal items, `min` gives the first and `max` the last.
        let replaces = if name.starts_with("min") { Op::Gt } else { Op::Le };
        let mut same = |_: &mut Self, item| Ok(item);
        let (exists, item) = match (name, rest) {
            ("last", _) => self.reduce(iter, &mut same, &mut |_, _, new| Ok(new))?,
            ("reduce", [step]) => self
                .reduce(iter, &mut same, &mut |this, old, new| this.apply(step, vec![old, new]))?,
            ("min" | "max", _) => self.reduce(
                iter,
                &mut |this, item| this.type_of(&item).and_then(|_| this.dereference(item)),
                &mut |this, old, new| this.method(name, &[old, new], None),
            )?,
            ("min_by" | "max_by", [compare]) => {
                self.reduce(iter, &mut same, &mut |this, old, new| {
                    let order = this.apply(compare, vec![old.clone(), new.clone()])?;
                    let is_better = this.ordering_is(replaces, &order)?;
                    this.choose(is_better, &new, &old)
                })?
            }
            ("min_by_key" | "max_by_key", [key]) => {
                let mut keyed = |this: &mut Self, item: Value| {
                    Ok(Value::Tuple(vec![this.apply(key, vec![item.clone()])?, item]))
                };
                let (exists, pair) = self.reduce(iter, &mut keyed, &mut |this, old, new| {
                    let (first, second) = (this.parts(&old)?, this.parts(&new)?);
                    let is_better = this.arithmetic(replaces, &first[0], &second[0])?;
                    let is_better = this.scalar(&is_better)?;
                    this.choose(is_better, &new, &old)
                })?;
                (exists, self.parts(&pair)?.swap_remove(1))
            }
            _ => return self.no_method(name),
        };
        self.option(exists, item)
    }

    /// Where `sum` or `product` starts.
    fn neutral(&mut self, op: Op, ty: &Type) -> Flow<Value> {
        match ty {
            Type::Primitive(ty) if op == Op::Mul => Ok(self.number(*ty, 1).into()),
            Type::Primitive(ty) if ty.ir.is_float() => Ok(self.float(*ty, -0.0).into()),
            _ if matches!(ty, Type::Primitive(_))
                || ty.wide_sign().is_some()
                || ty.is_complex() =>
            {
                let mut next = i64::from(op == Op::Mul);
                Ok(self
                    .assemble(ty, &mut |this, leaf| this.number(leaf, std::mem::take(&mut next))))
            }
            _ => self.refuse("`sum` and `product` need numbers: use `fold`"),
        }
    }

    pub(super) fn consume(
        &mut self,
        iter: &Rc<Iter>,
        name: &str,
        rest: &[Value],
        result: Option<&Type>,
    ) -> Flow<Value> {
        let needs_no_loop = iter.is_indexed(true) && !iter.is_endless();
        match (name, rest, result, &**iter) {
            ("contains", [value], _, Iter::Range { start, end: Some(end), inclusive }) => {
                let value = self.scalar(value)?;
                let (above, below) = (
                    self.relation(Op::Le, *start, value),
                    self.relation(if *inclusive { Op::Le } else { Op::Lt }, value, *end),
                );
                Ok(self.and(above, below).into())
            }
            ("is_empty", _, _, Iter::Range { start, end: Some(end), inclusive }) => {
                let has_items =
                    self.relation(if *inclusive { Op::Le } else { Op::Lt }, *start, *end);
                Ok(self.not(has_items).into())
            }
            ("count", ..) if needs_no_loop => {
                if iter.may_outnumber_usize() {
                    let (is_empty, last) = (self.is_empty(iter)?, self.last_index(iter)?);
                    let most = self.usize(usize::MAX);
                    let fits = self.relation(Op::Lt, last, most);
                    let fits = self.or(is_empty, fits);
                    self.check(fits, "count overflowed usize", &[]);
                }
                self.length(iter).map(Value::from)
            }
            ("last", ..) | ("max", _, _, Iter::Range { .. }) if needs_no_loop => {
                self.first(&Iter::Rev(Rc::clone(iter)))
            }
            ("next", ..) | ("min", _, _, Iter::Range { end: Some(_), .. }) => self.first(iter),
            ("sum" | "product", _, Some(ty), _) => {
                let op = if name == "sum" { Op::Add } else { Op::Mul };
                let first = self.neutral(op, ty)?;
                self.fold(iter, &first, &mut |this, total, item| {
                    if pointee_type(&item).as_ref() != Some(ty) {
                        return this
                            .refuse("`sum` and `product` need numbers of one type: use `fold`");
                    }
                    this.arithmetic(op, &total, &item)
                })
            }
            ("fold", [first, step], ..) => {
                self.fold(iter, first, &mut |this, total, item| this.apply(step, vec![total, item]))
            }
            ("for_each", [body], ..) => {
                self.fold(iter, &Value::UNIT, &mut |this, _, item| this.apply(body, vec![item]))
            }
            ("count", ..) => {
                let (zero, one) = (self.usize(0), self.usize(1));
                self.fold(iter, &zero.into(), &mut |this, count, _| {
                    this.arithmetic(Op::Add, &count, &one.into())
                })
            }
            ("any", [test], ..) => {
                self.search(iter, &mut |this, item| this.satisfies(test, item)).map(Value::from)
            }
            ("all", [test], ..) => {
                let fails = self.search(iter, &mut |this, item| {
                    this.satisfies(test, item).map(|holds| this.not(holds))
                })?;
                Ok(self.not(fails).into())
            }
            ("position", [test], ..) => {
                let before = self.number(Primitive::USIZE, -1);
                let position = self.materialise(&before.into())?;
                let found = self.search(iter, &mut |this, item| {
                    let last = this.scalar_at(&position)?;
                    let next = this.with(Ir::Add, last, 1);
                    this.store(&position, &next.into()).and_then(|()| this.satisfies(test, item))
                })?;
                self.load(&position).and_then(|position| self.option(found, position))
            }
            ("find", [test], ..) => self.find(iter, &mut |this, item| this.satisfies(test, item)),
            _ => self.pick_item(iter, name, rest),
        }
    }
}
