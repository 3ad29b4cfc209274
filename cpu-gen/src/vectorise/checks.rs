//! Checks: a branch that is not taken, to cold code that records the failure and returns.

use std::mem::offset_of;

use syclone_ir::{BinaryOp, Comparison, Conversion, Handle, Op as IrOp, Site, Type, Value};

use super::Vectoriser;
use super::form::Form;
use crate::abi::Header;
use crate::vector::{Exit, Kind, Op, Val};

impl Vectoriser<'_> {
    pub(super) fn check(&mut self, condition: Value, site: Site, values: &[Value]) {
        let Some(doubt) = self.doubt(condition) else {
            return self.check_exactly(condition, site, values);
        };
        if self.b.bits(doubt) == Some(0) {
            return;
        }
        let [slow, fast] = self.b.branch(doubt);
        self.b.resume_cold(slow);
        self.check_exactly(condition, site, values);
        let slow = self.b.suspend();
        self.b.join(&[(fast, Vec::new()), (slow, Vec::new())]);
    }

    /// For a bounds check, a cheap test that is zero if all lanes, active or not, pass.
    fn doubt(&mut self, condition: Value) -> Option<Val> {
        let Some(IrOp::Compare(Comparison::ULt, index, limit)) =
            self.facts.values[condition.index()].op
        else {
            return None;
        };
        let Form::Uniform(mut limit) = self.form(limit) else { return None };
        let narrow = self.extended(index);
        let index = self.form(narrow.map_or(index, |(narrow, _)| narrow));
        if matches!(index, Form::Uniform(_)) {
            return None;
        }
        if narrow.is_some() {
            let capped = self.b.with(BinaryOp::UMin, limit, i32::MAX as u64);
            limit = self.b.resize(Conversion::Truncate, capped, Type::I32);
        }
        match index {
            Form::Affine { base, step: step @ 1..0x10000 } => {
                let span = step as u64 * u64::from(self.variant.lanes - 1);
                let raised = self.b.with(BinaryOp::UMax, limit, span);
                let room = self.b.with(BinaryOp::Sub, raised, span);
                Some(self.b.compare(Comparison::ULe, room, base))
            }
            Form::Vector { regs, .. } if !self.b.kind(regs[0]).is_wide() && self.is_full() => {
                let most =
                    regs[1..].iter().fold(regs[0], |a, &b| self.b.binary(BinaryOp::UMax, a, b));
                let limit = self.b.splat(limit);
                let inside = self.b.compare(Comparison::ULt, most, limit);
                let inside = self.b.pure(Op::SignBits(inside), Kind::I32);
                Some(self.b.compare_with(
                    Comparison::Ne,
                    inside,
                    (1 << self.target.register_lanes()) - 1,
                ))
            }
            _ => None,
        }
    }

    fn check_exactly(&mut self, condition: Value, site: Site, values: &[Value]) {
        let (failing, [fail, pass]) = match self.form(condition) {
            Form::Uniform(truth) if self.b.bits(truth) == Some(1) => return,
            Form::Uniform(truth) => {
                let [pass, fail] = self.b.branch(truth);
                (self.mask(), [fail, pass])
            }
            condition => {
                let (_, failing) = self.divide_mask(condition);
                (failing, self.b.branch(failing))
            }
        };
        self.b.resume_cold(fail);
        for (position, &value) in values.iter().enumerate() {
            let (value, signed) = self.extended(value).unwrap_or((value, false));
            let form = self.form(value);
            let val = self.first_of(failing, form);
            let val = self.b.bitcast(val, self.b.kind(val).int());
            let extension = if signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
            let val = self.b.resize(extension, val, Type::I64);
            let place = self.scratch_at((offset_of!(Header, values) + 8 * position) as u64);
            self.b.effect(Op::Store(place, val, Type::I64));
        }
        let (place, site) =
            (self.scratch_at(offset_of!(Header, site) as u64), self.b.word(site.0.into()));
        self.b.effect(Op::Store(place, site, Type::I64));
        self.b.exit(Exit::Return { failed: true });
        self.b.resume(pass);
    }
}
