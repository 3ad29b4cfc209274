//! Counts a run's elements by bin in a GPU's local memory, for histograms and for sorting.

use std::sync::atomic::Ordering::Relaxed;

use super::runs::Runs;
use super::tiles::{GROUP, GROUPS_PER_UNIT, unrolled};
use crate::DeviceInfo;
use crate::prelude::*;

/// Updates of one counter take turns. So where bins are few, each has several counters, up to so many in all.
const COUNTERS: usize = 2048;

const ROWS: usize = 8;

/// Its counts fit in 32 bits.
const LONGEST_RUN: usize = 1 << 30;

/// Enough runs to fill the device, each a multiple of `unit` and of a whole group's tile.
pub(super) fn tallied_runs(info: &DeviceInfo, elements: usize, unit: usize) -> Runs {
    let share = elements.div_ceil(GROUPS_PER_UNIT * info.compute_units.max(1));
    let length = share.clamp(1, LONGEST_RUN).next_multiple_of(unit.next_multiple_of(GROUP * ROWS));
    Runs::of_length(elements, length, GROUP)
}

/// A row of counters for each bin.
pub(super) fn new_tally<'g>(cgh: &Handler<'g>, bins: usize) -> Local<'g, u32, 2> {
    let copies = (COUNTERS / bins.max(1)).clamp(1, SubGroup::MAX_SIZE);
    cgh.local([bins, 1 << copies.ilog2()])
}

/// Counts the group's run, where `bin_at` gives a position's bin. One item then calls `publish` with each
/// bin and its count.
#[device]
pub(super) fn tally_run(
    it: NdItem<1>,
    runs: Runs,
    tally: Local<'_, u32, 2>,
    bin_at: impl Fn(usize) -> usize,
    publish: impl Fn(usize, u32),
) {
    let (me, [group], [bins, copies]) = (it.local_linear_id(), it.local_range(), tally.shape());
    // Neighbours start at different copies, and so in different banks.
    let copy = |bin: usize, nth: usize| (nth + bin * copies / SubGroup::MAX_SIZE) & (copies - 1);
    for bin in (me..bins).step_by(group) {
        for nth in 0..copies {
            tally[[bin, copy(bin, nth)]] = 0;
        }
    }
    it.barrier();
    let (mut first, end) = (runs.start(it.group_linear_id()), runs.end(it.group_linear_id()));
    while first < end {
        let mut found = [0; ROWS];
        unrolled(ROWS, |row| found[row] = bin_at(first + row * group + me));
        unrolled(ROWS, |row| {
            if first + row * group + me < end {
                tally[[found[row], me & (copies - 1)]].fetch_add(1, Relaxed);
            }
        });
        first += ROWS * group;
    }
    it.barrier();
    for bin in (me..bins).step_by(group) {
        publish(bin, (0..copies).map(|nth| tally[[bin, copy(bin, nth)]]).sum());
    }
}
