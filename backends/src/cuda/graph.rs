//! CUDA graphs, captured from a stream of their own.

use std::ptr::null_mut;

use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
use cudarc::driver::sys::{CUgraph, CUgraphExec};

use super::api::Handle;
use super::context::CudaContext;
use super::queue::CudaQueue;
use super::stream::Mode;
use crate::gpu::{Capture, Queue};
use crate::{Recording, Result};

pub(super) struct CudaCapture {
    queue: CudaQueue,
    is_open: bool,
}

pub(super) struct CudaGraph {
    pub handle: Handle<CUgraphExec>,
    /// It also holds the kernels of strided copies.
    context: CudaContext,
}

impl CudaCapture {
    pub fn begin(context: &CudaContext) -> Result<Self> {
        let queue = CudaQueue::open(context, Mode::Capturing)?;
        // The stricter modes would refuse allocations meanwhile, even those of other threads.
        // SAFETY: the stream is alive, and new.
        context.primary.enter(|api| unsafe {
            api.cuStreamBeginCapture_v2(queue.stream.handle.0, CU_STREAM_CAPTURE_MODE_RELAXED)
        })?;
        Ok(Self { queue, is_open: true })
    }

    /// Ends the capture, and lends its graph to `then`.
    fn end<T>(&mut self, then: impl FnOnce(CUgraph) -> Result<T>) -> Result<T> {
        let (primary, stream, mut graph) =
            (&self.queue.context.primary, &self.queue.stream, null_mut());
        self.is_open = false;
        // SAFETY: the stream is capturing, and the pointer is to a local.
        primary.enter(|api| unsafe { api.cuStreamEndCapture(stream.handle.0, &mut graph) })?;
        let result = then(graph);
        // SAFETY: the graph is ours, and an executable one does not need it.
        primary.release(|api| unsafe { api.cuGraphDestroy(graph) });
        result
    }
}

impl Capture for CudaCapture {
    fn queue(&mut self) -> &mut dyn Queue {
        &mut self.queue
    }

    fn finish(mut self: Box<Self>) -> Result<Box<Recording>> {
        let (context, mut handle) = (self.queue.context.clone(), null_mut());
        self.end(|graph| {
            context.primary.enter(|api| {
                // SAFETY: the graph is alive, and the pointer is to a local.
                unsafe { api.cuGraphInstantiateWithFlags(&mut handle, graph, 0) }
            })
        })?;
        Ok(Box::new(CudaGraph { handle: Handle(handle), context }))
    }
}

impl Drop for CudaCapture {
    fn drop(&mut self) {
        if self.is_open {
            // A capture that a call has spoiled ends with an error, and no graph.
            let _ = self.end(|_| Ok(()));
        }
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours, and outlives its runs.
        self.context.primary.release(|api| unsafe { api.cuGraphExecDestroy(self.handle.0) });
    }
}
