//! Branches that a loop takes once in so many rounds, as a reduction's does to move its total on.
//!
//! Such a branch costs each round a test and some registers, and a driver may even run both of its arms.
//! So a loop that ends in such a branch becomes two: the inner one runs the rounds of one period.

use std::{mem, slice};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::builder::{Builder, Emit};
use crate::{
    Arena, BinaryOp, Block, Comparison, Instruction, Kernel, Label, Op, Statement, Value, Var,
    walk, walk_mut,
};

/// A branch with a shorter period is part of the usual round.
const LEAST_PERIOD: u64 = 8;

/// The period of each condition such as `round % 32 == 31`, where `round` is a loop's index or a
/// variable that has just counted up.
pub fn periods(kernel: &Kernel) -> Arena<Value, Option<u64>> {
    let definitions = kernel.definitions();
    let period = |op: &Option<Op>| {
        let (round, period) = periodic_test((*op)?, |value| definitions[value])?;
        let counts = match definitions[round] {
            None => true,
            Some(Op::Binary(BinaryOp::Add, old, step)) => {
                matches!(definitions[old], Some(Op::Get(_))) && bits(definitions[step]) == Some(1)
            }
            _ => false,
        };
        counts.then_some(period)
    };
    definitions.iter().map(|(_, op)| period(op)).collect()
}

fn bits(op: Option<Op>) -> Option<u64> {
    if let Some(Op::Constant(constant)) = op { Some(constant.bits()) } else { None }
}

/// For `round & (period - 1) == period - 1`, the round and the period.
pub(super) fn periodic_test(
    op: Op,
    definition: impl Fn(Value) -> Option<Op>,
) -> Option<(Value, u64)> {
    let Op::Compare(Comparison::Eq, phase, last) = op else { return None };
    let Op::Binary(BinaryOp::And, round, mask) = definition(phase)? else { return None };
    let period = bits(definition(mask))?.checked_add(1)?;
    let fits = bits(definition(last)) == Some(period - 1) && period.is_power_of_two();
    (fits && period >= LEAST_PERIOD).then_some((round, period))
}

/// Splits each loop without a barrier that ends in a periodic branch, if `is_wanted` holds for its label.
pub fn split_periodic_loops(kernel: &mut Kernel, is_wanted: &dyn Fn(Label) -> bool) {
    let periods = periods(kernel);
    if periods.iter().all(|(_, period)| period.is_none()) {
        return;
    }
    let definitions = kernel.definitions();
    let body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    builder.rewrite(body, &mut |builder, mut instruction| {
        let period_of = |body: &Block, index: Option<Value>| match body.last()?.instruction {
            Instruction::If { condition, ref otherwise, .. } if otherwise.is_empty() => {
                (*periods.get(condition)?)?;
                let (round, period) =
                    periodic_test(definitions[condition]?, |value| definitions[value])?;
                index.is_none_or(|index| index == round).then_some(period)
            }
            _ => None,
        };
        let period = match &instruction {
            Instruction::For { index, count, body, .. } => {
                period_of(body, Some(*index)).filter(|&period| period <= builder.ty(*count).mask())
            }
            Instruction::Loop { body, .. } => period_of(body, None),
            _ => None,
        };
        if let Some(period) = period
            && instruction.label().is_some_and(is_wanted)
            && !instruction.contains(&Instruction::is_collective)
        {
            split(builder, &mut instruction, period);
        }
        builder.push(instruction);
    });
    builder.finish();
}

/// Makes a loop the outer one of the two.
fn split(builder: &mut Builder<'_>, outer: &mut Instruction, period: u64) {
    let label = builder.label();
    match outer {
        Instruction::For { index, count, body, .. } => {
            let (round, rounds, ty) = (*index, *count, builder.ty(*count));
            let (_, branch) = take_branch(builder, body, Some(round));
            let whole = builder.binary_with(BinaryOp::UShr, rounds, period.ilog2().into());
            let rest = builder.binary_with(BinaryOp::And, rounds, period - 1);
            *count = builder.binary_with(BinaryOp::Add, whole, 1);
            *index = builder.kernel.values.push(ty);
            let (nth, mut usual) = (*index, mem::take(body));
            *body = builder.nested(|builder| {
                let first = builder.binary_with(BinaryOp::Mul, nth, period);
                // Given a minimum with the period, Mesa would copy the body for each round, each with its own exit.
                let is_whole = builder.compare(Comparison::ULt, nth, whole);
                let all = builder.constant(ty, period);
                let count = builder.select(is_whole, all, rest);
                let index = builder.kernel.values.push(ty);
                usual.insert(
                    0,
                    Instruction::Let(round, Op::Binary(BinaryOp::Add, first, index)).into(),
                );
                builder.push(Instruction::For { label, index, count, body: usual });
                builder.when(is_whole, |builder| builder.block = branch);
            });
        }
        Instruction::Loop { body, .. } => {
            let (condition, branch) = take_branch(builder, body, None);
            let then = vec![Instruction::Break(label).into()];
            body.push(Instruction::If { condition, then, otherwise: Block::new() }.into());
            let inner = Instruction::Loop { label, body: mem::replace(body, branch) };
            body.insert(0, inner.into());
        }
        _ => unreachable!("only loops have a period"),
    }
}

/// Takes the condition and the arm of the last statement. The values of the round that the arm uses now
/// reach it through variables.
fn take_branch(
    builder: &mut Builder<'_>,
    body: &mut Block,
    index: Option<Value>,
) -> (Value, Block) {
    let Some(Instruction::If { condition, mut then, .. }) = body.pop().map(|last| last.instruction)
    else {
        unreachable!("the loop ends in a branch")
    };
    let defined = body.iter().flat_map(|statement| statement.instruction.results());
    let defined: FxHashSet<_> = defined.copied().chain(index).collect();
    let (holders, mut copies) = (final_holders(body), FxHashMap::default());
    let mut arm = builder.nested(|builder| {
        walk(&then, &mut |Statement { instruction, .. }| {
            instruction.operands(|value| {
                if defined.contains(&value) && !copies.contains_key(&value) {
                    let var = holders.get(&value).copied().unwrap_or_else(|| {
                        let ty = builder.ty(value);
                        let var = builder.var(ty);
                        body.push(Instruction::Set(var, value).into());
                        var
                    });
                    copies.insert(value, builder.get(var));
                }
            })
        })
    });
    walk_mut(&mut then, &mut |statement| {
        statement.instruction.operands_mut(|value| *value = *copies.get(value).unwrap_or(value))
    });
    arm.append(&mut then);
    (condition, arm)
}

/// For some of a block's values, a variable that holds it at the end.
fn final_holders(block: &[Statement]) -> FxHashMap<Value, Var> {
    let (mut holders, mut set_later) = (FxHashMap::default(), FxHashSet::default());
    for statement in block.iter().rev() {
        if let Instruction::Set(var, value) = statement.instruction
            && !set_later.contains(&var)
        {
            holders.insert(value, var);
        }
        walk(slice::from_ref(statement), &mut |inner| {
            if let Instruction::Set(var, _) = inner.instruction {
                set_later.insert(var);
            }
        });
    }
    holders
}
