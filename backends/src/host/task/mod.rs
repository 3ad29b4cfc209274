//! An operation as numbered units of work, which any threads can run in any order.

mod boxes;
mod transfer;

use std::ops::Range;

pub use boxes::Boxes;
use smallvec::SmallVec;
use transfer::Transfer;

use super::program::HostProgram;
use crate::{Error, Fault, Operation, Result};

/// Costs count statements of one item, or bytes. Up to this one, a task takes a few microseconds,
/// which is less than waking a thread does.
const SHORT: u64 = 1 << 17;
/// The least cost of a chunk. A cheaper one is not worth the lock that claims it.
const GRAIN: u64 = SHORT;
/// No chunk is less than this fraction of a thread's share. Finer ones would even out less than
/// claiming them costs, above all in a debug build.
const GRAINS_IN_SHARE: u64 = 64;

/// A launch's arguments, or a fill's pattern.
pub type Words = SmallVec<[u64; 32]>;

#[derive(Clone, Copy)]
pub struct Task {
    work: Work,
    pub units: u64,
    /// The fewest units to claim at once.
    pub grain: u64,
    pub is_short: bool,
}

// SAFETY: the caller of `enqueue` lends what the pointers name to whichever thread runs the task.
unsafe impl Send for Task {}
// SAFETY: a shared task can only be copied.
unsafe impl Sync for Task {}

#[derive(Clone, Copy)]
pub enum Work {
    Launch(Boxes),
    Transfer(Transfer),
}

impl Task {
    #[inline]
    pub fn new(work: Work, units: u64, cost: Option<u64>, threads: usize) -> Self {
        let is_short = cost.is_some_and(|cost| cost <= SHORT);
        let grains =
            cost.map_or(u64::MAX, |cost| cost / GRAIN).clamp(1, GRAINS_IN_SHARE * threads as u64);
        // It saves a short task the division.
        let grain = if is_short { units } else { units / grains }.max(1);
        Self { work, units, grain, is_short }
    }

    #[inline]
    pub fn of(operation: Operation<'_>, threads: usize, words: &mut Words) -> Result<Self> {
        let transfer = match operation {
            Operation::Launch(launch) => {
                return HostProgram::of(launch.program)?.task(&launch, threads, words);
            }
            Operation::Upload { from, to, shape } => Transfer::upload(from, to, shape)?,
            Operation::Download { from, to, shape } => Transfer::download(from, to, shape)?,
            Operation::Copy { from, to, shape } => Transfer::copy(from, to, shape)?,
            Operation::Fill { to, shape, pattern } => Transfer::fill(to, shape, pattern, words)?,
            Operation::Native(_) => {
                return Err(Error::Unsupported("the `host` device has no driver queue".into()));
            }
        };
        Ok(Self::new(Work::Transfer(transfer), transfer.units(), Some(transfer.cost()), threads))
    }

    /// Runs some units.
    ///
    /// # Safety
    /// `words` are those that [`of`](Self::of) gave, the promises of `enqueue` hold, and no other
    /// call has these units.
    pub unsafe fn run(&self, words: *const u64, units: Range<u64>) -> Result<(), Box<Fault>> {
        match &self.work {
            // SAFETY: the caller promises the same.
            Work::Launch(boxes) => unsafe { boxes.run(words, units) },
            Work::Transfer(transfer) => {
                // SAFETY: likewise.
                unsafe { transfer.run(words, units) };
                Ok(())
            }
        }
    }
}
