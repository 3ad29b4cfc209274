//! A strict stand-in for NVIDIA's `libcuda`, over a PTX interpreter. It is no GPU.
//!
//! Each function follows its description in `cuda.h`, and takes the least helpful reading.
//!
//! - Each stream is a thread. Its queue is finite, and blocks when it is full.
//! - The host cannot follow a device pointer, and fresh memory holds junk.
//! - A fault in a kernel is sticky: its context runs nothing more, host functions included.
//! - A launch reserves its threads' frames in device memory, and never gives them back.
//! - Misuse, such as a stale handle, a wrong current context or a call from a host function, ends
//!   the process with a message, so that no `Drop` can swallow it.
//!
//! `SYCLONE_TEST_CUDA` holds the `settings`, and `control` has functions for tests.

mod call;
mod context;
mod control;
mod counts;
mod device;
mod event;
mod graph;
mod launch;
mod memory;
mod module;
mod objects;
mod settings;
mod stream;
