//! `+=` and the like.

use syclone_syntax::{BinaryOp, Expr, ExprKind, FactId, Holding, Position};

use super::effects::observe;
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
    pub holding: Holding,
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
            return self.place_first(cx);
        }
        let value = cx.expr(self.value)?;
        cx.target(self.place).and_then(|place| self.apply(cx, place, value))
    }

    /// Refuses what the native body, and so `check`, would get wrong.
    fn place_first(&self, cx: &mut Lowering) -> Flow<()> {
        let (place, finding) = observe(cx, &mut |cx| cx.target(self.place))?;
        let (value, computing) = observe(cx, &mut |cx| cx.expr(self.value))?;
        let ((), applying) = observe(cx, &mut |cx| self.apply(cx, place.clone(), value.clone()))?;
        match self.holding {
            Holding::Copy if computing.overwrites(&applying) => cx.refuse(
                "the right side of this assignment writes the memory that its left side has borrowed: \
                 put the right side in a variable first",
            ),
            Holding::Nothing if finding.changes_anything() || computing.disturbs(&finding) => cx.refuse(
                "the index of this assignment changes something, or its right side changes the index: \
                 put the index in a variable first",
            ),
            _ => Ok(()),
        }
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
