//! Patterns. Testing one has no effect, and every variant's fields exist, so only a slice needs a branch.

use syclone_syntax::{BinaryOp, Expr, ExprKind, Literal, LocalId, Pattern, Variant};

use super::builder::Scalar;
use super::method::compare;
use super::slice::Slice;
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, closure, operator};
use crate::data::Type;
use crate::describe::Fact;

/// The result of testing a pattern.
#[derive(Clone, Default)]
pub(super) struct Matched {
    /// `None` if it always matches.
    pub condition: Option<Scalar>,
    /// Whether a slice has another length, so that some variables have no value.
    pub is_impossible: bool,
    bindings: Vec<(LocalId, Value)>,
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

pub(super) fn each_local(pattern: &Pattern, visit: &mut dyn FnMut(LocalId)) {
    if let Pattern::Bind { local, .. } = pattern {
        visit(*local);
    }
    children(pattern).into_iter().for_each(|child| each_local(child, visit));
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
    matched.bindings.into_iter().try_for_each(|(local, value)| cx.bind(local, value))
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
                // Rust may or may not have removed one of the two references already.
                _ if value.is_twice_removed() => return cx.refuse_references(),
                Value::Slice(slice) => Value::Slice(slice.shared()),
                Value::Closure(closure) => closure::duplicate(cx, closure.borrowed(false))?,
                other => cx.dereference(other).and_then(|value| closure::duplicate(cx, value))?,
            };
            test_into(cx, inner, value, matched)?;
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
            let record = test_variant(cx, variant.as_ref(), value, matched)?;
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
                Some(ty) if !fits || ty.fields().first().is_some_and(|first| first.name != "0") => {
                    cx.check_uncoerced(Some(ty), "")?;
                }
                _ => {}
            }
            let pairs =
                first.iter().zip(&parts).chain(last.iter().zip(&parts[parts.len() - last.len()..]));
            for (pattern, part) in pairs {
                test_part(cx, pattern, &record, part.clone(), matched)?;
            }
            if let Some(rest) = rest {
                let (whole, start) = (cx.slice_of(&record)?, cx.ir.usize(first.len()));
                let middle = cx.nth(&whole, start)?.as_array(parts.len() - named);
                test_part(cx, rest, &record, whole.reference(middle), matched)?;
            }
        }
        Pattern::Unit { name } => {
            let index = variant_named(cx, name, pointee_type(&value))?;
            let (holds, _) = cx.as_variant(&value, index)?;
            demand(cx, matched, holds);
        }
        Pattern::Fields { fields, .. } if let Value::Fields(own) = &value => {
            for (name, pattern) in fields {
                let Some((_, field)) = own.iter().find(|field| field.0 == name) else {
                    return cx.unsupported(&format!("the field `{name}` of this type"));
                };
                test_into(cx, pattern, field.clone(), matched)?;
            }
        }
        Pattern::Fields { variant, fields } => {
            let record = test_variant(cx, Some(variant), value, matched)?;
            let (ty, parts) = (pointee_type(&record), cx.parts(&record)?);
            for (name, pattern) in fields {
                let Some(at) = ty.as_ref().and_then(|ty| ty.field_index(name)) else {
                    return cx.unsupported(&format!("the field `{name}` of this type"));
                };
                test_part(cx, pattern, &record, parts[at].clone(), matched)?;
            }
        }
    }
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
        let element = match pattern {
            Pattern::Any => continue,
            Pattern::Bind { local, inner: None } if slice.is_mutable && !cx.is_mutable(*local) => {
                Value::Exclusive(cx.nth(slice, index)?)
            }
            _ if slice.is_mutable && binds(pattern) => {
                return cx.refuse(
                    "in a pattern over a `&mut` slice, an element can only be bound whole: match it afterwards",
                );
            }
            _ => cx.nth_if(fits, slice, index)?,
        };
        test_into(cx, pattern, element, matched)?;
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
    let part = match (pattern, whole) {
        // Before edition 2024, `mut` takes a part of a reference by value.
        (Pattern::Bind { local, .. }, Value::Exclusive(_)) if cx.is_mutable(*local) => {
            cx.dereference(part)?
        }
        (Pattern::Bind { local, .. }, _) if cx.is_mutable(*local) => closure::duplicate(cx, part)?,
        _ => part,
    };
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
