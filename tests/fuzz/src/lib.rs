//! Runs a kernel on every device, and compares what it did with what its native body does on `check`.
//!
//! `build.rs` writes the random kernels, and `batch.rs` runs them.

pub mod library;
mod rig;
mod sample;

pub use rig::{Case, Outcome, Rig};
