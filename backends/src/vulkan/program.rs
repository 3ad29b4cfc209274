//! Kernels, and the dispatches that a launch of one becomes.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use smallvec::SmallVec;
use syclone_ir::Kernel;
use syclone_ir::debug::DebugLevel;
use syclone_ir::gpu::{Limits, Source};
use syclone_spirv_gen::foreign::Shader;
use syclone_spirv_gen::vulkan::{Compiled, Interface, compile};

use super::logical::Logical;
use super::memory::VkMemory;
use super::pipelines::{Code, Pipelines};
use super::staging::{Piece, Staging};
use crate::gpu::{Extras, Needs, pieces};
use crate::spirv::{c_string, cannot_run, debug_level};
use crate::{Argument, BinaryCache, Error, Launch, Program, Result};

/// One `vkCmdDispatch`.
pub(super) struct Dispatch<'a> {
    pub(super) pipeline: vk::Pipeline,
    pub(super) pushed: &'a [u8],
    pub(super) groups: [u64; 3],
    /// The arguments that push constants have no room for.
    pub(super) staged: Option<Piece>,
}

/// What a program takes.
pub(super) enum Signature {
    Generated { interface: Box<Interface>, tables: Option<Box<VkMemory>> },
    Foreign(Shader),
}

pub(super) struct VkProgram {
    pub(super) signature: Signature,
    pub(super) pipelines: Pipelines,
    pub(super) limits: Limits,
}

#[inline]
fn global(argument: Argument<'_>) -> (&VkMemory, usize) {
    match argument {
        Argument::Global { memory, offset } => (VkMemory::of(memory), offset),
        _ => unreachable!("the program takes global memory here"),
    }
}

/// The device address of a global argument.
pub(super) fn address(argument: Argument<'_>) -> u64 {
    let (memory, offset) = global(argument);
    memory.address + offset as u64
}

/// The device addresses from a global argument's start to the end of its buffer. If there are none, they
/// lie at the buffer's start.
#[inline]
fn addresses(argument: Argument<'_>) -> Range<u64> {
    let (&VkMemory { address, bytes, .. }, offset) = global(argument);
    if offset < bytes { address + offset as u64..address + bytes as u64 } else { address..address }
}

impl VkProgram {
    /// The back end's own view of one of its programs.
    #[inline]
    pub(super) fn of(program: &dyn Program) -> &Self {
        (program as &dyn Any).downcast_ref().expect("the program belongs to the stream's context")
    }

    pub(super) fn build(
        device: &Arc<Logical>,
        kernel: &Kernel,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let abilities = &device.abilities;
        let compiled = compile(kernel, &abilities.target)
            .map_err(|why| cannot_run("kernel", &abilities.info, &why))?;
        Self::generated(device, compiled, debug_level(kernel), cache)
    }

    pub(super) fn generated(
        device: &Arc<Logical>,
        Compiled { bytes, interface }: Compiled,
        debug: DebugLevel,
        cache: &dyn BinaryCache,
    ) -> Result<Self> {
        let mut limits = device.abilities.limits;
        if let Some(size) = interface.sub_group_size {
            limits.max_group_size =
                limits.max_group_size.min(u64::from(size) * device.abilities.max_sub_groups);
        }
        let tables =
            (!interface.tables.is_empty()).then(|| VkMemory::constant(device, &interface.tables));
        let (code, entry) = (Code::new(device, bytes, cache)?, c_string(&interface.entry)?);
        let pipelines =
            Pipelines::new(code, entry, debug != DebugLevel::Full, interface.sub_group_size);
        Ok(Self {
            signature: Signature::Generated {
                interface: interface.into(),
                tables: tables.transpose()?.map(Box::new),
            },
            pipelines,
            limits,
        })
    }

    #[inline]
    pub(super) fn needs(&self) -> Needs {
        match &self.signature {
            Signature::Generated { interface, .. } => Needs::of(&interface.layout),
            Signature::Foreign(_) => Needs::default(),
        }
    }

    /// Calls `run` for each dispatch of a launch, until one fails.
    #[inline]
    pub(super) fn dispatch(
        &self,
        launch: &Launch<'_>,
        extras: Extras<'_>,
        staging: &Staging,
        run: &mut impl FnMut(Dispatch<'_>) -> Result<()>,
    ) -> Result<()> {
        let (interface, tables) = match &self.signature {
            Signature::Generated { interface, tables } => {
                (interface, tables.as_ref().map_or(0, |it| it.address))
            }
            Signature::Foreign(shader) => return self.dispatch_foreign(shader, launch, run),
        };
        let local_bytes = |position: usize| match launch.arguments[position] {
            Argument::Local { bytes } => bytes,
            _ => 0,
        };
        let locate = |source: Source| addresses(extras.resolve(launch, source));
        for piece in pieces(&interface.layout, &launch.geometry, &self.limits)? {
            self.check_group(piece.group_size)?;
            let constants = (0..).zip(interface.constants(piece.group_size, local_bytes));
            let pipeline = self.pipelines.get(constants.map(<[u32; 2]>::from).collect())?;
            let words = interface.words(launch.scalars, &piece, tables, locate);
            let mut words = SmallVec::<[_; 32]>::from_iter(words.map(u64::to_le_bytes));
            let mut staged = None;
            if let Some(pushed) = interface.overflow() {
                let rest = staged.insert(staging.copy_of(words[pushed..].as_flattened())?);
                words.truncate(pushed);
                words.push(rest.address().to_le_bytes());
            }
            run(Dispatch { pipeline, pushed: words.as_flattened(), groups: piece.groups, staged })?;
        }
        Ok(())
    }

    /// The runtime has checked the number of items, and some devices allow few along the third axis.
    #[inline]
    pub(super) fn check_group(&self, size: [u64; 3]) -> Result<()> {
        let Limits { max_group_extents: most, max_group_size, .. } = self.limits;
        if (0..3).all(|axis| size[axis] <= most[axis])
            && size.iter().product::<u64>() <= max_group_size
        {
            return Ok(());
        }
        let name = &self.pipelines.code.module.device.abilities.info.name;
        Err(Error::Unsupported(format!(
            "a work-group of {size:?}, last index first, is too large: {name} allows {most:?}, and {max_group_size} items"
        )))
    }
}

impl Program for VkProgram {
    fn max_group_size(&self) -> usize {
        self.limits.max_group_size as usize
    }

    fn take_build_time(&self) -> Duration {
        self.pipelines.take_build_time()
    }
}
