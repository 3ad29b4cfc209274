//! What the scheduler knows of a user's queue: its unfinished commands and its first failure.
//!
//! Each queue has one stream, whose id names the queue too. Host tasks belong to the queue, though
//! they never go on the stream.

use std::collections::VecDeque;

use super::agenda::Agenda;
use super::command::DropList;
use super::node::NodeId;
use super::stream::{Stream, StreamId};
use crate::failure::Failure;

#[derive(Default)]
pub(super) struct QueueState {
    /// In order of submission. Some may have ended.
    submitted: VecDeque<NodeId>,
    unfinished: usize,
    /// That of the earliest command that has failed since the last `Queue::wait`.
    first_failure: Option<(NodeId, Failure)>,
}

impl QueueState {
    #[inline]
    pub fn note_end(&mut self, id: NodeId, failure: Option<&Failure>, deferred: &mut DropList) {
        self.unfinished -= 1;
        if self.unfinished == 0 {
            self.submitted.clear();
            self.submitted.shrink_to(1 << 10);
        }
        if let Some(failure) = failure
            && self.first_failure.as_ref().is_none_or(|&(first, _)| id < first)
            && let Some(later) = self.first_failure.replace((id, failure.clone()))
        {
            deferred.push(Box::new(later));
        }
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        self.first_failure.take().map(|(_, failure)| failure)
    }

    pub fn newest(&self) -> Option<NodeId> {
        self.submitted.back().copied()
    }
}

impl Agenda {
    /// Makes the unopened node a command of the queue.
    #[inline]
    pub fn join_queue(&mut self, id: NodeId, queue: &Stream) {
        if queue.options.in_order
            && let Some(previous) = self.streams.queue(queue.id).newest()
        {
            self.depend(id, previous);
        }
        self.node(id).queue = Some(queue.id);
        let state = self.streams.queue(queue.id);
        state.submitted.push_back(id);
        state.unfinished += 1;
        // Ended commands are swept out once they are most of the list, at a constant cost for each.
        if state.submitted.len() > 64 + 2 * state.unfinished {
            let mut submitted = std::mem::take(&mut state.submitted);
            submitted.retain(|&id| self.is_pending(id));
            self.streams.queue(queue.id).submitted = submitted;
        }
    }

    /// The first command of the queue that has not ended.
    pub fn oldest(&mut self, queue: StreamId) -> Option<NodeId> {
        loop {
            let front = *self.streams.queue(queue).submitted.front()?;
            if self.is_pending(front) {
                return Some(front);
            }
            self.streams.queue(queue).submitted.pop_front();
        }
    }
}
