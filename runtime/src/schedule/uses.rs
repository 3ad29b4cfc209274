//! Pending nodes with the regions that they use, so that a new node can wait for those that it overlaps.
//!
//! Any number of commands can be held back, and each may overlap all the others. So older uses go into
//! k-d trees, of doubling sizes. Where a region overlaps every use in a subtree, it waits for that
//! subtree's one join. A node thus gets few edges, and still waits for nothing that it does not overlap.

use std::ops::Range;

use smallvec::SmallVec;

use super::agenda::Agenda;
use super::node::NodeId;
use crate::region::Region;

/// The most uses that stay in a plain list. A stream orders these without a join.
const MOST_RECENT: usize = 16;

/// The most uses in a subtree that is not split.
const LEAF: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub region: Region,
    pub node: NodeId,
}

pub(super) struct Uses {
    /// Whether each use waits for the earlier ones that it overlaps, and so can stand for them.
    are_ordered: bool,
    recent: SmallVec<[Use; 1]>,
    /// The largest first.
    trees: Vec<Tree>,
    /// Searches since the trees were last rid of ended nodes.
    searches: usize,
}

impl Uses {
    pub fn ordered() -> Self {
        Self { are_ordered: true, ..Self::unordered() }
    }

    pub fn unordered() -> Self {
        Self { are_ordered: false, recent: SmallVec::new(), trees: Vec::new(), searches: 0 }
    }

    #[inline]
    pub fn add(&mut self, agenda: &mut Agenda, new: Use) {
        if self.are_ordered {
            self.prune(|old| new.region.contains(&old.region) || !agenda.is_pending(old.node));
        }
        if self.recent.len() == MOST_RECENT {
            self.make_room(agenda);
        }
        self.recent.push(new);
    }

    /// Forgets some of the uses that `is_redundant`: those that are cheap to find.
    #[inline]
    pub fn prune(&mut self, is_redundant: impl Fn(&Use) -> bool) {
        self.recent.retain(|old| !is_redundant(old));
    }

    /// Makes the unopened node `id`, which is not among the uses, wait for those that overlap `region`.
    #[inline]
    pub fn hold_back(&mut self, agenda: &mut Agenda, id: NodeId, region: &Region) {
        for old in self.recent.iter().filter(|old| old.region.overlaps(region)) {
            agenda.depend(id, old.node);
        }
        if !self.trees.is_empty() {
            self.hold_back_by_trees(agenda, id, region);
        }
    }

    #[cold]
    fn hold_back_by_trees(&mut self, agenda: &mut Agenda, id: NodeId, region: &Region) {
        self.searches += 1;
        if self.searches > 2 * self.trees[0].uses.len() {
            let uses = self.trees.drain(..).flat_map(|tree| tree.uses).collect();
            self.plant(agenda, uses);
            self.searches = 0;
        }
        for tree in &mut self.trees {
            tree.hold_back(agenda, id, region, tree.root());
        }
    }

    pub fn overlapping(&self, region: &Region) -> Vec<Use> {
        let mut found = self.recent.to_vec();
        self.trees.iter().for_each(|tree| tree.collect_near(region, tree.root(), &mut found));
        found.retain(|old| old.region.overlaps(region));
        found
    }

    #[cold]
    fn make_room(&mut self, agenda: &mut Agenda) {
        let recent = std::mem::take(&mut self.recent).into_vec();
        let mut uses = self.condense(agenda, recent);
        if uses.len() <= MOST_RECENT / 2 {
            return self.recent.extend(uses);
        }
        while let Some(smaller) = self.trees.pop_if(|tree| tree.uses.len() < 2 * uses.len()) {
            uses.extend(smaller.uses);
        }
        self.plant(agenda, uses);
    }

    fn plant(&mut self, agenda: &mut Agenda, uses: Vec<Use>) {
        let mut tree = Tree { uses: self.condense(agenda, uses), summaries: Vec::new() };
        if !tree.uses.is_empty() {
            tree.arrange(tree.root());
            self.trees.push(tree);
        }
    }

    /// Leaves one use of each region that has any pending.
    fn condense(&self, agenda: &mut Agenda, mut uses: Vec<Use>) -> Vec<Use> {
        uses.retain(|old| agenda.is_pending(old.node));
        uses.sort_by_key(|old| (old.region.start, old.region.extent, old.node));
        let one_for_all = |alike: &[Use]| match alike {
            [_, _, ..] if !self.are_ordered => {
                Use { node: agenda.join(alike.iter().map(|old| old.node)), ..alike[0] }
            }
            _ => alike[alike.len() - 1],
        };
        uses.chunk_by(|a, b| a.region == b.region).map(one_for_all).collect()
    }
}

struct Tree {
    /// Each subtree's are side by side.
    uses: Vec<Use>,
    /// By `Subtree::number`.
    summaries: Vec<Summary>,
}

#[derive(Clone)]
struct Subtree {
    /// As in a binary heap.
    number: usize,
    uses: Range<usize>,
}

impl Subtree {
    fn halves(&self) -> Option<[Self; 2]> {
        let Range { start, end } = self.uses;
        let middle = start.midpoint(end);
        (self.uses.len() > LEAF).then(|| {
            [(1, start..middle), (2, middle..end)]
                .map(|(step, uses)| Self { number: 2 * self.number + step, uses })
        })
    }
}

/// A region's starts along each axis, and then its ends.
type Corners = [usize; 6];

fn corners(region: &Region) -> Corners {
    std::array::from_fn(|at| if at < 3 { region.start[at] } else { region.along(at - 3).end })
}

#[derive(Clone, Copy, Default)]
struct Summary {
    least: Corners,
    greatest: Corners,
    /// Ends when all of the subtree has. It is made on first use.
    join: Option<NodeId>,
}

/// Whether, along every axis, `region` ends after the start in `starts` and starts before the end in `ends`.
fn reaches(region: &Region, starts: &Corners, ends: &Corners) -> bool {
    (0..3).all(|axis| starts[axis] < region.along(axis).end && region.start[axis] < ends[axis + 3])
}

impl Tree {
    fn root(&self) -> Subtree {
        Subtree { number: 0, uses: 0..self.uses.len() }
    }

    fn arrange(&mut self, subtree: Subtree) {
        let uses = &mut self.uses[subtree.uses.clone()];
        let (mut least, mut greatest) = ([usize::MAX; 6], [0; 6]);
        for corners in uses.iter().map(|old| corners(&old.region)) {
            least = std::array::from_fn(|at| least[at].min(corners[at]));
            greatest = std::array::from_fn(|at| greatest[at].max(corners[at]));
        }
        self.summaries.resize(self.summaries.len().max(subtree.number + 1), Summary::default());
        self.summaries[subtree.number] = Summary { least, greatest, join: None };
        if let Some(halves) = subtree.halves() {
            let widest = (0..6).max_by_key(|&at| greatest[at] - least[at]).unwrap_or(0);
            uses.select_nth_unstable_by_key(halves[0].uses.len(), |old| {
                corners(&old.region)[widest]
            });
            halves.into_iter().for_each(|half| self.arrange(half));
        }
    }

    /// Adds the uses of each leaf whose bounds overlap `region`.
    fn collect_near(&self, region: &Region, subtree: Subtree, found: &mut Vec<Use>) {
        let Summary { least, greatest, .. } = &self.summaries[subtree.number];
        if reaches(region, least, greatest) {
            match subtree.halves() {
                Some(halves) => {
                    halves.into_iter().for_each(|half| self.collect_near(region, half, found))
                }
                None => found.extend(&self.uses[subtree.uses]),
            }
        }
    }

    fn hold_back(&mut self, agenda: &mut Agenda, id: NodeId, region: &Region, subtree: Subtree) {
        let Summary { least, greatest, .. } = &self.summaries[subtree.number];
        if !reaches(region, least, greatest) {
            return;
        }
        match subtree.halves() {
            Some(_) if reaches(region, greatest, least) => {
                let join = self.join(agenda, subtree);
                agenda.depend(id, join);
            }
            Some(halves) => {
                halves.into_iter().for_each(|half| self.hold_back(agenda, id, region, half));
            }
            None => {
                let overlapped =
                    self.uses[subtree.uses].iter().filter(|u| u.region.overlaps(region));
                overlapped.for_each(|old| agenda.depend(id, old.node));
            }
        }
    }

    fn join(&mut self, agenda: &mut Agenda, subtree: Subtree) -> NodeId {
        if let Some(join) = self.summaries[subtree.number].join {
            return join;
        }
        let join = match subtree.halves().filter(|_| subtree.uses.len() > MOST_RECENT) {
            Some(halves) => {
                let joins = halves.map(|half| self.join(agenda, half));
                agenda.join(joins)
            }
            None => agenda.join(self.uses[subtree.uses].iter().map(|old| old.node)),
        };
        *self.summaries[subtree.number].join.insert(join)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::node::{Attention, Kind};
    use super::*;

    fn awaited(agenda: &Agenda, id: NodeId, found: &mut BTreeSet<NodeId>) {
        for &earlier in &agenda.get(id).unwrap().predecessors {
            match agenda.pending(earlier).map(|node| node.kind) {
                Some(Kind::Join) => awaited(agenda, earlier, found),
                Some(_) => _ = found.insert(earlier),
                None => {}
            }
        }
    }

    #[test]
    fn a_node_waits_for_exactly_the_pending_uses_that_it_overlaps() {
        let mut rng = fastrand::Rng::with_seed(5);
        for shape in [[4, 1, 1], [500, 1, 1], [30, 30, 1], [6, 7, 8]] {
            let (mut agenda, mut uses, mut pending) =
                (Agenda::default(), Uses::unordered(), vec![]);
            for _ in 0..600 {
                let start = shape.map(|length| rng.usize(..length));
                let extent = [0, 1, 2].map(|axis| rng.usize(1..=shape[axis] - start[axis]));
                let region = Region { start, extent };
                let (probe, mut found) =
                    (agenda.insert(Kind::Guard, Attention::Attended), BTreeSet::new());
                uses.hold_back(&mut agenda, probe, &region);
                awaited(&agenda, probe, &mut found);
                let overlapped = pending.iter().filter(|old: &&Use| old.region.overlaps(&region));
                assert_eq!(found, overlapped.map(|old| old.node).collect());

                let new = Use { region, node: agenda.insert(Kind::Guard, Attention::Attended) };
                uses.add(&mut agenda, new);
                pending.push(new);
                if rng.u8(..4) == 0 {
                    agenda.end(pending.swap_remove(rng.usize(..pending.len())).node, None, None);
                }
            }
        }
    }
}
