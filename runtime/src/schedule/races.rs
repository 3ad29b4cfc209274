//! Finds commands on `check` that nothing orders and that conflict on `Usm` memory.
//!
//! The agenda forgets a command as soon as it ends, but a race must be reported however the commands
//! happened to run. So each use of a `Usm` is remembered, with all that is ordered after it, until
//! the host has seen it end. The memory is bounded, so it can miss a race but never invents one.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Weak};

use super::command::{Access, Command, Mode};
use super::footprint::Footprint;
use super::node::NodeId;
use super::storage::Storage;
use super::stream::StreamId;
use crate::region::Region;

const MOST_USES: usize = 128;
const MOST_FOLLOWERS: usize = 1024;

#[derive(Default)]
pub(super) struct Races {
    uses: VecDeque<UsmUse>,
}

/// The footprint of a command that uses a `Usm`. The other fields cover that command and its
/// *followers*, which are the commands ordered after it.
struct UsmUse {
    footprint: Arc<Footprint>,
    nodes: HashSet<NodeId>,
    queues: Vec<(StreamId, InOrder)>,
    accesses: Vec<(Weak<Storage>, Region, Mode)>,
}

type InOrder = bool;

impl Drop for UsmUse {
    fn drop(&mut self) {
        self.footprint.mark_seen();
    }
}

impl UsmUse {
    fn precedes(&self, command: &Command) -> bool {
        let conflicts = |access: &Access| {
            self.accesses.iter().any(|(storage, region, mode)| {
                let orders = match access.storage.explicit() {
                    Some(_) => access.is_by_host(),
                    None => mode.writes() || access.mode.writes(),
                };
                orders
                    && storage.as_ptr() == Arc::as_ptr(&access.storage)
                    && region.overlaps(&access.region)
            })
        };
        command.after.iter().any(|event| self.nodes.contains(&event.node))
            || command
                .stream
                .as_ref()
                .is_some_and(|stream| self.queues.contains(&(stream.id, true)))
            || command.accesses.iter().any(conflicts)
    }

    fn add_follower(&mut self, id: NodeId, command: &Command) {
        self.nodes.insert(id);
        let queue = command.stream.as_ref().map(|stream| (stream.id, stream.options.in_order));
        self.queues.extend(queue.filter(|queue| !self.queues.contains(queue)));
        for Access { storage, region, mode, .. } in &command.accesses {
            let same = |old: &(Weak<_>, _, _)| {
                (old.0.as_ptr(), old.1, old.2) == (Arc::as_ptr(storage), *region, *mode)
            };
            if !self.accesses.iter().any(same) {
                self.accesses.push((Arc::downgrade(storage), *region, *mode));
            }
        }
    }
}

impl Races {
    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    /// Pairs the command with each remembered use that is not ordered before it. The footprints of a
    /// pair are compared once both have ended.
    pub fn admit(&mut self, id: NodeId, command: &Command) {
        for earlier in &mut self.uses {
            if earlier.precedes(command) {
                earlier.add_follower(id, command);
            } else if let Some(footprint) = &command.footprint {
                Footprint::make_rivals(&earlier.footprint, footprint);
            }
        }
        self.uses.retain(|earlier| earlier.nodes.len() < MOST_FOLLOWERS);
        if let Some(footprint) = command.footprint.clone() {
            let mut new =
                UsmUse { footprint, nodes: HashSet::new(), queues: vec![], accesses: vec![] };
            new.add_follower(id, command);
            self.uses.push_back(new);
            self.uses.drain(..self.uses.len().saturating_sub(MOST_USES));
        }
    }

    /// `later` is ordered after `earlier`, though it is no command.
    pub fn follow(&mut self, later: NodeId, earlier: NodeId) {
        let preceding = self.uses.iter_mut().filter(|it| it.nodes.contains(&earlier));
        preceding.for_each(|it| _ = it.nodes.insert(later));
    }

    /// Users' code has seen that all before `id` has ended, and may order anything after that.
    pub fn seen(&mut self, id: NodeId) {
        self.uses.retain(|earlier| !earlier.nodes.contains(&id));
    }

    pub fn seen_queue(&mut self, queue: StreamId) {
        self.uses.retain(|earlier| earlier.queues.iter().all(|&(stream, _)| stream != queue));
    }

    /// Forgets a dropped queue, whose id may be reused.
    pub fn forget_queue(&mut self, queue: StreamId) {
        self.uses.iter_mut().for_each(|it| it.queues.retain(|&(stream, _)| stream != queue));
    }
}
