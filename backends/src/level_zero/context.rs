//! A context, used with one device.

use std::sync::Arc;

use syclone_ir::Kernel;
use syclone_level_zero_sys::*;

use super::device::ZeDevice;
use super::driver::Owned;
use super::fill::Fills;
use super::memory::ZeMemory;
use super::program::{ZeModule, ZeProgram};
use super::queue::ZeQueue;
use crate::gpu::GpuStream;
use crate::{
    Allocation, BinaryCache, Context, ForeignCode, ForeignModule, Memory, Program, Result, Stream,
};

/// A handle, which everything made in the context holds a clone of.
#[derive(Clone)]
pub(super) struct ZeContext {
    handle: Arc<Owned<_ze_context_handle_t>>,
    pub(super) device: Arc<ZeDevice>,
}

impl ZeContext {
    pub(super) fn raw(&self) -> ze_context_handle_t {
        self.handle.raw()
    }
}

/// A context, with the back end's own kernels in it.
pub(super) struct OpenContext {
    context: ZeContext,
    fills: Arc<Fills>,
}

impl OpenContext {
    pub(super) fn open(device: Arc<ZeDevice>) -> Result<Self> {
        let description = tagged!(ze_context_desc_t, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        // SAFETY: a driver's handle lives as long as the process.
        let handle = unsafe {
            ze_create!(zeContextDestroy, zeContextCreate(device.driver.0, &description))?
        };
        Ok(Self { context: ZeContext { handle: Arc::new(handle), device }, fills: Arc::default() })
    }
}

impl Context for OpenContext {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(ZeMemory::allocate(&self.context, allocation)?))
    }

    unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(ZeMemory::adopt(handle, bytes)?))
    }

    fn build(&self, kernel: &Kernel, cache: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(ZeProgram::build(&self.context, kernel, cache)?))
    }

    fn load(
        &self,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<dyn ForeignModule>> {
        Ok(Arc::new(ZeModule::load(&self.context, code, cache)?))
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        Ok(GpuStream::open(
            Box::new(ZeQueue::open(&self.context, &self.fills, profiling)?),
            profiling,
        ))
    }
}
