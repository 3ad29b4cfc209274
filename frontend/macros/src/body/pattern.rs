//! Patterns. Their code stays as it is; only the tree is built.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syclone_syntax::{self as tree, ExprKind as Kind, LocalId, Pattern, Variant};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Pat, PatIdent, Path, QSelf, RangeLimits, Token};

use super::place::Use;
use super::scope::{Knowledge, is_associated, is_capitalised};
use super::{Body, Output, hidden, ours, refuse};
use crate::derive::member_name;

fn last_name(path: &Path) -> String {
    path.segments.last().map(|segment| segment.ident.unraw().to_string()).unwrap_or_default()
}

fn expr_path(qself: Option<&QSelf>, path: &Path) -> ExprPath {
    ExprPath { attrs: Vec::new(), qself: qself.cloned(), path: path.clone() }
}

/// Whether a name is written like a variant rather than like a constant.
fn is_camel_case(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Whether a path ends in the name that its variant was declared with, if it is a variant's.
pub(super) fn has_own_name(path: &ExprPath) -> bool {
    let is_named =
        |name: &&str| path.path.segments.len() == 1 && path.path.segments[0].ident == name;
    is_associated(path) || ["Some", "None", "Ok", "Err", "Self"].iter().any(is_named)
}

/// What is known of the pattern being read.
struct Declared<'a> {
    /// Whether this part can fail. If not, every name in it is a variable.
    is_refutable: bool,
    /// Whether its variables are assigned later.
    is_deferred: bool,
    /// Whether it has a `ref mut`.
    borrows_mutably: bool,
    locals: Vec<LocalId>,
    /// The value that the whole pattern takes apart.
    value: Option<&'a mut Output>,
    /// From the outside in, how to write each enclosing pattern around this part alone.
    context: Vec<Box<dyn Fn(TokenStream) -> TokenStream>>,
}

impl<'a> Declared<'a> {
    fn new(is_refutable: bool, value: Option<&'a mut Output>) -> Self {
        let (is_deferred, borrows_mutably, locals, context) = Default::default();
        Self { is_refutable, is_deferred, borrows_mutably, locals, value, context }
    }
}

/// Brings the variables of an irrefutable pattern into scope, and appends them to `locals`.
pub(super) fn declare(
    cx: &mut Body,
    pat: &Pat,
    knowledge: Knowledge,
    locals: &mut Vec<LocalId>,
) -> syn::Result<Pattern> {
    declare_as(cx, Declared::new(false, None), pat, knowledge, locals)
}

/// As [`declare`], for a `let` with no value.
pub(super) fn declare_deferred(
    cx: &mut Body,
    pat: &Pat,
    locals: &mut Vec<LocalId>,
) -> syn::Result<Pattern> {
    let declared = Declared { is_deferred: true, ..Declared::new(false, None) };
    declare_as(cx, declared, pat, Knowledge::Nothing, locals)
}

/// As [`declare`], for a `let` of `value`, which may gain a probe.
pub(super) fn declare_with(
    cx: &mut Body,
    pat: &Pat,
    value: &mut Output,
    locals: &mut Vec<LocalId>,
) -> syn::Result<Pattern> {
    let knowledge = match *value.tree.kind {
        _ if value.primitive => Knowledge::Primitive,
        Kind::Borrow { mutable: true, .. } => Knowledge::MutableReference,
        Kind::Closure { .. } => Knowledge::Closure,
        Kind::Array { .. } | Kind::Repeat { .. } => Knowledge::Array,
        _ => Knowledge::Nothing,
    };
    declare_as(cx, Declared::new(false, Some(value)), pat, knowledge, locals)
}

/// As [`declare_with`], for a pattern that can fail.
pub(super) fn declare_test(
    cx: &mut Body,
    pat: &Pat,
    value: &mut Output,
    locals: &mut Vec<LocalId>,
) -> syn::Result<Pattern> {
    declare_as(cx, Declared::new(true, Some(value)), pat, Knowledge::Nothing, locals)
}

fn declare_as(
    cx: &mut Body,
    mut declared: Declared<'_>,
    pat: &Pat,
    knowledge: Knowledge,
    locals: &mut Vec<LocalId>,
) -> syn::Result<Pattern> {
    let pattern = translate(cx, pat, knowledge, &mut declared)?;
    for &local in &declared.locals {
        cx.bring_into_scope(local);
        if !declared.is_deferred {
            cx.give_form(local);
        }
    }
    // Lowering then takes parts of the place itself, and each variable's form says which to copy.
    if let (true, Some(value)) = (declared.borrows_mutably, declared.value) {
        let operand = value.tree.clone();
        *value.tree.kind = Kind::Borrow { operand, mutable: true, form: None };
    }
    locals.extend(declared.locals);
    Ok(pattern)
}

fn translate(
    cx: &mut Body,
    pat: &Pat,
    knowledge: Knowledge,
    declared: &mut Declared<'_>,
) -> syn::Result<Pattern> {
    Ok(match pat {
        Pat::Wild(_) => Pattern::Any,
        Pat::Paren(inner) => translate(cx, &inner.pat, knowledge, declared)?,
        Pat::Type(typed) => {
            let knowledge = match Knowledge::of_type(&typed.ty) {
                Knowledge::Nothing if knowledge == Knowledge::Primitive => knowledge,
                stated => stated,
            };
            translate(cx, &typed.pat, knowledge, declared)?
        }
        Pat::Ident(name) => name_pattern(cx, name, knowledge, declared)?,
        // A part is found behind references anyway.
        Pat::Reference(reference) => Pattern::Deref {
            inner: Box::new(translate(cx, &reference.pat, Knowledge::Nothing, declared)?),
        },
        Pat::Or(either) => {
            let outer = std::mem::replace(&mut declared.is_refutable, true);
            let cases = either.cases.iter().map(|case| translate(cx, case, knowledge, declared));
            let alternatives = cases.collect::<syn::Result<_>>()?;
            declared.is_refutable = outer;
            Pattern::Either { alternatives }
        }
        Pat::Tuple(tuple) => sequence(cx, None, &tuple.elems, declared, |parts| quote!((#parts)))?,
        Pat::Slice(array) => sequence(cx, None, &array.elems, declared, |parts| quote!([#parts]))?,
        Pat::TupleStruct(tuple) => {
            let path = expr_path(tuple.qself.as_ref(), &tuple.path);
            let variant = Some(variant(cx, &path, quote!((..)), declared)?);
            sequence(cx, variant, &tuple.elems, declared, move |parts| quote!(#path(#parts)))?
        }
        Pat::Struct(record) => {
            let path = expr_path(record.qself.as_ref(), &record.path);
            let variant = variant(cx, &path, quote!({ .. }), declared)?;
            let field = |field: &syn::FieldPat| {
                let (path, member) = (path.clone(), field.member.clone());
                let around = move |part| quote!(#path { #member: #part, .. });
                Ok((member_name(&field.member), subpattern(cx, &field.pat, declared, around)?))
            };
            let fields = record.fields.iter().map(field).collect::<syn::Result<_>>()?;
            Pattern::Fields { variant, fields }
        }
        Pat::Path(path) => path_pattern(cx, path, declared)?,
        Pat::Lit(literal) => {
            Pattern::Equal { value: range_bound(cx, &Expr::Lit(literal.clone()))? }
        }
        Pat::Range(range) => Pattern::Range {
            start: range.start.as_deref().map(|bound| range_bound(cx, bound)).transpose()?,
            end: range.end.as_deref().map(|bound| range_bound(cx, bound)).transpose()?,
            inclusive: matches!(range.limits, RangeLimits::Closed(_)),
        },
        _ => {
            return refuse(
                pat.span(),
                "this kind of pattern is not supported in kernels: bind the parts by name",
            );
        }
    })
}

fn subpattern(
    cx: &mut Body,
    pat: &Pat,
    declared: &mut Declared<'_>,
    around: impl Fn(TokenStream) -> TokenStream + 'static,
) -> syn::Result<Pattern> {
    declared.context.push(Box::new(around));
    let pattern = translate(cx, pat, Knowledge::Nothing, declared);
    declared.context.pop();
    pattern
}

/// The slot of the type that `path`, the current part, is tried on. `method` finds it behind references.
fn tested_type(
    cx: &mut Body,
    path: &ExprPath,
    method: &str,
    declared: &mut Declared<'_>,
) -> syn::Result<TokenStream> {
    let Some(value) = &mut declared.value else {
        return refuse(path.span(), "here, write a variant with its enum, as `Enum::Variant`");
    };
    let (slot, part, private) = (cx.tie_loosely(value), hidden("part"), &cx.probes.private);
    let pattern = declared.context.iter().rfold(quote!(#part), |part, around| around(part));
    let method = syn::Ident::new(method, ours(path.span()));
    let found = quote_spanned! {ours(path.span())=>
        match #slot.conjure() { #pattern => #part.#method(), _ => #private::never() }
    };
    Ok(cx.probes.slot_of(&found, path.span()))
}

/// `fields` is a pattern for any fields of the variant.
fn variant(
    cx: &mut Body,
    path: &ExprPath,
    fields: TokenStream,
    declared: &mut Declared<'_>,
) -> syn::Result<Variant> {
    if !declared.is_refutable || has_own_name(path) {
        return Ok(Variant::Named { name: last_name(&path.path) });
    }
    let ty = tested_type(cx, path, "__outlined", declared)?;
    let variant = cx.fact(quote!(#ty.__variant(::core::option::Option::None, |value| ::core::matches!(value, #path #fields))));
    Ok(Variant::Resolved { variant })
}

fn name_pattern(
    cx: &mut Body,
    pat: &PatIdent,
    knowledge: Knowledge,
    declared: &mut Declared<'_>,
) -> syn::Result<Pattern> {
    let ident = &pat.ident;
    let is_bare = pat.by_ref.is_none() && pat.mutability.is_none() && pat.subpat.is_none();
    if is_bare && declared.is_refutable {
        if is_capitalised(ident) {
            return path_pattern(cx, &expr_path(None, &ident.clone().into()), declared);
        }
        confirm_variable(cx, ident);
    }
    let borrows_mutably = pat.by_ref.is_some() && pat.mutability.is_some();
    declared.borrows_mutably |= borrows_mutably;
    cx.probes.has_invariant |= borrows_mutably;
    let knowledge = match pat.by_ref {
        None => knowledge,
        Some(_) if borrows_mutably => Knowledge::MutableReference,
        Some(_) => Knowledge::Nothing,
    };
    let is_mutable = pat.mutability.is_some() && !borrows_mutably;
    // The alternatives of `A(x) | B(x)` bind one variable.
    let known = declared.locals.iter().copied().find(|local| cx.is_named(*local, ident));
    let local = known.unwrap_or_else(|| {
        declared.locals.push(cx.new_local(ident, is_mutable, knowledge));
        declared.locals[declared.locals.len() - 1]
    });
    let inner = pat
        .subpat
        .as_ref()
        .map(|(_, inner)| translate(cx, inner, knowledge, declared).map(Box::new));
    Ok(Pattern::Bind { local, inner: inner.transpose()? })
}

/// Has rustc refuse a constant in lower case, which would be a test and not a variable.
fn confirm_variable(cx: &mut Body, ident: &Ident) {
    let private = &cx.probes.private;
    cx.fact(quote!({
        let #ident @ _ = #private::Fact::Builtin(::core::option::Option::None);
        #ident
    }));
}

/// A variant without fields, or a constant.
fn path_pattern(
    cx: &mut Body,
    path: &ExprPath,
    declared: &mut Declared<'_>,
) -> syn::Result<Pattern> {
    let name = last_name(&path.path);
    if !is_camel_case(&name) {
        return Ok(Pattern::Equal { value: range_bound(cx, &Expr::Path(path.clone()))? });
    }
    if has_own_name(path) && name != "Body" {
        return Ok(Pattern::Unit { name });
    }
    let ty = tested_type(cx, path, "__slot", declared)?;
    let value = cx.fact(quote!(#ty.tie_target(&const { #path }).__constant()));
    Ok(Pattern::Equal { value: cx.output(path.span(), quote!(), Kind::Constant { value }).tree })
}

/// A literal or a constant.
fn range_bound(cx: &mut Body, expr: &Expr) -> syn::Result<tree::Expr> {
    match (cx.sibling_literal(expr), expr) {
        (Some(literal), _) => Ok(literal.tree),
        (None, Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_) | syn::Lit::CStr(_), .. })) => {
            refuse(expr.span(), "kernels have no strings: match on bytes or numbers")
        }
        (None, _) => Ok(cx.constant(expr, Use::Inspect).tree),
    }
}

/// `enclose` writes the brackets around its parts.
fn sequence(
    cx: &mut Body,
    variant: Option<Variant>,
    parts: &Punctuated<Pat, Token![,]>,
    declared: &mut Declared<'_>,
    enclose: impl Fn(TokenStream) -> TokenStream + Clone + 'static,
) -> syn::Result<Pattern> {
    let (mut first, mut last) = (Vec::new(), Vec::new());
    let is_rest = |part: &Pat| matches!(part, Pat::Rest(_)) || named_rest(part).is_some();
    let (rest, count) = (parts.iter().position(is_rest), parts.len());
    for (at, part) in parts.iter().enumerate().filter(|(at, _)| Some(*at) != rest) {
        let enclose = enclose.clone();
        let around = move |part: TokenStream| {
            let pick = |other| match other {
                _ if other == at => quote!(#part,),
                _ if Some(other) == rest => quote!(..,),
                _ => quote!(_,),
            };
            enclose((0..count).map(pick).collect())
        };
        let part = subpattern(cx, part, declared, around)?;
        if rest.is_some_and(|rest| rest < at) { last.push(part) } else { first.push(part) }
    }
    let named = parts.iter().find_map(named_rest);

    let named =
        named.map(|name| name_pattern(cx, &name, Knowledge::Nothing, declared)).transpose()?;
    Ok(Pattern::Sequence { variant, first, rest: named.map(Box::new), last: rest.map(|_| last) })
}

/// The name in `name @ ..`.
fn named_rest(part: &Pat) -> Option<syn::PatIdent> {
    let Pat::Ident(name) = part else { return None };
    let is_rest = matches!(*name.subpat.as_ref()?.1, Pat::Rest(_));
    is_rest.then(|| syn::PatIdent { subpat: None, ..name.clone() })
}
