//! A hold on a device's primary context, and the way into it.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::CUcontext;
use syclone_ir::Kernel;

use super::api::{Api, Failed, Handle};
use super::device::CudaDevice;
use super::foreign::PtxModule;
use super::memory::{CudaMemory, Pool};
use super::program::CudaProgram;
use super::queue::CudaQueue;
use super::stream::Mode;
use super::strided::StridedCopies;
use crate::gpu::exit::{self, InDriver};
use crate::gpu::{GpuStream, released};
use crate::{
    Allocation, BinaryCache, Context, Error, ForeignCode, ForeignModule, Memory, Program, Result,
    Stream,
};

/// Everything made in a context holds one of these, so the context goes last.
pub(super) struct Primary {
    pub device: Arc<CudaDevice>,
    pub handle: Handle<CUcontext>,
}

/// A context that is current on this thread.
pub(super) struct Current {
    pub api: &'static Api,
    _in_driver: InDriver,
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: it undoes the push, and so fails only if the driver has gone. An error must not
        // mask what the calls before made or started, and the next call will meet it too.
        let _ = unsafe { self.api.cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

impl Primary {
    /// Runs `calls` with this context current, and then restores the thread's own.
    pub fn enter<T>(&self, calls: impl FnOnce(&Api) -> Result<T, Failed>) -> Result<T> {
        let _current = self.make_current()?;
        Ok(calls(self.device.api)?)
    }

    #[inline(never)]
    pub fn make_current(&self) -> Result<Current> {
        let (api, _in_driver) = (self.device.api, InDriver::enter().ok_or_else(exit::exiting)?);
        // SAFETY: `self` retains the context.
        unsafe { api.cuCtxPushCurrent_v2(self.handle.0)? };
        Ok(Current { api, _in_driver })
    }

    /// Frees something. That fails after a sticky error, and the thing then goes with the context.
    pub fn release(&self, call: impl FnOnce(&Api) -> Result<(), Failed>) {
        released(self.enter(call));
    }
}

impl Drop for Primary {
    fn drop(&mut self) {
        let CudaDevice { api, handle, .. } = *self.device;
        // SAFETY: it pairs with the retain in `open`.
        let outcome = exit::call_driver(|| unsafe { api.cuDevicePrimaryCtxRelease_v2(handle) });
        released(outcome.and_then(|status| Ok(status?)));
    }
}

#[derive(Clone)]
pub(super) struct CudaContext {
    pub primary: Arc<Primary>,
    pub pool: Arc<Pool>,
    pub strided: Arc<StridedCopies>,
}

impl CudaContext {
    pub fn open(device: Arc<CudaDevice>) -> Result<Self> {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local, and the device is the driver's.
        exit::call_driver(|| unsafe {
            device.api.cuDevicePrimaryCtxRetain(&mut handle, device.handle)
        })??;
        exit::overtake_driver();
        let primary = Arc::new(Primary { device, handle: Handle(handle) });
        Ok(Self { pool: Arc::new(Pool::new(primary.clone())), strided: Arc::default(), primary })
    }
}

impl Context for CudaContext {
    fn allocate(&self, allocation: Allocation) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(self.pool.allocate(allocation)?))
    }

    unsafe fn adopt(&self, handle: usize, _: usize) -> Result<Arc<dyn Memory>> {
        Ok(Arc::new(CudaMemory::adopted(handle, self.pool.clone())))
    }

    fn set_reclaimer(&self, reclaim: Box<dyn Fn() + Send + Sync>) {
        self.pool.reclaimer.get_or_init(|| reclaim);
    }

    fn build(&self, kernel: &Kernel, cache: &dyn BinaryCache) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(CudaProgram::build(&self.primary, kernel, cache)?))
    }

    fn load(
        &self,
        code: ForeignCode<'_>,
        cache: &dyn BinaryCache,
    ) -> Result<Arc<dyn ForeignModule>> {
        match code {
            ForeignCode::Ptx(text) => Ok(Arc::new(PtxModule::load(&self.primary, text, cache)?)),
            ForeignCode::SpirV(_) => {
                Err(Error::Unsupported("a CUDA device runs PTX, not SPIR-V".into()))
            }
        }
    }

    fn stream(&self, profiling: bool) -> Result<Arc<dyn Stream>> {
        let mode = if profiling { Mode::Profiling } else { Mode::Plain };
        Ok(GpuStream::open(Box::new(CudaQueue::open(self, mode)?), profiling))
    }
}
