//! Memory as a kernel sees it.

mod atomic;
mod element;
mod host_data;
pub mod mode;
mod owner;
mod slices;
mod view;

pub(crate) use atomic::Ordered;
pub use atomic::{AtomicCell, AtomicElement, fence};
pub use element::{Indexed, IndexedArray, IndexedArrayMut, Load, Narrow, Store};
pub use host_data::{Contiguous, ElementType, HostData, HostDataMut, Span};
pub use owner::{Owner, Owners};
pub use slices::{Copies, NotMemory, Rows};
pub(crate) use view::Contents;
pub use view::{Accessor, Layout, Local, View};
