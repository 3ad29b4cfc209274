//! Transformations of a verified kernel. Each keeps its meaning and its launch interface.
//!
//! None looks at locations, so line tables change no instruction.

mod accumulate;
mod converge;
mod dead_code;
mod estimates;
mod formats;
mod inline;
mod lanes;
mod periodic;
mod promote;
mod shorten;
mod simplify;
mod strength;
mod structure;
mod sub_groups;
mod uniformity;
mod unroll;

pub use converge::converge;
pub(crate) use converge::converge_failures;
pub use estimates::settle_estimates;
pub use formats::expand_formats;
pub use periodic::{periods, split_periodic_loops};
pub use strength::fuse_totals;
pub(crate) use structure::break_counts;
pub use sub_groups::{Reductions, emulate_sub_groups, expand_sub_groups};
pub use uniformity::Uniformity;
pub use unroll::unroll_loops;

use crate::debug::DebugLevel;
use crate::visit::size;
use crate::{Arena, Function, FunctionId, Kernel};

/// Each round unrolls one level of loops, so this also bounds the nests that unroll.
const MAX_ROUNDS: usize = 6;

/// Optimises a kernel, unless it has full debug information.
///
/// Parameters and memories keep their numbers. A memory that is no argument and is no longer used
/// becomes private and empty.
pub fn optimise(kernel: &mut Kernel) {
    if may_optimise(kernel) {
        clean_up(kernel);
        if strength::reduce(kernel, false) {
            clean_up(kernel);
        }
    }
}

/// Optimises a function that calls some of `functions`. Passes on a kernel leave its functions as they
/// are, so that all variants share this work.
pub fn optimise_function(function: &mut Function, functions: &Arena<FunctionId, Function>) {
    inline::inline_small(function, functions);
    optimise(function);
}

/// [`optimise`], for a kernel that range analysis has finished with.
pub(crate) fn optimise_finally(kernel: &mut Kernel) {
    optimise(kernel);
    if may_optimise(kernel) && shorten::shorten(kernel) {
        clean_up(kernel);
    }
    if !kernel.functions.is_empty() {
        inline::remove_unused_functions(kernel);
    }
}

/// False if a debugger should find the kernel as it was written.
pub fn may_optimise(kernel: &Kernel) -> bool {
    kernel.debug.as_ref().is_none_or(|debug| debug.level != DebugLevel::Full)
}

/// The part of [`optimise`] that hides nothing from range analysis.
pub(crate) fn clean_up(kernel: &mut Kernel) {
    let functions = std::mem::take(&mut kernel.functions);
    inline::inline_small(kernel, &functions);
    kernel.functions = functions;
    let mut statements = size(&kernel.body);
    // Unrolling may add this much over all rounds, which keeps the time linear.
    let mut growth = 2 * statements + 4096;
    for _ in 0..MAX_ROUNDS {
        let before = (statements, growth);
        structure::flatten(kernel);
        simplify::simplify(kernel, &mut growth);
        dead_code::remove(kernel);
        let promoted = promote::promote(kernel) | accumulate::accumulate(kernel);
        statements = size(&kernel.body);
        if !promoted && (statements, growth) == before {
            break;
        }
    }
}
