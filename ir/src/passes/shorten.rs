//! Takes the check out of `for k in start..end { x[k] }`, wherever `start` and `end` come from.
//!
//! The loop stops before the round that would fail. If there is one, its beginning follows the
//! loop, so the same check fails with the same values after the same accesses.

use std::mem;

use rustc_hash::FxHashMap;

use crate::builder::{Builder, Emit};
use crate::{Arena, BinaryOp, Comparison, Instruction, Kernel, Op, Statement, Value};

/// The most checks taken out of one loop, each of which copies the statements before it.
const MAX_CHECKS: usize = 4;

/// A check that `start + index < limit`, before which a round has had no effect.
struct Bound {
    position: usize,
    start: Option<Value>,
    limit: Value,
}

/// Tells whether anything changed.
pub(super) fn shorten(kernel: &mut Kernel) -> bool {
    let (definitions, mut changed) = (kernel.definitions(), false);
    let body = mem::take(&mut kernel.body);
    let mut builder = Builder::new(kernel);
    builder.rewrite(body, &mut |builder, mut instruction| {
        let mut failures = Vec::new();
        if let Instruction::For { label, index, count, body } = &mut instruction {
            let is_obstacle =
                |inner: &Instruction| inner.is_collective() || *inner == Instruction::Break(*label);
            let written_count = *count;
            while failures.len() < MAX_CHECKS
                && let Some(bound) = first_bound(&definitions, *index, written_count, body)
                && !body.iter().any(|statement| statement.instruction.contains(&is_obstacle))
            {
                let room = bound.start.map_or(bound.limit, |start| {
                    let end = builder.binary(BinaryOp::UMax, bound.limit, start);
                    builder.binary(BinaryOp::Sub, end, start)
                });
                let fails = builder.compare(Comparison::ULt, room, *count);
                *count = builder.binary(BinaryOp::UMin, *count, room);
                let round = copy(builder.kernel, &body[..=bound.position], *index, room);
                failures.push(Instruction::If {
                    condition: fails,
                    then: round,
                    otherwise: Vec::new(),
                });
                body.remove(bound.position);
                changed = true;
            }
        }
        builder.push(instruction);
        // A later check shortens the loop further only if it fails in an earlier round.
        failures.into_iter().rev().for_each(|failure| builder.push(failure));
    });
    builder.finish();
    changed
}

fn first_bound(
    definitions: &Arena<Value, Option<Op>>,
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
        // Any other start might give each item its own count where all had the same.
        Some(Op::Binary(BinaryOp::Add, a, b)) => match definitions[count]? {
            Op::Binary(BinaryOp::Sub, _, start)
                if [a, b] == [start, index] || [b, a] == [start, index] =>
            {
                Some(start)
            }
            _ => return None,
        },
        _ => return None,
    };
    let defines_limit = |statement: &Statement| matches!(statement.instruction, Instruction::Let(value, _) if value == limit);
    (limit != index && !body[..position].iter().any(defines_limit)).then_some(Bound {
        position,
        start,
        limit,
    })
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
