//! A work-item of an [`NdRange`].

use std::panic::Location;

use super::{Group, NdRange, SubGroup};
use crate::native;

/// A work-item's place in an [`NdRange`]. Ids and ranges are row-major.
#[derive(Clone, Copy, Debug)]
pub struct NdItem<const D: usize> {
    range: NdRange<D>,
    id: [usize; D],
}

fn linear<const D: usize>(id: [usize; D], range: [usize; D]) -> usize {
    id.into_iter().zip(range).fold(0, |linear, (id, extent)| linear * extent + id)
}

impl<const D: usize> NdItem<D> {
    pub(super) fn new(range: NdRange<D>, id: [usize; D]) -> Self {
        Self { range, id }
    }

    /// Its position among all items.
    pub fn global_id(&self) -> [usize; D] {
        self.id
    }

    /// Its position in its group.
    pub fn local_id(&self) -> [usize; D] {
        std::array::from_fn(|at| self.id[at] % self.range.local[at])
    }

    /// The position of its group among all groups.
    pub fn group_id(&self) -> [usize; D] {
        std::array::from_fn(|at| self.id[at] / self.range.local[at])
    }

    /// The number of items.
    pub fn global_range(&self) -> [usize; D] {
        self.range.global
    }

    /// The size of a group.
    pub fn local_range(&self) -> [usize; D] {
        self.range.local
    }

    /// The number of groups.
    pub fn group_range(&self) -> [usize; D] {
        std::array::from_fn(|at| self.range.global[at] / self.range.local[at])
    }

    /// [`global_id`](Self::global_id) as one number.
    pub fn global_linear_id(&self) -> usize {
        linear(self.global_id(), self.global_range())
    }

    /// [`local_id`](Self::local_id) as one number.
    pub fn local_linear_id(&self) -> usize {
        linear(self.local_id(), self.local_range())
    }

    /// [`group_id`](Self::group_id) as one number.
    pub fn group_linear_id(&self) -> usize {
        linear(self.group_id(), self.group_range())
    }

    /// Waits for the whole group, and makes each item's earlier writes visible to the others.
    #[track_caller]
    pub fn barrier(&self) {
        native::machine().meet(native::Team::WorkGroup, Box::new(()), Location::caller());
    }

    /// Its work-group.
    pub fn group(&self) -> Group<D> {
        Group::of(self)
    }

    /// Its sub-group.
    pub fn sub_group(&self) -> SubGroup {
        SubGroup::of(self)
    }
}
