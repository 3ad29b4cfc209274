//! Operators and casts.

use syclone_ir::BinaryOp as Ir;
use syclone_syntax::{BinaryOp as Op, Expr, ExprKind, FactId, LiteralType, Position, UnaryOp};

use super::builder::Scalar;
use super::method::{compare, float, half, wide};
use super::value::{Value, pointee_type};
use super::{Flow, Lowering, call, gather};
use crate::data::{Kind, Primitive, Type};
use crate::describe::Fact;

/// The overload, unless the operator is built in.
pub(super) fn overloaded(cx: &Lowering, overload: Option<FactId>) -> Option<Fact> {
    overload.map(|id| cx.fact(id)).filter(|fact| !matches!(fact, Fact::Builtin(_)))
}

pub(super) fn unary_expr(
    cx: &mut Lowering,
    at: Position,
    op: UnaryOp,
    operand: &Expr,
    overload: Option<FactId>,
) -> Flow<Value> {
    let value = cx.expr(operand)?;
    cx.at(at);
    unary(cx, op, value, overloaded(cx, overload))
}

fn unary(cx: &mut Lowering, op: UnaryOp, value: Value, overload: Option<Fact>) -> Flow<Value> {
    if let Some(Fact::Function(describe)) = overload {
        return call::invoke(cx, describe, vec![value]);
    }
    if let Some(negated) = half::negated(cx, &value)? {
        return Ok(negated);
    }
    if let Some(wide) = wide::of(cx, &value)? {
        return wide::unary(cx, op, wide);
    }
    let scalar = cx.scalar(&value)?;
    Ok(if op == UnaryOp::Not { cx.ir.not(scalar) } else { cx.ir.negate(scalar) }.into())
}

pub(super) fn binary_expr(
    cx: &mut Lowering,
    at: Position,
    op: Op,
    [left, right]: [&Expr; 2],
    overload: Option<FactId>,
) -> Flow<Value> {
    let (left, right) = if let ExprKind::Literal { ty: LiteralType::Sibling, .. } = *left.kind {
        let right = cx.expr(right)?;
        (cx.operand(left, Some(&right))?, right)
    } else {
        let left = cx.expr(left)?;
        let right = cx.operand(right, Some(&left))?;
        (left, right)
    };
    cx.at(at);
    binary(cx, op, left, right, overloaded(cx, overload))
}

fn binary(
    cx: &mut Lowering,
    op: Op,
    left: Value,
    right: Value,
    overload: Option<Fact>,
) -> Flow<Value> {
    match (overload, op) {
        (None, _) => arithmetic(cx, op, &left, &right),
        (Some(fact), Op::Eq | Op::Ne) => {
            let equal = compare::equal(cx, &left, &right, Some(&fact))?;
            Ok(if op == Op::Eq { equal } else { cx.ir.not(equal) }.into())
        }
        (Some(Fact::Function(describe)), _) => {
            let result = call::invoke(cx, describe, vec![left, right])?;
            if !op.compares() {
                return Ok(result);
            }
            let (is_ordered, ordering) = cx.payload(&result, 1)?;
            let holds = ordering_is(cx, op, &ordering)?;
            Ok(cx.ir.and(is_ordered, holds).into())
        }
        (Some(Fact::Lexical), _) => compare::lexical_order(cx, op, &left, &right).map(Value::from),
        _ => cx.unsupported("this operator"),
    }
}

/// The operators that are called by name, but for those that assign or have one operand.
const METHODS: [(&str, Op); 16] = [
    ("add", Op::Add),
    ("sub", Op::Sub),
    ("mul", Op::Mul),
    ("div", Op::Div),
    ("rem", Op::Rem),
    ("bitand", Op::BitAnd),
    ("bitor", Op::BitOr),
    ("bitxor", Op::BitXor),
    ("shl", Op::Shl),
    ("shr", Op::Shr),
    ("eq", Op::Eq),
    ("ne", Op::Ne),
    ("lt", Op::Lt),
    ("le", Op::Le),
    ("gt", Op::Gt),
    ("ge", Op::Ge),
];

/// `a.add(b)`, `a.partial_cmp(&b)` and the like.
pub(super) fn method(
    cx: &mut Lowering,
    name: &str,
    fact: &Fact,
    arguments: &[Value],
) -> Flow<Value> {
    let overload = Some(fact.clone()).filter(|fact| !matches!(fact, Fact::Builtin(_)));
    let find = |name: &str| METHODS.iter().find(|known| known.0 == name).map(|known| known.1);
    match (name, arguments) {
        ("neg", [value]) => unary(cx, UnaryOp::Neg, value.clone(), overload),
        ("not", [value]) => unary(cx, UnaryOp::Not, value.clone(), overload),
        (_, [left, right]) if let Some(op) = find(name) => {
            binary(cx, op, left.clone(), right.clone(), overload)
        }
        (_, [_, _]) if let Some(Fact::Function(describe)) = overload => {
            call::invoke(cx, describe, arguments.to_vec())
        }
        (_, [target, right]) if let Some(op) = name.strip_suffix("_assign").and_then(find) => {
            let new = arithmetic(cx, op, target, right)?;
            cx.store_through(target, &new).map(|()| Value::UNIT)
        }
        ("partial_cmp", [left, right]) => {
            let mut holds = |op| {
                binary(cx, op, left.clone(), right.clone(), overload.clone())
                    .and_then(|it| cx.scalar(&it))
            };
            let (at_most, at_least) = (holds(Op::Le)?, holds(Op::Ge)?);
            let (is_ordered, is_greater) = (cx.ir.or(at_most, at_least), cx.ir.not(at_most));
            let ordering = super::method::order::from_tests(cx, is_greater, at_least);
            cx.option(is_ordered, ordering)
        }
        _ => cx.no_method(name),
    }
}

/// What a `cmp::Ordering` says of `op`.
pub(super) fn ordering_is(cx: &mut Lowering, op: Op, ordering: &Value) -> Flow<Scalar> {
    let (tag, equal) = (cx.parts(ordering)?.swap_remove(0), cx.ir.bits(Primitive::U32, 1));
    let tag = cx.scalar(&tag)?;
    Ok(cx.ir.relation(op, tag, equal))
}

/// A built-in binary operator.
pub(super) fn arithmetic(cx: &mut Lowering, op: Op, left: &Value, right: &Value) -> Flow<Value> {
    if let Some(result) = half::binary(cx, op, left, right)? {
        return Ok(result);
    }
    if let Some(wide) = wide::of(cx, left)? {
        return wide::binary(cx, op, wide, right);
    }
    // The reduction `Sum` adds complex numbers and vectors part by part.
    if let Some(ty) = pointee_type(left).filter(|ty| op == Op::Add && ty.kind() == Kind::Derived) {
        let pairs = cx.parts(left)?.into_iter().zip(cx.parts(right)?);
        return Ok(Value::Compound(ty, gather(pairs.map(|(a, b)| arithmetic(cx, op, &a, &b)))?));
    }
    let a = cx.scalar(left)?;
    let b = if op.shifts() { cast(cx, right, &Type::Primitive(a.ty))? } else { right.clone() };
    let b = cx.scalar(&b)?;
    if op == Op::Rem && a.ty.ir.is_float() {
        return float::method(cx, "rem", a, &[b.into()]);
    }
    Ok(scalar_op(cx, op, a, b).into())
}

/// Any operator on two numbers of one type, but `%` on floats.
pub(super) fn scalar_op(cx: &mut Lowering, op: Op, a: Scalar, b: Scalar) -> Scalar {
    let ir = match op {
        Op::Add => a.pick(Ir::FAdd, Ir::Add, Ir::Add),
        Op::Sub => a.pick(Ir::FSub, Ir::Sub, Ir::Sub),
        Op::Mul => a.pick(Ir::FMul, Ir::Mul, Ir::Mul),
        Op::Div => a.pick(Ir::FDiv, Ir::SDiv, Ir::UDiv),
        Op::Rem => a.pick(Ir::SRem, Ir::SRem, Ir::URem),
        Op::BitAnd => Ir::And,
        Op::BitOr => Ir::Or,
        Op::BitXor => Ir::Xor,
        Op::Shl => Ir::Shl,
        Op::Shr => a.pick(Ir::SShr, Ir::SShr, Ir::UShr),
        Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => return cx.ir.relation(op, a, b),
    };
    let b = if op.shifts() { cx.ir.with(Ir::And, b, i64::from(a.ty.ir.bits()) - 1) } else { b };
    if matches!(op, Op::Div | Op::Rem) && a.ty.ir.is_int() {
        let is_zero = cx.ir.is(b, 0);
        let overflows = cx.ir.division_overflows(a, b);
        check_division(cx, op, is_zero, overflows);
    }
    cx.ir.binary(ir, a, b)
}

pub(super) fn check_division(cx: &mut Lowering, op: Op, by_zero: Scalar, overflows: Scalar) {
    let messages = if op == Op::Div {
        ["attempt to divide by zero", "attempt to divide with overflow"]
    } else {
        [
            "attempt to calculate the remainder with a divisor of zero",
            "attempt to calculate the remainder with overflow",
        ]
    };
    for (fails, message) in [by_zero, overflows].into_iter().zip(messages) {
        let holds = cx.ir.not(fails);
        cx.check(holds, message, &[]);
    }
}

/// `value as ty`.
pub(super) fn cast(cx: &mut Lowering, value: &Value, ty: &Type) -> Flow<Value> {
    // Only a value of that very type can be cast to one of these.
    if matches!(ty, Type::Enum(_) | Type::Array(..))
        || (matches!(ty, Type::Record(_)) && ty.wide_sign().is_none())
    {
        return cx.dereference(value.clone());
    }
    if let Some(Type::Enum(enumeration)) = pointee_type(value) {
        if enumeration.discriminants.is_empty() {
            return cx.unsupported("casting an enum whose variants have brackets");
        }
        let mut result = cx.zeros(ty);
        for (index, discriminant) in enumeration.discriminants.iter().enumerate() {
            let (is_variant, _) = cx.as_variant(value, index)?;
            let number = cx.constant(ty, &[*discriminant as u64, (discriminant >> 64) as u64]);
            result = cx.choose(is_variant, &number, &result)?;
        }
        return Ok(result);
    }
    match (wide::of(cx, value)?, ty) {
        (Some(wide), _) => wide::cast_from_wide(cx, wide, ty),
        (None, Type::Primitive(to)) => {
            cx.scalar(value).map(|scalar| cx.ir.cast_scalar(scalar, *to).into())
        }
        (None, _) => cx.scalar(value).and_then(|scalar| wide::cast_to_wide(cx, scalar, ty)),
    }
}
