//! Sizes up a kernel, and chooses how to lay a launch over the lanes.

use syclone_ir::{Axis, Block, Geometry, Handle, Instruction, Kernel, Op, Space};

use crate::{HUGE, Target, Variant};

/// What a loop of unknown length counts for when weighing statements.
const TYPICAL_ROUNDS: u64 = 64;
/// Kernels with more statements use one register a value, which compiles faster.
const LONG_KERNEL: usize = 3000;
/// The private memory of a block should fit the cache.
const BLOCK_PRIVATE_BYTES: u64 = 256 << 10;
/// With this much work for each access, full lanes are worth more than contiguous ones.
const COMPUTE_BOUND: u64 = 32;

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
    wide_floats: u64,
    unbounded: bool,
    statements: usize,
}

impl Weight {
    fn add(&mut self, kernel: &Kernel, block: &Block, times: u64, constants: &mut [Option<u64>]) {
        for statement in block {
            let instruction = &statement.instruction;
            let mut rounds = Some(1);
            let mut cost = 1;
            match *instruction {
                Instruction::Let(value, Op::Constant(constant)) => {
                    constants[value.index()] = Some(constant.bits());
                    continue;
                }
                Instruction::Let(_, Op::Atomic(..)) | Instruction::Fence(_) => cost = 32,
                Instruction::Let(value, _) if kernel.values[value] == syclone_ir::Type::F64 => {
                    self.wide_floats = self.wide_floats.saturating_add(times);
                }
                Instruction::For { count, .. } => rounds = constants[count.index()],
                Instruction::Loop { .. } => rounds = None,
                _ => {}
            }
            self.statements += 1;
            self.unbounded |= rounds.is_none();
            self.all = self.all.saturating_add(times.saturating_mul(cost));
            if instruction.address().is_some() {
                self.accesses = self.accesses.saturating_add(times);
            }
            let times = times.saturating_mul(rounds.unwrap_or(TYPICAL_ROUNDS));
            instruction.blocks().for_each(|inner| self.add(kernel, inner, times, constants));
        }
    }
}

impl Profile {
    /// Reads a verified kernel.
    pub fn of(kernel: &Kernel, target: Target) -> Self {
        let mut weight = Weight { all: 1, ..Weight::default() };
        weight.add(kernel, &kernel.body, 1, &mut vec![None; kernel.values.len()]);
        let registers = match weight {
            _ if weight.statements > LONG_KERNEL => 1,
            _ if weight.wide_floats > weight.all / 4 => 2,
            _ => 4,
        };
        let private = kernel.memories.iter().map(|(_, memory)| match memory.space {
            Space::Private { bytes } => u64::from(bytes),
            _ => 0,
        });
        let fitting = BLOCK_PRIVATE_BYTES / private.sum::<u64>().max(1);
        let widths = [4, 2, 1].map(|count| count.min(registers) * target.register_lanes());
        let lanes = widths.into_iter().find(|&lanes| u64::from(lanes) <= fitting).unwrap_or(1);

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

    /// The variants for a launch on `threads` threads, with small memories and no streaming.
    pub fn tile(&self, geometry: &Geometry, threads: u64) -> Tiling {
        let extents = geometry.local.unwrap_or(geometry.global);
        let register = self.target.register_lanes();
        let compute_bound = self.weight.all / COMPUTE_BOUND > self.weight.accesses;
        let enough = if compute_bound { register.into() } else { 2 };
        let axis =
            Axis::ALL.into_iter().find(|&axis| extents[axis as usize] >= enough).unwrap_or(Axis::X);
        let extent = extents[axis as usize];
        let items = geometry.global.iter().fold(1u64, |items, &n| items.saturating_mul(n));
        let suits = |&lanes: &u32| {
            let (lanes, is_range) = (u64::from(lanes), geometry.local.is_none());
            let shares_out = !is_range || !self.weight.unbounded || items / lanes >= threads;
            shares_out && (extent.is_multiple_of(lanes) || is_range && extent >= 4 * lanes)
        };
        let narrow = |extent| if extent == 1 || self.lanes == 1 { 1 } else { register };
        let mut widths =
            [4 * register, 2 * register].into_iter().filter(|&lanes| lanes <= self.lanes);
        let lanes = widths.find(suits).unwrap_or(narrow(extent));
        let left = extent % u64::from(lanes);
        let main = Variant {
            lanes,
            axis,
            partial: left != 0 && (geometry.local.is_some() || extent < lanes.into()),
            group: geometry.local.map(|size| size.map(|extent| extent as u32)),
            huge: geometry.global.iter().any(|&extent| extent >= HUGE),
            streaming: 0,
        };
        let rest = Variant { lanes: narrow(left), partial: left > 1, ..main };
        Tiling { main, rest: (left != 0 && !main.partial).then_some(rest) }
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
