//! Algorithms over the items of a work-group or a sub-group, as a native body runs them.

use std::panic::Location;

use syclone_ir::{SUB_GROUP_SIZE, SubGroupOp, Team};

use super::NdItem;
use crate::{DeviceType, ReduceOp, native};

/// Consecutive items of a work-group, and this item's place among them.
#[derive(Clone, Copy, Debug)]
struct Members {
    team: Team,
    first: usize,
    len: usize,
    me: usize,
}

impl Members {
    #[track_caller]
    fn gather<T: DeviceType>(self, value: T) -> Vec<T> {
        let values = native::machine().meet(self.team, Box::new(value), Location::caller());
        values.iter().map(|value| *value.downcast_ref().expect("one place has one type")).collect()
    }

    /// Floats get the bits that they get on other devices: see [`SubGroupOp`].
    #[track_caller]
    fn reduce<T: DeviceType>(self, value: T, op: impl ReduceOp<T>) -> T {
        let (values, combine) = (self.gather(value), |a, b| op.combine(a, b));
        let sub_groups = values.chunks(SubGroup::MAX_SIZE);
        let totals = sub_groups.map(|values| SubGroupOp::reduce(values.to_vec(), combine));
        totals.reduce(combine).unwrap_or(op.identity())
    }

    /// The first `count` values, combined as a scan does.
    #[track_caller]
    fn scan<T: DeviceType>(self, value: T, op: impl ReduceOp<T>, count: usize) -> T {
        let (values, combine) = (self.gather(value), |a, b| op.combine(a, b));
        let sub_groups = values[..count].chunks(SubGroup::MAX_SIZE);
        let totals = sub_groups.map(|values| SubGroupOp::last_of_scan(values.to_vec(), combine));
        totals.reduce(combine).unwrap_or(op.identity())
    }
}

/// A work-group. Every item of it must reach each of its algorithms, as it must a barrier.
///
/// ```
/// # use syclone::prelude::*;
/// use syclone::ops::Sum;
///
/// let x = Buffer::from_vec(vec![1u32, 2, 3, 4]);
/// Queue::new()?.parallel_for(NdRange::new(4, 2), kernel!(|it| {
///     let at = it.global_linear_id();
///     x[at] = it.group().reduce(x[at], Sum);
/// }))?;
/// assert_eq!(x.to_vec()?, [3, 3, 7, 7]);
/// # Ok::<(), syclone::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Group<const D: usize>(Members);

/// Up to 32 items of a work-group, consecutive by local linear id, on every device. Every item of
/// the sub-group must reach each of its algorithms, and the rest of the work-group need not. Unlike a
/// barrier, they order no accesses to memory.
#[derive(Clone, Copy, Debug)]
pub struct SubGroup(Members);

impl<const D: usize> Group<D> {
    pub(super) fn of(item: &NdItem<D>) -> Self {
        let len = item.local_range().iter().product();
        Self(Members { team: Team::WorkGroup, first: 0, len, me: item.local_linear_id() })
    }
}

impl SubGroup {
    /// The size of every sub-group but the last of a work-group, which may be smaller.
    pub const MAX_SIZE: usize = SUB_GROUP_SIZE as usize;

    pub(super) fn of<const D: usize>(item: &NdItem<D>) -> Self {
        let group = Group::of(item).0;
        let me = group.me % Self::MAX_SIZE;
        let first = group.me - me;
        Self(Members {
            team: Team::SubGroup,
            first,
            len: (group.len - first).min(Self::MAX_SIZE),
            me,
        })
    }

    /// The place of this sub-group in its work-group.
    pub fn group_linear_id(&self) -> usize {
        self.0.first / Self::MAX_SIZE
    }

    /// The value of the item at `from`, which may differ between items. An item that names none of
    /// the sub-group gets its own value.
    #[track_caller]
    pub fn shuffle<T: DeviceType>(&self, value: T, from: usize) -> T {
        self.0.gather(value).get(from).copied().unwrap_or(value)
    }

    /// [`shuffle`](Self::shuffle) from the item `delta` places higher.
    #[track_caller]
    pub fn shuffle_down<T: DeviceType>(&self, value: T, delta: usize) -> T {
        self.shuffle(value, self.0.me.saturating_add(delta))
    }

    /// [`shuffle`](Self::shuffle) from the item `delta` places lower.
    #[track_caller]
    pub fn shuffle_up<T: DeviceType>(&self, value: T, delta: usize) -> T {
        self.shuffle(value, self.0.me.checked_sub(delta).unwrap_or(self.0.me))
    }

    /// [`shuffle`](Self::shuffle) from the item whose id differs in the bits of `mask`.
    #[track_caller]
    pub fn shuffle_xor<T: DeviceType>(&self, value: T, mask: usize) -> T {
        self.shuffle(value, self.0.me ^ mask)
    }
}

macro_rules! algorithms {
    () => {
        /// This item's place in it.
        pub fn local_linear_id(&self) -> usize {
            self.0.me
        }

        /// The number of its items.
        pub fn local_linear_range(&self) -> usize {
            self.0.len
        }

        /// Every item's value, combined.
        #[track_caller]
        pub fn reduce<T: DeviceType>(&self, value: T, op: impl ReduceOp<T>) -> T {
            self.0.reduce(value, op)
        }

        /// The values of the items up to this one, combined.
        #[track_caller]
        pub fn inclusive_scan<T: DeviceType>(&self, value: T, op: impl ReduceOp<T>) -> T {
            self.0.scan(value, op, self.0.me + 1)
        }

        /// The values of the items before this one, combined: for the first, the identity.
        #[track_caller]
        pub fn exclusive_scan<T: DeviceType>(&self, value: T, op: impl ReduceOp<T>) -> T {
            self.0.scan(value, op, self.0.me)
        }

        /// The value of the item whose local linear id is `from`. There must be one.
        #[track_caller]
        pub fn broadcast<T: DeviceType>(&self, value: T, from: usize) -> T {
            self.0.gather(value).as_slice()[from]
        }

        /// Whether `condition` holds for any item.
        #[track_caller]
        pub fn any(&self, condition: bool) -> bool {
            self.0.gather(condition).contains(&true)
        }

        /// Whether `condition` holds for every item.
        #[track_caller]
        pub fn all(&self, condition: bool) -> bool {
            !self.any(!condition)
        }
    };
}

impl<const D: usize> Group<D> {
    algorithms!();
}

impl SubGroup {
    algorithms!();
}
