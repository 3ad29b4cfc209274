//! Intel GPUs, through Level Zero.
//!
//! A stream is two immediate command lists, in which each command signals a recycled event. Handles
//! are not counted by the driver, so each object holds its parent, and drops it last.

#[macro_use]
mod driver;

mod context;
mod device;
mod event;
mod fill;
mod lists;
mod memory;
mod program;
mod queue;
mod work;

pub(crate) use device::discover;
