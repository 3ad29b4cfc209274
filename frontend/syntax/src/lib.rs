//! The syntax tree that syclone's macros hand to its compiler.
//!
//! A macro sees syntax and no types. It encodes the tree as one byte string, which costs rustc far
//! less than an expression would, and refers to *facts* by number for whatever only rustc knows:
//! types, constants and callees. The expansion computes the facts, in order.
#![forbid(unsafe_code)]

pub mod builtins;
mod tree;
mod wire;

pub use tree::*;
