//! `+=` and the like.
//!
//! Rust runs the right side first if it sees two primitives, and otherwise the left. The native body keeps the
//! statement whole wherever it can, so that rustc picks the order there too.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syclone_syntax::{BinaryOp as Op, ExprKind as Kind, Holding};
use syn::spanned::Spanned;
use syn::{Expr, ExprBinary, Ident, Lifetime};

use super::expr::{bare, start};
use super::operator::{as_users, overload_fact, right_operand};
use super::place::{self, Use};
use super::{Body, Output, Role, hidden, ours};

/// Whether its code can stand twice. A closure would then have two types, and a block may leave.
fn can_stand_twice(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. }) => can_stand_twice(inner),
        Expr::Binary(syn::ExprBinary { left, right, .. })
        | Expr::Index(syn::ExprIndex { expr: left, index: right, .. }) => {
            can_stand_twice(left) && can_stand_twice(right)
        }
        Expr::Array(syn::ExprArray { elems: parts, .. })
        | Expr::Tuple(syn::ExprTuple { elems: parts, .. })
        | Expr::Call(syn::ExprCall { args: parts, .. }) => parts.iter().all(can_stand_twice),
        Expr::MethodCall(call) => {
            can_stand_twice(&call.receiver) && call.args.iter().all(can_stand_twice)
        }
        _ => false,
    }
}

pub(super) fn translate(cx: &mut Body, op: Op, expr: &ExprBinary) -> syn::Result<Output> {
    let (token, span) = (expr.op, start(&expr.left));
    let effects = cx.effects;
    let place = place::target(cx, &expr.left, Use::Update, true)?;
    let (place_calls, named) = (cx.effects > effects, cx.named.len());
    let mut value = right_operand(cx, op, &place.output, &expr.right)?;
    // A variable or a literal cannot panic, and only a call or an assignment in the place could change it.
    let is_inert = match *value.tree.kind {
        Kind::Literal { .. } => true,
        Kind::Local { .. } => !place_calls,
        _ => false,
    };
    cx.effects += 1;
    let (mut overload, mut order) = (None, None);
    if !place.output.primitive || !value.primitive {
        let (stand_in, right) = (place::stand_in(cx, &place), cx.tie(&mut value));
        let private = cx.probes.private.clone();
        let left = cx.probes.slot_of(&quote!(#private::Slot::of(&#stand_in)), token.span());
        overload = Some(overload_fact(cx, &format!("{op:?}Assign"), token.span(), &left, &right));
        if !place.is_fixed() && !is_inert {
            order = Some(cx.fact(quote!(#private::Operands(#left, #right).__order())));
        }
    }
    // A guard of an array borrows it at once, where Rust would let the right side read it first.
    let may_be_read = place.possible_array(cx).is_some_and(|array| {
        (!place_calls || cx.named[named..].contains(&array)) && can_stand_twice(&expr.left)
    });
    let holding = match place.is_guarded() {
        false => Holding::Place,
        true if may_be_read => Holding::Nothing,
        true => Holding::Copy,
    };
    let left = as_users(&place.output.code, token.span(), span);
    let statement = |right: &TokenStream| {
        let right = as_users(right, token.span(), start(&expr.right));
        quote!(#left #token #right)
    };
    let code = match holding {
        Holding::Place => statement(&value.code),
        // The block drops the guard, which stores the element.
        Holding::Copy => {
            let statement = statement(&value.code);
            quote_spanned!(ours(span)=> { #statement; })
        }
        Holding::Nothing => {
            let name = Ident::new("__value", ours(start(&expr.right)));
            let is_needed =
                order.is_some() && matches!(cx.probes.role, Role::Kernel | Role::Native);
            let (before, after) =
                is_needed.then(|| rehearsal(cx, expr, &name)).transpose()?.unzip();
            let (right, statement) = (&value.code, statement(&quote!(#name)));
            quote_spanned!(ours(span)=> { #before let #name = #right; #after #statement; })
        }
    };
    let (place, value) = (place.output.tree, value.tree);
    Ok(cx.output(span, code, Kind::Update { op, place, value, overload, order, holding }))
}

/// An update whose sides both leave it, so that the place is checked only if Rust comes to it first. The second
/// part gives the right side the type of the variable `value`.
fn rehearsal(
    cx: &mut Body,
    expr: &ExprBinary,
    value: &Ident,
) -> syn::Result<(TokenStream, TokenStream)> {
    let place = place::translate(cx, &expr.left, Use::Locate)?.output.code;
    let (private, token, span) = (&cx.probes.private, expr.op, value.span());
    let ([left, right], label) =
        (["left", "right"].map(hidden), Lifetime::new("'__rehearsal", span));
    let first = quote_spanned!(span=> *&mut { #left.point(&raw const #place); break #label; #left.conjure() });
    let second = quote_spanned!(span=> { break #label; #right.conjure() });
    let first = as_users(&first, token.span(), start(&expr.left));
    let second = as_users(&second, token.span(), start(&expr.right));
    Ok((
        quote_spanned! {span=>
            let (#left, #right) = (#private::Slot::NEW, #private::Slot::NEW);
            #label: { #first #token #second; }
        },
        quote_spanned!(span=> #right.peek(&#value);),
    ))
}
