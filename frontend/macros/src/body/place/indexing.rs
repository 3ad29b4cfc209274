//! Elements and slices.
//!
//! Memory has no `Index`, so `y[i]` becomes a method call that arrays answer too. Indexing stays as
//! it is where the base can only be an array: a mutable variable, or a part of an element.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, Ident};

use super::{Place, Root, Step, Use, translate_typed};
use crate::body::expr::{bare, start};
use crate::body::guard::Guard;
use crate::body::scope::{Change, Knowledge, Origin};
use crate::body::{Body, Output, guard};

/// Whether the syntax shows that a place is no memory.
fn is_array(cx: &Body, place: &Place) -> bool {
    let is_mutable = matches!(place.root, Root::Local(local) if {
        let binding = cx.binding(local);
        binding.local.mutable || matches!(binding.knowledge, Knowledge::MutableReference | Knowledge::Array)
    });
    let is_part = |step: &Step| matches!(step, Step::Element(_) | Step::Guarded(_) | Step::Slice);
    is_mutable || place.projection.iter().any(is_part)
}

pub(in crate::body) fn is_slicing(expr: &Expr) -> bool {
    matches!(bare(expr), Expr::Index(index) if matches!(bare(&index.index), Expr::Range(_)))
}

/// `base[range]`.
fn sliced(cx: &mut Body, expr: &ExprIndex, usage: Use, typed: bool) -> syn::Result<(Place, Kind)> {
    let mut place = translate_typed(cx, &expr.expr, usage, typed)?;
    let Output { code: range, tree, .. } = cx.expr(&expr.index)?;
    let is_mutable = matches!(usage, Use::ReceiveMutably | Use::Update | Use::Assign);
    let (base, span) = (&place.output.code, start(&expr.expr));
    let is_row = matches!(bare(&expr.expr), Expr::MethodCall(call) if call.method == "row_mut");
    let code = if is_row || is_array(cx, &place) {
        place.in_copy |= is_row || place.guard.take().is_some();
        quote_spanned!(expr.bracket_token.span.join()=> #base[#range])
    } else if is_mutable {
        if let Root::Local(local) = place.root {
            cx.note_change(local, Change::Certain);
        }
        place.in_copy = true;
        quote_spanned!(span=> (*#base.__slice_mut(#range)))
    } else {
        let copies = cx.copies();
        quote_spanned!(span=> (*#base.__slice(#range, #copies)))
    };
    place.output.code = code;
    place.projection.push(Step::Slice);
    let base = place.output.tree.clone();
    Ok((place, Kind::Slice { base, range: tree, is_mutable }))
}

/// Lets a captured memory have the methods of slices.
pub(in crate::body) fn view_whole(cx: &mut Body, place: &mut Place, usage: Use) {
    let Root::Local(local) = place.root else { return };
    if cx.binding(local).origin != Origin::Captured || !place.projection.is_empty() {
        return;
    }
    let (base, span) = (&place.output.code, place.output.code.span());
    place.output.code = if usage == Use::ReceiveMutably {
        cx.note_change(local, Change::Possible);
        place.in_copy = true;
        quote_spanned!(span=> (*#base.__whole_mut()))
    } else {
        let copies = cx.copies();
        quote_spanned!(span=> (*#base.__whole(#copies)))
    };
    place.projection.push(Step::Whole);
}

pub(super) fn indexed(
    cx: &mut Body,
    expr: &ExprIndex,
    usage: Use,
    typed: bool,
) -> syn::Result<(Place, Kind)> {
    if matches!(bare(&expr.index), Expr::Range(_)) {
        return sliced(cx, expr, usage, typed);
    }
    let mut place = translate_typed(cx, &expr.expr, usage, typed)?;
    let mut index = cx.expr(&expr.index)?;
    // An `Index` impl is chosen by the type of the index, and most are numbers.
    let stand_in = match typed && !index.primitive {
        true => {
            let slot = cx.tie(&mut index);
            quote!(#slot.conjure())
        }
        false => quote!(0),
    };
    let brackets = expr.bracket_token.span.join();
    if is_array(cx, &place) {
        let code = match &mut place.guard {
            Some(guard) => guard::inner_index(cx, guard, &index),
            None => index.code,
        };
        place.project(&quote_spanned!(brackets=> [#code]));
        place.projection.push(Step::Element(stand_in));
    } else {
        let method = match usage {
            Use::Read | Use::Inspect => "__read",
            Use::Receive | Use::ReceiveMutably | Use::Examine => "__receive",
            Use::Atomic => "__atomic",
            Use::Update => "__update",
            Use::Assign => "__assign",
        };
        if let Root::Local(local) = place.root {
            let change = match usage {
                Use::Read | Use::Inspect | Use::Examine => Change::None,
                Use::Receive | Use::ReceiveMutably => Change::Possible,
                Use::Atomic | Use::Update | Use::Assign => Change::Certain,
            };
            cx.note_change(local, change);
        }
        let method = Ident::new(method, start(&expr.expr));
        place.guard = Some(Guard::new(place.output.code.clone(), method, index.code));
        place.project(&TokenStream::new());
        place.projection.push(if usage == Use::Atomic {
            Step::Atomic
        } else {
            Step::Guarded(stand_in)
        });
    }
    let base = place.output.tree.clone();
    Ok((place, Kind::Index { base, index: index.tree }))
}
