//! The device and its contexts.

use std::sync::Arc;

use syclone_backends::{
    Allocation, BinaryCache, Context, Device, DeviceInfo, Error, ForeignCode, ForeignModule,
    Memory, Program, Result, Stream,
};
use syclone_ir::{Kernel, Space};

use crate::Scrutiny;
use crate::memory::HostMemory;
use crate::stream::NativeStream;

const MAX_GROUP_SIZE: usize = 1024;

pub(crate) struct NativeDevice {
    info: DeviceInfo,
    scrutiny: Scrutiny,
}

impl NativeDevice {
    pub(crate) fn new(name: &str, scrutiny: Scrutiny) -> Self {
        let mut info = DeviceInfo::default();
        info.name = name.into();
        info.vendor = "syclone".into();
        info.driver = concat!("syclone ", env!("CARGO_PKG_VERSION")).into();
        info.compute_units = 1;
        info.max_group_size = MAX_GROUP_SIZE;
        info.local_memory = 1 << 20;
        // It has whatever the host can allocate.
        (info.global_memory, info.max_allocation) = (isize::MAX as u64, isize::MAX as u64);
        (info.f64, info.atomics_64, info.f32_denormals) = (true, true, true);
        (info.exact_f32_division, info.shared_allocations) = (true, true);
        Self { info, scrutiny }
    }
}

impl Device for NativeDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(NativeContext(self.scrutiny)))
    }
}

struct NativeContext(Scrutiny);

/// All that is kept of the IR.
pub(crate) struct NativeProgram {
    /// Whether the kernel can write each of its global memories.
    pub writes: Vec<bool>,
}

impl Program for NativeProgram {
    fn max_group_size(&self) -> usize {
        MAX_GROUP_SIZE
    }
}

impl Context for NativeContext {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(HostMemory::zeroed(allocation)?))
    }

    unsafe fn borrow_host(&self, start: *mut u8, _: usize) -> Option<Arc<dyn Memory>> {
        Some(Arc::new(HostMemory::borrowed(start)?))
    }

    unsafe fn adopt(&self, handle: usize, _: usize) -> Result<Arc<dyn Memory>> {
        let memory = HostMemory::borrowed(std::ptr::with_exposed_provenance_mut(handle));
        Ok(Arc::new(
            memory.ok_or_else(|| Error::InvalidArgument("cannot adopt a null pointer".into()))?,
        ))
    }

    fn build(&self, kernel: &Kernel, _: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        let uses = kernel.memory_uses();
        let globals = kernel
            .memories
            .iter()
            .filter(|(_, memory)| matches!(memory.space, Space::Global { .. }));
        Ok(Arc::new(NativeProgram {
            writes: globals.map(|(id, _)| uses[id].written || uses[id].atomic).collect(),
        }))
    }

    fn load(&self, _: ForeignCode<'_>, _: &dyn BinaryCache) -> Result<Arc<dyn ForeignModule>> {
        Err(Error::Unsupported("this device runs only kernels that are written in Rust".into()))
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(NativeStream::start(self.0, profiling)?))
    }
}
