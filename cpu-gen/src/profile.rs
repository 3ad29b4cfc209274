//! Sizes up a kernel, and chooses how to lay a launch over the lanes.

use syclone_ir::{Axis, Block, Builtin, Geometry, Handle, Instruction, Kernel, Op, Space, Type};

use crate::{HUGE, Target, Variant};

/// The widest block.
pub const MAX_LANES: u32 = 32;
/// What a loop of unknown length counts for when weighing statements.
const TYPICAL_ROUNDS: u64 = 64;
/// Kernels with more statements use one register a value, which compiles faster.
const LONG_KERNEL: usize = 3000;
/// The fields of larger elements fill the registers by themselves.
const LARGE_STRUCT: u32 = 32;
/// The private memory of a block should fit the cache.
const BLOCK_PRIVATE_BYTES: u64 = 256 << 10;
/// With this much work for each access, full lanes are worth more than contiguous ones.
const COMPUTE_BOUND: u64 = 16;

/// What matters about a kernel when it is launched.
#[derive(Clone, Debug)]
pub struct Profile {
    target: Target,
    /// The most lanes that suit it.
    lanes: u32,
    weight: Weight,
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

/// Statements, each counted as often as an item is expected to run it.
#[derive(Clone, Copy, Debug, Default)]
struct Weight {
    all: u64,
    accesses: u64,
    /// Those that yield an `F64`.
    doubles: u64,
    /// Those in loops whose length each item loads for itself.
    ragged: u64,
    /// Those in loops that only a break ends.
    open: u64,
    unbounded: bool,
    /// The most bytes between the elements of an array that it reaches.
    stride: u32,
    statements: usize,
}

/// What a value is made from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Constant(u64),
    Shared,
    Position,
    /// Memory at a place that differs between items.
    OwnData,
}

struct Scales<'a> {
    kernel: &'a Kernel,
    weight: Weight,
    values: Vec<Origin>,
    vars: Vec<Origin>,
}

impl Scales<'_> {
    fn origin(&self, op: Op) -> Origin {
        let mut most = Origin::Shared;
        op.operands(|operand| most = most.max(self.values[operand.index()]));
        match op {
            Op::Constant(constant) => Origin::Constant(constant.bits()),
            Op::Builtin(Builtin::GlobalId | Builtin::LocalId, _) => Origin::Position,
            Op::Get(var) => self.vars[var.index()],
            _ if op.address().is_some() && most > Origin::Shared => Origin::OwnData,
            _ => most,
        }
    }

    fn weigh(&mut self, block: &Block, times: u64) {
        let add =
            |sum: &mut u64, count: u64| *sum = sum.saturating_add(times.saturating_mul(count));
        for statement in block {
            let instruction = &statement.instruction;
            let (mut rounds, mut cost) = (Origin::Constant(1), 1);
            match *instruction {
                Instruction::Let(value, op) => {
                    self.values[value.index()] = self.origin(op);
                    add(&mut self.weight.doubles, (self.kernel.values[value] == Type::F64).into());
                    cost = if op.has_effect() { 16 } else { 1 };
                }
                Instruction::Set(var, value) => {
                    self.vars[var.index()] = self.vars[var.index()].max(self.values[value.index()]);
                }
                Instruction::Fence(_) => cost = 16,
                Instruction::For { count, .. } => rounds = self.values[count.index()],
                Instruction::Loop { .. } => rounds = Origin::Shared,
                _ => {}
            }
            self.weight.statements += 1;
            self.weight.stride =
                instruction.address().map_or(0, |at| at.stride).max(self.weight.stride);
            add(&mut self.weight.all, cost);
            add(&mut self.weight.accesses, instruction.address().is_some().into());

            let count = if let Origin::Constant(count) = rounds { Some(count) } else { None };
            let before = self.weight;
            instruction.blocks().for_each(|inner| {
                self.weigh(inner, times.saturating_mul(count.unwrap_or(TYPICAL_ROUNDS)))
            });
            let weight = &mut self.weight;
            weight.unbounded |= count.is_none();
            if rounds == Origin::OwnData {
                weight.ragged = before.ragged.saturating_add(weight.all - before.all);
            } else if matches!(instruction, Instruction::Loop { .. }) {
                weight.open = before.open.saturating_add(weight.all - before.all);
            }
        }
    }
}

impl Weight {
    fn of(kernel: &Kernel) -> Self {
        let (values, vars) =
            (vec![Origin::Shared; kernel.values.len()], vec![Origin::Shared; kernel.vars.len()]);
        let mut scales =
            Scales { kernel, weight: Self { all: 1, ..Self::default() }, values, vars };
        scales.weigh(&kernel.body, 1);
        scales.weight
    }

    fn is_compute_bound(&self) -> bool {
        self.all / COMPUTE_BOUND > self.accesses
    }
}

impl Profile {
    /// Reads a verified kernel.
    pub fn of(kernel: &Kernel, target: Target) -> Self {
        let (weight, register) = (Weight::of(kernel), target.register_lanes());
        let is_range = matches!(kernel.grid, syclone_ir::Grid::Range { .. });
        let most = match weight {
            // Rows of a sparse matrix, say: each access would be a gather, with many lanes idle.
            _ if is_range && weight.ragged > weight.all / 2 && !weight.is_compute_bound() => 1,
            _ if weight.statements > LONG_KERNEL || weight.stride > LARGE_STRUCT => register,
            // More registers a value hide latency, until they spill.
            _ if weight.doubles > weight.all / 4 || weight.open > weight.all / 2 => 2 * register,
            _ => MAX_LANES.min(4 * register),
        };
        let private = kernel.memories.iter().map(|(_, memory)| match memory.space {
            Space::Private { bytes } => u64::from(bytes),
            _ => 0,
        });
        let fitting = (BLOCK_PRIVATE_BYTES / private.sum::<u64>().max(1)).min(most.into());
        let lanes = target.widths().find(|&lanes| u64::from(lanes) <= fitting).unwrap_or(1);

        // Streaming stores are not ordered with others, so they cannot publish anything.
        let publishes = kernel
            .contains(|i| matches!(i, Instruction::Fence(_) | Instruction::Let(_, Op::Atomic(..))));
        let uses = kernel.memory_uses();
        let write_only =
            uses.iter().take(64).filter(|(_, uses)| uses.written && !uses.read && !publishes);
        Self {
            target,
            lanes,
            weight,
            write_only: write_only.map(|(memory, _)| 1 << memory.0).sum(),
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

    /// The variants for a launch on `threads` threads, with small memories.
    pub fn tile(&self, geometry: &Geometry, threads: u64) -> Tiling {
        let (extents, is_range) =
            (geometry.local.unwrap_or(geometry.global), geometry.local.is_none());
        let enough = if self.weight.is_compute_bound() { 8 } else { 2 };
        let axis =
            Axis::ALL.into_iter().find(|&axis| extents[axis as usize] >= enough).unwrap_or(Axis::X);
        let extent = extents[axis as usize];
        let items = geometry.global.iter().fold(1u64, |items, &n| items.saturating_mul(n));
        let suits = |&lanes: &u32| {
            let count = u64::from(lanes);
            let shares_out = !is_range || !self.weight.unbounded || items / count >= threads;
            lanes <= self.lanes
                && shares_out
                && (extent.is_multiple_of(count) || is_range && extent >= 4 * count)
        };
        let lanes = self.target.widths().find(suits).unwrap_or_else(|| self.lanes_for_odd(extent));
        let left = extent % u64::from(lanes);
        let main = Variant {
            lanes,
            axis,
            partial: left != 0 && (!is_range || extent < 4 * u64::from(lanes)),
            group: geometry.local.map(|size| size.map(|extent| extent as u32)),
            huge: geometry.global.iter().any(|&extent| extent >= HUGE),
            streaming: 0,
            prefetched: 0,
        };
        let rest = (left != 0 && !main.partial).then(|| self.lanes_for_odd(left).min(lanes));
        Tiling {
            main,
            rest: rest.map(|lanes| Variant {
                lanes,
                partial: !left.is_multiple_of(lanes.into()),
                ..main
            }),
        }
    }

    /// The lanes for a short run of items that may not fill them.
    fn lanes_for_odd(&self, items: u64) -> u32 {
        let register = self.target.register_lanes().min(self.lanes);
        let masks_are_cheap =
            self.weight.is_compute_bound() || self.target.for_lanes(register).has_mask_registers();
        if items >= if masks_are_cheap { 3 } else { register.into() } { register } else { 1 }
    }
}

impl Target {
    /// The sizes of a block of vectors, widest first.
    fn widths(self) -> impl Iterator<Item = u32> {
        [4, 2, 1].map(|registers| registers * self.for_lanes(1).register_lanes()).into_iter()
    }
}

impl Variant {
    /// The number of blocks along each axis of a group.
    pub(crate) fn blocks_in_group(&self) -> [u32; 3] {
        let mut counts = self.group.unwrap_or([1; 3]);
        counts[self.axis as usize] = counts[self.axis as usize].div_ceil(self.lanes);
        counts
    }
}
