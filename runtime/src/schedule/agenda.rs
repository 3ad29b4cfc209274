//! The commands that have not ended, and the order among them.
//!
//! This is a state machine behind one lock. It calls no driver and runs no user's code: it lists
//! what has to be done, and the threads of the parent module do it.

use std::sync::{Arc, OnceLock};
use std::task::Waker;

use slab::Slab;

use super::backlog::Backlog;
use super::command::{Command, Completion};
use super::garbage::Garbage;
use super::node::{Attention, Kind, Node, NodeId, Stage};
use super::races::Races;
use super::stream::Streams;
use super::sync::ThreadId;
use super::workers::Jobs;

#[derive(Default)]
pub(super) struct Agenda {
    pub nodes: Slab<Node>,
    /// The serial of the newest node.
    pub serials: u64,
    pub streams: Streams,
    pub jobs: Jobs,
    pub races: Races,
    pub backlog: Backlog,
    pub garbage: Garbage,
    pub is_exiting: bool,
    /// Ended commands, emptied for reuse. Each submit takes one, for its thread's next command.
    #[expect(clippy::vec_box, reason = "it is the boxes that are reused")]
    pub spares: Vec<Box<Command>>,
    /// Joins that are ready to end. A list, not recursion, as chains have any length.
    pub joins: Vec<NodeId>,
    /// Threads that hold a guard, run a host task or release a command, once for each.
    pub owners: Vec<ThreadId>,
    /// What each of those threads is blocked on.
    pub blocked: Vec<(ThreadId, NodeId)>,
    /// Threads asleep on the scheduler's `progress`, and whether they should look again.
    pub sleepers: usize,
    pub rouse: bool,
    /// To be woken once the lock is released.
    pub wakers: Vec<Waker>,
}

impl Agenda {
    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.index).filter(|node| node.serial == id.serial)
    }

    /// A node that is known to exist.
    #[inline]
    pub fn node(&mut self, id: NodeId) -> &mut Node {
        let node = &mut self.nodes[id.index];
        debug_assert_eq!(node.serial, id.serial);
        node
    }

    #[inline]
    pub fn pending(&self, id: NodeId) -> Option<&Node> {
        self.get(id).filter(|node| node.stage != Stage::Releasing)
    }

    #[inline]
    pub fn is_pending(&self, id: NodeId) -> bool {
        self.pending(id).is_some()
    }

    /// Every node that has not ended, in no order.
    pub fn all_pending(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        let pending = self.nodes.iter().filter(|(_, node)| node.stage != Stage::Releasing);
        pending.map(|(index, node)| (NodeId { serial: node.serial, index }, node))
    }

    /// A node that takes dependencies until it is [opened](Self::open).
    #[inline]
    pub fn insert(&mut self, kind: Kind, attention: Attention) -> NodeId {
        self.serials += 1;
        let index = self.nodes.insert(Node::new(self.serials, kind, attention));
        NodeId { serial: self.serials, index }
    }

    #[inline]
    pub fn completion(&mut self, id: NodeId) -> Arc<Completion> {
        let new = || Arc::new(Completion { node: id, outcome: OnceLock::new() });
        Arc::clone(self.node(id).completion.get_or_insert_with(new))
    }

    /// Whether `earlier` is already on the stream that `later` will go to, which orders them.
    pub fn stream_orders(&self, earlier: &Node, later: NodeId) -> bool {
        matches!(earlier.stage, Stage::Enqueued(_)) && earlier.kind == self.nodes[later.index].kind
    }

    /// Makes the unopened node `id` start after `on` has ended.
    #[inline]
    pub fn depend(&mut self, id: NodeId, on: NodeId) {
        let Some(earlier) = self.pending(on) else { return };
        if on == id || self.stream_orders(earlier, id) || earlier.successors.last() == Some(&id) {
            return;
        }
        let is_gated = earlier.gates > 0;
        self.node(on).successors.push(id);
        let node = self.node(id);
        node.unmet += 1;
        node.gates += usize::from(is_gated);
        node.predecessors.push(on);
        if node.attention == Attention::Background {
            self.watch(on);
        }
    }

    /// Gives the node its command. It then takes no more dependencies, and may start.
    #[inline]
    pub fn open(&mut self, id: NodeId, command: Option<Box<Command>>) {
        self.node(id).command = command;
        self.satisfy(id);
        self.end_joins();
    }

    /// A node that ends when all of `members` have.
    pub fn join(&mut self, members: impl IntoIterator<Item = NodeId>) -> NodeId {
        let join = self.insert(Kind::Join, Attention::Background);
        members.into_iter().for_each(|member| self.depend(join, member));
        self.open(join, None);
        join
    }

    /// Counts one of the node's dependencies as met. After the last, the node is ready.
    pub fn satisfy(&mut self, id: NodeId) {
        let node = self.node(id);
        node.unmet -= 1;
        if node.unmet > 0 {
            return;
        }
        node.predecessors.clear();
        if let Some(footprint) =
            node.command.as_ref().and_then(|command| command.footprint.as_ref())
        {
            footprint.start();
        }
        node.stage = if node.kind == Kind::Guard { Stage::Active } else { Stage::Ready };
        match node.kind {
            Kind::Stream(stream) => self.streams.push_ready(stream, id),
            Kind::Host => self.jobs.host_tasks.push(id),
            Kind::Guard => self.rouse = true,
            Kind::Join => self.joins.push(id),
        }
    }

    /// Has a worker wait on the node's stream, if it is on one, so that its end is seen at once.
    pub fn watch(&mut self, id: NodeId) {
        if let Some(&Node { kind: Kind::Stream(stream), stage: Stage::Enqueued(ticket), .. }) =
            self.get(id)
        {
            self.streams.watch(stream, ticket);
        }
    }

    /// Records that the node cannot end unless `thread` goes on, for the detection of deadlocks.
    pub fn own(&mut self, id: NodeId, thread: ThreadId) {
        self.node(id).owner = Some(thread);
        self.owners.push(thread);
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }
}
