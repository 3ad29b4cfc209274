//! Orders keys by one digit.
//!
//! A pass counts the digits of every run. A scan of those counts, by digit and then by run, gives
//! the *places* where each run's keys of each digit start. The total comes last.

use super::SortKey;
use crate::Error;
use crate::algorithms::commands::Commands;
use crate::algorithms::runs::{Runs, TRIP, is_cpu};
use crate::algorithms::scan::scan;
use crate::ops::Sum;
use crate::prelude::*;

/// Keys, and their values. Without `PAIRS` there are none of those.
pub(super) struct Columns<K, V> {
    pub keys: Buffer<K>,
    pub values: Buffer<V>,
}

#[derive(Clone, Copy, DeviceType)]
pub(super) struct Pass {
    pub runs: Runs,
    /// A power of two.
    pub digits: usize,
    pub shift: u32,
}

#[device]
impl Pass {
    fn digit<K: SortKey>(self, key: K) -> usize {
        key.rank(self.shift) & (self.digits - 1)
    }

    /// Where the count or the place of a run's digit is.
    fn entry(self, digit: usize, run: usize) -> usize {
        digit * self.runs.count + run
    }
}

/// Where an item's own counter for a digit is. Neighbours get neighbouring banks.
#[device]
fn counter(it: NdItem<1>, digit: usize) -> usize {
    digit * it.local_range()[0] + it.local_linear_id()
}

impl Pass {
    pub fn submit<K: SortKey, V: Element, const PAIRS: bool>(
        self,
        commands: &mut Commands<'_>,
        from: &Columns<K, V>,
        to: &Columns<K, V>,
        places: &Buffer<usize>,
    ) -> Result<(), Error> {
        let group = self.runs.group;
        commands
            .submit_in_groups(group, |cgh, group| self.count(cgh, group, &from.keys, places))?;
        scan::<_, _, false>(commands, places, places, &Sum)?;
        if is_cpu(commands.device()) {
            return commands
                .submit(|cgh| self.move_in_stretches::<K, V, PAIRS>(cgh, from, to, places));
        }
        commands.submit_in_groups(group, |cgh, group| {
            self.move_singly::<K, V, PAIRS>(cgh, group, from, to, places)
        })
    }

    fn count<K: SortKey>(
        self,
        cgh: &Handler<'_>,
        group: usize,
        keys: &Buffer<K>,
        counts: &Buffer<usize>,
    ) {
        let (pass, Self { runs, digits, .. }) = (self, self);
        let (keys, counts) = (keys.read(cgh), counts.write(cgh));
        let tally = cgh.local::<u32, 1>(digits * group);
        cgh.parallel_for(
            runs.range(group),
            kernel!(|it| {
                let run = it.global_linear_id();
                if run < runs.count {
                    for digit in 0..digits {
                        tally[counter(it, digit)] = 0;
                    }
                    runs.walk_in_parts(run, |_, at| tally[counter(it, pass.digit(keys[at]))] += 1);
                    for digit in 0..digits {
                        counts[pass.entry(digit, run)] = tally[counter(it, digit)] as usize;
                    }
                }
            }),
        );
    }

    fn move_singly<K: SortKey, V: Element, const PAIRS: bool>(
        self,
        cgh: &Handler<'_>,
        group: usize,
        from: &Columns<K, V>,
        to: &Columns<K, V>,
        places: &Buffer<usize>,
    ) {
        let (pass, Self { runs, digits, .. }) = (self, self);
        let (keys, values, places) = (from.keys.read(cgh), from.values.read(cgh), places.read(cgh));
        let (new_keys, new_values) = (to.keys.overwrite(cgh), to.values.overwrite(cgh));
        let next = cgh.local::<usize, 1>(digits * group);
        cgh.parallel_for(
            runs.range(group),
            kernel!(|it| {
                let run = it.global_linear_id();
                if run < runs.count {
                    for digit in 0..digits {
                        next[counter(it, digit)] = places[pass.entry(digit, run)];
                    }
                    for at in runs.start(run)..runs.end(run) {
                        let own = counter(it, pass.digit(keys[at]));
                        let place = next[own];
                        next[own] = place + 1;
                        new_keys[place] = keys[at];
                        if PAIRS {
                            new_values[place] = values[at];
                        }
                    }
                }
            }),
        );
    }

    /// A CPU cannot prefetch for stores that go to hundreds of places in turn. So a group of one
    /// item orders its run in local memory, and then writes each digit's keys in one stretch.
    fn move_in_stretches<K: SortKey, V: Element, const PAIRS: bool>(
        self,
        cgh: &Handler<'_>,
        from: &Columns<K, V>,
        to: &Columns<K, V>,
        places: &Buffer<usize>,
    ) {
        let (pass, Self { runs, digits, .. }) = (self, self);
        let (keys, values, places) = (from.keys.read(cgh), from.values.read(cgh), places.read(cgh));
        let (new_keys, new_values) = (to.keys.overwrite(cgh), to.values.overwrite(cgh));
        let (next, ordered) = (cgh.local::<u32, 1>(digits), cgh.local::<K, 1>(runs.length));
        let origins = cgh.local::<u32, 1>(if PAIRS { runs.length } else { 0 });
        cgh.parallel_for(
            runs.range(1),
            kernel!(|it| {
                let run = it.group_linear_id();
                let (start, mut filled) = (runs.start(run), 0);
                for digit in 0..digits {
                    let entry = pass.entry(digit, run);
                    next[digit] = filled;
                    filled += (places[entry + 1] - places[entry]) as u32;
                }
                runs.walk(run, |at| {
                    let key = keys[at];
                    let digit = pass.digit(key);
                    let slot = next[digit];
                    next[digit] = slot + 1;
                    ordered[slot as usize] = key;
                    if PAIRS {
                        origins[slot as usize] = (at - start) as u32;
                    }
                });
                let put = |from: usize, to: usize| {
                    new_keys[to] = ordered[from];
                    if PAIRS {
                        new_values[to] = values[start + origins[from] as usize];
                    }
                };
                // The limits never bind. They prove a whole trip's indices.
                let limit = new_keys.len().saturating_sub(TRIP - 1);
                let mut from = 0;
                for digit in 0..digits {
                    let mut to = places[pass.entry(digit, run)];
                    let end = (next[digit] as usize).min(runs.length);
                    while from < end.saturating_sub(TRIP - 1) && to < limit {
                        for k in 0..TRIP {
                            put(from + k, to + k);
                        }
                        (from, to) = (from + TRIP, to + TRIP);
                    }
                    while from < end {
                        put(from, to);
                        (from, to) = (from + 1, to + 1);
                    }
                }
            }),
        );
    }
}
