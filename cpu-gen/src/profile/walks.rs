//! How a kernel's accesses walk through memory, and the order of rows that suits them.

use rustc_hash::FxHashMap;
use syclone_ir::{Address, Geometry, Handle, Kernel, Label};

use super::weight::Weight;
use crate::arrange::OwnLoop;
use crate::slopes::{Slope, Slopes, Step};
use crate::{HUGE, MOST_JOINED_WIDTH, Order, Pitches};

/// What an access costs, in statements, if each lane has to be reached apart.
const SCATTERED: u64 = 32;
/// What it costs to start a row, or to find the row and the place of each lane.
const ROW_WORK: u64 = 12;
/// Lanes up to this many elements apart are reached by shuffles.
const SHORT_STEP: u64 = 6;
/// Each pitch up to this gets its own code. Longer rows are seldom indexed field by field.
const SHORT_PITCH: u64 = 16;
/// In a row this long, most blocks are far from the ends, where clamped indices stay consecutive.
const LONG_ROW: u64 = 64;
/// In smaller launches everything stays in the cache in any order.
const ITEMS_FOR_STRIPS: u64 = 1 << 14;

/// The words in a page, and in one way of the first cache.
const PAGE_WORDS: i64 = 1024;
pub const CACHE_WAYS: u32 = 8;

/// The accesses whose indices have one slope.
#[derive(Clone, Copy, Debug)]
struct Walk {
    slope: Slope,
    weight: u64,
    /// Whether one of them is in a loop.
    repeats: bool,
}

impl Walk {
    fn is_strided(&self, scalars: &[u64]) -> bool {
        self.slope.x.given(scalars).is_some_and(|x| x.unsigned_abs() > SHORT_STEP)
    }
}

#[derive(Clone, Debug)]
pub struct Walks(Vec<Walk>);

impl Walks {
    pub fn weigh(kernel: &Kernel, own_loops: &FxHashMap<Label, OwnLoop>) -> (Self, Weight) {
        let slopes = Slopes::of(kernel);
        let mut walks: Vec<_> = slopes
            .of_indices
            .iter()
            .map(|&slope| Walk { slope, weight: 0, repeats: false })
            .collect();
        let weight = Weight::of(kernel, own_loops, &mut |address: &Address, times| {
            if let Some(position) = slopes.position(address.index) {
                let walk = &mut walks[position];
                walk.weight = walk.weight.saturating_add(times);
                walk.repeats |= times > 1;
            }
        });
        (Self(walks), weight)
    }

    /// One bit for each walk that runs on from row to row.
    pub fn joined(&self, width: u64, scalars: &[u64]) -> u32 {
        let runs_on = (0..).zip(&self.0).filter(|(_, walk)| walk.slope.runs_on(width, scalars));
        runs_on.map(|(position, _)| 1 << position).sum()
    }

    /// The weight of the accesses in loops whose lanes lie far apart, as each item's own row does.
    pub fn own_rows(&self, scalars: &[u64]) -> u64 {
        self.weight_where(&|walk| walk.repeats && walk.is_strided(scalars))
    }

    /// The most lanes whose lines stay in the first cache. At a pitch of whole pages they share one set.
    pub fn uncrowded_lanes(&self, scalars: &[u64], accesses: u64) -> Option<u32> {
        let crowds = |pitch: i64| {
            let is_multiple =
                |walk: &Walk| walk.slope.x.given(scalars).is_some_and(|x| x != 0 && x % pitch == 0);
            self.weight_where(&is_multiple) > accesses / 3
        };
        [1, 2]
            .into_iter()
            .find(|&sets| crowds(PAGE_WORDS / i64::from(sets)))
            .map(|sets| sets * CACHE_WAYS)
    }

    /// The first short pitches that lie between lanes. As constants they allow shuffles.
    pub fn short_pitches(&self, scalars: &[u64]) -> Pitches {
        let (mut pitches, mut count) = (Pitches::default(), 0);
        for walk in &self.0 {
            if let Step::Times(_, param) = walk.slope.x
                && let Some(&pitch @ 1..=SHORT_PITCH) = scalars.get(param.index())
                && count < pitches.len()
                && !pitches.contains(&Some((param, pitch as u8)))
            {
                pitches[count] = Some((param, pitch as u8));
                count += 1;
            }
        }
        pitches
    }

    fn weight_where(&self, test: &dyn Fn(&Walk) -> bool) -> u64 {
        let chosen = self.0.iter().filter(|walk| test(walk));
        chosen.fold(0, |sum, walk| sum.saturating_add(walk.weight))
    }

    /// The order for a range, where a register has `lanes` and a block may have `most`.
    pub fn order(
        &self,
        weight: &Weight,
        geometry: &Geometry,
        scalars: &[u64],
        lanes: u64,
        most: u64,
    ) -> Order {
        let [width, height, _] = geometry.global;
        if height < 2 {
            return Order::Rows;
        }
        let plane = width.saturating_mul(height);
        let may_join =
            (1..=MOST_JOINED_WIDTH).contains(&width) && plane < HUGE && !width.is_multiple_of(most);
        if may_join && self.gains_by_joining(weight, width, scalars, lanes) {
            return Order::Joined(self.joined(width, scalars));
        }
        // As in a transposition, or in the second factor of a matrix product.
        let shares_lines = |walk: &Walk| match [walk.slope.x, walk.slope.y]
            .map(|step| step.given(scalars).map(i64::unsigned_abs))
        {
            [Some(x), Some(y)] => {
                x > SHORT_STEP && y <= SHORT_STEP || x > 0 && y == 0 && walk.repeats
            }
            _ => false,
        };
        if width >= 2 * LONG_ROW && plane >= ITEMS_FOR_STRIPS && self.0.iter().any(shares_lines) {
            Order::Strips
        } else {
            Order::Rows
        }
    }

    fn gains_by_joining(&self, weight: &Weight, width: u64, scalars: &[u64], lanes: u64) -> bool {
        let breaks = self.weight_where(&|walk| !walk.slope.runs_on(width, scalars));
        if breaks == 0 && !weight.branches {
            return true;
        }
        let unknown =
            self.weight_where(&|walk| width < LONG_ROW && walk.slope.x.given(scalars).is_none());
        let cost = |scattered: u64| {
            u128::from(weight.all)
                + u128::from(ROW_WORK)
                + u128::from(scattered) * u128::from(SCATTERED)
        };
        let apart =
            cost(self.weight_where(&|walk| walk.is_strided(scalars)).saturating_add(unknown))
                * u128::from(width.next_multiple_of(lanes));
        // What was the same along a row no longer is, which may cost a quarter more.
        5 * cost(breaks) * u128::from(width) < 4 * apart
    }
}
