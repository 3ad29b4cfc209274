//! Swaps the rows and columns of a matrix.

use super::commands::Commands;
use super::require_same_shape;
use super::tiles::{GROUP, suits_tiles};
use crate::Error;
use crate::prelude::*;

const SIDE: usize = 32;

/// Sets `output[[c, r]]` to `input[[r, c]]`. The two may be one square buffer, which costs a copy.
///
/// ```
/// # use syclone::prelude::*;
/// let (wide, tall) = (Buffer::from_fn([2, 3], |[r, c]| 10 * r + c), Buffer::zeros([3, 2]));
/// syclone::algorithms::transpose(&Queue::new()?, &wide, &tall)?;
/// assert_eq!(tall.to_vec()?, [0, 10, 1, 11, 2, 12]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// `InvalidArgument` unless the shape of `output` is that of `input` reversed, and those of
/// [`Queue::submit`].
pub fn transpose<T: Element>(
    queue: &Queue,
    input: &Buffer<T, 2>,
    output: &Buffer<T, 2>,
) -> Result<Event, Error> {
    let [rows, columns] = input.shape();
    let turned = ("input transposed", [columns, rows]);
    require_same_shape("transpose", ("output", output.shape()), turned)?;
    Commands::run(queue, |commands| {
        let (input, info) = (commands.apart(input, output)?, commands.device());
        let fits = SIDE * (SIDE + 1) * size_of::<T>() <= info.local_memory / 2;
        if suits_tiles::<T>(info) && fits && rows.min(columns) >= SIDE / 2 {
            return commands.submit_in_groups(GROUP, |cgh, group| {
                transpose_tiles(cgh, group, &input, output);
            });
        }
        // `host` sees the transposition in the indices, and takes it in strips.
        commands.submit(|cgh| {
            let (input, output) = (input.read(cgh), output.overwrite(cgh));
            cgh.parallel_for(output.shape(), kernel!(|[c, r]| output[[c, r]] = input[[r, c]]));
        })
    })
}

/// Each group turns a square in local memory, so that it both reads and writes along rows.
fn transpose_tiles<T: Element>(
    cgh: &Handler<'_>,
    group: usize,
    input: &Buffer<T, 2>,
    output: &Buffer<T, 2>,
) {
    let (input, output) = (input.read(cgh), output.overwrite(cgh));
    let [down, across] = input.shape().map(|extent| extent.div_ceil(SIDE));
    // The spare column puts the elements of a column in different banks.
    let tile = cgh.local::<T, 2>([SIDE, SIDE + 1]);
    cgh.parallel_for(
        NdRange::new([down, across * group], [1, group]),
        kernel!(|it| {
            let (me, group, [rows, columns]) =
                (it.local_id()[1], it.local_range()[1], input.shape());
            let (top, left) = (it.group_id()[0] * SIDE, it.group_id()[1] * SIDE);
            for turn in 0..SIDE * SIDE / group {
                let (r, c) = ((turn * group + me) / SIDE, (turn * group + me) % SIDE);
                tile[[r, c]] = input[[(top + r).min(rows - 1), (left + c).min(columns - 1)]];
            }
            it.barrier();
            for turn in 0..SIDE * SIDE / group {
                let (c, r) = ((turn * group + me) / SIDE, (turn * group + me) % SIDE);
                if top + r < rows && left + c < columns {
                    output[[left + c, top + r]] = tile[[r, c]];
                }
            }
        }),
    );
}
