//! What a Vulkan shader needs beyond [`lower`](super::lower). After [`shape`]:
//!
//! - A break leaves the innermost loop, and nothing else.
//! - All accesses to a local or private memory have [one type](element_types).
//! - Bits are counted in `I32`s alone, a high product has 32 or 64 bits, and no remainder is signed.

mod breaks;
mod integers;
mod spoil;
mod typed;

pub use breaks::break_one_level;
pub use integers::simplify_integers;
pub use spoil::spoil_estimates;
pub use typed::{element_types, pack_long_arrays, type_memories};

use super::Quirks;
use crate::Kernel;

/// Runs the passes that a shader needs, on a lowered kernel with no atomic sum of floats in
/// local memory.
pub fn shape(kernel: &mut Kernel, quirks: &Quirks) {
    kernel.each_body(&mut |body| {
        if quirks.is_slow_on_long_arrays {
            pack_long_arrays(body);
        }
        type_memories(body);
        simplify_integers(body);
        break_one_level(body);
    });
}
