//! Buffers, explicit allocations, and the host's access to them.

#[cfg(feature = "ndarray")]
mod array;
mod buffer;
mod guard;
mod lease;
mod usm;

pub use buffer::{Buffer, Ranges};
pub(crate) use buffer::{assume_downloaded, require_length};
pub(crate) use guard::Elements;
pub use guard::{HostGuard, HostView};
pub(crate) use lease::Lease;
pub use usm::Usm;
