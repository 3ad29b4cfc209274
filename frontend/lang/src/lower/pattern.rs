//! Patterns. Testing one has no effect, and every variant's data exists, so only what lies behind a slice or a
//! stored reference needs a branch.

use syclone_syntax::{BinaryOp, Expr, ExprKind, Literal, LocalId, Pattern, Variant};

use super::builder::Scalar;
use super::method::compare;
use super::slice::Slice;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, Stop, closure, control, impls, operator};
use crate::data::{Kind, Type};
use crate::describe::Fact;

/// The result of testing a pattern.
#[derive(Clone, Default)]
pub(super) struct Matched {
    /// `None` if it always matches.
    pub condition: Option<Scalar>,
    /// Whether it can never match, so that some variables have no value.
    pub is_impossible: bool,
    bindings: Vec<(LocalId, Value)>,
    /// Parts that can be looked at only once it has matched.
    guarded: Vec<(Pattern, Value)>,
}

fn children(pattern: &Pattern) -> Vec<&Pattern> {
    match pattern {
        Pattern::Any | Pattern::Equal { .. } | Pattern::Range { .. } | Pattern::Unit { .. } => {
            Vec::new()
        }
        Pattern::Bind { inner, .. } => inner.as_deref().into_iter().collect(),
        Pattern::Deref { inner } => vec![inner],
        Pattern::Either { alternatives } => alternatives.iter().collect(),
        Pattern::Sequence { first, rest, last, .. } => {
            first.iter().chain(rest.as_deref()).chain(last.as_deref().unwrap_or_default()).collect()
        }
        Pattern::Fields { fields, .. } => fields.iter().map(|(_, field)| field).collect(),
    }
}

pub(super) fn locals(pattern: &Pattern) -> Vec<LocalId> {
    let own = if let Pattern::Bind { local, .. } = pattern { Some(*local) } else { None };
    own.into_iter().chain(children(pattern).into_iter().flat_map(locals)).collect()
}

pub(super) fn binds(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Bind { .. }) || children(pattern).into_iter().any(binds)
}

/// Whether it has alternatives that bind variables.
fn binds_by_choice(pattern: &Pattern) -> bool {
    (matches!(pattern, Pattern::Either { .. }) && binds(pattern))
        || children(pattern).into_iter().any(binds_by_choice)
}

/// Whether a value may match it in several ways.
pub(super) fn has_overlap(pattern: &Pattern) -> bool {
    let has_own = match pattern {
        Pattern::Either { alternatives } => alternatives.iter().enumerate().any(|(at, last)| {
            !alternatives[..at].iter().all(|earlier| exclude_each_other(earlier, last))
        }),
        _ => false,
    };
    has_own || children(pattern).into_iter().any(has_overlap)
}

/// Whether they are two different variants without fields, or integers.
fn exclude_each_other(a: &Pattern, b: &Pattern) -> bool {
    let integer = |expr: &Expr| match &*expr.kind {
        ExprKind::Literal { literal: Literal::Int { digits }, .. } => digits.parse::<i128>().ok(),
        _ => None,
    };
    match (a, b) {
        (Pattern::Unit { name: a }, Pattern::Unit { name: b }) => a != b,
        (Pattern::Equal { value: a }, Pattern::Equal { value: b }) => {
            integer(a).zip(integer(b)).is_some_and(|(a, b)| a != b)
        }
        _ => false,
    }
}

/// Binds an irrefutable pattern.
pub(super) fn destructure(cx: &mut Lowering, pattern: &Pattern, value: Value) -> Flow<()> {
    let matched = test(cx, pattern, value)?;
    bind_all(cx, matched)
}

pub(super) fn bind_all(cx: &mut Lowering, matched: Matched) -> Flow<()> {
    if matched.is_impossible {
        return Err(Stop::Diverged);
    }
    matched.bindings.into_iter().try_for_each(|(local, value)| cx.bind(local, value))?;
    matched.guarded.into_iter().try_for_each(|(pattern, value)| destructure(cx, &pattern, value))
}

pub(super) fn test(cx: &mut Lowering, pattern: &Pattern, value: Value) -> Flow<Matched> {
    let mut matched = Matched::default();
    test_into(cx, pattern, value, &mut matched)?;
    Ok(matched)
}

/// The patterns that a guard is tried with: Rust tries it again for each way of binding.
pub(super) fn alternatives<'p>(cx: &Lowering, pattern: &'p Pattern) -> Flow<Vec<&'p Pattern>> {
    let alternatives = match pattern {
        Pattern::Either { .. } if binds_by_choice(pattern) => children(pattern),
        _ => vec![pattern],
    };
    if alternatives.iter().any(|pattern| binds_by_choice(pattern)) {
        return cx.refuse("under a guard, alternatives that bind variables must be the whole pattern: split the arm");
    }
    Ok(alternatives)
}

fn demand(cx: &mut Lowering, matched: &mut Matched, condition: Scalar) {
    matched.condition =
        Some(matched.condition.map_or(condition, |known| cx.ir.and(known, condition)));
}

fn test_into(
    cx: &mut Lowering,
    pattern: &Pattern,
    value: Value,
    matched: &mut Matched,
) -> Flow<()> {
    let value = match (pattern, value) {
        (Pattern::Any, _) => return Ok(()),
        (_, Value::Absent) => {
            matched.is_impossible = true;
            return Ok(());
        }
        (Pattern::Bind { .. } | Pattern::Deref { .. }, value) => value,
        (_, Value::Lent(holder)) if cx.holds_indirectly(&holder) => {
            return cx.held(&holder).and_then(|held| test_into(cx, pattern, held, matched));
        }
        (_, value) => value,
    };
    match pattern {
        Pattern::Any => {}
        Pattern::Bind { local, inner } => {
            let own = if inner.is_some() {
                closure::duplicate(cx, value.clone())?
            } else {
                value.clone()
            };
            matched.bindings.push((*local, own));
            inner.iter().try_for_each(|inner| test_into(cx, inner, value.clone(), matched))?;
        }
        Pattern::Deref { inner } => {
            let value = match value {
                // The form of each variable says whether it is a copy.
                Value::Exclusive(_) | Value::Lent(_) | Value::Slice(_) => value,
                Value::Closure(closure) => closure::duplicate(cx, closure.borrowed(false))?,
                other => cx.dereference(other).and_then(|value| closure::duplicate(cx, value))?,
            };
            test_into(cx, inner, value, matched)?;
        }
        Pattern::Equal { value: wanted }
            if let ExprKind::Constant { value: fact } = *wanted.kind
                && let Fact::Variant(_, index) = cx.fact(fact) =>
        {
            if matches!(pointee_type(&value), Some(Type::Enum(_))) {
                let (holds, _) = cx.as_variant(&value, index)?;
                demand(cx, matched, holds);
            }
        }
        Pattern::Equal { value: wanted } => {
            let wanted = cx.operand(wanted, Some(&value))?;
            let equal = compare::equal(cx, &value, &wanted, None)?;
            demand(cx, matched, equal);
        }
        Pattern::Range { start, end, inclusive } => {
            test_bound(cx, BinaryOp::Ge, &value, start.as_ref(), matched)?;
            test_bound(
                cx,
                if *inclusive { BinaryOp::Le } else { BinaryOp::Lt },
                &value,
                end.as_ref(),
                matched,
            )?;
        }
        Pattern::Either { alternatives } => test_either(cx, alternatives, &value, matched)?,
        Pattern::Sequence { variant: None, first, rest, last }
            if let Value::Slice(slice) = &value =>
        {
            test_slice(cx, slice, (first, rest.as_deref(), last.as_deref()), matched)?;
        }
        Pattern::Sequence { variant, first, rest, last } => {
            let record = test_variant(cx, variant.as_ref(), value.clone(), matched)?;
            let parts = cx.parts(&record)?;
            let (has_rest, last) = (last.is_some(), last.as_deref().unwrap_or_default());
            let named = first.len() + last.len();
            let fits = parts.len() == named || (parts.len() > named && has_rest);
            match pointee_type(&record) {
                Some(Type::Array(..)) if variant.is_none() && !fits => {
                    matched.is_impossible = true;
                    return Ok(());
                }
                // Rust has applied a `Deref` impl.
                Some(ty)
                    if ty.kind() == Kind::Derived
                        && (!fits
                            || variant.is_none()
                            || ty.fields().first().is_some_and(|first| first.name != "0")) =>
                {
                    return test_target(cx, pattern, record, matched);
                }
                _ => {}
            }
            let pairs =
                first.iter().zip(&parts).chain(last.iter().zip(&parts[parts.len() - last.len()..]));
            for (pattern, part) in pairs {
                test_part(cx, pattern, &value, part.clone(), matched)?;
            }
            if let Some(rest) = rest {
                let (whole, start) = (cx.slice_of(&record)?, cx.ir.usize(first.len()));
                let middle = cx.nth(&whole, start)?.as_array(parts.len() - named);
                test_into(cx, rest, whole.reference(middle), matched)?;
            }
        }
        Pattern::Unit { name } => {
            let index = variant_named(cx, name, pointee_type(&value))?;
            let (holds, _) = cx.as_variant(&value, index)?;
            demand(cx, matched, holds);
        }
        Pattern::Fields { variant, fields } => {
            let record = test_variant(cx, Some(variant), value.clone(), matched)?;
            let (ty, parts) = (pointee_type(&record), cx.parts(&record)?);
            let positions = fields.iter().map(|(name, _)| ty.as_ref()?.field_index(name));
            let Some(positions) = positions.collect::<Option<Vec<_>>>() else {
                return test_target(cx, pattern, record, matched);
            };
            for ((_, pattern), at) in fields.iter().zip(positions) {
                test_part(cx, pattern, &value, parts[at].clone(), matched)?;
            }
        }
    }
    Ok(())
}

/// Tests the target of a `Deref` impl, which Rust has applied.
fn test_target(
    cx: &mut Lowering,
    pattern: &Pattern,
    value: Value,
    matched: &mut Matched,
) -> Flow<()> {
    let is_mutable = matches!(value, Value::Exclusive(_) | Value::Lent(_));
    impls::deref(cx, value, is_mutable).and_then(|target| test_into(cx, pattern, target, matched))
}

/// Tests a part that may be looked at only where the pattern so far has matched.
fn test_guarded(
    cx: &mut Lowering,
    pattern: &Pattern,
    part: Value,
    matched: &mut Matched,
) -> Flow<()> {
    if matches!(pattern, Pattern::Any | Pattern::Bind { inner: None, .. })
        || matches!(part, Value::Absent)
    {
        return test_into(cx, pattern, part, matched);
    }
    let so_far = matched.condition.unwrap_or_else(|| cx.ir.bool(true));
    matched.condition = Some(control::lazily(cx, so_far, true, &mut |cx| {
        let own = test(cx, pattern, part.clone())?;
        matched.is_impossible |= own.is_impossible;
        Ok(own.condition.unwrap_or_else(|| cx.ir.bool(true)))
    })?);
    matched.guarded.extend(binds(pattern).then(|| (pattern.clone(), part)));
    Ok(())
}

/// `[first.., rest @ .., last..]`. An element is read only if the length fits.
fn test_slice(
    cx: &mut Lowering,
    slice: &Slice,
    (first, rest, last): (&[Pattern], Option<&Pattern>, Option<&[Pattern]>),
    matched: &mut Matched,
) -> Flow<()> {
    let relation = if last.is_some() { BinaryOp::Ge } else { BinaryOp::Eq };
    let last = last.unwrap_or_default();
    let named = cx.ir.usize(first.len() + last.len());
    let fits = cx.ir.relation(relation, slice.len, named);
    let middle = cx.ir.binary(syclone_ir::BinaryOp::Sub, slice.len, named);
    demand(cx, matched, fits);
    for (at, pattern) in first.iter().chain(last).enumerate() {
        let index = match at < first.len() {
            true => cx.ir.usize(at),
            false => cx.ir.with(syclone_ir::BinaryOp::Add, middle, at as i64),
        };
        if slice.is_mutable || slice.first.ty.is_large() {
            let element = cx.nth(slice, index)?;
            test_guarded(cx, pattern, slice.reference(element), matched)?;
        } else if !matches!(pattern, Pattern::Any) {
            let element = cx.nth_if(fits, slice, index)?;
            test_into(cx, pattern, element, matched)?;
        }
    }
    let Some(rest) = rest else { return Ok(()) };
    let start = cx.ir.usize(first.len());
    let middle = cx.cut_if(fits, slice, start, middle)?;
    test_into(cx, rest, Value::Slice(middle), matched)
}

fn test_part(
    cx: &mut Lowering,
    pattern: &Pattern,
    whole: &Value,
    part: Value,
    matched: &mut Matched,
) -> Flow<()> {
    // A variant that the value is not may have a pointer to nowhere.
    if pointee_type(whole).is_some_and(|ty| {
        matches!(ty, Type::Enum(_)) && (ty.is_open() || matches!(whole, Value::Lent(_)))
    }) {
        return test_guarded(cx, pattern, part, matched);
    }
    let part =
        if matches!(pattern, Pattern::Bind { .. }) { closure::duplicate(cx, part)? } else { part };
    test_into(cx, pattern, part, matched)
}

fn test_bound(
    cx: &mut Lowering,
    op: BinaryOp,
    value: &Value,
    bound: Option<&Expr>,
    matched: &mut Matched,
) -> Flow<()> {
    if let Some(bound) = bound {
        let bound = cx.operand(bound, Some(value))?;
        let within = operator::arithmetic(cx, op, value, &bound)?;
        let within = cx.scalar(&within)?;
        demand(cx, matched, within);
    }
    Ok(())
}

fn variant_named(cx: &Lowering, name: &str, ty: Option<Type>) -> Flow<usize> {
    match ty.filter(|ty| matches!(ty, Type::Enum(_))).and_then(|ty| ty.variant_index(name)) {
        Some(index) => Ok(index),
        None => cx.refuse(format_args!(
            "`{name}` is not the name of a variant: in a pattern, write a variant under its own name, \
             and a constant in capitals"
        )),
    }
}

/// The fields of the variant, or the value itself if it is no enum.
fn test_variant(
    cx: &mut Lowering,
    variant: Option<&Variant>,
    value: Value,
    matched: &mut Matched,
) -> Flow<Value> {
    let (Some(variant), ty @ Some(Type::Enum(_))) = (variant, pointee_type(&value)) else {
        return Ok(value);
    };
    let index = match variant {
        Variant::Named { name } => variant_named(cx, name, ty)?,
        Variant::Resolved { variant } => match cx.fact(*variant) {
            Fact::Variant(_, index) => index,
            Fact::Refused(reason) => return cx.refuse(reason),
            _ => return cx.unsupported("this pattern"),
        },
    };
    let (holds, fields) = cx.as_variant(&value, index)?;
    demand(cx, matched, holds);
    Ok(fields)
}

fn test_either(
    cx: &mut Lowering,
    alternatives: &[Pattern],
    value: &Value,
    matched: &mut Matched,
) -> Flow<()> {
    let (mut any, mut bindings) = (cx.ir.bool(false), Vec::<(LocalId, Value)>::new());
    let mut is_possible = false;
    // The first alternative that matches binds the variables, so it is applied last.
    for alternative in alternatives.iter().rev() {
        let tested = test(cx, alternative, value.clone())?;
        if tested.is_impossible {
            continue;
        }
        if !tested.guarded.is_empty() {
            return cx.refuse(
                "these alternatives bind variables deep inside a stored reference: split the arm",
            );
        }
        is_possible = true;
        let holds = tested.condition.unwrap_or_else(|| cx.ir.bool(true));
        any = cx.ir.or(any, holds);
        for (local, value) in tested.bindings {
            match bindings.iter_mut().find(|(known, _)| *known == local) {
                Some((_, later)) => *later = cx.choose(holds, &value, later)?,
                None => bindings.push((local, value)),
            }
        }
    }
    demand(cx, matched, any);
    matched.is_impossible |= !is_possible;
    matched.bindings.append(&mut bindings);
    Ok(())
}
