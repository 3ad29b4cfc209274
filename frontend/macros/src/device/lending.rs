//! Widens a native function's `impl Load` and `impl Store` parameters, so that the host can pass its own data.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Block, Expr, FnArg, Pat, Signature, Stmt, Type, TypeParamBound, parse_quote_spanned};

use crate::body::{hidden, ours};

fn is_memory(bound: &TypeParamBound) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return false };
    let names = Vec::from_iter(bound.path.segments.iter().map(|it| it.ident.to_string()));
    let is_generic = bound.path.segments.last().is_some_and(|last| !last.arguments.is_none());
    is_generic
        && ["Load", "Store"].contains(&&*names[names.len() - 1])
        && (names.len() == 1 || names[0] == "syclone")
}

/// Not for a trait's method, whose unmarked impls must keep its signature.
pub(super) fn accept_host_data(signature: &mut Signature, body: &mut Block, private: &TokenStream) {
    let (loans, span) = (hidden("loans"), ours(Span::call_site()));
    let mut statements = Vec::new();
    for input in signature.inputs.iter_mut().filter(|_| signature.constness.is_none()) {
        if let FnArg::Typed(input) = input
            && let (Pat::Ident(pattern), Type::ImplTrait(ty)) = (&mut *input.pat, &*input.ty)
            && ty.bounds.iter().all(is_memory)
        {
            let (bounds, name, mutability) =
                (&ty.bounds, &pattern.ident, pattern.mutability.take());
            // The loans are a local variable, so they end within the lifetimes of the parameters.
            statements.push(quote_spanned! {span=>
                let #mutability #name = unsafe { #private::Lend::__lend(#name, &#loans) };
            });
            *input.ty = parse_quote_spanned!(ty.span()=> impl #private::Lend<Memory: #bounds>);
        }
    }
    if !statements.is_empty() {
        let start = quote_spanned! {span=>
            let #loans = <#private::Loans as ::core::default::Default>::default();
            #(#statements)*
        };
        body.stmts.insert(0, Stmt::Expr(Expr::Verbatim(start), None));
    }
}
