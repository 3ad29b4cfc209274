//! From a kernel with its range to launches that a stream can take.

mod foreign;
mod limits;
mod native;
mod placement;
mod recorded;
mod text;

use std::any::Any;
use std::sync::Arc;

use smallvec::SmallVec;
use syclone_backends::{
    self as backends, Argument, HostBlock, MemoryKind, Operation, Place, Rows, note,
};
use syclone_ir as ir;
use syclone_ir::specialise::{Placement, Variant};
use syclone_lang::launch::{
    Arguments, FailureKind, Invocation, MemorySource, Owner, Plan, Printed, Program, StepArgument,
    Target,
};

pub(crate) use self::foreign::{Flat, ForeignLaunch};
pub(crate) use self::limits::outlived_its_group;
use self::limits::{
    refuse_aliased_slices, refuse_host_atomics, require_group_size, require_local_memory, validate,
};
use self::native::NativeBody;
use self::placement::{aligned_arguments, disjoint_arguments};
use crate::context::{Context, Site, refusal};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::pool::Block;
use crate::queue::Queue;
use crate::schedule::{
    Access, Command, DropList, Errand, Footprint, Garbage, Launch, Mode, Sink, View, drop_or_defer,
    reclaiming,
};

/// One invocation of a `kernel!`. The next command reuses it, so that a submit allocates no lists.
#[derive(Default)]
pub(crate) struct KernelLaunch {
    /// Present until the command is dismantled.
    site: Option<Arc<Site>>,
    plan: Plan,
    /// One for each step, built.
    variants: Vec<Variant>,
    /// For each captured memory, its place among the command's accesses. Local memory has none.
    bindings: Vec<u32>,
    extras: Option<Box<Extras>>,
}

/// What only some launches need.
#[derive(Default)]
struct Extras {
    scratch: Option<Block>,
    printed: Option<(Block, Arc<HostBlock>)>,
    native: Option<NativeBody>,
}

pub(crate) fn target(device: &Device) -> Target {
    let info = device.info();
    if device.behaviour().native {
        Target::Native
    } else if let Some(lanes) = device.behaviour().cpu_lanes {
        Target::Cpu { lanes }
    } else {
        Target::Gpu { compute_units: info.compute_units, has_warps: device.behaviour().has_warps }
    }
}

impl KernelLaunch {
    /// Adds the invocation's captured memories to the command's accesses, and builds what it needs. It
    /// tells whether it did build, which it leaves for later if the kernel is recorded and may be fused.
    pub fn prepare(
        &mut self,
        queue: &Queue,
        invocation: &Invocation,
        group: Owner,
        command: &mut Command,
    ) -> Result<bool> {
        let (context, device) = (queue.context(), queue.device());
        validate(invocation.space(), device)?;
        invocation.check_size().map_err(refusal)?;
        let arguments = invocation.arguments();
        if !arguments.owners.are_all(group) {
            return Err(outlived_its_group());
        }
        let site = context.bundles().site(context, invocation, &arguments.key, queue.checks())?;
        let target = target(device);
        self.bind(&site.program, &arguments, target, command);
        if site.program.has_slices() {
            refuse_aliased_slices(&self.bindings, site.program.uses(), &command.accesses)?;
        }
        if !device.behaviour().host_atomics {
            let uses = self.bindings.iter().zip(site.program.uses());
            let atomic = uses.filter(|(_, used)| used.atomic);
            let accesses = atomic.filter_map(|(&at, _)| command.accesses.get(at as usize));
            refuse_host_atomics(accesses, device)?;
        }
        if queue.recorder().is_some()
            && target != Target::Native
            && invocation.space().geometry.local.is_none()
        {
            self.site = Some(site);
            return Ok(false);
        }
        self.build(queue, invocation, &arguments, site, command).map(|_| true)
    }

    /// Plans and builds the steps. It tells whether their groups had to be smaller than the device's.
    #[inline]
    fn build(
        &mut self,
        queue: &Queue,
        invocation: &Invocation,
        arguments: &Arguments<'_>,
        mut site: Arc<Site>,
        command: &mut Command,
    ) -> Result<bool> {
        let (context, device) = (queue.context(), queue.device());
        let (target, info, mut is_narrowed) = (target(device), device.info(), false);
        site.program.plan(invocation, arguments, target, info.max_group_size, &mut self.plan);
        if site.program.crowds_local_memory(&self.plan, info.local_memory) {
            let sparing = invocation.sparing_local_memory();
            let key = sparing.arguments().key;
            site = context.bundles().site(context, &sparing, &key, queue.checks())?;
            site.program.plan(invocation, arguments, target, info.max_group_size, &mut self.plan);
        }
        let is_nd_range = invocation.space().geometry.local.is_some();
        while let Some(limit) = self.build_steps(context, &site, is_nd_range, command)? {
            site.program.plan(invocation, arguments, target, limit, &mut self.plan);
            is_narrowed = true;
        }
        context.bundles().count_use(&site);
        self.site = Some(site);

        if self.plan.prints || target == Target::Native && self.site().program.prints() {
            command.errand = Some(Errand::Printing);
        }
        if self.plan.scratch_bytes > 0 || self.plan.prints {
            self.allocate_extras(context, command)?;
        }
        if target == Target::Native {
            if device.behaviour().finds_races {
                let title = format!("the kernel `{}`", self.site().program.title());
                command.footprint = Footprint::new(title, &command.accesses);
            }
            let position = &|at| at;
            let observer = command.footprint.as_ref().map(|footprint| (footprint, position as _));
            let native = NativeBody::new(self, invocation, &command.accesses, observer);
            self.extras.get_or_insert_default().native = Some(native);
            command.weigh_opaque_values();
        }
        Ok(is_narrowed)
    }

    /// Builds a variant for each step. If one cannot run in groups as large as the plan chose, it stops,
    /// and gives the limit for a new plan.
    fn build_steps(
        &mut self,
        context: &Context,
        site: &Site,
        is_nd_range: bool,
        command: &Command,
    ) -> Result<Option<usize>> {
        let device = context.device();
        self.variants.clear();
        for step in self.plan.steps() {
            let local_bytes = step.arguments.iter().map(|argument| match *argument {
                StepArgument::Local { bytes } => bytes,
                _ => 0,
            });
            require_local_memory(local_bytes, device)?;
            let bundle = &site.bundles[step.kernel];
            let variant = if device.behaviour().native {
                Variant::GENERAL
            } else {
                let guarded = match device.behaviour().may_load_twice {
                    true => bundle.specialiser.written_arguments(),
                    false => u64::MAX,
                };
                let disjoint = disjoint_arguments(step, &self.bindings, &command.accesses, guarded);
                // A CPU gains nothing from it, and the host's memory is aligned only for its elements.
                let aligned = match device.behaviour().cpu_lanes.is_some() || context.borrows_host()
                {
                    true => 0,
                    false => aligned_arguments(step, &self.bindings, &command.accesses),
                };
                bundle.specialiser.select(
                    &step.geometry,
                    &step.scalars,
                    Placement { disjoint, aligned },
                )
            };
            let program = bundle.built(variant).map_or_else(
                || bundle.build(context, variant, site.program.label(step.kernel)),
                Ok,
            )?;
            if step.geometry.local.is_some() {
                let (limit, is_users) = (program.max_group_size(), is_nd_range && step.kernel == 0);
                match require_group_size(&step.geometry, limit, device) {
                    Err(_) if !is_users && limit > 0 => return Ok(Some(limit)),
                    fits => fits?,
                }
            }
            self.variants.push(variant);
        }
        Ok(None)
    }

    fn bind(
        &mut self,
        program: &Program,
        arguments: &Arguments<'_>,
        target: Target,
        command: &mut Command,
    ) {
        self.bindings.clear();
        for (memory, used) in arguments.memories.iter().zip(program.uses()) {
            self.bindings.push(match memory.source {
                MemorySource::Local => u32::MAX,
                MemorySource::Requirement(index) => {
                    let access = &mut command.accesses[index as usize];
                    access.mode = if used.reads { access.mode.and_read() } else { access.mode };
                    index
                }
                MemorySource::Handle(handle) => {
                    let view: &View = handle.downcast_ref().expect("buffers share their views");
                    // A native body also runs `debug_assert!`, which lowering does not see.
                    let reads = used.reads || (target == Target::Native && !used.writes);
                    command.accesses.push(view.access(match (reads, used.writes) {
                        (false, false) => Mode::Unused,
                        (true, false) => Mode::Read,
                        (false, true) => Mode::Write,
                        (true, true) => Mode::ReadWrite,
                    }));
                    command.accesses.len() as u32 - 1
                }
            });
        }
    }

    fn allocate_extras(&mut self, context: &Context, command: &mut Command) -> Result<()> {
        let allocate = |bytes| context.allocate(MemoryKind::Device, bytes, Plan::SCRATCH_ALIGN);
        let extras = self.extras.get_or_insert_default();
        if self.plan.scratch_bytes > 0 {
            extras.scratch = Some(allocate(self.plan.scratch_bytes)?);
            command.own_bytes += self.plan.scratch_bytes;
        }
        if self.plan.prints {
            let text = Arc::new(reclaiming(|| HostBlock::zeroed(Program::PRINT_BYTES, 1))?);
            extras.printed = Some((allocate(Program::PRINT_BYTES)?, text));
            command.own_bytes += 2 * Program::PRINT_BYTES;
        }
        Ok(())
    }

    fn site(&self) -> &Arc<Site> {
        self.site.as_ref().expect("the command has not ended")
    }

    fn native(&self) -> Option<&NativeBody> {
        self.extras.as_ref()?.native.as_ref()
    }

    /// The symbol of the user's kernel.
    pub fn symbol(&self) -> &str {
        &self.site().program.kernels()[0].name
    }
}

impl Launch for KernelLaunch {
    fn title(&self) -> &str {
        self.site().program.title()
    }

    unsafe fn push(&self, sink: &mut Sink<'_>, accesses: &[Access]) -> Result<()> {
        let extras = self.extras.as_deref();
        let scratch = extras.and_then(|extras| extras.scratch.as_ref());
        let printed = extras.and_then(|extras| extras.printed.as_ref());
        let zeroed_words =
            [printed.map(|(block, _)| (block, 0)), scratch.zip(self.plan.zeroed_word)];
        for (block, offset) in zeroed_words.into_iter().flatten() {
            let (to, shape) =
                (Place::at(&*block.memory, offset), Rows::contiguous(size_of::<u64>()));
            // SAFETY: the word is in the block, and this launch has that to itself.
            unsafe { sink.push(Operation::Fill { to, shape, pattern: &[0] })? };
        }

        for (step, &variant) in self.plan.steps().iter().zip(&self.variants) {
            let mut arguments = SmallVec::<[Argument<'_>; 8]>::new();
            for argument in &step.arguments {
                arguments.push(match *argument {
                    StepArgument::Captured(at) => accesses[self.bindings[at] as usize].argument(),
                    StepArgument::Local { bytes } => Argument::Local { bytes },
                    StepArgument::Scratch => from_offset(scratch, 0),
                    StepArgument::Exchange { offset } => from_offset(scratch, offset),
                    StepArgument::Printed => from_offset(printed.map(|(block, _)| block), 0),
                });
            }
            note!(Debug, "launch {}", self.describe(step, &arguments));
            let launch = backends::Launch {
                program: self.site().bundles[step.kernel]
                    .built(variant)
                    .expect("`prepare` built it"),
                geometry: step.geometry,
                scalars: &step.scalars,
                arguments: &arguments,
                native: self.native().map(|native| &native.body),
            };
            // SAFETY: the plan gives the arguments of this program, whose checks keep it in bounds.
            unsafe { sink.launch(launch, self.site().program.label(step.kernel))? };
        }

        if let Some((block, text)) = printed {
            let (from, to) = (Place::at(&*block.memory, 0), Place::at(text.start().as_ptr(), 0));
            let shape = Rows::contiguous(Program::PRINT_BYTES);
            // SAFETY: both have that size, and this launch has them to itself.
            unsafe { sink.push(Operation::Download { from, to, shape })? };
            let (site, text) = (Arc::clone(self.site()), Arc::clone(text));
            sink.then(Box::new(move || {
                // SAFETY: the block has that many initialised bytes, and the download has ended.
                let bytes =
                    unsafe { std::slice::from_raw_parts(text.start().as_ptr(), shape.bytes) };
                let Printed { out, err } = site.program.printed(bytes);
                backends::print_for_kernel(site.program.title(), out, err)
            }));
        }
        Ok(())
    }

    fn most_operations(&self) -> usize {
        // Beside the steps, two words may be cleared and a text fetched.
        self.plan.steps().len() + 3 * usize::from(self.extras.is_some())
    }

    fn explain(&self, failure: &ir::Failure) -> Error {
        let (location, item) = self.site().program.locate(failure).unwrap_or_default();
        let error = match self.site().program.explain(failure) {
            (FailureKind::Panic, text) => Error::new(ErrorKind::KernelPanic, text),
            (FailureKind::Misuse, text) => Error::new(ErrorKind::KernelMisuse, text),
        };
        error.at(location, item).in_kernel(self.site().program.title_at(failure))
    }

    fn dismantle(
        mut self: Box<Self>,
        deferred: &mut DropList,
        garbage: &mut Garbage,
    ) -> Option<Box<dyn Any + Send>> {
        self.site.take().into_iter().for_each(|site| drop_or_defer(site, deferred));
        match self.extras.take() {
            // A native body holds handles, which may be the last of memory that a user frees.
            Some(extras) if extras.native.is_some() => deferred.push(extras),
            Some(extras) => garbage.add(extras, self.plan.scratch_bytes),
            None => {}
        }
        Some(self)
    }
}

fn from_offset(block: Option<&Block>, offset: usize) -> Argument<'_> {
    Argument::Global { memory: &*block.expect("the plan asked for this memory").memory, offset }
}
