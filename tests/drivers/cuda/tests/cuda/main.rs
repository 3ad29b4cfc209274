//! The CUDA back end where the conformance suite cannot reach: on a driver that is absent, small,
//! slow or failing. Each test runs in a process of its own, since a driver is loaded once.
#![cfg(target_os = "linux")]

mod absent;
mod contexts;
mod driver;
mod failures;
mod foreign;
mod limits;
mod rig;
mod rules;
