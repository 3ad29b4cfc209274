//! Real gdb on kernels, and the line tables that it reads.
#![cfg(target_os = "linux")]

mod check;
mod debuggee;
mod gdb;
mod helpers;
mod host;
mod line_tables;
mod opencl;
#[path = "../support/mod.rs"]
mod support;
