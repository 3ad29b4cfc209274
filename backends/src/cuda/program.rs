//! Kernels, and their launches.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use smallvec::SmallVec;
use syclone_ir::gpu::{Binding, Layout, Limits, Source};
use syclone_ir::{Geometry, Kernel, Space};
use syclone_ptx_gen::SHARED_UNIT;

use super::api::Api;
use super::context::Primary;
use super::foreign::Signature;
use super::module::{Function, Module};
use super::work::CudaWork;
use crate::gpu::{Extras, FailureSlot, Needs, pieces};
use crate::{Argument, BinaryCache, Error, Launch, Program, Result};

/// One word for each argument or parameter. The driver reads as many low bytes as it needs.
pub(super) type Words = SmallVec<[u64; 24]>;

pub(super) enum Interface {
    Generated { layout: Layout, local_align: usize },
    Foreign(Signature),
}

pub(super) struct CudaProgram {
    pub function: Function,
    pub interface: Interface,
}

impl Program for CudaProgram {
    fn max_group_size(&self) -> usize {
        self.function.max_block
    }
}

/// The value of each argument, and the shared memory that they take. A local memory's value is its
/// offset, in steps of `unit`.
pub(super) fn argument_words(
    arguments: &[Argument<'_>],
    align: usize,
    unit: usize,
) -> (Words, usize) {
    let mut shared = 0usize;
    let word = |argument: &Argument<'_>| match *argument {
        Argument::Global { memory, offset } => (memory.native() + offset) as u64,
        Argument::Scalar(constant) => constant.bits(),
        Argument::Local { bytes } => {
            let start = shared.checked_next_multiple_of(align).unwrap_or(usize::MAX);
            shared = start.saturating_add(bytes);
            (start / unit) as u64
        }
    };
    (arguments.iter().map(word).collect(), shared)
}

impl CudaProgram {
    pub fn build(primary: &Arc<Primary>, kernel: &Kernel, cache: &dyn BinaryCache) -> Result<Self> {
        let syclone_ptx_gen::Module { text, layout, debug } =
            syclone_ptx_gen::generate_for(kernel, primary.device.capability);
        let function = Module::build(primary, &text, debug, cache)?.function(&kernel.name)?;
        let locals = kernel.memories.iter().filter(|(_, memory)| memory.space == Space::Local);
        let local_align = locals.fold(SHARED_UNIT, |all, (_, one)| all.max(one.align)) as usize;
        Ok(Self { function, interface: Interface::Generated { layout, local_align } })
    }

    pub fn needs(&self) -> Needs {
        match &self.interface {
            Interface::Generated { layout, .. } => Needs::of(layout),
            Interface::Foreign(_) => Needs::default(),
        }
    }

    /// # Safety
    /// As for [`Stream::enqueue`](crate::Stream::enqueue), and `extras` are what it needs.
    pub unsafe fn launch(
        &self,
        work: &mut CudaWork,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()> {
        let (layout, local_align) = match &self.interface {
            Interface::Generated { layout, local_align } => (layout, *local_align),
            Interface::Foreign(signature) => {
                // SAFETY: the caller's contract.
                return unsafe { signature.launch(&self.function, work, launch) };
            }
        };
        let (words, shared) = argument_words(launch.arguments, local_align, SHARED_UNIT as usize);
        let [slot, claim] = extras.slot.map_or([0; 2], |FailureSlot { record, claim }| {
            [record, claim].map(|(memory, offset)| memory.native() + offset)
        });
        let spill = extras.scalars.map_or(0, |memory| memory.native());
        for piece in pieces(layout, &launch.geometry, &self.function.limits(&launch.geometry)?)? {
            let word = |binding| match binding {
                Binding::Scalar(constant) => constant.bits(),
                Binding::Memory(Source::Argument(index)) => words[index],
                Binding::Memory(Source::Failure) => slot as u64,
                Binding::Memory(Source::Claim) => claim as u64,
                Binding::Memory(Source::Spill) => spill as u64,
                Binding::ByteOffset(_) => 0,
            };
            let parameters: Words = layout.bindings(launch.scalars, &piece).map(word).collect();
            // SAFETY: the layout gives the kernel's own parameters.
            unsafe {
                self.function.start(work, piece.groups, piece.group_size, shared, &parameters)?
            };
        }
        Ok(())
    }
}

impl Function {
    /// What a launch of this kernel must keep to. It is an error if the launch's groups do not.
    pub fn limits(&self, geometry: &Geometry) -> Result<Limits> {
        let device = self.module.primary.device.limits;
        let Some(local) = geometry.local else {
            return Ok(Limits { max_group_size: self.preferred_block as u64, ..device });
        };
        let fits = local.iter().zip(device.max_group_extents).all(|(&extent, most)| extent <= most);
        if fits && local.iter().product::<u64>() <= self.max_block as u64 {
            return Ok(device);
        }
        let ([x, y, z], [most_x, most_y, most_z]) = (local, device.max_group_extents);
        Err(Error::Unsupported(format!(
            "a work-group of [{z}, {y}, {x}] is too large: this kernel allows {} items, \
             and the device at most [{most_z}, {most_y}, {most_x}] along each dimension",
            self.max_block
        )))
    }

    /// Appends one grid, which is within [`limits`](Self::limits).
    ///
    /// # Safety
    /// `parameters` are what the kernel takes, and what they point to outlives `work`.
    pub unsafe fn start(
        &self,
        work: &mut CudaWork,
        grid: [u64; 3],
        block: [u64; 3],
        shared_bytes: usize,
        parameters: &[u64],
    ) -> Result<()> {
        if shared_bytes > self.max_dynamic_shared {
            return Err(Error::Unsupported(format!(
                "the launch needs {shared_bytes} bytes of local memory with padding, \
                 and the device has {}",
                self.max_dynamic_shared
            )));
        }
        let mut pointers: SmallVec<[*mut c_void; 24]> =
            parameters.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect();
        let [[gx, gy, gz], [bx, by, bz]] = [grid, block].map(|extents| extents.map(|it| it as u32));
        let (kernel, shared, arguments) =
            (self.handle.0, shared_bytes as u32, pointers.as_mut_ptr());
        // SAFETY: the caller's contract. The driver copies the parameters before it returns.
        let launch = |api: &Api, stream| unsafe {
            let extra = null_mut();
            api.cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra)
        };
        // A launch is when the driver allocates the threads' frames.
        let outcome = match work.append(launch) {
            Err(Error::OutOfMemory(_)) => {
                work.stream.pool.reclaim();
                work.append(launch)
            }
            outcome => outcome,
        };
        outcome.map_err(|error| match error {
            Error::OutOfMemory(cause) if self.frame > 0 => {
                Error::OutOfMemory(format!("{cause}; {}", self.frames_explained()))
            }
            other => other,
        })
    }
}
