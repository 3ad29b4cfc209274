//! The loops over items and groups.

use std::mem::offset_of;

use syclone_ir::{Axis, BinaryOp, Block, Builtin, Comparison, Handle, Label, Type, Value};

use super::memory::caches;
use super::{Vectoriser, busy, joined, lanes};
use crate::abi::Header;
use crate::simd::Form;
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
    /// Whether the lanes are the rounds of one item's loop, and not items.
    pub is_alone: bool,
    /// Whether this is the copy of a branch for blocks whose lanes part there, so that masks are seldom full.
    pub are_at_edge: bool,
    pub region: Option<Label>,
    /// The group's id.
    pub group: [Val; 3],
    /// The first lane's id: local in a group, and otherwise global.
    pub id: [Val; 3],
    /// The block's number, among those whose state is kept.
    pub block: Val,
}

/// The items of a block.
pub(super) fn items_in_block(cx: &Vectoriser<'_>) -> u32 {
    if cx.items.is_alone { 1 } else { cx.simd.variant.lanes }
}

pub(super) fn launch(cx: &mut Vectoriser<'_>) {
    let dimensions = cx.kernel.grid.dimensions();
    if let Order::Joined(_) = cx.simd.variant.order {
        joined::join_rows(cx);
    }
    let mut bound = |field: usize, unused: u64| {
        [0, 1, 2].map(|axis| {
            if axis >= dimensions || axis == 1 && cx.joined.is_some() {
                return cx.simd.b.word(unused);
            }
            let place = cx.simd.scratch_at((field + 8 * axis) as u64);
            let bound = cx.simd.b.access(Op::Load(place, Type::I64), Kind::I64);
            let size = cx.simd.variant.group.map_or(1, |size| size[axis].into());
            cx.simd.b.assume(bound, if cx.simd.variant.huge { u64::MAX } else { HUGE / size }, 1);
            bound
        })
    };
    let (start, end) = (bound(offset_of!(Header, start), 0), bound(offset_of!(Header, end), 1));
    let body = &cx.kernel.body;
    if cx.simd.variant.group.is_none() {
        return each_block(cx, start, end, cx.simd.variant.partial, &mut |cx| cx.block(body));
    }
    each_point(cx, start, end, [1; 3], &mut |cx, group| {
        cx.items.group = group;
        if cx.regions.is_empty() {
            return each_block_of_group(cx, &mut |cx| cx.block(body));
        }
        cx.clear_kept_vars();
        cx.block(body);
    });
}

fn each_point(
    cx: &mut Vectoriser<'_>,
    start: [Val; 3],
    end: [Val; 3],
    step: [u64; 3],
    body: &mut dyn FnMut(&mut Vectoriser<'_>, [Val; 3]),
) {
    let mut point = |cx: &mut Vectoriser<'_>, id| {
        body(cx, id);
        cx.simd.b.location = None;
    };
    lanes::count_up(cx, start[2], end[2], step[2], &mut |cx, z| {
        if cx.simd.variant.order == Order::Strips {
            return each_strip(cx, start[1], end[1], &mut |cx, top, bottom| {
                lanes::count_up(cx, start[0], end[0], step[0], &mut |cx, x| {
                    lanes::count_up(cx, top, bottom, 1, &mut |cx, y| point(cx, [x, y, z]));
                });
            });
        }
        lanes::count_up(cx, start[1], end[1], step[1], &mut |cx, y| {
            lanes::count_up(cx, start[0], end[0], step[0], &mut |cx, x| point(cx, [x, y, z]));
        });
    });
}

fn each_strip(
    cx: &mut Vectoriser<'_>,
    start: Val,
    end: Val,
    body: &mut dyn FnMut(&mut Vectoriser<'_>, Val, Val),
) {
    let (rows, most) = (cx.simd.b.binary(BinaryOp::Sub, end, start), cx.simd.b.known(end).max);
    let zero = cx.simd.b.word(0);
    lanes::count_up(cx, zero, rows, STRIP_ROWS, &mut |cx, done| {
        let left = cx.simd.b.binary(BinaryOp::Sub, rows, done);
        let (top, height) = (
            cx.simd.b.binary(BinaryOp::Add, start, done),
            cx.simd.b.with(BinaryOp::UMin, left, STRIP_ROWS),
        );
        let bottom = cx.simd.b.binary(BinaryOp::Add, top, height);
        cx.simd.b.assume(bottom, most, 1);
        body(cx, top, bottom);
    });
}

fn each_block(
    cx: &mut Vectoriser<'_>,
    start: [Val; 3],
    end: [Val; 3],
    partial: bool,
    body: &mut dyn FnMut(&mut Vectoriser<'_>),
) {
    let (axis, lanes) = (cx.simd.variant.axis as usize, u64::from(cx.simd.variant.lanes));
    let step = [0, 1, 2].map(|other| if other == axis { lanes } else { 1 });
    let (outside, mask) = (cx.items, cx.mask());
    each_point(cx, start, end, step, &mut |cx, id| {
        cx.items = super::Items { are_running: true, id, ..outside };
        if partial {
            let left = cx.simd.b.binary(BinaryOp::Sub, end[axis], id[axis]);
            let mask = cx.simd.lanes_below(left);
            cx.set_mask(mask);
        }
        body(cx);
    });
    cx.items = outside;
    cx.set_mask(mask);
}

fn group_size(cx: &mut Vectoriser<'_>) -> [Val; 3] {
    cx.simd.variant.group.unwrap_or([1; 3]).map(|extent| cx.simd.b.word(extent.into()))
}

pub(super) fn each_block_of_group(
    cx: &mut Vectoriser<'_>,
    body: &mut dyn FnMut(&mut Vectoriser<'_>),
) {
    let end = group_size(cx);
    each_block_below(cx, end, body);
}

fn each_block_below(
    cx: &mut Vectoriser<'_>,
    end: [Val; 3],
    body: &mut dyn FnMut(&mut Vectoriser<'_>),
) {
    let (start, counts) = ([cx.simd.b.word(0); 3], cx.simd.variant.blocks_in_group());
    each_block(cx, start, end, cx.simd.variant.partial, &mut |cx| {
        if !cx.regions.is_empty() {
            cx.items.block = Axis::ALL.into_iter().rev().fold(start[0], |outer, axis| {
                let shift =
                    if axis == cx.simd.variant.axis { cx.simd.variant.lanes.ilog2() } else { 0 };
                let own = cx.simd.b.with(BinaryOp::UShr, cx.items.id[axis as usize], shift.into());
                let outer = cx.simd.b.with(BinaryOp::Mul, outer, counts[axis as usize].into());
                cx.simd.b.binary(BinaryOp::Add, outer, own)
            });
        }
        body(cx);
    });
}

pub(super) fn builtin(cx: &mut Vectoriser<'_>, builtin: Builtin, axis: Axis) -> Form {
    let (at, step) = (axis as usize, (axis == cx.simd.variant.axis && !cx.items.is_alone).into());
    let size = cx.simd.variant.group.map_or(1, |size| size[at].into());
    let (group, id, count) = (cx.items.group[at], cx.items.id[at], cx.simd.argument(at, Type::I64));
    match builtin {
        Builtin::GlobalId if let Some(id) = joined::id(cx, axis) => id,
        Builtin::GlobalId => {
            let first = cx.simd.b.with(BinaryOp::Mul, group, size);
            let first = cx.simd.b.binary(BinaryOp::Add, first, id);
            cx.simd.affine(first, step)
        }
        Builtin::LocalId => cx.simd.affine(id, step),
        Builtin::GroupId => Form::Uniform(group),
        Builtin::GlobalRange => Form::Uniform(cx.simd.b.with(BinaryOp::Mul, count, size)),
        Builtin::LocalRange => Form::Uniform(cx.simd.b.word(size)),
        Builtin::GroupRange => Form::Uniform(count),
    }
}

pub(super) fn region(cx: &mut Vectoriser<'_>, label: Label, body: &Block) {
    let facts = cx.facts.block(body);
    let outside: Vec<_> = facts.named.iter().map(|var| cx.cells[var.index()]).collect();
    let (usual, mut end) = (cx.simd.variant, group_size(cx));
    if let Some((axis, limit)) = busy::busy_items(cx, body) {
        let limit = cx.simd.b.binary(BinaryOp::UMin, limit, end[axis as usize]);
        let limit = cx.simd.b.with(BinaryOp::UMax, limit, 1);
        // A region that keeps nothing can have blocks of its own size.
        let is_free = !facts.keeps && !facts.named.iter().any(|&var| cx.is_kept(var));
        if let Some(count) = cx.simd.b.bits(limit).filter(|_| is_free && axis == usual.axis) {
            busy::fit_lanes(cx, count);
        }
        if is_free || !usual.partial {
            end[axis as usize] = limit;
        }
    }
    let mut each_block = |cx: &mut Vectoriser<'_>| {
        cx.items.region = Some(label);
        for var in &facts.named {
            if let Some(&kept) = cx.kept_vars.get(var) {
                cx.cells[var.index()].form = cx.recall(kept);
            }
        }
        cx.scope(label, body);
        for &var in &facts.assigned {
            if cx.simd.b.is_reachable() && cx.is_kept(var) {
                cx.keep_var(var);
            }
        }
    };
    caches::in_region(cx, body, &mut |cx| each_block_below(cx, end, &mut each_block));
    cx.simd.variant = usual;
    cx.fill_mask();
    facts.named.iter().zip(outside).for_each(|(var, cell)| cx.cells[var.index()] = cell);
}

pub(super) fn group_any(cx: &mut Vectoriser<'_>, condition: Value) -> Form {
    let holding = |cx: &mut Vectoriser<'_>| {
        let condition = cx.form(condition);
        cx.lanes_where(condition)
    };
    let lanes = if cx.items.are_running {
        holding(cx) // The group is this one block.
    } else {
        let kind = cx.simd.bits_kind();
        let (total, none) = (cx.simd.accumulator(), cx.simd.b.constant(kind, 0));
        cx.simd.b.effect(Op::Store(total, none, kind.ty));
        each_block_of_group(cx, &mut |cx| {
            let (lanes, so_far) = (holding(cx), cx.simd.b.access(Op::Load(total, kind.ty), kind));
            let lanes = cx.simd.b.binary(BinaryOp::Or, so_far, lanes);
            cx.simd.b.effect(Op::Store(total, lanes, kind.ty));
        });
        cx.simd.b.access(Op::Load(total, kind.ty), kind)
    };
    Form::Uniform(cx.simd.b.compare_with(Comparison::Ne, lanes, 0))
}
