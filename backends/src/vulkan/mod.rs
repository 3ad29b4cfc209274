//! Any GPU with Vulkan 1.2.
//!
//! Kernels reach memory by device addresses in push constants, so there are no descriptors. A stream
//! records commands in batches, with a barrier between each two, and counts the batches with a timeline
//! semaphore. The driver counts no references, so each object holds its device, which goes last.

mod abilities;
mod batches;
mod context;
mod device;
mod driver;
mod foreign;
mod logical;
mod memory;
mod pipelines;
mod program;
mod queue;
mod staging;
mod timeline;
mod transfer;
mod work;

pub(crate) use device::{discover, has_default_device};
