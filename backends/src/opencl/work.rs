//! The events of one operation.

use std::ptr::null_mut;
use std::time::Duration;

use opencl_sys::{
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START, cl_event, cl_int,
};
use smallvec::SmallVec;

use super::driver::{Owned, check, created};
use crate::gpu::Work;
use crate::{Error, Result, Timing};

struct Command {
    event: Owned,
    call: &'static str,
}

impl Command {
    fn ended(&self) -> Option<Result<()>> {
        match cl_value!(cl_int, clGetEventInfo(self.event.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS))
        {
            Ok(1..) => None,
            Ok(0) => Some(Ok(())),
            Ok(status) => Some(check(self.call, status).map_err(|error| match error {
                Error::Driver { call, status } => {
                    Error::Driver { call, status: format!("its event ended with {status}") }
                }
                other => other,
            })),
            // The command may still be running, and its memory is released on our word.
            Err(error) => Some(self.wait().and(Err(error))),
        }
    }

    fn wait(&self) -> Result<()> {
        match cl_raw!(clWaitForEvents(1, &self.event.raw()))? {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Ok(()),
            status => check("clWaitForEvents", status),
        }
    }

    fn time(&self, which: u32) -> Result<Duration> {
        cl_value!(u64, clGetEventProfilingInfo(self.event.raw(), which)).map(Duration::from_nanos)
    }
}

#[derive(Default)]
pub(super) struct ClWork {
    commands: SmallVec<[Command; 1]>,
}

impl ClWork {
    /// Makes a call that enqueues a command and writes its event.
    pub(super) fn record(
        &mut self,
        call: &'static str,
        enqueue: impl FnOnce(*mut cl_event) -> Result<cl_int>,
    ) -> Result<()> {
        let mut event = null_mut();
        let status = enqueue(&raw mut event);
        self.keep(call, status, event)
    }

    fn keep(&mut self, call: &'static str, status: Result<cl_int>, event: cl_event) -> Result<()> {
        let event = Owned::new(created(call, event, status?)?, |raw| cl!(clReleaseEvent(raw)));
        self.commands.push(Command { event, call });
        Ok(())
    }
}

impl Work for ClWork {
    fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    fn ended(&self) -> Option<Result<()>> {
        // Backwards, so that work in progress costs one query, and the earliest error wins.
        self.commands
            .iter()
            .rev()
            .try_fold(Ok(()), |later, command| Some(command.ended()?.and(later)))
    }

    fn wait(&self) {
        if let Some(Err(error)) = self.commands.last().map(Command::wait) {
            crate::note!(Warn, "polling instead of waiting: {error}");
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn timing(&self) -> Result<Timing> {
        let time = |command: Option<&Command>, which| {
            command.map_or(Ok(Duration::ZERO), |c| c.time(which))
        };
        let start = time(self.commands.first(), CL_PROFILING_COMMAND_START)?;
        Ok(Timing { start, end: time(self.commands.last(), CL_PROFILING_COMMAND_END)?.max(start) })
    }
}
