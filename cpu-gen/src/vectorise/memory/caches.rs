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

impl Vectoriser<'_> {
    /// Builds a loop of the kernel.
    pub fn in_loop(
        &mut self,
        index: Option<Value>,
        body: &Block,
        build: &mut dyn FnMut(&mut Self),
    ) {
        let jumps = !index.is_some_and(|index| self.takes_next_row(index, body));
        let outside = (self.reuse.jumps, self.reuse.round);
        (self.reuse.jumps, self.reuse.round) = (jumps, None);
        build(self);
        (self.reuse.jumps, self.reuse.round) = outside;
    }

    pub fn begin_round(&mut self, now: Val, first: Val) {
        self.reuse.round = Some(Round { now, first, is_of_group: !self.items.are_running });
    }

    /// Whether a loop multiplies its index by the group's size, as one does that reads on in order.
    fn takes_next_row(&self, index: Value, body: &Block) -> bool {
        let Some([size, 1, 1]) = self.variant.group else { return false };
        let is_size = |value: Value| match self.facts.values[value.index()].op {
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
    pub(super) fn prefetch(&mut self, memory: MemoryId, first: Place, step: i64) {
        let is_global = matches!(self.kernel.memories[memory].space, Space::Global { .. });
        if is_global
            && (1..=CACHE_LINE).contains(&step)
            && self.target.has_masked_access()
            && self.reuse.prefetched.insert((first.base, first.index))
            && let Some((ahead, cache)) = self.ahead(memory, first)
        {
            for line in (0..step * i64::from(self.variant.lanes)).step_by(CACHE_LINE as usize) {
                self.b.effect(Op::Prefetch(ahead.after(line), cache));
            }
        }
    }

    fn is_large(&self, memory: MemoryId) -> bool {
        self.variant.prefetched.checked_shr(memory.0).unwrap_or(0) & 1 == 1
    }

    fn ahead(&mut self, memory: MemoryId, place: Place) -> Option<(Place, Cache)> {
        if !self.reuse.jumps {
            return self.is_large(memory).then_some((place.after(PREFETCH_BYTES), Cache::First));
        }
        let Round { now, .. } = self.reuse.round.filter(|round| round.is_of_group)?;
        let next = self.b.with(BinaryOp::Add, now, 1);
        let next = self.in_round(place, now, next)?;
        // The rows of a tile often share a few sets of the first level.
        Some((next, Cache::Second))
    }

    /// Where items run one at a time through their rows of an array: fetches for a later item, once
    /// before the loop that loads `place`.
    pub(super) fn prefetch_later_row(&mut self, memory: MemoryId, place: Place) {
        if let Some(Round { now, first, is_of_group: false }) = self.reuse.round
            && self.variant.lanes == 1
            && self.is_large(memory)
            && self.target.has_masked_access()
            && let Some(first) = self.in_round(place, now, first)
        {
            self.b.hoist(Op::Prefetch(first.after(PREFETCH_BYTES), Cache::First), Kind::I32);
        }
    }

    /// What `place` is when the counter `now` is `then`, if it is known to differ.
    fn in_round(&mut self, place: Place, now: Val, then: Val) -> Option<Place> {
        let mut moved = |val| self.b.in_round(val, now, then, INDEX_DEPTH);
        let other = Place { base: moved(place.base), index: place.index.map(moved), ..place };
        (other != place).then_some(other)
    }

    /// Builds the loops of a region.
    pub fn in_region(&mut self, body: &Block, build: &mut dyn FnMut(&mut Self)) {
        let mut written = Vec::new();
        walk(body, &mut |statement| match statement.instruction {
            Instruction::Store(address, _) | Instruction::Let(_, IrOp::Atomic(_, address, _)) => {
                written.push(address.memory)
            }
            _ => {}
        });
        // Half of the registers: there are twice as many as a register has lanes.
        let room = self.target.register_lanes();
        self.reuse.region = Some(SharedLoads { written, outer_loops: self.b.loops(), room });
        build(self);
        self.reuse.region = None;
    }

    /// Loads a register, and only once if all blocks of a region read the same local memory.
    pub(super) fn load_register(&mut self, memory: MemoryId, load: Op, kind: Kind) -> Val {
        if let Some(region) = &mut self.reuse.region
            && self.kernel.memories[memory].space == Space::Local
            && region.room > 0
            && self.b.loops() > region.outer_loops
            && !region.written.contains(&memory)
            && let Some(val) = self.b.hoist(load, kind)
        {
            region.room -= 1;
            return val;
        }
        self.b.access(load, kind)
    }
}
