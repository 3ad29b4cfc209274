//! Queues, buffers and scheduling for syclone. Use it through the `syclone` crate.
//!
//! This crate does all the validating, and the back ends do none. A module imports only from those
//! below it:
//!
//! | Module | Job |
//! |---|---|
//! | `interop`, `transfer`, `lending` | Foreign code and native handles; copies; kernels over borrowed data |
//! | `graph` | Fuses recorded commands, and submits them as one |
//! | `handler` | Runs a command group, and submits its command |
//! | `launch` | Builds a kernel for its range and arguments |
//! | `memory` | `Buffer`, `Usm` and guards |
//! | `queue`, `event` | `Queue` and `Event` |
//! | `recorder` | Holds the commands of a queue that is recording |
//! | `context` | Owns a device's compiled code and memory |
//! | `schedule` | Orders commands, moves their data, and puts them on the back ends' streams |
//! | `pool`, `profiler` | Reuses device memory; `SYCLONE_PROFILE` and `SYCLONE_TRACE` |
//! | `device` | Finds and selects devices |
//! | `region`, `failure`, `settings` | Boxes of elements; errors after `submit`; environment variables |
//! | `error` | `Error` |

mod context;
mod device;
mod error;
mod event;
mod failure;
mod graph;
mod handler;
pub mod interop;
mod launch;
mod lending;
mod memory;
mod pool;
mod profiler;
mod queue;
mod recorder;
mod region;
mod schedule;
mod settings;
mod transfer;

pub use context::{CacheStats, Context};
pub use device::Device;
pub use error::{DriverStatus, Error, ErrorKind, SourceLocation};
pub use event::{Event, Profile};
pub use graph::Graph;
pub use handler::{Destination, Handler, HostArgs, HostOwned, Operand, Source};
pub use lending::{Scope, scope};
pub use memory::{Buffer, HostGuard, HostView, Ranges, Usm};
pub use queue::{Queue, QueueBuilder};
pub use syclone_backends::{Backend, DeviceInfo, DeviceKind, NativeHandles};
pub use transfer::Download;

/// What the `syclone` command needs. It changes without notice.
#[doc(hidden)]
pub mod tool {
    pub use crate::context::disk_cache::{DiskCache, Entry};
    pub use crate::device::Survey;

    /// The device of `Queue::new`, without opening it.
    pub fn default_device() -> Result<crate::Device, crate::Error> {
        crate::Device::preferred()
    }
}
