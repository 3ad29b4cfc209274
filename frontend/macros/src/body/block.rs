//! Blocks, with their statements and items.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::{self as tree, ExprKind as Kind};
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, Item, Stmt};

use super::expr::start;
use super::scope::{Origin, defines};
use super::{Body, Output, Role, alias, check_attributes, control, macros, ours, pattern, refuse};

/// A statement's code, and the variables that it declares.
type Piece = (TokenStream, Vec<tree::LocalId>);

/// A statement's code, the variables that it declares, and its tree.
pub(super) type Declaration = (TokenStream, Vec<tree::LocalId>, tree::Statement);

/// Statements that declare their own slots.
struct Run {
    /// The first piece after them.
    end: usize,
    slots: Vec<Ident>,
    /// The variables that they declare, at any depth.
    locals: std::ops::Range<usize>,
}

pub(super) fn labelled_block(cx: &mut Body, expr: &syn::ExprBlock) -> syn::Result<Output> {
    let Some(name) = &expr.label else { return translate(cx, &expr.block) };
    control::targeted(cx, Some(name), false, |cx, label| {
        let mut output = statements(cx, &expr.block, Some(label))?;
        let code = &output.code;
        output.code = quote_spanned!(expr.block.brace_token.span.join()=> #name { #code });
        Ok(output)
    })
}

pub(super) fn translate(cx: &mut Body, block: &Block) -> syn::Result<Output> {
    let mut output = statements(cx, block, None)?;
    let code = &output.code;
    output.code = quote_spanned!(block.brace_token.span.join()=> { #code });
    Ok(output)
}

/// A block, without its braces.
pub(super) fn statements(
    cx: &mut Body,
    block: &Block,
    label: Option<tree::TargetId>,
) -> syn::Result<Output> {
    let hint = cx.cast_hint.take();
    cx.scoped(|cx| {
        let mut code = items(cx, block)?;
        let (mut pieces, mut statements, mut tail) = (Vec::new(), Vec::new(), None);
        let mut primitive = false;
        let (mark, mut runs, mut first_local) =
            (cx.probes.slots.mark(), Vec::new(), cx.bindings.len());
        for (at, statement) in block.stmts.iter().enumerate() {
            if let Some(slots) = cx.probes.slots.take_run(mark) {
                let locals = first_local..cx.bindings.len();
                first_local = locals.end;
                runs.push(Run { end: pieces.len(), slots, locals });
            }
            let (output, semicolon) = match statement {
                Stmt::Item(Item::Macro(definition)) => {
                    macros::check_definition(cx, definition)?;
                    continue;
                }
                Stmt::Item(_) => continue,
                Stmt::Expr(Expr::Verbatim(nothing), Some(_)) if nothing.is_empty() => continue,
                Stmt::Local(local) => {
                    for (code, locals, tree) in alias::declarations(cx, local)? {
                        pieces.push((code, locals));
                        statements.push(tree);
                    }
                    continue;
                }
                Stmt::Expr(expr, semicolon) => {
                    check_attributes(attributes(expr))?;
                    cx.cast_hint =
                        hint.filter(|_| semicolon.is_none() && at + 1 == block.stmts.len());
                    let (mut output, attributes) = (cx.expr(expr)?, attributes(expr));
                    let code = &output.code;
                    if !attributes.is_empty() {
                        output.code = quote_spanned!(ours(start(expr))=> #(#attributes)* { #code });
                    }
                    (output, *semicolon)
                }
                Stmt::Macro(call) => {
                    check_attributes(&call.attrs)?;
                    (macros::call(cx, &call.mac, true)?, call.semi_token)
                }
            };
            let piece = &output.code;
            if semicolon.is_none() && at + 1 == block.stmts.len() {
                pieces.push((piece.clone(), Vec::new()));
                (tail, primitive) = (Some(output.tree), output.primitive);
            } else {
                let end = semicolon.map_or_else(|| statement.span(), |token| token.span);
                pieces.push((quote_spanned!(ours(end)=> #piece;), Vec::new()));
                statements.push(tree::Statement::Expr { expr: output.tree });
            }
        }
        code.extend(assemble(cx, &pieces, runs));
        let kind = Kind::Block { label, statements, tail };
        Ok(cx.output(block.brace_token.span.open(), code, kind).primitive(primitive))
    })
}

/// Statements with their variables' probes.
fn assemble(cx: &mut Body, pieces: &[Piece], runs: Vec<Run>) -> TokenStream {
    let (mut heads, mut start) = (vec![TokenStream::new(); pieces.len()], 0);
    let has_probes = cx.probes.role != Role::Native;
    for Run { end, slots, locals } in runs.into_iter().filter(|_| has_probes) {
        let locals = cx.bindings[locals].iter().filter(|own| own.origin != Origin::Captured);
        let variables: Vec<_> = locals.filter_map(|local| local.slot.clone()).collect();
        heads[start] = cx.probes.slots.group(slots, &variables, &cx.probes.private);
        start = end;
    }
    let parts = heads.into_iter().zip(pieces);
    parts.flat_map(|(head, (code, locals))| [head, code.clone(), cx.peeks(locals)]).collect()
}

/// Brings a block's items into scope, and returns those that stay in it.
fn items(cx: &mut Body, block: &Block) -> syn::Result<TokenStream> {
    let is_outermost = std::mem::take(&mut cx.is_outermost);
    let (mut items, mut code) = (Vec::new(), TokenStream::new());
    for statement in &block.stmts {
        let Stmt::Item(item) = statement else { continue };
        // Outside the block, it would not hide the parameter.
        if is_outermost && cx.bindings.iter().any(|outer| defines(item, &outer.ident)) {
            return refuse(item.span(), "this item hides a parameter: rename one");
        }
        code.extend(match item {
            Item::Const(_) | Item::Use(_) | Item::Type(_) => item.to_token_stream(),
            Item::Macro(definition) if definition.ident.is_some() => {
                quote!(#[allow(unused_macros)] #item)
            }
            // Each fact repeats the items of inner blocks, which would make these other items.
            _ if !is_outermost => {
                return refuse(item.span(), "move this item to the outermost block, or out of it");
            }
            Item::Fn(function) if !crate::device::is_marked(&function.attrs) => {
                crate::device::expand(item.clone(), &cx.probes.private)?
            }
            Item::Fn(_)
            | Item::Static(_)
            | Item::Struct(_)
            | Item::Enum(_)
            | Item::Impl(_)
            | Item::Trait(_) => item.to_token_stream(),
            _ => return refuse(item.span(), "move this item out of the device code"),
        });
        items.push(item.clone());
    }
    let scope = cx.scopes.last_mut().expect("a block has a scope");
    (scope.items, scope.is_hoisted) = (items, is_outermost && cx.probes.role != Role::Native);
    if scope.is_hoisted {
        cx.hoisted = std::mem::take(&mut code);
    }
    Ok(code)
}

pub(super) fn declaration(cx: &mut Body, local: &syn::Local) -> syn::Result<Declaration> {
    let syn::Local { attrs, let_token, pat, semi_token, init, .. } = local;
    check_attributes(attrs)?;
    let (at, mut locals) = (cx.probes.position(let_token.span), Vec::new());
    let Some(init) = init else {
        let pattern = pattern::declare_deferred(cx, pat, &mut locals)?;
        for local in &locals {
            cx.bindings[*local as usize].origin = Origin::Deferred;
        }
        let statement = tree::Statement::Let { at, pattern, value: None, otherwise: None };
        return Ok((local.to_token_stream(), locals, statement));
    };
    let mut value = cx.expr(&init.expr)?;
    let (pattern, otherwise, rest) = match &init.diverge {
        Some((token, expr)) => {
            let Output { code, tree, .. } = cx.expr(expr)?;
            (
                pattern::declare_test(cx, pat, &mut value, &mut locals)?,
                Some(tree),
                quote!(#token #code),
            )
        }
        None => (pattern::declare_with(cx, pat, &mut value, &mut locals)?, None, quote!()),
    };
    let Output { code, tree: value, .. } = value;
    let statement = tree::Statement::Let { at, pattern, value: Some(value), otherwise };
    Ok((quote!(#(#attrs)* #let_token #pat = #code #rest #semi_token), locals, statement))
}

/// The attributes of the kinds of expression that can start a statement.
fn attributes(expr: &Expr) -> &[syn::Attribute] {
    match expr {
        Expr::Assign(e) => {
            if e.attrs.is_empty() {
                attributes(&e.left)
            } else {
                &e.attrs
            }
        }
        Expr::Binary(e) => {
            if e.attrs.is_empty() {
                attributes(&e.left)
            } else {
                &e.attrs
            }
        }
        Expr::Block(syn::ExprBlock { attrs, .. })
        | Expr::Break(syn::ExprBreak { attrs, .. })
        | Expr::Call(syn::ExprCall { attrs, .. })
        | Expr::Continue(syn::ExprContinue { attrs, .. })
        | Expr::Field(syn::ExprField { attrs, .. })
        | Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::If(syn::ExprIf { attrs, .. })
        | Expr::Index(syn::ExprIndex { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. })
        | Expr::Macro(syn::ExprMacro { attrs, .. })
        | Expr::Match(syn::ExprMatch { attrs, .. })
        | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
        | Expr::Paren(syn::ExprParen { attrs, .. })
        | Expr::Path(syn::ExprPath { attrs, .. })
        | Expr::Return(syn::ExprReturn { attrs, .. })
        | Expr::Try(syn::ExprTry { attrs, .. })
        | Expr::Unary(syn::ExprUnary { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. }) => attrs,
        _ => &[],
    }
}
