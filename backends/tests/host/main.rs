//! What the `host` device promises beyond the contract of all back ends.

#[cfg(target_os = "linux")]
mod debugger;
mod launches;
mod rig;
mod threads;
