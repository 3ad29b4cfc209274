//! Real gdb, on kernels that OpenCL's CPU runtimes compiled.

mod debuggee;
#[path = "../support/mod.rs"]
mod support;
mod helpers;
mod sessions;
