//! NVIDIA GPUs, through PTX and the driver API. Nothing of the toolkit is needed.
//!
//! - Every context of a device is its primary context, which CUDA's own libraries use too. It is
//!   current only during a call, so a thread's own context is left as it was.
//! - Each operation ends in an event. A sticky error makes every query fail, so everything that is
//!   pending ends with that error.
//! - Failure slots are pinned host memory, so a launch that succeeds pays for no transfer.

mod api;
mod context;
mod device;
mod foreign;
mod graph;
mod memory;
mod module;
mod program;
mod queue;
mod staging;
mod stream;
mod strided;
mod transfer;
mod work;

pub(crate) use device::discover;
