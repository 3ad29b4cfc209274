//! Memory as a kernel sees it.

mod atomic;
mod element;
pub mod mode;
mod view;

pub use atomic::AtomicElement;
pub use element::{Load, Store};
pub use view::{Accessor, Layout, Local, View};
