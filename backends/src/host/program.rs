//! A kernel, and the variants of it that launches have needed so far.
//!
//! Nothing is compiled before the first launch, which says how long the rows and the groups are.

use std::any::Any;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;
use syclone_cpu_gen::abi::SCRATCH_ALIGN;
use syclone_cpu_gen::{self as cpu_gen, Code, HUGE, Order, Profile, Target, Variant};
use syclone_ir::{Geometry, Kernel, Space};

use super::MAX_GROUP_SIZE;
use super::executable::{Entry, Executable};
use super::memory::HostMemory;
use super::task::{Boxes, Task, Words, Work};
use crate::{Argument, Error, Launch, Program, Result};

/// An output this large would not stay in the cache until it is read, so its stores bypass it.
const STREAMING_BYTES: u64 = 16 << 20;
/// A memory this large is not in a core's own cache.
const PREFETCHED_BYTES: u64 = 2 << 20;

pub struct HostProgram {
    kernel: Kernel,
    target: Target,
    profile: Profile,
    /// With each, the functions that it calls.
    variants: Mutex<Vec<(Variant, Executable, Vec<Executable>)>>,
    /// A loop often repeats a launch, which then needs no choice of variants and no lock.
    first: OnceLock<(Shape, Box<[u64]>, Layout)>,
    build_time: Mutex<Duration>,
}

/// All that decides a launch's [`Layout`], apart from its scalars.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    geometry: Geometry,
    threads: usize,
    local_bytes: usize,
    /// Whether any memory is [`HUGE`].
    huge: bool,
    /// One bit for each memory that is large enough to stream to.
    large: u64,
    /// One for each that is large enough to prefetch.
    prefetched: u64,
}

#[derive(Clone, Copy)]
struct Layout {
    boxes: Boxes,
    units: u64,
    /// Where local memory starts in a thread's scratch.
    local_start: usize,
}

impl Program for HostProgram {
    fn max_group_size(&self) -> usize {
        MAX_GROUP_SIZE
    }

    fn take_build_time(&self) -> Duration {
        std::mem::take(&mut self.build_time.lock())
    }
}

impl HostProgram {
    pub fn new(kernel: &Kernel, target: Target) -> Self {
        let profile = Profile::of(kernel, target);
        Self {
            kernel: kernel.clone(),
            target,
            profile,
            variants: Mutex::default(),
            first: OnceLock::new(),
            build_time: Mutex::default(),
        }
    }

    pub fn of(program: &dyn Program) -> Result<&Self> {
        let program: &dyn Any = program;
        program
            .downcast_ref()
            .ok_or_else(|| Error::InvalidArgument("the program belongs to another device".into()))
    }

    fn entry(&self, variant: Variant) -> Result<Entry> {
        let mut variants = self.variants.lock();
        if let Some((_, executable, _)) = variants.iter().find(|(known, ..)| *known == variant) {
            return Ok(executable.entry);
        }
        let (mut functions, start) = (Vec::new(), Instant::now());
        let mut load = |function: &Kernel, code: &Code| {
            let loaded = Executable::new(function, code);
            let loaded = loaded.map_err(|error| cpu_gen::Error::Internal(error.to_string()))?;
            Ok(functions.push_mut(loaded).entry.function as usize as u64)
        };
        let code =
            cpu_gen::compile(&self.kernel, variant, self.target, &mut load).map_err(|error| {
                match error {
                    cpu_gen::Error::Internal(_) => Error::Build(error.to_string()),
                    _ => Error::Unsupported(error.to_string()),
                }
            })?;
        let executable = Executable::new(&self.kernel, &code)?;
        let entry = executable.entry;
        variants.push((variant, executable, functions));
        *self.build_time.lock() += start.elapsed();
        Ok(entry)
    }

    /// The task of a launch, whose arguments go to `words`.
    pub fn task(&self, launch: &Launch<'_>, threads: usize, words: &mut Words) -> Result<Task> {
        let geometry = launch.geometry;
        // For so few words, a call of `memcpy` costs more.
        extents(&geometry).iter().chain(launch.scalars).for_each(|&word| words.push(word));

        let (mut huge, mut large, mut prefetched) = (false, 0, 0);
        let (mut local_words, mut local_bytes) = (SmallVec::<[usize; 8]>::new(), 0);
        let mut arguments = launch.arguments.iter();
        for (position, memory) in (0..).zip(self.kernel.all_memories()) {
            let argument = if memory.space.is_argument() { arguments.next() } else { None };
            let word = match (&memory.space, argument) {
                (Space::Global { .. }, Some(&Argument::Global { memory, offset })) => {
                    let memory = HostMemory::of(memory)?;
                    let bytes = memory.bytes.saturating_sub(offset) as u64;
                    huge |= bytes >= HUGE;
                    let bit = 1u64.checked_shl(position).unwrap_or(0);
                    if bytes >= STREAMING_BYTES && items(&geometry) >= STREAMING_BYTES / 8 {
                        large |= bit;
                    }
                    if bytes >= PREFETCHED_BYTES {
                        prefetched |= bit;
                    }
                    memory.start.wrapping_add(offset).expose_provenance()
                }
                (Space::Local, Some(&Argument::Local { bytes })) => {
                    local_words.push(words.len());
                    let start = local_bytes;
                    local_bytes += bytes.next_multiple_of(SCRATCH_ALIGN);
                    start
                }
                (Space::Constant(table), _) => table.as_ptr().expose_provenance(),
                (Space::Private { .. } | Space::Params, _) => 0,
                _ => {
                    return Err(Error::InvalidArgument(
                        "the arguments are not the kernel's".into(),
                    ));
                }
            };
            words.push(word as u64);
        }

        let shape = Shape { geometry, threads, local_bytes, huge, large, prefetched };
        let layout = match self.first.get() {
            Some((first, scalars, layout))
                if *first == shape && scalars.iter().eq(launch.scalars) =>
            {
                *layout
            }
            _ => {
                let layout = self.lay_out(&shape, launch.scalars)?;
                self.first.get_or_init(|| (shape, launch.scalars.into(), layout));
                layout
            }
        };
        local_words.into_iter().for_each(|word| words[word] += layout.local_start as u64);
        let cost = self.profile.cost().map(|cost| cost.saturating_mul(items(&geometry)));
        Ok(Task::new(Work::Launch(layout.boxes), layout.units, cost, threads))
    }

    /// Chooses the variants for a launch, and compiles those that are new.
    fn lay_out(&self, shape: &Shape, scalars: &[u64]) -> Result<Layout> {
        let &Shape { ref geometry, threads, local_bytes, huge, large, prefetched } = shape;
        let tiling = self.profile.tile(geometry, scalars, threads as u64);
        // Only whole lines that are written in order can bypass the cache.
        let streaming = if tiling.main.partial || tiling.main.order == Order::Strips {
            0
        } else {
            large & self.profile.write_only()
        };
        let main = self.entry(Variant {
            huge: tiling.main.huge || huge,
            streaming,
            prefetched,
            ..tiling.main
        })?;
        let rest = tiling
            .rest
            .map(|rest| self.entry(Variant { huge: rest.huge || huge, ..rest }))
            .transpose()?;
        let own_bytes = main.scratch_bytes.max(rest.map_or(0, |rest| rest.scratch_bytes));
        let local_start = own_bytes.next_multiple_of(SCRATCH_ALIGN);

        let boxes = Boxes {
            extents: tiling.main.order.extents(extents(geometry)),
            axis: tiling.main.axis as usize,
            lanes: if geometry.local.is_some() { 1 } else { tiling.main.lanes.into() },
            main: main.function,
            rest: rest.map(|rest| rest.function),
            scratch_bytes: local_start + local_bytes,
        };
        Ok(Layout { boxes, units: boxes.units(), local_start })
    }
}

fn items(geometry: &Geometry) -> u64 {
    geometry.global.iter().fold(1, |items, &extent| items.saturating_mul(extent))
}

/// In groups, or in items if there are none.
fn extents(&Geometry { global, local }: &Geometry) -> [u64; 3] {
    local.map_or(global, |local| [0, 1, 2].map(|axis| global[axis] / local[axis]))
}
