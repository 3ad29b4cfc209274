//! The device contract of syclone, and its back ends.
//!
//! The contract is thin and unsafe: a back end validates nothing and schedules nothing. The runtime
//! checks arguments, orders commands and keeps memory alive.
//!
//! - A [`Device`] opens [`Context`]s, which own [`Memory`], [`Program`]s and [`Stream`]s.
//! - A stream runs [`Operation`]s in order and counts them, so an event is a number, a [`Ticket`].
//! - No back end calls back into the runtime, but for memory and at exit. The runtime asks how far a stream has come.
//! - Drivers load at run time. A missing or broken one is an [`Error`], never a panic or a message.
//! - Every driver result is checked. A failed operation gives a [`Report`], and the stream goes on.

mod console;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod ending;
mod error;
#[cfg(feature = "driver")]
mod gpu;
mod host;
#[cfg(feature = "level-zero")]
mod level_zero;
pub mod logging;
mod memory;
#[cfg(feature = "opencl")]
mod opencl;
mod program;
#[cfg(any(feature = "level-zero", feature = "opencl", feature = "vulkan"))]
mod spirv;
mod stream;
pub mod system;
#[cfg(feature = "vulkan")]
mod vulkan;

pub use console::print_for_kernel;
pub use device::{Backend, Behaviour, Context, Device, DeviceInfo, DeviceKind, NativeHandles};
pub use ending::{AT_ENDING, Ending};
pub use error::{Error, Result};
pub use host::{HostBlock, HostMemory, reserve};
pub use memory::{Allocation, Memory, MemoryKind, Place, Rows};
pub use program::{BinaryCache, ForeignCode, ForeignModule, KeptCache, NoCache, Program};
pub use stream::{
    Argument, Fault, Finding, Launch, Operation, Recorder, Recording, Report, Stream, Ticket,
    Timing,
};
pub use system::{is_forked_child, watch_for_fork};
