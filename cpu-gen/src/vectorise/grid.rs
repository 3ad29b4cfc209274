//! The loops over items and groups, and what items keep from one region to the next.

use std::mem::offset_of;

use syclone_ir::{
    Axis, BinaryOp, Block, Builtin, Comparison, Conversion, Handle, Instruction, Label, Op as IrOp,
    Type, Value, Var,
};

use super::Vectoriser;
use super::form::{Form, Shape};
use crate::abi::Header;
use crate::vector::{Kind, Op, Place, Val};
use crate::{HUGE, Variant};

/// Up to this many items run faster one by one than under a mask.
const FEW_ITEMS: u64 = 4;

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

/// Where the blocks of a group keep one value, and in what shape.
#[derive(Clone, Copy)]
pub struct Kept {
    offset: u64,
    shape: Shape,
    ty: Type,
}

impl Vectoriser<'_> {
    pub(super) fn launch(&mut self) {
        let dimensions = self.kernel.grid.dimensions();
        let mut bound = |field: usize, unused: u64| {
            [0, 1, 2].map(|axis| {
                if axis >= dimensions {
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
        self.count(start[2], end[2], step[2], |this, z| {
            this.count(start[1], end[1], step[1], |this, y| {
                this.count(start[0], end[0], step[0], |this, x| {
                    body(this, [x, y, z]);
                    this.b.location = None;
                });
            });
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

    fn each_block_of_group(&mut self, body: &mut dyn FnMut(&mut Self)) {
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

    /// The number of blocks whose state is live at once.
    pub(super) fn kept_blocks(&self) -> u64 {
        if self.regions.is_empty() {
            1
        } else {
            self.variant.blocks_in_group().iter().map(|&n| u64::from(n)).product()
        }
    }

    pub(super) fn reserve(&mut self, bytes: u64) -> u64 {
        let offset = self.scratch_bytes;
        self.scratch_bytes += bytes.next_multiple_of(64);
        offset
    }

    /// The bytes that a block keeps of a value.
    fn kept_bytes(&self, shape: Shape, ty: Type) -> u64 {
        let vectors = u64::from(self.variant.lanes * Kind::vector(ty).ty.bytes());
        match shape {
            Shape::Vector { .. } => vectors,
            _ => 8,
        }
    }

    fn new_kept(&mut self, shape: Shape, ty: Type) -> Kept {
        let shape = if shape == Shape::Mask { Shape::Bits } else { shape };
        Kept { offset: self.reserve(self.kept_bytes(shape, ty) * self.kept_blocks()), shape, ty }
    }

    fn kept_places(&mut self, kept: Kept) -> impl Iterator<Item = Place> + use<> {
        let first =
            self.scratch(kept.offset, self.items.block, self.kept_bytes(kept.shape, kept.ty));
        let register_bytes = i64::from(self.target.register_lanes()) * 4;
        (0..).map(move |register| first.after(register * register_bytes))
    }

    fn keep(&mut self, kept: Kept, form: Form) {
        let mut vals = Vec::new();
        self.flatten(form, kept.shape, &mut vals);
        for (val, place) in vals.into_iter().zip(self.kept_places(kept)) {
            self.b.effect(Op::Store(place, val, self.b.kind(val).ty));
        }
    }

    fn recall(&mut self, kept: Kept) -> Form {
        let mut places = self.kept_places(kept);
        self.assemble(kept.shape, kept.ty, |this, kind| {
            let place = places.next().expect("the places do not end");
            this.b.access(Op::Load(place, kind.ty), kind)
        })
    }

    pub(super) fn define(&mut self, value: Value, form: Form) {
        let kept = self.facts.values[value.index()]
            .crosses
            .then(|| self.new_kept(form.shape(), self.ty(value)));
        if let Some(kept) = kept {
            self.keep(kept, form);
        }
        self.values[value.index()] = Some((form, kept.zip(self.items.region)));
    }

    pub(super) fn defined(&mut self, value: Value) -> Form {
        match self.values[value.index()] {
            Some((_, Some((kept, region)))) if Some(region) != self.items.region => {
                self.recall(kept)
            }
            Some((form, _)) => form,
            // Every item left an earlier region before the definition, so none comes here.
            None => self.zero(Shape::Uniform, self.ty(value)),
        }
    }

    fn is_kept(&self, var: Var) -> bool {
        self.own.contains(&var) && self.facts.vars[var.index()].crosses
    }

    pub(super) fn get(&mut self, var: Var) -> Form {
        match self.kept_vars.get(&var) {
            Some(&kept) if !self.items.are_running => self.recall(kept),
            _ => self.cells[var.index()].form,
        }
    }

    fn keep_var(&mut self, var: Var) {
        let (ty, form) = (self.kernel.vars[var], self.cells[var.index()].form);
        let kept = self.kept_vars.get(&var).copied();
        let kept = kept
            .unwrap_or_else(|| self.new_kept(self.learned.shape(None, var, ty, form.shape()), ty));
        if kept.shape == Shape::Bits || kept.shape.holds(form.shape()) {
            self.kept_vars.insert(var, kept);
            self.keep(kept, form);
        } else {
            let shape = kept.shape.join(form.shape());
            self.learned.widen(None, var, shape);
            let wider = self.new_kept(shape, ty);
            self.kept_vars.insert(var, wider);
        }
    }

    fn clear_kept_vars(&mut self) {
        let vars = self.kernel.vars.iter().map(|(var, _)| var);
        let vars: Vec<_> = vars
            .filter(|&var| self.is_kept(var) && self.facts.vars[var.index()].reads_zero)
            .collect();
        if !vars.is_empty() {
            self.each_block_of_group(&mut |this| vars.iter().for_each(|&var| this.keep_var(var)));
        }
    }

    /// If all that a region does is under tests such as `local_id < limit`: the axis and the
    /// greatest limit.
    fn busy_items(&mut self, body: &Block) -> Option<(Axis, Val)> {
        let facts = |value: Value| self.facts.values[value.index()];
        let rest = body.iter().map(|statement| &statement.instruction).filter(|instruction| {
            !matches!(instruction, Instruction::Let(value, op) if op.is_speculatable() && !facts(*value).crosses)
        });
        let mut busy = None;
        for instruction in rest.collect::<Vec<_>>() {
            let (axis, limit) = self.items_that_run(instruction)?;
            busy = Some(match busy {
                None => (axis, limit),
                Some((same, most)) if same == axis => {
                    (axis, self.b.binary(BinaryOp::UMax, most, limit))
                }
                Some(_) => return None,
            });
        }
        busy
    }

    fn items_that_run(&mut self, instruction: &Instruction) -> Option<(Axis, Val)> {
        let facts = |value: Value| self.facts.values[value.index()];
        let Instruction::If { condition, otherwise, .. } = instruction else { return None };
        let Some(IrOp::Compare(comparison, mut id, limit)) =
            facts(*condition).op.filter(|_| otherwise.is_empty())
        else {
            return None;
        };
        if let Some(IrOp::Convert(Conversion::Truncate, wide)) =
            facts(id).op.filter(|_| self.ty(id) == Type::I32)
        {
            id = wide;
        }
        let Some(IrOp::Builtin(Builtin::LocalId, axis)) = facts(id).op else { return None };
        let is_shared = facts(limit).region.is_none() && !facts(limit).lazy
            || matches!(facts(limit).op, Some(IrOp::Constant(_) | IrOp::Param(_)));
        let Some(Form::Uniform(limit)) = is_shared.then(|| self.form(limit)) else { return None };
        let limit = self.b.resize(Conversion::ZeroExtend, limit, Type::I64);
        match comparison {
            Comparison::ULt => Some((axis, limit)),
            Comparison::Eq if self.b.bits(limit) == Some(0) => Some((axis, self.b.word(1))),
            _ => None,
        }
    }

    /// Narrows the blocks to suit rows of `count` items.
    fn fit_lanes(&mut self, count: u64) {
        let fitting = self.variant.lanes.min(1 << count.trailing_zeros());
        let lanes = if count <= FEW_ITEMS {
            1
        } else {
            fitting.max(self.target.register_lanes()).min(self.variant.lanes)
        };
        self.variant =
            Variant { lanes, partial: !count.is_multiple_of(lanes.into()), ..self.variant };
        self.fill_mask();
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
        self.in_region(body, |this| this.each_block_below(end, &mut each_block));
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
            let (total, none) = (self.accumulator(), self.b.constant(Kind::I32, 0));
            self.b.effect(Op::Store(total, none, Type::I32));
            self.each_block_of_group(&mut |this| {
                let (lanes, so_far) =
                    (holding(this), this.b.access(Op::Load(total, Type::I32), Kind::I32));
                let lanes = this.b.binary(BinaryOp::Or, so_far, lanes);
                this.b.effect(Op::Store(total, lanes, Type::I32));
            });
            self.b.access(Op::Load(total, Type::I32), Kind::I32)
        };
        Form::Uniform(self.b.compare_with(Comparison::Ne, lanes, 0))
    }
}
