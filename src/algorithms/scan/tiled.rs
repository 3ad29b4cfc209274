//! The scan of a GPU: one launch sums each run, one scans those sums, and one scans each run.
//!
//! A group loads a tile into local memory by rows. Each item then takes a *stretch* of neighbours from it,
//! so operands keep their order. No total has more terms in a row than a stretch, a group's sub-groups or a
//! run's tiles, so the error of floats grows with the logarithm of the length.

use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::runs::Runs;
use crate::algorithms::tiles::{GROUP, padded};
use crate::prelude::*;

const MAX_TILES_IN_RUN: usize = 32;

/// The length of a stretch. It is odd, so that neighbours' stretches start in different banks.
#[device]
fn stretch<T: Element>() -> usize {
    ((60 / size_of::<T>().max(1)).clamp(1, 15) - 1) | 1
}

pub(super) fn scan_tiles<T: Element, Op: ReduceOp<T>, const INCLUSIVE: bool>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    output: &Buffer<T>,
    op: &Op,
) -> Result<(), Error> {
    let tile = commands.group_size(GROUP) * stretch::<T>();
    // Runs are as short as lets their sums be one tile.
    let length = input.len().div_ceil(tile * tile).clamp(1, MAX_TILES_IN_RUN) * tile;
    let runs = Runs::of_length(input.len(), length, GROUP);
    // What comes before each run but the first.
    let carries = Buffer::<T>::zeros(runs.count.saturating_sub(1));
    if !carries.is_empty() {
        sum_runs(commands, runs, input, &carries, op)?;
        if carries.len() <= MAX_TILES_IN_RUN * tile {
            let whole = Runs::of_length(carries.len(), MAX_TILES_IN_RUN * tile, GROUP);
            scan_runs::<T, Op, true>(commands, whole, &carries, &Buffer::zeros(0), &carries, op)?;
        } else {
            scan_tiles::<T, Op, true>(commands, &carries, &carries, op)?;
        }
    }
    scan_runs::<T, Op, INCLUSIVE>(commands, runs, input, &carries, output, op)
}

/// Loads the tile that starts at `first`, and gives the total of this item's stretch.
#[device]
fn load_and_sum<T: Element>(
    it: NdItem<1>,
    input: impl Load<T>,
    first: usize,
    tile: Local<'_, T>,
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (me, [group]) = (it.local_linear_id(), it.local_range());
    for row in 0..stretch::<T>() {
        tile[row * group + me] = padded(input, first + row * group + me, identity);
    }
    it.barrier();
    let own = me * stretch::<T>();
    (1..stretch::<T>()).fold(tile[own], |total, nth| combine(total, tile[own + nth]))
}

/// Sets each of `totals` to the combination of its run.
fn sum_runs<T: Element, Op: ReduceOp<T>>(
    commands: &mut Commands<'_>,
    runs: Runs,
    input: &Buffer<T>,
    totals: &Buffer<T>,
    op: &Op,
) -> Result<(), Error> {
    commands.submit_in_groups(GROUP, |cgh, group| {
        let (input, totals) = (input.read(cgh), totals.overwrite(cgh));
        let tile = cgh.local::<T, 1>(group * stretch::<T>());
        cgh.parallel_for(
            NdRange::new(totals.len() * group, group),
            kernel!(|it| {
                let (run, mut total) = (it.group_linear_id(), op.identity());
                let (mut first, end) = (runs.start(run), runs.end(run));
                while first < end {
                    let own = load_and_sum(it, input, first, tile, op.identity(), |a, b| {
                        op.combine(a, b)
                    });
                    total = op.combine(total, it.group().reduce(own, op));
                    it.barrier();
                    first += tile.len();
                }
                if it.local_linear_id() == 0 {
                    totals[run] = total;
                }
            }),
        );
    })
}

/// Scans each run from its carry on.
fn scan_runs<T: Element, Op: ReduceOp<T>, const INCLUSIVE: bool>(
    commands: &mut Commands<'_>,
    runs: Runs,
    input: &Buffer<T>,
    carries: &Buffer<T>,
    output: &Buffer<T>,
    op: &Op,
) -> Result<(), Error> {
    commands.submit_in_groups(GROUP, |cgh, group| {
        let (input, carries, output) = (input.read(cgh), carries.read(cgh), output.overwrite(cgh));
        let (tile, tile_total) = (cgh.local::<T, 1>(group * stretch::<T>()), cgh.local::<T, 1>(1));
        cgh.parallel_for(
            runs.group_each(group),
            kernel!(|it| {
                let (run, me, [group]) =
                    (it.group_linear_id(), it.local_linear_id(), it.local_range());
                let carry = if run == 0 { op.identity() } else { carries[run - 1] };
                let (mut first, end, mut earlier_tiles) =
                    (runs.start(run), runs.end(run), op.identity());
                while first < end {
                    let own = load_and_sum(it, input, first, tile, op.identity(), |a, b| {
                        op.combine(a, b)
                    });
                    let earlier_items = it.group().exclusive_scan(own, op);
                    if me + 1 == group {
                        tile_total[0] = op.combine(earlier_items, own);
                    }
                    // Small terms are summed among themselves before they meet a large total.
                    let before = op.combine(carry, op.combine(earlier_tiles, earlier_items));
                    let mut total = op.identity();
                    for nth in 0..stretch::<T>() {
                        let at = me * stretch::<T>() + nth;
                        let next = op.combine(total, tile[at]);
                        tile[at] = op.combine(before, if INCLUSIVE { next } else { total });
                        total = next;
                    }
                    it.barrier();
                    for row in 0..stretch::<T>() {
                        let at = first + row * group + me;
                        if at < output.len() {
                            output[at] = tile[row * group + me];
                        }
                    }
                    earlier_tiles = op.combine(earlier_tiles, tile_total[0]);
                    first += tile.len();
                }
            }),
        );
    })
}
