//! Tells command groups apart at run time.
//!
//! Lifetimes bind an accessor to its group, but a kernel holds it as `'static`, and a plain function
//! that the native body calls can keep that copy. So each use is checked against its owner too.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A thread draws this many numbers at once, so that submitting threads share no cache line.
const BATCH: u64 = 1 << 20;

/// A command group, or a kernel's capture of a handle. No two in a process are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(u64);

impl Owner {
    /// One that differs from all before it.
    #[inline]
    pub fn unique() -> Self {
        static DRAWN: AtomicU64 = AtomicU64::new(0);
        thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });

        NEXT.with(|next| {
            let number = match next.get() {
                spent if spent % BATCH == 0 => DRAWN.fetch_add(BATCH, Relaxed),
                number => number,
            };
            next.set(number + 1);
            Self(number)
        })
    }
}

/// The owners of the accessors, local memory and reducers that a kernel captured.
#[derive(Clone, Copy, Debug, Default)]
pub enum Owners {
    /// It captured none.
    #[default]
    None,
    /// All have this one.
    One(Owner),
    /// They differ, so no group can run the kernel.
    Several,
}

impl Owners {
    #[inline]
    pub(crate) fn add(&mut self, owner: Owner) {
        *self = if self.are_all(owner) { Self::One(owner) } else { Self::Several };
    }

    /// Whether nothing belongs to another than `owner`.
    #[inline]
    pub fn are_all(self, owner: Owner) -> bool {
        match self {
            Self::None => true,
            Self::One(only) => only.0 == owner.0,
            Self::Several => false,
        }
    }
}
