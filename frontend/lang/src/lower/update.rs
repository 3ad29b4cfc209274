//! `+=` and the like.

use syclone_syntax::{BinaryOp, Expr, ExprKind, FactId, Position};

use super::loan::Borrowed;
use super::locate::Located;
use super::operator::{arithmetic, overloaded};
use super::value::Value;
use super::{Flow, Lowering, call};
use crate::describe::Fact;

/// One such statement.
pub(super) struct Update<'a> {
    pub at: Position,
    pub op: BinaryOp,
    pub place: &'a Expr,
    pub value: &'a Expr,
    pub overload: Option<FactId>,
    pub order: Option<FactId>,
}

impl Update<'_> {
    pub(super) fn lower(&self, cx: &mut Lowering) -> Flow<()> {
        // A literal has no effects, so it can wait for the type of the place.
        if matches!(*self.value.kind, ExprKind::Literal { .. }) {
            let place = cx.target(self.place)?;
            let sibling = match &place {
                Located::Place(place) => Some(Value::Shared(place.clone())),
                _ => None,
            };
            let value = cx.operand(self.value, sibling.as_ref())?;
            return self.apply(cx, place, value);
        }
        if self.order.is_some_and(|order| matches!(cx.fact(order), Fact::PlaceFirst(true))) {
            let place = cx.target(self.place)?;
            return cx.expr(self.value).and_then(|value| self.apply(cx, place, value));
        }
        let value = cx.expr(self.value)?;
        cx.target(self.place).and_then(|place| self.apply(cx, place, value))
    }

    fn apply(&self, cx: &mut Lowering, place: Located, value: Value) -> Flow<()> {
        cx.at(self.at);
        if let Some(Fact::Function(describe)) = overloaded(cx, self.overload) {
            let mut borrowed = Borrowed::default();
            let target = cx.lend(place, None, &mut borrowed)?;
            call::invoke(cx, describe, vec![target, value])?;
            return cx.give_back(borrowed);
        }
        let target = cx.borrow_mutably(place, None)?;
        let old = cx.dereference(target.clone())?;
        let new = arithmetic(cx, self.op, &old, &value)?;
        cx.store_through(&target, &new)
    }
}
