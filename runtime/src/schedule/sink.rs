//! Where an action's operations go: onto a stream, or into a recording.

use syclone_backends::{
    self as backends, Fault, Launch, Operation, Recorder, Recording, Ticket, note,
};

use super::stream::Stream;
use crate::error::{Error, Result};

/// Runs on the host after an operation, before its command's event completes. It can still fail that.
pub(crate) type Epilogue = Box<dyn FnOnce() -> Option<Fault> + Send>;

pub(crate) struct Sink<'a> {
    target: Target<'a>,
    pub(super) last: Option<Ticket>,
    pub(super) epilogues: Vec<(Ticket, Epilogue)>,
}

enum Target<'a> {
    Stream(&'a Stream),
    Rehearsal(&'a mut Rehearsal),
}

/// Takes operations that do not run. It counts them, and records them for as long as the back end can.
#[derive(Default)]
pub(super) struct Rehearsal {
    pub recorder: Option<Box<dyn Recorder>>,
    pub operations: u64,
    pub launches: usize,
}

/// A recording that cannot be made only costs speed.
pub(super) fn or_singly<T>(attempt: backends::Result<T>) -> Option<T> {
    attempt
        .inspect_err(|error| note!(Debug, "graph: its commands are enqueued singly: {error}"))
        .ok()
}

impl<'a> Sink<'a> {
    #[inline]
    pub(super) fn onto(stream: &'a Stream) -> Self {
        Self { target: Target::Stream(stream), last: None, epilogues: Vec::new() }
    }

    pub(super) fn rehearsing(rehearsal: &'a mut Rehearsal) -> Self {
        Self { target: Target::Rehearsal(rehearsal), last: None, epilogues: Vec::new() }
    }

    /// # Safety
    /// As for [`backends::Stream::enqueue`].
    pub unsafe fn push(&mut self, operation: Operation<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.push_named(operation, "") }.map_err(Error::from_backend)
    }

    /// `label` names it in profiles.
    ///
    /// # Safety
    /// As for [`push`](Self::push).
    #[inline]
    pub unsafe fn launch(&mut self, launch: Launch<'_>, label: &str) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.push_named(Operation::Launch(launch), label) }.map_err(Error::from_backend)
    }

    /// # Safety
    /// As for [`push`](Self::push).
    #[inline(always)]
    unsafe fn push_named(&mut self, operation: Operation<'_>, label: &str) -> backends::Result<()> {
        // SAFETY: the caller's promise. A graph's uploads are from vectors that it holds.
        self.last = Some(unsafe {
            match &mut self.target {
                Target::Stream(Stream { driver, track: None, .. }) => driver.enqueue(operation)?,
                Target::Stream(Stream { driver, track: Some(track), .. }) => {
                    track.enqueue(operation, label, |operation| driver.enqueue(operation))?
                }
                Target::Rehearsal(Rehearsal { recorder, operations, launches }) => {
                    *launches += usize::from(matches!(operation, Operation::Launch(_)));
                    recorder.take_if(|recorder| or_singly(recorder.add(operation)).is_none());
                    *operations += 1;
                    Ticket(*operations)
                }
            }
        });
        Ok(())
    }

    /// # Safety
    /// As for [`backends::Stream::replay`].
    pub(super) unsafe fn replay(&mut self, recording: &Recording) -> Result<()> {
        let Target::Stream(stream) = self.target else { unreachable!("graphs do not nest") };
        // SAFETY: the caller's promise.
        self.last = Some(unsafe { stream.driver.replay(recording) }.map_err(Error::from_backend)?);
        Ok(())
    }

    /// Runs `epilogue` after the operation that has just been pushed.
    pub fn then(&mut self, epilogue: Epilogue) {
        self.epilogues.push((self.last.expect("an epilogue follows an operation"), epilogue));
    }
}
