//! Where a buffer's current contents are, and the transfers that bring them where they are needed.

use std::sync::Arc;

use super::action::{Action, Transfer};
use super::agenda::Agenda;
use super::command::{Access, Command, Mode, Work};
use super::node::{Kind, NodeId};
use super::storage::Replica;
use super::stream::Stream;
use super::uses::{Use, Uses};
use crate::pool::{Block, Residence};
use crate::region::{Extent, Region, RegionMap};

/// Every element is current somewhere. Devices exchange through the host, so an element that is stale
/// there is current on exactly one device.
pub(super) struct Copies {
    shape: Extent,
    copies: Vec<LocalCopy>,
    /// Whether nothing has been written there since `Buffer::zeros`.
    is_zero: RegionMap<bool>,
}

struct LocalCopy {
    residence: Residence,
    /// Whether the contents are there, or will be once the pending writers and arrivals have ended.
    is_current: RegionMap<bool>,
    /// Transfers to this residence.
    arrivals: Uses,
}

/// One access of an unopened node, with what its transfers need.
pub(super) struct Fetch<'a> {
    pub agenda: &'a mut Agenda,
    pub id: NodeId,
    pub access: &'a Access,
    pub stream: Option<&'a Arc<Stream>>,
    pub replicas: &'a [Replica],
    pub writers: &'a mut Uses,
}

impl Copies {
    pub fn on_host(shape: Extent, is_zero: bool) -> Self {
        let (is_current, arrivals) = (RegionMap::new(shape, true), Uses::ordered());
        let copies = vec![LocalCopy { residence: Residence::Host, is_current, arrivals }];
        Self { shape, copies, is_zero: RegionMap::new(shape, is_zero) }
    }

    /// Whether some region would have to be downloaded from `residence`.
    pub fn relies_on(&mut self, residence: Residence) -> bool {
        let whole = Region::whole(self.shape);
        let stale = self.at(Residence::Host).is_current.parts(&whole, false);
        stale.iter().any(|part| !self.at(residence).is_current.parts(part, true).is_empty())
    }

    /// Has the node wait for the contents that the access needs. A write makes other copies stale.
    #[inline]
    pub fn serve(&mut self, fetch: &mut Fetch<'_>) {
        let (Access { region, mode, storage, .. }, residence) =
            (fetch.access, fetch.access.residence());
        for stale in self.at(residence).is_current.set(region, true) {
            match (mode, residence) {
                // Device memory starts with any bytes, and a copy could take invalid `bool`s from
                // there to a shared `Usm`, which the host reads in place.
                (Mode::Overwrite, Residence::Device(_)) if storage.element.normalise.is_some() => {
                    self.write_to_device(fetch, &stale, Transfer::Clear);
                }
                (Mode::Overwrite, _) => {}
                (_, Residence::Host) => self.download(fetch, &stale),
                (_, Residence::Device(_)) => self.upload(fetch, &stale),
            }
        }
        if !mode.writes() {
            return self.at(residence).arrivals.hold_back(fetch.agenda, fetch.id, region);
        }
        self.is_zero.set(region, false);
        self.copies.retain_mut(|copy| {
            copy.arrivals.hold_back(fetch.agenda, fetch.id, region);
            copy.arrivals.prune(|old| region.contains(&old.region));
            copy.residence == residence || {
                copy.is_current.set(region, false);
                copy.is_current.uniform() != Some(&false)
            }
        });
    }

    #[inline]
    fn at(&mut self, residence: Residence) -> &mut LocalCopy {
        let known = self.copies.iter().position(|copy| copy.residence == residence);
        let at = known.unwrap_or_else(|| {
            let (is_current, arrivals) = (RegionMap::new(self.shape, false), Uses::ordered());
            self.copies.push(LocalCopy { residence, is_current, arrivals });
            self.copies.len() - 1
        });
        &mut self.copies[at]
    }

    #[cold]
    fn upload(&mut self, fetch: &mut Fetch<'_>, stale: &Region) {
        for missing in self.at(Residence::Host).is_current.set(stale, true) {
            self.download(fetch, &missing);
        }
        for (is_zero, transfer) in [(true, Transfer::Clear), (false, Transfer::ToDevice)] {
            for part in self.is_zero.parts(stale, is_zero) {
                self.write_to_device(fetch, &part, transfer);
            }
        }
    }

    #[cold]
    fn write_to_device(&mut self, fetch: &mut Fetch<'_>, part: &Region, transfer: Transfer) {
        let (stream, block) = (fetch.stream.zip(fetch.access.block.as_ref()))
            .expect("a command on a device has a stream and memory there");
        for (region, after) in self.pieces(fetch, part) {
            let node = fetch.transfer(transfer, stream, block, region, after);
            self.at(block.residence).arrivals.add(fetch.agenda, Use { region, node });
        }
    }

    #[cold]
    fn download(&mut self, fetch: &mut Fetch<'_>, stale: &Region) {
        for Replica { block, transfers, .. } in fetch.replicas {
            // The access's own copy already counts as current, though it waits for this download.
            let is_source = block.residence != fetch.access.residence();
            let Some(stream) = transfers.as_ref().filter(|_| is_source) else { continue };
            for part in self.at(block.residence).is_current.parts(stale, true) {
                for (region, after) in self.pieces(fetch, &part) {
                    let node = fetch.transfer(Transfer::ToHost, stream, block, region, after);
                    self.at(Residence::Host).arrivals.add(fetch.agenda, Use { region, node });
                }
            }
        }
    }

    /// Cuts `part` by the node that last wrote each element or brought it to the host. With a transfer
    /// for each piece, a writer that is held back delays only those who read its own elements.
    fn pieces(&mut self, fetch: &Fetch<'_>, part: &Region) -> Vec<(Region, Option<NodeId>)> {
        let mut uses = fetch.writers.overlapping(part);
        uses.extend(self.at(Residence::Host).arrivals.overlapping(part));
        uses.retain(|old| fetch.agenda.is_pending(old.node));
        uses.sort_by_key(|old| old.node);
        let (mut latest, mut pieces) = (RegionMap::new(self.shape, None), Vec::new());
        for old in uses {
            latest.update(&old.region.intersection(part), |_, node| *node = Some(old.node));
        }
        latest.update(part, |piece, &mut node| pieces.push((*piece, node)));
        pieces
    }
}

impl Fetch<'_> {
    fn transfer(
        &mut self,
        direction: Transfer,
        stream: &Arc<Stream>,
        block: &Arc<Block>,
        region: Region,
        after: Option<NodeId>,
    ) -> NodeId {
        let work = Work::Stream(Action::Migrate(direction));
        let mut command = Command::new(work, Some(Arc::clone(stream)));
        // As a write, it marks the region if it fails, and takes no failure from the region.
        command.accesses.push(Access {
            storage: Arc::clone(&self.access.storage),
            region,
            mode: Mode::Write,
            block: Some(Arc::clone(block)),
        });
        let attention = self.agenda.node(self.id).attention;
        let id = self.agenda.insert(Kind::of(&command), attention);
        after.into_iter().for_each(|earlier| self.agenda.depend(id, earlier));
        self.agenda.open(id, Some(command));
        id
    }
}
