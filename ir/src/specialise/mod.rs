//! Variants of a kernel that suit particular launches.

use crate::{Geometry, Kernel, passes};

/// What a [`Specialiser`] may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Whether to compute indices in 32 bits where they fit.
    pub narrow_indices: bool,
    /// Whether checks stay where they are not proved. Without them, a kernel that would have
    /// failed has undefined behaviour.
    pub checks: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { narrow_indices: true, checks: true }
    }
}

/// One of a [`Specialiser`]'s versions of its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant(u8);

impl Variant {
    /// The version that is right for every launch.
    pub const GENERAL: Self = Self(0);
    /// The most variants of one kernel.
    pub const LIMIT: usize = 8;

    /// A number below [`LIMIT`](Self::LIMIT).
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Chooses and makes the variants of one kernel.
#[derive(Debug)]
pub struct Specialiser {
    kernel: Kernel,
}

impl Specialiser {
    /// Takes a verified kernel.
    pub fn new(kernel: Kernel, _options: Options) -> Self {
        Self { kernel }
    }

    /// A variant that is right for this launch.
    pub fn select(&self, _geometry: &Geometry, _scalars: &[u64], _disjoint: u64) -> Variant {
        Variant::GENERAL
    }

    /// The code of a variant, ready for a back end.
    pub fn kernel(&self, _variant: Variant) -> Kernel {
        let mut kernel = self.kernel.clone();
        passes::converge(&mut kernel);
        kernel
    }
}
