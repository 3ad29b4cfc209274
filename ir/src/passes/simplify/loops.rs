//! Loops: those that are short and innermost unroll, and the others lose their invariant parts.

use std::mem;

use rustc_hash::FxHashMap;

use super::knowledge::Holds;
use super::place::{Definition, Role};
use super::{Flow, Simplifier};
use crate::builder::Emit;
use crate::visit::size;
use crate::{
    Block, Comparison, Constant, Instruction, Label, Op, Statement, Value, Var, eval, walk,
};

/// The most iterations that unroll.
const MAX_TRIPS: usize = 32;
/// The most statements that one loop may unroll to.
const MAX_UNROLLED: usize = 512;

impl Simplifier<'_> {
    pub(super) fn counted_loop(
        &mut self,
        label: Label,
        index: Value,
        count: Value,
        body: &[Statement],
    ) -> Flow {
        let ty = self.ty(count);
        if let Some(trips) = self.bits(count)
            && (trips <= 1
                || usize::try_from(trips).is_ok_and(|trips| self.may_unroll(trips, body)))
        {
            return self.scope(label, |this| {
                this.repeat(trips, |this, trip| {
                    this.new_values[index] = this.constant(ty, trip);
                    this.block(body)
                })
            });
        }

        let runs = self.compare_with(Comparison::Ne, count, 0);
        let needs_guard = self.bits(runs) != Some(1);
        if needs_guard {
            self.frames.open(Role::Guard);
        }
        let (mut new_index, outer_index) = (index, self.loop_index);
        let (label, body) = self.repeated(label, body, |this| {
            let (frame, bound) = (
                this.frames.id(this.frames.top()),
                this.definitions[count].bound.saturating_sub(1),
            );
            new_index = this.declare(ty, Definition { op: None, frame, bound });
            this.new_values[index] = new_index;
            let below = this.compare(Comparison::ULt, new_index, count);
            this.assume(below, true);
            this.loop_index = Some(new_index);
        });
        self.loop_index = outer_index;
        self.push(Instruction::For { label, index: new_index, count, body });
        if needs_guard {
            match <[_; 1]>::try_from(self.frames.close()) {
                Ok([bare]) => self.frames.push(self.frames.top(), bare),
                Err(then) => {
                    self.push(Instruction::If { condition: runs, then, otherwise: Block::new() })
                }
            }
        }
        Flow::Continues
    }

    pub(super) fn open_loop(&mut self, label: Label, body: &[Statement]) -> Flow {
        if let Some(trips) = self.trips(label, body).filter(|&trips| self.may_unroll(trips, body)) {
            return self.scope(label, |this| this.repeat(trips as u64, |this, _| this.block(body)));
        }
        let (label, body) = self.repeated(label, body, |_| ());
        self.push(Instruction::Loop { label, body });
        Flow::Continues
    }

    fn repeat(&mut self, trips: u64, mut write: impl FnMut(&mut Self, u64) -> Flow) -> Flow {
        let leaves = (0..trips).any(|trip| write(self, trip) == Flow::Leaves);
        if leaves { Flow::Leaves } else { Flow::Continues }
    }

    /// Writes the body of a loop that stays one.
    fn repeated(
        &mut self,
        label: Label,
        body: &[Statement],
        head: impl FnOnce(&mut Self),
    ) -> (Label, Block) {
        let outer_start = mem::replace(&mut self.contents.loop_start, self.contents.now);
        walk(body, &mut |statement| match statement.instruction {
            Instruction::Set(var, _) => self.known.forget([var]),
            Instruction::Store(at, _) => self.contents.write(at.memory),
            Instruction::Let(_, op) if op.has_effect() => self.contents.synchronise(),
            Instruction::Barrier(_) | Instruction::Fence(_) => self.contents.synchronise(),
            _ => {}
        });
        let written = self.labelled(label, Role::Body, |this| {
            head(this);
            this.block(body)
        });
        self.contents.loop_start = outer_start;
        written
    }

    /// Also charges the growth, if the answer is yes.
    fn may_unroll(&mut self, trips: usize, body: &[Statement]) -> bool {
        if trips > MAX_TRIPS
            || body.iter().any(|statement| statement.instruction.contains(&Instruction::is_loop))
        {
            return false;
        }
        let unrolled = trips * size(body);
        let fits = unrolled <= MAX_UNROLLED.min(*self.growth);
        if fits {
            *self.growth -= unrolled;
        }
        fits
    }

    /// The most times that a `Loop`'s body starts, if constants alone lead to a break from it.
    fn trips(&self, label: Label, body: &[Statement]) -> Option<usize> {
        if size(body) > MAX_UNROLLED {
            return None;
        }
        let mut values = FxHashMap::<Value, Option<Constant>>::default();
        let mut vars = FxHashMap::<Var, Option<Constant>>::default();
        let at_entry = |var| match self.known.holds(var) {
            Holds::Zero => Some(Constant::new(self.source.vars[var], 0)),
            Holds::Value(value) => self.as_constant(value),
            Holds::Unknown => None,
        };
        for trip in 1..=MAX_TRIPS {
            let mut tests_a_constant = false;
            for statement in body {
                let known = |value| {
                    values
                        .get(&value)
                        .copied()
                        .unwrap_or_else(|| self.as_constant(self.new_values[value]))
                };
                match statement.instruction {
                    Instruction::Let(value, op) => {
                        let result = match op {
                            Op::Get(var) => {
                                vars.get(&var).copied().unwrap_or_else(|| at_entry(var))
                            }
                            _ => eval(&op, self.source.values[value], known),
                        };
                        values.insert(value, result);
                    }
                    Instruction::Call { ref results, .. } => {
                        values.extend(results.iter().map(|&result| (result, None)))
                    }
                    Instruction::Set(var, value) => _ = vars.insert(var, known(value)),
                    Instruction::Break(target) if target == label => return Some(trip),
                    Instruction::If { condition, ref then, ref otherwise }
                        if otherwise.is_empty()
                            && then.last().is_some_and(|last| {
                                last.instruction == Instruction::Break(label)
                            })
                            && then
                                .iter()
                                .all(|inner| inner.instruction.blocks().next().is_none()) =>
                    {
                        match known(condition).map(Constant::bits) {
                            Some(1) => return Some(trip),
                            truth => tests_a_constant |= truth.is_some(),
                        }
                    }
                    _ => walk(std::slice::from_ref(statement), &mut |inner| {
                        if let Instruction::Set(var, _) = inner.instruction {
                            vars.insert(var, None);
                        }
                    }),
                }
            }
            if !tests_a_constant {
                break;
            }
        }
        None
    }
}
