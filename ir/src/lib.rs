//! The intermediate representation of syclone's kernels, and its passes.
//!
//! A [`Kernel`] is the code of one work-item.
//!
//! - Helpers are inlined, but for large pure ones in a large kernel, which are [`Function`]s.
//! - Everything is a scalar. The front end takes structs, enums and tuples apart.
//! - Control flow is a tree of [`Statement`]s. A [`Value`] is defined once, and is visible in the
//!   rest of its block. What changes, or leaves a block, goes through a [`Var`].
//! - There are no pointers. An [`Address`] names a [`Memory`] and an index, so every access has a
//!   known base and address space.
//! - A run-time check is a statement, so no pass can lose it by dropping metadata.
//! - A collective belongs to a [`Team`], all of whose items must reach it. It has one order of operations
//!   on every device, and a pass emulates it where there is no instruction.
//! - A float operation is strict unless it names its own [`FloatMode`].
//! - Axis 0 is the fastest, as on devices. [`Axis`] reverses users' row-major order.
#![forbid(unsafe_code)]

mod bits;
mod builder;
pub mod debug;
mod eval;
mod floats;
mod format;
mod geometry;
pub mod gpu;
mod handle;
mod hash;
mod kernel;
mod op;
pub mod passes;
mod slice;
pub mod specialise;
mod statement;
mod sub_group;
pub mod summary;
pub mod symbol;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
mod types;
mod verify;
mod visit;
pub mod waits;

pub use eval::eval;
pub use floats::FloatMode;
pub use format::Format;
pub use geometry::{Axis, Geometry};
pub use handle::{Arena, FunctionId, Handle, Label, LocationId, MemoryId, Param, Site, Value, Var};
pub use kernel::{Function, Grid, Kernel, Memory, Space};
pub use op::{
    Address, AtomicOp, BinaryOp, Builtin, Comparison, Conversion, Elementary, Op, Ordering, UnaryOp,
};
pub use statement::{Block, Failure, Instruction, Ordered, Statement, WIDEST_ACCESS};
pub use sub_group::{SUB_GROUP_SIZE, Shuffle, SubGroupOp, Team};
pub use text::ParseError;
pub use types::{Constant, Type};
pub use verify::VerifyError;
pub use visit::{MemoryUse, walk, walk_mut};
