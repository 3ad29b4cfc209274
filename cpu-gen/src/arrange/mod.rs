//! Finds and arranges what an item does with neighbouring bytes of memory, before it is vectorised.
//!
//! All of it compares addresses modulo 2^32, and so holds only where no memory is [huge](crate::HUGE).

mod clusters;
mod forward;
mod joint_stores;
mod own_loops;
mod rows;
mod sums;

pub use clusters::cluster_accesses;
pub use joint_stores::join_stores;
pub use own_loops::{OwnLoop, own_loops};
pub use rows::{row_walks, unroll_row_walks};
use syclone_ir::{Instruction, Op};

/// The bytes that a lane reads or writes at once, before registers are transposed.
pub const QUAD_BYTES: u32 = 16;

/// Whether an instruction only computes, branches, or loads or stores in the plain way.
fn is_plain(instruction: &Instruction) -> bool {
    match instruction {
        Instruction::Let(_, op) => !op.has_effect() && !matches!(op, Op::VolatileLoad(_)),
        other => {
            matches!(other, Instruction::Set(..) | Instruction::Store(..) | Instruction::If { .. })
        }
    }
}
