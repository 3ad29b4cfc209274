//! The product on a CPU, which keeps a block of sums in vector registers.
//!
//! `b` is first packed into *panels*, each two registers wide. A work-group is one row of lanes. It takes
//! one panel and a *strip* of the rows of `a`, and goes down the strip a *block* of rows at a time.

use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::tiles::unrolled;
use crate::prelude::*;

/// Twelve registers of sums, two of `b` and one of `a` fit in AVX2's sixteen.
const BLOCK: usize = 6;

/// Consecutive groups read the same strip, which should stay in the second-level cache.
const STRIP: usize = 16 * BLOCK;

/// A strip's blocks share so much of a panel, which should stay in the first-level cache.
const PANEL_BYTES: usize = 16 << 10;

/// The columns of a panel.
fn panel_width<T>() -> usize {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx512f") {
        return 128 / size_of::<T>();
    }
    64 / size_of::<T>()
}

/// No matrix is empty.
pub(super) fn multiply<T: Float>(
    commands: &mut Commands<'_>,
    a: &Buffer<T, 2>,
    b: &Buffer<T, 2>,
    c: &Buffer<T, 2>,
) -> Result<(), Error> {
    let ([rows, depth], columns) = (a.shape(), c.shape()[1]);
    let width = commands.group_size(panel_width::<T>());
    let (panels, stage) = (columns.div_ceil(width), PANEL_BYTES / (width * size_of::<T>()));
    let packed = Buffer::<T, 3>::zeros([panels, depth, width]);
    commands.submit(|cgh| {
        let (b, packed) = (b.read(cgh), packed.overwrite(cgh));
        cgh.parallel_for(
            [depth, panels, width],
            kernel!(name = "pack_panels", |[k, panel, lane]| {
                let column = panel * width + lane;
                packed[[panel, k, lane]] = if column < columns { b[[k, column]] } else { T::ZERO };
            }),
        );
    })?;
    commands.submit(|cgh| {
        let (a, packed, c) = (a.read(cgh), packed.read(cgh), c.overwrite(cgh));
        cgh.parallel_for(
            NdRange::new([rows.div_ceil(STRIP), panels * width], [1, width]),
            kernel!(name = "multiply_blocks", |it| {
                let ([strip, panel], lane, column) =
                    (it.group_id(), it.local_id()[1], it.global_id()[1]);
                let blocks = (rows - strip * STRIP).min(STRIP).div_ceil(BLOCK);
                let mut first = 0;
                while first < depth {
                    let end = depth.min(first + stage);
                    for block in 0..blocks {
                        let (top, mut sums) = (strip * STRIP + block * BLOCK, [T::ZERO; BLOCK]);
                        for k in first..end {
                            let factor = packed[[panel, k, lane]];
                            unrolled(BLOCK, |r| {
                                sums[r] = a[[(top + r).min(rows - 1), k]].mul_add(factor, sums[r]);
                            });
                        }
                        unrolled(BLOCK, |r| {
                            if top + r < rows && column < columns {
                                let earlier =
                                    if first == 0 { T::ZERO } else { c[[top + r, column]] };
                                c[[top + r, column]] = earlier + sums[r];
                            }
                        });
                    }
                    first = end;
                }
            }),
        );
    })
}
