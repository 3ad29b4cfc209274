//! Dependencies from memory: which pending nodes a new access has to wait for.

use std::sync::Arc;

use smallvec::SmallVec;

use super::agenda::Agenda;
use super::command::{Access, Command, Mode};
use super::copies::{Copies, Fetch};
use super::node::NodeId;
use super::storage::State;
use super::uses::{Use, Uses};
use crate::pool::Residence;
use crate::region::{Extent, Region};

/// What is pending on one storage.
#[expect(clippy::large_enum_variant, reason = "each lives in a storage's allocation")]
pub(super) enum History {
    Buffer(BufferHistory),
    Usm(UsmHistory),
}

pub(super) struct BufferHistory {
    writers: Uses,
    readers: Uses,
    copies: Copies,
}

/// Commands are not ordered among themselves, only against the host.
#[derive(Default)]
pub(super) struct UsmHistory {
    commands: Peers,
    host_reads: Peers,
    host_write: Option<NodeId>,
}

/// Nodes that may run together, and that a later one must wait for. The list stays short.
#[derive(Default)]
struct Peers(SmallVec<[NodeId; 2]>);

impl Peers {
    const LONGEST: usize = 16;

    fn add(&mut self, agenda: &mut Agenda, id: NodeId) {
        if self.0.last() == Some(&id) {
            return;
        }
        self.0.retain(|&mut old| {
            agenda.pending(old).is_some_and(|old| !agenda.stream_orders(old, id))
        });
        if self.0.len() == Self::LONGEST {
            let join = agenda.join(self.0.drain(..));
            self.0.push(join);
        }
        self.0.push(id);
    }

    fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().copied()
    }
}

impl History {
    /// For a buffer whose contents are on the host, or are `zero` everywhere.
    pub fn of_buffer(shape: Extent, zero: bool) -> Self {
        let copies = Copies::on_host(shape, zero);
        Self::Buffer(BufferHistory { writers: Uses::ordered(), readers: Uses::unordered(), copies })
    }

    pub fn of_usm() -> Self {
        Self::Usm(UsmHistory::default())
    }

    /// Whether some region would have to be downloaded from `residence`.
    pub fn relies_on(&mut self, residence: Residence) -> bool {
        match self {
            Self::Buffer(history) => history.copies.relies_on(residence),
            Self::Usm(_) => false,
        }
    }

    fn record(&mut self, agenda: &mut Agenda, id: NodeId, access: &Access) {
        match self {
            Self::Buffer(_) if access.region.is_empty() => {}
            Self::Buffer(history) => history.record(agenda, id, access.region, access.mode),
            Self::Usm(history) => history.record(agenda, id, access),
        }
    }

    /// The commands and guards that a guard would have to wait for. Nothing is recorded.
    pub(super) fn conflicts_of_guard(&self, access: &Access) -> Vec<NodeId> {
        match self {
            Self::Buffer(BufferHistory { writers, readers, .. }) => {
                let mut uses = writers.overlapping(&access.region);
                if access.mode.writes() {
                    uses.extend(readers.overlapping(&access.region));
                }
                uses.iter().map(|old| old.node).collect()
            }
            Self::Usm(history) => history.conflicts(access).collect(),
        }
    }
}

impl UsmHistory {
    fn conflicts(&self, access: &Access) -> impl Iterator<Item = NodeId> {
        let (by_host, writes) = (access.is_by_host(), access.mode.writes());
        let commands = self.commands.nodes().filter(move |_| by_host);
        let reads = self.host_reads.nodes().filter(move |_| !by_host || writes);
        self.host_write.into_iter().chain(commands).chain(reads)
    }

    fn record(&mut self, agenda: &mut Agenda, id: NodeId, access: &Access) {
        match (access.is_by_host(), access.mode.writes()) {
            (false, _) => self.commands.add(agenda, id),
            (true, false) => self.host_reads.add(agenda, id),
            (true, true) => *self = Self { host_write: Some(id), ..Self::default() },
        }
    }
}

impl BufferHistory {
    fn record(&mut self, agenda: &mut Agenda, id: NodeId, region: Region, mode: Mode) {
        if mode.writes() {
            self.readers.prune(|old| region.contains(&old.region));
            self.writers.add(agenda, Use { region, node: id });
        } else {
            self.readers.prune(|old| {
                agenda.pending(old.node).is_none_or(|earlier| {
                    agenda.stream_orders(earlier, id) && region.contains(&old.region)
                })
            });
            self.readers.add(agenda, Use { region, node: id });
        }
    }
}

/// Whether it is quick to see that no two share a storage. Each storage is then locked only once.
fn are_few_and_apart(accesses: &[Access]) -> bool {
    let is_new = |(at, access): (usize, &Access)| {
        accesses[..at].iter().all(|earlier| !Arc::ptr_eq(&earlier.storage, &access.storage))
    };
    accesses.len() <= 8 && accesses.iter().enumerate().all(is_new)
}

impl Agenda {
    /// Gives the unopened node its dependencies, and brings the data that it needs.
    pub(super) fn track(&mut self, id: NodeId, command: &Command) {
        if command.footprint.is_some() || !self.races.is_empty() {
            self.races.admit(id, command);
        }
        let used = || command.accesses.iter().filter(|access| access.mode != Mode::Unused);
        if are_few_and_apart(&command.accesses) {
            return used().for_each(|access| {
                let state = &mut *access.storage.state();
                self.follow_conflicts(id, access, state, command);
                state.history.record(self, id, access);
            });
        }
        // An `overwrite` goes last: an accessor that overlaps it may still need the old contents.
        for overwrites in [false, true] {
            for access in used().filter(|access| (access.mode == Mode::Overwrite) == overwrites) {
                self.follow_conflicts(id, access, &mut access.storage.state(), command);
            }
        }
        // Accesses are recorded last. Otherwise a later access of this node could wait for a join
        // that includes the node itself.
        used().for_each(|access| access.storage.state().history.record(self, id, access));
    }

    fn follow_conflicts(
        &mut self,
        id: NodeId,
        access: &Access,
        state: &mut State,
        command: &Command,
    ) {
        let region = &access.region;
        match &mut state.history {
            History::Buffer(_) if region.is_empty() => {}
            History::Buffer(BufferHistory { writers, readers, copies }) => {
                let (stream, replicas) = (command.stream.as_ref(), &state.replicas[..]);
                copies.serve(&mut Fetch { agenda: self, id, access, stream, replicas, writers });
                writers.hold_back(self, id, region);
                if access.mode.writes() {
                    readers.hold_back(self, id, region);
                }
            }
            History::Usm(history) => history.conflicts(access).for_each(|old| self.depend(id, old)),
        }
    }
}
