//! Keeps the rounding error of a work-item's running total in proportion to the logarithm of its
//! number of terms, by never adding many terms in a row.
//!
//! | Total | Takes | Moves on |
//! |---|---|---|
//! | Tier 0, the running total | The kernel's terms | Every [`RUN`] terms of an innermost loop |
//! | Tier `n` | What the lower tiers hold after each round of a loop with `n` others inside | Every [`RUN`] rounds |
//! | `settled` | What moves on from any tier | When full, to the first level |
//! | Each level | What moves on from below | When full, to the next |
//!
//! The loops count the rounds, so vector lanes agree on when a tier moves on, and a short loop pays one
//! test a round. The levels lie in private memory, which only a long run touches.

use syclone_ir::FloatMode::{Fast, Strict};
use syclone_ir::{self as ir, BinaryOp, Comparison, Instruction, Op, UnaryOp};

use super::builder::Scalar;
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering, gather, reduction};
use crate::data::{Primitive, Type};

/// The most terms that a tier takes before it moves on.
const RUN: u64 = 32;
/// A loop with more than this many inside it settles the top tier in every round.
const TOP_TIER: usize = 2;
/// A larger total gets fewer levels, each of which takes more terms.
const SMALL_BYTES: usize = 256;

/// The totals of one reduction in one work-item.
#[derive(Clone)]
pub(super) struct Cascade {
    operator: Value,
    identity: Value,
    tiers: Vec<Place>,
    /// How many of the tiers some loop moves on.
    tiers_in_use: usize,
    settled: Place,
    /// How many terms `settled` has taken in all.
    runs: Place,
    /// An array, which holds nothing until `settled` first moves on.
    levels: Place,
    /// `settled` and each level but the last are full with `1 << level_bits` terms.
    level_bits: i64,
    /// What one round of the innermost open loop has added so far.
    pub added: Added,
}

/// What a stretch of code adds to a cascade's tiers.
#[derive(Clone, Copy, Default)]
pub(super) struct Added {
    /// The terms outside any long loop.
    pub terms: u64,
    /// The deepest nest of long loops.
    height: usize,
}

/// Which round a loop is in.
#[derive(Clone, Copy)]
pub(super) enum Rounds {
    Counted {
        index: Scalar,
        count: Scalar,
    },
    /// An item enters the loop once, for at most so many rounds.
    Outermost {
        index: Scalar,
        most: u64,
    },
    Open,
}

/// Whether any of the code rounds a float.
pub(super) fn rounds(code: &[ir::Statement]) -> bool {
    let rounds = |instruction: &Instruction| {
        // Only what rounds has two modes.
        matches!(*instruction, Instruction::Let(_, op)
            if matches!(op, Op::MulAdd(..)) || op.in_mode(Strict) != op.in_mode(Fast))
    };
    code.iter().any(|statement| statement.instruction.contains(&rounds))
}

/// An empty cascade over the running `total`. The optimiser removes what no loop uses.
pub(super) fn new_cascade(
    cx: &mut Lowering,
    operator: &Value,
    identity: &Value,
    total: &Place,
) -> Flow<Cascade> {
    let (count, level_bits) = if total.ty.bytes() <= SMALL_BYTES { (6, 4) } else { (2, 6) };
    let mut empty = || cx.uncounted(&mut |cx| cx.materialise(identity));
    let (settled, mut tiers) = (empty()?, gather((0..TOP_TIER).map(|_| empty()))?);
    tiers.insert(0, total.clone());
    let zero = cx.ir.usize(0);
    Ok(Cascade {
        operator: operator.clone(),
        identity: identity.clone(),
        tiers,
        tiers_in_use: 0,
        settled,
        runs: cx.materialise(&zero.into())?,
        levels: cx.allocate_uncounted(Type::Array(total.ty.clone().into(), count)),
        level_bits,
        added: Added::default(),
    })
}

fn cascades(cx: &mut Lowering) -> impl Iterator<Item = &mut Cascade> {
    cx.accumulators.iter_mut().filter_map(|accumulator| accumulator.cascade.as_mut())
}

/// Starts to count what a loop's round adds. It returns the counts of the code around the loop.
pub(super) fn enter_loop(cx: &mut Lowering) -> Vec<Added> {
    cascades(cx).map(|cascade| std::mem::take(&mut cascade.added)).collect()
}

/// Makes the loop with that body move on the totals that it feeds, unless it is short.
pub(super) fn leave_loop(
    cx: &mut Lowering,
    outside: Vec<Added>,
    rounds: Rounds,
    body: &mut ir::Block,
) -> Flow<()> {
    let count = match rounds {
        Rounds::Counted { count, .. } => cx.ir.known(count).unwrap_or(u64::MAX),
        Rounds::Outermost { most, .. } => most,
        Rounds::Open => u64::MAX,
    };
    let (mut fed, mut shortest_period) = (Vec::new(), RUN);
    for (cascade, outside) in cascades(cx).zip(outside) {
        let Added { terms, height } = std::mem::replace(&mut cascade.added, outside);
        if height == 0 && terms.saturating_mul(count) <= RUN {
            cascade.added.terms += terms * count;
            continue;
        }
        let tier = height.min(TOP_TIER);
        let period = match height {
            0 => 1 << (RUN / terms).max(1).ilog2(),
            1..=TOP_TIER => RUN,
            _ => 1,
        };
        cascade.added.height = outside.height.max(height + 1);
        cascade.tiers_in_use = cascade.tiers_in_use.max(tier + 1);
        shortest_period = shortest_period.min(period);
        fed.push((cascade.clone(), tier));
    }
    let leaves = matches!(body.last().map(|last| &last.instruction), Some(Instruction::Break(_)));
    if fed.is_empty() || leaves {
        return Ok(());
    }
    // `settled` can take so few more terms without being full, and the levels would cost a GPU registers.
    let may_fill = !matches!(rounds, Rounds::Outermost { .. }) || count / shortest_period > RUN;
    let zero = cx.ir.bits(Primitive::U32, 0);
    let counter = cx.materialise(&zero.into())?;
    let (tail, _) = cx.nested(&mut |cx| {
        let round = match rounds {
            Rounds::Counted { index, .. } | Rounds::Outermost { index, .. } => index,
            Rounds::Open => count_up(cx, &counter)?,
        };
        end_round(cx, &fed, shortest_period as i64, round, may_fill)
    })?;
    body.extend(tail);
    Ok(())
}

/// `fed` has each cascade with the loop's tier of it. They share one branch, which ends the round:
/// passes know that form, and can still take checks out of the loop's beginning.
fn end_round(
    cx: &mut Lowering,
    fed: &[(Cascade, usize)],
    period: i64,
    round: Scalar,
    may_fill: bool,
) -> Flow<()> {
    for (cascade, tier) in fed {
        for lower in &cascade.tiers[..*tier] {
            cascade.move_total(cx, lower, &cascade.tiers[*tier])?;
        }
    }
    let phase = cx.ir.with(BinaryOp::And, round, period - 1);
    let is_due = cx.ir.is(phase, period - 1);
    cx.when(is_due, &mut |cx| {
        fed.iter().try_for_each(|(cascade, tier)| {
            cascade.move_total(cx, &cascade.tiers[*tier], &cascade.settled)?;
            if may_fill { cascade.count_run(cx) } else { Ok(()) }
        })
    })
}

/// Adds one to a counter, and gives its new value.
fn count_up(cx: &mut Lowering, counter: &Place) -> Flow<Scalar> {
    let old = cx.scalar_at(counter)?;
    let new = cx.ir.with(BinaryOp::Add, old, 1);
    cx.store(counter, &new.into()).map(|()| new)
}

impl Cascade {
    /// Counts a term that `settled` has taken, and moves it on if it is full.
    fn count_run(&self, cx: &mut Lowering) -> Flow<()> {
        let runs = count_up(cx, &self.runs)?;
        let digit = cx.ir.with(BinaryOp::And, runs, (1 << self.level_bits) - 1);
        let is_full = cx.ir.is(digit, 0);
        cx.when(is_full, &mut |cx| self.carry(cx, runs))
    }

    /// Folds `from` into `to`, and empties it.
    fn move_total(&self, cx: &mut Lowering, from: &Place, to: &Place) -> Flow<()> {
        cx.uncounted(&mut |cx| {
            let (kept, moved) = (cx.load(to)?, cx.load(from)?);
            let sum = reduction::combine(cx, &self.operator, kept, moved)?;
            cx.store(to, &sum)?;
            cx.store(from, &self.identity)
        })
    }

    /// Moves `settled` into the levels, as a counter carries: it gathers those that it fills.
    fn carry(&self, cx: &mut Lowering, runs: Scalar) -> Flow<()> {
        let Cascade { identity, settled, levels, level_bits, .. } = self;
        let is_first = cx.ir.is(runs, 1 << level_bits);
        cx.when(is_first, &mut |cx| {
            cx.each_element(levels, &mut |cx, level, _| cx.store(level, identity))
        })?;
        let zeros = cx.ir.unary(UnaryOp::TrailingZeros, runs);
        let digits = cx.ir.with(BinaryOp::UDiv, zeros, *level_bits);
        let reached = cx.ir.with(BinaryOp::UMin, digits, levels.ty.len() as i64);
        cx.repeat(reached, &mut |cx, nth| {
            let level = cx.element(levels, nth)?;
            self.move_total(cx, &level, settled)
        })?;
        let last = cx.ir.with(BinaryOp::Sub, reached, 1);
        let last = cx.element(levels, last)?;
        let sum = cx.uncounted(&mut |cx| cx.load(settled))?;
        cx.store(&last, &sum)?;
        cx.store(settled, identity)
    }

    /// Folds all of a cascade into its running total.
    pub(super) fn drain(&self, cx: &mut Lowering) -> Flow<()> {
        let Some((total, upper)) = self.tiers[..self.tiers_in_use].split_first() else {
            return Ok(());
        };
        for part in upper.iter().chain([&self.settled]) {
            self.move_total(cx, part, total)?;
        }
        let (runs, full) = (cx.scalar_at(&self.runs)?, cx.ir.usize(1 << self.level_bits));
        let has_levels = cx.ir.compare(Comparison::ULe, full, runs);
        cx.when(has_levels, &mut |cx| {
            cx.each_element(&self.levels, &mut |cx, level, _| self.move_total(cx, level, total))
        })
    }
}
