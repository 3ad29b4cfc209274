//! Branches and scopes.

use std::mem;

use super::place::Role;
use super::{Flow, Simplifier};
use crate::builder::Emit;
use crate::passes::periodic::periodic_test;
use crate::{BinaryOp, Block, Conversion, Instruction, Label, Op, Statement, UnaryOp, Value, Var};

/// The most work that both sides of a branch may hold, for it to become selections.
const SPECULATION: usize = 12;

/// One side of a branch, as written.
struct Side {
    block: Block,
    flow: Flow,
    assigned: Vec<Var>,
}

impl Simplifier<'_> {
    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: &[Statement],
        otherwise: &[Statement],
    ) -> Flow {
        if let Some(truth) = self.bits(condition) {
            return self.block(if truth == 1 { then } else { otherwise });
        }
        if speculate(then, SPECULATION).and_then(|left| speculate(otherwise, left)).is_some()
            && !self.is_periodic(condition)
        {
            self.select(condition, then, otherwise);
            return Flow::Continues;
        }
        let (mut condition, mut then, mut otherwise) =
            (condition, self.side(condition, true, then), self.side(condition, false, otherwise));
        let is_negation = matches!(self.op(condition), Some(Op::Unary(UnaryOp::Not, _)));
        if !otherwise.block.is_empty() && (then.block.is_empty() || is_negation) {
            condition = self.not(condition);
            mem::swap(&mut then, &mut otherwise);
        }

        // A side that only fails is a check.
        for (side, other, truth) in [(&then, &otherwise, true), (&otherwise, &then, false)] {
            if let [Statement { instruction: Instruction::Check { site, values, .. }, location }] =
                &side.block[..]
                && side.flow == Flow::Leaves
                && other.block.is_empty()
            {
                let condition = if truth { self.not(condition) } else { condition };
                self.builder.location = *location;
                return self.check(
                    condition,
                    Instruction::Check { condition, site: *site, values: values.clone() },
                );
            }
        }

        self.push(Instruction::If { condition, then: then.block, otherwise: otherwise.block });
        match (then.flow, otherwise.flow) {
            (Flow::Leaves, Flow::Leaves) => return Flow::Leaves,
            (Flow::Leaves, Flow::Continues) => {
                self.known.forget(otherwise.assigned);
                self.assume(condition, false);
            }
            (Flow::Continues, Flow::Leaves) => {
                self.known.forget(then.assigned);
                self.assume(condition, true);
            }
            (Flow::Continues, Flow::Continues) => {
                self.known.forget(then.assigned.into_iter().chain(otherwise.assigned));
            }
        }
        Flow::Continues
    }

    /// Whether it holds in so few rounds of the loop around it that selections would slow the rest.
    fn is_periodic(&self, condition: Value) -> bool {
        let test = self.op(condition).and_then(|op| periodic_test(op, |value| self.op(value)));
        test.is_some_and(|(round, _)| {
            let whole = match self.op(round) {
                Some(Op::Convert(Conversion::Truncate, whole)) => whole,
                _ => round,
            };
            self.loop_index == Some(whole)
        })
    }

    fn side(&mut self, condition: Value, truth: bool, block: &[Statement]) -> Side {
        self.enclosed(Role::Plain, |this| {
            this.assume(condition, truth);
            this.block(block)
        })
    }

    /// Writes a block of its own, and then returns to what was known before it.
    fn enclosed(&mut self, role: Role, write: impl FnOnce(&mut Self) -> Flow) -> Side {
        let (mark, location) = (self.known.mark(), self.builder.location);
        self.frames.open(role);
        let flow = write(self);
        self.known.return_to(mark);
        self.builder.location = location;
        Side { block: self.frames.close(), flow, assigned: self.known.assigned_since(mark) }
    }

    /// Writes the body of a labelled statement, after which its assignments are unknown.
    pub(super) fn labelled(
        &mut self,
        label: Label,
        role: Role,
        write: impl FnOnce(&mut Self) -> Flow,
    ) -> (Label, Block) {
        let new_label = self.label();
        self.new_labels[label] = new_label;
        let body = self.enclosed(role, write);
        self.known.forget(body.assigned);
        (new_label, body.block)
    }

    pub(super) fn scope(&mut self, label: Label, write: impl FnOnce(&mut Self) -> Flow) -> Flow {
        if self.source.breaks[label] == 0 {
            return write(self);
        }
        let (label, body) = self.labelled(label, Role::Plain, write);
        self.push(Instruction::Scope { label, body });
        Flow::Continues
    }

    /// Runs both sides, and chooses what they assign.
    fn select(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement]) {
        let (outer, location) = (mem::replace(&mut self.defers_sets, true), self.builder.location);
        let start = self.known.mark();
        let sides = [(true, then), (false, otherwise)].map(|(truth, block)| {
            let mark = self.known.mark();
            self.assume(condition, truth);
            self.block(block);
            let assigned = self.known.assigned_since(mark).into_iter();
            let assigned: Vec<_> = assigned.map(|var| (var, self.read_var(var))).collect();
            self.known.return_to(mark);
            assigned
        });
        (self.defers_sets, self.builder.location) = (outer, location);
        for var in self.known.assigned_since(start) {
            let [a, b] = sides.each_ref().map(|side| {
                match side.binary_search_by_key(&var, |&(var, _)| var) {
                    Ok(position) => side[position].1,
                    Err(_) => self.read_var(var),
                }
            });
            let chosen = self.value(self.source.vars[var], Op::Select(condition, a, b));
            self.write_var(var, chosen);
        }
    }
}

/// What is left of `budget` after running `block` unconditionally, if that is harmless.
fn speculate(block: &[Statement], budget: usize) -> Option<usize> {
    block.iter().try_fold(budget, |budget, statement| match &statement.instruction {
        Instruction::Let(_, Op::Constant(_) | Op::Param(_) | Op::Builtin(..) | Op::Get(_)) => {
            Some(budget)
        }
        Instruction::Let(
            _,
            Op::Binary(BinaryOp::FDiv | BinaryOp::FastDiv, ..)
            | Op::Unary(UnaryOp::Sqrt | UnaryOp::FastSqrt, _),
        ) => budget.checked_sub(8),
        Instruction::Let(_, op) if op.is_speculatable() => budget.checked_sub(1),
        Instruction::Set(..) => budget.checked_sub(1),
        Instruction::If { then, otherwise, .. } => {
            speculate(otherwise, speculate(then, budget.checked_sub(1)?)?)
        }
        _ => None,
    })
}
