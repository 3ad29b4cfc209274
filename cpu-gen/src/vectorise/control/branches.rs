//! `If`: a branch where all lanes agree, and otherwise both arms under masks.

use std::mem;

use syclone_ir::{BinaryOp, Block, Comparison, Handle, Instruction, Op, UnaryOp, Value, Var, walk};

use super::labels::Odds;
use super::{Frame, Meeting};
use crate::odds::is_rare;
use crate::simd::Form;
use crate::slopes::{STILL, Step};
use crate::vector::Val;
use crate::vectorise::Vectoriser;

/// An arm with no effects and at most this many statements is cheaper to run than to skip.
const SHORT_ARM: usize = 8;
/// The most statements of an arm that is built twice.
const LONGEST_COPY: usize = 400;
/// So many consecutive accesses are a stencil's.
const MANY_RUNS: usize = 4;

/// One side of a divergent `If`.
#[derive(Clone, Copy)]
struct Arm<'a> {
    lanes: Val,
    /// If it ends in a break, the lanes that go on after it.
    others: Option<Val>,
    body: &'a Block,
    is_rare: bool,
}

fn ends_in_break(block: &Block) -> bool {
    matches!(block.last().map(|s| &s.instruction), Some(Instruction::Break(_)))
}

fn is_short_and_pure(block: &Block) -> bool {
    block.len() <= SHORT_ARM
        && block.iter().all(|statement| match &statement.instruction {
            Instruction::Let(_, op) => op.is_speculatable() || matches!(op, Op::Get(_)),
            other => matches!(other, Instruction::Set(..)),
        })
}

/// Whether a block does nothing but check, and so is there to report a failure.
fn only_checks(block: &Block) -> bool {
    let acts = |instruction: &Instruction| match instruction {
        Instruction::Let(_, op) => op.has_effect(),
        other => !matches!(other, Instruction::Check { .. } | Instruction::If { .. }),
    };
    !block.is_empty() && !block.iter().any(|statement| statement.instruction.contains(&acts))
}

impl Vectoriser<'_> {
    pub fn conditional(&mut self, condition: Value, then: &Block, otherwise: &Block) {
        if let ([only], []) = (&then[..], &otherwise[..])
            && let Instruction::Break(label) = only.instruction
            && let Some([shared, own]) = self.loop_conditions(condition)
        {
            self.leave_unless(label, shared, Odds::Even);
            return self.leave_unless(label, own, Odds::Even);
        }
        let (first, second) = (self.facts.block(then), self.facts.block(otherwise));
        let outlives = |var: &&Var| self.facts.vars[var.index()].last_read > second.end;
        let mut vars: Vec<_> =
            first.assigned.iter().filter(outlives).chain(&second.assigned).copied().collect();
        vars.sort();
        vars.dedup();
        let is_rare = is_rare(condition, &|value| self.facts.values[value.index()].op);
        let condition = self.steering(condition);
        let arms = [then, otherwise];
        match condition {
            Form::Uniform(truth) => {
                self.branch(truth, &vars, arms, &mut |this, side| this.block(arms[side]))
            }
            // Most blocks lie inside the edges that a test of the position guards.
            Form::Bits(bits)
                if self.is_full()
                    && let Some(inner) = arms.iter().position(|arm| self.gains_if_full(arm)) =>
            {
                let agreed = if inner == 0 { self.simd.all_bits() } else { 0 };
                // The second copy also reads the variables that nothing reads after the first.
                let start = self.cells.clone();
                let is_inside = self.simd.b.compare_with(Comparison::Eq, bits, agreed);
                self.branch(is_inside, &vars, arms, &mut |this, side| match side {
                    0 => this.block(arms[inner]),
                    _ => {
                        this.cells.clone_from(&start);
                        let outside = mem::replace(&mut this.items.are_at_edge, true);
                        this.diverge(condition, &vars, arms, false);
                        this.items.are_at_edge = outside;
                    }
                });
            }
            _ => self.diverge(condition, &vars, arms, is_rare),
        }
    }

    /// Builds each side of a branch that all lanes take. Either may run both `arms`, in which `vars` change.
    fn branch(
        &mut self,
        truth: Val,
        vars: &[Var],
        arms: [&Block; 2],
        build: &mut dyn FnMut(&mut Self, usize),
    ) {
        if let Some(truth) = self.simd.b.bits(truth) {
            return build(self, usize::from(truth == 0));
        }
        let [first, second] = arms.map(|arm| self.facts.block(arm));
        let escapes = [&first.escapes[..], &second.escapes].concat();
        let mut end = self.meeting(vars, &escapes);
        let changed =
            self.meeting(&[&first.assigned[..], &second.assigned].concat(), &escapes).cells;
        let before = self.forms(&changed);
        let starts = self.simd.b.branch(truth);
        if only_checks(arms[0]) {
            self.simd.b.chill(starts[0]);
        }
        for (side, start) in starts.into_iter().enumerate() {
            self.restore(&changed, &before);
            self.simd.b.resume(start);
            build(self, side);
            end.arrivals.extend(self.arrival(&end.cells));
        }
        self.meet(end);
    }

    /// Whether an arm is worth a second copy for full blocks: it has lanes evenly spaced in memory, in a way
    /// that no masked instruction reaches, or without mask registers several runs that would each test the mask.
    fn gains_if_full(&self, arm: &Block) -> bool {
        let (mut statements, mut runs, mut gains) = (0, 0, false);
        walk(arm, &mut |statement| {
            statements += 1;
            let Some((address, value)) = statement.instruction.access() else { return };
            let size = self.ty(value).bytes();
            gains |= match self.facts.slopes.get(address.index).x {
                STILL | Step::Unknown => false,
                Step::Constant(1) if address.stride == size => {
                    runs += 1;
                    (size < 4 || runs >= MANY_RUNS) && !self.simd.target.has_mask_registers()
                }
                _ => true,
            };
        });
        gains && statements <= LONGEST_COPY && self.simd.target.has_masked_access()
    }

    /// Takes `!(shared && own)` apart, where only `own` differs between lanes: a branch tests the
    /// other for less than a mask does.
    fn loop_conditions(&mut self, condition: Value) -> Option<[Form; 2]> {
        let Op::Unary(UnaryOp::Not, both) = self.op_here(condition)? else { return None };
        let Op::Binary(BinaryOp::And, a, b) = self.op_here(both)? else { return None };
        match [a, b].map(|part| self.form(part)) {
            [Form::Uniform(_), Form::Uniform(_)] => None,
            [shared @ Form::Uniform(truth), own] | [own, shared @ Form::Uniform(truth)] => {
                self.simd.b.bits(truth).is_none().then_some([shared, own])
            }
            _ => None,
        }
    }

    /// Runs both arms of an `If`, each under its mask. `vars` change in them and are read later.
    fn diverge(
        &mut self,
        condition: Form,
        vars: &[Var],
        [then, otherwise]: [&Block; 2],
        is_rare: bool,
    ) {
        let (first, second) = (self.facts.block(then), self.facts.block(otherwise));
        let entry_mask = self.mask();
        let (taken, passed) = self.divide_mask(condition);
        if let Some(arm) = [(passed, then), (taken, otherwise)]
            .iter()
            .find(|(idle, _)| self.simd.b.bits(*idle) == Some(0))
        {
            return self.block(arm.1);
        }
        let changed: Vec<_> = first.assigned.iter().map(|var| var.index()).collect();
        let before = self.forms(&changed);
        if ends_in_break(then) {
            self.arm(
                Arm { lanes: taken, others: Some(passed), body: then, is_rare },
                &[],
                Vec::new(),
                |_, _, form| form,
            );
            self.restore(&changed, &before);
            self.set_mask(passed);
            return self.block(otherwise);
        }

        let cells: Vec<_> = vars.iter().map(|var| var.index()).collect();
        let start = self.forms(&cells);
        self.arm(
            Arm { lanes: taken, others: None, body: then, is_rare },
            vars,
            start.clone(),
            |this, i, end| this.simd.select(this.kernel.vars[vars[i]], condition, end, start[i]),
        );
        let (first_left, merged) = (self.mask(), self.forms(&cells));
        self.restore(&cells, &start);
        self.restore(&changed, &before);
        self.arm(
            Arm { lanes: passed, others: None, body: otherwise, is_rare: false },
            vars,
            merged.clone(),
            |this, i, end| {
                if end == start[i] {
                    merged[i]
                } else {
                    this.simd.select(this.kernel.vars[vars[i]], condition, merged[i], end)
                }
            },
        );
        if first.escapes.is_empty() && second.escapes.is_empty() {
            self.set_mask(entry_mask);
        } else {
            let left = self.simd.b.binary(BinaryOp::Or, first_left, self.mask());
            self.continue_with(left);
        }
    }

    /// Runs an arm if it has lanes, and leaves those that reach its end in the mask. Each of `vars`
    /// is then what `blend` makes of it, or `idle` if there are none.
    fn arm(
        &mut self,
        arm: Arm<'_>,
        vars: &[Var],
        idle: Vec<Form>,
        mut blend: impl FnMut(&mut Self, usize, Form) -> Form,
    ) {
        let mut run = |this: &mut Self| {
            this.set_mask(arm.lanes);
            this.block(arm.body);
            if this.simd.b.is_reachable() {
                for (i, var) in vars.iter().enumerate() {
                    this.cells[var.index()].form = blend(this, i, this.cells[var.index()].form);
                }
            }
        };
        if is_short_and_pure(arm.body) {
            return run(self);
        }
        let (end, frame) =
            (self.meeting(vars, &self.facts.block(arm.body).escapes), self.frames.len());
        self.frames.push(Frame {
            label: None,
            divergent: true,
            end,
            idle,
            vars: Vec::new(),
            parked: 0,
            entry_mask: arm.lanes,
            escapes: false,
            cold: self.simd.b.is_cold(),
        });
        let [some, none] = self.simd.b.branch(arm.lanes);
        self.simd.b.resume_later(none);
        self.drain();
        if arm.is_rare {
            self.simd.b.chill(some);
        }
        self.simd.b.resume(some);
        run(self);
        self.arrive_at(frame);
        let mut end = self.frames.pop().expect("it was pushed above").end;
        if let Some(others) = arm.others {
            // Only if some lanes took the arm can it be that none are left.
            let skipped = end.arrivals.remove(0);
            let cells = end.cells.clone();
            self.meet(end);
            end = Meeting { cells, arrivals: vec![skipped] };
            if self.simd.b.is_reachable() {
                self.continue_with(others);
                end.arrivals.extend(self.arrival(&end.cells));
            }
        }
        self.meet(end);
    }
}
