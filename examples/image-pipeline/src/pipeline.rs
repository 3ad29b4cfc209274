//! The pipeline as kernels. Nothing here waits: the buffers order the commands, and stay on the device.

use syclone::prelude::*;
use syclone::{Error, algorithms, ops::Sum};

/// A binomial blur. The weights add up to 16.
pub const BLUR: [u32; 5] = [1, 4, 6, 4, 1];

/// Edge strengths are counted in this many levels.
pub const LEVELS: usize = 4096;

/// The index `step - reach` away from `at`. Past the border, the nearest pixel repeats.
#[device]
pub fn near(at: usize, step: usize, reach: usize, length: usize) -> usize {
    (at + step).saturating_sub(reach).min(length - 1)
}

/// The Sobel gradient of a 3 x 3 patch, as one of [`LEVELS`].
#[device]
pub fn strength(p: [[i32; 3]; 3]) -> u16 {
    let across = (p[0][2] + 2 * p[1][2] + p[2][2]) - (p[0][0] + 2 * p[1][0] + p[2][0]);
    let down = (p[2][0] + 2 * p[2][1] + p[2][2]) - (p[0][0] + 2 * p[0][1] + p[0][2]);
    ((across.unsigned_abs() + down.unsigned_abs()) >> 7) as u16
}

/// The brightness of a level that `rank` of `pixels` do not exceed. The `flat` pixels stay black.
#[device]
pub fn brightness(rank: u32, flat: u32, pixels: usize) -> u16 {
    ((rank - flat) as u64 * 65535 / (pixels as u64 - flat as u64).max(1)) as u16
}

pub fn run(queue: &Queue, grey: &Buffer<u16, 2>) -> Result<Buffer<u16, 2>, Error> {
    let blurred = blur(queue, &blur(queue, grey, [0, 1])?, [1, 0])?;
    equalise(queue, &edges(queue, &blurred)?, grey.shape())
}

/// Blurs down the image, or across it.
fn blur(
    queue: &Queue,
    image: &Buffer<u16, 2>,
    [down, across]: [usize; 2],
) -> Result<Buffer<u16, 2>, Error> {
    let [rows, columns] = image.shape();
    let blurred = Buffer::zeros([rows, columns]);
    queue.submit(|cgh| {
        let blurred = blurred.overwrite(cgh);
        cgh.parallel_for(
            [rows, columns],
            kernel!(name = "blur", |[r, c]| {
                let mut sum = 8;
                for step in 0..5 {
                    let row = near(r, down * step, down * 2, rows);
                    let column = near(c, across * step, across * 2, columns);
                    sum += BLUR[step] * image[[row, column]] as u32;
                }
                blurred[[r, c]] = (sum / 16) as u16;
            }),
        );
    })?;
    Ok(blurred)
}

/// Each pixel's level, row after row.
#[expect(clippy::needless_range_loop, reason = "the indices are also offsets into the image")]
fn edges(queue: &Queue, image: &Buffer<u16, 2>) -> Result<Buffer<u16>, Error> {
    let [rows, columns] = image.shape();
    let levels = Buffer::zeros(image.len());
    queue.submit(|cgh| {
        let levels = levels.overwrite(cgh);
        cgh.parallel_for(
            [rows, columns],
            kernel!(name = "edges", |[r, c]| {
                let mut patch = [[0; 3]; 3];
                for y in 0..3 {
                    for x in 0..3 {
                        patch[y][x] = image[[near(r, y, 1, rows), near(c, x, 1, columns)]] as i32;
                    }
                }
                levels[r * columns + c] = strength(patch);
            }),
        );
    })?;
    Ok(levels)
}

/// Spreads the levels evenly from black to white.
fn equalise(
    queue: &Queue,
    levels: &Buffer<u16>,
    shape: [usize; 2],
) -> Result<Buffer<u16, 2>, Error> {
    let (ranks, image) = (Buffer::<u32>::zeros(LEVELS), Buffer::zeros(shape));
    algorithms::histogram(queue, levels, &ranks, kernel!(|level| level as usize))?;
    algorithms::inclusive_scan(queue, &ranks, &ranks, Sum)?;
    queue.submit(|cgh| {
        let image = image.overwrite(cgh);
        cgh.parallel_for(
            shape,
            kernel!(name = "equalise", |[r, c]| {
                let level = levels[r * shape[1] + c] as usize;
                image[[r, c]] = brightness(ranks[level], ranks[0], levels.len());
            }),
        );
    })?;
    Ok(image)
}
