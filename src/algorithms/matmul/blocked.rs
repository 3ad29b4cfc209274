//! The product on a CPU, which keeps a block of sums in vector registers.
//!
//! `a` is first packed into *blocks* of a few rows, and `b` into *panels* that are two registers wide, so
//! that the innermost loop reads two streams. A work-group is one row of lanes. It takes one panel, and a
//! *strip* of blocks.

use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::tiles::unrolled;
use crate::prelude::*;

/// The rows of a strip. Consecutive groups read the same one, which should stay in the second-level cache.
const STRIP_ROWS: usize = 96;

/// A strip's blocks share so much of a panel, which should stay in the first-level cache.
const PANEL_BYTES: usize = 16 << 10;

/// No matrix is empty.
pub(super) fn multiply<T: Float>(
    commands: &mut Commands<'_>,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) -> Result<(), Error> {
    // Two registers of sums for each row of a block, two of `b` and one of `a`: of AVX-512's 32, or of 16.
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx512f") {
        return multiply_in::<T, 12>(commands, 128, a, b, c);
    }
    multiply_in::<T, 6>(commands, 64, a, b, c)
}

/// With blocks of `BLOCK` rows, and panels that are `row_bytes` wide.
fn multiply_in<T: Float, const BLOCK: usize>(
    commands: &mut Commands<'_>,
    row_bytes: usize,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) -> Result<(), Error> {
    let ([rows, depth], columns) = (a.shape(), c.shape()[1]);
    let width = commands.group_size(row_bytes / size_of::<T>());
    let (block_count, panel_count) = (rows.div_ceil(BLOCK), columns.div_ceil(width));
    let blocks = Buffer::<[T; BLOCK], 2>::zeros([block_count, depth]);
    let panels = Buffer::<T, 2>::zeros([panel_count, depth * width]);
    commands.submit(|cgh| {
        let (a, blocks) = (a.read(cgh), blocks.overwrite(cgh));
        cgh.parallel_for(
            blocks.shape(),
            kernel!(name = "pack_blocks", |[block, k]| {
                let row = |r: usize| (block * BLOCK + r).min(rows - 1);
                blocks[[block, k]] = std::array::from_fn(|r| a[[row(r), k]]);
            }),
        );
    })?;
    commands.submit(|cgh| {
        let (b, panels) = (b.read(cgh), panels.overwrite(cgh));
        cgh.parallel_for(
            [depth, panel_count, width],
            kernel!(name = "pack_panels", |[k, panel, lane]| {
                let column = panel * width + lane;
                panels[[panel, k * width + lane]] =
                    if column < columns { b[[k, column]] } else { T::ZERO };
            }),
        );
    })?;
    commands.submit(|cgh| {
        let (blocks, panels, c) = (blocks.read(cgh), panels.read(cgh), c.overwrite(cgh));
        cgh.parallel_for(
            NdRange::new([rows.div_ceil(STRIP_ROWS), panel_count * width], [1, width]),
            kernel!(name = "multiply_blocks", |it| {
                let ([strip, panel], [_, lane], [_, width]) =
                    (it.group_id(), it.local_id(), it.local_range());
                let (column, mut first) = (it.global_id()[1], 0);
                while first < depth {
                    let end = depth.min(first + PANEL_BYTES / size_of::<T>() / width);
                    let top = strip * (STRIP_ROWS / BLOCK);
                    for block in top..block_count.min(top + STRIP_ROWS / BLOCK) {
                        let mut sums = [T::ZERO; BLOCK];
                        for k in first..end {
                            let factor = panels[[panel, k * width + lane]];
                            unrolled(BLOCK, |r| {
                                sums[r] = blocks[[block, k]][r].mul_add(factor, sums[r])
                            });
                        }
                        unrolled(BLOCK, |r| {
                            let row = block * BLOCK + r;
                            if row < rows && column < columns {
                                let earlier = if first == 0 { T::ZERO } else { c[[row, column]] };
                                c[[row, column]] = earlier + sums[r];
                            }
                        });
                    }
                    first = end;
                }
            }),
        );
    })
}
