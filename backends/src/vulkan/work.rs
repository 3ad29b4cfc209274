//! The batches that hold one operation's commands, and what it keeps until they have ended.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::batches::Batch;
use super::staging::Piece;
use super::transfer::Delivery;
use crate::gpu::Work;
use crate::{Result, Timing};

/// Waking from the driver's wait takes about as long as a small operation, so that is polled for first.
const POLLING: Duration = Duration::from_micros(100);

/// Turns a queue's ticks into times since its first.
pub(super) struct Clock {
    nanoseconds_per_tick: f64,
    /// The bits of a timestamp that count.
    mask: u64,
    /// The last timestamp, and the ticks from the first to it.
    last: Mutex<Option<(u64, u64)>>,
}

impl Clock {
    pub(super) fn new(nanoseconds_per_tick: f64, bits: u32) -> Self {
        Self {
            nanoseconds_per_tick,
            mask: u64::MAX >> (64 - bits.clamp(1, 64)),
            last: Mutex::new(None),
        }
    }

    /// Timestamps come in order, less than a wrap apart. With Vulkan's least 36 bits that is about a minute.
    fn time(&self, stamp: u64) -> Duration {
        let mut last = self.last.lock();
        let (previous, before) = last.unwrap_or((stamp, 0));
        // A batch's first timestamp may be taken just before the last one's second.
        let is_early = previous.wrapping_sub(stamp) & self.mask < 1 << 20;
        let (_, ticks) = *last.insert(match is_early {
            true => (previous, before),
            false => (stamp, before + (stamp.wrapping_sub(previous) & self.mask)),
        });
        Duration::from_nanos((ticks as f64 * self.nanoseconds_per_tick) as u64)
    }
}

#[derive(Default)]
pub(super) struct VkWork {
    /// In order. There are several if one was submitted between two of its commands.
    pub(super) batches: SmallVec<[Arc<Batch>; 1]>,
    /// Whether it is worth a submission of its own.
    pub(super) is_slow: bool,
    /// What its commands read.
    pub(super) staged: Vec<Piece>,
    /// What its commands bring, and the host has still to copy to its place.
    pub(super) deliveries: Mutex<Vec<Delivery>>,
    pub(super) clock: Option<Arc<Clock>>,
}

impl Work for VkWork {
    fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    fn ended(&self) -> Option<Result<()>> {
        let outcome = self
            .batches
            .iter()
            .try_fold(Ok(()), |all: Result<()>, batch| Some(all.and(batch.ended()?)))?;
        if outcome.is_ok() {
            // SAFETY: the commands have ended, and the operation is not reported before this returns.
            self.deliveries.lock().drain(..).for_each(|delivery| unsafe { delivery.make() });
        }
        Some(outcome)
    }

    fn wait(&self) {
        self.batches
            .iter()
            .for_each(|batch| batch.wait(if self.is_slow { Duration::ZERO } else { POLLING }));
    }

    fn timing(&self) -> Result<Timing> {
        let (Some(clock), Some(first), Some(last)) =
            (&self.clock, self.batches.first(), self.batches.last())
        else {
            return Ok(Timing { start: Duration::ZERO, end: Duration::ZERO });
        };
        let [start, end] = if Arc::ptr_eq(first, last) {
            first.ticks()?
        } else {
            [first.ticks()?[0], last.ticks()?[1]]
        };
        Ok(Timing { start: clock.time(start), end: clock.time(end) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_pass_a_wrap_and_never_go_back() {
        let (clock, wrap) = (Clock::new(2.0, 36), 1 << 36);
        let times = [wrap - 10, wrap - 5, 7, 6, 9].map(|stamp| clock.time(stamp).as_nanos());
        assert_eq!(times, [0, 10, 34, 34, 38]);
    }
}
