//! Takes the check out of `for k in start..end { x[k] }`, wherever `start` and `end` come from.
//!
//! The loop stops before the round that would fail. If there is one, its beginning follows the
//! loop, so the same check fails with the same values after the same accesses.

use std::mem;

use rustc_hash::FxHashMap;

use crate::builder::{Builder, Emit};
use crate::{
    Address, Arena, BinaryOp, Builtin, Comparison, Instruction, Kernel, Op, Space, Statement,
    Value, walk,
};

/// The most checks taken out of one loop, each of which copies the statements before it.
const MAX_CHECKS: usize = 4;

/// A check that `start + index < limit`, before which a round has had no effect.
#[derive(Clone, Copy)]
struct Bound {
    position: usize,
    start: Option<Value>,
    limit: Value,
}

/// A check that has left its loop, and the statements of a round up to it.
struct Removed {
    bound: Bound,
    round: Vec<Statement>,
}

/// Tells whether anything changed.
pub(super) fn shorten(kernel: &mut Kernel) -> bool {
    let (definitions, mut changed) = (kernel.definitions(), false);
    let (may_differ, body) = (may_differ(kernel), mem::take(&mut kernel.body));
    let mut builder = Builder::new(kernel);
    builder.rewrite(body, &mut |builder, mut instruction| {
        let Instruction::For { label, index, count, body } = &mut instruction else {
            return builder.push(instruction);
        };
        let is_obstacle =
            |inner: &Instruction| inner.is_collective() || *inner == Instruction::Break(*label);
        let (index, written, mut removed) = (*index, *count, Vec::new());
        while removed.len() < MAX_CHECKS
            && let Some(bound) = first_bound(&definitions, &may_differ, index, written, body)
            && !body.iter().any(|statement| statement.instruction.contains(&is_obstacle))
        {
            let round = body[..=bound.position].to_vec();
            body.remove(bound.position);
            removed.push(Removed { bound, round });
        }
        let Some((shorter, doubt)) = safe_count(builder, &definitions, written, &removed) else {
            return builder.push(instruction);
        };
        (*count, changed) = (shorter, true);
        builder.push(instruction);
        let then = builder.nested(|builder| fail(builder, index, written, &removed));
        builder.push(Instruction::If { condition: doubt, then, otherwise: Vec::new() });
    });
    builder.finish();
    changed
}

/// The rounds in which no check fails, and a condition that holds if those are not all. Limits are
/// merged first, as they seldom change, so any number of checks cost a run of the loop about one.
fn safe_count(
    builder: &mut Builder<'_>,
    definitions: &Arena<Value, Option<Op>>,
    written: Value,
    removed: &[Removed],
) -> Option<(Value, Value)> {
    let mut least = Vec::<Bound>::new();
    for &Removed { bound, .. } in removed {
        match least.iter_mut().find(|other| other.start == bound.start) {
            Some(other) => other.limit = builder.binary(BinaryOp::UMin, other.limit, bound.limit),
            None => least.push(bound),
        }
    }
    // The bound on the range's own counter replaces the count, so it goes first.
    let is_own =
        |bound: &Bound| bound.start.is_some() && bound.start == start_of(definitions, written);
    least.sort_by_key(|bound| !is_own(bound));
    let (mut count, mut doubt) = (written, None);
    for bound in least {
        let short;
        if let Some((start, end)) =
            bound.start.zip(end_of(definitions, written)).filter(|_| is_own(&bound))
        {
            short = builder.compare(Comparison::ULt, bound.limit, end);
            let limit = builder.binary(BinaryOp::UMin, end, bound.limit);
            count = room(builder, Bound { start: Some(start), limit, ..bound });
        } else {
            let room = room(builder, bound);
            short = builder.compare(Comparison::ULt, room, count);
            count = builder.binary(BinaryOp::UMin, count, room);
        }
        doubt = Some(doubt.map_or(short, |other| builder.binary(BinaryOp::Or, other, short)));
    }
    Some((count, doubt?))
}

/// What `count` subtracts, as the length of `start..end` does its `start`.
fn start_of(definitions: &Arena<Value, Option<Op>>, count: Value) -> Option<Value> {
    let Op::Binary(BinaryOp::Sub, _, start) = definitions[count]? else { return None };
    Some(start)
}

/// The `end` of `start..end`, if `count` is its length.
fn end_of(definitions: &Arena<Value, Option<Op>>, count: Value) -> Option<Value> {
    let Op::Binary(BinaryOp::Sub, later, start) = definitions[count]? else { return None };
    match definitions[later]? {
        Op::Binary(BinaryOp::UMax, a, b) if a == start => Some(b),
        Op::Binary(BinaryOp::UMax, a, b) if b == start => Some(a),
        _ => None,
    }
}

/// The rounds that pass a check.
fn room(builder: &mut Builder<'_>, bound: Bound) -> Value {
    bound.start.map_or(bound.limit, |start| {
        let end = builder.binary(BinaryOp::UMax, bound.limit, start);
        builder.binary(BinaryOp::Sub, end, start)
    })
}

/// Begins the first round that fails, if there is one.
fn fail(builder: &mut Builder<'_>, index: Value, mut count: Value, removed: &[Removed]) {
    let mut failures = Vec::new();
    for Removed { bound, round } in removed {
        let room = room(builder, *bound);
        let condition = builder.compare(Comparison::ULt, room, count);
        count = builder.binary(BinaryOp::UMin, count, room);
        let then = copy(builder.kernel, round, index, room);
        failures.push(Instruction::If { condition, then, otherwise: Vec::new() });
    }
    // A later check shortens the loop further only if it fails in an earlier round.
    failures.into_iter().rev().for_each(|failure| builder.push(failure));
}

/// Whether each value may differ between the items of a group.
fn may_differ(kernel: &Kernel) -> Arena<Value, bool> {
    let mut differs = kernel.values.table(true);
    walk(&kernel.body, &mut |statement| {
        let (value, mut own) = match statement.instruction {
            Instruction::Let(
                value,
                Op::Get(_) | Op::Builtin(Builtin::GlobalId | Builtin::LocalId, _),
            ) => (value, true),
            Instruction::Let(value, op) => {
                let is_private = |at: &Address| {
                    matches!(kernel.memories[at.memory].space, Space::Private { .. })
                };
                (value, op.has_effect() || op.address().is_some_and(is_private))
            }
            Instruction::For { index, .. } => (index, false),
            _ => return,
        };
        statement.instruction.operands(|operand| own |= differs[operand]);
        differs[value] = own;
    });
    differs
}

fn first_bound(
    definitions: &Arena<Value, Option<Op>>,
    may_differ: &Arena<Value, bool>,
    index: Value,
    count: Value,
    body: &[Statement],
) -> Option<Bound> {
    let position = body.iter().position(
        |statement| !matches!(statement.instruction, Instruction::Let(_, op) if !op.has_effect()),
    )?;
    let Instruction::Check { condition, .. } = body[position].instruction else { return None };
    let Op::Compare(Comparison::ULt, at, limit) = definitions[condition]? else { return None };
    let start = match definitions[at] {
        _ if at == index => None,
        Some(Op::Binary(BinaryOp::Add, a, b)) if a == index || b == index => {
            Some(if a == index { b } else { a })
        }
        _ => return None,
    };
    let is_fixed = |value: Value| {
        value != index
            && !body[..position].iter().any(|statement| statement.instruction.results() == [value])
    };
    // Any other start might give each item its own count where all had the same.
    let suits = |start: Value| {
        is_fixed(start) && (!may_differ[start] || start_of(definitions, count) == Some(start))
    };
    (is_fixed(limit) && start.is_none_or(suits)).then_some(Bound { position, start, limit })
}

/// Straight-line `statements` with new values, and with `round` for `index`.
fn copy(
    kernel: &mut Kernel,
    statements: &[Statement],
    index: Value,
    round: Value,
) -> Vec<Statement> {
    let (mut copies, mut names) = (statements.to_vec(), FxHashMap::from_iter([(index, round)]));
    for Statement { instruction, .. } in &mut copies {
        instruction.operands_mut(|operand| *operand = *names.get(operand).unwrap_or(operand));
        if let Instruction::Let(value, _) = instruction {
            let fresh = kernel.values.push(kernel.values[*value]);
            names.insert(mem::replace(value, fresh), fresh);
        }
    }
    copies
}
