//! Dependencies from memory: who last touched each region, and where its current contents are.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::command::{Access, Command, Mode, Work};
use super::graph::{Attention, Graph, Kind, NodeId};
use super::lane::Lane;
use crate::action::{Action, Transfer};
use crate::context::Block;
use crate::memory::{Extent, Location, Region, RegionMap, Replica, Storage};

/// What is pending on one storage.
pub(crate) enum History {
    Buffer(RegionMap<BoxState>),
    /// Commands are not ordered among themselves, only against the host.
    Usm {
        commands: Peers,
        host_reads: Peers,
        host_write: Option<NodeId>,
    },
}

/// The state of a box of a buffer's elements.
#[derive(Clone, PartialEq)]
pub(crate) struct BoxState {
    /// Where the contents are, or will be once that node has ended. Never empty.
    copies: SmallVec<[(Location, Option<NodeId>); 2]>,
    /// Those since the last write.
    readers: Peers,
    /// Nothing has been written since `Buffer::zeros`.
    zero: bool,
}

/// Nodes that may run together, and that a later one must wait for. The list stays short.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Peers(SmallVec<[NodeId; 2]>);

impl Peers {
    const LONGEST: usize = 16;

    fn add(&mut self, graph: &mut Graph, id: NodeId) {
        if self.0.last() == Some(&id) {
            return;
        }
        self.0
            .retain(|&mut old| graph.pending(old).is_some_and(|old| !graph.stream_orders(old, id)));
        if self.0.len() == Self::LONGEST {
            let join = graph.insert(Kind::Join, Attention::Background);
            self.0.drain(..).for_each(|member| graph.depend(join, member));
            graph.open(join, None);
            self.0.push(join);
        }
        self.0.push(id);
    }

    fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().copied()
    }
}

impl BoxState {
    fn forget_ended(&mut self, graph: &Graph) {
        self.readers.0.retain(|&mut reader| graph.is_pending(reader));
        for (_, producer) in &mut self.copies {
            producer.take_if(|&mut producer| !graph.is_pending(producer));
        }
    }

    fn producer(&self, location: Location) -> Option<Option<NodeId>> {
        self.copies.iter().find(|copy| copy.0 == location).map(|copy| copy.1)
    }

    /// What an access must wait for, transfers aside.
    fn conflicts(&self, mode: Mode) -> impl Iterator<Item = NodeId> {
        let readers = self.readers.nodes().filter(move |_| mode.writes());
        self.copies.iter().filter_map(|copy| copy.1).chain(readers)
    }
}

impl History {
    /// For a buffer whose contents are on the host, or are `zero` everywhere.
    pub fn of_buffer(shape: Extent, zero: bool) -> Self {
        let known =
            BoxState { copies: smallvec![(Location::Host, None)], readers: Peers::default(), zero };
        Self::Buffer(RegionMap::new(shape, known))
    }

    pub fn of_usm() -> Self {
        Self::Usm { commands: Peers::default(), host_reads: Peers::default(), host_write: None }
    }

    /// Whether some region would have to be downloaded from `location`.
    pub fn relies_on(&mut self, whole: &Region, location: Location) -> bool {
        let mut relies = false;
        if let Self::Buffer(boxes) = self {
            boxes.update(whole, |_, known| {
                relies |= known.producer(Location::Host).is_none() && known.copies[0].0 == location;
            });
        }
        relies
    }

    /// What a guard would have to wait for. Nothing is recorded.
    pub(super) fn conflicts_of_guard(&mut self, access: &Access) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        match self {
            Self::Buffer(boxes) => {
                boxes.update(&access.region, |_, known| nodes.extend(known.conflicts(access.mode)));
            }
            Self::Usm { commands, host_reads, host_write } => {
                nodes.extend(commands.nodes().chain(*host_write));
                nodes.extend(host_reads.nodes().filter(|_| access.mode.writes()));
            }
        }
        nodes
    }
}

impl Graph {
    /// Gives the unopened node its dependencies, and brings the data that it needs.
    pub(super) fn track(&mut self, id: NodeId, command: &Command) {
        if command.footprint.is_some() || !self.races.is_empty() {
            self.races.admit(id, command);
        }
        // An `overwrite` goes last: an accessor that overlaps it may still need the old contents.
        for overwrites in [false, true] {
            for access in &command.accesses {
                if access.mode != Mode::Unused && (access.mode == Mode::Overwrite) == overwrites {
                    self.track_access(id, access, command.lane.as_ref());
                }
            }
        }
    }

    fn track_access(&mut self, id: NodeId, access: &Access, lane: Option<&Arc<Lane>>) {
        let state = &mut *access.storage.state();
        match &mut state.history {
            History::Buffer(boxes) => {
                let mut tracker =
                    Tracker { graph: self, id, access, lane, replicas: &state.replicas };
                boxes.update(&access.region, |part, known| tracker.visit(part, known));
                boxes.tidy(|known| known.forget_ended(self));
            }
            History::Usm { commands, host_reads, host_write } => {
                let by_host = access.is_by_host();
                let conflicts = (*host_write).into_iter();
                let conflicts = conflicts.chain(commands.nodes().filter(|_| by_host));
                let reads = host_reads.nodes().filter(|_| !by_host || access.mode.writes());
                conflicts.chain(reads).for_each(|conflict| self.depend(id, conflict));
                match (by_host, access.mode.writes()) {
                    (false, _) => commands.add(self, id),
                    (true, false) => host_reads.add(self, id),
                    (true, true) => {
                        (*commands, *host_reads) = Default::default();
                        *host_write = Some(id);
                    }
                }
            }
        }
    }
}

/// One access of a new node to a buffer.
struct Tracker<'a> {
    graph: &'a mut Graph,
    id: NodeId,
    access: &'a Access,
    lane: Option<&'a Arc<Lane>>,
    replicas: &'a [Replica],
}

impl Tracker<'_> {
    fn visit(&mut self, part: &Region, known: &mut BoxState) {
        let (id, mode, location) = (self.id, self.access.mode, self.access.location());
        let producer = match mode {
            Mode::Overwrite => None,
            _ => known.producer(location).unwrap_or_else(|| self.fetch(part, known)),
        };
        if mode == Mode::Overwrite && self.access.storage.element.normalise.is_some() {
            self.clear_if_stale(part, known);
        }
        if mode.writes() {
            known.conflicts(mode).for_each(|conflict| self.graph.depend(id, conflict));
            known.copies.clear();
            known.copies.push((location, Some(id)));
            known.readers.0.clear();
            known.zero = false;
        } else {
            producer.into_iter().for_each(|producer| self.graph.depend(id, producer));
            known.forget_ended(self.graph);
            known.readers.add(self.graph, id);
        }
    }

    /// Adds the transfers that bring a stale box to the access. Devices exchange through the host.
    #[cold]
    fn fetch(&mut self, part: &Region, known: &mut BoxState) -> Option<NodeId> {
        let on_host = known.producer(Location::Host).unwrap_or_else(|| self.download(part, known));
        let location = self.access.location();
        let (Location::Device(_), Some(block), Some(lane)) =
            (location, &self.access.block, self.lane)
        else {
            return on_host;
        };
        let direction = if known.zero { Transfer::Clear } else { Transfer::ToDevice };
        let upload = self.transfer(direction, lane, block, part, on_host);
        known.copies.push((location, Some(upload)));
        Some(upload)
    }

    /// Device memory starts with any bytes, and a copy could take invalid `bool`s from there to a shared
    /// `Usm`, which the host reads in place.
    #[cold]
    fn clear_if_stale(&mut self, part: &Region, known: &mut BoxState) {
        let location = self.access.location();
        if let (Location::Device(_), None, Some(block), Some(lane)) =
            (location, known.producer(location), &self.access.block, self.lane)
        {
            let clear = self.transfer(Transfer::Clear, lane, block, part, known.copies[0].1);
            known.copies.push((location, Some(clear)));
        }
    }

    fn download(&mut self, part: &Region, known: &mut BoxState) -> Option<NodeId> {
        let (source, producer) = known.copies[0];
        let replica = self.replicas.iter().find(|replica| replica.block.location == source);
        let (block, lane) = (replica.and_then(|r| Some((&r.block, r.transfers.as_ref()?))))
            .expect("a replica stays while it has the only contents of a region");
        let mut last = self.transfer(Transfer::ToHost, lane, block, part, producer);
        if self.access.storage.element.normalise.is_some() {
            let (storage, region) = (Arc::clone(&self.access.storage), *part);
            // SAFETY: every other access to this box on the host waits for this node.
            let task = move || unsafe { Storage::normalise_on_host(&storage, region) };
            last = self.add(Command::new(Work::Host(Some(Box::new(task))), None), Some(last));
        }
        known.copies.push((Location::Host, Some(last)));
        Some(last)
    }

    fn transfer(
        &mut self,
        direction: Transfer,
        lane: &Arc<Lane>,
        block: &Arc<Block>,
        part: &Region,
        after: Option<NodeId>,
    ) -> NodeId {
        let work = Work::Stream(Action::Migrate(direction));
        let mut command = Command::new(work, Some(Arc::clone(lane)));
        // As a write, it marks the box if it fails, and takes no failure from the box.
        command.accesses.push(Access {
            storage: Arc::clone(&self.access.storage),
            region: *part,
            mode: Mode::Write,
            block: Some(Arc::clone(block)),
        });
        self.add(command, after)
    }

    fn add(&mut self, command: Box<Command>, after: Option<NodeId>) -> NodeId {
        let attention = self.graph.node(self.id).attention;
        let id = self.graph.insert(super::kind_of(&command), attention);
        after.into_iter().for_each(|earlier| self.graph.depend(id, earlier));
        self.graph.open(id, Some(command));
        id
    }
}
