//! Expressions in general, and those that build values.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::{self as tree, ExprKind as Kind, LiteralType};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprBlock, ExprCast, ExprConst, ExprLit, ExprRange, ExprStruct, Lit, RangeLimits,
    Stmt, Type, UnOp,
};

use super::place::Use;
use super::{
    Body, Output, block, call, check_attributes, control, macros, operator, ours, place, refuse,
    relocated,
};
use crate::derive::member_name;

/// Strips parentheses, and the invisible ones that `macro_rules` adds.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare(&group.expr),
        Expr::Paren(paren) => bare(&paren.expr),
        _ => expr,
    }
}

/// Where an expression starts. Unlike `Spanned`, it does not walk the whole of it.
pub(super) fn start(expr: &Expr) -> Span {
    match expr {
        Expr::Assign(e) => start(&e.left),
        Expr::Binary(e) => start(&e.left),
        Expr::Call(e) => start(&e.func),
        Expr::Cast(e) => start(&e.expr),
        Expr::Field(e) => start(&e.base),
        Expr::Group(e) => start(&e.expr),
        Expr::Index(e) => start(&e.expr),
        Expr::MethodCall(e) => start(&e.receiver),
        Expr::Paren(e) => e.paren_token.span.join(),
        Expr::Try(e) => start(&e.expr),
        _ => expr.span(),
    }
}

/// A literal, perhaps negated, and its suffix.
pub(super) fn literal(expr: &Expr) -> Option<(tree::Literal, String)> {
    let (sign, lit) = match bare(expr) {
        Expr::Lit(lit) => ("", &lit.lit),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => match bare(&unary.expr) {
            Expr::Lit(lit) if !lit.to_token_stream().to_string().starts_with('-') => {
                ("-", &lit.lit)
            }
            _ => return None,
        },
        _ => return None,
    };
    let signed = |digits: &str| format!("{sign}{digits}");
    Some(match lit {
        Lit::Bool(lit) => (tree::Literal::Bool { value: lit.value }, String::new()),
        Lit::Byte(lit) => (tree::Literal::Int { digits: lit.value().to_string() }, "u8".into()),
        Lit::Char(lit) => {
            (tree::Literal::Int { digits: u32::from(lit.value()).to_string() }, "char".into())
        }
        Lit::Int(lit) => {
            (tree::Literal::Int { digits: signed(lit.base10_digits()) }, lit.suffix().into())
        }
        Lit::Float(lit) => {
            (tree::Literal::Float { digits: signed(lit.base10_digits()) }, lit.suffix().into())
        }
        _ => return None,
    })
}

/// Whether it is a literal, or an array or a tuple of those.
pub(super) fn is_table(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Array(array) => !array.elems.is_empty() && array.elems.iter().all(is_table),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_table),
        Expr::Repeat(repeat) => is_table(&repeat.expr),
        other => literal(other).is_some(),
    }
}

/// Whether a cast of the block is a hint for a literal in it.
fn ends_in_untyped_literal(block: &Block) -> bool {
    let Some(Stmt::Expr(tail, None)) = block.stmts.last() else { return false };
    let mut tail = bare(tail);
    while let Expr::Unary(unary) = tail {
        tail = bare(&unary.expr);
    }
    match tail {
        Expr::Block(ExprBlock { block, .. }) | Expr::Const(ExprConst { block, .. }) => {
            ends_in_untyped_literal(block)
        }
        Expr::Lit(ExprLit { lit: lit @ (Lit::Int(_) | Lit::Float(_)), .. }) => {
            lit.suffix().is_empty()
        }
        _ => false,
    }
}

impl Body {
    pub(super) fn expr(&mut self, expr: &Expr) -> syn::Result<Output> {
        let hint = self.cast_hint.take();
        self.is_outermost &= matches!(bare(expr), Expr::Block(_));
        if let Some((literal, suffix)) = literal(expr) {
            return Ok(self.literal(expr, literal, &suffix, hint));
        }
        match expr {
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {
                Ok(place::translate(self, expr, Use::Read)?.output)
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                Ok(place::translate(self, expr, Use::Read)?.output)
            }
            Expr::Group(syn::ExprGroup { expr: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. }) => {
                self.cast_hint = hint;
                let mut output = self.expr(inner)?;
                let code = &output.code;
                output.code = quote_spanned!(ours(start(expr))=> (#code));
                Ok(output)
            }
            Expr::Unary(unary) => {
                self.cast_hint = hint;
                operator::unary(self, unary)
            }
            Expr::Block(block) => {
                check_attributes(&block.attrs)?;
                self.cast_hint = hint;
                block::labelled_block(self, block)
            }
            Expr::Binary(binary) => operator::binary(self, binary),
            Expr::Assign(assign) => place::assign(self, assign),
            Expr::Reference(reference) => place::borrow(self, reference, Use::Read),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Call(call) => call::function(self, call),
            Expr::MethodCall(call) => super::method::translate(self, call),
            Expr::Macro(call) => macros::call(self, &call.mac, false),
            Expr::Struct(literal) => self.construct(literal),
            Expr::Range(range) => self.range(range),
            Expr::Const(block) if hint.is_some() && ends_in_untyped_literal(&block.block) => {
                refuse(
                    expr.span(),
                    "a cast would decide the type of this literal: give it a suffix, as in `1u32`",
                )
            }
            Expr::Const(_) => Ok(self.constant(expr, Use::Read)),
            Expr::Tuple(tuple) => {
                let (code, parts) = self.list(&tuple.elems)?;
                let span = tuple.paren_token.span.join();
                Ok(self.output(span, quote_spanned!(span=> (#(#code,)*)), Kind::Tuple { parts }))
            }
            // Only rustc knows the type of its elements.
            Expr::Array(array) if array.elems.is_empty() => Ok(self.constant(expr, Use::Read)),
            Expr::Array(array) => {
                let (code, elements) = self.list(&array.elems)?;
                let span = array.bracket_token.span.join();
                Ok(self.output(span, quote_spanned!(span=> [#(#code),*]), Kind::Array { elements }))
            }
            Expr::Repeat(repeat) => {
                let Output { code, tree: element, .. } = self.expr(&repeat.expr)?;
                let (span, count, slot) =
                    (repeat.bracket_token.span.join(), &repeat.len, self.probes.new_slot());
                let code = self.probes.probe(&slot, &quote_spanned!(span=> [#code; #count]));
                let len = self.fact(quote!(#slot.length()));
                let output = self.output(span, code, Kind::Repeat { element, len });
                Ok(Output { slot: Some(slot), ..output })
            }
            Expr::Lit(ExprLit { lit: Lit::ByteStr(_), .. }) => Ok(self.constant(expr, Use::Read)),
            Expr::Lit(_) => refuse(
                expr.span(),
                "kernels have no strings, except in messages: use bytes, such as `b\"text\"`",
            ),
            Expr::Unsafe(syn::ExprUnsafe { unsafe_token, block, attrs }) => {
                check_attributes(attrs)?;
                (self.cast_hint, self.is_outermost) = (hint, false);
                let outer = std::mem::replace(&mut self.is_unsafe, true);
                let mut output = block::translate(self, block)?;
                self.is_unsafe = outer;
                let code = &output.code;
                output.code = quote!(#unsafe_token #code);
                Ok(output)
            }
            Expr::RawAddr(_) => refuse(
                expr.span(),
                "raw pointers are not supported in kernels: index a slice or a memory instead",
            ),
            Expr::Async(_) | Expr::Await(_) => refuse(
                expr.span(),
                "kernels cannot be asynchronous: await the command's event on the host",
            ),
            _ => control::translate(self, expr),
        }
    }

    pub(super) fn list<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> syn::Result<(Vec<TokenStream>, Vec<tree::Expr>)> {
        exprs
            .into_iter()
            .map(|expr| self.expr(expr).map(|output| (output.code, output.tree)))
            .collect()
    }

    fn literal(
        &mut self,
        expr: &Expr,
        literal: tree::Literal,
        suffix: &str,
        hint: Option<tree::FactId>,
    ) -> Output {
        let (span, mut code, mut slot) = (start(expr), expr.to_token_stream(), None);
        let ty = if matches!(literal, tree::Literal::Bool { .. }) {
            LiteralType::Sibling
        } else if !suffix.is_empty() {
            let (private, ty) = (&self.probes.private, syn::Ident::new(suffix, span));
            LiteralType::Known {
                ty: self.fact(quote!(#private::Slot::<::core::primitive::#ty>::NEW.ty())),
            }
        } else if let Some(ty) = hint {
            // A probe would keep the cast's hint from the literal, and change its type.
            LiteralType::CastTo { ty }
        } else {
            let name = slot.insert(self.probes.new_slot());
            code = self.probes.probe(name, &code);
            LiteralType::Known { ty: self.fact(quote!(#name.ty())) }
        };
        Output { slot, ..self.output(span, code, Kind::Literal { literal, ty }) }.primitive(true)
    }

    /// A literal that takes its type from the other operand, which is known to be primitive.
    pub(super) fn sibling_literal(&mut self, expr: &Expr) -> Option<Output> {
        let kind = Kind::Literal { literal: literal(expr)?.0, ty: LiteralType::Sibling };
        Some(self.output(start(expr), expr.to_token_stream(), kind).primitive(true))
    }

    /// A path or a `const` block, whose value is the same on every run.
    pub(super) fn constant(&mut self, expr: &Expr, usage: Use) -> Output {
        let (span, slot) = (start(expr), self.probes.new_slot());
        // A probe would stop rustc from promoting a borrowed table. A table's type needs no context.
        let code = if usage == Use::Read {
            self.probes.probe(&slot, &expr.to_token_stream())
        } else {
            expr.to_token_stream()
        };
        let value =
            self.fact(quote_spanned!(ours(span)=> #slot.tie_target(&const { #expr }).__constant()));
        Output { slot: Some(slot), ..self.output(span, code, Kind::Constant { value }) }
    }

    fn cast(&mut self, cast: &ExprCast) -> syn::Result<Output> {
        // A cast to a reference only coerces, as a `let` with that type does.
        if let Type::Reference(target) = &*cast.ty {
            let (value, name) = (&cast.expr, super::hidden("coerced"));
            let Output { code, tree, .. } = self.expr(value)?;
            let (token, slot) = (cast.as_token, self.probes.new_slot());
            let code = self.probes.type_probe(&slot, &quote!(#code #token #target));
            let local = self.new_local(&name, false, super::scope::Knowledge::Nothing);
            self.bindings[local as usize].local.form = Some(self.probes.form(&slot));
            let tail = Some(self.output(start(value), quote!(), Kind::Local { local }).tree);
            let pattern = tree::Pattern::Bind { local, inner: None };
            let binding =
                tree::Statement::Let { at: tree.at, pattern, value: Some(tree), otherwise: None };
            return Ok(self.output(
                start(value),
                code,
                Kind::Block { label: None, statements: vec![binding], tail },
            ));
        }
        let (target, slot) = (&cast.ty, self.probes.new_slot());
        let is_inferred = matches!(**target, Type::Infer(_));
        let named = (!is_inferred).then(|| quote!(.named::<#target>()));
        let ty = self.fact(quote_spanned!(ours(target.span())=> #slot #named .ty()));
        self.cast_hint = (!is_inferred).then_some(ty);
        let Output { code, tree: operand, .. } = self.expr(&cast.expr)?;
        let token = cast.as_token;
        let code = self.probes.probe(&slot, &quote!(#code #token #target));
        let output = self.output(start(&cast.expr), code, Kind::Cast { operand, ty });
        Ok(Output { slot: Some(slot), ..output }.primitive(true))
    }

    fn construct(&mut self, literal: &ExprStruct) -> syn::Result<Output> {
        let (mut code, mut fields) = (Vec::new(), Vec::new());
        for field in &literal.fields {
            check_attributes(&field.attrs)?;
            let (member, output) = (&field.member, self.expr(&field.expr)?);
            let value = &output.code;
            code.push(quote_spanned!(ours(member.span())=> #member: #value));
            fields.push((member_name(member), output.tree));
        }
        let rest = literal.rest.as_deref().map(|rest| self.expr(rest)).transpose()?;
        let rest_code = rest.as_ref().map(|Output { code, .. }| quote!(..#code));
        let path = syn::ExprPath {
            attrs: Vec::new(),
            qself: literal.qself.clone(),
            path: literal.path.clone(),
        };
        let span = ours(literal.brace_token.span.join());
        let code = quote_spanned!(span=> #path { #(#code,)* #rest_code });
        Ok(self.constructed(
            &path,
            &quote!(#path { .. }),
            &code,
            fields,
            rest.map(|rest| rest.tree),
        ))
    }

    /// A struct or a variant. The fact tries `pattern` on each variant, so rustc resolves the path. That runs
    /// when the kernel is built, so it must not be on the user's line.
    pub(super) fn constructed(
        &mut self,
        path: &syn::ExprPath,
        pattern: &TokenStream,
        code: &TokenStream,
        fields: Vec<(String, tree::Expr)>,
        rest: Option<tree::Expr>,
    ) -> Output {
        let (span, slot) = (path.span(), self.probes.new_slot());
        let (receiver, last) = (relocated(&slot, span), path.path.segments.last());
        let name = match last.filter(|_| super::pattern::has_own_name(path)) {
            Some(last) => {
                let name = last.ident.unraw().to_string();
                quote!(Some(#name))
            }
            None => quote!(None),
        };
        let test = quote!(|value| ::core::matches!(value, #pattern));
        let ty = self.fact(
            quote_spanned!(ours(span)=> #receiver.__variant(::core::option::Option::#name, #test)),
        );
        let code = self.probes.loose_probe(&slot, code);
        Output { slot: Some(slot), ..self.output(span, code, Kind::Construct { ty, fields, rest }) }
    }

    fn range(&mut self, range: &ExprRange) -> syn::Result<Output> {
        let (first_code, mut first) = self.list(range.start.as_deref())?;
        let (end_code, end) = self.list(range.end.as_deref())?;
        let limits = range.limits;
        let (end, inclusive) = (end.into_iter().next(), matches!(limits, RangeLimits::Closed(_)));
        let kind = Kind::Range { start: first.pop(), end, inclusive };
        Ok(self.output(limits.span(), quote!(#(#first_code)* #limits #(#end_code)*), kind))
    }
}
