//! `+=` and the like.
//!
//! Rust runs the right side first if it sees two primitives, and otherwise the left. A guard cannot be held while
//! the right side runs: that may read the array, or write the memory. So both sides first go into variables,
//! as the operands of a `+=` of ours that has the same order, and the real one then has nothing left to run.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syclone_syntax::{BinaryOp as Op, ExprKind as Kind};
use syn::spanned::Spanned;
use syn::{ExprBinary, Ident};

use super::expr::start;
use super::guard::Staged;
use super::operator::{as_users, overload_fact, right_operand};
use super::place::{self, Use};
use super::{Body, Output, Role, hidden, ours};

pub(super) fn translate(cx: &mut Body, op: Op, expr: &ExprBinary) -> syn::Result<Output> {
    let (token, span) = (expr.op, start(&expr.left));
    let effects = cx.effects;
    let place = place::target(cx, &expr.left, Use::Update, true)?;
    let place_has_effects = cx.effects > effects;
    let mut value = right_operand(cx, op, &place.output, &expr.right)?;
    let order_matters = match *value.tree.kind {
        Kind::Literal { .. } => false,
        Kind::Local { .. } => place_has_effects && !place.is_fixed(),
        _ => !place.is_fixed(),
    };
    cx.effects += 1;
    let (mut overload, mut order) = (None, None);
    if !place.output.primitive || !value.primitive {
        let (stand_in, right) = (place::stand_in(cx, &place), cx.tie(&mut value));
        let private = cx.probes.private.clone();
        let left = cx.probes.slot_of(&quote!(#private::Slot::of(&#stand_in)), token.span());
        overload = Some(overload_fact(cx, &format!("{op:?}Assign"), token.span(), &left, &right));
        order = order_matters.then(|| {
            cx.fact(quote!(#private::Turn::fact(#private::Operands(#left, #right).__turn())))
        });
    }
    let statement = |left: &TokenStream, right: &TokenStream| {
        let (left, right) =
            (as_users(left, token.span(), span), as_users(right, token.span(), start(&expr.right)));
        quote!(#left #token #right)
    };
    let (name, right) = (Ident::new("__value", ours(start(&expr.right))), &value.code);
    let runs = matches!(cx.probes.role, Role::Kernel | Role::Native);
    let code = if runs
        && order.is_some()
        && let Some(staged) = place.staged()
    {
        let statement = statement(&staged.place, &quote!(#name));
        in_turn(&staged, (&name, right), &statement, &cx.probes.private)
    } else if place.is_guarded() {
        // The right side's temporaries live to the end, and the arm drops the guard, which stores the element.
        let statement = statement(&place.output.code, &quote!(#name));
        quote_spanned!(ours(span)=> { match (#right) { #name => { #statement; } }; })
    } else {
        statement(&place.output.code, right)
    };
    let kind = Kind::Update { op, place: place.output.tree, value: value.tree, overload, order };
    Ok(cx.output(span, code, kind))
}

/// Finds the place and sets the variable `name` to `right`, in Rust's order, and then runs `statement`.
fn in_turn(
    Staged { declarations, finding, slot, .. }: &Staged,
    (name, right): (&Ident, &TokenStream),
    statement: &TokenStream,
    private: &TokenStream,
) -> TokenStream {
    let turn = hidden("turn");
    quote_spanned! {name.span()=> {
        #declarations
        let #name;
        let #turn = #private::Slot::NEW;
        match *&mut #turn.default_after(#finding) += (#name = #right, 0u8).1 {
            () => {
                #turn.peek(&#private::Operands(#slot, #private::Slot::of(&#name)).__turn());
                #statement;
            }
        };
    }}
}
