//! Commands, on an in-order `cl_command_queue`.

use std::ptr::null;
use std::sync::Arc;

use opencl_sys::{
    CL_BUFFER_CREATE_TYPE_REGION, CL_NON_BLOCKING, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
    cl_buffer_region, cl_mem,
};

use super::context::ClContext;
use super::driver::{Owned, check};
use super::memory::{ClMemory, Handle, usm};
use super::program::{ClKernel, ClProgram, Held};
use super::work::ClWork;
use crate::gpu::exit::call_driver;
use crate::gpu::{Extras, Needs, Queue, Side, Work};
use crate::spirv::Dispatch;
use crate::{
    Allocation, Argument, Context, Error, Launch, Memory, MemoryKind, NativeHandles, Place, Result,
    Rows,
};

/// Enqueues a command with no wait list, and keeps its event.
macro_rules! enqueue {
    ($queue:expr, $work:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $work.record(stringify!($name), |event| {
            cl_raw!($name($queue.handle.raw(), $($argument,)* 0, null(), event))
        })
    };
}

pub(super) struct ClQueue {
    handle: Owned,
    context: ClContext,
    profiling: bool,
}

/// A place as the calls for rectangles take it.
struct Rectangle {
    origin: [usize; 3],
    row_pitch: usize,
    slice_pitch: usize,
    /// It runs over the end of a row or a slice, as no view of an array does.
    wraps: bool,
}

impl Rectangle {
    /// Absent unless slices are whole rows apart, as OpenCL demands.
    fn of<B>(place: &Place<B>, shape: Rows) -> Option<Self> {
        let row_pitch = match shape {
            Rows { rows: 1, slices: 1, .. } => shape.bytes,
            Rows { rows: 1, .. } => place.slice_pitch,
            _ => place.row_pitch,
        };
        let slice_pitch =
            if shape.slices == 1 { row_pitch * shape.rows } else { place.slice_pitch };
        if !slice_pitch.is_multiple_of(row_pitch) || slice_pitch < row_pitch * shape.rows {
            return None;
        }
        let slice = if shape.slices == 1 { 0 } else { place.offset / slice_pitch };
        let within = place.offset - slice * slice_pitch;
        let origin = [within % row_pitch, within / row_pitch, slice];
        let wraps = origin[0] + shape.bytes > row_pitch
            || shape.slices > 1 && (origin[1] + shape.rows) * row_pitch > slice_pitch;
        Some(Self { origin, row_pitch, slice_pitch, wraps })
    }
}

fn handle(side: Side<'_>) -> Handle {
    match side {
        Side::Host(start) => Handle::Pointer(start),
        Side::Memory(memory) => ClMemory::of(memory).handle(),
    }
}

impl ClQueue {
    pub(super) fn open(context: &ClContext, profiling: bool) -> Result<Self> {
        let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
        let properties = if profiling { properties.as_ptr() } else { null() };
        let handle = cl_create!(
            clReleaseCommandQueue,
            clCreateCommandQueueWithProperties(context.raw(), context.device.id(), properties)
        )?;
        Ok(Self { handle, context: context.clone(), profiling })
    }

    /// # Safety
    /// As for [`Queue::copy`].
    unsafe fn copy_run(
        &self,
        work: &mut ClWork,
        (from, from_offset): (Handle, usize),
        (to, to_offset): (Handle, usize),
        bytes: usize,
    ) -> Result<()> {
        match (from, to) {
            (Handle::Buffer(from), Handle::Buffer(to)) => {
                enqueue!(self, work, clEnqueueCopyBuffer(from, to, from_offset, to_offset, bytes))
            }
            (Handle::Buffer(from), Handle::Pointer(to)) => {
                let to = to.wrapping_add(to_offset).cast();
                enqueue!(
                    self,
                    work,
                    clEnqueueReadBuffer(from, CL_NON_BLOCKING, from_offset, bytes, to)
                )
            }
            (Handle::Pointer(from), Handle::Buffer(to)) => {
                let from = from.wrapping_add(from_offset).cast();
                enqueue!(
                    self,
                    work,
                    clEnqueueWriteBuffer(to, CL_NON_BLOCKING, to_offset, bytes, from)
                )
            }
            (Handle::Pointer(from), Handle::Pointer(to)) => {
                let (from, to) =
                    (from.wrapping_add(from_offset).cast(), to.wrapping_add(to_offset).cast());
                let queue = self.handle.raw();
                // SAFETY: both runs are in bounds, and stay alive.
                work.record("clEnqueueMemcpyINTEL", |event| unsafe {
                    usm!(
                        self.context,
                        copy(queue, CL_NON_BLOCKING, to, from, bytes, 0, null(), event)
                    )
                })
            }
        }
    }

    /// Copies a block in one command, if OpenCL has one for it.
    fn copy_rectangle(
        &self,
        work: &mut ClWork,
        from: Place<Handle>,
        to: Place<Handle>,
        shape: Rows,
    ) -> Option<Result<()>> {
        let (a, b) = (Rectangle::of(&from, shape)?, Rectangle::of(&to, shape)?);
        let region = [shape.bytes, shape.rows, shape.slices];
        let (source, target, region) = (a.origin.as_ptr(), b.origin.as_ptr(), region.as_ptr());
        let (ar, az, br, bz) = (a.row_pitch, a.slice_pitch, b.row_pitch, b.slice_pitch);
        Some(match (from.base, to.base) {
            (Handle::Buffer(from), Handle::Pointer(to)) => enqueue!(
                self,
                work,
                clEnqueueReadBufferRect(
                    from,
                    CL_NON_BLOCKING,
                    source,
                    target,
                    region,
                    ar,
                    az,
                    br,
                    bz,
                    to.cast()
                )
            ),
            (Handle::Pointer(from), Handle::Buffer(to)) => enqueue!(
                self,
                work,
                clEnqueueWriteBufferRect(
                    to,
                    CL_NON_BLOCKING,
                    target,
                    source,
                    region,
                    br,
                    bz,
                    ar,
                    az,
                    from.cast()
                )
            ),
            // Within one buffer, drivers refuse unequal pitches, and see overlap where blocks wrap.
            (Handle::Buffer(x), Handle::Buffer(y))
                if x != y || (ar, az) == (br, bz) && !a.wraps && !b.wraps =>
            {
                enqueue!(
                    self,
                    work,
                    clEnqueueCopyBufferRect(x, y, source, target, region, ar, az, br, bz)
                )
            }
            _ => return None,
        })
    }

    /// Sets one argument. A sub-buffer that it makes must live until the kernel is enqueued.
    fn set_argument(
        &self,
        kernel: &mut ClKernel,
        index: usize,
        argument: Argument<'_>,
    ) -> Result<Option<Owned>> {
        let (raw, position) = (kernel.handle.raw(), index as u32);
        let set_buffer = |buffer: cl_mem| {
            cl!(clSetKernelArg(raw, position, size_of::<cl_mem>(), (&raw const buffer).cast()))
        };
        let wanted = match argument {
            Argument::Scalar(constant) => Held::Scalar(constant),
            Argument::Local { bytes } => Held::Local { bytes },
            Argument::Global { memory, offset } => {
                Held::Global { serial: ClMemory::of(memory).serial, offset }
            }
        };
        if kernel.held[index] == Some(wanted) {
            return Ok(None);
        }
        kernel.held[index] = None;
        match argument {
            Argument::Scalar(constant) => {
                let (bytes, bits) = (constant.ty().bytes() as usize, constant.bits());
                cl!(clSetKernelArg(raw, position, bytes, (&raw const bits).cast()))?;
            }
            Argument::Local { bytes } => cl!(clSetKernelArg(raw, position, bytes.max(1), null()))?,
            Argument::Global { memory, offset } => match ClMemory::of(memory).handle() {
                Handle::Buffer(buffer) if offset == 0 => set_buffer(buffer)?,
                Handle::Buffer(buffer) => {
                    let rest = self.sub_buffer(buffer, offset, ClMemory::of(memory).bytes)?;
                    set_buffer(rest.raw())?;
                    return Ok(Some(rest));
                }
                Handle::Pointer(start) => {
                    let pointer = start.wrapping_add(offset).cast();
                    // SAFETY: the kernel is locked, and the pointer lies in a live allocation.
                    let status =
                        unsafe { usm!(self.context, set_argument(raw, position, pointer))? };
                    check("clSetKernelArgMemPointerINTEL", status)?;
                }
            },
        }
        kernel.held[index] = Some(wanted);
        Ok(None)
    }

    /// Foreign kernels have no parameter for an offset.
    fn sub_buffer(&self, buffer: cl_mem, offset: usize, bytes: usize) -> Result<Owned> {
        let alignment = self.context.device.alignment;
        if !offset.is_multiple_of(alignment) {
            return Err(Error::Unsupported(format!(
                "a foreign kernel on this OpenCL device takes views that start at a multiple of \
                 {alignment} bytes, and this one starts at {offset}"
            )));
        }
        let region = cl_buffer_region { origin: offset, size: bytes - offset };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        cl_create!(clReleaseMemObject, clCreateSubBuffer(buffer, 0, kind, region))
    }
}

impl Queue for ClQueue {
    fn max_pattern(&self) -> usize {
        128
    }

    fn sibling(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Self::open(&self.context, false)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.context.allocate(Allocation { kind: MemoryKind::Device, bytes, align: 8 })
    }

    fn allocate_slots(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        let on_host = self.context.device.usm.as_ref().is_some_and(|usm| usm.host_atomics);
        let kind = if on_host { MemoryKind::Host } else { MemoryKind::Device };
        self.context.allocate(Allocation { kind, bytes, align: 8 })
    }

    fn needs(&self, launch: &Launch<'_>) -> Needs {
        ClProgram::of(launch.program).signature.needs()
    }

    fn begin(&mut self) -> Result<Arc<dyn Work>> {
        Ok(Arc::new(ClWork::default()))
    }

    unsafe fn copy(
        &mut self,
        work: &mut dyn Work,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()> {
        let work = work.own::<ClWork>();
        let (from, to) = (from.map(handle), to.map(handle));
        if shape.rows * shape.slices > 1
            && let Some(result) = self.copy_rectangle(work, from, to, shape)
        {
            return result;
        }
        from.row_offsets(shape).zip(to.row_offsets(shape)).try_for_each(|(source, target)| {
            // SAFETY: this is a row of the caller's blocks.
            unsafe { self.copy_run(work, (from.base, source), (to.base, target), shape.bytes) }
        })
    }

    unsafe fn fill(
        &mut self,
        work: &mut dyn Work,
        to: &dyn Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let work = work.own::<ClWork>();
        // CPU drivers store one pattern at a time, so give them the longest that fits.
        let length = 1 << (offset | bytes | self.max_pattern()).trailing_zeros();
        let widened = pattern.repeat(length / pattern.len());
        let pattern = widened.as_ptr().cast();
        match ClMemory::of(to).handle() {
            Handle::Buffer(buffer) => {
                enqueue!(self, work, clEnqueueFillBuffer(buffer, pattern, length, offset, bytes))
            }
            Handle::Pointer(start) => {
                let (queue, start) = (self.handle.raw(), start.wrapping_add(offset).cast());
                // SAFETY: the run is in bounds, and the driver copies the pattern.
                work.record("clEnqueueMemFillINTEL", |event| unsafe {
                    usm!(self.context, fill(queue, start, pattern, length, bytes, 0, null(), event))
                })
            }
        }
    }

    unsafe fn launch(
        &mut self,
        work: &mut dyn Work,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()> {
        let work = work.own::<ClWork>();
        let program = ClProgram::of(launch.program);
        let mut kernel = program.kernel.lock();
        program.signature.dispatch(
            launch,
            extras,
            &program.limits,
            &mut |Dispatch { global, local, arguments }| {
                kernel.held.resize(arguments.len(), None);
                let mut sub_buffers = Vec::new();
                for (index, &argument) in arguments.iter().enumerate() {
                    sub_buffers.extend(self.set_argument(&mut kernel, index, argument)?);
                }
                let axes = global.iter().rposition(|&extent| extent > 1).unwrap_or(0) as u32 + 1;
                let sizes = |extents: [u64; 3]| extents.map(|extent| extent as usize);
                let (global, local) = (sizes(global), local.map(sizes));
                let local = local.as_ref().map_or(null(), |local| local.as_ptr());
                enqueue!(
                    self,
                    work,
                    clEnqueueNDRangeKernel(
                        kernel.handle.raw(),
                        axes,
                        null(),
                        global.as_ptr(),
                        local
                    )
                )
            },
        )
    }

    fn native(&mut self, work: &mut dyn Work, call: &mut dyn FnMut(NativeHandles)) -> Result<()> {
        let work = work.own::<ClWork>();
        if self.profiling {
            enqueue!(self, work, clEnqueueMarkerWithWaitList())?;
        }
        call(NativeHandles {
            device: self.context.device.id().expose_provenance(),
            context: self.context.raw().expose_provenance(),
            queue: self.handle.raw().expose_provenance(),
        });
        // With no marker, only waiting can tell that the user's commands have ended.
        enqueue!(self, work, clEnqueueMarkerWithWaitList())
            .or_else(|error| cl!(clFinish(self.handle.raw())).and(Err(error)))
    }

    fn submit(&mut self, _: &mut dyn Work) -> Result<()> {
        cl!(clFlush(self.handle.raw()))
    }
}
