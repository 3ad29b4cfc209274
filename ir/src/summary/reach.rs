//! Proves, for one launch, that no two items touch the same byte of a memory.

use std::array;

use super::{Field, Summary};
use crate::{Geometry, MemoryId};

/// More items than any launch has. Below this, the sums here fit an `i128`.
const MOST_ITEMS: u64 = 1 << 60;

/// The bytes that all items touch through one field, before addresses wrap.
struct Sweep {
    /// The distance between neighbours along each axis. It is zero where there are none.
    steps: [i128; 3],
    /// The first item's start and end.
    first: [i128; 2],
    /// The least start and the greatest end.
    all: [i128; 2],
}

impl Sweep {
    fn new(field: &Field, geometry: &Geometry, scalars: &[u64]) -> Option<Self> {
        let (steps, first) = field.index.line(geometry, scalars);
        let moves = geometry.global.map(|extent| i128::from(extent - 1));
        let steps: [_; 3] = array::from_fn(|axis| i128::from(steps[axis]) * moves[axis].min(1));
        let reach = |side: fn(i128, i128) -> i128| {
            (0..3).fold(i128::from(first), |index, axis| index + side(steps[axis] * moves[axis], 0))
        };
        let (least, most) = (reach(i128::min), reach(i128::max));
        // A narrow index that wraps jumps to other bytes. A wide one wraps with its address.
        let limits =
            if field.index.bits < 64 { 0..1 << field.index.bits } else { -1 << 64..1 << 64 };
        let start = |index: i128| index * i128::from(field.stride) + i128::from(field.offset);
        let bytes = |from, to| [start(from), start(to) + i128::from(field.bytes)];
        (limits.contains(&least) && limits.contains(&most)).then(|| Self {
            steps: steps.map(|step| step * i128::from(field.stride)),
            first: bytes(first.into(), first.into()),
            all: bytes(least, most),
        })
    }

    /// Whether each step clears all that the smaller ones cover, as in a row-major array.
    fn keeps_items_apart(&self, geometry: &Geometry) -> bool {
        let mut axes: [_; 3] =
            array::from_fn(|axis| (self.steps[axis].abs(), geometry.global[axis]));
        axes.sort_unstable();
        let mut axes = axes.into_iter().filter(|&(_, extent)| extent > 1);
        let covered = axes.try_fold(self.first[1] - self.first[0], |covered, (step, extent)| {
            (step >= covered).then(|| covered + step * i128::from(extent - 1))
        });
        covered.is_some()
    }
}

impl Summary {
    /// Whether it is proved that, in this launch, no two items touch the same byte of `memory`.
    ///
    /// Reads count too. Whether two memories overlap is for the caller to know.
    ///
    /// # Panics
    /// If there are fewer scalars than the kernel has parameters.
    pub fn is_exclusive(&self, memory: MemoryId, geometry: &Geometry, scalars: &[u64]) -> bool {
        let items = geometry.global.into_iter().fold(1, u64::saturating_mul);
        if items <= 1 {
            return true;
        }
        let sweeps = self.accesses(memory).map(|access| {
            Sweep::new(access.field.as_ref().filter(|_| items < MOST_ITEMS)?, geometry, scalars)
        });
        let Some(mut sweeps) = sweeps.collect::<Option<Vec<_>>>() else { return false };
        sweeps.sort_unstable_by_key(|sweep| sweep.all);
        // Sweeps that overlap have to move together, and then count as one of a wider field.
        let hull = |a: [i128; 2], b: [i128; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        sweeps.dedup_by(|next, last| {
            let joins = next.all[0] < last.all[1] && next.steps == last.steps;
            if joins {
                (last.first, last.all) = (hull(last.first, next.first), hull(last.all, next.all));
            }
            joins
        });
        // Addresses that lie 2^64 apart are the same.
        sweeps.iter().all(|sweep| sweep.all[1] - sweeps[0].all[0] <= 1 << 64)
            && sweeps.is_sorted_by(|before, after| before.all[1] <= after.all[0])
            && sweeps.iter().all(|sweep| sweep.keeps_items_apart(geometry))
    }
}
