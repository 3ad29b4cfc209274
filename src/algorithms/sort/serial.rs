//! A pass over one digit, in which one work-item takes each run. It is a CPU's, and serves a GPU that has
//! too little local memory for tiles.
//!
//! A pass counts the digits of every run. A scan of those counts, by digit and then by run, gives
//! the *places* where each run's keys of each digit start. The total comes last.

use super::{DIGITS, Key, Pass};
use crate::algorithms::commands::Commands;
use crate::algorithms::runs::Runs;
use crate::algorithms::scan::scan;
use crate::ops::Sum;
use crate::prelude::*;
use crate::{DeviceInfo, Error};

/// Each run is ordered in local memory, which should fit in a CPU's second-level cache.
const STAGING_BYTES: usize = 192 << 10;

pub(super) struct SerialPasses {
    runs: Runs,
    places: Buffer<usize>,
}

/// Where the count or the place of a run's digit is.
#[device]
fn entry(runs: Runs, digit: usize, run: usize) -> usize {
    digit * runs.count + run
}

impl SerialPasses {
    pub fn new<K, const PAIRS: bool>(info: &DeviceInfo, keys: usize) -> Self {
        let room =
            info.local_memory.min(STAGING_BYTES).saturating_sub(size_of::<[usize; DIGITS]>());
        let staged_bytes = size_of::<K>() + if PAIRS { size_of::<u32>() } else { 0 };
        let runs = Runs::long(info, keys).at_most((room / staged_bytes).max(1));
        Self { runs, places: Buffer::zeros(runs.count * DIGITS + 1) }
    }

    pub fn submit<K: Key + Element, V: Element, const PAIRS: bool>(
        &self,
        commands: &mut Commands<'_>,
        pass: &Pass<'_, K, V>,
    ) -> Result<(), Error> {
        commands.submit(|cgh| self.count(cgh, pass.place, &pass.from.keys))?;
        scan::<_, _, false>(commands, &self.places, &self.places, &Sum)?;
        commands.submit(|cgh| self.move_in_stretches::<K, V, PAIRS>(cgh, pass))
    }

    fn count<K: Key + Element>(&self, cgh: &Handler<'_>, place: usize, keys: &Buffer<K>) {
        let (runs, keys, counts) = (self.runs, keys.read(cgh), self.places.write(cgh));
        let tally = cgh.local::<u32, 1>(DIGITS);
        cgh.parallel_for(
            runs.range(1),
            kernel!(|it| {
                let run = it.group_linear_id();
                for digit in 0..DIGITS {
                    tally[digit] = 0;
                }
                runs.walk_in_parts(run, |_, at| tally[keys[at].digit(place) as usize] += 1);
                for digit in 0..DIGITS {
                    counts[entry(runs, digit, run)] = tally[digit] as usize;
                }
                if run == 0 {
                    counts[runs.count * DIGITS] = 0;
                }
            }),
        );
    }

    /// A CPU cannot prefetch for stores that go to hundreds of places in turn. So a group of one
    /// item orders its run in local memory, and then writes each digit's keys in one stretch.
    fn move_in_stretches<K: Key + Element, V: Element, const PAIRS: bool>(
        &self,
        cgh: &Handler<'_>,
        &Pass { place, from, to }: &Pass<'_, K, V>,
    ) {
        let (runs, places) = (self.runs, self.places.read(cgh));
        let (keys, values) = (from.keys.read(cgh), from.values.read(cgh));
        let (new_keys, new_values) = (to.keys.overwrite(cgh), to.values.overwrite(cgh));
        let (next, ordered) = (cgh.local::<u32, 1>(DIGITS), cgh.local::<K, 1>(runs.length));
        let origins = cgh.local::<u32, 1>(if PAIRS { runs.length } else { 0 });
        cgh.parallel_for(
            runs.range(1),
            kernel!(|it| {
                let run = it.group_linear_id();
                let (start, mut filled) = (runs.start(run), 0);
                for digit in 0..DIGITS {
                    let entry = entry(runs, digit, run);
                    next[digit] = filled;
                    filled += (places[entry + 1] - places[entry]) as u32;
                }
                runs.walk(run, |at| {
                    let key = keys[at];
                    let digit = key.digit(place) as usize;
                    let slot = next[digit];
                    next[digit] = slot + 1;
                    ordered[slot as usize] = key;
                    if PAIRS {
                        origins[slot as usize] = (at - start) as u32;
                    }
                });
                let mut from = 0;
                for digit in 0..DIGITS {
                    let (to, end) = (places[entry(runs, digit, run)], next[digit] as usize);
                    for k in 0..end - from {
                        new_keys[to + k] = ordered[from + k];
                        if PAIRS {
                            new_values[to + k] = values[start + origins[from + k] as usize];
                        }
                    }
                    from = end;
                }
            }),
        );
    }
}
