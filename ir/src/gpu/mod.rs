//! The lowering that the SPIR-V and PTX generators share, and its host side.
//!
//! [`lower`] leaves a kernel that a generator can translate statement by statement:
//!
//! - It has [`Grid::Groups`], and reads only the hardware's global id, local id, local range and
//!   group id. A launch can be split into [`Piece`]s, whose positions arrive as parameters.
//! - It has no check. A failing item records its failure in a slot of global memory, and leaves.
//! - Each collective is under control flow that is uniform over its team, whatever fails.
//! - Its sub-groups only vote, shuffle 32 bits, and make the reductions that the device has.
//! - It has no [`Space::Params`](crate::Space::Params), and its parameters fit the device.
//! - A load that can race with the launch's writes, and that decides an address, is volatile.
//! - If it takes locks, the items of a warp do so one at a time.
//! - It does without the [`Features`] that the device lacks, and avoids its [`Quirks`].

mod atomics;
mod exchanges;
mod failure;
mod grid;
mod latency;
mod layout;
mod plan;
mod races;
mod seq_cst;
pub mod shader;
mod target;
mod turns;
mod votes;
mod wide;
mod workarounds;

pub use atomics::{FloatAdds, Orderings};
pub use exchanges::expand_float_adds;
pub use failure::{FAILURE_BYTES, decode_failure};
pub use layout::{Binding, Layout, Parameter, Source};
pub use plan::{Limits, Piece, Pieces};
pub use target::{Features, Floats, Quirks, SubGroups, Target};
pub use workarounds::nesting;

use crate::{Grid, Instruction, Kernel, MemoryId, SUB_GROUP_SIZE, passes};

/// A kernel for a generator, and how to launch it.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The code.
    pub kernel: Kernel,
    /// Its signature, and where each argument comes from.
    pub layout: Layout,
    /// A local memory that is no parameter, and that the generator declares.
    pub scratch: Option<Scratch>,
    /// The sub-group size that the kernel should ask for: the IR's, or [`Features::paired_lanes`].
    pub sub_group_size: Option<u32>,
}

/// Local memory for emulated votes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scratch {
    /// The kernel's name for it.
    pub memory: MemoryId,
    /// Its size.
    pub bytes: u32,
}

/// Lowers any verified kernel.
pub fn lower(kernel: &Kernel, Target { features, quirks }: &Target) -> Lowered {
    let mut kernel = kernel.clone();
    let mut inputs = layout::Inputs::of(&kernel);
    passes::fuse_totals(&mut kernel);
    passes::settle_estimates(&mut kernel, features.estimates);
    passes::expand_formats(&mut kernel, features.formats);
    races::mark_volatile(&mut kernel);
    passes::split_periodic_loops(&mut kernel, &|_| true);
    if kernel.takes_locks {
        turns::take_turns(&mut kernel, features.lanes_in_step.into());
    }
    passes::converge(&mut kernel);
    if features.sub_groups.suit(kernel.grid) {
        passes::expand_sub_groups(&mut kernel, features.reductions, features.shuffles_f64);
    } else {
        passes::emulate_sub_groups(&mut kernel);
    }
    failure::lower_checks(&mut kernel, &mut inputs, features.claims_apart);
    if features.builds_seq_cst {
        seq_cst::build_from_updates(&mut kernel, &mut inputs, features.claims_apart);
    }
    grid::lower_grid(&mut kernel, &mut inputs);
    let mut sub_group_size =
        kernel.contains(Instruction::joins_sub_group).then_some(SUB_GROUP_SIZE);
    if let Grid::Range { dimensions } = kernel.grid {
        kernel.grid = Grid::Groups { dimensions, size: None };
        // The size of a range's groups is ours to choose, and suits any sub-group.
        sub_group_size = features.paired_lanes.filter(|_| latency::is_bound_by_latency(&kernel));
    }
    workarounds::apply(&mut kernel, &mut inputs, quirks);
    let scratch =
        if features.group_votes { None } else { votes::emulate(&mut kernel, &mut inputs) };
    let layout = Layout::new(&mut kernel, inputs, features);
    if features.wide_accesses && passes::may_optimise(&kernel) {
        wide::merge_accesses(&mut kernel);
    }
    Lowered { kernel, layout, scratch, sub_group_size }
}
