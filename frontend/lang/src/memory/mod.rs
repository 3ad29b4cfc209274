//! Memory as a kernel sees it.

mod atomic;
mod element;
mod host_data;
mod index_impls;
pub(crate) mod lent;
pub mod mode;
mod owner;
mod slices;
mod view;

pub(crate) use atomic::Ordered;
pub use atomic::{AtomicCell, AtomicElement, fence};
pub use element::{Indexed, IndexedArray, IndexedArrayMut, Load, Narrow, Store};
pub use host_data::{Contiguous, ElementType, HostData, HostDataMut, Span};
pub use index_impls::{DeviceIndex, IndexedByImpl};
pub use lent::{Lend, Loans};
pub use owner::{Owner, Owners};
pub use slices::{Copies, NotMemory, Rows};
pub(crate) use view::Contents;
pub use view::{Accessor, Layout, Local, View};
