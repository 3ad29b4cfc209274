//! Any OpenCL device that takes SPIR-V.
//!
//! Device memory is a `cl_mem`, so kernels take an offset beside each. Shared and host memory come
//! from `cl_intel_unified_shared_memory`. Every command has an event whose status is read: some
//! drivers report a kernel that never ran in no other way.

mod atomics;
mod context;
mod device;
mod driver;
mod memory;
mod program;
mod queue;
mod usm;
mod work;

pub(crate) use device::discover;
