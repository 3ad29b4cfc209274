//! Patterns. Their code stays as it is; only the tree is built.

use quote::ToTokens;
use syclone_syntax::{self as tree, LocalId, Pattern};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, PatIdent, Path, RangeLimits, Token};

use super::place::Use;
use super::scope::{Knowledge, is_capitalised};
use super::{Body, refuse};
use crate::derive::member_name;

fn last_name(path: &Path) -> String {
    path.segments.last().map(|segment| segment.ident.unraw().to_string()).unwrap_or_default()
}

/// Whether a name is written like a variant rather than like a constant.
fn is_camel_case(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// Where a pattern stands, which decides what a capitalised name in it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    /// It always matches, so every name is a variable.
    Irrefutable,
    Refutable,
}

impl Body {
    /// Brings the variables of an irrefutable pattern into scope, and appends them to `locals`.
    pub(super) fn declare(
        &mut self,
        pat: &Pat,
        knowledge: Knowledge,
        locals: &mut Vec<LocalId>,
    ) -> syn::Result<Pattern> {
        self.declare_as(Test::Irrefutable, pat, knowledge, locals)
    }

    pub(super) fn declare_as(
        &mut self,
        test: Test,
        pat: &Pat,
        knowledge: Knowledge,
        locals: &mut Vec<LocalId>,
    ) -> syn::Result<Pattern> {
        let mut declared = Declared { test, locals: Vec::new() };
        let pattern = self.pattern(pat, knowledge, &mut declared)?;
        declared.locals.iter().for_each(|local| self.bring_into_scope(*local));
        locals.extend(declared.locals);
        Ok(pattern)
    }

    fn pattern(
        &mut self,
        pat: &Pat,
        knowledge: Knowledge,
        declared: &mut Declared,
    ) -> syn::Result<Pattern> {
        Ok(match pat {
            Pat::Wild(_) => Pattern::Any,
            Pat::Paren(inner) => self.pattern(&inner.pat, knowledge, declared)?,
            Pat::Type(typed) => {
                let knowledge = match Knowledge::of_type(&typed.ty) {
                    Knowledge::Nothing if knowledge == Knowledge::Primitive => knowledge,
                    stated => stated,
                };
                self.pattern(&typed.pat, knowledge, declared)?
            }
            Pat::Ident(name) => self.name(name, knowledge, declared)?,
            Pat::Reference(reference) => Pattern::Deref {
                inner: Box::new(self.pattern(&reference.pat, Knowledge::Nothing, declared)?),
            },
            Pat::Or(either) => {
                let alternatives =
                    either.cases.iter().map(|case| self.pattern(case, knowledge, declared));
                Pattern::Either { alternatives: alternatives.collect::<syn::Result<_>>()? }
            }
            Pat::Tuple(tuple) => self.sequence(None, &tuple.elems, declared)?,
            Pat::Slice(array) => self.sequence(None, &array.elems, declared)?,
            Pat::TupleStruct(tuple) => {
                self.sequence(Some(last_name(&tuple.path)), &tuple.elems, declared)?
            }
            Pat::Struct(record) => {
                let field = |field: &syn::FieldPat| {
                    Ok((
                        member_name(&field.member),
                        self.pattern(&field.pat, Knowledge::Nothing, declared)?,
                    ))
                };
                let fields = record.fields.iter().map(field).collect::<syn::Result<_>>()?;
                Pattern::Fields { variant: last_name(&record.path), fields }
            }
            Pat::Path(path) => self.path(&last_name(&path.path), &Expr::Path(path.clone()))?,
            Pat::Lit(literal) => Pattern::Equal { value: self.bound(&Expr::Lit(literal.clone()))? },
            Pat::Range(range) => Pattern::Range {
                start: range.start.as_deref().map(|bound| self.bound(bound)).transpose()?,
                end: range.end.as_deref().map(|bound| self.bound(bound)).transpose()?,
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

    fn name(
        &mut self,
        pat: &PatIdent,
        knowledge: Knowledge,
        declared: &mut Declared,
    ) -> syn::Result<Pattern> {
        let ident = &pat.ident;
        let is_bare = pat.by_ref.is_none() && pat.mutability.is_none() && pat.subpat.is_none();
        if is_bare && declared.test == Test::Refutable {
            if is_capitalised(ident) {
                return self
                    .path(&ident.unraw().to_string(), &syn::parse2(ident.to_token_stream())?);
            }
            self.confirm_variable(ident);
        }
        if pat.by_ref.is_some() && pat.mutability.is_some() {
            return refuse(
                pat.span(),
                "`ref mut` is not supported in kernels: match on `&mut value` instead",
            );
        }
        let knowledge = if pat.by_ref.is_some() { Knowledge::Nothing } else { knowledge };
        // The alternatives of `A(x) | B(x)` bind one variable.
        let known = declared.locals.iter().copied().find(|local| self.is_named(*local, ident));
        let local = known.unwrap_or_else(|| {
            declared.locals.push(self.new_local(ident, pat.mutability.is_some(), knowledge));
            declared.locals[declared.locals.len() - 1]
        });
        let inner = pat
            .subpat
            .as_ref()
            .map(|(_, inner)| self.pattern(inner, knowledge, declared).map(Box::new));
        Ok(Pattern::Bind { local, inner: inner.transpose()? })
    }

    /// Has rustc refuse a constant in lower case, which would be a test and not a variable.
    fn confirm_variable(&mut self, ident: &Ident) {
        let private = &self.private;
        self.fact(quote::quote!({ let #ident @ _ = #private::Fact::Builtin(::core::option::Option::None); #ident }));
    }

    fn path(&mut self, name: &str, expr: &Expr) -> syn::Result<Pattern> {
        Ok(if is_camel_case(name) {
            Pattern::Fields { variant: name.to_owned(), fields: Vec::new() }
        } else {
            Pattern::Equal { value: self.bound(expr)? }
        })
    }

    /// A literal or a constant.
    fn bound(&mut self, expr: &Expr) -> syn::Result<tree::Expr> {
        match (self.sibling_literal(expr), expr) {
            (Some(literal), _) => Ok(literal.tree),
            (None, Expr::Lit(_)) => {
                refuse(expr.span(), "kernels have no strings or characters: match on numbers")
            }
            (None, _) => Ok(self.constant(expr, Use::Inspect).tree),
        }
    }

    fn sequence(
        &mut self,
        variant: Option<String>,
        parts: &Punctuated<Pat, Token![,]>,
        declared: &mut Declared,
    ) -> syn::Result<Pattern> {
        let (mut first, mut last, mut past_rest) = (Vec::new(), Vec::new(), false);
        for part in parts {
            if matches!(part, Pat::Rest(_)) {
                past_rest = true;
            } else {
                let part = self.pattern(part, Knowledge::Nothing, declared)?;
                if past_rest { last.push(part) } else { first.push(part) }
            }
        }
        Ok(Pattern::Sequence { variant, first, last })
    }
}

/// The variables of the pattern being read.
struct Declared {
    test: Test,
    locals: Vec<LocalId>,
}
