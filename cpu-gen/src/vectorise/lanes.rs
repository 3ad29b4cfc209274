//! Work that goes one lane at a time: scatters, atomics, long division and failed checks.

use std::mem::offset_of;

use syclone_ir::Handle;
use syclone_ir::{BinaryOp, Comparison, Conversion, Op as IrOp, Site, Type, UnaryOp, Value};

use super::Vectoriser;
use super::form::Form;
use crate::abi::Header;
use crate::vector::{Exit, Kind, Op, Place, Val};

/// The bytes of the widest vector, and of each of the scratch's slots for taking one apart.
const SLOT_BYTES: u64 = 256;
const FIRST_SLOT: u64 = size_of::<Header>().next_multiple_of(64) as u64;
const RESULT_SLOT: usize = 3;
/// The end of the part of the scratch that every kernel has.
pub const FIXED_SCRATCH: u64 = FIRST_SLOT + SLOT_BYTES * (RESULT_SLOT as u64 + 1);
/// Lanes in each round of a loop over a full block.
const UNROLLED: u32 = 8;

impl Vectoriser<'_> {
    /// The place `index * stride + offset` in the scratch.
    pub(super) fn scratch(&mut self, offset: u64, index: Val, stride: u64) -> Place {
        let base = self.b.pure(Op::Scratch, Kind::I64);
        self.b.place(base, index, stride, offset as i64)
    }

    pub(super) fn scratch_at(&mut self, offset: u64) -> Place {
        let zero = self.b.word(0);
        self.scratch(offset, zero, 1)
    }

    /// A word of the scratch for [`lane_by_lane`](Self::lane_by_lane) to use if it has no result.
    pub(super) fn accumulator(&mut self) -> Place {
        self.scratch_at(FIRST_SLOT + RESULT_SLOT as u64 * SLOT_BYTES)
    }

    fn slot(&mut self, slot: usize, lane: Val, ty: Type) -> Place {
        self.scratch(
            FIRST_SLOT + slot as u64 * SLOT_BYTES,
            lane,
            Kind::scalar(ty).ty.bytes().into(),
        )
    }

    /// Readies `form` for [`lane`](Self::lane).
    fn spread(&mut self, form: Form, slot: usize) {
        if let Form::Vector { regs, .. } = form {
            let ty = self.b.kind(regs[0]).ty;
            for (lane, &reg) in self.first_lanes(ty).zip(&*regs) {
                let lane = self.b.word(lane.into());
                let place = self.slot(slot, lane, ty);
                self.b.effect(Op::Store(place, reg, ty));
            }
        }
    }

    /// One lane of anything but a `Bool`.
    fn lane(&mut self, form: Form, slot: usize, lane: Val) -> Val {
        if let Some((base, step)) = form.linear() {
            if step == 0 {
                return base;
            }
            let lane = self.b.resize(Conversion::Truncate, lane, self.b.kind(base).ty);
            let distance = self.b.with(BinaryOp::Mul, lane, step as u64);
            return self.b.binary(BinaryOp::Add, base, distance);
        }
        let first = self.regs(form)[0];
        let ty = self.b.kind(first).ty;
        let place = self.slot(slot, lane, ty);
        self.b.access(Op::Load(place, ty), Kind::scalar(ty))
    }

    /// The lowest of the lanes that `bits` selects, of which there is one.
    pub(super) fn first_of(&mut self, bits: Val, form: Form) -> Val {
        let lane = self.lowest_lane(bits);
        self.spread(form, 0);
        self.lane(form, 0, lane)
    }

    fn lowest_lane(&mut self, bits: Val) -> Val {
        let lane = match self.b.bits(bits) {
            Some(bits) => self.b.word(bits.trailing_zeros().into()),
            None => self.b.unary(UnaryOp::TrailingZeros, bits),
        };
        self.b.resize(Conversion::ZeroExtend, lane, Type::I64)
    }

    /// Calls `f` for each active lane with its number and its operands. With a `result` type, it
    /// gathers what `f` returns. Otherwise what it gives is meaningless.
    pub(super) fn lane_by_lane<const N: usize>(
        &mut self,
        operands: [Form; N],
        result: Option<Type>,
        mut f: impl FnMut(&mut Self, Val, [Val; N]) -> Val,
    ) -> Form {
        let zero = self.b.word(0);
        if self.variant.lanes == 1 {
            let operands = operands.map(|form| self.lane(form, 0, zero));
            return Form::Uniform(f(self, zero, operands));
        }
        operands.iter().enumerate().for_each(|(slot, &form)| self.spread(form, slot));
        let mut run = |this: &mut Self, lane: Val| {
            let operands = std::array::from_fn(|slot| this.lane(operands[slot], slot, lane));
            let val = f(this, lane, operands);
            if let Some(ty) = result {
                let place = this.slot(RESULT_SLOT, lane, ty);
                this.b.effect(Op::Store(place, val, Kind::scalar(ty).ty));
            }
        };
        if self.is_full() {
            let round = UNROLLED.min(self.variant.lanes).into();
            let end = self.b.word(self.variant.lanes.into());
            self.count(zero, end, round, |this, first| {
                for lane in 0..round {
                    let lane = this.b.with(BinaryOp::Add, first, lane);
                    run(this, lane);
                }
            });
        } else {
            let (header, left) = self.b.begin_loop(&[self.mask()]);
            let lane = self.lowest_lane(left[0]);
            run(self, lane);
            let less = self.b.with(BinaryOp::Sub, left[0], 1);
            let left = self.b.binary(BinaryOp::And, left[0], less);
            self.b.end_loop_while(left, header, vec![left]);
        }
        let Some(kind) = result.map(Kind::vector) else { return Form::Uniform(zero) };
        let regs = self.first_lanes(kind.ty).map(|lane| {
            let lane = self.b.word(lane.into());
            let place = self.slot(RESULT_SLOT, lane, kind.ty);
            self.b.access(Op::Load(place, kind.ty), kind)
        });
        Form::vector(regs.collect())
    }

    /// Runs `body` for `start`, `start + step` and so on below `end`, and at least once.
    pub(super) fn count(
        &mut self,
        start: Val,
        end: Val,
        step: u64,
        body: impl FnOnce(&mut Self, Val),
    ) {
        if let (Some(0), Some(end)) = (self.b.bits(start), self.b.bits(end))
            && end <= step
        {
            return body(self, start);
        }
        let (header, index) = self.b.begin_loop(&[start]);
        let last = self.b.known(end).max.saturating_sub(1);
        self.b.assume(index[0], last - last % step, step);
        body(self, index[0]);
        if !self.b.is_reachable() {
            return self.b.end_loop(header, Vec::new());
        }
        // Only a step that is taken must not overflow.
        let (left, next) = (
            self.b.binary(BinaryOp::Sub, end, index[0]),
            self.b.with(BinaryOp::Add, index[0], step),
        );
        let step_val = self.b.word(step);
        let more = match last.checked_add(step) {
            Some(_) => self.b.compare(Comparison::ULt, next, end),
            None => self.b.compare(Comparison::ULt, step_val, left),
        };
        self.b.end_loop_while(more, header, vec![next]);
    }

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
