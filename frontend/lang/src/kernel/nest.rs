//! How many kernels a kernel holds. One that captures another twice doubles that number, and everything
//! that walks the captures takes as long, so it is limited before any of that.

/// The most kernels in one, each counted as often as it is captured.
pub(super) const MAX_KERNELS: u32 = 100_000;
/// The longest chain of captures, which a thread's stack has to hold.
pub(super) const MAX_DEPTH: u32 = 500;

/// The kernels in a capture, or in a list of them. Both numbers saturate.
#[derive(Clone, Copy)]
pub struct Nest {
    pub(super) kernels: u32,
    pub(super) depth: u32,
}

impl Nest {
    pub(super) const EMPTY: Self = Self { kernels: 0, depth: 0 };

    #[inline]
    pub(super) fn beside(self, other: Self) -> Self {
        let depth = if self.depth < other.depth { other.depth } else { self.depth };
        Self { kernels: self.kernels.saturating_add(other.kernels), depth }
    }

    /// With the kernel that captures these.
    #[inline]
    pub(super) fn enclosed(self) -> Self {
        Self { kernels: self.kernels.saturating_add(1), depth: self.depth.saturating_add(1) }
    }
}
