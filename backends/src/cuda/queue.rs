//! Translates single commands for one of the driver's streams.

use std::any::Any;
use std::sync::Arc;

use super::context::CudaContext;
use super::graph::{CudaCapture, CudaGraph};
use super::memory::CudaMemory;
use super::program::CudaProgram;
use super::staging::{HostCopy, HostFunction};
use super::stream::{Mode, RawStream};
use super::transfer::{Direction, Pipeline, Transfer};
use super::work::CudaWork;
use crate::gpu::{Capture, Extras, Needs, Queue, Side, Work};
use crate::{
    Allocation, Context, Error, Launch, Memory, MemoryKind, NativeHandles, Place, Recording,
    Result, Rows,
};

pub(super) struct CudaQueue {
    pub context: CudaContext,
    pub stream: Arc<RawStream>,
    pipeline: Pipeline,
}

fn program<'a>(launch: &Launch<'a>) -> Result<&'a CudaProgram> {
    let foreign = || Error::InvalidArgument("the program belongs to another back end".into());
    (launch.program as &dyn Any).downcast_ref().ok_or_else(foreign)
}

fn is_on_host(side: Side<'_>) -> bool {
    match side {
        Side::Host(_) => true,
        Side::Memory(memory) => {
            (memory as &dyn Any).downcast_ref().is_some_and(CudaMemory::is_pinned)
        }
    }
}

impl CudaQueue {
    pub fn open(context: &CudaContext, mode: Mode) -> Result<Self> {
        let stream = Arc::new(RawStream::open(context, mode)?);
        Ok(Self { context: context.clone(), stream, pipeline: Pipeline::default() })
    }

    fn memory(&self, kind: MemoryKind, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.context.allocate(Allocation { kind, bytes, align: 16 })
    }
}

impl Queue for CudaQueue {
    /// The driver blocks at about a thousand commands, and a transfer with its events takes four.
    fn max_pending(&self) -> usize {
        192
    }

    fn max_pattern(&self) -> usize {
        4
    }

    fn sibling(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Self::open(&self.context, Mode::Plain)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.memory(MemoryKind::Device, bytes)
    }

    fn allocate_slots(&self, bytes: usize) -> Result<Arc<dyn Memory>> {
        self.memory(MemoryKind::Host, bytes)
    }

    fn needs(&self, launch: &Launch<'_>) -> Needs {
        program(launch).map(CudaProgram::needs).unwrap_or_default()
    }

    fn begin(&mut self) -> Result<Arc<dyn Work>> {
        Ok(Arc::new(CudaWork::begin(&self.stream)?))
    }

    unsafe fn copy(
        &mut self,
        work: &mut dyn Work,
        from: Place<Side<'_>>,
        to: Place<Side<'_>>,
        shape: Rows,
    ) -> Result<()> {
        let work = work.own::<CudaWork>();
        let address = |side| match side {
            Side::Host(start) => start as usize,
            Side::Memory(memory) => memory.native(),
        };
        let (source, target) = (from.map(address), to.map(address));
        let direction = match (from.base, to.base) {
            // The driver's own copy would block here, even for pinned memory.
            (from, to) if is_on_host(from) && is_on_host(to) => {
                let copy = HostCopy { from: source, to: target, shape };
                // SAFETY: the caller's contract.
                return unsafe { HostFunction::append(work, None, copy) };
            }
            (Side::Host(_), _) => Direction::Upload,
            (_, Side::Host(_)) => Direction::Download,
            // SAFETY: the caller's contract.
            _ => return unsafe { self.context.copy(work, source, target, shape) },
        };
        let transfer = Transfer { direction, from: source, to: target, shape };
        // SAFETY: the caller's contract.
        unsafe { transfer.append(&self.context, &mut self.pipeline, work) }
    }

    unsafe fn fill(
        &mut self,
        work: &mut dyn Work,
        to: &dyn Memory,
        offset: usize,
        bytes: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let work = work.own::<CudaWork>();
        let start = (to.native() + offset) as u64;
        let word = u32::from_le_bytes(std::array::from_fn(|index| pattern[index % pattern.len()]));
        // Adopted memory may be unaligned, so the address limits the width too.
        let width = 1 << (start | pattern.len() as u64).trailing_zeros();
        if word.rotate_left(8 * width) != word {
            return Err(Error::Unsupported("the memory is not aligned for this pattern".into()));
        }
        // SAFETY: the caller's contract.
        work.append(|api, stream| unsafe {
            match width {
                1 => api.cuMemsetD8Async(start, word as u8, bytes, stream),
                2 => api.cuMemsetD16Async(start, word as u16, bytes / 2, stream),
                _ => api.cuMemsetD32Async(start, word, bytes / 4, stream),
            }
        })
    }

    unsafe fn launch(
        &mut self,
        work: &mut dyn Work,
        launch: &Launch<'_>,
        extras: Extras<'_>,
    ) -> Result<()> {
        let work = work.own::<CudaWork>();
        // SAFETY: the caller's contract.
        unsafe { program(launch)?.launch(work, launch, extras) }
    }

    /// The context is current during the call, as CUDA's libraries expect.
    fn native(&mut self, work: &mut dyn Work, call: &mut dyn FnMut(NativeHandles)) -> Result<()> {
        let work = work.own::<CudaWork>();
        let primary = &self.context.primary;
        let (device, context) = (primary.device.handle as usize, primary.handle.0 as usize);
        // A push of its own, in case the calls make another context current.
        let _current = primary.make_current()?;
        work.append(|_, stream| {
            call(NativeHandles { instance: 0, device, context, queue: stream as usize });
            Ok(())
        })
    }

    fn capture(&self) -> Result<Option<Box<dyn Capture>>> {
        Ok(Some(Box::new(CudaCapture::begin(&self.context)?)))
    }

    unsafe fn replay(&mut self, work: &mut dyn Work, graph: &Recording) -> Result<()> {
        let graph: &CudaGraph = graph.downcast_ref().expect("it is of this queue's capture");
        // SAFETY: the caller's contract.
        work.own::<CudaWork>()
            .append(|api, stream| unsafe { api.cuGraphLaunch(graph.handle.0, stream) })
    }

    fn submit(&mut self, work: &mut dyn Work) -> Result<()> {
        let work = work.own::<CudaWork>();
        work.finish()
    }
}
