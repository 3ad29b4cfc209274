//! `==`, `<` and the like on data that has parts.

use std::rc::Rc;

use syclone_syntax::BinaryOp as Op;

use crate::data::{Flat, Type};
use crate::describe::Fact;
use crate::lower::builder::Scalar;
use crate::lower::iterator::{Iter, each};
use crate::lower::place::MAX_LOOSE;
use crate::lower::value::{Value, pointee_type};
use crate::lower::{Flow, Lowering, call, control, operator};

/// Whether it takes a loop, so that the size of the code does not grow with it.
fn is_long_array(ty: &Type) -> bool {
    ty.len() > MAX_LOOSE || (ty.len() > 1 && ty.leaves() > MAX_LOOSE)
}

/// Slices of one type may differ in it.
fn len(value: &Value) -> usize {
    pointee_type(value).map_or(0, |ty| ty.len())
}

fn is_identity(pairs: &[(u64, u64)], variants: usize) -> bool {
    pairs.len() == variants && pairs.iter().all(|(a, b)| a == b)
}

/// The elements of two arrays, side by side.
fn pairs(cx: &mut Lowering, a: &Value, b: &Value) -> Flow<Iter> {
    Ok(Iter::Zip(each::iterator(cx, a.clone())?, each::iterator(cx, b.clone())?))
}

/// `==` as `how` says, or by structure, as a pattern compares.
pub(in crate::lower) fn equal(
    cx: &mut Lowering,
    a: &Value,
    b: &Value,
    how: Option<&Fact>,
) -> Flow<Scalar> {
    if let Some(Fact::Function(describe)) = how {
        let equal = call::invoke(cx, *describe, vec![a.clone(), b.clone()])?;
        return cx.scalar(&equal);
    }
    if matches!(a, Value::Slice(_)) || matches!(b, Value::Slice(_)) {
        let element = match how {
            Some(Fact::FieldsEqual(facts)) => facts.first(),
            _ => None,
        };
        let (a, b) = (cx.slice_of(a)?, cx.slice_of(b)?);
        let are_as_long = cx.ir.relation(Op::Eq, a.len, b.len);
        let (a, b) = (Value::Slice(a), Value::Slice(b));
        return control::lazily(cx, are_as_long, true, &mut |cx| {
            equal_elements(cx, &a, &b, element)
        });
    }
    if let Some(equal) = super::half::binary(cx, Op::Eq, a, b)? {
        return cx.scalar(&equal);
    }
    let ty = pointee_type(a).unwrap_or(Type::Open);
    let facts = match (how, &ty) {
        (Some(Fact::EqualVariants(pairs)), _) if !is_identity(pairs, ty.fields().len() - 1) => {
            return pairs.iter().try_fold(cx.ir.bool(false), |any, (left, right)| {
                let (left, right) =
                    (cx.as_variant(a, *left as usize)?.0, cx.as_variant(b, *right as usize)?.0);
                let both = cx.ir.and(left, right);
                Ok(cx.ir.or(any, both))
            });
        }
        (_, Type::Primitive(_)) => {
            let (a, b) = (cx.scalar(a)?, cx.scalar(b)?);
            return Ok(cx.ir.relation(Op::Eq, a, b));
        }
        (Some(Fact::FieldsEqual(facts)), _) => &facts[..],
        _ => &[],
    };
    if len(a) != len(b) {
        return Ok(cx.ir.bool(false));
    }
    if is_long_array(&ty) {
        return equal_elements(cx, a, b, facts.first());
    }
    let mut facts = facts.iter().cycle();
    let (first, second) = (cx.parts(a)?, cx.parts(b)?);
    if !matches!(ty, Type::Enum(_)) {
        return all_equal(cx, &first, &second, &mut facts);
    }
    let mut equal = equal(cx, &first[0], &second[0], None)?;
    for index in (0..first.len() - 1).filter(|index| !ty.fields()[index + 1].ty.fields().is_empty())
    {
        let (is_variant, _) = cx.as_variant(a, index)?;
        let (left, right) = (cx.parts(&first[index + 1])?, cx.parts(&second[index + 1])?);
        let applies = cx.ir.and(equal, is_variant);
        let differs = control::lazily(cx, applies, true, &mut |cx| {
            let same = all_equal(cx, &left, &right, &mut facts)?;
            Ok(cx.ir.not(same))
        })?;
        let same = cx.ir.not(differs);
        equal = cx.ir.and(equal, same);
    }
    Ok(equal)
}

/// A loop over two arrays or slices of one length.
fn equal_elements(cx: &mut Lowering, a: &Value, b: &Value, how: Option<&Fact>) -> Flow<Scalar> {
    let differs = pairs(cx, a, b)?.search(cx, &mut |cx, pair| {
        let pair = cx.parts(&pair)?;
        equal(cx, &pair[0], &pair[1], how).map(|same| cx.ir.not(same))
    })?;
    Ok(cx.ir.not(differs))
}

fn all_equal(
    cx: &mut Lowering,
    a: &[Value],
    b: &[Value],
    facts: &mut dyn Iterator<Item = &Fact>,
) -> Flow<Scalar> {
    a.iter().zip(b).try_fold(cx.ir.bool(true), |all, (a, b)| {
        control::lazily(cx, all, true, &mut |cx| equal(cx, a, b, facts.next()))
    })
}

/// `op` on the first pair of numbers, tags or lengths that are not equal.
pub(in crate::lower) fn lexical_order(
    cx: &mut Lowering,
    op: Op,
    a: &Value,
    b: &Value,
) -> Flow<Scalar> {
    let if_equal = cx.ir.bool(matches!(op, Op::Le | Op::Ge));
    order_or(cx, op, a, b, if_equal)
}

fn order_or(cx: &mut Lowering, op: Op, a: &Value, b: &Value, mut if_equal: Scalar) -> Flow<Scalar> {
    if matches!(a, Value::Slice(_)) || matches!(b, Value::Slice(_)) {
        let (first, second) = (cx.slice_of(a)?, cx.slice_of(b)?);
        let ties = cx.ir.relation(Op::Eq, first.len, second.len);
        let by_length = cx.ir.relation(op, first.len, second.len);
        let if_equal = cx.ir.select(ties, if_equal, by_length);
        return order_elements(cx, op, a, b, if_equal);
    }
    let Some(ty) = pointee_type(a) else { return cx.unsupported("comparing this") };
    if matches!(ty, Type::Primitive(_)) || ty.wide_sign().is_some() {
        let (ties, holds) =
            (operator::arithmetic(cx, Op::Eq, a, b)?, operator::arithmetic(cx, op, a, b)?);
        let (ties, holds) = (cx.scalar(&ties)?, cx.scalar(&holds)?);
        return Ok(cx.ir.select(ties, if_equal, holds));
    }
    if matches!(&ty, Type::Enum(own) if !own.discriminants.is_sorted()) {
        let (a, b) = (
            operator::cast(cx, a, &i128::data_type())?,
            operator::cast(cx, b, &i128::data_type())?,
        );
        return order_or(cx, op, &a, &b, if_equal);
    }
    if len(a) != len(b) {
        if_equal = cx.ir.bool((len(a) < len(b)) == matches!(op, Op::Lt | Op::Le));
    }
    if is_long_array(&ty) {
        return order_elements(cx, op, a, b, if_equal);
    }
    let (first, second) = (cx.parts(a)?, cx.parts(b)?);
    first.iter().zip(&second).enumerate().try_rfold(if_equal, |later, (at, (left, right))| {
        let holds = order_or(cx, op, left, right, later)?;
        if at == 0 || !matches!(ty, Type::Enum(_)) || holds.value == later.value {
            return Ok(holds);
        }
        let (is_variant, _) = cx.as_variant(a, at - 1)?;
        Ok(cx.ir.select(is_variant, holds, later))
    })
}

fn order_elements(
    cx: &mut Lowering,
    op: Op,
    a: &Value,
    b: &Value,
    if_equal: Scalar,
) -> Flow<Scalar> {
    let backwards = Iter::Rev(Rc::new(pairs(cx, a, b)?));
    let holds = backwards.fold(cx, &if_equal.into(), &mut |cx, later, pair| {
        let (later, pair) = (cx.scalar(&later)?, cx.parts(&pair)?);
        order_or(cx, op, &pair[0], &pair[1], later).map(Value::from)
    })?;
    cx.scalar(&holds)
}
