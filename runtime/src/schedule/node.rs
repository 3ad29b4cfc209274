//! A node of the agenda: a command, a guard or a join, from its admission until it is released.

use std::sync::Arc;
use std::task::Waker;

use smallvec::SmallVec;
use syclone_backends::Ticket;

use super::command::{Command, Completion, Work};
use super::stream::StreamId;
use super::sync::ThreadId;
use crate::failure::Failure;

/// Names a node. The id of a removed node matches no other, so stale ids need not be cleaned up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId {
    /// Rises with each node, and is never reused.
    pub(super) serial: u64,
    /// Its key in the agenda's slab, which a later node may reuse.
    pub(super) index: usize,
}

impl NodeId {
    /// That of no node, as serials start at one.
    pub(super) const NEVER: Self = Self { serial: 0, index: 0 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Operations on a stream.
    Stream(StreamId),
    Host,
    Guard,
    /// Ends as soon as its predecessors have.
    Join,
}

impl Kind {
    pub fn of(command: &Command) -> Self {
        match (&command.work, &command.stream) {
            (Work::Stream(_), Some(stream)) => Self::Stream(stream.id),
            (Work::Stream(_), None) => Self::Join,
            (Work::Host(_), _) => Self::Host,
            (Work::Guard, _) => Self::Guard,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Waiting for predecessors.
    Held,
    /// Listed for a thread to start, or being enqueued.
    Ready,
    /// It ends when its stream reaches this ticket.
    Enqueued(Ticket),
    /// A running host task, or a granted guard.
    Active,
    /// Ended, but its arguments are yet to be dropped.
    Releasing,
}

/// Which thread waits on the streams of a node's predecessors, to see them end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attention {
    /// A worker watches their streams.
    Background,
    /// A thread is blocked on the node and does so itself, which saves two wake-ups.
    Attended,
}

pub(super) struct Node {
    pub serial: u64,
    pub kind: Kind,
    pub stage: Stage,
    pub attention: Attention,
    /// Predecessors that still hold it back, plus one until it is opened.
    pub unmet: usize,
    /// Predecessors that wait for users' code, plus one if it does itself: a host task, a guard or a
    /// destructor. With none, the devices alone will end it.
    pub gates: usize,
    /// Whether the backlog wants it waited for, once it has no gates.
    pub is_overdue: bool,
    pub predecessors: SmallVec<[NodeId; 2]>,
    pub successors: SmallVec<[NodeId; 2]>,
    /// Absent for a join, and while a thread is enqueueing it.
    pub command: Option<Box<Command>>,
    pub completion: Option<Arc<Completion>>,
    /// The queue that it was submitted to. Transfers and guards have none.
    pub queue: Option<StreamId>,
    /// The thread that holds the guard, runs the host task or drops the arguments.
    pub owner: Option<ThreadId>,
    pub wakers: Vec<Waker>,
    /// The join that `Event::released` waits for.
    pub on_release: Option<NodeId>,
    /// Its own failure, while operations of it may still be running.
    pub failure: Option<Failure>,
}

impl Node {
    #[inline(always)]
    pub fn new(serial: u64, kind: Kind, attention: Attention) -> Self {
        Self {
            serial,
            kind,
            stage: Stage::Held,
            attention,
            unmet: 1,
            gates: usize::from(matches!(kind, Kind::Host | Kind::Guard)),
            is_overdue: false,
            predecessors: SmallVec::new(),
            successors: SmallVec::new(),
            command: None,
            completion: None,
            queue: None,
            owner: None,
            wakers: Vec::new(),
            on_release: None,
            failure: None,
        }
    }

    /// Takes the node's owner, if it has one, off the agenda's list of owners.
    #[inline]
    pub fn disown(&mut self, owners: &mut Vec<ThreadId>) {
        if let Some(thread) = self.owner.take()
            && let Some(at) = owners.iter().position(|&owner| owner == thread)
        {
            owners.swap_remove(at);
        }
    }
}
