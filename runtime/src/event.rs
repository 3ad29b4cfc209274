//! Events: the end of a command, to wait for, await or depend on.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::schedule::{Completion, Scheduler};

/// Completes when its command has ended, well or badly. It is also a future, for any executor.
///
/// ```
/// # use syclone::prelude::*;
/// let event = Queue::new()?.parallel_for(4, kernel!(|i| assert!(i < 3)))?;
/// assert_eq!(event.wait().unwrap_err().kind(), syclone::ErrorKind::KernelPanic);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    pub(crate) completion: Arc<Completion>,
    /// Where its profile starts, if it stands for several commands.
    first: Option<Arc<Completion>>,
}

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
    pub(crate) fn new(completion: Arc<Completion>) -> Self {
        Self { completion, first: None }
    }

    /// `last`, with a profile that starts where `first`'s does. Both are events of one queue, and
    /// `last` comes after `first`.
    #[doc(hidden)]
    pub fn spanning(first: &Self, last: Self) -> Self {
        Self { first: Some(Arc::clone(first.first.as_ref().unwrap_or(&first.completion))), ..last }
    }

    /// Blocks until the command has ended.
    ///
    /// # Errors
    /// The command's failure, or one that spread to it. `Deadlock` if it waits for this thread.
    pub fn wait(&self) -> Result<()> {
        Scheduler::global()?.wait(&self.completion)?;
        self.result().unwrap_or(Ok(()))
    }

    /// Whether the command has ended, well or badly.
    pub fn is_complete(&self) -> bool {
        // In a forked child, a wait returns its error at once.
        let Ok(scheduler) = Scheduler::global() else { return true };
        if self.completion.outcome().is_none() {
            scheduler.refresh(&self.completion, None);
        }
        scheduler.reveal(&self.completion).is_some()
    }

    /// Waits for the command, and tells when it ran.
    ///
    /// # Errors
    /// As for [`wait`](Self::wait), and `InvalidArgument` unless its queue is profiling.
    pub fn profile(&self) -> Result<Profile> {
        self.wait()?;
        let timing =
            self.completion.outcome().and_then(|outcome| outcome.timing).ok_or_else(|| {
                Error::invalid(
                    "the event has no profile: make its queue with `Queue::builder().profiling()`",
                )
            })?;
        // A command with nothing to run has no times.
        let first = self.first.as_ref().and_then(|first| first.outcome()?.timing);
        let first = first.filter(|first| !first.end.is_zero()).unwrap_or(timing);
        Ok(Profile { start: first.start, end: timing.end.max(first.end) })
    }

    /// An event that completes once the command's arguments have been dropped. It never fails.
    pub fn released(&self) -> Self {
        if self.completion.is_of_recorded() {
            return self.clone();
        }
        Scheduler::global()
            .map_or_else(|_| self.clone(), |it| Self::new(it.released(&self.completion)))
    }

    fn result(&self) -> Option<Result<()>> {
        let failure = Scheduler::global().ok()?.reveal(&self.completion)?.failure.as_ref();
        Some(failure.map_or(Ok(()), |failure| Err(failure.observe())))
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        let scheduler = Scheduler::global()?;
        if self.completion.outcome().is_none() {
            scheduler.refresh(&self.completion, Some(context.waker().clone()));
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
        let state = match self.completion.outcome() {
            None => "pending",
            Some(outcome) if outcome.failure.is_some() => "failed",
            Some(_) => "complete",
        };
        f.debug_tuple("Event").field(&format_args!("{state}")).finish()
    }
}
