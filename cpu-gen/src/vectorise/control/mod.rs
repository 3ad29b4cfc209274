//! Control flow: uniform branches stay branches, and divergent ones become masks.
//!
//! What changes is kept in *cells*: the variables, the mask of active lanes, and the lanes that are
//! parked at each open label with the variables as they left them. Setting a cell never blends.
//! Lanes are blended where they come together again, so a variable stays uniform for as long as it
//! is the same in the active lanes.
//!
//! No statement with an effect runs with an empty mask: control then *drains* to the end of the
//! innermost construct at which other lanes wait.

use syclone_ir::{
    BinaryOp, Block, Comparison, Constant, Handle, Instruction, Label, Op, Type, UnaryOp, Value,
    Var,
};

use super::Vectoriser;
use super::form::{Form, Shape};
use crate::vector::{BlockId, Kind, Val};

/// An arm with no effects and at most this many statements is cheaper to run than to skip.
const SHORT_ARM: usize = 8;

/// Paths that meet again, and the cells in which they may differ.
struct Meeting {
    cells: Vec<usize>,
    arrivals: Vec<(BlockId, Vec<Form>)>,
}

/// An open construct that control can leave early.
pub struct Frame {
    /// Absent for an arm of a divergent `If`.
    label: Option<Label>,
    /// Whether lanes may be waiting at its end.
    divergent: bool,
    end: Meeting,
    /// For an arm, what its first cells hold if no lane reaches its end.
    idle: Vec<Form>,
    /// For a label, the variables that change in it.
    vars: Vec<Var>,
    /// For a divergent label, the cell of its parked lanes. Those of `vars` follow it.
    parked: usize,
    entry_mask: Val,
    escapes: bool,
    /// Whether it starts in code that runs rarely.
    cold: bool,
}

/// One side of a divergent `If`.
#[derive(Clone, Copy)]
struct Arm<'a> {
    lanes: Val,
    /// If it ends in a break, the lanes that go on after it.
    others: Option<Val>,
    body: &'a Block,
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

impl Vectoriser<'_> {
    fn mask_cell(&self) -> usize {
        self.kernel.vars.len()
    }

    /// One bit for each active lane.
    pub(super) fn mask(&self) -> Val {
        match self.cells[self.mask_cell()].form {
            Form::Uniform(bits) => bits,
            _ => unreachable!("the mask is a scalar"),
        }
    }

    pub(super) fn set_mask(&mut self, bits: Val) {
        let cell = self.mask_cell();
        self.cells[cell].form = Form::Uniform(bits);
    }

    pub(super) fn fill_mask(&mut self) {
        let all = self.b.constant(Kind::I32, self.all_bits());
        self.set_mask(all);
    }

    /// Whether every lane is certain to be active.
    pub(super) fn is_full(&self) -> bool {
        self.b.bits(self.mask()) == Some(self.all_bits())
    }

    /// The active lanes for which `condition` holds.
    pub(super) fn lanes_where(&mut self, condition: Form) -> Val {
        let bits = self.bits(condition);
        if self.is_full() { bits } else { self.b.binary(BinaryOp::And, bits, self.mask()) }
    }

    /// Those lanes, and the other active ones.
    pub(super) fn divide_mask(&mut self, condition: Form) -> (Val, Val) {
        let holds = self.lanes_where(condition);
        (holds, self.b.binary(BinaryOp::Xor, self.mask(), holds))
    }

    fn forms(&self, cells: &[usize]) -> Vec<Form> {
        cells.iter().map(|&cell| self.cells[cell].form).collect()
    }

    fn restore(&mut self, cells: &[usize], forms: &[Form]) {
        cells.iter().zip(forms).for_each(|(&cell, &form)| self.cells[cell].form = form);
    }

    /// The cells of `vars`, the mask, and what breaks to `escapes` may change.
    fn meeting(&self, vars: &[Var], escapes: &[Label]) -> Meeting {
        let mut cells: Vec<_> = vars.iter().map(|var| var.index()).collect();
        cells.push(self.mask_cell());
        for frame in &self.frames {
            if frame.divergent && frame.label.is_some_and(|label| escapes.contains(&label)) {
                cells.extend(frame.parked..=frame.parked + frame.vars.len());
            }
        }
        Meeting { cells, arrivals: Vec::new() }
    }

    fn arrival(&mut self, cells: &[usize]) -> Option<(BlockId, Vec<Form>)> {
        self.b.is_reachable().then(|| (self.b.suspend(), self.forms(cells)))
    }

    fn arrive_at(&mut self, frame: usize) {
        let cells = std::mem::take(&mut self.frames[frame].end.cells);
        let arrival = self.arrival(&cells);
        let end = &mut self.frames[frame].end;
        end.cells = cells;
        end.arrivals.extend(arrival);
    }

    /// Continues after all arrivals, if there are any.
    fn meet(&mut self, Meeting { cells, arrivals }: Meeting) {
        let Some((_, first)) = arrivals.first() else { return };
        self.restore(&cells, first);
        let differing =
            (0..cells.len()).filter(|&i| arrivals.iter().any(|(_, forms)| forms[i] != first[i]));
        let shape = |i: usize| {
            arrivals.iter().fold(first[i].shape(), |shape, (_, forms)| shape.join(forms[i].shape()))
        };
        let merged: Vec<_> = differing.map(|i| (i, shape(i))).collect();
        let mut edges = Vec::new();
        for (block, forms) in &arrivals {
            self.b.resume(*block);
            let mut vals = Vec::new();
            merged.iter().for_each(|&(i, shape)| self.flatten(forms[i], shape, &mut vals));
            edges.push((self.b.suspend(), vals));
        }
        let vals = self.b.join(&edges);
        self.fill(merged.into_iter().map(|(i, shape)| (cells[i], shape)), vals);
    }

    fn fill(&mut self, cells: impl Iterator<Item = (usize, Shape)>, vals: Vec<Val>) {
        let mut vals = vals.into_iter();
        for (cell, shape) in cells {
            let ty = self.cells[cell].ty;
            self.cells[cell].form =
                self.assemble(shape, ty, |_, _| vals.next().unwrap_or_default());
        }
    }

    /// A condition or a count. Outside the regions it is the same for the whole group.
    fn steering(&mut self, value: Value) -> Form {
        match self.form(value) {
            form if self.items.are_running => form,
            form @ (Form::Bits(_) | Form::Mask { .. }) => {
                let bits = self.bits(form);
                Form::Uniform(self.b.with(BinaryOp::And, bits, 1))
            }
            form => Form::Uniform(self.first_of(self.mask(), form)),
        }
    }

    pub(super) fn conditional(&mut self, condition: Value, then: &Block, otherwise: &Block) {
        if let ([only], []) = (&then[..], &otherwise[..])
            && let Instruction::Break(label) = only.instruction
            && let Some([shared, own]) = self.loop_conditions(condition)
        {
            self.leave_unless(label, shared);
            return self.leave_unless(label, own);
        }
        let (first, second) = (self.facts.block(then), self.facts.block(otherwise));
        let outlives = |var: &&Var| self.facts.vars[var.index()].last_read > second.end;
        let mut vars: Vec<_> =
            first.assigned.iter().filter(outlives).chain(&second.assigned).copied().collect();
        vars.sort_unstable();
        vars.dedup();
        let condition = self.steering(condition);
        let Form::Uniform(truth) = condition else {
            return self.diverge(condition, &vars, then, otherwise);
        };
        if let Some(truth) = self.b.bits(truth) {
            return self.block(if truth == 0 { otherwise } else { then });
        }
        let mut end = self.meeting(&vars, &[&first.escapes[..], &second.escapes].concat());
        let changed = self.meeting(&first.assigned, &first.escapes).cells;
        let before = self.forms(&changed);
        for (start, arm) in self.b.branch(truth).into_iter().zip([then, otherwise]) {
            self.restore(&changed, &before);
            self.b.resume(start);
            self.block(arm);
            end.arrivals.extend(self.arrival(&end.cells));
        }
        self.meet(end);
    }

    /// Takes `!(shared && own)` apart, where only `own` differs between lanes: a branch tests the
    /// other for less than a mask does.
    fn loop_conditions(&mut self, condition: Value) -> Option<[Form; 2]> {
        let here = |value: Value| {
            let facts = self.facts.values[value.index()];
            facts.op.filter(|_| self.items.are_running && facts.region == self.items.region)
        };
        let Op::Unary(UnaryOp::Not, both) = here(condition)? else { return None };
        let Op::Binary(BinaryOp::And, a, b) = here(both)? else { return None };
        match [a, b].map(|part| self.form(part)) {
            [Form::Uniform(_), Form::Uniform(_)] => None,
            [shared @ Form::Uniform(truth), own] | [own, shared @ Form::Uniform(truth)] => {
                self.b.bits(truth).is_none().then_some([shared, own])
            }
            _ => None,
        }
    }

    /// Runs both arms of an `If`, each under its mask. `vars` change in them and are read later.
    fn diverge(&mut self, condition: Form, vars: &[Var], then: &Block, otherwise: &Block) {
        let (first, second) = (self.facts.block(then), self.facts.block(otherwise));
        let entry_mask = self.mask();
        let (taken, passed) = self.divide_mask(condition);
        if let Some(arm) = [(passed, then), (taken, otherwise)]
            .iter()
            .find(|(idle, _)| self.b.bits(*idle) == Some(0))
        {
            return self.block(arm.1);
        }
        let changed: Vec<_> = first.assigned.iter().map(|var| var.index()).collect();
        let before = self.forms(&changed);
        if ends_in_break(then) {
            self.arm(
                Arm { lanes: taken, others: Some(passed), body: then },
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
            Arm { lanes: taken, others: None, body: then },
            vars,
            start.clone(),
            |this, i, end| this.select(this.kernel.vars[vars[i]], condition, end, start[i]),
        );
        let (first_left, merged) = (self.mask(), self.forms(&cells));
        self.restore(&cells, &start);
        self.restore(&changed, &before);
        self.arm(
            Arm { lanes: passed, others: None, body: otherwise },
            vars,
            merged.clone(),
            |this, i, end| {
                if end == start[i] {
                    merged[i]
                } else {
                    this.select(this.kernel.vars[vars[i]], condition, merged[i], end)
                }
            },
        );
        if first.escapes.is_empty() && second.escapes.is_empty() {
            self.set_mask(entry_mask);
        } else {
            let left = self.b.binary(BinaryOp::Or, first_left, self.mask());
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
            if this.b.is_reachable() {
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
            cold: self.b.is_cold(),
        });
        let [some, none] = self.b.branch(arm.lanes);
        self.b.resume_later(none);
        self.drain();
        self.b.resume(some);
        run(self);
        self.arrive_at(frame);
        let mut end = self.frames.pop().expect("it was pushed above").end;
        if let Some(others) = arm.others {
            // Only if some lanes took the arm can it be that none are left.
            let skipped = end.arrivals.remove(0);
            let cells = end.cells.clone();
            self.meet(end);
            end = Meeting { cells, arrivals: vec![skipped] };
            if self.b.is_reachable() {
                self.continue_with(others);
                end.arrivals.extend(self.arrival(&end.cells));
            }
        }
        self.meet(end);
    }

    /// Makes `bits` the mask, and drains if it is empty.
    fn continue_with(&mut self, bits: Val) {
        self.set_mask(bits);
        let [some, none] = self.b.branch(bits);
        self.b.resume_later(none);
        self.drain();
        self.set_mask(bits);
        self.b.resume(some);
    }

    fn drain(&mut self) {
        // Without a divergent frame, this attempt has found a label to diverge and is void.
        let frame = self.frames.iter().rposition(|frame| frame.divergent).unwrap_or(0);
        let none = self.b.constant(Kind::I32, 0);
        self.set_mask(none);
        self.arrive_at(frame);
        let Frame { end, idle, .. } = &mut self.frames[frame];
        if let Some((_, forms)) = end.arrivals.last_mut() {
            forms[..idle.len()].copy_from_slice(idle);
        }
    }

    /// The frame of `label`, which is learned to diverge if lanes wait between here and there.
    fn frame_to_leave(&mut self, label: Label, apart: bool) -> usize {
        let frame = self.frames.iter().rposition(|frame| frame.label == Some(label));
        let frame = frame.expect("the verifier keeps breaks inside their labels");
        if apart || self.frames[frame..].iter().any(|frame| frame.divergent) {
            self.learned.diverges(label);
        }
        frame
    }

    /// Leaves `label` with all active lanes.
    pub(super) fn leave(&mut self, label: Label) {
        let frame = self.frame_to_leave(label, false);
        if self.frames[frame].divergent {
            self.park(frame, self.mask());
            self.drain();
        } else {
            self.arrive_at(frame);
        }
    }

    /// Leaves `label` with the lanes for which `condition` fails.
    fn leave_unless(&mut self, label: Label, condition: Form) {
        let staying = match condition {
            Form::Uniform(truth) if self.b.bits(truth) == Some(1) => return,
            Form::Uniform(truth) => {
                let [stay, go] = self.b.branch(truth);
                let cells = self.meeting(&[], &[label]).cells;
                let before = self.forms(&cells);
                self.b.resume_later(go);
                self.leave(label);
                self.restore(&cells, &before);
                return self.b.resume(stay);
            }
            _ => self.lanes_where(condition),
        };
        let frame = self.frame_to_leave(label, true);
        let mut end = self.meeting(&[], &[label]);
        let shrinks = self.b.compare(Comparison::Ne, self.mask(), staying);
        let [some, none] = self.b.branch(shrinks);
        end.arrivals.push((none, self.forms(&end.cells)));
        self.b.resume_cold(some);
        if self.frames[frame].divergent {
            let leaving = self.b.binary(BinaryOp::Xor, self.mask(), staying);
            self.park(frame, leaving);
        }
        self.continue_with(staying);
        end.arrivals.extend(self.arrival(&end.cells));
        self.meet(end);
    }

    fn park(&mut self, frame: usize, lanes: Val) {
        let first = self.frames[frame].parked;
        self.cells[first].form =
            self.binary(BinaryOp::Or, Type::I32, self.cells[first].form, Form::Uniform(lanes));
        for (cell, var) in (first + 1..).zip(self.frames[frame].vars.clone()) {
            let (now, parked) = (self.cells[var.index()], self.cells[cell].form);
            self.cells[cell].form = self.select(now.ty, Form::Bits(lanes), now.form, parked);
        }
    }

    fn open(&mut self, label: Label, body: &Block) {
        let facts = self.facts.block(body);
        let (divergent, parked) = (self.learned.is_divergent(label), self.cells.len());
        let mut end = self.meeting(if divergent { &[] } else { &facts.assigned }, &facts.escapes);
        if divergent {
            self.push_cell(Type::I32, Shape::Uniform);
            for &var in &facts.assigned {
                let ty = self.kernel.vars[var];
                self.push_cell(ty, Shape::any(ty));
            }
            end.cells.extend(parked..self.cells.len());
        }
        self.frames.push(Frame {
            label: Some(label),
            divergent,
            end,
            idle: Vec::new(),
            vars: facts.assigned.clone(),
            parked,
            entry_mask: self.mask(),
            escapes: facts.escapes.iter().any(|&escape| escape != label),
            cold: self.b.is_cold(),
        });
    }

    fn close(&mut self, label: Label) {
        let frame = self.frames.pop().expect("each label is opened before it is closed");
        self.meet(frame.end);
        // Each way out of a loop is rare, but what follows the loop is not.
        if !frame.cold {
            self.b.warm();
        }
        if frame.divergent {
            let parked = self.cells.split_off(frame.parked);
            frame
                .vars
                .iter()
                .zip(&parked[1..])
                .for_each(|(var, cell)| self.cells[var.index()] = *cell);
            match parked[0].form {
                Form::Uniform(lanes) if frame.escapes && self.b.is_reachable() => {
                    self.continue_with(lanes)
                }
                _ => self.set_mask(frame.entry_mask),
            }
        } else if self.learned.is_divergent(label) {
            // The attempt is void, but what follows can still learn from true shapes.
            for var in frame.vars {
                self.assume_shape(var, Shape::any(self.kernel.vars[var]));
            }
        }
    }

    fn assume_shape(&mut self, var: Var, shape: Shape) {
        self.cells[var.index()].form = self.zero(shape, self.kernel.vars[var]);
    }

    pub(super) fn scope(&mut self, label: Label, body: &Block) {
        self.open(label, body);
        self.block(body);
        if self.b.is_reachable() {
            self.leave(label);
        }
        self.close(label);
    }

    /// A `Loop`, or a `For` with its index and count.
    pub(super) fn repeat(&mut self, label: Label, counter: Option<(Value, Value)>, body: &Block) {
        let (facts, location) = (self.facts.block(body), self.b.location);
        self.open(label, body);
        let counter = counter.map(|(index, count)| (index, self.ty(count), self.steering(count)));
        let mut initial = Vec::new();
        if let Some((_, ty, count)) = counter {
            let zero = self.uniform(Constant::new(ty, 0));
            let any = self.compare(Comparison::ULt, ty, zero, count);
            self.leave_unless(label, any);
            self.flatten(zero, Shape::Uniform, &mut initial);
        }

        let exits = [&facts.escapes[..], &[label]].concat();
        let mut cells = self.meeting(&facts.assigned, &exits).cells;
        if cells.len() == facts.assigned.len() + 1 {
            cells.pop(); // No lane leaves alone, so the mask stays as it is.
        }
        let entry = self.forms(&cells);
        let mut shapes: Vec<_> = entry.iter().map(|form| form.shape()).collect();
        for (shape, &var) in shapes.iter_mut().zip(&facts.assigned) {
            *shape = self.learned.shape(Some(label), var, self.kernel.vars[var], *shape);
        }
        for (shape, &cell) in shapes.iter_mut().zip(&cells).skip(facts.assigned.len()) {
            if *shape != Shape::Uniform {
                *shape = Shape::any(self.cells[cell].ty);
            }
        }
        entry
            .iter()
            .zip(&shapes)
            .for_each(|(&form, &shape)| self.flatten(form, shape, &mut initial));
        let (header, mut phis) = self.b.begin_loop(&initial);
        let index = counter.map(|(index, ..)| (index, Form::Uniform(phis.remove(0))));
        self.fill(cells.iter().copied().zip(shapes.iter().copied()), phis);

        if let Some((value, form)) = index {
            self.define(value, form);
        }
        self.block(body);
        self.b.location = location;
        let mut next = Vec::new();
        if let (Some((_, ty, count)), Some((_, index)), true) =
            (counter, index, self.b.is_reachable())
        {
            let one = self.uniform(Constant::new(ty, 1));
            let index = self.binary(BinaryOp::Add, ty, index, one);
            let more = self.compare(Comparison::ULt, ty, index, count);
            self.leave_unless(label, more);
            self.flatten(index, Shape::Uniform, &mut next);
        }
        let mut widened = Vec::new();
        if self.b.is_reachable() {
            for (position, (form, &shape)) in
                self.forms(&cells).into_iter().zip(&shapes).enumerate()
            {
                if shape.holds(form.shape()) {
                    self.flatten(form, shape, &mut next);
                } else if let Some(&var) = facts.assigned.get(position) {
                    widened.push((var, shape.join(form.shape())));
                }
            }
        }
        self.b.end_loop(header, next);
        self.close(label);
        for (var, shape) in widened {
            self.learned.widen(Some(label), var, shape);
            self.assume_shape(var, shape.join(self.cells[var.index()].form.shape()));
        }
    }
}
