//! Algorithms over a sub-group or a work-group. `u32` stands for any data, and `Local` for global memory
//! too, in which the group's part starts at `base`.
//!
//! Each leaves its scratch memory so that the next can reuse it at once.

use syclone_macros::{DeviceType, device};

use crate::{Local, NdItem, Reduce, ReduceOp, SubGroup};

/// How many items of a group share a mailbox in [`fold_in_turns`].
pub(crate) const ITEMS_PER_MAILBOX: usize = 16;

/// One item's value, with padding that keeps a sub-group's accesses free of bank conflicts.
#[derive(Clone, Copy, DeviceType)]
pub(crate) struct Padded(u32);

/// The value of the item at `source`.
#[device]
pub(crate) fn exchange(
    it: NdItem<1>,
    scratch: Local<'_, Padded>,
    base: usize,
    me: usize,
    value: u32,
    source: usize,
) -> u32 {
    scratch[base + me].0 = value;
    it.barrier();
    let result = scratch[base + source].0;
    it.barrier();
    result
}

/// The IR's reduction over a sub-group, for any operator.
#[device]
pub(crate) fn reduce_sub_group(sub: SubGroup, value: u32, op: &Reduce<u32>) -> u32 {
    let (lane, mut total) = (sub.local_linear_id(), value);
    for round in 0..SubGroup::MAX_SIZE.ilog2() {
        let distance = 1usize << round;
        let above = sub.shuffle_down(total, distance);
        if lane & (2 * distance - 1) == 0 && lane + distance < sub.local_linear_range() {
            total = op.combine(total, above);
        }
    }
    sub.shuffle(total, 0)
}

/// The IR's scan over a sub-group, for any operator.
#[device]
pub(crate) fn scan_sub_group(sub: SubGroup, value: u32, op: &Reduce<u32>) -> u32 {
    let mut total = value;
    for round in 0..SubGroup::MAX_SIZE.ilog2() {
        let distance = 1usize << round;
        let below = sub.shuffle_up(total, distance);
        if distance <= sub.local_linear_id() {
            total = op.combine(below, total);
        }
    }
    total
}

/// The totals of the sub-groups up to the one at `last`, combined in order. The last item of each
/// sub-group brings its `total`. There are `count` sub-groups, and two slots for each.
#[device]
pub(crate) fn join_sub_groups(
    it: NdItem<1>,
    slots: Local<'_, u32>,
    base: usize,
    count: usize,
    total: u32,
    op: &Reduce<u32>,
    last: usize,
) -> u32 {
    let sub = it.sub_group();
    if sub.local_linear_id() + 1 == sub.local_linear_range() {
        slots[base + sub.group_linear_id()] = total;
    }
    it.barrier();
    if it.local_linear_id() == 0 {
        let mut so_far = slots[base];
        slots[base + count] = so_far;
        for next in 1..count {
            so_far = op.combine(so_far, slots[base + next]);
            slots[base + count + next] = so_far;
        }
    }
    it.barrier();
    slots[base + count + last]
}

/// As [`join_sub_groups`] up to the last, in local memory, but only the first item's result is meaningful. After the
/// last use of `slots`, no item has to wait for it.
#[device]
pub(crate) fn join_for_first(
    it: NdItem<1>,
    slots: Local<'_, u32>,
    count: usize,
    total: u32,
    op: &Reduce<u32>,
    is_last_use: bool,
) -> u32 {
    let (sub, mut so_far) = (it.sub_group(), total);
    if sub.local_linear_id() == 0 {
        slots[sub.group_linear_id()] = total;
    }
    it.barrier();
    if it.local_linear_id() == 0 {
        for next in 1..count {
            so_far = op.combine(so_far, slots[next]);
        }
    }
    if !is_last_use {
        it.barrier();
    }
    so_far
}

/// Every item's value, combined in a fixed order. Only the first item's result is meaningful.
#[device]
pub(crate) fn fold_to_first(
    it: NdItem<1>,
    scratch: Local<'_, Padded>,
    me: usize,
    size: usize,
    value: u32,
    op: &Reduce<u32>,
) -> u32 {
    let mut total = value;
    scratch[me].0 = total;
    let mut active = size;
    while active > 1 {
        it.barrier();
        let half = active.div_ceil(2);
        if me + half < active {
            total = op.combine(total, scratch[me + half].0);
            scratch[me].0 = total;
        }
        active = half;
    }
    it.barrier();
    total
}

/// As [`fold_to_first`], and in the same order, but the items take turns at a few mailboxes. So a launch
/// of many groups needs little global memory.
#[device]
pub(crate) fn fold_in_turns(
    it: NdItem<1>,
    mailboxes: Local<'_, u32>,
    group: usize,
    me: usize,
    size: usize,
    value: u32,
    op: &Reduce<u32>,
) -> u32 {
    let count = size.div_ceil(ITEMS_PER_MAILBOX);
    let (mut total, mut active) = (value, size);
    while active > 1 {
        let half = active.div_ceil(2);
        let mut first = half;
        while first < active {
            let end = active.min(first + count);
            if first <= me && me < end {
                mailboxes[group * count + me - first] = total;
            }
            it.barrier();
            let sender = me + half;
            if first <= sender && sender < end {
                total = op.combine(total, mailboxes[group * count + sender - first]);
            }
            it.barrier();
            first = end;
        }
        active = half;
    }
    total
}
