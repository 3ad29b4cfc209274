//! The product on a GPU.
//!
//! A group is a square of items, and makes a square tile of `c`. It passes slices of `a` and `b` through local
//! memory. Each item keeps a square of sums in registers, whose rows and columns are spread over the tile, so
//! that neighbours use neighbouring banks and sectors.

use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::tiles::{GROUP, unrolled};
use crate::prelude::*;

/// The items along a side of a group, and the depth of a slice.
const SIDE: usize = GROUP.isqrt();

/// No matrix is empty.
pub(super) fn multiply<T: Float>(
    commands: &mut Commands<'_>,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) -> Result<(), Error> {
    // More sums need fewer loads for each product, if they fit the registers and leave no multiprocessor idle.
    let large_tiles = c.shape().map(|extent| extent / (8 * SIDE));
    let is_large = large_tiles[0] * large_tiles[1] >= commands.device().compute_units;
    let multiply = if size_of::<T>() <= 4 && is_large {
        multiply_tiles::<T, 8>
    } else {
        multiply_tiles::<T, 4>
    };
    commands.submit(|cgh| multiply(cgh, a, b, c))
}

/// An item has `SUMS` sums along each side.
fn multiply_tiles<T: Float, const SUMS: usize>(
    cgh: &Handler<'_>,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) {
    let (a, b, c) = (a.read(cgh), b.read(cgh), c.overwrite(cgh));
    let a_slice = cgh.local::<T, 2>([SUMS * SIDE, SIDE]);
    // Two rows of items store at once, and the padding gives them different banks.
    let b_slice = cgh.local::<T, 2>([SIDE, SUMS * SIDE + SIDE]);
    cgh.parallel_for(
        NdRange::new(c.shape().map(|extent| extent.div_ceil(SUMS * SIDE) * SIDE), [SIDE, SIDE]),
        kernel!(|it| {
            let ([y, x], [rows, columns], depth) = (it.local_id(), c.shape(), a.shape()[1]);
            let row = |i: usize| (it.group_id()[0] * SUMS + i) * SIDE + y;
            let column = |j: usize| (it.group_id()[1] * SUMS + j) * SIDE + x;
            // Past an edge of `c`, any element will do. Past the depth both factors are zero.
            let fetch = |first: usize| {
                let (mut of_a, mut of_b) = ([T::ZERO; SUMS], [T::ZERO; SUMS]);
                unrolled(SUMS, |n| {
                    let from_a = a[[row(n).min(rows - 1), (first + x).min(depth - 1)]];
                    let from_b = b[[(first + y).min(depth - 1), column(n).min(columns - 1)]];
                    of_a[n] = if first + x < depth { from_a } else { T::ZERO };
                    of_b[n] = if first + y < depth { from_b } else { T::ZERO };
                });
                (of_a, of_b)
            };
            let (mut sums, mut fetched) = ([[T::ZERO; SUMS]; SUMS], fetch(0));
            for slice in 0..depth.div_ceil(SIDE) {
                unrolled(SUMS, |n| {
                    a_slice[[n * SIDE + y, x]] = fetched.0[n];
                    b_slice[[y, n * SIDE + x]] = fetched.1[n];
                });
                it.barrier();
                // The next slice is on its way while this one is multiplied.
                if (slice + 1) * SIDE < depth {
                    fetched = fetch((slice + 1) * SIDE);
                }
                for k in 0..SIDE {
                    let mut factors = [T::ZERO; SUMS];
                    unrolled(SUMS, |j| factors[j] = b_slice[[k, j * SIDE + x]]);
                    unrolled(SUMS, |i| {
                        let own = a_slice[[i * SIDE + y, k]];
                        unrolled(SUMS, |j| sums[i][j] = own.mul_add(factors[j], sums[i][j]));
                    });
                }
                it.barrier();
            }
            unrolled(SUMS, |i| {
                unrolled(SUMS, |j| {
                    if row(i) < rows && column(j) < columns {
                        c[[row(i), column(j)]] = sums[i][j];
                    }
                });
            });
        }),
    );
}
