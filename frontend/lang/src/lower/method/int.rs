//! The methods of integers.

use syclone_ir::{self as ir, BinaryOp as Ir, UnaryOp};
use syclone_syntax::BinaryOp as Op;

use super::option;
use crate::data::Primitive;
use crate::library::{function, integers};
use crate::lower::builder::Scalar;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, call, operator};

/// The result of an operation that can overflow.
struct Overflowing {
    wrapped: Scalar,
    overflowed: Scalar,
    /// Whether the true result lies below the type's range, rather than above, if it overflowed.
    is_below: Scalar,
}

pub(super) fn method(cx: &mut Lowering, name: &str, a: Scalar, others: &[Scalar]) -> Flow<Value> {
    if name == "checked_ilog2" || name == "checked_next_power_of_two" {
        return checked_bits(cx, name, a);
    }
    if let Some((policy @ ("wrapping" | "checked" | "overflowing" | "saturating"), operation)) =
        name.split_once('_')
    {
        return with_policy(cx, policy, operation, a, others);
    }
    let result = match (name, others) {
        ("to_le" | "from_le", _) => a,
        ("to_be" | "from_be", _) => reverse_groups(cx, a, 8),
        ("unbounded_shl" | "unbounded_shr", &[amount]) => {
            let (op, width) =
                (if name == "unbounded_shl" { Op::Shl } else { Op::Shr }, a.ty.ir.bits().into());
            let (narrow, width) = (cx.ir.cast_scalar(amount, a.ty), cx.ir.bits(amount.ty, width));
            let (shifted, is_within) =
                (operator::scalar_op(cx, op, a, narrow), cx.ir.relation(Op::Lt, amount, width));
            let fill = match op == Op::Shr && a.ty.signed {
                true => cx.ir.with(Ir::SShr, a, i64::from(a.ty.ir.bits()) - 1),
                false => cx.ir.bits(a.ty, 0),
            };
            cx.ir.select(is_within, shifted, fill)
        }
        ("carrying_add" | "borrowing_sub", &[b, carry]) => {
            let (op, carry) = (
                if name == "carrying_add" { Ir::Add } else { Ir::Sub },
                cx.ir.cast_scalar(carry, a.ty),
            );
            let first = overflowing_sum(cx, op, a, b);
            let second = overflowing_sum(cx, op, first.wrapped, carry);
            return Ok(Value::Tuple(vec![
                second.wrapped.into(),
                cx.ir.or(first.overflowed, second.overflowed).into(),
            ]));
        }
        ("abs", _) => absolute(cx, a),
        ("unsigned_abs", _) => absolute(cx, a).signed(false),
        ("cast_signed" | "cast_unsigned", _) => a.signed(name == "cast_signed"),
        ("is_negative", _) => is_below_zero(cx, a),
        ("is_positive" | "signum", _) => {
            let zero = cx.ir.bits(a.ty, 0);
            let is_positive = cx.ir.relation(Op::Gt, a, zero);
            if name == "is_positive" {
                return Ok(is_positive.into());
            }
            let (one, sign) = (
                cx.ir.cast_scalar(is_positive, a.ty),
                cx.ir.with(Ir::SShr, a, i64::from(a.ty.ir.bits()) - 1),
            );
            cx.ir.or(one, sign)
        }
        ("abs_diff", &[b]) => {
            let (is_less, up, down) = (
                cx.ir.relation(Op::Lt, a, b),
                cx.ir.binary(Ir::Sub, b, a),
                cx.ir.binary(Ir::Sub, a, b),
            );
            cx.ir.select(is_less, up, down).signed(false)
        }
        ("midpoint", &[b]) => midpoint(cx, a, b),
        ("pow", &[exponent]) => return power(cx, a, exponent),
        ("ilog10", _) => {
            check_logarithm(cx, a);
            let wide = cx.ir.cast_scalar(a, Primitive::USIZE);
            return call::library(cx, function!(integers::ilog10), vec![wide.into()]);
        }
        ("isqrt", _) => {
            let is_negative = is_below_zero(cx, a);
            let is_valid = cx.ir.not(is_negative);
            cx.check(is_valid, "argument of integer square root cannot be negative", &[]);
            let wide = cx.ir.cast_scalar(a, Primitive::USIZE);
            let root = call::library(cx, function!(integers::isqrt), vec![wide.into()])?;
            return operator::cast(cx, &root, &crate::data::Type::Primitive(a.ty));
        }
        (_, &[b]) if !name.starts_with("rotate") => return division_method(cx, name, a, b),
        _ => return bit_method(cx, name, a, others),
    };
    Ok(result.into())
}

/// `checked_ilog2` or `checked_next_power_of_two`.
fn checked_bits(cx: &mut Lowering, name: &str, a: Scalar) -> Flow<Value> {
    let zero = cx.ir.bits(a.ty, 0);
    if name == "checked_ilog2" {
        let (is_positive, zeros) =
            (cx.ir.relation(Op::Gt, a, zero), count(cx, UnaryOp::LeadingZeros, a));
        let logarithm = cx.ir.with(Ir::Xor, zeros, i64::from(a.ty.ir.bits()) - 1);
        return cx.option(is_positive, logarithm.into());
    }
    let next = bit_method(cx, "next_power_of_two", a, &[]).and_then(|next| cx.scalar(&next))?;
    let fits = cx.ir.relation(Op::Ne, next, zero);
    cx.option(fits, next.into())
}

/// It fits if it comes back the same, with the same sign.
pub(super) fn try_convert(cx: &mut Lowering, a: Scalar, to: Primitive) -> Flow<Value> {
    if to.ir.is_float() || to == Primitive::BOOL {
        return cx.unsupported("`try_into` anything but an integer");
    }
    let converted = cx.ir.cast_scalar(a, to);
    let back = cx.ir.cast_scalar(converted, a.ty);
    let signs = [a, converted].map(|number| is_below_zero(cx, number));
    let (is_same, keeps_sign) =
        (cx.ir.relation(Op::Eq, a, back), cx.ir.relation(Op::Eq, signs[0], signs[1]));
    let fits = cx.ir.and(is_same, keeps_sign);
    option::result(cx, fits, converted.into(), Value::UNIT)
}

fn check_logarithm(cx: &mut Lowering, a: Scalar) {
    let zero = cx.ir.bits(a.ty, 0);
    let is_positive = cx.ir.relation(Op::Gt, a, zero);
    cx.check(is_positive, "argument of integer logarithm must be positive", &[]);
}

fn is_below_zero(cx: &mut Lowering, a: Scalar) -> Scalar {
    if !a.ty.signed {
        return cx.ir.bool(false);
    }
    let zero = cx.ir.bits(a.ty, 0);
    cx.ir.relation(Op::Lt, a, zero)
}

fn absolute(cx: &mut Lowering, a: Scalar) -> Scalar {
    let (is_negative, negated) = (is_below_zero(cx, a), cx.ir.negate(a));
    cx.ir.select(is_negative, negated, a)
}

/// The mean, rounded towards zero.
fn midpoint(cx: &mut Lowering, a: Scalar, b: Scalar) -> Scalar {
    let (different, common) = (cx.ir.binary(Ir::Xor, a, b), cx.ir.and(a, b));
    let half = cx.ir.with(if a.ty.signed { Ir::SShr } else { Ir::UShr }, different, 1);
    let floor = cx.ir.binary(Ir::Add, common, half);
    let is_negative = is_below_zero(cx, floor);
    let correction = cx.ir.cast_scalar(is_negative, a.ty);
    let correction = cx.ir.and(correction, different);
    cx.ir.binary(Ir::Add, floor, correction)
}

fn power(cx: &mut Lowering, base: Scalar, exponent: Scalar) -> Flow<Value> {
    let (one, multiply) = (cx.ir.bits(base.ty, 1), function!(integers::power));
    call::library(cx, multiply, vec![one.into(), base.into(), exponent.into()])
}

fn division_method(cx: &mut Lowering, name: &str, a: Scalar, b: Scalar) -> Flow<Value> {
    if name == "is_multiple_of" {
        let (by_zero, one) = (cx.ir.is(b, 0), cx.ir.bits(a.ty, 1));
        let divisor = cx.ir.select(by_zero, one, b);
        let remainder = cx.ir.binary(Ir::URem, a, divisor);
        let remainder = cx.ir.select(by_zero, a, remainder);
        return Ok(cx.ir.is(remainder, 0).into());
    }
    let quotient =
        matches!(name, "div_euclid" | "div_ceil").then(|| operator::scalar_op(cx, Op::Div, a, b));
    let remainder = operator::scalar_op(cx, Op::Rem, a, b);
    let (is_exact, is_negative) = (cx.ir.is(remainder, 0), is_below_zero(cx, remainder));
    let (adjusts, plain, adjusted) = match (name, quotient) {
        ("div_ceil", Some(quotient)) => {
            (cx.ir.not(is_exact), quotient, cx.ir.with(Ir::Add, quotient, 1))
        }
        ("div_euclid", Some(quotient)) => {
            let (up, down, flips) = (
                cx.ir.with(Ir::Add, quotient, 1),
                cx.ir.with(Ir::Sub, quotient, 1),
                is_below_zero(cx, b),
            );
            (is_negative, quotient, cx.ir.select(flips, up, down))
        }
        ("rem_euclid", _) => {
            let modulus = absolute(cx, b);
            (is_negative, remainder, cx.ir.binary(Ir::Add, remainder, modulus))
        }
        ("next_multiple_of", _) => {
            let gap = cx.ir.binary(Ir::Sub, b, remainder);
            (cx.ir.not(is_exact), a, cx.ir.binary(Ir::Add, a, gap))
        }
        _ => return cx.no_method(name),
    };
    Ok(cx.ir.select(adjusts, adjusted, plain).into())
}

fn count(cx: &mut Lowering, op: UnaryOp, a: Scalar) -> Scalar {
    let count = cx.ir.unary(op, a.signed(false));
    cx.ir.cast_scalar(count, Primitive::U32)
}

fn bit_method(cx: &mut Lowering, name: &str, a: Scalar, others: &[Scalar]) -> Flow<Value> {
    let (width, inverse) = (i64::from(a.ty.ir.bits()), cx.ir.not(a));
    Ok(Value::Scalar(match (name, others) {
        ("count_ones", _) => count(cx, UnaryOp::CountOnes, a),
        ("count_zeros", _) => count(cx, UnaryOp::CountOnes, inverse),
        ("leading_zeros", _) => count(cx, UnaryOp::LeadingZeros, a),
        ("leading_ones", _) => count(cx, UnaryOp::LeadingZeros, inverse),
        ("trailing_zeros", _) => count(cx, UnaryOp::TrailingZeros, a),
        ("trailing_ones", _) => count(cx, UnaryOp::TrailingZeros, inverse),
        ("is_power_of_two", _) => {
            let ones = count(cx, UnaryOp::CountOnes, a);
            cx.ir.is(ones, 1)
        }
        ("ilog2", _) => {
            check_logarithm(cx, a);
            let zeros = count(cx, UnaryOp::LeadingZeros, a);
            cx.ir.with(Ir::Xor, zeros, width - 1)
        }
        ("next_power_of_two", _) => {
            let (below, one, all) =
                (cx.ir.with(Ir::Sub, a, 1), cx.ir.bits(a.ty, 1), cx.ir.number(a.ty, -1));
            let zeros = cx.ir.unary(UnaryOp::LeadingZeros, below);
            let mask = operator::scalar_op(cx, Op::Shr, all, zeros);
            let (is_small, next) = (cx.ir.relation(Op::Le, a, one), cx.ir.with(Ir::Add, mask, 1));
            cx.ir.select(is_small, one, next)
        }
        ("rotate_left" | "rotate_right", &[amount]) => {
            let amount = cx.ir.cast_scalar(amount, a.ty);
            let opposite = cx.ir.negate(amount);
            let (left, right) =
                if name == "rotate_left" { (amount, opposite) } else { (opposite, amount) };
            let (high, low) = (
                operator::scalar_op(cx, Op::Shl, a, left),
                operator::scalar_op(cx, Op::Shr, a.signed(false), right),
            );
            cx.ir.or(high, low)
        }
        ("swap_bytes", _) => reverse_groups(cx, a, 8),
        ("reverse_bits", _) => reverse_groups(cx, a, 1),
        _ => return cx.no_method(name),
    }))
}

/// Reverses the order of the groups of `size` bits, by swapping ever larger neighbours.
fn reverse_groups(cx: &mut Lowering, mut a: Scalar, mut size: u32) -> Scalar {
    while size < a.ty.ir.bits() {
        let mask = cx.ir.bits(a.ty, u64::MAX / ((1 << size) + 1));
        let (low, high) = (cx.ir.and(a, mask), cx.ir.with(Ir::UShr, a, size.into()));
        let (raised, lowered) = (cx.ir.with(Ir::Shl, low, size.into()), cx.ir.and(high, mask));
        a = cx.ir.or(raised, lowered);
        size *= 2;
    }
    a
}

fn with_policy(
    cx: &mut Lowering,
    policy: &str,
    operation: &str,
    a: Scalar,
    others: &[Scalar],
) -> Flow<Value> {
    let zero = cx.ir.bits(a.ty, 0);
    let Overflowing { wrapped, overflowed, is_below } = match (operation, others) {
        ("pow", &[exponent]) if policy == "wrapping" => return power(cx, a, exponent),
        ("pow", &[exponent]) => overflowing_power(cx, a, exponent)?,
        ("add" | "add_signed" | "add_unsigned", &[b]) => overflowing_sum(cx, Ir::Add, a, b),
        ("sub" | "sub_unsigned", &[b]) => overflowing_sum(cx, Ir::Sub, a, b),
        ("neg", _) => overflowing_sum(cx, Ir::Sub, zero, a),
        ("mul", &[b]) => overflowing_product(cx, a, b),
        ("abs", _) => {
            let wrapped = absolute(cx, a);
            Overflowing {
                wrapped,
                overflowed: is_below_zero(cx, wrapped),
                is_below: cx.ir.bool(false),
            }
        }
        ("shl" | "shr", &[amount]) => {
            let (narrow, width) =
                (cx.ir.cast_scalar(amount, a.ty), cx.ir.bits(amount.ty, a.ty.ir.bits().into()));
            let wrapped = operator::scalar_op(
                cx,
                if operation == "shl" { Op::Shl } else { Op::Shr },
                a,
                narrow,
            );
            Overflowing {
                wrapped,
                overflowed: cx.ir.relation(Op::Ge, amount, width),
                is_below: cx.ir.bool(false),
            }
        }
        ("div" | "rem", &[b]) => {
            let (mut overflowed, one) = (cx.ir.division_overflows(a, b), cx.ir.bits(a.ty, 1));
            if policy == "checked" {
                let by_zero = cx.ir.is(b, 0);
                overflowed = cx.ir.or(overflowed, by_zero);
            }
            // Dividing by one gives what wrapping does.
            let divisor = cx.ir.select(overflowed, one, b);
            let wrapped = operator::scalar_op(
                cx,
                if operation == "div" { Op::Div } else { Op::Rem },
                a,
                divisor,
            );
            Overflowing { wrapped, overflowed, is_below: cx.ir.bool(false) }
        }
        _ => return cx.no_method(operation),
    };
    match policy {
        "wrapping" => Ok(wrapped.into()),
        "overflowing" => Ok(Value::Tuple(vec![wrapped.into(), overflowed.into()])),
        "checked" => {
            let fits = cx.ir.not(overflowed);
            cx.option(fits, wrapped.into())
        }
        _ => {
            let [least, greatest] = cx.ir.bounds(a.ty);
            let bound = cx.ir.select(is_below, least, greatest);
            Ok(cx.ir.select(overflowed, bound, wrapped).into())
        }
    }
}

fn overflowing_power(cx: &mut Lowering, base: Scalar, exponent: Scalar) -> Flow<Overflowing> {
    let arguments = vec![cx.ir.bits(base.ty, 1).into(), base.into(), exponent.into()];
    let both = call::library(cx, function!(integers::overflowing_power), arguments)?;
    let both = cx.parts(&both).and_then(|both| cx.scalars(&both))?;
    let (parity, is_negative) = (cx.ir.with(Ir::And, exponent, 1), is_below_zero(cx, base));
    let is_odd = cx.ir.is(parity, 1);
    Ok(Overflowing {
        wrapped: both[0],
        overflowed: both[1],
        is_below: cx.ir.and(is_negative, is_odd),
    })
}

/// `a` and `b` may differ in whether they are signed.
fn overflowing_sum(cx: &mut Lowering, op: Ir, a: Scalar, b: Scalar) -> Overflowing {
    let wrapped = cx.ir.binary(op, a, b);
    let is_negative = is_below_zero(cx, b);
    // It overflowed if it moved the wrong way.
    let moved = cx.ir.relation(if op == Ir::Add { Op::Lt } else { Op::Gt }, wrapped, a);
    let is_below = if op == Ir::Add { is_negative } else { cx.ir.not(is_negative) };
    Overflowing { wrapped, overflowed: cx.ir.binary(Ir::Xor, moved, is_negative), is_below }
}

fn overflowing_product(cx: &mut Lowering, a: Scalar, b: Scalar) -> Overflowing {
    let (wrapped, mut high) = (cx.ir.binary(Ir::Mul, a, b), cx.ir.binary(Ir::UMulHigh, a, b));
    let mut expected = cx.ir.bits(a.ty, 0);
    if a.ty.signed {
        let sign =
            |cx: &mut Lowering, value| cx.ir.with(Ir::SShr, value, i64::from(a.ty.ir.bits()) - 1);
        for (first, second) in [(a, b), (b, a)] {
            let is_negative = sign(cx, first);
            let correction = cx.ir.and(is_negative, second);
            high = cx.ir.binary(Ir::Sub, high, correction);
        }
        expected = sign(cx, wrapped);
    }
    let overflowed = cx.ir.compare(ir::Comparison::Ne, high, expected);
    Overflowing { wrapped, overflowed, is_below: is_below_zero(cx, high) }
}
