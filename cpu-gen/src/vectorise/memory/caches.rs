//! Loads ahead of time: prefetches for runs through large memories, and loads that a region shares.

use rustc_hash::FxHashSet;
use syclone_ir::{
    BinaryOp, Block, Builtin, Handle, Instruction, MemoryId, Op as IrOp, Space, Value, walk,
};

use crate::vector::{Cache, Kind, Op, Place, Val};
use crate::vectorise::Vectoriser;

const CACHE_LINE: i64 = 64;
/// Far enough to cover the latency of main memory. Processors' own prefetchers stop at each page.
const PREFETCH_BYTES: i64 = 4096;
/// So many runs fill a first-level cache that far ahead. Any others are fetched just before their use.
const FAR_RUNS: usize = 8;
const NEAR_PREFETCH_BYTES: i64 = 512;
/// How far ahead to fetch in a block's own loop, whose rounds may each be in another page.
const PREFETCH_ROUNDS: u64 = 8;
/// How many operations deep an index is searched for a loop's counter.
const INDEX_DEPTH: u32 = 12;

/// What is known of the order in which the code at this point reaches memory.
#[derive(Default)]
pub struct Reuse {
    /// Whether the next round of the innermost loop may go anywhere.
    jumps: bool,
    round: Option<Round>,
    /// The bases and indices of the places that have been prefetched.
    prefetched: FxHashSet<(Val, Option<Val>)>,
    region: Option<SharedLoads>,
}

/// The counter of the innermost loop.
#[derive(Clone, Copy)]
struct Round {
    now: Val,
    first: Val,
    /// Whether the whole group runs each round before the next.
    is_of_group: bool,
}

/// Loads that are the same for all blocks of a region.
struct SharedLoads {
    written: Vec<MemoryId>,
    /// The loops that are open outside the region.
    outer_loops: usize,
    /// The registers that they may still take.
    room: u32,
}

/// Builds a loop of the kernel.
pub fn in_loop(
    cx: &mut Vectoriser<'_>,
    index: Option<Value>,
    body: &Block,
    build: &mut dyn FnMut(&mut Vectoriser<'_>),
) {
    let jumps = !index.is_some_and(|index| takes_next_row(cx, index, body));
    with_order(cx, jumps, build);
}

/// Builds the body of a loop whose lanes are its rounds, and so read on in order.
pub fn in_order(cx: &mut Vectoriser<'_>, build: &mut dyn FnMut(&mut Vectoriser<'_>)) {
    with_order(cx, false, build);
}

fn with_order(cx: &mut Vectoriser<'_>, jumps: bool, build: &mut dyn FnMut(&mut Vectoriser<'_>)) {
    let outside = (cx.reuse.jumps, cx.reuse.round);
    (cx.reuse.jumps, cx.reuse.round) = (jumps, None);
    build(cx);
    (cx.reuse.jumps, cx.reuse.round) = outside;
}

pub fn begin_round(cx: &mut Vectoriser<'_>, now: Val, first: Val) {
    cx.reuse.round = Some(Round { now, first, is_of_group: !cx.items.are_running });
}

/// Whether a loop multiplies its index by the group's size, as one does that reads on in order.
fn takes_next_row(cx: &Vectoriser<'_>, index: Value, body: &Block) -> bool {
    let Some([size, 1, 1]) = cx.simd.variant.group else { return false };
    let is_size = |value: Value| match cx.facts.values[value.index()].op {
        Some(IrOp::Constant(constant)) => constant.bits() == u64::from(size),
        op => matches!(op, Some(IrOp::Builtin(Builtin::LocalRange, _))),
    };
    body.iter().any(|statement| match statement.instruction {
        Instruction::Let(_, IrOp::Binary(BinaryOp::Mul, a, b)) => {
            a == index && is_size(b) || b == index && is_size(a)
        }
        _ => false,
    })
}

/// Fetches for a later block, if this one loads from `first` on with its lanes `step` bytes apart.
pub(super) fn prefetch(cx: &mut Vectoriser<'_>, memory: MemoryId, first: Place, step: i64) {
    let is_global = matches!(cx.kernel.memories[memory].space, Space::Global { .. });
    if is_global
        && (1..=CACHE_LINE).contains(&step)
        && cx.simd.target.has_masked_access()
        && cx.reuse.prefetched.insert((first.base, first.index))
        && let Some((ahead, cache)) = ahead(cx, memory, first)
    {
        for line in (0..step * i64::from(cx.simd.variant.lanes)).step_by(CACHE_LINE as usize) {
            cx.simd.b.effect(Op::Prefetch(ahead.after(line), cache));
        }
    }
}

fn is_large(cx: &Vectoriser<'_>, memory: MemoryId) -> bool {
    cx.simd.variant.prefetched.checked_shr(memory.0).unwrap_or(0) & 1 == 1
}

fn ahead(cx: &mut Vectoriser<'_>, memory: MemoryId, place: Place) -> Option<(Place, Cache)> {
    if !cx.reuse.jumps {
        let is_crowded = cx.reuse.prefetched.len() > FAR_RUNS;
        let bytes = if is_crowded { NEAR_PREFETCH_BYTES } else { PREFETCH_BYTES };
        return is_large(cx, memory).then_some((place.after(bytes), Cache::First));
    }
    let Round { now, is_of_group, .. } = cx.reuse.round?;
    if !is_of_group && (!is_large(cx, memory) || cx.simd.b.known(now).max < 2 * PREFETCH_ROUNDS) {
        return None;
    }
    let next = cx.simd.b.with(BinaryOp::Add, now, if is_of_group { 1 } else { PREFETCH_ROUNDS });
    let next = in_round(cx, place, now, next)?;
    // The processor's own prefetcher follows steps of less than half a page.
    let is_near = cx
        .simd
        .b
        .distance(place, next)
        .is_some_and(|bytes| (0..PREFETCH_BYTES / 2 * PREFETCH_ROUNDS as i64).contains(&bytes));
    // The rows of a tile often share a few sets of the first level.
    (is_of_group || !is_near).then_some((next, Cache::Second))
}

/// Where items run one at a time through their rows of an array: fetches for a later item, once
/// before the loop that loads `place`.
pub(super) fn prefetch_later_row(cx: &mut Vectoriser<'_>, memory: MemoryId, place: Place) {
    if let Some(Round { now, first, is_of_group: false }) = cx.reuse.round
        && cx.simd.variant.lanes == 1
        && is_large(cx, memory)
        && cx.simd.target.has_masked_access()
        && let Some(first) = in_round(cx, place, now, first)
    {
        cx.simd.b.hoist(Op::Prefetch(first.after(PREFETCH_BYTES), Cache::First), Kind::I32);
    }
}

/// What `place` is when the counter `now` is `then`, if it is known to differ.
fn in_round(cx: &mut Vectoriser<'_>, place: Place, now: Val, then: Val) -> Option<Place> {
    let mut moved = |val| cx.simd.b.in_round(val, now, then, INDEX_DEPTH);
    let other = Place { base: moved(place.base), index: place.index.map(moved), ..place };
    (other != place).then_some(other)
}

/// Builds the loops of a region.
pub fn in_region(
    cx: &mut Vectoriser<'_>,
    body: &Block,
    build: &mut dyn FnMut(&mut Vectoriser<'_>),
) {
    let mut written = Vec::new();
    walk(body, &mut |statement| match statement.instruction {
        Instruction::Store(address, _) | Instruction::Let(_, IrOp::Atomic(_, address, _)) => {
            written.push(address.memory)
        }
        _ => {}
    });
    // Half of the registers: there are twice as many as a register has lanes.
    let room = cx.simd.target.register_lanes();
    cx.reuse.region = Some(SharedLoads { written, outer_loops: cx.simd.b.loops(), room });
    build(cx);
    cx.reuse.region = None;
}

/// Loads a register, and only once if all blocks of a region read the same local memory.
pub(super) fn load_register(
    cx: &mut Vectoriser<'_>,
    memory: MemoryId,
    load: Op,
    kind: Kind,
) -> Val {
    if let Some(region) = &mut cx.reuse.region
        && cx.kernel.memories[memory].space == Space::Local
        && region.room > 0
        && cx.simd.b.loops() > region.outer_loops
        && !region.written.contains(&memory)
        && let Some(val) = cx.simd.b.hoist(load, kind)
    {
        region.room -= 1;
        return val;
    }
    cx.simd.b.access(load, kind)
}
