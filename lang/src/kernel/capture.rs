//! How a kernel takes hold of what it names.

use std::any::Any;
use std::sync::Arc;

/// The runtime's own state of a buffer or allocation, which keeps it alive.
pub type SharedHandle = Arc<dyn Any + Send + Sync>;

/// Memory that a kernel captures directly, without an accessor: a `Buffer` or a `Usm`.
///
/// # Safety
/// For a handle to `T` in `D` dimensions, `Element` is `T` and `Layout` is `Layout<D>`. The runtime
/// binds what [`share`](Self::share) returns to memory of that type and layout.
pub unsafe trait MemoryHandle {
    /// What it holds.
    type Element;
    /// A [`Layout`](crate::launch::Layout).
    type Layout;

    /// A clone of the handle, which comes back as [`MemorySource::Handle`](super::MemorySource),
    /// and its extents and pitches, which are the same on every device.
    fn share(&self) -> (SharedHandle, Self::Layout);
}
