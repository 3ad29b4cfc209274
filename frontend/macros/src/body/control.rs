//! Branches, loops and closures.

use std::collections::BTreeSet;
use std::mem::{replace, take};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::{self as tree, ExprKind as Kind};
use syn::spanned::Spanned;
use syn::{BinOp, Block, Expr, ExprClosure, Label, Lifetime, Pat};

use super::expr::{bare, start};
use super::scope::Knowledge;
use super::{Body, Output, block, check_attributes, ours, pattern, refuse};

/// A loop or a labelled block.
pub(super) struct Target {
    id: tree::TargetId,
    label: Option<Lifetime>,
    is_loop: bool,
}

pub(super) fn check_closure(closure: &ExprClosure) -> syn::Result<()> {
    match closure.asyncness {
        Some(token) => refuse(
            token.span,
            "kernels cannot be asynchronous: await the command's event on the host",
        ),
        None => Ok(()),
    }
}

/// Everything that [`Body::expr`] leaves.
pub(super) fn translate(cx: &mut Body, expr: &Expr) -> syn::Result<Output> {
    let leaves =
        matches!(expr, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) | Expr::Try(_));
    cx.effects += usize::from(leaves);
    match expr {
        Expr::If(branch) => if_expr(cx, branch),
        Expr::Match(selection) => match_expr(cx, selection),
        Expr::Closure(closure) => closure_expr(cx, closure),
        Expr::ForLoop(each) => for_loop(cx, each),
        Expr::Loop(repeat) => targeted(cx, repeat.label.as_ref(), true, |cx, label| {
            let Output { code, tree: body, .. } = block::translate(cx, &repeat.body)?;
            let (name, token) = (&repeat.label, repeat.loop_token);
            Ok(cx.output(
                token.span,
                quote!(#name #token #code),
                Kind::Loop { label, condition: None, body },
            ))
        }),
        Expr::While(repeat) => targeted(cx, repeat.label.as_ref(), true, |cx, label| {
            let (test, condition, Output { code, tree: body, .. }) =
                guarded(cx, &repeat.cond, &repeat.body)?;
            let (name, token) = (&repeat.label, repeat.while_token);
            let kind = Kind::Loop { label, condition: Some(condition), body };
            Ok(cx.output(token.span, quote!(#name #token #test #code), kind))
        }),
        Expr::Break(exit) => {
            let (token, name) = (exit.break_token, &exit.label);
            let label = find_target(cx, name.as_ref(), token.span)?;
            let (code, mut value) = cx.list(exit.expr.as_deref())?;
            Ok(cx.output(
                token.span,
                quote!(#token #name #(#code)*),
                Kind::Break { label, value: value.pop() },
            ))
        }
        Expr::Continue(exit) => {
            let span = exit.continue_token.span;
            let label = find_target(cx, exit.label.as_ref(), span)?;
            Ok(cx.output(span, expr.to_token_stream(), Kind::Continue { label }))
        }
        Expr::Return(exit) => {
            let (token, (code, mut value)) = (exit.return_token, cx.list(exit.expr.as_deref())?);
            Ok(cx.output(token.span, quote!(#token #(#code)*), Kind::Return { value: value.pop() }))
        }
        Expr::Try(attempt) => {
            let mut operand = cx.expr(&attempt.expr)?;
            let (own, private) =
                (cx.tie_loosely(&mut operand), cx.probes.private_at(attempt.question_token.span));
            let Output { code, tree: operand, .. } = operand;
            let (token, slot) = (
                attempt.question_token,
                cx.result.clone().unwrap_or_else(|| cx.probes.slots.new_outer()),
            );
            let conversion = cx.fact(
                quote_spanned!(ours(token.span)=> #private::Attempt(#own, #slot).__conversion()),
            );
            cx.result = Some(slot);
            Ok(cx.output(token.span, quote!(#code #token), Kind::Try { operand, conversion }))
        }
        _ => refuse(
            expr.span(),
            "this kind of expression is not supported in kernels: compute it on the host",
        ),
    }
}

pub(super) fn targeted(
    cx: &mut Body,
    label: Option<&Label>,
    is_loop: bool,
    inside: impl FnOnce(&mut Body, tree::TargetId) -> syn::Result<Output>,
) -> syn::Result<Output> {
    let id = cx.target_count;
    cx.target_count += 1;
    if let Some(label) = label
        && cx.targets.iter().any(|target| target.label.as_ref() == Some(&label.name))
    {
        // Under `macro_rules`, the two could be different labels.
        return refuse(label.span(), "this label hides an outer one: give it another name");
    }
    cx.targets.push(Target { id, label: label.map(|label| label.name.clone()), is_loop });
    let output = cx.scoped(|cx| inside(cx, id));
    cx.targets.pop();
    output
}

fn find_target(cx: &Body, label: Option<&Lifetime>, span: Span) -> syn::Result<tree::TargetId> {
    let is_meant = |target: &&Target| {
        if label.is_some() { target.label.as_ref() == label } else { target.is_loop }
    };
    match cx.targets.iter().rfind(is_meant) {
        Some(target) => Ok(target.id),
        None => refuse(span, "there is no such loop here: end a work-item with `return`"),
    }
}

/// A condition, which may be a chain of `let`s. `links` gains each link's code and variables.
fn start_condition(
    cx: &mut Body,
    expr: &Expr,
    links: &mut Vec<(TokenStream, Vec<tree::LocalId>)>,
) -> syn::Result<tree::Expr> {
    match expr {
        Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
            let left = start_condition(cx, &chain.left, links)?;
            links.push((chain.op.to_token_stream(), Vec::new()));
            let right = start_condition(cx, &chain.right, links)?;
            Ok(cx.output(start(expr), quote!(), Kind::And { left, right }).tree)
        }
        Expr::Let(test) => {
            let (mut value, mut locals) = (cx.expr(&test.expr)?, Vec::new());
            let pattern = pattern::declare_test(cx, &test.pat, &mut value, &mut locals)?;
            let Output { code, tree: value, .. } = value;
            let syn::ExprLet { let_token, pat, eq_token, .. } = test;
            links.push((quote!(#let_token #pat #eq_token #code), locals));
            Ok(cx.output(let_token.span, quote!(), Kind::Let { pattern, value }).tree)
        }
        _ => {
            let Output { code, tree, .. } = cx.expr(expr)?;
            links.push((code, Vec::new()));
            Ok(tree)
        }
    }
}

/// The code of a condition, once its variables' scope has been translated. The probes of the
/// last link's variables are returned apart, so that a lone `let` does not become a chain.
fn finish_condition(
    cx: &Body,
    links: Vec<(TokenStream, Vec<tree::LocalId>)>,
) -> (TokenStream, TokenStream) {
    let (mut code, mut peeks) = (TokenStream::new(), TokenStream::new());
    for (link, locals) in links {
        if !peeks.is_empty() {
            code.extend(quote_spanned!(ours(link.span())=> && { #peeks true }));
        }
        code.extend(link);
        peeks = cx.peeks(&locals);
    }
    (code, peeks)
}

/// A condition, and the block that sees its variables.
fn guarded(
    cx: &mut Body,
    condition: &Expr,
    block: &Block,
) -> syn::Result<(TokenStream, tree::Expr, Output)> {
    cx.scoped(|cx| {
        let mut links = Vec::new();
        let condition = start_condition(cx, condition, &mut links)?;
        let mut body = block::translate(cx, block)?;
        let (test, peeks) = finish_condition(cx, links);
        body.code = with_peeks(&peeks, &body.code);
        Ok((test, condition, body))
    })
}

fn if_expr(cx: &mut Body, expr: &syn::ExprIf) -> syn::Result<Output> {
    let (test, condition, Output { code, tree: then, .. }) =
        guarded(cx, &expr.cond, &expr.then_branch)?;
    let token = expr.if_token;
    let (mut code, mut otherwise) = (quote!(#token #test #code), None);
    if let Some((token, expr)) = &expr.else_branch {
        let Output { code: other, tree, .. } = cx.expr(expr)?;
        code.extend(quote!(#token #other));
        otherwise = Some(tree);
    }
    Ok(cx.output(token.span, code, Kind::If { condition, then, otherwise }))
}

fn match_expr(cx: &mut Body, expr: &syn::ExprMatch) -> syn::Result<Output> {
    let mut value = cx.expr(&expr.expr)?;
    let arms = expr.arms.iter().map(|arm| cx.scoped(|cx| match_arm(cx, arm, &mut value)));
    let (code, arms): (Vec<_>, _) = arms.collect::<syn::Result<_>>()?;
    let Output { code: scrutinee, tree: value, .. } = value;
    let token = expr.match_token;
    let code = quote_spanned!(expr.brace_token.span.join()=> #token #scrutinee { #(#code,)* });
    Ok(cx.output(token.span, code, Kind::Match { value, arms }))
}

fn match_arm(
    cx: &mut Body,
    arm: &syn::Arm,
    value: &mut Output,
) -> syn::Result<(TokenStream, tree::Arm)> {
    check_attributes(&arm.attrs)?;
    let (pat, guard) = match &arm.pat {
        Pat::Guard(guarded) => (&*guarded.pat, Some(guarded)),
        other => (other, None),
    };
    let (mut locals, mut links) = (Vec::new(), Vec::new());
    let pattern = pattern::declare_test(cx, pat, value, &mut locals)?;
    let condition = guard.map(|guard| start_condition(cx, &guard.guard, &mut links)).transpose()?;
    let Output { code, tree: body, .. } = cx.expr(&arm.body)?;
    let (test, mut peeks) = finish_condition(cx, links);
    peeks.extend(cx.peeks(&locals));
    let (token, arrow, code) =
        (guard.map(|guard| guard.if_token), arm.fat_arrow_token, with_peeks(&peeks, &code));
    let attributes = &arm.attrs;
    Ok((
        quote!(#(#attributes)* #pat #token #test #arrow #code),
        tree::Arm { pattern, guard: condition, body },
    ))
}

fn for_loop(cx: &mut Body, expr: &syn::ExprForLoop) -> syn::Result<Output> {
    let Output { code: source, tree: items, .. } = cx.expr(&expr.expr)?;
    let knowledge = if matches!(bare(&expr.expr), Expr::Range(_)) {
        Knowledge::Primitive
    } else {
        Knowledge::Nothing
    };
    targeted(cx, expr.label.as_ref(), true, |cx, label| {
        let mut locals = Vec::new();
        let pattern = pattern::declare(cx, &expr.pat, knowledge, &mut locals)?;
        let Output { code, tree: body, .. } = block::translate(cx, &expr.body)?;
        let code = with_peeks(&cx.peeks(&locals), &code);
        let syn::ExprForLoop { label: name, for_token, pat, in_token, .. } = expr;
        let code = quote!(#name #for_token #pat #in_token #source #code);
        Ok(cx.output(for_token.span, code, Kind::For { label, pattern, items, body }))
    })
}

fn closure_expr(cx: &mut Body, closure: &ExprClosure) -> syn::Result<Output> {
    check_closure(closure)?;
    cx.probes.has_invariant = true;
    let (first_use, first_own) = (cx.named.len(), cx.bindings.len() as tree::LocalId);
    let outer = (take(&mut cx.targets), cx.result.take(), take(&mut cx.indices));
    let translated = cx.scoped(|cx| {
        let mut locals = Vec::new();
        let parameters = closure
            .inputs
            .iter()
            .map(|input| pattern::declare(cx, input, Knowledge::Nothing, &mut locals));
        let parameters = parameters.collect::<syn::Result<_>>()?;
        let body = cx.expr(&closure.body)?;
        Ok((parameters, cx.peeks(&locals), body))
    });
    cx.targets = outer.0;
    let (result, indices) = (replace(&mut cx.result, outer.1), replace(&mut cx.indices, outer.2));
    let (parameters, peeks, Output { mut code, tree: body, .. }) = translated?;
    if let Some(slot) = result {
        code = cx.probes.loose_probe(&slot, &code);
    }
    let ExprClosure { capture, inputs_begin, inputs, inputs_end, output, .. } = closure;
    let unreached = cx.probes.unreached();
    let code = quote_spanned!(ours(inputs_end.span)=> { #unreached #indices #peeks #code });
    let code = quote!(#capture #inputs_begin #inputs #inputs_end #output #code);
    let named = cx.named[first_use..].iter().copied().filter(|local| *local < first_own);
    let named = Vec::from_iter(BTreeSet::from_iter(named));
    let (moved, borrowed) = if capture.is_some() { (named, vec![]) } else { (vec![], named) };

    let at = cx.probes.position(inputs_begin.span);
    let inner = tree::Closure { at, parameters, borrowed, body };
    let kind = Kind::Closure { closure: inner.into(), moved };
    Ok(cx.output(inputs_begin.span, code, kind))
}

fn with_peeks(peeks: &TokenStream, code: &TokenStream) -> TokenStream {
    if peeks.is_empty() {
        code.clone()
    } else {
        quote_spanned!(ours(code.span())=> { #peeks #code })
    }
}
