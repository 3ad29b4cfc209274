//! A Level Zero driver for tests. The real loader takes it through `ZE_ENABLE_ALT_DRIVERS`, and it
//! runs kernels on an OpenCL CPU runtime. It is not hardware, and its speed means nothing.
//!
//! Each command list has a thread, so commands run after the call that appended them. Where a real
//! driver would check nothing and misbehave, this one names the broken rule and aborts.
//!
//! `SYCLONE_TEST_ZE_PROFILE` picks the device: see [`profile`].
#![cfg(target_os = "linux")]
#![allow(non_snake_case)]

mod atomics;
mod compute;
mod device;
mod event;
mod faults;
mod list;
mod memory;
mod migration;
mod module;
mod object;
pub mod profile;
mod tables;
