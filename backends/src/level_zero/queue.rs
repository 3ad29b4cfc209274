//! The command that each operation becomes.

use std::ptr::null;
use std::sync::Arc;
use std::time::Instant;

use syclone_ir::Geometry;
use syclone_level_zero_sys::*;

use super::context::ZeContext;
use super::fill::{Fills, MAX_WORD_BYTES};
use super::lists::{Engine, Lists};
use super::memory::{ZeMemory, address, argument_address};
use super::program::ZeProgram;
use super::work::{Clock, ZeWork};
use crate::gpu::{Extras, Needs, Queue, Side, Work};
use crate::spirv::Dispatch;
use crate::{
    Allocation, Argument, Error, Launch, Memory, MemoryKind, NativeHandles, Place, Result, Rows,
};

/// Appends a command that signals a new event of `work`, inside `unsafe`.
macro_rules! append {
    ($queue:expr, $work:expr, $name:ident $arguments:tt) => {
        append!($queue, $work, Engine::Compute, $name $arguments)
    };
    ($queue:expr, $work:expr, $engine:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $queue.lists.append($work, $engine, |list, (signal, count, waits)| {
            ze!($name(list, $($argument,)* signal, count, waits))
        })
    };
}

pub(super) struct ZeQueue {
    lists: Lists,
    clock: Option<Arc<Clock>>,
    fills: Arc<Fills>,
    context: ZeContext,
}

fn start(place: Place<Side<'_>>, offset: usize) -> *mut std::ffi::c_void {
    match place.base {
        Side::Host(start) => start.wrapping_add(offset).cast(),
        Side::Memory(memory) => address(memory, offset).cast(),
    }
}

/// The copy engine suits the bus. Within the device's memory the compute engine is the faster, and
/// that is where shared memory moves to for any command.
fn engine_for(from: Side<'_>, to: Side<'_>) -> Engine {
    let kind = |side| match side {
        Side::Host(_) => MemoryKind::Host,
        Side::Memory(memory) => ZeMemory::of(memory).kind,
    };
    match [from, to].map(kind) {
        [MemoryKind::Host, MemoryKind::Device] | [MemoryKind::Device, MemoryKind::Host] => {
            Engine::Copy
        }
        _ => Engine::Compute,
    }
}

/// The pitches of a block, if the driver's 32 bits can span it.
fn pitches(place: Place<Side<'_>>, shape: Rows) -> Option<(u32, u32)> {
    let row = if shape.rows == 1 { shape.bytes } else { place.row_pitch };
    let slice = if shape.slices == 1 { row * shape.rows } else { place.slice_pitch };
    u32::try_from(slice * shape.slices).ok()?;
    Some((row.try_into().ok()?, slice as u32)).filter(|_| slice >= row * shape.rows)
}

fn narrow(extents: [u64; 3]) -> Result<[u32; 3]> {
    match extents.map(u32::try_from) {
        [Ok(x), Ok(y), Ok(z)] => Ok([x, y, z]),
        _ => Err(Error::Unsupported(format!(
            "Level Zero cannot launch a foreign kernel over {extents:?}"
        ))),
    }
}

impl ZeQueue {
    pub(super) fn open(context: &ZeContext, fills: &Arc<Fills>, profiling: bool) -> Result<Self> {
        let device = &context.device;
        Ok(Self {
            lists: Lists::open(context, profiling)?,
            clock: profiling
                .then(|| Arc::new(Clock::new(device.ticks_per_second, device.timestamp_bits))),
            fills: Arc::clone(fills),
            context: context.clone(),
        })
    }

    fn memory(&self, kind: MemoryKind, bytes: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(ZeMemory::allocate(&self.context, Allocation { kind, bytes, align: 8 })?))
    }

    /// # Safety
    /// The kernel is locked, and takes these arguments.
    unsafe fn dispatch(
        &self,
        work: &mut ZeWork,
        kernel: ze_kernel_handle_t,
        dispatch: Dispatch<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's contract. The driver copies each value before it returns.
        unsafe {
            for (index, &argument) in (0..).zip(dispatch.arguments) {
                let (bytes, value) = match argument {
                    Argument::Scalar(constant) => {
                        (constant.ty().bytes() as usize, Some(constant.bits()))
                    }
                    Argument::Global { memory, offset } => {
                        (8, Some(argument_address(memory, offset) as u64))
                    }
                    Argument::Local { bytes } => (bytes.max(1), None),
                };
                let value = value.as_ref().map_or(null(), std::ptr::from_ref).cast();
                ze!(zeKernelSetArgumentValue(kernel, index, bytes, value))?;
            }
            let [mut x, mut y, mut z] = narrow(dispatch.local.unwrap_or([1; 3]))?;
            if dispatch.local.is_none() {
                let [width, height, depth] = narrow(dispatch.global)?;
                ze!(zeKernelSuggestGroupSize(
                    kernel, width, height, depth, &mut x, &mut y, &mut z
                ))?;
            }
            ze!(zeKernelSetGroupSize(kernel, x, y, z))?;
            let groups =
                narrow([0, 1, 2].map(|axis| dispatch.global[axis] / u64::from([x, y, z][axis])))?;
            let groups = ze_group_count_t {
                groupCountX: groups[0],
                groupCountY: groups[1],
                groupCountZ: groups[2],
            };
            append!(self, work, zeCommandListAppendLaunchKernel(kernel, &groups))
        }
    }
}

impl Queue for ZeQueue {
    fn max_pattern(&self) -> usize {
        MAX_WORD_BYTES
    }

    fn sibling(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Self::open(&self.context, &self.fills, false)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.memory(MemoryKind::Device, bytes)
    }

    fn allocate_slots(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        let kind =
            if self.context.device.host_atomics { MemoryKind::Host } else { MemoryKind::Device };
        self.memory(kind, bytes)
    }

    fn needs(&self, launch: &Launch<'_>) -> Needs {
        ZeProgram::of(launch.program).signature.needs()
    }

    fn begin(&mut self) -> Result<Arc<dyn Work>> {
        let profile = self.clock.clone().map(|clock| (clock, Instant::now()));
        Ok(Arc::new(ZeWork { events: Default::default(), awaited: Default::default(), profile }))
    }

    unsafe fn copy(
        &mut self,
        work: &mut dyn Work,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()> {
        let work = work.own::<ZeWork>();
        let shape = match from.is_dense(shape) && to.is_dense(shape) {
            true => Rows::contiguous(shape.bytes * shape.rows * shape.slices),
            false => shape,
        };
        let engine = engine_for(from.base, to.base);
        let is_mapped = |place: Place<Side<'_>>| {
            self.context.device.maps_whole_regions
                || matches!(place.base, Side::Memory(_))
                || place.is_dense(shape)
        };
        // SAFETY: each command covers rows of the caller's blocks.
        unsafe {
            if shape.rows * shape.slices > 1
                && is_mapped(from)
                && is_mapped(to)
                && let (Some(a), Some(b)) = (pitches(from, shape), pitches(to, shape))
            {
                let (width, height, depth) =
                    (shape.bytes as u32, shape.rows as u32, shape.slices as u32);
                let region = ze_copy_region_t { width, height, depth, ..Default::default() };
                let (source, target) = (start(from, from.offset), start(to, to.offset));
                return append!(
                    self,
                    work,
                    engine,
                    zeCommandListAppendMemoryCopyRegion(
                        target, &region, b.0, b.1, source, &region, a.0, a.1
                    )
                );
            }
            from.row_offsets(shape).zip(to.row_offsets(shape)).try_for_each(|(source, target)| {
                let (source, target) = (start(from, source), start(to, target));
                append!(
                    self,
                    work,
                    engine,
                    zeCommandListAppendMemoryCopy(target, source, shape.bytes)
                )
            })
        }
    }

    unsafe fn fill(
        &mut self,
        work: &mut dyn Work,
        to: &dyn Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let work = work.own::<ZeWork>();
        let (start, length) = (address(to, offset), pattern.len());
        // Only adopted memory can be out of line, and the driver takes any address.
        if length == 1 || !start.addr().is_multiple_of(length) {
            let (start, pattern) = (start.cast(), pattern.as_ptr().cast());
            // SAFETY: the run is in bounds, and the driver copies the pattern.
            return unsafe {
                append!(self, work, zeCommandListAppendMemoryFill(start, pattern, length, bytes))
            };
        }
        let launch = Launch {
            program: &*self.fills.kernel(&self.context, length)?,
            geometry: Geometry { global: [(bytes / length) as u64, 1, 1], local: None },
            scalars: &[pattern.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))],
            arguments: &[Argument::Global { memory: to, offset }],
            native: None,
        };
        // SAFETY: the kernel writes just the run, and the queue keeps it.
        unsafe { self.launch(work, &launch, Extras::default()) }
    }

    unsafe fn launch(
        &mut self,
        work: &mut dyn Work,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()> {
        let work = work.own::<ZeWork>();
        let program = ZeProgram::of(launch.program);
        let entry = program.entry_for(launch.arguments)?;
        let kernel = entry.kernel.lock();
        // SAFETY: the kernel is locked, and the signature gives it what it takes.
        let mut run =
            |dispatch: Dispatch<'_>| unsafe { self.dispatch(work, kernel.raw(), dispatch) };
        program.signature.dispatch(launch, extras, &entry.limits, &mut run)
    }

    fn native(&mut self, work: &mut dyn Work, call: &mut dyn FnMut(NativeHandles)) -> Result<()> {
        let work = work.own::<ZeWork>();
        // SAFETY: the list is live, and its stream is locked.
        let mut barrier = || unsafe { append!(self, work, zeCommandListAppendBarrier()) };
        barrier()?;
        call(NativeHandles {
            instance: 0,
            device: self.context.device.handle.0.expose_provenance(),
            context: self.context.raw().expose_provenance(),
            queue: self.lists.compute().expose_provenance(),
        });
        // Nothing else can tell when the user's commands have ended, so this gets a second try.
        barrier().or_else(|error| barrier().and(Err(error)))
    }

    fn submit(&mut self, _: &mut dyn Work) -> Result<()> {
        Ok(())
    }
}
