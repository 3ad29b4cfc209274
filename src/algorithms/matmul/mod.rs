//! The product of two matrices.

mod blocked;
mod tiled;

use super::commands::Commands;
use super::require_same_shape;
use super::runs::is_cpu;
use super::tiles::{GROUP, suits_tiles};
use crate::prelude::*;
use crate::{Error, ErrorKind};

/// With fewer rows or columns than this, most of a block or a tile would be padding.
const LEAST_SIDE: usize = 4;

/// Sets `c` to the matrix product `a × b`. If `a` has no columns, that is all zeros.
///
/// Each product is fused with its addition. The order of the terms is the same on each run of a device.
///
/// ```
/// # use syclone::prelude::*;
/// let a = Buffer::from_fn([2, 3], |[r, c]| (3 * r + c) as f32);
/// let (ones, sums) = (Buffer::from_fn([3, 1], |[_, _]| 1.0), Buffer::zeros([2, 1]));
/// syclone::algorithms::matmul(&Queue::new()?, &a, &ones, &sums)?;
/// assert_eq!(sums.to_vec()?, [3.0, 12.0]);
/// # Ok::<(), syclone::Error>(())
/// ```
///
/// # Errors
/// `InvalidArgument` unless the shapes are `[m, k]`, `[k, n]` and `[m, n]`, and those of [`Queue::submit`].
pub fn matmul<T: Float>(
    queue: &Queue,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) -> Result<Event, Error> {
    let ([rows, depth], [b_rows, columns]) = (a.shape(), b.shape());
    if depth != b_rows {
        let message = format!("matmul: `a` has {depth} columns, but `b` has {b_rows} rows");
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    require_same_shape("matmul", ("c", c.shape()), ("a × b", [rows, columns]))?;
    Commands::run(queue, |commands| {
        let (a, b, info) = (&commands.apart(a, c)?, &commands.apart(b, c)?, commands.device());
        let is_thin = depth == 0 || rows.min(columns) < LEAST_SIDE;
        if !is_thin && is_cpu(info) {
            return blocked::multiply(commands, a, b, c);
        }
        if !is_thin && suits_tiles::<T>(info) && info.max_group_size >= GROUP {
            match tiled::multiply(commands, a, b, c) {
                // The driver allows this kernel fewer items than a tile needs.
                Err(error) if error.kind() == ErrorKind::InvalidArgument => {}
                outcome => return outcome,
            }
        }
        commands.submit(|cgh| {
            let (a, b, c) = (a.read(cgh), b.read(cgh), c.overwrite(cgh));
            cgh.parallel_for(
                c.shape(),
                kernel!(|[row, column]| {
                    let mut sum = T::ZERO;
                    for k in 0..depth {
                        sum = a[[row, k]].mul_add(b[[k, column]], sum);
                    }
                    c[[row, column]] = sum;
                }),
            );
        })
    })
}
