//! Counts elements by bin.

use std::sync::atomic::Ordering::Relaxed;

use super::commands::Commands;
use super::runs::is_cpu;
use super::tally::{new_tally, tallied_runs, tally_run};
use super::tiles::{GROUP, nearest};
use crate::Error;
use crate::prelude::*;

/// A CPU's group counts at least so many elements for each bin that it has to clear and publish.
const ELEMENTS_PER_BIN: usize = 64;

/// A GPU needs more groups, so it settles for fewer.
const GPU_ELEMENTS_PER_BIN: usize = 8;

/// More bins than this leave room for too few groups on a GPU's multiprocessor.
const MAX_LOCAL_BINS: usize = 4096;

/// Sets `counts[b]` to the number of elements of `input` for which `bin` gives `b`.
///
/// A count wraps if its type is too narrow. A bin past the end of `counts` is a `KernelPanic`.
///
/// # Errors
/// Those of [`Queue::submit`].
pub fn histogram<T: Element, C: Int + AtomicElement>(
    queue: &Queue,
    input: &Buffer<T>,
    counts: &Buffer<C>,
    bin: Kernel<'static, T, usize>,
) -> Result<Event, Error> {
    Commands::run(queue, |commands| {
        let input = commands.apart(input, counts)?;
        commands.submit(|cgh| cgh.fill(counts.overwrite(cgh), C::ZERO))?;
        count(commands, &input, counts, &bin)
    })
}

fn count<T: Element, C: Int + AtomicElement>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    counts: &Buffer<C>,
    bin: &Kernel<'static, T, usize>,
) -> Result<(), Error> {
    let (info, bins) = (commands.device(), counts.len());
    commands.submit_in_groups(GROUP, |cgh, group| {
        let (input, counts) = (input.read(cgh), counts.atomic(cgh));
        if bins > MAX_LOCAL_BINS.min(info.local_memory / 2 / size_of::<u32>()) {
            return cgh.parallel_for(
                input.len(),
                kernel!(name = "count_globally", |at| {
                    counts[bin.call(input[at])].fetch_add(C::ONE, Relaxed);
                }),
            );
        }
        if !is_cpu(info) {
            let runs = tallied_runs(info, input.len(), bins.max(GROUP) * GPU_ELEMENTS_PER_BIN);
            let tally = new_tally(cgh, bins);
            return cgh.parallel_for(
                runs.group_each(group),
                kernel!(name = "count_tiles", |it| {
                    tally_run(
                        it,
                        runs,
                        tally,
                        |at| bin.call(nearest(input, at)),
                        |own, count| {
                            if count > 0 {
                                counts[own].fetch_add(C::cast(count), Relaxed);
                            }
                        },
                    );
                }),
            );
        }
        let steps = bins.div_ceil(group).max(1) * ELEMENTS_PER_BIN;
        let tally = cgh.local_atomic::<u32, 1>(bins);
        cgh.parallel_for(
            NdRange::new(input.len().div_ceil(steps * group) * group, group),
            kernel!(name = "count_locally", |it| {
                let (me, [group]) = (it.local_linear_id(), it.local_range());
                for own in (me..bins).step_by(group) {
                    tally[own].store(0, Relaxed);
                }
                it.barrier();
                let first = it.group_linear_id() * steps * group + me;
                for step in 0..steps {
                    let at = first + step * group;
                    if at < input.len() {
                        tally[bin.call(input[at])].fetch_add(1, Relaxed);
                    }
                }
                it.barrier();
                for own in (me..bins).step_by(group) {
                    counts[own].fetch_add(C::cast(tally[own].load(Relaxed)), Relaxed);
                }
            }),
        );
    })
}
