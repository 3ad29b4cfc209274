//! The same pipeline in plain Rust, which checks the device. `#[device]` functions run here too.

use std::array::from_fn;

use crate::pipeline::{BLUR, LEVELS, brightness, near, strength};

pub fn run([rows, columns]: [usize; 2], grey: &[u16]) -> Vec<u16> {
    let image = |pixel: &dyn Fn(usize, usize) -> u16| -> Vec<u16> {
        (0..rows * columns).map(|at| pixel(at / columns, at % columns)).collect()
    };
    let blur = |tap: &dyn Fn(usize) -> u16| {
        (((0..5).map(|step| BLUR[step] * u32::from(tap(step))).sum::<u32>() + 8) / 16) as u16
    };
    let across = image(&|r, c| blur(&|step| grey[r * columns + near(c, step, 2, columns)]));
    let blurred = image(&|r, c| blur(&|step| across[near(r, step, 2, rows) * columns + c]));
    let levels = image(&|r, c| {
        let pixel = |y, x| blurred[near(r, y, 1, rows) * columns + near(c, x, 1, columns)];
        strength(from_fn(|y| from_fn(|x| pixel(y, x).into())))
    });

    let mut ranks = [0; LEVELS];
    levels.iter().for_each(|&level| ranks[usize::from(level)] += 1);
    (1..LEVELS).for_each(|level| ranks[level] += ranks[level - 1]);
    levels
        .iter()
        .map(|&level| brightness(ranks[usize::from(level)], ranks[0], levels.len()))
        .collect()
}
