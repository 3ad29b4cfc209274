//! Submission: a queue runs a command group, and hands its command to the scheduler.

use std::sync::Arc;

use syclone_lang::{Kernel, Launch};

use super::{Handler, Lack};
use crate::error::Result;
use crate::event::Event;
use crate::queue::Queue;
use crate::recorder::{Recorder, unrepeatable};
use crate::schedule::Scheduler;

impl Queue {
    /// Runs `group` once, and submits the command that it describes. This may compile a kernel.
    ///
    /// If far too much is queued on the device, it waits for some of that work, so that a loop's memory
    /// stays flat. It never waits for a host task, a guard, or a command behind one.
    ///
    /// # Errors
    /// Whatever is known to be wrong with the group. Nothing has then been submitted.
    pub fn submit(&self, group: impl for<'g> FnOnce(&Handler<'g>)) -> Result<Event> {
        let handler = Handler::new();
        group(&handler);
        self.admit(&handler)
    }

    /// As [`submit`](Self::submit), for a closure that can fail.
    ///
    /// # Errors
    /// The closure's, or those of `submit`. Nothing has then been submitted.
    pub fn try_submit(
        &self,
        group: impl for<'g> FnOnce(&Handler<'g>) -> Result<()>,
    ) -> Result<Event> {
        let handler = Handler::new();
        group(&handler)?;
        self.admit(&handler)
    }

    fn admit(&self, handler: &Handler<'_>) -> Result<Event> {
        let scheduler = Scheduler::global()?;
        if let Some(recorder) = self.recorder() {
            return self.add_to(recorder, handler);
        }
        let mut command = handler.finish(self)?;
        command.stream = Some(Arc::clone(self.stream()));
        scheduler.submit(command).map(Event::new)
    }

    #[cold]
    fn add_to(&self, recorder: &Recorder, handler: &Handler<'_>) -> Result<Event> {
        let (command, lack) = handler.prepare(self)?;
        let unbuilt = match lack {
            Lack::Nothing => None,
            Lack::Build(invocation) => Some(*invocation),
            Lack::Work(_) => return Err(unrepeatable("a native command")),
        };
        recorder.add(command, unbuilt).map(Event::new)
    }

    /// Submits a group with only [`Handler::parallel_for`].
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn parallel_for<R: Launch>(
        &self,
        range: R,
        kernel: Kernel<'static, R::Item>,
    ) -> Result<Event> {
        self.submit(|cgh| cgh.parallel_for(range, kernel))
    }

    /// Submits a group with only [`Handler::single_task`].
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub fn single_task(&self, kernel: Kernel<'static, ()>) -> Result<Event> {
        self.submit(|cgh| cgh.single_task(kernel))
    }
}
