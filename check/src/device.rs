//! The device and its contexts.

use std::sync::Arc;

use syclone_backends::{
    Allocation, Behaviour, BinaryCache, Context, Device, DeviceInfo, Error, ForeignCode,
    ForeignModule, HostMemory, Memory, Program, Result, Stream,
};
use syclone_ir::{Kernel, Space};

use crate::Scrutiny;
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
        info.f64_denormals = true;
        (info.exact_f32_division, info.shared_allocations) = (true, true);
        Self { info, scrutiny }
    }
}

impl Device for NativeDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn behaviour(&self) -> Behaviour {
        let finds_races = self.scrutiny == Scrutiny::Full;
        Behaviour { in_process: true, native: true, finds_races, ..Behaviour::GPU }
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
    pub takes_locks: bool,
}

impl Program for NativeProgram {
    fn max_group_size(&self) -> usize {
        MAX_GROUP_SIZE
    }
}

impl Context for NativeContext {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(HostMemory::allocate(allocation.bytes, allocation.align)?))
    }

    unsafe fn borrow_host(&self, start: *mut u8, bytes: usize) -> Option<Arc<dyn Memory>> {
        (!start.is_null()).then(|| Arc::new(HostMemory::borrow(start, bytes)) as _)
    }

    unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Arc<dyn Memory>> {
        if handle == 0 {
            return Err(Error::InvalidArgument("cannot adopt a null pointer".into()));
        }
        Ok(Arc::new(HostMemory::adopt(handle, bytes)))
    }

    fn build(&self, kernel: &Kernel, _: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        let uses = kernel.memory_uses();
        let globals = kernel
            .memories
            .iter()
            .filter(|(_, memory)| matches!(memory.space, Space::Global { .. }));
        Ok(Arc::new(NativeProgram {
            writes: globals.map(|(id, _)| uses[id].written || uses[id].atomic).collect(),
            takes_locks: kernel.takes_locks,
        }))
    }

    fn load(&self, _: ForeignCode<'_>, _: &dyn BinaryCache) -> Result<Arc<dyn ForeignModule>> {
        Err(Error::Unsupported("this device runs only kernels that are written in Rust".into()))
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(NativeStream::start(self.0, profiling)?))
    }
}
