//! `let p = &mut y[i];`, where `y` is memory.
//!
//! No reference into memory exists, so `p` becomes another name for the element: the memory and the
//! indices go into variables, and each use of `p` indexes anew.

use proc_macro2::Span;
use quote::{format_ident, quote};
use syclone_syntax as tree;
use syn::{Expr, Pat, Stmt, UnOp, parse_quote_spanned};

use super::block::Declaration;
use super::expr::{bare, start};
use super::place::Use;
use super::scope::Knowledge;
use super::{Body, Role, block, check_attributes, ours, place};

/// The base of a field, an index or a `*`.
fn base(expr: &Expr) -> Option<&Expr> {
    match bare(expr) {
        Expr::Field(field) => Some(&field.base),
        Expr::Index(index) => Some(&index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&unary.expr),
        _ => None,
    }
}

/// A place, its base, the base of that, and so on.
pub(super) fn steps(place: &Expr) -> impl Iterator<Item = &Expr> + Clone {
    std::iter::successors(Some(place), |expr| base(expr)).map(bare)
}

/// The element that `expr` is another name for, if it is.
pub(super) fn aliased(cx: &mut Body, expr: &Expr) -> Option<Expr> {
    let Expr::Path(path) = bare(expr) else { return None };
    let local = cx.lookup(path.path.get_ident()?)?;
    cx.binding(local).alias.clone()
}

/// Whether the syntax shows that a place lies in memory.
fn is_element(cx: &mut Body, place: &Expr) -> bool {
    let mut steps = steps(place);
    let is_indexed = steps.clone().any(|step| matches!(step, Expr::Index(_)));
    // A slice is a real reference.
    if steps.clone().any(place::is_slicing) {
        return false;
    }
    let Some(Expr::Path(root)) = steps.find(|step| base(step).is_none()) else { return false };
    let Some(root) = root.path.get_ident() else { return false };
    match cx.lookup(root).map(|local| cx.binding(local)) {
        Some(root) => root.alias.is_some() || (is_indexed && root.knowledge == Knowledge::Memory),
        None => is_indexed && cx.probes.role == Role::Kernel,
    }
}

/// What a `let` becomes.
pub(super) fn declarations(cx: &mut Body, local: &syn::Local) -> syn::Result<Vec<Declaration>> {
    if let Some(declarations) = with_named_slice(cx, local)? {
        return Ok(declarations);
    }
    let value = local.init.as_ref().filter(|init| init.diverge.is_none());
    let (name, place) = match (&local.pat, value.map(|init| bare(&init.expr))) {
        (Pat::Ident(name), Some(Expr::Reference(borrow)))
            if borrow.mutability.is_some()
                && name.by_ref.is_none()
                && name.subpat.is_none()
                && is_element(cx, &borrow.expr) =>
        {
            (&name.ident, &*borrow.expr)
        }
        _ => return Ok(vec![block::declaration(cx, local)?]),
    };
    check_attributes(&local.attrs)?;
    let mut declarations = Vec::new();
    let element = settle(cx, place, &mut declarations)?;
    // The indices are checked here, as they are in Rust.
    let checked = place::translate(cx, &element, Use::Assign)?.output;
    let (code, expr) = (checked.code, checked.tree);
    declarations.push((quote!(let _ = &raw const #code;), vec![], tree::Statement::Expr { expr }));
    let alias = cx.new_local(name, false, Knowledge::Nothing);
    cx.bindings[alias as usize].alias = Some(element);
    cx.bring_into_scope(alias);
    Ok(declarations)
}

/// In `let (a, b) = y.split_at_mut(n)` the slice of `y` gets a variable, or it would end with the statement.
fn with_named_slice(cx: &mut Body, local: &syn::Local) -> syn::Result<Option<Vec<Declaration>>> {
    let mut local = local.clone();
    let Some(Expr::MethodCall(call)) = local.init.as_mut().map(|init| &mut *init.expr) else {
        return Ok(None);
    };
    let (name, receiver, span) = (call.method.to_string(), &call.receiver, start(&call.receiver));
    let is_row = matches!(bare(receiver), Expr::MethodCall(row) if row.method == "row_mut");
    let may_be_memory =
        |cx: &mut Body| is_row || place::is_slicing(receiver) || cx.capture(receiver).is_some();
    if !name.ends_with("_mut") || tree::builtins::of_slices(&name).is_none() || !may_be_memory(cx) {
        return Ok(None);
    }
    let mut declarations = Vec::new();
    let slice = match place::is_slicing(receiver) {
        true => parse_quote_spanned!(span=> &mut #receiver),
        false => parse_quote_spanned!(span=> &mut #receiver[..]),
    };
    *call.receiver = keep(cx, &slice, span, &mut declarations)?;
    declarations.push(block::declaration(cx, &local)?);
    Ok(Some(declarations))
}

/// The same place, in terms that nothing can change or hide.
fn settle(cx: &mut Body, place: &Expr, declarations: &mut Vec<Declaration>) -> syn::Result<Expr> {
    if let Some(element) = aliased(cx, place) {
        return Ok(element);
    }
    let mut settled = bare(place).clone();
    match &mut settled {
        Expr::Index(index) => {
            *index.expr = match is_element(cx, &index.expr) {
                true => settle(cx, &index.expr, declarations)?,
                false => keep(cx, &index.expr, start(place), declarations)?,
            };
            *index.index = keep(cx, &index.index, start(&index.index), declarations)?;
        }
        Expr::Field(field) => *field.base = settle(cx, &field.base, declarations)?,
        Expr::Unary(unary) => return settle(cx, &unary.expr, declarations),
        _ => {}
    }
    Ok(settled)
}

/// A new variable with that value.
fn keep(
    cx: &mut Body,
    value: &Expr,
    span: Span,
    declarations: &mut Vec<Declaration>,
) -> syn::Result<Expr> {
    let name = format_ident!("__kept{}", cx.bindings.len(), span = span);
    let Stmt::Local(local) = parse_quote_spanned!(ours(span)=> let #name = #value;) else {
        unreachable!("it is a `let`")
    };
    declarations.push(block::declaration(cx, &local)?);
    Ok(parse_quote_spanned!(span=> #name))
}
