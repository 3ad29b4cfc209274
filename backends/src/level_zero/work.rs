//! The events of one operation, and their times.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use syclone_level_zero_sys::*;

use super::event::Event;
use crate::gpu::Work;
use crate::{Result, Timing};

/// Turns a queue's timestamps, which wrap within minutes, into times since its first.
pub(super) struct Clock {
    ticks_per_second: u64,
    bits: u32,
    /// The first timestamp, and when its operation was appended.
    origin: OnceLock<(u64, Instant)>,
}

impl Clock {
    pub(super) fn new(ticks_per_second: u64, bits: u32) -> Self {
        Self { ticks_per_second, bits, origin: OnceLock::new() }
    }

    fn duration(&self, ticks: u128) -> Duration {
        Duration::from_nanos((ticks * 1_000_000_000 / u128::from(self.ticks_per_second)) as u64)
    }

    /// The time from one timestamp to a later one, less than a wrap away.
    fn between(&self, from: u64, to: u64) -> Duration {
        self.duration(u128::from(to.wrapping_sub(from)) % (1 << self.bits))
    }

    /// The time of a timestamp that was taken within half a wrap of `when`.
    fn time(&self, stamp: u64, when: Instant) -> Duration {
        let &(first, then) = self.origin.get_or_init(|| (stamp, when));
        let (period, time) = (1u128 << self.bits, self.between(first, stamp));
        let missing = when.saturating_duration_since(then).saturating_sub(time);
        let wraps = (missing.as_secs_f64() * self.ticks_per_second as f64 / period as f64).round();
        time + self.duration(wraps as u128 * period)
    }
}

pub(super) struct ZeWork {
    pub(super) events: SmallVec<[Arc<Event>; 1]>,
    /// The events of the other engine that its commands wait for, which must stay signalled.
    pub(super) awaited: SmallVec<[Arc<Event>; 1]>,
    /// On a profiling queue, its clock and when the operation was appended.
    pub(super) profile: Option<(Arc<Clock>, Instant)>,
}

impl Work for ZeWork {
    fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// An event has no status of its own, so the last one speaks for all.
    fn ended(&self) -> Option<Result<()>> {
        let Some(last) = self.events.last() else { return Some(Ok(())) };
        // After an error the commands may still be running, and their memory is released on our
        // word. If the wait fails too, the device is lost and runs nothing.
        Some(last.query()?.inspect_err(|_| drop(last.wait())))
    }

    fn wait(&self) {
        if let Some(Err(error)) = self.events.last().map(|last| last.wait()) {
            crate::note!(Warn, "polling instead of waiting: {error}");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn timing(&self) -> Result<Timing> {
        let (Some((clock, appended)), Some(first), Some(last)) =
            (&self.profile, self.events.first(), self.events.last())
        else {
            return Ok(Timing { start: Duration::ZERO, end: Duration::ZERO });
        };
        let stamps = |event: &Event| {
            let mut result = ze_kernel_timestamp_result_t::default();
            // SAFETY: the event is signalled, and its pool takes timestamps.
            unsafe { ze!(zeEventQueryKernelTimestamp(event.raw(), &mut result)) }
                .map(|()| result.global)
        };
        let (from, to) = (stamps(first)?.kernelStart, stamps(last)?.kernelEnd);
        let start = clock.time(from, *appended);
        Ok(Timing { start, end: start + clock.between(from, to) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_are_unwrapped_by_the_hosts_clock() {
        let (clock, start, seconds) = (Clock::new(1, 8), Instant::now(), Duration::from_secs);
        assert_eq!(clock.time(250, start), seconds(0));
        assert_eq!(clock.time(4, start + seconds(3)), seconds(10));
        assert_eq!(clock.time(4, start + seconds(530)), seconds(522));
        assert_eq!(clock.between(255, 1), seconds(2));
    }
}
