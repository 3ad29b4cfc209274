//! A GPU's pass over one digit, in three launches.
//!
//! 1. Each group counts the digits of its run.
//! 2. Those counts are summed down the runs, digit by digit.
//! 3. Each group orders its run a tile at a time in local memory, and writes each digit's keys in one stretch.

use std::sync::atomic::Ordering::Relaxed;

use super::{DIGITS, Key, Pass};
use crate::algorithms::commands::Commands;
use crate::algorithms::runs::Runs;
use crate::algorithms::tally::{new_tally, tallied_runs, tally_run};
use crate::algorithms::tiles::{GROUP, nearest, unrolled};
use crate::ops::Sum;
use crate::prelude::*;
use crate::{DeviceInfo, Error};

/// A shorter tile would have so few keys of a digit that most of each sector written is wasted.
const MAX_ROWS: usize = 16;

/// A group sums so many digits' counts, which are one sector.
const DIGITS_SUMMED: usize = 8;

/// Room for the groups' own algorithms, and for a driver's rounding.
const SPARE_LOCAL_BYTES: usize = 4 << 10;

pub(super) struct TiledPasses {
    runs: Runs,
    /// The keys of each run with each digit.
    counts: Buffer<u32, 2>,
    /// Those of the runs before it. The last row has the totals.
    earlier: Buffer<usize, 2>,
}

/// Whether values go through local memory as keys do. Larger ones are fetched from where they came.
#[device]
fn stages_values<V: Element, const PAIRS: bool>() -> bool {
    PAIRS && size_of::<V>() <= 8
}

/// The bytes of local memory for each key of a tile.
#[device]
fn staged_bytes<K: Element, V: Element, const PAIRS: bool>() -> usize {
    let beside = if stages_values::<V, PAIRS>() { size_of::<V>() } else { size_of::<u16>() };
    size_of::<K>() + if PAIRS { beside } else { 0 }
}

#[device]
fn rows<K: Element, V: Element, const PAIRS: bool>() -> usize {
    if staged_bytes::<K, V, PAIRS>() <= 8 { MAX_ROWS } else { MAX_ROWS / 2 }
}

impl TiledPasses {
    pub fn new(info: &DeviceInfo, keys: usize) -> Self {
        let runs = tallied_runs(info, keys, GROUP * MAX_ROWS);
        let counts = Buffer::zeros([runs.count, DIGITS]);
        Self { runs, counts, earlier: Buffer::zeros([runs.count + 1, DIGITS]) }
    }

    pub fn submit<K: Key + Element, V: Element, const PAIRS: bool>(
        &self,
        commands: &mut Commands<'_>,
        pass: &Pass<'_, K, V>,
    ) -> Result<(), Error> {
        commands.submit_in_groups(GROUP, |cgh, group| {
            self.count(cgh, group, pass.place, &pass.from.keys)
        })?;
        commands.submit_in_groups(GROUP, |cgh, group| self.sum_counts(cgh, group))?;
        let room =
            commands.device().local_memory - SPARE_LOCAL_BYTES - 2 * size_of::<[usize; DIGITS]>();
        let item_bytes = rows::<K, V, PAIRS>() * staged_bytes::<K, V, PAIRS>()
            + size_of::<[u32; DIGITS]>() / SubGroup::MAX_SIZE;
        commands.submit_in_groups(GROUP.min(room / item_bytes), |cgh, group| {
            self.move_tiles::<K, V, PAIRS>(cgh, group, pass);
        })
    }

    fn count<K: Key + Element>(
        &self,
        cgh: &Handler<'_>,
        group: usize,
        place: usize,
        keys: &Buffer<K>,
    ) {
        let (runs, keys, counts) = (self.runs, keys.read(cgh), self.counts.overwrite(cgh));
        let tally = new_tally(cgh, DIGITS);
        cgh.parallel_for(
            runs.group_each(group),
            kernel!(|it| {
                let digit_at = |at: usize| nearest(keys, at).digit(place) as usize;
                tally_run(it, runs, tally, digit_at, |digit, count| {
                    counts[[it.group_linear_id(), digit]] = count;
                });
            }),
        );
    }

    /// Each item takes one digit of a *share* of the runs.
    fn sum_counts(&self, cgh: &Handler<'_>, group: usize) {
        let (counts, earlier) = (self.counts.read(cgh), self.earlier.overwrite(cgh));
        let width = group.min(DIGITS_SUMMED);
        let (shares, runs) = (group / width, self.runs.count);
        let (totals, length) = (cgh.local::<usize, 2>([shares, width]), runs.div_ceil(shares));
        cgh.parallel_for(
            NdRange::new([shares, DIGITS], [shares, width]),
            kernel!(|it| {
                let ([share, column], digit) = (it.local_id(), it.global_id()[1]);
                let (first, end) = (share * length, runs.min((share + 1) * length));
                totals[[share, column]] =
                    (first..end).map(|run| counts[[run, digit]] as usize).sum();
                it.barrier();
                let mut total: usize = (0..share).map(|other| totals[[other, column]]).sum();
                for run in first..end {
                    earlier[[run, digit]] = total;
                    total += counts[[run, digit]] as usize;
                }
                if share + 1 == shares {
                    earlier[[runs, digit]] = total;
                }
            }),
        );
    }

    /// A sub-group takes consecutive rows of a tile, so a key's *slot* in the ordered tile counts the keys of
    /// lower digits, and then those of its own digit in earlier sub-groups, rows and lanes.
    fn move_tiles<K: Key + Element, V: Element, const PAIRS: bool>(
        &self,
        cgh: &Handler<'_>,
        group: usize,
        &Pass { place, from, to }: &Pass<'_, K, V>,
    ) {
        let (runs, earlier) = (self.runs, self.earlier.read(cgh));
        let (keys, values) = (from.keys.read(cgh), from.values.read(cgh));
        let (new_keys, new_values) = (to.keys.overwrite(cgh), to.values.overwrite(cgh));
        let (tile, is_staged) = (group * rows::<K, V, PAIRS>(), stages_values::<V, PAIRS>());
        let ordered = cgh.local::<K, 1>(tile);
        let staged = cgh.local::<V, 1>(if is_staged { tile } else { 0 });
        let origins = cgh.local::<u16, 1>(if PAIRS && !is_staged { tile } else { 0 });
        // For each sub-group and digit, a count of keys, and then the first of their slots.
        let counters = cgh.local::<u32, 2>([group.div_ceil(SubGroup::MAX_SIZE), DIGITS]);
        // For each digit, where its next key goes, and how far that is from the key's slot.
        let (next, shifts) = (cgh.local::<usize, 1>(DIGITS), cgh.local::<usize, 1>(DIGITS));
        // A kernel can use a captured operator on one type only.
        let (sum_places, sum_slots) = (Sum, Sum);
        cgh.parallel_for(
            runs.group_each(group),
            kernel!(|it| {
                let (run, me, [group]) =
                    (it.group_linear_id(), it.local_linear_id(), it.local_range());
                let (rows, width) = (rows::<K, V, PAIRS>(), group.min(SubGroup::MAX_SIZE));
                let (sub_groups, sub_group) =
                    (group.div_ceil(SubGroup::MAX_SIZE), it.sub_group().group_linear_id());
                let own_start = sub_group * rows * width + it.sub_group().local_linear_id();
                let origin = |row: usize| own_start + row * width;

                let total = |digit: usize| earlier[[runs.count, digit]];
                let mut start = it.group().exclusive_scan(sum_own_digits(it, total), sum_places);
                own_digits(it, |digit| {
                    next[digit] = start + earlier[[run, digit]];
                    start += total(digit);
                });

                let (mut first, end) = (runs.start(run), runs.end(run));
                while first < end {
                    let mut own = [nearest(keys, first + origin(0)); MAX_ROWS];
                    unrolled(rows - 1, |row| own[row + 1] = nearest(keys, first + origin(row + 1)));
                    own_digits(it, |digit| (0..sub_groups).for_each(|s| counters[[s, digit]] = 0));
                    it.barrier();

                    // What lies past the end has the last digit, and so takes the last slots.
                    let present = (end - first).min(rows * group);
                    let own_present = present.saturating_sub(own_start);
                    let mut marks = [0; MAX_ROWS];
                    unrolled(rows, |row| {
                        let digit =
                            if row * width < own_present { own[row].digit(place) } else { u8::MAX };
                        marks[row] = rank(it, counters, digit) << 8 | digit as u32;
                    });
                    it.barrier();

                    let count =
                        |digit: usize| (0..sub_groups).map(|s| counters[[s, digit]]).sum::<u32>();
                    let mut slot = it.group().exclusive_scan(sum_own_digits(it, count), sum_slots);
                    own_digits(it, |digit| {
                        let shift = next[digit].wrapping_sub(slot as usize);
                        for s in 0..sub_groups {
                            let count = counters[[s, digit]];
                            counters[[s, digit]] = slot;
                            slot += count;
                        }
                        shifts[digit] = shift;
                        next[digit] = shift.wrapping_add(slot as usize);
                    });
                    it.barrier();

                    unrolled(rows, |row| {
                        let slot =
                            counters[[sub_group, marks[row] as u8 as usize]] + (marks[row] >> 8);
                        // This limit and the one on `to` never bind. They spare the checks.
                        let slot = slot as usize & (rows * group - 1);
                        ordered[slot] = own[row];
                        if stages_values::<V, PAIRS>() {
                            staged[slot] = nearest(values, first + origin(row));
                        } else if PAIRS {
                            origins[slot] = origin(row) as u16;
                        }
                    });
                    it.barrier();

                    for row in 0..rows {
                        let slot = row * group + me;
                        let key = ordered[slot];
                        let to = shifts[key.digit(place) as usize].wrapping_add(slot);
                        if row * group < present.saturating_sub(me) && to < new_keys.len() {
                            new_keys[to] = key;
                            if stages_values::<V, PAIRS>() {
                                new_values[to] = staged[slot];
                            } else if PAIRS {
                                new_values[to] = nearest(values, first + origins[slot] as usize);
                            }
                        }
                    }
                    first += rows * group;
                }
            }),
        );
    }
}

/// Visits the consecutive digits that this item looks after: one, in a whole group.
#[device]
fn own_digits(it: NdItem<1>, mut visit: impl FnMut(usize)) {
    let count = DIGITS / it.local_range()[0];
    for nth in 0..count {
        visit(it.local_linear_id() * count + nth);
    }
}

#[device]
fn sum_own_digits<N: Int>(it: NdItem<1>, term: impl Fn(usize) -> N) -> N {
    let mut sum = N::ZERO;
    own_digits(it, |digit| sum += term(digit));
    sum
}

/// Counts one row's digits, and gives the number of keys with this item's digit that came before it in its
/// sub-group's rows.
#[device]
fn rank(it: NdItem<1>, counters: Local<'_, u32, 2>, digit: u8) -> u32 {
    let (sub, peers) = (it.sub_group(), peers(it, digit));
    let below = (peers & ((1 << sub.local_linear_id()) - 1)).count_ones();
    let mut earlier = 0;
    // Another lane may count this digit in the next row, with no barrier between. It cannot come first, as it
    // has to pass the shuffle, which waits for this update's result.
    if below == 0 {
        earlier = counters[[sub.group_linear_id(), digit as usize]]
            .fetch_add(peers.count_ones(), Relaxed);
    }
    sub.shuffle(earlier, peers.trailing_zeros() as usize % SubGroup::MAX_SIZE) + below
}

/// A bit for each item of the sub-group that has the same digit.
#[device]
fn peers(it: NdItem<1>, digit: u8) -> u32 {
    let (sub, [group], mut bits) = (it.sub_group(), it.local_range(), 0u32);
    if group < SubGroup::MAX_SIZE {
        for lane in 0..group {
            bits |= ((sub.shuffle(digit, lane) == digit) as u32) << lane;
        }
        return bits;
    }
    // The items' words are a square of bits, in which each item marks both halves of its digit. A mark
    // travels to the lane that is numbered as the half, and its column is the distance. That is seven
    // shuffles, where a vote on each bit of the digit would be eight reductions.
    let (lane, last) = (sub.local_linear_id(), SubGroup::MAX_SIZE - 1);
    let (low, high) = ((digit & 15) as usize, 16 + (digit >> 4) as usize);
    bits = 1 << (lane.wrapping_sub(low) & last) | 1 << (lane.wrapping_sub(high) & last);
    unrolled(5, |round| {
        // The columns whose number lacks this bit.
        let staying = u32::MAX / ((1 << (1 << round)) + 1);
        bits = bits & staying | sub.shuffle(bits, (lane + (1 << round)) & last) & !staying;
    });
    let senders = bits.rotate_left(lane as u32);
    sub.shuffle(senders, low) & sub.shuffle(senders, high)
}
