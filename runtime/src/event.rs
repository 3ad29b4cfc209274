//! Events: the end of a command, to wait for, await or depend on.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::schedule::{Completion, Scheduler};

/// Completes when its command has ended, well or badly. It is also a future, for any executor.
#[derive(Clone)]
pub struct Event(pub(crate) Arc<Completion>);

/// When a command ran. Kernels and transfers of one queue count from one origin, on the device's
/// clock. Its host tasks count from when the queue was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// When it started.
    pub start: Duration,
    /// When it ended.
    pub end: Duration,
}

impl Profile {
    /// How long it ran.
    pub fn duration(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }
}

impl Event {
    /// Blocks until the command has ended.
    ///
    /// # Errors
    /// The command's failure, or one that spread to it. `Deadlock` if it waits for this thread.
    pub fn wait(&self) -> Result<()> {
        Scheduler::global().wait(&self.0)?;
        self.result().unwrap_or(Ok(()))
    }

    /// Whether the command has ended, well or badly.
    pub fn is_complete(&self) -> bool {
        if self.0.outcome().is_none() {
            Scheduler::global().refresh(&self.0, None);
        }
        Scheduler::global().reveal(&self.0).is_some()
    }

    /// Waits for the command, and tells when it ran.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), and `InvalidArgument` unless its queue is profiling.
    pub fn profile(&self) -> Result<Profile> {
        self.wait()?;
        let timing = self.0.outcome().and_then(|outcome| outcome.timing).ok_or_else(|| {
            Error::invalid(
                "the event has no profile: make its queue with `Queue::builder().profiling()`",
            )
        })?;
        Ok(Profile { start: timing.start, end: timing.end })
    }

    /// An event that completes once the command's arguments have been dropped. It never fails.
    pub fn released(&self) -> Self {
        Self(Scheduler::global().released(&self.0))
    }

    fn result(&self) -> Option<Result<()>> {
        let failure = Scheduler::global().reveal(&self.0)?.failure.as_ref();
        Some(failure.map_or(Ok(()), |failure| Err(failure.observe())))
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        if self.0.outcome().is_none() {
            Scheduler::global().refresh(&self.0, Some(context.waker().clone()));
        }
        self.result().map_or(Poll::Pending, Poll::Ready)
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Event;

    fn into_future(self) -> Event {
        self.clone()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = match self.0.outcome() {
            None => "pending",
            Some(outcome) if outcome.failure.is_some() => "failed",
            Some(_) => "complete",
        };
        f.debug_tuple("Event").field(&format_args!("{state}")).finish()
    }
}
