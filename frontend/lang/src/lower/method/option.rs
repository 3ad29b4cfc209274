//! The methods of `Option`, `Result`, `Ordering` and `bool`.

use syclone_syntax::BinaryOp as Op;

use crate::data::{Kind, Primitive, Type};
use crate::describe::{Fact, Formatter};
use crate::library::options;
use crate::lower::builder::Scalar;
use crate::lower::holder::Holder;
use crate::lower::iterator::each;
use crate::lower::report::Message;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, control, impls, operator};

pub(in crate::lower) fn is_option(either: &Value) -> bool {
    pointee_type(either).is_some_and(|ty| ty.kind() == Kind::Option)
}

pub(super) fn bool_method(
    cx: &mut Lowering,
    condition: Scalar,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    match (name, rest) {
        ("then_some", [value]) => cx.option(condition, value.clone()),
        ("then", [make]) => {
            let value = only_if(cx, condition, &mut |cx| call::apply(cx, make, Vec::new()))?;
            cx.option(condition, value)
        }
        _ => cx.no_method(name),
    }
}

/// The value of `make` where the condition holds. Elsewhere it is unspecified.
fn only_if(
    cx: &mut Lowering,
    condition: Scalar,
    make: &mut dyn FnMut(&mut Lowering) -> Flow<Value>,
) -> Flow<Value> {
    let join = Holder::default();
    cx.when(condition, &mut |cx| make(cx).and_then(|value| cx.arrive(&join, &value)))?;
    cx.held(&join)
}

pub(in crate::lower) fn satisfies(
    cx: &mut Lowering,
    predicate: &Value,
    value: Value,
) -> Flow<Scalar> {
    let holds = call::apply(cx, predicate, vec![value])?;
    cx.scalar(&holds)
}

/// `Ok(value)` if the condition holds, and otherwise `Err(error)`.
pub(in crate::lower) fn result(
    cx: &mut Lowering,
    is_ok: Scalar,
    value: Value,
    error: Value,
) -> Flow<Value> {
    let (ty, is_err) = (Type::result(Type::Open, Type::Open), cx.ir.not(is_ok));
    let tag = cx.ir.cast_scalar(is_err, Primitive::U32).into();
    let variant = |at: usize, field| Value::compound(ty.parts()[at], vec![field]);
    Ok(Value::compound(&ty, vec![tag, variant(1, value), variant(2, error)]))
}

/// Whether it is `Some` or `Ok`, and what it then holds.
pub(in crate::lower) fn success(cx: &mut Lowering, either: &Value) -> Flow<(Scalar, Value)> {
    cx.payload(either, usize::from(is_option(either)))
}

/// `unwrap`, or with a second argument `expect`.
pub(in crate::lower) fn unwrap_result(
    cx: &mut Lowering,
    arguments: &[Value],
    show: Formatter,
) -> Flow<Value> {
    let text = match arguments {
        [_, Value::Text(text)] => text,
        _ => "called `Result::unwrap()` on an `Err` value",
    };
    let result = cx.dereference(arguments[0].clone())?;
    let ((is_ok, value), (_, error)) = (success(cx, &result)?, cx.payload(&result, 1)?);
    if matches!(error, Value::Absent) {
        return Ok(value);
    }
    let mut shown = Vec::new();
    cx.flatten(&error, &mut shown)?;
    cx.check_showing(is_ok, Message::Prefixed(text, show), &shown).map(|()| value)
}

pub(in crate::lower) fn unwrap_or_default(
    cx: &mut Lowering,
    either: &Value,
    default: &Fact,
) -> Flow<Value> {
    let either = cx.dereference(either.clone())?;
    let (has_value, value) = success(cx, &either)?;
    control::either(cx, has_value, &mut |cx, has| {
        if has { Ok(value.clone()) } else { cx.constant_fact(default.clone()) }
    })
}

pub(super) fn ordering_method(
    cx: &mut Lowering,
    order: &Value,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    let relations = [
        ("is_eq", Op::Eq),
        ("is_ne", Op::Ne),
        ("is_lt", Op::Lt),
        ("is_le", Op::Le),
        ("is_gt", Op::Gt),
        ("is_ge", Op::Ge),
    ];
    if let Some((_, op)) = relations.into_iter().find(|(known, _)| *known == name) {
        return operator::ordering_is(cx, op, order).map(Value::from);
    }
    let ties = operator::ordering_is(cx, Op::Eq, order)?;
    match (name, rest) {
        ("then", [next]) => cx.choose(ties, next, order),
        ("then_with", [make]) => control::either(cx, ties, &mut |cx, ties| {
            if ties { call::apply(cx, make, Vec::new()) } else { Ok(order.clone()) }
        }),
        ("reverse", _) => {
            let (tag, equal) = (cx.parts(order)?.swap_remove(0), cx.ir.bits(Primitive::U32, 1));
            cx.scalar(&tag).map(|tag| super::order::of_numbers(cx, equal, tag))
        }
        _ => cx.no_method(name),
    }
}

/// The methods of `Option` and `Result`.
pub(super) fn method(
    cx: &mut Lowering,
    receiver: &Value,
    name: &str,
    rest: &[Value],
) -> Flow<Value> {
    let found =
        if is_option(receiver) { options::of_option(name) } else { options::of_result(name) };
    if let Some(function) = found {
        return call::library(cx, function, [receiver].into_iter().chain(rest).cloned().collect());
    }
    if let "iter" | "into_iter" = name {
        return each::iterator(cx, receiver.clone()).map(Value::Iter);
    }
    let receiver = cx.dereference(receiver.clone())?;
    let (has_value, value) = success(cx, &receiver)?;
    let is_empty = cx.ir.not(has_value);
    match (name, rest) {
        ("is_some" | "is_ok", _) => Ok(has_value.into()),
        ("is_none" | "is_err", _) => Ok(is_empty.into()),
        ("as_ref", _) => Ok(receiver),
        ("copied" | "cloned", _) => {
            if name == "cloned" {
                impls::require_plain_clone(cx, &value)?;
            }
            let copy = match value.data_type() {
                Some(_) => cx.dereference(value)?,
                None => only_if(cx, has_value, &mut |cx| cx.dereference(value.clone()))?,
            };
            cx.option(has_value, copy)
        }
        ("zip", [other]) => {
            let (has_other, other) = cx.payload(other, 1)?;
            let has_both = cx.ir.and(has_value, has_other);
            cx.option(has_both, Value::Tuple(vec![value, other]))
        }
        ("ok_or", [error]) => result(cx, has_value, value, error.clone()),
        ("or_else", [make]) => control::either(cx, has_value, &mut |cx, has| {
            if has { Ok(receiver.clone()) } else { call::apply(cx, make, Vec::new()) }
        }),
        ("map_or_else", [make, map]) => control::either(cx, has_value, &mut |cx, has| {
            if has {
                call::apply(cx, map, vec![value.clone()])
            } else {
                call::apply(cx, make, Vec::new())
            }
        }),
        ("ok", _) => cx.option(has_value, value),
        ("err", _) => cx.payload(&receiver, 1).and_then(|(_, error)| cx.option(is_empty, error)),
        ("is_some_and" | "is_ok_and", [test]) => {
            control::lazily(cx, has_value, true, &mut |cx| satisfies(cx, test, value.clone()))
                .map(Value::from)
        }
        ("is_none_or", [test]) => {
            control::lazily(cx, is_empty, false, &mut |cx| satisfies(cx, test, value.clone()))
                .map(Value::from)
        }
        ("unwrap", _) => {
            cx.check(has_value, "called `Option::unwrap()` on a `None` value", &[]);
            Ok(value)
        }
        ("expect", [Value::Text(message)]) => {
            cx.check(has_value, message, &[]);
            Ok(value)
        }
        ("unwrap_or", [other]) => cx.choose(has_value, &value, other),
        ("or", [other]) => cx.choose(has_value, &receiver, other),
        ("unwrap_or_else", [make]) => control::either(cx, has_value, &mut |cx, has| {
            if has { Ok(value.clone()) } else { call::apply(cx, make, Vec::new()) }
        }),
        ("map_or", [other, map]) => control::either(cx, has_value, &mut |cx, has| {
            if has { call::apply(cx, map, vec![value.clone()]) } else { Ok(other.clone()) }
        }),
        ("map", [map]) => {
            let mapped =
                only_if(cx, has_value, &mut |cx| call::apply(cx, map, vec![value.clone()]))?;
            if is_option(&receiver) {
                return cx.option(has_value, mapped);
            }
            cx.payload(&receiver, 1).and_then(|(_, error)| result(cx, has_value, mapped, error))
        }
        ("and_then", [next]) => {
            let next =
                only_if(cx, has_value, &mut |cx| call::apply(cx, next, vec![value.clone()]))?;
            if matches!(next, Value::Absent) {
                return cx.option(has_value, next);
            }
            let (has_next, next) = cx.payload(&next, 1)?;
            let has_both = cx.ir.and(has_value, has_next);
            cx.option(has_both, next)
        }
        ("filter", [test]) => {
            let keeps =
                control::lazily(cx, has_value, true, &mut |cx| satisfies(cx, test, value.clone()))?;
            cx.option(keeps, value)
        }
        _ => cx.no_method(name),
    }
}
