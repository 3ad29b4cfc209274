//! The sizes, and the two ways of timing. `../baselines/bench.h` does the same.

use std::time::{Duration, Instant};

use syclone::{Error, Event, Queue};

use crate::Result;
use crate::digest::Digest;

/// A GPU that has idled takes a while to raise its clocks.
const WARM_UP: Duration = Duration::from_millis(300);
const SAMPLES: usize = 15;

/// The median time, and what the workload left.
pub type Measured = (Duration, Digest);

pub struct Bench {
    /// It is profiling.
    pub queue: Queue,
    /// For what the host's clock times, since profiling adds to the cost of a launch.
    pub plain_queue: Queue,
    /// The side of a square of [`items`](Self::items).
    pub side: usize,
    is_small: bool,
}

impl Bench {
    pub fn new(is_small: bool) -> Result<Self> {
        let (queue, plain_queue) = (Queue::builder().profiling().build()?, Queue::new()?);
        Ok(Self { queue, plain_queue, side: if is_small { 64 } else { 8192 }, is_small })
    }

    /// An array of this many words is five times an H100's cache.
    pub fn items(&self) -> usize {
        self.side * self.side
    }

    /// Compiles the workload, and then keeps the device busy with it. It gives the samples to take.
    fn warm_up(&self, mut run: impl FnMut() -> Result<()>) -> Result<usize> {
        run()?;
        if self.is_small {
            return Ok(1);
        }
        let start = Instant::now();
        while start.elapsed() < WARM_UP {
            run()?;
        }
        Ok(SAMPLES)
    }

    /// The device's time for the command whose event `submit` gives. All samples are submitted
    /// before any is read, so the device does not wait for the host within one.
    pub fn by_events(&self, submit: impl Fn(&Queue) -> Result<Event, Error>) -> Result<Duration> {
        let samples = self.warm_up(|| Ok(submit(&self.queue)?.wait()?))?;
        let events = (0..samples).map(|_| submit(&self.queue)).collect::<Result<Vec<_>, _>>()?;
        median(events.iter().map(|event| Ok(event.profile()?.duration())))
    }

    /// The host's time for `run`, which waits for its own work, as does `prepare` before it.
    pub fn by_clock(
        &self,
        prepare: impl Fn(&Queue) -> Result<(), Error>,
        run: impl Fn(&Queue) -> Result<()>,
    ) -> Result<Duration> {
        let sample = || {
            prepare(&self.plain_queue)?;
            let start = Instant::now();
            run(&self.plain_queue).map(|()| start.elapsed())
        };
        let samples = self.warm_up(|| sample().map(drop))?;
        median((0..samples).map(|_| sample()))
    }
}

fn median(samples: impl Iterator<Item = Result<Duration>>) -> Result<Duration> {
    let mut times = samples.collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}
