//! Cuts a buffer into runs of neighbouring elements, each for one work-item to walk in order.
//!
//! The algorithms that keep order all work this way: summarise each run, scan the summaries, and
//! walk each run again from its share of that scan. Only the length of a run depends on the device.

use crate::prelude::*;
use crate::{DeviceInfo, DeviceKind};

/// A CPU gets several runs a core, so that a busy core delays little.
const RUNS_PER_CORE: usize = 8;

/// A shorter run is not worth handing to another core.
const LEAST_CPU_RUN: usize = 8 << 10;

const GPU_GROUP: usize = 64;

#[derive(Clone, Copy, DeviceType)]
pub(super) struct Runs {
    elements: usize,
    length: usize,
    /// How many runs there are. None is empty.
    pub count: usize,
    /// The items in a work-group.
    pub group: usize,
}

pub(super) fn is_cpu(info: &DeviceInfo) -> bool {
    info.kind == DeviceKind::Cpu
}

impl Runs {
    /// A CPU gets a few long runs, in groups of one, which it runs as plain loops. Other devices get
    /// many of `gpu_length`.
    pub fn new(queue: &Queue, elements: usize, gpu_length: usize) -> Self {
        let info = queue.device().info();
        let (length, group) = if is_cpu(info) {
            (elements.div_ceil(RUNS_PER_CORE * info.compute_units).max(LEAST_CPU_RUN), 1)
        } else {
            (gpu_length, GPU_GROUP.min(info.max_group_size))
        };
        Self { elements, length, count: elements.div_ceil(length), group }
    }

    /// An item for each run, and some more, which must do nothing.
    pub fn range(self) -> NdRange<1> {
        NdRange::new(self.count.next_multiple_of(self.group), self.group)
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
}
