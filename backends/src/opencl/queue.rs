//! Commands, on an in-order `cl_command_queue`.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::Arc;

use cl3::ext::cl_buffer_region;
use opencl3::command_queue::{
    self as cl, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
    create_command_queue_with_properties,
};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, create_sub_buffer};
use opencl3::types::{CL_NON_BLOCKING, cl_mem};

use super::context::ClContext;
use super::driver::{Kind, Owned, call};
use super::memory::{ClMemory, Handle};
use super::program::{ClKernel, ClProgram, Held};
use super::work::ClWork;
use crate::gpu::{Extras, Needs, Queue, Side, Work};
use crate::spirv::Dispatch;
use crate::{
    Allocation, Argument, Context, Error, Launch, Memory, MemoryKind, NativeHandles, Place, Result,
    Rows,
};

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

/// Whether a block has gaps, and as many rows as bytes from one to the next. rusticl compares the
/// pitch with the wrong extent, and takes such rows for one run.
fn is_square<B>(place: &Place<B>, shape: Rows) -> bool {
    place.row_pitch == shape.rows && shape.bytes < shape.rows
}

fn from_second_row<B>(place: Place<B>) -> Place<B> {
    Place { offset: place.offset + place.row_pitch, ..place }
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
        // SAFETY: the context and its device are live, and the properties are null or end in zero.
        let handle = Owned::new(Kind::Queue, "clCreateCommandQueueWithProperties", || unsafe {
            create_command_queue_with_properties(context.raw(), context.device.id(), properties)
        })?;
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
        let queue = self.handle.raw();
        // SAFETY: the caller keeps both runs in bounds, and alive until the work has ended.
        unsafe {
            match (from, to) {
                (Handle::Buffer(from), Handle::Buffer(to)) => {
                    work.record("clEnqueueCopyBuffer", || {
                        cl::enqueue_copy_buffer(
                            queue,
                            from,
                            to,
                            from_offset,
                            to_offset,
                            bytes,
                            0,
                            null(),
                        )
                    })
                }
                (Handle::Buffer(from), Handle::Pointer(to)) => {
                    work.record("clEnqueueReadBuffer", || {
                        let (at, to) = (from_offset, to.wrapping_add(to_offset).cast());
                        cl::enqueue_read_buffer(
                            queue,
                            from,
                            CL_NON_BLOCKING,
                            at,
                            bytes,
                            to,
                            0,
                            null(),
                        )
                    })
                }
                (Handle::Pointer(from), Handle::Buffer(to)) => {
                    work.record("clEnqueueWriteBuffer", || {
                        let (at, from) = (to_offset, from.wrapping_add(from_offset).cast());
                        cl::enqueue_write_buffer(
                            queue,
                            to,
                            CL_NON_BLOCKING,
                            at,
                            bytes,
                            from,
                            0,
                            null(),
                        )
                    })
                }
                (Handle::Pointer(from), Handle::Pointer(to)) => {
                    let usm = self.context.device.usm()?;
                    let (from, to) = (from.wrapping_add(from_offset), to.wrapping_add(to_offset));
                    work.record("clEnqueueMemcpyINTEL", || usm.copy(queue, from, to, bytes))
                }
            }
        }
    }

    /// Copies a block in one command, if OpenCL has one for it.
    ///
    /// # Safety
    /// As for [`Queue::copy`].
    #[rustfmt::skip]
    unsafe fn copy_rectangle(
        &self,
        work: &mut ClWork,
        from: Place<Handle>,
        to: Place<Handle>,
        shape: Rows,
    ) -> Option<Result<()>> {
        let (a, b) = (Rectangle::of(&from, shape)?, Rectangle::of(&to, shape)?);
        let (queue, region) = (self.handle.raw(), [shape.bytes, shape.rows, shape.slices]);
        let (source, target, region) = (a.origin.as_ptr(), b.origin.as_ptr(), region.as_ptr());
        let (ar, az, br, bz) = (a.row_pitch, a.slice_pitch, b.row_pitch, b.slice_pitch);
        // SAFETY: the caller keeps both blocks in bounds, and alive until the work has ended.
        Some(unsafe { match (from.base, to.base) {
            (Handle::Buffer(from), Handle::Pointer(to)) => {
                work.record("clEnqueueReadBufferRect", || cl::enqueue_read_buffer_rect(
                    queue, from, CL_NON_BLOCKING, source, target, region, ar, az, br, bz,
                    to.cast(), 0, null(),
                ))
            }
            (Handle::Pointer(from), Handle::Buffer(to)) => {
                work.record("clEnqueueWriteBufferRect", || cl::enqueue_write_buffer_rect(
                    queue, to, CL_NON_BLOCKING, target, source, region, br, bz, ar, az,
                    from.cast(), 0, null(),
                ))
            }
            // Within one buffer, drivers refuse unequal pitches, and see overlap where blocks wrap.
            (Handle::Buffer(x), Handle::Buffer(y))
                if x != y || (ar, az) == (br, bz) && !a.wraps && !b.wraps =>
            {
                work.record("clEnqueueCopyBufferRect", || cl::enqueue_copy_buffer_rect(
                    queue, x, y, source, target, region, ar, az, br, bz, 0, null(),
                ))
            }
            _ => return None,
        } })
    }

    /// Enqueues a command that does nothing, and that ends after all those before it.
    fn mark(&self, work: &mut ClWork) -> Result<()> {
        // SAFETY: the queue is live, and the list of events is empty.
        work.record("clEnqueueMarkerWithWaitList", || unsafe {
            cl::enqueue_marker_with_wait_list(self.handle.raw(), 0, null())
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
        // SAFETY: the kernel is locked, and each value below is null or has that many bytes.
        let set = |bytes, value: *const c_void| unsafe {
            call("clSetKernelArg", || set_kernel_arg(raw, position, bytes, value))
        };
        let set_buffer = |buffer: cl_mem| set(size_of::<cl_mem>(), (&raw const buffer).cast());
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
                set(bytes, (&raw const bits).cast())?;
            }
            Argument::Local { bytes } => set(bytes.max(1), null())?,
            Argument::Global { memory, offset } => match ClMemory::of(memory).handle() {
                Handle::Buffer(buffer) if offset == 0 => set_buffer(buffer)?,
                Handle::Buffer(buffer) => {
                    let rest = self.sub_buffer(buffer, offset, ClMemory::of(memory).bytes)?;
                    set_buffer(rest.raw())?;
                    return Ok(Some(rest));
                }
                Handle::Pointer(start) => {
                    let usm = self.context.device.usm()?;
                    // SAFETY: the kernel is locked, and the pointer lies in a live allocation.
                    unsafe { usm.set_argument(raw, position, start.wrapping_add(offset))? };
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
        // SAFETY: the buffer is live, and `region` is what this kind of sub-buffer takes.
        let create = || unsafe { create_sub_buffer(buffer, 0, kind, region) };
        Owned::new(Kind::Buffer, "clCreateSubBuffer", create)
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
        if self.context.device.dialect.target.quirks.copies_gaps_in_squares
            && is_square(&from, shape)
            && is_square(&to, shape)
        {
            let (first, others) =
                (Rows { rows: 1, ..shape }, Rows { rows: shape.rows - 1, ..shape });
            // SAFETY: together these are the rows of the caller's blocks.
            return unsafe {
                self.copy(work, from, to, first)?;
                self.copy(work, from_second_row(from), from_second_row(to), others)
            };
        }
        let work = work.own::<ClWork>();
        let (from, to) = (from.map(handle), to.map(handle));
        if shape.rows * shape.slices > 1
            // SAFETY: these are the caller's blocks.
            && let Some(result) = unsafe { self.copy_rectangle(work, from, to, shape) }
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
        let queue = self.handle.raw();
        // SAFETY: the caller keeps the run in bounds and alive, and the driver copies the pattern.
        unsafe {
            match ClMemory::of(to).handle() {
                Handle::Buffer(buffer) => work.record("clEnqueueFillBuffer", || {
                    let pattern = widened.as_ptr().cast();
                    cl::enqueue_fill_buffer(
                        queue,
                        buffer,
                        pattern,
                        length,
                        offset,
                        bytes,
                        0,
                        null(),
                    )
                }),
                Handle::Pointer(start) => {
                    let (usm, start) = (self.context.device.usm()?, start.wrapping_add(offset));
                    work.record("clEnqueueMemFillINTEL", || usm.fill(queue, start, &widened, bytes))
                }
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
                let (queue, raw, global) =
                    (self.handle.raw(), kernel.handle.raw(), global.as_ptr());
                // SAFETY: every argument is set, and the caller keeps what they name alive.
                work.record("clEnqueueNDRangeKernel", || unsafe {
                    cl::enqueue_nd_range_kernel(queue, raw, axes, null(), global, local, 0, null())
                })
            },
        )
    }

    fn native(
        &mut self,
        work: &mut dyn Work,
        enqueue: &mut dyn FnMut(NativeHandles),
    ) -> Result<()> {
        let work = work.own::<ClWork>();
        if self.profiling {
            self.mark(work)?;
        }
        enqueue(NativeHandles {
            instance: 0,
            device: self.context.device.id().expose_provenance(),
            context: self.context.raw().expose_provenance(),
            queue: self.handle.raw().expose_provenance(),
        });
        // With no marker, only waiting can tell that the user's commands have ended.
        self.mark(work)
            .or_else(|error| call("clFinish", || cl::finish(self.handle.raw())).and(Err(error)))
    }

    fn submit(&mut self, _: &mut dyn Work) -> Result<()> {
        call("clFlush", || cl::flush(self.handle.raw()))
    }
}
