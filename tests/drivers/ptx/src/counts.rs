//! Counts what a launch would cost a GPU's memory. The model is that of NVIDIA's programming guide,
//! with no cache: it says nothing about time.

use crate::step::{Access, Lanes, Space, WARP};

/// Global memory moves in aligned pieces of this size.
const SECTOR_BYTES: u64 = 32;
/// Consecutive words of shared memory lie in so many banks, each of which serves one word at a time.
const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;

/// The costs of one or more launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The 32-byte sectors of global memory that each instruction of each warp touches.
    pub sectors: u64,
    /// The most different words that one request asks of one bank: 1 if there was no conflict.
    pub conflict_ways: u64,
    /// The barriers that each block passes.
    pub barriers: u64,
}

impl Counts {
    /// Adds the costs of another launch.
    pub fn include(&mut self, other: Self) {
        self.sectors += other.sectors;
        self.conflict_ways = self.conflict_ways.max(other.conflict_ways);
        self.barriers += other.barriers;
    }

    /// Counts an access by the threads of `mask`. It is aligned, or the launch ends anyway.
    pub(crate) fn access(&mut self, access: &Access, bases: &Lanes, mask: u32) {
        let address =
            |lane: usize| (mask >> lane & 1 == 1).then(|| bases[lane].wrapping_add(access.offset));
        match access.space {
            _ if access.width == 0 => {}
            Space::Global => {
                let sectors = (0..WARP).filter_map(address).map(|at| at / SECTOR_BYTES);
                each_distinct(sectors, |_| self.sectors += 1);
            }
            Space::Shared => {
                // A request is at most a word for each bank, so a wide access takes several. Its first
                // words conflict just as its others do.
                let threads = WARP / access.width.div_ceil(BANK_BYTES) as usize;
                for first in (0..WARP).step_by(threads) {
                    let addresses = (first..first + threads).filter_map(address);
                    let mut asked = [0; BANKS];
                    each_distinct(addresses.map(|at| u64::from(at as u32) / BANK_BYTES), |word| {
                        let ways = &mut asked[word as usize % BANKS];
                        *ways += 1;
                        self.conflict_ways = self.conflict_ways.max(*ways);
                    });
                }
            }
            _ => {}
        }
    }
}

/// Visits each of a warp's numbers once.
fn each_distinct(numbers: impl Iterator<Item = u64>, mut visit: impl FnMut(u64)) {
    let (mut seen, mut count) = ([0; WARP], 0);
    for number in numbers {
        if !seen[..count].iter().rev().any(|&earlier| earlier == number) {
            seen[count] = number;
            count += 1;
            visit(number);
        }
    }
}
