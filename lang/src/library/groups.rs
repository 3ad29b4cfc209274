//! Algorithms over a work-group, through local memory. `u32` stands for any data.
//!
//! Each ends with a barrier, so that the next can reuse the scratch memory at once.

use syclone_macros::device;

use crate::{Local, NdItem, Reduce, ReduceOp, SubGroup};

const SEGMENT: usize = SubGroup::MAX_SIZE;

/// The value of the item at `source`.
#[device]
pub(crate) fn exchange(
    it: NdItem<1>,
    scratch: Local<'_, u32>,
    me: usize,
    value: u32,
    source: usize,
) -> u32 {
    scratch[me] = value;
    it.barrier();
    let result = scratch[source];
    it.barrier();
    result
}

/// The values up to that of the item at `source`, combined in order: from the start of the group
/// with `spans_group`, and otherwise from the start of its sub-group.
#[device]
#[expect(clippy::too_many_arguments, reason = "only lowering calls it")]
pub(crate) fn scan(
    it: NdItem<1>,
    scratch: Local<'_, u32>,
    me: usize,
    size: usize,
    value: u32,
    op: &Reduce<u32>,
    spans_group: bool,
    source: usize,
) -> u32 {
    scratch[me] = value;
    it.barrier();
    let first = me * SEGMENT;
    if first < size {
        let mut total = scratch[first];
        for at in first + 1..size.min(first + SEGMENT) {
            total = op.combine(total, scratch[at]);
            scratch[at] = total;
        }
    }
    it.barrier();
    let mut result = scratch[source];
    if spans_group {
        // After the items' own slots come the totals up to the end of each segment.
        if me == 0 && size > SEGMENT {
            let mut total = scratch[SEGMENT - 1];
            scratch[size] = total;
            for segment in 1..(size - 1) / SEGMENT {
                total = op.combine(total, scratch[segment * SEGMENT + SEGMENT - 1]);
                scratch[size + segment] = total;
            }
        }
        it.barrier();
        if source >= SEGMENT {
            result = op.combine(scratch[size + source / SEGMENT - 1], result);
        }
    }
    it.barrier();
    result
}

/// Every item's value, combined in a fixed order. Only the first item's result is meaningful.
#[device]
pub(crate) fn fold_to_first(
    it: NdItem<1>,
    scratch: Local<'_, u32>,
    me: usize,
    size: usize,
    value: u32,
    op: &Reduce<u32>,
) -> u32 {
    let mut total = value;
    scratch[me] = total;
    let mut active = size;
    while active > 1 {
        it.barrier();
        let half = active.div_ceil(2);
        if me + half < active {
            total = op.combine(total, scratch[me + half]);
            scratch[me] = total;
        }
        active = half;
    }
    it.barrier();
    total
}
