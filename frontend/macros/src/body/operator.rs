//! Operators. Unless the syntax shows primitive operands, a fact tells whether one is overloaded.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::{self as tree, BinaryOp as Op, ExprKind as Kind};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Ident, UnOp};

use super::expr::{bare, literal, start};
use super::{Body, Output, Role, ours, place, refuse, relocated, update};

/// The operator, and whether it assigns.
fn classify(op: BinOp) -> Option<(Op, bool)> {
    Some(match op {
        BinOp::Add(_) => (Op::Add, false),
        BinOp::Sub(_) => (Op::Sub, false),
        BinOp::Mul(_) => (Op::Mul, false),
        BinOp::Div(_) => (Op::Div, false),
        BinOp::Rem(_) => (Op::Rem, false),
        BinOp::BitAnd(_) => (Op::BitAnd, false),
        BinOp::BitOr(_) => (Op::BitOr, false),
        BinOp::BitXor(_) => (Op::BitXor, false),
        BinOp::Shl(_) => (Op::Shl, false),
        BinOp::Shr(_) => (Op::Shr, false),
        BinOp::Eq(_) => (Op::Eq, false),
        BinOp::Ne(_) => (Op::Ne, false),
        BinOp::Lt(_) => (Op::Lt, false),
        BinOp::Le(_) => (Op::Le, false),
        BinOp::Gt(_) => (Op::Gt, false),
        BinOp::Ge(_) => (Op::Ge, false),
        BinOp::AddAssign(_) => (Op::Add, true),
        BinOp::SubAssign(_) => (Op::Sub, true),
        BinOp::MulAssign(_) => (Op::Mul, true),
        BinOp::DivAssign(_) => (Op::Div, true),
        BinOp::RemAssign(_) => (Op::Rem, true),
        BinOp::BitAndAssign(_) => (Op::BitAnd, true),
        BinOp::BitOrAssign(_) => (Op::BitOr, true),
        BinOp::BitXorAssign(_) => (Op::BitXor, true),
        BinOp::ShlAssign(_) => (Op::Shl, true),
        BinOp::ShrAssign(_) => (Op::Shr, true),
        _ => return None,
    })
}

/// Gives an operand the operator's context. An expression that starts or ends in a macro's tokens
/// would report its panics at that macro's line.
pub(super) fn as_users(operand: &TokenStream, operator: Span, start: Span) -> TokenStream {
    quote_spanned!(operator.located_at(start)=> (#operand))
}

pub(super) fn overload_fact(
    cx: &mut Body,
    name: &str,
    span: Span,
    left: &TokenStream,
    right: &Ident,
) -> tree::FactId {
    let (private, marker) =
        (cx.probes.private_at(span), format_ident!("{name}", span = ours(span)));
    let (left, right) = (relocated(left, span), relocated(right, span));
    cx.fact(quote_spanned!(ours(span)=> #left.overload(#private::op::#marker, #right)))
}

pub(super) fn unary(cx: &mut Body, expr: &ExprUnary) -> syn::Result<Output> {
    let (token, span) = (expr.op, expr.op.span());
    let op = if matches!(token, UnOp::Neg(_)) { tree::UnaryOp::Neg } else { tree::UnaryOp::Not };
    let mut operand = cx.expr(&expr.expr)?;
    let overload = (!operand.primitive).then(|| {
        let slot = cx.tie(&mut operand);
        overload_fact(cx, &format!("{op:?}"), span, &quote!(#slot), &slot)
    });
    let Output { code, tree, primitive, .. } = operand;
    let code = as_users(&code, span, span);
    let kind = Kind::Unary { op, operand: tree, overload };
    Ok(cx.output(span, quote!(#token #code), kind).primitive(primitive))
}

/// The right operand. Beside a primitive, a literal needs no probe.
pub(super) fn right_operand(
    cx: &mut Body,
    op: Op,
    left: &Output,
    right: &Expr,
) -> syn::Result<Output> {
    let literal = (left.primitive && !op.shifts()).then(|| cx.sibling_literal(right));
    literal.flatten().map_or_else(|| cx.expr(right), Ok)
}

pub(super) fn binary(cx: &mut Body, expr: &ExprBinary) -> syn::Result<Output> {
    let (token, span) = (expr.op, start(&expr.left));
    if let BinOp::And(_) | BinOp::Or(_) = token {
        let Output { code: first, tree: left, .. } = cx.expr(&expr.left)?;
        let Output { code: second, tree: right, .. } = cx.expr(&expr.right)?;
        let kind = if matches!(token, BinOp::And(_)) {
            Kind::And { left, right }
        } else {
            Kind::Or { left, right }
        };
        return Ok(cx.output(span, quote!(#first #token #second), kind).primitive(true));
    }
    let op = match classify(token) {
        Some((op, false)) => op,
        Some((op, true)) => return update::translate(cx, op, expr),
        None => return refuse(token.span(), "this operator is not supported in kernels"),
    };
    // Rust compares behind references. That shows for a slice, and for an element that is not `Copy`.
    let is_element = |side: &Expr| {
        matches!(bare(side), Expr::Index(_) | Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. }))
    };
    let are_elements =
        cx.probes.role != Role::Kernel && is_element(&expr.left) && is_element(&expr.right);
    if op.compares()
        && (are_elements || place::is_slicing(&expr.left) || place::is_slicing(&expr.right))
    {
        let [left, right] = [&expr.left, &expr.right]
            .map(|side| Box::new(syn::parse_quote_spanned!(ours(start(side))=> &(#side))));
        return binary(cx, &ExprBinary { left, right, ..expr.clone() });
    }
    let (mut left, mut right);
    if literal(&expr.left).is_some() && literal(&expr.right).is_none() && !op.shifts() {
        right = cx.expr(&expr.right)?;
        left = right_operand(cx, op, &right, &expr.left)?;
    } else {
        left = cx.expr(&expr.left)?;
        right = right_operand(cx, op, &left, &expr.right)?;
    }
    let primitive = left.primitive && right.primitive;
    let overload = (!primitive).then(|| {
        let name = match op {
            Op::Eq | Op::Ne => "PartialEq".to_owned(),
            _ if op.compares() => "PartialOrd".to_owned(),
            _ => format!("{op:?}"),
        };
        let (left, right) = (cx.tie(&mut left), cx.tie(&mut right));
        overload_fact(cx, &name, token.span(), &quote!(#left), &right)
    });
    let first = as_users(&left.code, token.span(), span);
    let second = as_users(&right.code, token.span(), start(&expr.right));
    let code = quote!(#first #token #second);
    let kind = Kind::Binary { op, left: left.tree, right: right.tree, overload };
    Ok(cx.output(span, code, kind).primitive(primitive || op.compares()))
}
