//! The compaction of a GPU. Each run belongs to a sub-group, so it needs no barrier or local memory.

use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::runs::Runs;
use crate::algorithms::scan::scan;
use crate::algorithms::tiles::{GROUP, GROUPS_PER_UNIT, nearest, unrolled};
use crate::ops::Sum;
use crate::prelude::*;

/// A `u64` has a byte for the count of each row, so one scan serves a whole tile.
const ROWS: usize = 8;
const EVERY_BYTE: u64 = u64::MAX / 0xff;

/// `input` is not empty.
pub(super) fn copy_kept_tiles<T: Element>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    output: &Buffer<T>,
    count: &Buffer<usize>,
    keep: &Kernel<'static, T, bool>,
) -> Result<(), Error> {
    let sub_groups =
        commands.device().compute_units.max(1) * GROUPS_PER_UNIT * GROUP / SubGroup::MAX_SIZE;
    let length = input.len().div_ceil(sub_groups).next_multiple_of(ROWS * SubGroup::MAX_SIZE);
    let runs = Runs::of_length(input.len(), length, GROUP);
    let range = |group: usize| {
        NdRange::new((runs.count * group.min(SubGroup::MAX_SIZE)).next_multiple_of(group), group)
    };
    // How many elements each run keeps, and then where they end in the output.
    let ends = Buffer::<usize>::zeros(runs.count);
    commands.submit_in_groups(GROUP, |cgh, group| {
        let (input, kept) = (input.read(cgh), ends.overwrite(cgh));
        cgh.parallel_for(
            range(group),
            kernel!(name = "count_kept", |it| {
                let (run, mut found) = (own_run(it), 0);
                each_tile(
                    it,
                    runs,
                    input,
                    |v| keep.call(v),
                    |_, flags| found += flags.count_ones() as usize,
                );
                let found = it.sub_group().reduce(found, Sum);
                if it.sub_group().local_linear_id() == 0 && run < runs.count {
                    kept[run] = found;
                }
            }),
        );
    })?;
    scan::<_, _, true>(commands, &ends, &ends, &Sum)?;
    commands.submit_in_groups(GROUP, |cgh, group| {
        let (input, ends) = (input.read(cgh), ends.read(cgh));
        let (output, count) = (output.write(cgh), count.overwrite(cgh));
        cgh.parallel_for(
            range(group),
            kernel!(name = "copy_kept", |it| {
                let (sub, run) = (it.sub_group(), own_run(it));
                let mut to = if run == 0 { 0 } else { nearest(ends, run - 1) };
                each_tile(
                    it,
                    runs,
                    input,
                    |v| keep.call(v),
                    |elements, flags| {
                        let so_far = sub.inclusive_scan(flags, Sum);
                        let in_rows = sub.shuffle(so_far, width(it) - 1);
                        // No byte overflows, as at most 255 elements come before another.
                        let ranks = (in_rows << 8).wrapping_mul(EVERY_BYTE) + (so_far - flags);
                        unrolled(ROWS, |row| {
                            let place = to + byte(ranks, row);
                            if byte(flags, row) != 0 && place < output.len() {
                                output[place] = elements[row];
                            }
                        });
                        to += (0..ROWS).map(|row| byte(in_rows, row)).sum::<usize>();
                    },
                );
                if it.global_linear_id() == 0 {
                    count[0] = ends[runs.count - 1];
                }
            }),
        );
    })
}

#[device]
fn width(it: NdItem<1>) -> usize {
    it.local_range()[0].min(SubGroup::MAX_SIZE)
}

/// The last group may have sub-groups past the last run, which find nothing to keep.
#[device]
fn own_run(it: NdItem<1>) -> usize {
    it.group_linear_id() * it.local_range()[0].div_ceil(SubGroup::MAX_SIZE)
        + it.sub_group().group_linear_id()
}

#[device]
fn byte(bytes: u64, row: usize) -> usize {
    (bytes >> (8 * row)) as u8 as usize
}

/// Calls `visit` for each tile of the sub-group's run, with this item's elements, and a byte for each that is
/// one if it is kept.
#[device]
fn each_tile<T: Element>(
    it: NdItem<1>,
    runs: Runs,
    input: impl Load<T>,
    keep: impl Fn(T) -> bool,
    mut visit: impl FnMut([T; ROWS], u64),
) {
    let own = runs.start(own_run(it)) + it.sub_group().local_linear_id();
    for tile in 0..runs.length / (ROWS * width(it)) {
        let at = |row: usize| own + (tile * ROWS + row) * width(it);
        let (mut elements, mut flags) = ([nearest(input, at(0)); ROWS], 0);
        unrolled(ROWS - 1, |row| elements[row + 1] = nearest(input, at(row + 1)));
        unrolled(ROWS, |row| {
            flags |= ((at(row) < input.len() && keep(elements[row])) as u64) << (8 * row);
        });
        visit(elements, flags);
    }
}
