//! Builds vector code for one block of items. It knows the block's width and the processor, and nothing of
//! the kernel, its control flow or which lanes are active.

mod arithmetic;
mod fold;
mod form;
mod scratch;
mod shuffle;

pub use arithmetic::mark_regular;
pub use fold::identity;
pub use form::{Form, Shape};
pub use scratch::{FIXED_SCRATCH, RESULT_SLOT, SLOT_BYTES};

use crate::vector::Builder;
use crate::{Target, Variant};

pub struct Simd {
    pub b: Builder,
    /// Fixed, except that a region with few busy items may narrow its own blocks.
    pub variant: Variant,
    pub target: Target,
}
