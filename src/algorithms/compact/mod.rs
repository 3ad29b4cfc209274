//! Keeps the elements that pass a test.

mod tiled;

use super::commands::Commands;
use super::runs::Runs;
use super::scan::scan;
use super::tiles::suits_tiles;
use super::{require_apart, require_same_shape};
use crate::Error;
use crate::ops::Sum;
use crate::prelude::*;

/// Copies the elements of `input` for which `keep` holds to the start of `output`, in order, and
/// sets the one element of `count` to their number. The rest of `output` stays as it was.
///
/// `keep` is asked twice about an element, and must give the same answer.
///
/// # Errors
/// `InvalidArgument` unless `input` and `output` have one length and `count` is one element
/// outside `output`, and those of [`Queue::submit`].
pub fn compact<T: Element>(
    queue: &Queue,
    input: &Buffer<T>,
    output: &Buffer<T>,
    count: &Buffer<usize>,
    keep: Kernel<'static, T, bool>,
) -> Result<Event, Error> {
    require_same_shape("compact", ("input", input.shape()), ("output", output.shape()))?;
    require_same_shape("compact", ("count", count.shape()), ("one number", [1]))?;
    require_apart("compact", ("output", output), ("count", count))?;
    Commands::run(queue, |commands| {
        let input = commands.apart(input, output)?;
        let input = commands.apart(&input, count)?;
        if input.is_empty() {
            commands.submit(|cgh| cgh.fill(count.overwrite(cgh), 0))
        } else if suits_tiles::<T>(commands.device()) {
            tiled::copy_kept_tiles(commands, &input, output, count, &keep)
        } else {
            copy_kept(commands, &input, output, count, &keep)
        }
    })
}

/// `input` is not empty.
fn copy_kept<T: Element>(
    commands: &mut Commands<'_>,
    input: &Buffer<T>,
    output: &Buffer<T>,
    count: &Buffer<usize>,
    keep: &Kernel<'static, T, bool>,
) -> Result<(), Error> {
    let runs = Runs::new(commands.device(), input.len());
    // How many elements each run keeps, and then where they end in the output.
    let ends = Buffer::<usize>::zeros(runs.count);
    commands.submit_in_groups(runs.group, |cgh, group| {
        let (input, kept) = (input.read(cgh), ends.overwrite(cgh));
        cgh.parallel_for(
            runs.range(group),
            kernel!(name = "count_kept", |it| {
                let run = it.global_linear_id();
                if run < runs.count {
                    let mut found = 0;
                    runs.walk_in_parts(run, |_, at| found += keep.call(input[at]) as usize);
                    kept[run] = found;
                }
            }),
        );
    })?;
    scan::<_, _, true>(commands, &ends, &ends, &Sum)?;
    commands.submit_in_groups(runs.group, |cgh, group| {
        let (input, ends) = (input.read(cgh), ends.read(cgh));
        let (output, count) = (output.write(cgh), count.overwrite(cgh));
        cgh.parallel_for(
            runs.range(group),
            kernel!(name = "copy_kept", |it| {
                let run = it.global_linear_id();
                if run < runs.count {
                    let (mut from, end) = (runs.start(run), ends[run]);
                    let mut to = if run == 0 { 0 } else { ends[run - 1] };
                    // A later element replaces one that is not kept, which spares a branch that no
                    // processor could predict.
                    while to < end {
                        // So many more are sure to be needed, and a counted loop is quicker.
                        let needed = end - to;
                        for at in from..from + needed {
                            let element = input[at];
                            output[to] = element;
                            to += keep.call(element) as usize;
                        }
                        from += needed;
                    }
                    if run + 1 == runs.count {
                        count[0] = end;
                    }
                }
            }),
        );
    })
}
