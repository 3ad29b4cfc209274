//! The total order of any value, which is `Ord`'s.

use std::cmp::Ordering;
use std::rc::Rc;

use syclone_ir::BinaryOp;
use syclone_syntax::BinaryOp as Op;

use crate::data::{Flat, Kind, Primitive, Trait, Type};
use crate::describe::Fact;
use crate::lower::builder::Scalar;
use crate::lower::iterator::Iter;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, control, impls, operator};

/// The `Ordering` for which `>` and `>=` give these.
pub(in crate::lower) fn from_tests(
    cx: &mut Lowering,
    is_greater: Scalar,
    is_at_least: Scalar,
) -> Value {
    let [greater, at_least] =
        [is_greater, is_at_least].map(|holds| cx.ir.cast_scalar(holds, Primitive::U32));
    let tag = cx.ir.binary(BinaryOp::Add, greater, at_least);
    cx.variant(&Ordering::data_type(), tag, 0, Vec::new())
}

pub(super) fn of_numbers(cx: &mut Lowering, a: Scalar, b: Scalar) -> Value {
    let [is_greater, is_at_least] = [Op::Gt, Op::Ge].map(|op| cx.ir.relation(op, a, b));
    from_tests(cx, is_greater, is_at_least)
}

fn is_number(value: &Value) -> bool {
    pointee_type(value)
        .is_some_and(|ty| matches!(ty, Type::Primitive(_)) || ty.wide_sign().is_some())
}

/// Whether `op` holds in the order of `Ord`.
pub(in crate::lower) fn holds(cx: &mut Lowering, op: Op, a: &Value, b: &Value) -> Flow<Scalar> {
    if is_number(a) {
        return operator::arithmetic(cx, op, a, b).and_then(|holds| cx.scalar(&holds));
    }
    compare(cx, a, b).and_then(|ordering| operator::ordering_is(cx, op, &ordering))
}

/// `a.cmp(&b)`.
fn compare(cx: &mut Lowering, a: &Value, b: &Value) -> Flow<Value> {
    if is_number(a) {
        let (is_greater, is_at_least) = (holds(cx, Op::Gt, a, b)?, holds(cx, Op::Ge, a, b)?);
        return Ok(from_tests(cx, is_greater, is_at_least));
    }
    let ty = pointee_type(a);
    if let Some(ty) = ty.as_ref().filter(|ty| ty.kind() == Kind::Derived) {
        let found = impls::require(cx, ty, Trait::Ord, "Ord")?;
        if !matches!((found.fact)(), Fact::Fieldwise) {
            return impls::invoke(cx, found, vec![a.clone(), b.clone()]);
        }
    }
    if matches!(a, Value::Slice(_)) || matches!(ty, Some(Type::Array(..))) {
        return compare_slices(cx, a, b);
    }
    let (first, second) = (cx.parts(a)?, cx.parts(b)?);
    let Some(Type::Enum(enumeration)) = &ty else { return in_turn(cx, &first, &second) };
    let mut ordering = if enumeration.discriminants.is_empty() {
        compare(cx, &first[0], &second[0])?
    } else {
        let (a, b) = (
            operator::cast(cx, a, &i128::data_type())?,
            operator::cast(cx, b, &i128::data_type())?,
        );
        compare(cx, &a, &b)?
    };
    for at in (1..first.len()).filter(|&at| !enumeration.parts.fields[at].ty.fields().is_empty()) {
        let (ties, (is_it, _)) =
            (operator::ordering_is(cx, Op::Eq, &ordering)?, cx.as_variant(a, at - 1)?);
        let applies = cx.ir.and(ties, is_it);
        ordering = control::either(cx, applies, &mut |cx, applies| {
            if applies { compare(cx, &first[at], &second[at]) } else { Ok(ordering.clone()) }
        })?;
    }
    Ok(ordering)
}

fn equal(cx: &mut Lowering) -> Value {
    let tag = cx.ir.bits(Primitive::U32, 1);
    cx.variant(&Ordering::data_type(), tag, 0, Vec::new())
}

/// The order of the first pair that differs.
fn in_turn(cx: &mut Lowering, first: &[Value], second: &[Value]) -> Flow<Value> {
    let start = equal(cx);
    first.iter().zip(second).try_fold(start, |so_far, (a, b)| {
        let ties = operator::ordering_is(cx, Op::Eq, &so_far)?;
        control::either(cx, ties, &mut |cx, ties| {
            if ties { compare(cx, a, b) } else { Ok(so_far.clone()) }
        })
    })
}

fn compare_slices(cx: &mut Lowering, a: &Value, b: &Value) -> Flow<Value> {
    let (a, b, start) = (cx.slice_of(a)?, cx.slice_of(b)?, equal(cx));
    let (by_length, last) = (of_numbers(cx, a.len, b.len), cx.materialise(&start)?);
    let pairs = Iter::Zip(Rc::new(Iter::Elements(a)), Rc::new(Iter::Elements(b)));
    let differs = pairs.search(cx, &mut |cx, pair| {
        let pair = cx.parts(&pair)?;
        let ordering = compare(cx, &pair[0], &pair[1])?;
        cx.store(&last, &ordering).and_then(|()| operator::ordering_is(cx, Op::Ne, &ordering))
    })?;
    cx.choose(differs, &Value::Shared(last), &by_length)
}

/// `cmp`, `min`, `max` or `clamp`. `by_name` says that a method of the type's own could hide it.
pub(in crate::lower) fn method(
    cx: &mut Lowering,
    name: &str,
    arguments: &[Value],
    by_name: bool,
) -> Flow<Value> {
    let Some(own) = arguments.first() else { return cx.no_method(name) };
    if let Some(found) =
        pointee_type(own).and_then(|ty| ty.origin().find(Trait::Ord)).filter(|_| by_name)
    {
        impls::check_unhidden(cx, found.is_hidden, name)?;
    }
    let is_plain_number =
        matches!(own.data_type(), Some(Type::Primitive(ty)) if ty != Primitive::BOOL);
    match (name, arguments) {
        ("cmp", [a, b]) => compare(cx, a, b),
        _ if is_plain_number => super::call(cx, name, arguments, None),
        // Of two that are equal, `min` gives the first and `max` the second.
        ("min" | "max", [a, b]) => {
            let is_reversed = holds(cx, Op::Lt, b, a)?;
            if name == "min" { cx.choose(is_reversed, b, a) } else { cx.choose(is_reversed, a, b) }
        }
        ("clamp", [value, least, greatest]) => {
            let is_ordered = holds(cx, Op::Le, least, greatest)?;
            cx.check(is_ordered, "assertion failed: min <= max", &[]);
            let (below, above) =
                (holds(cx, Op::Lt, value, least)?, holds(cx, Op::Gt, value, greatest)?);
            cx.choose(above, greatest, value).and_then(|upper| cx.choose(below, least, &upper))
        }
        _ => cx.no_method(name),
    }
}
