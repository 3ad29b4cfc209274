//! The built-in device: kernels compiled to vector code, on a pool of threads.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod announce;
mod block;
mod executable;
mod memory;
mod pool;
mod program;
mod recording;
mod shares;
mod stream;
mod task;

use std::sync::Arc;

use syclone_cpu_gen::Target;
use syclone_ir::Kernel;

use crate::{
    Allocation, Behaviour, BinaryCache, Context, Device, DeviceInfo, DeviceKind, Error,
    ForeignCode, ForeignModule, Memory, Program, Result, Stream, system,
};
pub use block::{HostBlock, reserve};
pub use memory::HostMemory;
use pool::Pool;
use program::HostProgram;
use stream::HostStream;

const MAX_GROUP_SIZE: usize = 1024;
const LOCAL_MEMORY: usize = 1 << 20;

pub(crate) fn discover() -> Result<Vec<Result<Arc<dyn Device>>>> {
    let target = Target::supported().next().ok_or_else(|| {
        Error::Unavailable("vector code needs AArch64, or x86-64 with AVX2".into())
    })?;
    let device = Pool::global().map(|pool| {
        let (name, vendor) = system::processor();
        let memory = system::memory_bytes();
        let info = DeviceInfo {
            name: format!("{name} ({})", target.name()),
            vendor,
            driver: format!("syclone {}", env!("CARGO_PKG_VERSION")),
            kind: DeviceKind::Cpu,
            compute_units: pool.threads(),
            max_group_size: MAX_GROUP_SIZE,
            local_memory: LOCAL_MEMORY,
            global_memory: memory,
            max_allocation: memory,
            f64: true,
            atomics_64: true,
            f32_denormals: true,
            f64_denormals: true,
            exact_f32_division: true,
            shared_allocations: true,
        };
        Arc::new(Host { info, target, pool }) as Arc<dyn Device>
    });
    Ok(vec![device])
}

/// The device. It is each of its contexts too, since they own nothing.
#[derive(Clone)]
struct Host {
    info: DeviceInfo,
    target: Target,
    pool: &'static Pool,
}

impl Device for Host {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour { in_process: true, cpu_lanes: Some(32), may_load_twice: false, ..Behaviour::GPU }
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>> {
        Ok(Arc::new(Self::clone(&self)))
    }
}

impl Context for Host {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        if allocation.bytes as u64 > self.info.max_allocation {
            return Err(block::exhausted(allocation.bytes));
        }
        Ok(Arc::new(HostMemory::allocate(allocation.bytes, allocation.align)?))
    }

    unsafe fn borrow_host(&self, start: *mut u8, bytes: usize) -> Option<Arc<dyn Memory>> {
        Some(Arc::new(HostMemory::borrow(start, bytes)))
    }

    unsafe fn adopt(&self, handle: usize, bytes: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(HostMemory::adopt(handle, bytes)))
    }

    fn build(&self, kernel: &Kernel, _: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(HostProgram::new(kernel, self.target)))
    }

    fn load(&self, _: ForeignCode<'_>, _: &dyn BinaryCache) -> Result<Arc<dyn ForeignModule>> {
        Err(Error::Unsupported("the `host` device runs neither SPIR-V nor PTX".into()))
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        Ok(Arc::new(HostStream::new(self.pool, profiling)))
    }
}
