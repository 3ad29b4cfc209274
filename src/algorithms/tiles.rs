//! What the algorithms' forms for GPUs share.
//!
//! There a run belongs to a work-group or a sub-group, which walks it a *tile* at a time. A tile is a few
//! *rows*, in each of which neighbouring items take neighbouring elements, so that memory serves them at
//! once. No group waits for another: what groups must share, they leave for the next launch.
//!
//! Each kernel works in groups of any power of two up to [`GROUP`], as a driver may allow fewer items.

use super::runs::is_cpu;
use crate::DeviceInfo;
use crate::prelude::*;

pub(super) const GROUP: usize = 256;

/// So many groups fill a multiprocessor.
pub(super) const GROUPS_PER_UNIT: usize = 8;

/// A larger element fills a sector of memory by itself, and a tile of those would not fit in registers.
const MAX_ELEMENT_BYTES: usize = 32;

const LEAST_LOCAL_BYTES: usize = 16 << 10;

/// Whether a device should take elements of `T` in tiles.
pub(super) fn suits_tiles<T>(info: &DeviceInfo) -> bool {
    !is_cpu(info) && info.local_memory >= LEAST_LOCAL_BYTES && size_of::<T>() <= MAX_ELEMENT_BYTES
}

/// `input[at]`, or the last element if that is past the end. A guard would be a branch, which keeps an
/// item from asking for all of its rows before the first arrives.
#[device]
pub(super) fn nearest<T: Element>(input: impl Load<T>, at: usize) -> T {
    input[at.min(input.len() - 1)]
}

/// `input[at]`, or `padding` if that is past the end, as [`nearest`] loads it.
#[device]
pub(super) fn padded<T: Element>(input: impl Load<T>, at: usize, padding: T) -> T {
    let element = nearest(input, at);
    if at < input.len() { element } else { padding }
}

/// Calls `step` with each of `0..count`, up to 16. The optimiser would leave a long body in a loop, and
/// the arrays that it indexes could then not be registers.
#[device]
pub(super) fn unrolled(count: usize, mut step: impl FnMut(usize)) {
    four_times(|high| {
        if 4 * high < count {
            four_times(|low| {
                if 4 * high + low < count {
                    step(4 * high + low);
                }
            });
        }
    });
}

#[device]
fn four_times(mut step: impl FnMut(usize)) {
    step(0);
    step(1);
    step(2);
    step(3);
}
