//! The bytes of a memory that the items of one launch touch, in numbers. Those of several kernels can be put
//! together, to prove that each item keeps to its own.

use std::array;

use super::{Field, Kind, Summary};
use crate::{Geometry, MemoryId};

/// More items than any launch has. Below this, the sums here fit an `i128`.
const MOST_ITEMS: u64 = 1 << 60;

/// With more fields than this, a memory counts as touched anywhere.
const MOST_SWEEPS: usize = 1024;

/// The bytes that all items touch through one field, before addresses wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Sweep {
    /// The distance between neighbours along each axis. It is zero where there are none.
    steps: [i128; 3],
    /// The first item's start and end.
    first: [i128; 2],
    /// The least start and the greatest end.
    all: [i128; 2],
}

impl Sweep {
    fn new(field: &Field, geometry: &Geometry, scalars: &[u64]) -> Option<Self> {
        let (steps, first) = field.index.line(geometry, scalars);
        let moves = geometry.global.map(|extent| i128::from(extent.saturating_sub(1)));
        let steps: [_; 3] = array::from_fn(|axis| i128::from(steps[axis]) * moves[axis].min(1));
        let reach = |side: fn(i128, i128) -> i128| {
            (0..3).fold(i128::from(first), |index, axis| index + side(steps[axis] * moves[axis], 0))
        };
        let (least, most) = (reach(i128::min), reach(i128::max));
        // A narrow index that wraps jumps to other bytes. A wide one wraps with its address.
        let limits =
            if field.index.bits < 64 { 0..1 << field.index.bits } else { -1 << 64..1 << 64 };
        let start = |index: i128| index * i128::from(field.stride) + i128::from(field.offset);
        let bytes = |from, to| [start(from), start(to) + i128::from(field.bytes)];
        (limits.contains(&least) && limits.contains(&most)).then(|| Self {
            steps: steps.map(|step| step * i128::from(field.stride)),
            first: bytes(first.into(), first.into()),
            all: bytes(least, most),
        })
    }

    /// Whether each item's bytes here include its bytes in `other`.
    fn covers(&self, other: &Self) -> bool {
        self.steps == other.steps
            && self.first[0] <= other.first[0]
            && other.first[1] <= self.first[1]
    }

    /// Whether each step clears all that the smaller ones cover, as in a row-major array.
    fn keeps_items_apart(&self, geometry: &Geometry) -> bool {
        let mut axes: [_; 3] =
            array::from_fn(|axis| (self.steps[axis].abs(), geometry.global[axis]));
        axes.sort_unstable();
        let mut axes = axes.into_iter().filter(|&(_, extent)| extent > 1);
        let covered = axes.try_fold(self.first[1] - self.first[0], |covered, (step, extent)| {
            (step >= covered).then(|| covered + step * i128::from(extent - 1))
        });
        covered.is_some()
    }
}

/// What the items of one launch do to one memory, in one kernel or in several in a row.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// Whether `touched` leaves something out.
    is_anywhere: bool,
    touched: Vec<Sweep>,
    /// What every item writes.
    written: Vec<Sweep>,
    /// What an item may read, or change atomically, and has not written in an earlier kernel.
    inherited: Vec<Sweep>,
    has_atomics: bool,
    /// Whether an item may change the memory.
    pub writes: bool,
}

impl Summary {
    /// The reach of one launch into a memory that has all of these names.
    ///
    /// # Panics
    /// If there are fewer scalars than the kernel has parameters.
    pub fn reach(&self, names: &[MemoryId], geometry: &Geometry, scalars: &[u64]) -> Reach {
        let is_countable = geometry.global.into_iter().fold(1, u64::saturating_mul) < MOST_ITEMS;
        let mut reach = Reach::default();
        for (access, &is_certain) in names.iter().flat_map(|&name| &self.memories[name]) {
            let field = access.field.as_ref().filter(|_| is_countable);
            let sweep = field.and_then(|field| Sweep::new(field, geometry, scalars));
            reach.is_anywhere |= sweep.is_none();
            reach.writes |= access.kind != Kind::Read;
            reach.has_atomics |= access.kind == Kind::Atomic;
            reach.touched.extend(sweep);
            match access.kind {
                Kind::Write => reach.written.extend(sweep.filter(|_| is_certain)),
                Kind::Read | Kind::Atomic => reach.inherited.extend(sweep),
            }
        }
        reach.tidied()
    }
}

impl Reach {
    fn tidied(mut self) -> Self {
        for sweeps in [&mut self.touched, &mut self.written, &mut self.inherited] {
            sweeps.sort_unstable();
            sweeps.dedup();
            self.is_anywhere |= sweeps.len() > MOST_SWEEPS;
            sweeps.truncate(MOST_SWEEPS);
        }
        self
    }

    /// Whether no item touches the memory.
    pub fn is_empty(&self) -> bool {
        !self.is_anywhere && self.touched.is_empty()
    }

    /// This, and then a `later` kernel's over the same range.
    #[must_use]
    pub fn then(&self, later: &Self) -> Self {
        let is_inherited = |read: &&Sweep| !self.written.iter().any(|write| write.covers(read));
        let inherited = later.inherited.iter().filter(is_inherited).chain(&self.inherited);
        let reach = Self {
            is_anywhere: self.is_anywhere || later.is_anywhere,
            touched: [&self.touched[..], &later.touched].concat(),
            written: [&self.written[..], &later.written].concat(),
            inherited: inherited.copied().collect(),
            has_atomics: self.has_atomics || later.has_atomics,
            writes: self.writes || later.writes,
        };
        reach.tidied()
    }

    /// Whether each item touches only one element of that size, which is its own, and reads only what it
    /// has written there. A variable can then stand for the memory.
    pub fn is_one_variable(&self, element_bytes: usize, geometry: &Geometry) -> bool {
        let size = element_bytes.max(1) as i128;
        let elements =
            |it: &Sweep| [it.first[0], it.first[1] - 1].map(|byte| byte.div_euclid(size));
        let is_alike = |sweep: &Sweep| {
            let first = &self.touched[0];
            (sweep.steps, elements(sweep)) == (first.steps, [elements(first)[0]; 2])
                && sweep.steps.iter().all(|step| step % size == 0)
        };
        !(self.is_anywhere || self.has_atomics)
            && self.inherited.is_empty()
            && self.touched.iter().all(is_alike)
            && self.is_exclusive(geometry)
    }

    /// Whether it is proved that no two items touch the same byte. Reads count too. Whether two memories
    /// overlap is for the caller to know.
    pub fn is_exclusive(&self, geometry: &Geometry) -> bool {
        if geometry.global.contains(&0) || geometry.global == [1; 3] {
            return true;
        }
        if self.is_anywhere {
            return false;
        }
        let mut sweeps = self.touched.clone();
        sweeps.sort_unstable_by_key(|sweep| sweep.all);
        // Sweeps that overlap have to move together, and then count as one of a wider field.
        let hull = |a: [i128; 2], b: [i128; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        sweeps.dedup_by(|next, last| {
            let joins = next.all[0] < last.all[1] && next.steps == last.steps;
            if joins {
                (last.first, last.all) = (hull(last.first, next.first), hull(last.all, next.all));
            }
            joins
        });
        // Addresses that lie 2^64 apart are the same.
        sweeps.iter().all(|sweep| sweep.all[1] - sweeps[0].all[0] <= 1 << 64)
            && sweeps.is_sorted_by(|before, after| before.all[1] <= after.all[0])
            && sweeps.iter().all(|sweep| sweep.keeps_items_apart(geometry))
    }
}
