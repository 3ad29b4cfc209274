//! Control flow: uniform branches stay branches, and divergent ones become masks.
//!
//! What changes is kept in *cells*: the variables, the mask of active lanes, and the lanes that are
//! parked at each open label with the variables as they left them. Setting a cell never blends.
//! Lanes are blended where they come together again, so a variable stays uniform for as long as it
//! is the same in the active lanes.
//!
//! No statement with an effect runs with an empty mask: control then *drains* to the end of the
//! innermost construct at which other lanes wait.

mod branches;
mod labels;

use syclone_ir::{BinaryOp, Conversion, Handle, Label, Op, Type, Value, Var};

use super::Vectoriser;
use crate::simd::{Form, Shape};
use crate::vector::{BlockId, Val};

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
        let (cell, kind) = (self.mask_cell(), self.simd.bits_kind());
        self.cells[cell].ty = kind.ty;
        let all = self.simd.b.constant(kind, self.simd.all_bits());
        self.set_mask(all);
    }

    /// Whether every lane is certain to be active.
    pub(super) fn is_full(&self) -> bool {
        self.simd.b.bits(self.mask()) == Some(self.simd.all_bits())
    }

    /// The active lanes for which `condition` holds.
    pub(super) fn lanes_where(&mut self, condition: Form) -> Val {
        let bits = self.simd.bits(condition);
        if self.is_full() { bits } else { self.simd.b.binary(BinaryOp::And, bits, self.mask()) }
    }

    /// Those lanes, and the other active ones.
    pub(super) fn divide_mask(&mut self, condition: Form) -> (Val, Val) {
        let holds = self.lanes_where(condition);
        (holds, self.simd.b.binary(BinaryOp::Xor, self.mask(), holds))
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
        self.simd.b.is_reachable().then(|| (self.simd.b.suspend(), self.forms(cells)))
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
            self.simd.b.resume(*block);
            let mut vals = Vec::new();
            merged.iter().for_each(|&(i, shape)| self.simd.flatten(forms[i], shape, &mut vals));
            edges.push((self.simd.b.suspend(), vals));
        }
        let vals = self.simd.b.join(&edges);
        self.fill(merged.into_iter().map(|(i, shape)| (cells[i], shape)), vals);
    }

    fn fill(&mut self, cells: impl Iterator<Item = (usize, Shape)>, vals: Vec<Val>) {
        let mut vals = vals.into_iter();
        for (cell, shape) in cells {
            let ty = self.cells[cell].ty;
            self.cells[cell].form =
                self.simd.assemble(shape, ty, |_, _| vals.next().unwrap_or_default());
        }
    }

    /// The operation that defines `value`, if its operands are at hand too.
    pub(super) fn op_here(&self, value: Value) -> Option<Op> {
        let facts = self.facts.values[value.index()];
        facts.op.filter(|_| self.items.are_running && facts.region == self.items.region)
    }

    /// A condition or a count. Outside the regions it is the same for the whole group.
    fn steering(&mut self, value: Value) -> Form {
        match self.form(value) {
            form if self.items.are_running => form,
            form @ (Form::Bits(_) | Form::Mask { .. }) => {
                let bits = self.simd.bits(form);
                let bits = self.simd.b.resize(Conversion::Truncate, bits, Type::I32);
                Form::Uniform(self.simd.b.with(BinaryOp::And, bits, 1))
            }
            form => Form::Uniform(self.simd.first_of(self.mask(), form)),
        }
    }

    /// Makes `bits` the mask, and drains if it is empty.
    fn continue_with(&mut self, bits: Val) {
        self.set_mask(bits);
        let [some, none] = self.simd.b.branch(bits);
        self.simd.b.resume_later(none);
        self.drain();
        self.set_mask(bits);
        self.simd.b.resume(some);
    }

    fn drain(&mut self) {
        // Without a divergent frame, this attempt has found a label to diverge and is void.
        let frame = self.frames.iter().rposition(|frame| frame.divergent).unwrap_or(0);
        let none = self.simd.b.constant(self.simd.bits_kind(), 0);
        self.set_mask(none);
        self.arrive_at(frame);
        let Frame { end, idle, .. } = &mut self.frames[frame];
        if let Some((_, forms)) = end.arrivals.last_mut() {
            forms[..idle.len()].copy_from_slice(idle);
        }
    }
}
