//! A context, which is one `VkDevice`.

use std::sync::Arc;

use syclone_ir::Kernel;

use super::abilities::Abilities;
use super::foreign::VkModule;
use super::logical::Logical;
use super::memory::VkMemory;
use super::program::VkProgram;
use super::queue::VkQueue;
use super::staging::Staging;
use crate::gpu::GpuStream;
use crate::{
    Allocation, BinaryCache, Context, ForeignCode, ForeignModule, Memory, Program, Result, Stream,
};

#[derive(Clone)]
pub(super) struct VkContext {
    pub(super) device: Arc<Logical>,
    pub(super) staging: Arc<Staging>,
}

impl VkContext {
    pub(super) fn open(abilities: Arc<Abilities>) -> Result<Self> {
        let device = Logical::open(abilities)?;
        Ok(Self { staging: Arc::new(Staging::new(&device)), device })
    }
}

impl Context for VkContext {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(VkMemory::allocate(&self.device, allocation)?))
    }

    unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Arc<dyn Memory>> {
        // SAFETY: the caller's contract.
        Ok(Arc::new(unsafe { VkMemory::adopt(&self.device, handle, bytes)? }))
    }

    fn build(&self, kernel: &Kernel, cache: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(VkProgram::build(&self.device, kernel, cache)?))
    }

    fn load(
        &self,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<dyn ForeignModule>> {
        Ok(Arc::new(VkModule::load(&self.device, code, cache)?))
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        Ok(GpuStream::open(Box::new(VkQueue::open(self, profiling)?), profiling))
    }
}
