//! Fits a launch to a device: picks a group size, and splits what the grid cannot hold.

use std::array;

use super::Layout;
use crate::Geometry;

/// What one launch of one kernel may ask of a device. No limit is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most work-items in a group.
    pub max_group_size: u64,
    /// The most work-items along each axis of a group.
    pub max_group_extents: [u64; 3],
    /// The most groups along each axis.
    pub max_groups: [u64; 3],
}

/// One launch through the driver, with no global offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The number of groups along each axis.
    pub groups: [u64; 3],
    /// The size of each group.
    pub group_size: [u64; 3],
    pub(super) first_group: [u64; 3],
    pub(super) global_range: [u64; 3],
}

/// The pieces of a launch. Every submit makes one, and nearly all hold a single piece, which costs no division.
#[derive(Clone, Debug)]
pub struct Pieces {
    next: Option<Piece>,
    /// The groups along each axis: of the whole launch, and of a full piece.
    all: [u64; 3],
    most: [u64; 3],
}

impl Pieces {
    /// How many the whole launch has. It saturates.
    #[inline]
    pub fn total(&self) -> u64 {
        (0..3).map(|axis| parts(self.all[axis], self.most[axis])).fold(1, u64::saturating_mul)
    }
}

impl Iterator for Pieces {
    type Item = Piece;

    #[inline]
    fn next(&mut self) -> Option<Piece> {
        let piece = self.next.take()?;
        let end = |axis: usize| piece.first_group[axis] + piece.groups[axis];
        if let Some(moving) = (0..3).find(|&axis| end(axis) < self.all[axis]) {
            let mut first_group = piece.first_group;
            first_group[..moving].fill(0);
            first_group[moving] = end(moving);
            let groups = array::from_fn(|at| self.most[at].min(self.all[at] - first_group[at]));
            self.next = Some(Piece { groups, first_group, ..piece });
        }
        Some(piece)
    }
}

impl Layout {
    /// The pieces that together run `geometry`. A group size that it gives is taken as it is.
    #[inline]
    pub fn plan(&self, geometry: &Geometry, limits: &Limits) -> Pieces {
        let (global_range, most) = (geometry.global, limits.max_groups);
        let group_size = geometry.local.unwrap_or_else(|| group_size(global_range, limits));
        let all = array::from_fn(|axis| parts(global_range[axis], group_size[axis]));
        let groups = array::from_fn(|axis| most[axis].min(all[axis]));
        let first = Piece { groups, group_size, first_group: [0; 3], global_range };
        Pieces { next: (!all.contains(&0)).then_some(first), all, most }
    }
}

#[inline]
fn parts(whole: u64, part: u64) -> u64 {
    if whole <= part { whole.min(1) } else { whole.div_ceil(part) }
}

/// Powers of two, since some drivers compile a kernel again for each size that they meet.
fn group_size(range: [u64; 3], limits: &Limits) -> [u64; 3] {
    /// Whole warps and vectors.
    const LEAST: u64 = 32;
    /// Enough to spread a small launch over a device.
    const GROUPS_WANTED: u64 = 64;

    // Only CPU runtimes allow over 1,024 items, and they pay for each group that they start.
    let preferred = if limits.max_group_size > 1024 { 4096 } else { 256 };
    let items = range.into_iter().fold(1, u64::saturating_mul);
    let mut budget = (items / GROUPS_WANTED).clamp(2 * LEAST, preferred).min(limits.max_group_size);
    array::from_fn(|axis| {
        let most = 1 << budget.min(limits.max_group_extents[axis]).ilog2();
        let mut extent = range[axis].min(most).next_power_of_two();
        let padding = |extent: u64| range[axis].wrapping_neg() & (extent - 1);
        while extent > if axis == 0 { LEAST } else { 1 } && padding(extent) > range[axis] / 8 {
            extent /= 2;
        }
        budget >>= extent.ilog2();
        extent
    })
}
