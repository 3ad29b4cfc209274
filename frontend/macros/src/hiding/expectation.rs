//! Demands that a piece of dead code calls a marked method.
//!
//! rustc reports an unfulfilled expectation only on a token that the crate itself wrote, or one of
//! its own macros. When the method's name comes from a macro, which may be another crate's, the
//! user's crate loads `relay.rs`, and that calls us back with such a token.

use std::path::Path;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Ident;
use syn::ext::IdentExt;
use syn::parse::ParseStream;

use super::is_marking;
use crate::body::{hidden, ours};

const RELAY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/hiding/relay.rs");

/// A statement that binds `name` to the value of `block`, and fails unless that reaches a mark.
pub(super) fn bind(
    name: &Ident,
    block: &TokenStream,
    method: &Ident,
    private: &TokenStream,
) -> TokenStream {
    let span = ours(method.span());
    // A span shows its context only in this way. If that changes, every call takes the relay.
    let is_from_macro = !format!("{:?}", method.span()).starts_with("#0 ");
    // A sandboxed build may lack our sources by now.
    if is_marking() && is_from_macro && Path::new(RELAY).exists() {
        return quote_spanned!(span=> let #name = {
            #[allow(warnings, clippy::all, clippy::pedantic)]
            #[path = #RELAY]
            mod __relay;
            __relay::relay!([#private::expect_mark] #method #block)
        };);
    }
    let levels = is_marking().then(|| levels(method, method.span()));
    quote_spanned!(span=> #levels let #name = #block;)
}

/// What the relay's call expands to.
pub(crate) fn relayed(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let (local, method) = (input.parse::<Ident>()?, Ident::parse_any(input)?);
    let block: TokenStream = input.parse()?;
    let (levels, value) =
        (levels(&method, local.span().located_at(method.span())), hidden("value"));
    Ok(quote_spanned!(ours(method.span())=> { #levels let #value = #block; #value }))
}

fn levels(method: &Ident, reported_at: Span) -> TokenStream {
    let reason = format!(
        "a plain method named `{method}` hides the `#[device]` one: rename it, or mark it `#[device]`"
    );
    let lint = Ident::new("deprecated_in_future", reported_at);
    let levels = quote_spanned! {Span::mixed_site()=>
        #[deny(unfulfilled_lint_expectations)]
        #[expect(#lint, reason = #reason)]
    };
    quote!(#levels)
}
