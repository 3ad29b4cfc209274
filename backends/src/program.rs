//! Compiled code.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use crate::Result;

/// One kernel, ready to launch from any thread on any stream of its context.
pub trait Program: Any + Send + Sync {
    /// The most work-items in a group of this kernel, which may be under the device's limit.
    fn max_group_size(&self) -> usize;

    /// The time that launches have spent compiling it since the last call, for the profile.
    fn take_build_time(&self) -> Duration {
        Duration::ZERO
    }
}

/// Code that syclone did not generate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ForeignCode<'a> {
    /// A SPIR-V module: compute shaders for Vulkan, and otherwise in the OpenCL flavour.
    SpirV(&'a [u8]),
    /// PTX text.
    Ptx(&'a str),
}

/// Compiled foreign code.
pub trait ForeignModule: Send + Sync {
    /// The names of its kernels.
    fn kernel_names(&self) -> Vec<String>;

    /// The kernel with one of those names.
    fn kernel(&self, name: &str) -> Result<Arc<dyn Program>>;
}

/// Keeps drivers' binaries between processes.
///
/// A key lists all that the binary depends on: the code, the options, the device and the driver.
pub trait BinaryCache {
    /// The binary last stored under `key`, if it is intact. The driver may still refuse it.
    fn load(&self, key: &[&[u8]]) -> Option<Vec<u8>>;

    /// Stores the result of `binary`, which is called only if the cache is on.
    fn store(&self, key: &[&[u8]], binary: &mut dyn FnMut() -> Option<Vec<u8>>);

    /// The same cache, for a program that compiles when it is launched.
    fn keep(&self) -> KeptCache {
        Box::new(NoCache)
    }
}

/// A cache that outlives the call that it was given to.
pub type KeptCache = Box<dyn BinaryCache + Send + Sync>;

/// The cache that keeps nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoCache;

impl BinaryCache for NoCache {
    fn load(&self, _: &[&[u8]]) -> Option<Vec<u8>> {
        None
    }

    fn store(&self, _: &[&[u8]], _: &mut dyn FnMut() -> Option<Vec<u8>>) {}
}
