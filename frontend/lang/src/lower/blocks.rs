//! Branches, loops and jumps.

use syclone_ir::{self as ir, Instruction, Label};

use super::builder::Scalar;
use super::cascade::Rounds;
use super::{Flow, Lowering, MAX_NESTING, Stop, cascade, reached};

impl Lowering {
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
        let (label, outside) = (self.ir.new_label(), cascade::enter_loop(self));
        self.loops.push((label, self.site.clone()));
        let start = self.borrows.start_loop();
        let (mut body, _) = self.deeper(&mut |this| body(this, label))?;
        self.end_loop(start)?;
        cascade::leave_loop(self, outside, Rounds::Open, &mut body)?;
        self.ir.push(Instruction::Loop { label, body });
        if self.ir.is_targeted(label) { Ok(()) } else { Err(Stop::Diverged) }
    }

    /// Runs `body` for each of `0..count`.
    pub(super) fn repeat(
        &mut self,
        count: Scalar,
        body: &mut dyn FnMut(&mut Self, Scalar) -> Flow<()>,
    ) -> Flow<()> {
        let (label, index) = (self.ir.new_label(), self.ir.new_value(count.ty, None));
        let outside = cascade::enter_loop(self);
        self.loops.push((label, self.site.clone()));
        let start = self.borrows.start_loop();
        let (mut body, _) = self.deeper(&mut |this| body(this, index))?;
        self.end_loop(start)?;
        cascade::leave_loop(self, outside, Rounds::Counted { index, count }, &mut body)?;
        self.ir.push(Instruction::For { label, index: index.value, count: count.value, body });
        Ok(())
    }
}
