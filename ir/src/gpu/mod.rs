//! The lowering that the SPIR-V and PTX generators share, and its host side.
//!
//! [`lower`] leaves a kernel that a generator can translate statement by statement:
//!
//! - It has [`Grid::Groups`], and reads only the hardware's global id, local id, local range and
//!   group id. A launch can be split into [`Piece`]s, whose positions arrive as parameters.
//! - It has no check. A failing item records its failure in a slot of global memory, and leaves.
//! - Barriers and votes are under uniform control flow, whatever fails.
//! - It has no [`Space::Params`](crate::Space::Params), and its parameters fit the device.
//! - A load that can race with the launch's writes, and that decides an address, is volatile.

mod failure;
mod grid;
mod layout;
mod plan;
mod races;

pub use failure::{FAILURE_BYTES, decode_failure};
pub use layout::{Binding, Layout, Parameter, Source};
pub use plan::{Limits, Piece};

use crate::{Grid, Kernel, passes};

/// What the lowering needs to know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The most bytes that a kernel's parameters may take.
    pub max_parameter_bytes: usize,
    /// Whether pointers cannot be offset on the host, as OpenCL's `cl_mem` cannot.
    pub byte_offsets: bool,
}

/// A kernel for a generator, and how to launch it.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The code.
    pub kernel: Kernel,
    /// Its signature, and where each argument comes from.
    pub layout: Layout,
}

/// Lowers any verified kernel.
pub fn lower(kernel: &Kernel, target: &Target) -> Lowered {
    let mut kernel = kernel.clone();
    let mut inputs = layout::Inputs::of(&kernel);
    races::mark_volatile(&mut kernel);
    passes::converge(&mut kernel);
    failure::lower_checks(&mut kernel, &mut inputs);
    grid::lower_grid(&mut kernel, &mut inputs);
    if let Grid::Range { dimensions } = kernel.grid {
        kernel.grid = Grid::Groups { dimensions, size: None };
    }
    let layout = Layout::new(&mut kernel, inputs, target);
    Lowered { kernel, layout }
}
