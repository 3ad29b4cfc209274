//! Cuts a buffer into runs of neighbouring elements, each of which is walked in order.
//!
//! The algorithms that keep order all work this way: summarise each run, scan the summaries, and
//! walk each run again from its share of that scan. On a CPU a run belongs to one work-item.
//! On a GPU it belongs to many, which take it in [tiles](super::tiles), unless its elements are large.

use crate::prelude::*;
use crate::{DeviceInfo, DeviceKind};

/// A CPU gets several runs a core, so that a busy core delays little.
const RUNS_PER_CORE: usize = 8;

/// A shorter run is not worth handing to another core.
pub(super) const LEAST_CPU_RUN: usize = 8 << 10;

const GPU_RUN: usize = 16;
const GPU_GROUP: usize = 64;

/// Elements in one trip of a loop. A step of a few instructions costs less than the trip.
pub(super) const TRIP: usize = 8;

/// A core that reads from so many places at once gets about twice as much from memory.
pub(super) const PARTS: usize = 4;
const PART_TRIP: usize = 4;

#[derive(Clone, Copy, DeviceType)]
pub(super) struct Runs {
    elements: usize,
    pub length: usize,
    /// How many runs there are. None is empty.
    pub count: usize,
    /// How many have the full length.
    full: usize,
    /// The items in a work-group, if the kernel can have so many.
    pub group: usize,
}

pub(super) fn is_cpu(info: &DeviceInfo) -> bool {
    info.kind == DeviceKind::Cpu
}

impl Runs {
    /// Runs for single items: [long ones](Self::long) on a CPU, and many short ones elsewhere.
    pub fn new(info: &DeviceInfo, elements: usize) -> Self {
        if is_cpu(info) {
            Self::long(info, elements)
        } else {
            Self::of_length(elements, GPU_RUN, GPU_GROUP)
        }
    }

    /// A few runs for each core, in groups of one, which a CPU runs as plain loops.
    pub fn long(info: &DeviceInfo, elements: usize) -> Self {
        let length = elements.div_ceil(RUNS_PER_CORE * info.compute_units).max(LEAST_CPU_RUN);
        Self::of_length(elements, length, 1)
    }

    /// The same elements, in runs no longer than `length`.
    pub fn at_most(self, length: usize) -> Self {
        Self::of_length(self.elements, self.length.min(length), self.group)
    }

    pub fn of_length(elements: usize, length: usize, group: usize) -> Self {
        Self { elements, length, count: elements.div_ceil(length), full: elements / length, group }
    }

    /// An item for each run, and some more, which must do nothing.
    pub fn range(self, group: usize) -> NdRange<1> {
        NdRange::new(self.count.next_multiple_of(group), group)
    }

    /// A work-group for each run.
    pub fn group_each(self, group: usize) -> NdRange<1> {
        NdRange::new(self.count * group, group)
    }
}

#[device]
impl Runs {
    pub fn start(self, run: usize) -> usize {
        run * self.length
    }

    pub fn end(self, run: usize) -> usize {
        (self.start(run) + self.length).min(self.elements)
    }

    /// Calls `step` with each position of a run, in order.
    pub fn walk(self, run: usize, step: impl FnMut(usize)) {
        Self::walk_between(self.start(run), self.end(run), step);
    }

    /// Calls `step` with each of `first..end`, in order.
    pub fn walk_between(mut first: usize, end: usize, mut step: impl FnMut(usize)) {
        while first < end.saturating_sub(TRIP - 1) {
            for k in 0..TRIP {
                step(first + k);
            }
            first += TRIP;
        }
        for at in first..end {
            step(at);
        }
    }

    /// Cuts a run into [`PARTS`], and walks them side by side. `step` gets the number of a part and
    /// its next position.
    pub fn walk_in_parts(self, run: usize, mut step: impl FnMut(usize, usize)) {
        let (start, trips) = (self.start(run), self.length / (PARTS * PART_TRIP));
        let mut rest = start;
        if run < self.full {
            for trip in 0..trips {
                for part in 0..PARTS {
                    for k in 0..PART_TRIP {
                        step(part, start + (part * trips + trip) * PART_TRIP + k);
                    }
                }
            }
            rest += trips * PARTS * PART_TRIP;
        }
        for at in rest..self.end(run) {
            step(PARTS - 1, at);
        }
    }
}
