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

impl Layout {
    /// The pieces that together run `geometry`. A group size that it gives is taken as it is.
    pub fn plan(
        &self,
        geometry: &Geometry,
        limits: &Limits,
    ) -> impl Iterator<Item = Piece> + use<> {
        let global_range = geometry.global;
        let group_size = geometry.local.unwrap_or_else(|| group_size(global_range, limits));
        let all: [u64; 3] = array::from_fn(|axis| global_range[axis].div_ceil(group_size[axis]));
        let most = limits.max_groups;
        let firsts =
            move |axis: usize| (0..all[axis].div_ceil(most[axis])).map(move |n| n * most[axis]);
        firsts(2)
            .flat_map(move |z| firsts(1).flat_map(move |y| firsts(0).map(move |x| [x, y, z])))
            .map(move |first_group| Piece {
                groups: array::from_fn(|axis| most[axis].min(all[axis] - first_group[axis])),
                group_size,
                first_group,
                global_range,
            })
    }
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
        let padding = |extent: u64| (extent - range[axis] % extent) % extent;
        while extent > if axis == 0 { LEAST } else { 1 } && padding(extent) > range[axis] / 8 {
            extent /= 2;
        }
        budget /= extent;
        extent
    })
}
