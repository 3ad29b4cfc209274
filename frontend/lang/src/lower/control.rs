//! Blocks, branches and loops.

use syclone_ir::{Instruction, Label, Op};
use syclone_syntax::{Arm, Expr, ExprKind as Kind, FactId, Pattern, Statement, TargetId};

use super::builder::Scalar;

use super::frame::{Exit, Variable};
use super::holder::Holder;
use super::iterator::each;
use super::locate::Access;
use super::method::option;
use super::pattern::{binds, has_overlap};
use super::value::Value;
use super::{Flow, Lowering, Stop, call, operator, pattern, reached};
use crate::describe::Fact;

/// A longer chain of arms is a list of exits, so that its length is no depth.
const MAX_NESTED_ARMS: usize = 6;

fn has_let(condition: &Expr) -> bool {
    match &*condition.kind {
        Kind::Let { .. } => true,
        Kind::And { left, right } => has_let(left) || has_let(right),
        _ => false,
    }
}

/// An `if` with its `else if`s, and the last `else`.
fn chain(mut expr: &Expr) -> (Vec<(&Expr, &Expr)>, Option<&Expr>) {
    let mut links = Vec::new();
    while let Kind::If { condition, then, otherwise } = &*expr.kind {
        links.push((condition, then));
        match otherwise {
            Some(next) => expr = next,
            None => return (links, None),
        }
    }
    (links, Some(expr))
}

/// Everything that [`Lowering::expr`] leaves.
pub(super) fn lower(cx: &mut Lowering, expr: &Expr) -> Flow<Value> {
    match &*expr.kind {
        Kind::And { left, right } => short_circuit(cx, left, right, true).map(Value::Scalar),
        Kind::Or { left, right } => short_circuit(cx, left, right, false).map(Value::Scalar),
        Kind::Block { label: None, statements, tail } => block(cx, statements, tail.as_ref()),
        Kind::Block { label, statements, tail } => {
            cx.with_exit(*label, &mut |cx| block(cx, statements, tail.as_ref()))
        }
        Kind::If { .. } => if_chain(cx, expr),
        Kind::Match { value, arms } => selection(cx, value, arms),
        Kind::Loop { label, condition, body } => repetition(cx, *label, condition.as_ref(), body),
        Kind::For { label: id, pattern, items, body } => {
            let items = cx.expr(items)?;
            let items = each::iterator(cx, items)?;
            cx.scope(&mut |cx, label| {
                items.each(cx, &mut |cx, item| {
                    iteration(cx, *id, label, &Holder::default(), &mut |cx| {
                        cx.ir.debug.enter_block(expr.at);
                        pattern::destructure(cx, pattern, item.clone())?;
                        cx.expr(body).map(drop)
                    })
                })
            })?;
            Ok(Value::UNIT)
        }
        Kind::Break { label, value } => exit(cx, expr, Some(*label), value.as_ref()),
        Kind::Return { value } => exit(cx, expr, None, value.as_ref()),
        Kind::Continue { label } => {
            let exit = cx.frame.exits.iter().rfind(|exit| exit.id == Some(*label));
            cx.jump(exit.and_then(|exit| exit.next).expect("rustc saw that it names a loop"))
        }
        Kind::Try { operand, conversion } => attempt(cx, operand, *conversion),
        _ => cx.unsupported("this expression"),
    }
}

fn exit(cx: &mut Lowering, expr: &Expr, id: Option<TargetId>, value: Option<&Expr>) -> Flow<Value> {
    let value = value.map_or(Ok(Value::UNIT), |value| cx.expr(value))?;
    cx.at(expr.at);
    cx.leave(id, &value)
}

/// Runs `inside`, and then closes the lexical scopes that it opened.
fn lexical<T>(cx: &mut Lowering, inside: &mut dyn FnMut(&mut Lowering) -> Flow<T>) -> Flow<T> {
    let outer = cx.ir.debug.save();
    let result = inside(cx);
    cx.ir.debug.restore(outer);
    result
}

fn block(cx: &mut Lowering, statements: &[Statement], tail: Option<&Expr>) -> Flow<Value> {
    // Before edition 2024, the temporaries of the tail outlast the block.
    let (outer, mut of_statements) = (cx.borrows.open.len(), None);
    let value = lexical(cx, &mut |cx| {
        statements.iter().try_for_each(|statement| run(cx, statement))?;
        of_statements = Some(cx.borrows.open.len());
        tail.map_or(Ok(Value::UNIT), |tail| cx.expr(tail))
    });
    cx.borrows.open.drain(outer..of_statements.unwrap_or(cx.borrows.open.len()));
    value
}

fn run(cx: &mut Lowering, statement: &Statement) -> Flow<()> {
    match statement {
        Statement::Expr { expr } => cx.storing_slices(|cx| cx.expr(expr)).map(drop),
        Statement::Let { at, pattern, value: None, .. } => {
            cx.ir.debug.enter_block(*at);
            pattern::locals(pattern).into_iter().try_for_each(|local| {
                *cx.variable(local) = Variable::Holder(cx.new_holder(cx.form_of(local)?));
                Ok(())
            })
        }
        Statement::Let { at, pattern, value: Some(value), otherwise } => {
            let value = cx.expr(value)?;
            cx.at(*at);
            let matched = pattern::test(cx, pattern, value)?;
            if let (true, Some(otherwise)) = (matched.is_impossible, otherwise) {
                return cx.expr(otherwise).and(Err(Stop::Diverged));
            }
            if let (Some(holds), Some(otherwise)) = (matched.condition, otherwise) {
                let fails = cx.ir.not(holds);
                cx.when(fails, &mut |cx| cx.expr(otherwise).map(drop))?;
            }
            cx.ir.debug.enter_block(*at);
            pattern::bind_all(cx, matched)
        }
    }
}

/// `left && right` if `continues_on` is true, and otherwise `left || right`.
fn short_circuit(cx: &mut Lowering, left: &Expr, right: &Expr, continues_on: bool) -> Flow<Scalar> {
    let left = cx.scalar_expr(left)?;
    lazily(cx, left, continues_on, &mut |cx| cx.scalar_expr(right))
}

pub(super) fn lazily(
    cx: &mut Lowering,
    left: Scalar,
    continues_on: bool,
    right: &mut dyn FnMut(&mut Lowering) -> Flow<Scalar>,
) -> Flow<Scalar> {
    let (mut block, right) = cx.nested(right)?;
    let is_harmless = |statement: &syclone_ir::Statement| match statement.instruction {
        Instruction::Let(_, op) => op.is_speculatable() || matches!(op, Op::Get(_)),
        _ => false,
    };
    if let Some(right) = right.filter(|_| block.iter().all(is_harmless)) {
        cx.ir.block.append(&mut block);
        return Ok(if continues_on { cx.ir.and(left, right) } else { cx.ir.or(left, right) });
    }
    let join = Holder::default();
    cx.arrive(&join, &left.into())?;
    let continues = if continues_on { left } else { cx.ir.not(left) };
    cx.when(continues, &mut |cx| {
        cx.ir.block.append(&mut block);
        cx.arrive(&join, &right.ok_or(Stop::Diverged)?.into())
    })?;
    let result = cx.joined(&join)?;
    cx.scalar(&result)
}

/// Jumps to `label` unless a condition holds, and binds its `let`s.
fn require(cx: &mut Lowering, condition: &Expr, label: Label) -> Flow<()> {
    let holds = match &*condition.kind {
        Kind::And { left, right } if has_let(condition) => {
            require(cx, left, label)?;
            return require(cx, right, label);
        }
        Kind::Let { pattern, value } => {
            let value = cx.expr(value)?;
            return require_match(cx, pattern, value, label);
        }
        _ => cx.scalar_expr(condition)?,
    };
    cx.jump_unless(holds, label)
}

fn require_match(cx: &mut Lowering, pattern: &Pattern, value: Value, label: Label) -> Flow<()> {
    let matched = pattern::test(cx, pattern, value)?;
    if matched.is_impossible {
        return cx.jump(label);
    }
    if let Some(holds) = matched.condition {
        cx.jump_unless(holds, label)?;
    }
    cx.ir.debug.enter_block(cx.site.1);
    pattern::bind_all(cx, matched)
}

/// The value of one of two arms.
pub(super) fn either(
    cx: &mut Lowering,
    condition: Scalar,
    arm: &mut dyn FnMut(&mut Lowering, bool) -> Flow<Value>,
) -> Flow<Value> {
    // A condition on constants leaves one arm, whose value then need not be data.
    if let Some(known) = cx.ir.known(condition) {
        return arm(cx, known != 0);
    }
    let join = Holder::default();
    // A mutable slice that one arm takes is none of the other's business.
    let (outer, mut opened) = (cx.borrows.open.len(), Vec::new());
    cx.branch(condition, &mut |cx, taken| {
        let value = arm(cx, taken).and_then(|value| cx.arrive(&join, &value).map(|()| value));
        let own = cx.borrows.open.split_off(outer);
        opened.extend(own.into_iter().filter(|_| value.is_ok()));
        value.map(drop)
    })?;
    cx.borrows.open.append(&mut opened);
    cx.joined(&join)
}

/// Tries each case in turn. One that does not apply jumps to the label that it is given.
fn first_of(
    cx: &mut Lowering,
    cases: usize,
    case: &mut dyn FnMut(&mut Lowering, usize, Label) -> Flow<Value>,
) -> Flow<Value> {
    let join = Holder::default();
    cx.scope(&mut |cx, done| {
        (0..cases).try_for_each(|at| {
            cx.scope(&mut |cx, next| {
                let value = lexical(cx, &mut |cx| case(cx, at, next))?;
                cx.arrive(&join, &value)?;
                cx.jump(done)
            })
        })
    })?;
    cx.joined(&join)
}

fn if_chain(cx: &mut Lowering, expr: &Expr) -> Flow<Value> {
    let (links, last) = chain(expr);
    if links.len() <= MAX_NESTED_ARMS && !links.iter().any(|(condition, _)| has_let(condition)) {
        return nested_ifs(cx, &links, last);
    }
    first_of(cx, links.len() + 1, &mut |cx, at, next| match links.get(at) {
        Some((condition, then)) => require(cx, condition, next).and_then(|()| cx.expr(then)),
        None => nested_ifs(cx, &[], last),
    })
}

fn nested_ifs(cx: &mut Lowering, links: &[(&Expr, &Expr)], last: Option<&Expr>) -> Flow<Value> {
    let Some(((condition, then), rest)) = links.split_first() else {
        return last.map_or(Ok(Value::UNIT), |last| cx.expr(last));
    };
    let condition = cx.scalar_expr(condition)?;
    either(cx, condition, &mut |cx, taken| {
        if taken { cx.expr(then) } else { nested_ifs(cx, rest, last) }
    })
}

fn selection(cx: &mut Lowering, value: &Expr, arms: &[Arm]) -> Flow<Value> {
    cx.check_size()?;
    cx.at(value.at);
    let located = cx.locate(value, Access::Read)?;
    let mark = cx.ir.mark();
    let value = cx.copy_of(located)?;
    let of_value = cx.ir.effects_since(mark);
    if arms.len() <= MAX_NESTED_ARMS && arms.iter().all(|arm| arm.guard.is_none()) {
        return nested_arms(cx, &value, arms);
    }
    let mut cases = Vec::new();
    for arm in arms {
        let patterns = if arm.guard.is_some() {
            pattern::alternatives(cx, &arm.pattern)?
        } else {
            vec![&arm.pattern]
        };
        cases.extend(patterns.into_iter().map(|pattern| (pattern, arm)));
    }
    first_of(cx, cases.len(), &mut |cx, at, next| {
        let (pattern, arm) = cases[at];
        require_match(cx, pattern, value.clone(), next)?;
        if let Some(guard) = &arm.guard {
            let mark = cx.ir.mark();
            let passes = reached(require(cx, guard, next))?;
            let of_guard = cx.ir.effects_since(mark);
            cx.at(guard.at);
            // Rust runs it for each alternative that matches, and copies out variables after it.
            if of_guard.changes_anything() && has_overlap(pattern) {
                return cx.refuse(
                    "a guard that changes something cannot follow alternatives that may overlap: \
                     split the arm",
                );
            }
            if of_guard.disturbs(&of_value) && cases[at..].iter().any(|case| binds(case.0)) {
                return cx.refuse(
                    "this guard changes what is being matched: match on a copy, as in `match { x }`",
                );
            }
            passes.ok_or(Stop::Diverged)?;
        }
        cx.expr(&arm.body)
    })
}

fn nested_arms(cx: &mut Lowering, value: &Value, arms: &[Arm]) -> Flow<Value> {
    let (arm, rest) = arms.split_first().ok_or(Stop::Diverged)?;
    let matched = pattern::test(cx, &arm.pattern, value.clone())?;
    if matched.is_impossible {
        return nested_arms(cx, value, rest);
    }
    // rustc has shown that the last arm takes whatever is left.
    let condition =
        matched.condition.filter(|_| !rest.is_empty()).unwrap_or_else(|| cx.ir.bool(true));
    either(cx, condition, &mut |cx, taken| {
        if !taken {
            return nested_arms(cx, value, rest);
        }
        lexical(cx, &mut |cx| {
            cx.ir.debug.enter_block(arm.body.at);
            pattern::bind_all(cx, matched.clone())?;
            cx.expr(&arm.body)
        })
    })
}

/// One pass through a loop's body, in which `break` jumps to `label`.
fn iteration(
    cx: &mut Lowering,
    id: TargetId,
    label: Label,
    join: &Holder,
    body: &mut dyn FnMut(&mut Lowering) -> Flow<()>,
) -> Flow<()> {
    cx.scope(&mut |cx, next| {
        cx.frame.exits.push(Exit { id: Some(id), label, next: Some(next), join: join.clone() });
        let end = reached(lexical(cx, body))?;
        cx.frame.exits.pop();
        end.ok_or(Stop::Diverged)
    })
}

fn repetition(
    cx: &mut Lowering,
    id: TargetId,
    condition: Option<&Expr>,
    body: &Expr,
) -> Flow<Value> {
    let join = Holder::default();
    cx.forever(&mut |cx, label| {
        iteration(cx, id, label, &join, &mut |cx| {
            condition.iter().try_for_each(|condition| require(cx, condition, label))?;
            cx.expr(body).map(drop)
        })
    })?;
    cx.joined(&join)
}

/// `operand?`.
fn attempt(cx: &mut Lowering, operand: &Expr, conversion: FactId) -> Flow<Value> {
    let value = cx.expr(operand)?;
    let (succeeded, payload) = option::success(cx, &value)?;
    let failed = cx.ir.not(succeeded);
    cx.when(failed, &mut |cx| {
        let no = cx.ir.bool(false);
        let result = if option::is_option(&value) {
            cx.option(no, Value::Absent)?
        } else {
            let (_, mut error) = cx.payload(&value, 1)?;
            if let Fact::Function(describe) = cx.fact(conversion) {
                error = call::invoke(cx, describe, vec![error])?;
            } else if let Fact::Builtin(Some(ty)) = cx.fact(conversion) {
                error = operator::cast(cx, &error, &ty)?;
            }
            option::result(cx, no, Value::Absent, error)?
        };
        cx.leave(None, &result)
    })?;
    Ok(payload)
}
