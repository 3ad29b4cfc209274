//! Branches, loops and jumps.

use syclone_ir::{self as ir, Instruction, Label};

use super::builder::Scalar;
use super::cascade::Rounds;
use super::place::Place;
use super::{Flow, Lowering, MAX_NESTING, Stop, cascade, reached};

/// Counts the loops that have been started.
pub(super) type Time = u64;

/// How often a loop is lowered before its variables' references must have settled.
const MAX_ATTEMPTS: usize = 8;

/// A loop that is being lowered.
pub(super) struct OpenLoop {
    start: Time,
    /// How many of each there were before it.
    vars: usize,
    memories: usize,
    /// Whether it has relied on the shape of a [holder](super::holder) that has grown since.
    is_stale: bool,
}

impl Lowering {
    /// The outermost open loop that a variable of that age lies outside.
    fn first_loop_after(&self, born: Option<Time>) -> Option<&OpenLoop> {
        self.open_loops.iter().find(|open| born.is_some_and(|born| born < open.start))
    }

    /// Whether what was made at `own` is in a loop that the variable lies outside.
    pub(super) fn is_from_later_loop(&self, born: Option<Time>, own: Time) -> bool {
        self.first_loop_after(born).is_some_and(|open| open.start <= own)
    }

    /// The same, for private storage.
    pub(super) fn lies_in_later_loop(&self, born: Option<Time>, place: &Place) -> bool {
        self.first_loop_after(born)
            .is_some_and(|open| self.is_allocated_since(place, open.vars, open.memories))
    }

    /// Notes that a variable has grown, whose shape was last relied on at `seen`.
    pub(super) fn lower_again(&mut self, born: Time, seen: Time) {
        if let Some(open) = self.open_loops.iter_mut().find(|open| born < open.start) {
            open.is_stale |= open.start <= seen;
        }
    }

    /// The body of the loop `label`.
    fn loop_body(
        &mut self,
        label: Label,
        rounds: Rounds,
        body: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<ir::Block> {
        let outside = cascade::enter_loop(self);
        self.loops.push((label, self.site.clone()));
        let (start, spent) = (self.borrows.start_loop(), (self.ir.statements, self.private_bytes));
        for _ in 0..MAX_ATTEMPTS {
            self.clock += 1;
            let (vars, memories) = (self.ir.kernel.vars.len(), self.ir.kernel.memories.len());
            self.open_loops.push(OpenLoop { start: self.clock, vars, memories, is_stale: false });
            let lowered = self.deeper(body);
            if self.open_loops.pop().is_some_and(|open| open.is_stale) && lowered.is_ok() {
                (self.ir.statements, self.private_bytes) = spent;
                cascade::enter_loop(self);
                continue;
            }
            let (mut block, _) = lowered?;
            self.end_loop(start)?;
            return cascade::leave_loop(self, outside, rounds, &mut block).map(|()| block);
        }
        self.refuse("the references in this loop's variables point to ever more places: keep indices instead")
    }

    /// Collects what `inside` appends. `None` means that its end is never reached.
    pub(super) fn nested<T>(
        &mut self,
        inside: &mut dyn FnMut(&mut Self) -> Flow<T>,
    ) -> Flow<(ir::Block, Option<T>)> {
        let outer = std::mem::take(&mut self.ir.block);
        let result = inside(self);
        Ok((std::mem::replace(&mut self.ir.block, outer), reached(result)?))
    }

    /// As [`Self::nested`], for a block that stays a block.
    fn deeper<T>(
        &mut self,
        inside: &mut dyn FnMut(&mut Self) -> Flow<T>,
    ) -> Flow<(ir::Block, Option<T>)> {
        if self.nesting == MAX_NESTING {
            return self
                .refuse(format_args!("branches and loops nest more than {MAX_NESTING} deep here"));
        }
        self.nesting += 1;
        let result = self.nested(inside);
        self.nesting -= 1;
        result
    }

    /// It diverges if both arms do.
    pub(super) fn branch(
        &mut self,
        condition: Scalar,
        arm: &mut dyn FnMut(&mut Self, bool) -> Flow<()>,
    ) -> Flow<()> {
        let (then, first) = self.deeper(&mut |this| arm(this, true))?;
        let (otherwise, second) = self.deeper(&mut |this| arm(this, false))?;
        self.ir.push(Instruction::If { condition: condition.value, then, otherwise });
        first.or(second).ok_or(Stop::Diverged)
    }

    pub(super) fn when(
        &mut self,
        condition: Scalar,
        then: &mut dyn FnMut(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        let (then, _) = self.deeper(then)?;
        self.ir.push(Instruction::If { condition: condition.value, then, otherwise: Vec::new() });
        Ok(())
    }

    pub(super) fn jump<T>(&mut self, label: Label) -> Flow<T> {
        self.repay_loans(label)?;
        self.ir.targeted[label.0 as usize] = true;
        self.ir.push(Instruction::Break(label));
        Err(Stop::Diverged)
    }

    pub(super) fn jump_if(&mut self, condition: Scalar, label: Label) -> Flow<()> {
        self.when(condition, &mut |this| this.jump(label))
    }

    pub(super) fn jump_unless(&mut self, condition: Scalar, label: Label) -> Flow<()> {
        let fails = self.ir.not(condition);
        self.jump_if(fails, label)
    }

    /// Code that can be left by a jump. If nothing jumps there is no scope, and its values live on.
    pub(super) fn scope(
        &mut self,
        inside: &mut dyn FnMut(&mut Self, Label) -> Flow<()>,
    ) -> Flow<()> {
        let (label, start) = (self.ir.new_label(), self.ir.block.len());
        let end = reached(inside(self, label))?;
        if !self.ir.is_targeted(label) {
            return end.ok_or(Stop::Diverged);
        }
        let body = self.ir.block.split_off(start);
        self.ir.push(Instruction::Scope { label, body });
        Ok(())
    }

    pub(super) fn forever(
        &mut self,
        body: &mut dyn FnMut(&mut Self, Label) -> Flow<()>,
    ) -> Flow<()> {
        let label = self.ir.new_label();
        let body = self.loop_body(label, Rounds::Open, &mut |this| body(this, label))?;
        self.ir.push(Instruction::Loop { label, body });
        if self.ir.is_targeted(label) { Ok(()) } else { Err(Stop::Diverged) }
    }

    /// Runs `body` for each of `0..count`.
    pub(super) fn repeat(
        &mut self,
        count: Scalar,
        body: &mut dyn FnMut(&mut Self, Scalar) -> Flow<()>,
    ) -> Flow<()> {
        self.repeat_within(count, None, body)
    }

    /// As [`repeat`](Self::repeat). With `most`, the loop lies in no other, and `count` is at most that.
    pub(super) fn repeat_within(
        &mut self,
        count: Scalar,
        most: Option<u64>,
        body: &mut dyn FnMut(&mut Self, Scalar) -> Flow<()>,
    ) -> Flow<()> {
        let (label, index) = (self.ir.new_label(), self.ir.new_value(count.ty, None));
        let rounds =
            most.map_or(Rounds::Counted { index, count }, |most| Rounds::Outermost { index, most });
        let body = self.loop_body(label, rounds, &mut |this| body(this, index))?;
        self.ir.push(Instruction::For { label, index: index.value, count: count.value, body });
        Ok(())
    }
}
