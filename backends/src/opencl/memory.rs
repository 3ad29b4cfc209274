//! Buffers, and unified shared memory.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null, null_mut, with_exposed_provenance_mut};
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;

use super::context::ClContext;
use super::driver::{Owned, check, created};
use crate::gpu::exit::call_driver;
use crate::gpu::released;
use crate::{Allocation, Error, Memory, MemoryKind, Result};

/// The longest of OpenCL's types, and so the most alignment that the extension promises.
const USM_ALIGNMENT: usize = 128;

/// The functions of `cl_intel_unified_shared_memory`. None is `None`.
pub(super) struct Usm {
    host_alloc: clHostMemAllocINTEL_t,
    shared_alloc: clSharedMemAllocINTEL_t,
    free: clMemFreeINTEL_t,
    pub(super) set_argument: clSetKernelArgMemPointerINTEL_t,
    pub(super) copy: clEnqueueMemcpyINTEL_t,
    pub(super) fill: clEnqueueMemFillINTEL_t,
    /// Whether kernels can use atomics on host memory.
    pub(super) host_atomics: bool,
}

/// Calls a function of [`Usm`], inside `unsafe`.
macro_rules! usm {
    ($context:expr, $field:ident($($argument:expr),* $(,)?)) => {
        match $context.device.usm.as_ref().and_then(|usm| usm.$field) {
            Some(function) => call_driver(|| function($($argument),*)),
            None => Err(Error::Unsupported(format!(
                "{} has no shared or host memory", $context.device.info.name
            ))),
        }
    };
}
pub(super) use usm;

impl Usm {
    /// The functions, if the device has both host and shared memory.
    pub(super) fn probe(platform: cl_platform_id, device: cl_device_id) -> Result<Option<Self>> {
        let host = cl_value!(u64, clGetDeviceInfo(device, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL))?;
        let query = CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL;
        let shared = cl_value!(u64, clGetDeviceInfo(device, query))?;
        if host & shared & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL == 0 {
            return Ok(None);
        }
        // SAFETY: each name is given the type that the extension declares for it.
        let functions = || unsafe {
            Some(Self {
                host_alloc: Some(extension(platform, c"clHostMemAllocINTEL")?),
                shared_alloc: Some(extension(platform, c"clSharedMemAllocINTEL")?),
                free: Some(extension(platform, c"clMemFreeINTEL")?),
                set_argument: Some(extension(platform, c"clSetKernelArgMemPointerINTEL")?),
                copy: Some(extension(platform, c"clEnqueueMemcpyINTEL")?),
                fill: Some(extension(platform, c"clEnqueueMemFillINTEL")?),
                host_atomics: host & CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL != 0,
            })
        };
        Ok(functions())
    }
}

/// # Safety
/// `F` is the type of the function with that name.
unsafe fn extension<F>(platform: cl_platform_id, name: &CStr) -> Option<F> {
    let address =
        cl_raw!(clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr())).ok()?;
    // SAFETY: the caller's contract.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

/// How the driver knows an allocation.
#[derive(Clone, Copy)]
pub(super) enum Handle {
    Buffer(cl_mem),
    Pointer(*mut u8),
}

enum Storage {
    Buffer(Owned),
    /// A pointer that is aligned as was asked, and the allocation that it lies in.
    Usm {
        start: NonNull<u8>,
        allocation: NonNull<c_void>,
    },
}

pub(super) struct ClMemory {
    storage: Storage,
    pub(super) bytes: usize,
    /// Unlike a handle, it is never given to a later allocation.
    pub(super) serial: u64,
    context: ClContext,
}

// SAFETY: the pointers name an allocation that belongs to no thread, and are never followed here.
unsafe impl Send for ClMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for ClMemory {}

impl ClMemory {
    fn new(context: &ClContext, storage: Storage, bytes: usize) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self {
            storage,
            bytes,
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            context: context.clone(),
        }
    }

    /// The back end's own view of one of its memories.
    pub(super) fn of(memory: &dyn Memory) -> &Self {
        (memory as &dyn Any).downcast_ref().expect("the memory belongs to the stream's context")
    }

    pub(super) fn allocate(
        context: &ClContext,
        Allocation { kind, bytes, align }: Allocation,
    ) -> Result<Self> {
        crate::gpu::check_allocation(bytes, &context.device.info)?;
        let storage = match kind {
            // Kernels need only their scalars aligned, and nobody else sees a buffer's address.
            MemoryKind::Device => Storage::Buffer(cl_create!(
                clReleaseMemObject,
                clCreateBuffer(context.raw(), CL_MEM_READ_WRITE, bytes, null_mut())
            )?),
            MemoryKind::Shared | MemoryKind::Host => {
                Self::allocate_usm(context, kind, bytes, align)?
            }
        };
        Ok(Self::new(context, storage, bytes))
    }

    fn allocate_usm(
        context: &ClContext,
        kind: MemoryKind,
        bytes: usize,
        align: usize,
    ) -> Result<Storage> {
        let padded = bytes + align.saturating_sub(USM_ALIGNMENT);
        let (raw, device, unit) = (context.raw(), context.device.id(), USM_ALIGNMENT as u32);
        let mut status = 0;
        // SAFETY: the context and its device are live, and the properties may be null.
        let (call, result) = unsafe {
            if kind == MemoryKind::Host {
                (
                    "clHostMemAllocINTEL",
                    usm!(context, host_alloc(raw, null(), padded, unit, &raw mut status)),
                )
            } else {
                (
                    "clSharedMemAllocINTEL",
                    usm!(context, shared_alloc(raw, device, null(), padded, unit, &raw mut status)),
                )
            }
        };
        // With valid arguments, only a lack of room is left, whichever status a driver picks.
        let allocation = created(call, result?, status)
            .map_err(|error| Error::OutOfMemory(error.to_string()))?;
        let start = allocation.cast::<u8>();
        // SAFETY: the padding covers the distance to the next aligned address.
        Ok(Storage::Usm { start: unsafe { start.add(start.align_offset(align)) }, allocation })
    }

    /// Takes a reference to a user's buffer.
    pub(super) fn adopt(context: &ClContext, handle: usize, bytes: usize) -> Result<Self> {
        let refuse = |why: String| Error::InvalidArgument(format!("the `cl_mem` {why}"));
        let raw = NonNull::new(with_exposed_provenance_mut(handle))
            .ok_or_else(|| refuse("is null".into()))?;
        if cl_value!(usize, clGetMemObjectInfo(raw.as_ptr(), CL_MEM_CONTEXT))?
            != context.raw().addr()
        {
            return Err(refuse("belongs to another context".into()));
        }
        let size = cl_value!(usize, clGetMemObjectInfo(raw.as_ptr(), CL_MEM_SIZE))?;
        if size < bytes {
            return Err(refuse(format!("has {size} bytes, and {bytes} are needed")));
        }
        cl!(clRetainMemObject(raw.as_ptr()))?;
        let buffer = Owned::new(raw, |raw| cl!(clReleaseMemObject(raw)));
        Ok(Self::new(context, Storage::Buffer(buffer), bytes))
    }

    pub(super) fn handle(&self) -> Handle {
        match &self.storage {
            Storage::Buffer(buffer) => Handle::Buffer(buffer.raw()),
            Storage::Usm { start, .. } => Handle::Pointer(start.as_ptr()),
        }
    }
}

impl Memory for ClMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        match self.storage {
            Storage::Buffer(_) => None,
            Storage::Usm { start, .. } => Some(start),
        }
    }

    fn native(&self) -> usize {
        match self.handle() {
            Handle::Buffer(buffer) => buffer.expose_provenance(),
            Handle::Pointer(start) => start.expose_provenance(),
        }
    }
}

impl Drop for ClMemory {
    fn drop(&mut self) {
        if let Storage::Usm { allocation, .. } = self.storage {
            // SAFETY: this context made the allocation, and the contract says that nothing uses it.
            let status =
                unsafe { usm!(self.context, free(self.context.raw(), allocation.as_ptr())) };
            released(status.and_then(|status| check("clMemFreeINTEL", status)));
        }
    }
}
