//! The OpenCL, Level Zero and Vulkan back ends over drivers that fail, lack things or are absent.
//!
//! Loaders read their environment once, so each test does its work in a process of its own.
#![cfg(target_os = "linux")]

mod absent;
mod atomics;
mod exit;
mod faults;
mod intel_gpus;
mod large;
mod process;
#[allow(dead_code, reason = "the conformance suite uses the rest")]
#[path = "../conformance/rig.rs"]
mod rig;
mod vulkan;
