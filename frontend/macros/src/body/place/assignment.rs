//! Assignments.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign};

use super::{Place, Root, Use, translate_typed};
use crate::body::expr::{bare, start};
use crate::body::scope::Origin;
use crate::body::{Body, Output, ours, refuse};

/// The left side of an assignment.
pub(in crate::body) fn target(
    cx: &mut Body,
    expr: &Expr,
    usage: Use,
    typed: bool,
) -> syn::Result<Place> {
    let place = translate_typed(cx, expr, usage, typed)?;
    if matches!(place.root, Root::Local(l) if cx.binding(l).origin == Origin::Captured)
        && !place.is_copied()
    {
        return refuse(
            expr.span(),
            "a kernel gets a copy of what it captures, and cannot assign to it: \
             write to a buffer, or use a reduction",
        );
    }
    Ok(place)
}

/// A place, `_`, or a tuple or array of those. `deferred` gains the variables that it sets first.
fn assignee(
    cx: &mut Body,
    expr: &Expr,
    deferred: &mut Vec<syclone_syntax::LocalId>,
) -> syn::Result<Output> {
    let span = start(expr);
    let parts = match bare(expr) {
        Expr::Infer(_) => return Ok(cx.output(span, expr.to_token_stream(), Kind::Discard)),
        Expr::Tuple(tuple) => &tuple.elems,
        Expr::Array(array) => &array.elems,
        Expr::Call(_) | Expr::Struct(_) | Expr::Range(_) => {
            return refuse(span, "destructure this with `let`, and then assign its parts");
        }
        _ => {
            let output = target(cx, expr, Use::Assign, false)?.output;
            if let Kind::Local { local } = *output.tree.kind
                && cx.binding(local).origin == Origin::Deferred
            {
                deferred.push(local);
            }
            return Ok(output);
        }
    };
    let parts =
        parts.iter().map(|part| assignee(cx, part, deferred).map(|part| (part.code, part.tree)));
    let (code, parts): (Vec<_>, _) = parts.collect::<syn::Result<_>>()?;
    let code = match bare(expr) {
        Expr::Tuple(_) => quote_spanned!(span=> (#(#code,)*)),
        _ => quote_spanned!(span=> [#(#code),*]),
    };
    Ok(cx.output(span, code, Kind::Tuple { parts }))
}

pub(in crate::body) fn assign(cx: &mut Body, expr: &ExprAssign) -> syn::Result<Output> {
    cx.effects += 1;
    let Output { code: right, tree: value, .. } = cx.expr(&expr.right)?;
    let mut deferred = Vec::new();
    let Output { code: left, tree: place, .. } = assignee(cx, &expr.left, &mut deferred)?;
    let mut peeks = TokenStream::new();
    for local in deferred
        .into_iter()
        .filter(|_| cx.probes.role != crate::body::Role::Native)
        .collect::<Vec<_>>()
    {
        cx.give_form(local);
        let (slot, ident) = (cx.local_slot(local), &cx.binding(local).ident);
        peeks.extend(quote!(#slot.peek(&#ident);));
    }
    // The block drops the guard, which stores the element, before anything else runs.
    let (span, equals) = (start(&expr.left), expr.eq_token);
    let code = quote_spanned!(ours(span)=> { #left #equals #right; #peeks });
    Ok(cx.output(span, code, Kind::Assign { place, value }))
}
