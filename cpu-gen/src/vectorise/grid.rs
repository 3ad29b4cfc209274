//! The loops over items and groups.

use std::mem::offset_of;

use syclone_ir::{Axis, BinaryOp, Block, Builtin, Comparison, Handle, Label, Type, Value};

use super::Vectoriser;
use super::form::Form;
use crate::abi::Header;
use crate::vector::{Kind, Op, Val};
use crate::{HUGE, Order};

/// The rows of a strip: enough to use all of a cache line that a column crosses, and few enough
/// that their own lines stay.
const STRIP_ROWS: u64 = 32;

/// The block of items that the code at this point is for.
#[derive(Clone, Copy)]
pub struct Items {
    /// False between regions, where the first block stands for all.
    pub are_running: bool,
    pub region: Option<Label>,
    /// The group's id.
    pub group: [Val; 3],
    /// The first lane's id: local in a group, and otherwise global.
    pub id: [Val; 3],
    /// The block's number, among those whose state is kept.
    pub block: Val,
}

impl Vectoriser<'_> {
    pub(super) fn launch(&mut self) {
        let dimensions = self.kernel.grid.dimensions();
        if let Order::Joined(runs_on) = self.variant.order {
            self.join_rows(runs_on);
        }
        let mut bound = |field: usize, unused: u64| {
            [0, 1, 2].map(|axis| {
                if axis >= dimensions || axis == 1 && self.joined.is_some() {
                    return self.b.word(unused);
                }
                let place = self.scratch_at((field + 8 * axis) as u64);
                let bound = self.b.access(Op::Load(place, Type::I64), Kind::I64);
                let size = self.variant.group.map_or(1, |size| size[axis].into());
                self.b.assume(bound, if self.variant.huge { u64::MAX } else { HUGE / size }, 1);
                bound
            })
        };
        let (start, end) = (bound(offset_of!(Header, start), 0), bound(offset_of!(Header, end), 1));
        let body = &self.kernel.body;
        if self.variant.group.is_none() {
            return self.each_block(start, end, self.variant.partial, &mut |this| this.block(body));
        }
        self.each_point(start, end, [1; 3], &mut |this, group| {
            this.items.group = group;
            if this.regions.is_empty() {
                return this.each_block_of_group(&mut |this| this.block(body));
            }
            this.clear_kept_vars();
            this.block(body);
        });
    }

    fn each_point(
        &mut self,
        start: [Val; 3],
        end: [Val; 3],
        step: [u64; 3],
        body: &mut dyn FnMut(&mut Self, [Val; 3]),
    ) {
        let mut point = |this: &mut Self, id| {
            body(this, id);
            this.b.location = None;
        };
        self.count(start[2], end[2], step[2], &mut |this, z| {
            if this.variant.order == Order::Strips {
                return this.each_strip(start[1], end[1], &mut |this, top, bottom| {
                    this.count(start[0], end[0], step[0], &mut |this, x| {
                        this.count(top, bottom, 1, &mut |this, y| point(this, [x, y, z]));
                    });
                });
            }
            this.count(start[1], end[1], step[1], &mut |this, y| {
                this.count(start[0], end[0], step[0], &mut |this, x| point(this, [x, y, z]));
            });
        });
    }

    fn each_strip(&mut self, start: Val, end: Val, body: &mut dyn FnMut(&mut Self, Val, Val)) {
        let (rows, most) = (self.b.binary(BinaryOp::Sub, end, start), self.b.known(end).max);
        let zero = self.b.word(0);
        self.count(zero, rows, STRIP_ROWS, &mut |this, done| {
            let left = this.b.binary(BinaryOp::Sub, rows, done);
            let (top, height) = (
                this.b.binary(BinaryOp::Add, start, done),
                this.b.with(BinaryOp::UMin, left, STRIP_ROWS),
            );
            let bottom = this.b.binary(BinaryOp::Add, top, height);
            this.b.assume(bottom, most, 1);
            body(this, top, bottom);
        });
    }

    fn each_block(
        &mut self,
        start: [Val; 3],
        end: [Val; 3],
        partial: bool,
        body: &mut dyn FnMut(&mut Self),
    ) {
        let (axis, lanes) = (self.variant.axis as usize, u64::from(self.variant.lanes));
        let step = [0, 1, 2].map(|other| if other == axis { lanes } else { 1 });
        let (outside, mask) = (self.items, self.mask());
        self.each_point(start, end, step, &mut |this, id| {
            this.items = super::Items { are_running: true, id, ..outside };
            if partial {
                let left = this.b.binary(BinaryOp::Sub, end[axis], id[axis]);
                let mask = this.lanes_below(left);
                this.set_mask(mask);
            }
            body(this);
        });
        self.items = outside;
        self.set_mask(mask);
    }

    fn group_size(&mut self) -> [Val; 3] {
        self.variant.group.unwrap_or([1; 3]).map(|extent| self.b.word(extent.into()))
    }

    pub(super) fn each_block_of_group(&mut self, body: &mut dyn FnMut(&mut Self)) {
        let end = self.group_size();
        self.each_block_below(end, body);
    }

    fn each_block_below(&mut self, end: [Val; 3], body: &mut dyn FnMut(&mut Self)) {
        let (start, counts) = ([self.b.word(0); 3], self.variant.blocks_in_group());
        self.each_block(start, end, self.variant.partial, &mut |this| {
            if !this.regions.is_empty() {
                this.items.block = Axis::ALL.into_iter().rev().fold(start[0], |outer, axis| {
                    let shift =
                        if axis == this.variant.axis { this.variant.lanes.ilog2() } else { 0 };
                    let own =
                        this.b.with(BinaryOp::UShr, this.items.id[axis as usize], shift.into());
                    let outer = this.b.with(BinaryOp::Mul, outer, counts[axis as usize].into());
                    this.b.binary(BinaryOp::Add, outer, own)
                });
            }
            body(this);
        });
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, axis: Axis) -> Form {
        let (at, step) = (axis as usize, (axis == self.variant.axis).into());
        let size = self.variant.group.map_or(1, |size| size[at].into());
        let (group, id, count) =
            (self.items.group[at], self.items.id[at], self.argument(at, Type::I64));
        match builtin {
            Builtin::GlobalId if let Some(id) = self.joined_id(axis) => id,
            Builtin::GlobalId => {
                let first = self.b.with(BinaryOp::Mul, group, size);
                let first = self.b.binary(BinaryOp::Add, first, id);
                self.affine(first, step)
            }
            Builtin::LocalId => self.affine(id, step),
            Builtin::GroupId => Form::Uniform(group),
            Builtin::GlobalRange => Form::Uniform(self.b.with(BinaryOp::Mul, count, size)),
            Builtin::LocalRange => Form::Uniform(self.b.word(size)),
            Builtin::GroupRange => Form::Uniform(count),
        }
    }

    pub(super) fn region(&mut self, label: Label, body: &Block) {
        let facts = self.facts.block(body);
        let outside: Vec<_> = facts.named.iter().map(|var| self.cells[var.index()]).collect();
        let (usual, mut end) = (self.variant, self.group_size());
        if let Some((axis, limit)) = self.busy_items(body) {
            let limit = self.b.binary(BinaryOp::UMin, limit, end[axis as usize]);
            let limit = self.b.with(BinaryOp::UMax, limit, 1);
            // A region that keeps nothing can have blocks of its own size.
            let is_free = !facts.keeps && !facts.named.iter().any(|&var| self.is_kept(var));
            if let Some(count) = self.b.bits(limit).filter(|_| is_free && axis == usual.axis) {
                self.fit_lanes(count);
            }
            if is_free || !usual.partial {
                end[axis as usize] = limit;
            }
        }
        let mut each_block = |this: &mut Self| {
            this.items.region = Some(label);
            for var in &facts.named {
                if let Some(&kept) = this.kept_vars.get(var) {
                    this.cells[var.index()].form = this.recall(kept);
                }
            }
            this.scope(label, body);
            for &var in &facts.assigned {
                if this.b.is_reachable() && this.is_kept(var) {
                    this.keep_var(var);
                }
            }
        };
        self.in_region(body, &mut |this| this.each_block_below(end, &mut each_block));
        self.variant = usual;
        self.fill_mask();
        facts.named.iter().zip(outside).for_each(|(var, cell)| self.cells[var.index()] = cell);
    }

    pub(super) fn group_any(&mut self, condition: Value) -> Form {
        let holding = |this: &mut Self| {
            let condition = this.form(condition);
            this.lanes_where(condition)
        };
        let lanes = if self.items.are_running {
            holding(self) // The group is this one block.
        } else {
            let kind = self.bits_kind();
            let (total, none) = (self.accumulator(), self.b.constant(kind, 0));
            self.b.effect(Op::Store(total, none, kind.ty));
            self.each_block_of_group(&mut |this| {
                let (lanes, so_far) =
                    (holding(this), this.b.access(Op::Load(total, kind.ty), kind));
                let lanes = this.b.binary(BinaryOp::Or, so_far, lanes);
                this.b.effect(Op::Store(total, lanes, kind.ty));
            });
            self.b.access(Op::Load(total, kind.ty), kind)
        };
        Form::Uniform(self.b.compare_with(Comparison::Ne, lanes, 0))
    }
}
