//! All that differs between operating systems and processors, a file for each topic.
//!
//! The one exception is `host/announce.rs`, which speaks to gdb and perf and exists on Linux alone.

#[cfg(windows)]
mod access_lists;
mod code;
#[cfg(feature = "driver")]
mod exit;
mod files;
mod fork;
#[cfg(any(feature = "cuda", feature = "vulkan"))]
pub(crate) mod libraries;
mod machine;
mod racing;

pub(crate) use code::CodePages;
#[cfg(feature = "driver")]
pub(crate) use exit::{EXIT_GRACE, add_exit_handler};
pub(crate) use files::duplicate;
pub use files::{create_private_file, create_private_folder, require_private};
pub use fork::{is_forked_child, watch_for_fork};
#[cfg(feature = "opencl")]
pub(crate) use machine::thread_stack_bytes;
pub(crate) use machine::{advise_huge_pages, memory_bytes, processor};
pub(crate) use racing::copy_racing;
