//! Sizes up a kernel, and chooses how to lay a launch over the lanes.

mod pressure;
mod streams;
mod walks;
mod weight;

use std::iter;

use syclone_ir::{Axis, Geometry, Instruction, Kernel, SUB_GROUP_SIZE, Space};
use walks::{CACHE_WAYS, Walks};
use weight::Weight;

use crate::slopes::Step;
use crate::{HUGE, Order, Pitches, Target, Variant, arrange, vectorise};

/// The widest block.
pub const MAX_LANES: u32 = 64;
/// The widest for most kernels, whose values would spill if they took more registers.
const USUAL_LANES: u32 = 32;
/// An item of this many statements takes longer than handing a block of them to another thread.
const LONG_ITEM: u64 = 1 << 12;
/// Kernels with more statements use one register a value, which compiles faster.
const LONG_KERNEL: usize = 3000;
/// An arm with more statements is likely to need all registers.
const LONG_ARM: usize = 64;
/// The fields of larger elements fill the registers by themselves.
const LARGE_STRUCT: u32 = 32;
/// With fewer rounds than this, combining the lanes of a total costs more than transposing rows.
const LONG_LOOP: i64 = 48;
/// More values than this at once, the index among them, crowd a formula.
const CROWDED_FORMULA: usize = 7;
/// A longer formula gains more from hiding its latency than it loses to spills.
const LONG_FORMULA: usize = 200;
/// The private memory of a block should fit the cache.
const BLOCK_PRIVATE_BYTES: u64 = 256 << 10;

/// What matters about a kernel when it is launched.
#[derive(Clone, Debug)]
pub struct Profile {
    target: Target,
    /// The most lanes that suit it.
    lanes: u32,
    /// Whether it has operations of sub-groups, and each could be a block.
    shuffles: bool,
    weight: Weight,
    walks: Walks,
    /// The length of each loop whose rounds could be the lanes.
    own_rounds: Vec<Step>,
    /// Whether it reads rows several elements at a time, and so needs each line only briefly.
    takes_quads: bool,
    write_only: u64,
}

/// The variants that run a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// Runs groups, or the whole blocks of each row of a range.
    pub main: Variant,
    /// Runs what is left of each row.
    pub rest: Option<Variant>,
}

impl Profile {
    /// Reads a verified kernel.
    pub fn of(kernel: &Kernel, target: Target) -> Self {
        let may_loop =
            target.has_masked_access() && kernel.contains(|i| matches!(i, Instruction::For { .. }));
        let own_loops = if may_loop { vectorise::own_loops(kernel) } else { Default::default() };
        let ((walks, weight), register) =
            (Walks::weigh(kernel, &own_loops), target.register_lanes());
        let is_range = matches!(kernel.grid, syclone_ir::Grid::Range { .. });
        // AArch64 has twice as many registers as AVX2, each half as wide.
        let roomy = if cfg!(target_arch = "aarch64") { 4 * register } else { 2 * register };
        let is_cramped = target.has_vector_masks();
        let most = match weight {
            _ if kernel.takes_locks => 1,
            // Rows of a sparse matrix, say: each access would be a gather, with many lanes idle.
            _ if is_range && weight.ragged > weight.all / 2 && !weight.is_compute_bound() => 1,
            // A walk down a tree: its lanes soon part, and the more there are, the more of them wait.
            _ if is_range && weight.traversing > weight.all / 2 => {
                if target.has_mask_registers() {
                    register
                } else {
                    1
                }
            }
            _ if weight.statements > LONG_KERNEL => register,
            // A search looks at few fields, and waits for each.
            _ if weight.stride > LARGE_STRUCT && weight.open <= weight.all / 2 => register,
            // Long formulas in `f64` spill even with two registers a value, but need those to hide latency.
            _ if is_cramped
                && weight.doubles > weight.all / 4
                && weight.statements > LONG_ARM
                && weight.tight < weight.all / 2 =>
            {
                register
            }
            // What is spilled to make room in such an arm is also spilled on the usual path.
            _ if weight.longest_rare_arm > LONG_ARM => USUAL_LANES.min(4 * register) / 2,
            // More registers a value hide latency, until they spill.
            _ if weight.doubles > weight.all / 4 => roomy,
            _ if is_range && target.has_mask_registers() && weight.tight > weight.all / 4 * 3 => {
                MAX_LANES
            }
            _ if weight.open > weight.all / 2 => roomy,
            _ if is_cramped && weight.crowded > weight.all / 2 => roomy,
            _ if is_cramped && is_crowded_formula(kernel, &weight) => roomy,
            _ => USUAL_LANES.min(4 * register),
        };
        let private = kernel.all_memories().map(|memory| match memory.space {
            Space::Private { bytes } => u64::from(bytes),
            _ => 0,
        });
        let fitting = (BLOCK_PRIVATE_BYTES / private.sum::<u64>().max(1)).min(most.into());
        let lanes = target.widths().find(|&lanes| u64::from(lanes) <= fitting).unwrap_or(1);

        Self {
            target,
            lanes,
            shuffles: kernel.contains(Instruction::joins_sub_group)
                && target.has_masked_access()
                && !kernel.takes_locks,
            weight,
            walks,
            takes_quads: may_loop && !arrange::row_walks(kernel).is_empty(),
            own_rounds: own_loops.values().map(|own| own.rounds).collect(),
            write_only: streams::suitable(kernel, target),
        }
    }

    /// A bound on the statements that one item runs, unless a loop's length is unknown.
    pub fn cost(&self) -> Option<u64> {
        (!self.weight.unbounded).then_some(self.weight.all)
    }

    /// One bit for each of the first memories that [`Variant::streaming`] may name.
    pub fn write_only(&self) -> u64 {
        self.write_only
    }

    /// Joins rows of `width` items, whether or not that gains anything.
    pub fn joined(&self, width: u64, scalars: &[u64]) -> Order {
        Order::Joined(self.walks.joined(width, scalars))
    }

    /// The variants for a launch on `threads` threads, with small memories.
    pub fn tile(&self, geometry: &Geometry, scalars: &[u64], threads: u64) -> Tiling {
        let (is_range, register) =
            (geometry.local.is_none(), self.target.register_lanes().min(self.lanes));
        let is_alone = is_range && self.prefers_own_loops(scalars);
        let order = if is_range && self.lanes > 1 && !is_alone {
            self.walks.order(&self.weight, geometry, scalars, register.into(), self.lanes.into())
        } else {
            Order::Rows
        };
        let extents = geometry.local.unwrap_or(order.extents(geometry.global));
        let enough = if self.weight.is_compute_bound() { 8 } else { 2 };
        let axis = Axis::ALL
            .into_iter()
            .find(|&axis| order != Order::Rows || extents[axis as usize] >= enough)
            .unwrap_or(Axis::X);
        let extent = extents[axis as usize];
        let items = geometry.global.iter().fold(1u64, |items, &n| items.saturating_mul(n));
        let most = if is_alone {
            1
        } else if is_range && axis == Axis::X {
            self.most_lanes(scalars, items / threads)
        } else {
            self.lanes
        };
        let suits = |&lanes: &u32| {
            let count = u64::from(lanes);
            let is_long = self.weight.unbounded || self.weight.all >= LONG_ITEM;
            let shares_out = !is_range || !is_long || items / count >= threads;
            // Whole registers under masks beat half ones with a second pass.
            let may_leave_rest = is_range && (is_long || lanes >= register.min(most));
            lanes <= most
                && shares_out
                && (extent.is_multiple_of(count) || may_leave_rest && extent >= 4 * count)
        };
        let lanes =
            self.target.widths().find(suits).unwrap_or_else(|| self.lanes_for_odd(extent, most));
        let (axis, lanes) = if self.shuffles && has_sub_groups_along_x(extents) {
            (Axis::X, SUB_GROUP_SIZE)
        } else {
            (axis, lanes)
        };
        let extent = extents[axis as usize];
        let left = extent % u64::from(lanes);
        let main = Variant {
            lanes,
            own_loops: lanes == 1 && self.has_long_own_loops(scalars),
            axis,
            order,
            pitches: if lanes > 1 { self.walks.short_pitches(scalars) } else { Pitches::default() },
            // Loads of each lane would make long code longer still.
            gathers: self.target.has_fast_gathers() || self.weight.statements > LONG_KERNEL,
            masks_stores: self.target.has_fast_masked_stores()
                || self.weight.statements > LONG_KERNEL,
            partial: left != 0 && (!is_range || extent < 4 * u64::from(lanes)),
            group: geometry.local.map(|size| size.map(|extent| extent as u32)),
            huge: geometry.global.iter().any(|&extent| extent >= HUGE),
            streaming: 0,
            prefetched: 0,
        };
        let rest = (left != 0 && !main.partial).then(|| self.lanes_for_odd(left, most).min(lanes));
        Tiling {
            main,
            rest: rest.map(|lanes| Variant {
                lanes,
                partial: !left.is_multiple_of(lanes.into()),
                ..main
            }),
        }
    }

    fn has_long_own_loops(&self, scalars: &[u64]) -> bool {
        self.own_rounds
            .iter()
            .any(|rounds| rounds.given(scalars).is_none_or(|rounds| rounds >= LONG_LOOP))
    }

    /// Whether each item spends its time along its own rows, in rounds that may run in any order.
    fn prefers_own_loops(&self, scalars: &[u64]) -> bool {
        self.weight.independent > self.weight.all / 8 * 7
            && self.has_long_own_loops(scalars)
            && self.walks.own_rows(scalars) > self.weight.accesses / 4
    }

    /// The most lanes for a range of which each thread runs `share` items.
    fn most_lanes(&self, scalars: &[u64], share: u64) -> u32 {
        if self.weight.is_compute_bound() {
            return self.lanes;
        }
        let most = match self.walks.own_rows(scalars) > self.weight.accesses / 3 {
            true if share < CACHE_WAYS.into() => 1,
            // More rows would be more streams than the processor prefetches.
            true => self.target.register_lanes().max(CACHE_WAYS),
            false => self.lanes,
        };
        let uncrowded =
            self.walks.uncrowded_lanes(scalars, self.weight.accesses).filter(|_| !self.takes_quads);
        self.lanes.min(most).min(uncrowded.unwrap_or(most))
    }

    /// The lanes for a short run of items that may not fill them.
    fn lanes_for_odd(&self, items: u64, most: u32) -> u32 {
        let register = self.target.register_lanes().min(most);
        let masks_are_cheap =
            self.weight.is_compute_bound() || self.target.for_lanes(register).has_mask_registers();
        if items >= if masks_are_cheap { 3 } else { register.into() } { register } else { 1 }
    }
}

/// Whether a kernel has no loop, and would spill much with four of AVX2's registers a value.
fn is_crowded_formula(kernel: &Kernel, weight: &Weight) -> bool {
    weight.is_compute_bound()
        && weight.statements <= LONG_FORMULA
        && !kernel.contains(Instruction::is_loop)
        && pressure::most_live(kernel) > CROWDED_FORMULA
}

/// Whether no sub-group spans two rows of a group.
fn has_sub_groups_along_x([x, y, z]: [u64; 3]) -> bool {
    x.is_multiple_of(SUB_GROUP_SIZE.into()) || y * z == 1
}

impl Target {
    /// The sizes of a block of vectors, widest first.
    fn widths(self) -> impl Iterator<Item = u32> {
        let (narrowest, widest) = (self.for_lanes(1).register_lanes(), 4 * self.register_lanes());
        iter::successors(Some(widest), move |&lanes| (lanes > narrowest).then_some(lanes / 2))
    }
}

impl Order {
    /// The extents that boxes cover, for those of a launch.
    pub fn extents(self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        if let Self::Joined(_) = self { [x * y, 1, z] } else { [x, y, z] }
    }
}

impl Variant {
    pub(crate) fn has_sub_groups_as_blocks(&self) -> bool {
        (self.axis, self.lanes) == (Axis::X, SUB_GROUP_SIZE)
            && self.group.is_some_and(|size| has_sub_groups_along_x(size.map(u64::from)))
    }

    /// The number of blocks along each axis of a group.
    pub(crate) fn blocks_in_group(&self) -> [u32; 3] {
        let mut counts = self.group.unwrap_or([1; 3]);
        counts[self.axis as usize] = counts[self.axis as usize].div_ceil(self.lanes);
        counts
    }
}
