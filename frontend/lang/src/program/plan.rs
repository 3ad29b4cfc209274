//! The launches that one invocation takes.

use syclone_ir::Geometry;

use super::Program;
use crate::SubGroup;
use crate::kernel::{Arguments, CapturedMemory, Exchange, Invocation, MemorySource};
use crate::library::groups::ITEMS_PER_MAILBOX;
use crate::lower::{MemoryRole, most_steps_on_gpu};

/// Drivers round each block of local memory up to as much as this, and add a small one of their own.
const LOCAL_GRANULE: usize = 1 << 10;

/// What a plan needs to know of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The device runs native bodies: pass it an `Arc` of the [`Invocation`] with the one step.
    Native,
    /// The device runs the IR on a few wide cores.
    Cpu {
        /// The items that it takes through a loop together. A larger group would read each stretch
        /// of memory in several passes.
        lanes: usize,
    },
    /// The device runs the IR on many narrow ones.
    Gpu {
        /// Its multiprocessors.
        compute_units: usize,
        /// Whether its sub-groups do without memory.
        has_warps: bool,
    },
}

/// Launches that run in order on one stream. A plan that is used again allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Those past `count` are left from an earlier use.
    steps: Vec<Step>,
    count: usize,
    /// The size of the memory that [`StepArgument::Scratch`] names, or zero.
    pub scratch_bytes: usize,
    /// The offset of eight bytes of that memory which must start as zero.
    pub zeroed_word: Option<usize>,
    /// Whether a step names [`StepArgument::Printed`].
    pub prints: bool,
}

impl Plan {
    /// The alignment of scratch memory, and of each part of it.
    pub const SCRATCH_ALIGN: usize = 128;

    /// None, if there is nothing to do.
    #[inline]
    pub fn steps(&self) -> &[Step] {
        &self.steps[..self.count]
    }

    /// Appends a step with no scalars or arguments.
    #[inline]
    fn add_step(&mut self, kernel: usize, geometry: Geometry) -> &mut Step {
        if self.count == self.steps.len() {
            self.steps.reserve_exact(1);
            let (scalars, arguments) = (Vec::new(), Vec::new());
            self.steps.push(Step { kernel, geometry, scalars, arguments });
        }
        let step = &mut self.steps[self.count];
        self.count += 1;
        (step.kernel, step.geometry) = (kernel, geometry);
        step.scalars.clear();
        step.arguments.clear();
        step
    }
}

/// One launch.
#[derive(Clone, Debug)]
pub struct Step {
    /// Which of [`Program::kernels`] it runs.
    pub kernel: usize,
    /// No extent is zero.
    pub geometry: Geometry,
    /// One word for each of the kernel's parameters.
    pub scalars: Vec<u64>,
    /// One for each of the kernel's global and local memories.
    pub arguments: Vec<StepArgument>,
}

/// A memory of a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepArgument {
    /// The entry of [`Arguments::memories`] at that index, which is not local memory.
    Captured(usize),
    /// Work-group memory. The runtime checks the sum against the device's limit.
    Local {
        /// Its size.
        bytes: usize,
    },
    /// Device memory with any contents, that the plan's steps share.
    Scratch,
    /// The same memory from an offset on, where work-items exchange values.
    Exchange {
        /// A multiple of [`Plan::SCRATCH_ALIGN`].
        offset: usize,
    },
    /// [`Program::PRINT_BYTES`] of device memory whose first eight bytes start as zero. Decode it
    /// with [`Program::printed`] when the steps have ended, well or badly.
    Printed,
}

/// How groups of our own cover a plain range that has reductions.
///
/// Each row is cut into *tiles* of `steps` times the group's size, and each group takes consecutive
/// tiles: just one, if there is one row. In a step, neighbouring items take neighbouring indices. A GPU's group keeps its size on
/// short rows, and its tile is then a band of several.
struct Tiling {
    size: u64,
    groups: u64,
    /// The width, the height, the steps, the tiles in a row, in a group and in all. For bands, the
    /// number of rows and the logarithm of the items along one follow.
    scalars: [u64; 8],
    has_bands: bool,
}

impl Target {
    /// The size of our own groups, and how many are enough to keep the device busy.
    fn reduction_groups(self, max_group_size: usize) -> (u64, u64) {
        let (size, count) = match self {
            Self::Gpu { compute_units, .. } => (256, 8 * compute_units.max(1)),
            Self::Cpu { lanes } => (lanes, 256),
            Self::Native => (32, 256),
        };
        (size.min(1 << max_group_size.max(1).ilog2()) as u64, count as u64)
    }
}

impl Tiling {
    /// A group's share is at least this many steps, so that its tree is a small part of its work.
    const LEAST_STEPS: u64 = 16;

    fn new(
        [width, height, depth]: [u64; 3],
        (most_items, most_groups): (u64, u64),
        most_steps: Option<u64>,
        has_bands: bool,
    ) -> Self {
        let columns = width.min(most_items).next_power_of_two().min(most_items);
        let (size, rows) = (if has_bands { most_items } else { columns }, height * depth);
        let (bands, steps_per_row) = (rows.div_ceil(size / columns), width.div_ceil(columns));
        let share = (bands * steps_per_row).div_ceil(most_groups);
        let share = share.clamp(Self::LEAST_STEPS, most_steps.unwrap_or(u64::MAX));
        let tiles_per_row = steps_per_row.div_ceil(share);
        let steps = steps_per_row.div_ceil(tiles_per_row);
        let (tiles, tiles_per_group) = (bands * tiles_per_row, (share / steps).max(1));
        let bits = columns.ilog2().into();
        let scalars = [width, height, steps, tiles_per_row, tiles_per_group, tiles, rows, bits];
        Self { size, groups: tiles.div_ceil(tiles_per_group), scalars, has_bands }
    }

    fn scalars(&self) -> &[u64] {
        if self.has_bands { &self.scalars } else { &self.scalars[..6] }
    }
}

fn one_dimensional(groups: u64, size: u64) -> Geometry {
    Geometry { global: [groups * size, 1, 1], local: Some([size, 1, 1]) }
}

impl Program {
    /// Makes `plan` the launches of `invocation`, whose index space the runtime has validated.
    /// Groups that the plan itself chooses have at most `max_group_size` items.
    pub fn plan(
        &self,
        invocation: &Invocation,
        arguments: &Arguments<'_>,
        target: Target,
        max_group_size: usize,
        plan: &mut Plan,
    ) {
        let geometry = invocation.space().geometry;
        let (is_empty, reduces) = (geometry.global.contains(&0), self.kernels.len() > 1);
        (plan.count, plan.scratch_bytes, plan.zeroed_word, plan.prints) = (0, 0, None, false);
        if is_empty && !reduces {
            return;
        }
        if target == Target::Native {
            let step = plan.add_step(0, Geometry { global: [1; 3], local: None });
            let memories = (0..arguments.memories.len()).map(|index| captured(arguments, index));
            return step.arguments.extend(memories);
        }
        plan.prints = self.prints();
        if self.takes_captures_alone {
            let step = plan.add_step(0, geometry);
            for role in &self.roles[0] {
                if let MemoryRole::Captured(index) = *role {
                    step.arguments.push(captured(arguments, index));
                }
            }
            return arguments.scalars.iter().for_each(|&word| step.scalars.push(word));
        }
        if !reduces {
            return self.add_step(plan, (0, geometry, target), arguments, &[], 0);
        }
        let own_groups = target.reduction_groups(max_group_size);
        let has_bands = invocation.reduces_on_gpu && self.dimensions > 1;
        let most_steps = most_steps_on_gpu(self.dimensions, self.partial_bytes)
            .filter(|_| invocation.reduces_on_gpu);
        let tiling = (!is_empty && geometry.local.is_none())
            .then(|| Tiling::new(geometry.global, own_groups, most_steps, has_bands));
        let main = tiling.as_ref().map_or(geometry, |it| one_dimensional(it.groups, it.size));
        let groups = if is_empty { 0 } else { groups_and_items(&main).0 };
        let partial_bytes = groups.saturating_mul(self.partial_bytes).max(1);
        if !is_empty {
            let extra = tiling.as_ref().map_or(&[][..], Tiling::scalars);
            self.add_step(plan, (0, main, target), arguments, extra, partial_bytes);
        }
        let finish = (1, one_dimensional(1, own_groups.0), target);
        self.add_step(plan, finish, arguments, &[groups as u64], partial_bytes);
    }

    /// Whether the local memory that syclone added to a plan of this program may not fit in `bytes`.
    /// [`Invocation::sparing_local_memory`] then gives one that does.
    #[inline]
    pub fn crowds_local_memory(&self, plan: &Plan, bytes: usize) -> bool {
        let granules = |argument: &StepArgument| match *argument {
            StepArgument::Local { bytes } => bytes.div_ceil(LOCAL_GRANULE),
            _ => 0,
        };
        self.exchanges_locally
            && plan.steps().iter().any(|step| {
                self.roles[step.kernel].iter().any(MemoryRole::is_exchange)
                    && step.arguments.iter().map(granules).fold(1, usize::saturating_add)
                        > bytes / LOCAL_GRANULE
            })
    }

    /// Appends a launch of one of the kernels. The groups' totals take the first `partial_bytes` of the
    /// scratch memory.
    fn add_step(
        &self,
        plan: &mut Plan,
        (kernel, geometry, target): (usize, Geometry, Target),
        arguments: &Arguments<'_>,
        extra: &[u64],
        partial_bytes: usize,
    ) {
        let (mut end, mut zeroed_word) = (partial_bytes, None);
        let mut in_scratch = |bytes: usize| {
            let offset = end.checked_next_multiple_of(Plan::SCRATCH_ALIGN).unwrap_or(end);
            end = offset.saturating_add(bytes.max(1));
            offset
        };
        let items = || groups_and_items(&geometry).1;
        let in_each_group = |bytes: usize| bytes.saturating_mul(groups_and_items(&geometry).0);
        let exchange = |bytes, in_scratch: &mut dyn FnMut(usize) -> usize| match self.exchange {
            Exchange::Local => StepArgument::Local { bytes },
            Exchange::Global => StepArgument::Exchange { offset: in_scratch(in_each_group(bytes)) },
        };
        let argument = |role: &MemoryRole| match *role {
            MemoryRole::Captured(index) => captured(arguments, index),
            MemoryRole::PerItem { bytes, .. } => exchange(bytes * items(), &mut in_scratch),
            MemoryRole::SubGroupTotals { bytes, .. } => {
                exchange(2 * bytes * items().div_ceil(SubGroup::MAX_SIZE), &mut in_scratch)
            }
            MemoryRole::SubGroups => {
                let has_warps = matches!(target, Target::Gpu { has_warps: true, .. });
                exchange(if has_warps { 0 } else { size_of::<u64>() * items() }, &mut in_scratch)
            }
            MemoryRole::Mailboxes { bytes, .. } => {
                let bytes = in_each_group(bytes * items().div_ceil(ITEMS_PER_MAILBOX));
                StepArgument::Exchange { offset: in_scratch(bytes) }
            }
            MemoryRole::FailureFlag => {
                StepArgument::Exchange { offset: *zeroed_word.insert(in_scratch(size_of::<u64>())) }
            }
            MemoryRole::Partials => StepArgument::Scratch,
            MemoryRole::Printed => StepArgument::Printed,
        };
        let step = plan.add_step(kernel, geometry);
        step.arguments.extend(self.roles[kernel].iter().map(argument));
        step.scalars.extend_from_slice(&arguments.scalars);
        step.scalars.extend(extra);
        plan.scratch_bytes = plan.scratch_bytes.max(end);
        plan.zeroed_word = plan.zeroed_word.or(zeroed_word);
    }
}

/// The number of groups, and of the items in each.
fn groups_and_items(geometry: &Geometry) -> (usize, usize) {
    let items: u64 = geometry.local.unwrap_or([1; 3]).iter().product();
    ((geometry.global.iter().product::<u64>() / items) as usize, items as usize)
}

fn captured(arguments: &Arguments<'_>, index: usize) -> StepArgument {
    match arguments.memories[index] {
        CapturedMemory { source: MemorySource::Local, bytes, .. } => StepArgument::Local { bytes },
        _ => StepArgument::Captured(index),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_row_has_a_group_for_each_tile_and_keeps_to_its_limit() {
        for width in (0..40).flat_map(|bits| [(1 << bits) + 1, 3 << bits, 1 << bits]) {
            let Tiling { size, groups, scalars: [_, _, steps, _, _, tiles, ..], .. } =
                Tiling::new([width, 1, 1], (256, 24), Some(512), false);
            assert!(steps <= 512 && groups == tiles && groups * steps * size >= width, "{width}");
        }
    }
}
