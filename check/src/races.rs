//! Finds data races among work-items that run one after another.
//!
//! Two accesses are ordered if one item makes both, if a barrier of their group lies between them,
//! or if the first's item releases after it and the second's acquires before it. That last rule does
//! not match the two atomics, so it can miss a race but never invents one.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;
use syclone_lang::native::AccessKind;

/// Accesses are recorded for aligned runs of this many bytes, with a bit for each.
const GRANULE: usize = 8;

/// A work-item, and the linear id of its group. In a plain range, each item is a group.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Item {
    pub id: [u64; 3],
    pub group: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub item: Item,
    pub location: &'static Location<'static>,
    pub writes: bool,
    pub is_atomic: bool,
    time: u64,
    bytes: u8,
}

/// Addresses are well spread already, and the default hash would be most of the work.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_usize(self.0 as usize ^ usize::from(*byte)));
    }

    fn write_usize(&mut self, address: usize) {
        self.0 = (address as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
}

/// The accesses to some memory that a later one could race with.
#[derive(Default)]
pub(crate) struct History(HashMap<usize, SmallVec<[Access; 1]>, BuildHasherDefault<AddressHasher>>);

/// What orders the accesses of one launch. Each time is a count of accesses.
#[derive(Default)]
pub(crate) struct Order {
    now: u64,
    /// The running group's latest barrier.
    barrier: u64,
    /// Accesses up to these times are released, by item and by group.
    item_released: HashMap<[u64; 3], u64>,
    group_released: HashMap<u64, u64>,
    /// When each item of the running group last acquired, and any did before its latest barrier.
    item_acquired: HashMap<[u64; 3], u64>,
    group_acquired: u64,
}

impl Order {
    pub(crate) fn start_group(&mut self) {
        (self.barrier, self.group_acquired) = (0, 0);
        self.item_acquired.clear();
    }

    pub(crate) fn pass_barrier(&mut self) {
        self.barrier = self.now;
        self.group_acquired = self.item_acquired.values().copied().max().unwrap_or(0);
    }

    pub(crate) fn synchronise(&mut self, item: Item, order: Ordering) {
        if matches!(order, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst) {
            self.item_released.insert(item.id, self.now);
            self.group_released.insert(item.group, self.barrier);
        }
        if matches!(order, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst) {
            self.item_acquired.insert(item.id, self.now);
        }
    }

    fn precedes(&self, earlier: &Access, item: Item) -> bool {
        let by = |time: Option<&u64>| time.is_some_and(|time| earlier.time <= *time);
        earlier.item == item
            || (earlier.item.group == item.group && earlier.time <= self.barrier)
            || ((by(self.item_released.get(&earlier.item.id))
                || by(self.group_released.get(&earlier.item.group)))
                && (by(self.item_acquired.get(&item.id)) || by(Some(&self.group_acquired))))
    }

    /// A new access, whose bytes [`History::record`] fills in.
    pub(crate) fn access(
        &mut self,
        item: Item,
        location: &'static Location<'static>,
        kind: AccessKind,
    ) -> Access {
        self.now += 1;
        let writes = !matches!(kind, AccessKind::Read | AccessKind::Atomic { writes: false, .. });
        let is_atomic = !matches!(kind, AccessKind::Read | AccessKind::Write);
        Access { item, location, writes, is_atomic, time: self.now, bytes: 0 }
    }
}

impl History {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Records an access to those addresses, and returns an earlier one that it races with.
    pub(crate) fn record(
        &mut self,
        order: &Order,
        access: Access,
        addresses: Range<usize>,
    ) -> Option<Access> {
        (addresses.start / GRANULE..addresses.end.div_ceil(GRANULE)).find_map(|granule| {
            let start = granule * GRANULE;
            let (first, end) =
                (addresses.start.saturating_sub(start), (addresses.end - start).min(GRANULE));
            let bytes = ((1u16 << end) - (1 << first)) as u8;
            record_in(self.0.entry(granule).or_default(), order, Access { bytes, ..access })
        })
    }
}

fn record_in(known: &mut SmallVec<[Access; 1]>, order: &Order, new: Access) -> Option<Access> {
    let conflicts = |old: &&Access| {
        old.bytes & new.bytes != 0
            && (old.writes || new.writes)
            && !(old.is_atomic && new.is_atomic)
    };
    if let Some(old) = known.iter().filter(conflicts).find(|old| !order.precedes(old, new.item)) {
        return Some(*old);
    }
    let is_alike = |old: &Access| {
        (old.bytes, old.writes, old.is_atomic) == (new.bytes, new.writes, new.is_atomic)
    };
    // What an access follows adds nothing: whatever races with that races with this too.
    known.retain(|old| !(is_alike(old) && order.precedes(old, new.item)));
    // Two unordered accesses are enough: any later item differs from one of them.
    if known.iter().filter(|old| is_alike(old)).count() < 2 {
        known.push(new);
    }
    None
}
