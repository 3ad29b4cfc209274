//! Transformations of a verified kernel. Each keeps its meaning and its launch interface.

mod converge;
mod uniformity;

pub use converge::converge;
pub(crate) use converge::converge_failures;
pub use uniformity::Uniformity;
