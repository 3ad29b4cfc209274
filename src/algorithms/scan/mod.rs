//! Prefix sums, under any associative operator.

mod floats;
mod tiled;

use super::commands::Commands;
use super::require_same_shape;
use super::runs::{PARTS, Runs};
use super::tiles::suits_tiles;
use crate::Error;
use crate::mode::{Read, Write};
use crate::prelude::*;

type Input<'g, T> = Accessor<'g, T, 1, Read>;
type Output<'g, T> = Accessor<'g, T, 1, Write>;

/// Sets each element of `output` to the combination of `input` up to and including that place.
///
/// `op` need not be commutative. `input` and `output` may be the same buffer.
///
/// # Errors
/// `InvalidArgument` unless the lengths agree, and those of [`Queue::submit`].
pub fn inclusive_scan<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    op: impl ReduceOp<T>,
) -> Result<Event, Error> {
    require_same_shape("inclusive_scan", ("input", input.shape()), ("output", output.shape()))?;
    Commands::run(queue, |commands| scan::<T, _, true>(commands, input, output, &op))
}

/// As [`inclusive_scan`], but without the element at that place, so the first is the identity.
///
/// # Errors
/// `InvalidArgument` unless the lengths agree, and those of [`Queue::submit`].
pub fn exclusive_scan<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    op: impl ReduceOp<T>,
) -> Result<Event, Error> {
    require_same_shape("exclusive_scan", ("input", input.shape()), ("output", output.shape()))?;
    Commands::run(queue, |commands| scan::<T, _, false>(commands, input, output, &op))
}

pub(super) fn scan<T: Element, Op: ReduceOp<T>, const INCLUSIVE: bool>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    output: &Buffer<T>,
    op: &Op,
) -> Result<(), Error> {
    let input = &commands.same_or_apart(input, output)?;
    if suits_tiles::<T>(commands.device()) {
        return tiled::scan_tiles::<T, Op, INCLUSIVE>(commands, input, output, op);
    }
    let has_float = T::data_type().has_float();
    let runs = Runs::new(commands.device(), input.len());
    let runs = if has_float { runs.at_most(floats::longest_run::<T>()) } else { runs };
    // What comes before each run but the first.
    let carries = Buffer::<T>::zeros(runs.count.saturating_sub(1));
    if !carries.is_empty() {
        commands.submit_in_groups(runs.group, |cgh, group| {
            let (input, totals) = (input.read(cgh), carries.overwrite(cgh));
            let is_long = has_float && runs.length == floats::LONG_RUN;
            let fold = if is_long { floats::fold_runs } else { fold_runs };
            cgh.parallel_for(runs.range(group), fold(runs, input, totals, op));
        })?;
        scan::<T, Op, true>(commands, &carries, &carries, op)?;
    }
    commands.submit_in_groups(runs.group, |cgh, group| {
        let (input, carries, output) = (input.read(cgh), carries.read(cgh), output.overwrite(cgh));
        let scan = match has_float {
            true => floats::scan_runs::<T, Op, INCLUSIVE>,
            false => scan_runs::<T, Op, INCLUSIVE>,
        };
        cgh.parallel_for(runs.range(group), scan(runs, input, carries, output, op));
    })
}

/// Sets each of `totals` to the combination of its run.
fn fold_runs<'g, T: Element, Op: ReduceOp<T>>(
    runs: Runs,
    input: Input<'g, T>,
    totals: Output<'g, T>,
    op: &Op,
) -> Kernel<'g, NdItem<1>> {
    kernel!(|it| {
        let run = it.global_linear_id();
        if run < totals.len() {
            let mut parts = [op.identity(); PARTS];
            runs.walk_in_parts(run, |k, at| parts[k] = op.combine(parts[k], input[at]));
            for k in 1..PARTS {
                parts[k] = op.combine(parts[k - 1], parts[k]);
            }
            totals[run] = parts[PARTS - 1];
        }
    })
}

/// Scans each run from its carry on.
fn scan_runs<'g, T: Element, Op: ReduceOp<T>, const INCLUSIVE: bool>(
    runs: Runs,
    input: Input<'g, T>,
    carries: Input<'g, T>,
    output: Output<'g, T>,
    op: &Op,
) -> Kernel<'g, NdItem<1>> {
    kernel!(|it| {
        let run = it.global_linear_id();
        if run < runs.count {
            let mut total = if run == 0 { op.identity() } else { carries[run - 1] };
            runs.walk(run, |at| {
                let next = op.combine(total, input[at]);
                output[at] = if INCLUSIVE { next } else { total };
                total = next;
            });
        }
    })
}
