//! Makes rustc refuse a method call that runs other code than its shadow describes.
//!
//! `x.name()` and the call of its shadow are resolved apart, and a plain method has no shadow to
//! compete with. No type tells which method a call reached, but a lint can. Each `#[device]` method
//! has a *mark*, a deprecation that never takes effect and that only a silent lint notices. Dead
//! code repeats the call and *expects* that lint. A method that cannot be marked, such as std's,
//! has the mark on its shadow.
//!
//! rustc drops lints in dependencies. There, `device::lookup` still finds the common case.

pub(crate) mod decoys;
pub(crate) mod expectation;
mod operators;
pub(crate) mod stand_ins;

use std::sync::LazyLock;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::{Attribute, Ident, parse_quote};

use crate::body::{hidden, ours};

/// Marks are kept from editors, which would strike the method out.
fn is_marking() -> bool {
    static IS_EDITOR: LazyLock<bool> = LazyLock::new(|| {
        let program = std::env::current_exe().unwrap_or_default();
        program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rust-analyzer"))
    });
    cfg!(silent_deprecation) && !*IS_EDITOR
}

/// The mark. It is kept from documentation.
pub(crate) fn mark() -> Option<Attribute> {
    let note = "this only marks device code";
    is_marking()
        .then(|| parse_quote!(#[cfg_attr(not(doc), deprecated(since = "TBD", note = #note))]))
}

/// Marks a method. An item takes one deprecation, so its author's stays only in documentation, and
/// is returned for the shadow, where it warns kernels.
pub(crate) fn mark_method(attributes: &mut Vec<Attribute>) -> Vec<Attribute> {
    let Some(mark) = mark() else { return Vec::new() };
    let deprecates = |attribute: &&mut Attribute| match &attribute.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            list.tokens.clone().into_iter().any(|token| token.to_string() == "deprecated")
        }
        meta => meta.path().is_ident("deprecated"),
    };
    let for_documentation = |attribute: &mut Attribute| {
        let meta = attribute.meta.to_token_stream();
        std::mem::replace(attribute, parse_quote!(#[cfg_attr(doc, #meta)]))
    };
    let authors = attributes.iter_mut().filter(deprecates).map(for_documentation).collect();
    attributes.push(mark);
    authors
}

/// A method call in dead code, on stand-ins.
pub(crate) struct DeadCall<'a> {
    pub receiver: &'a TokenStream,
    pub method: &'a Ident,
    pub turbofish: &'a Option<syn::AngleBracketedGenericArguments>,
    pub arguments: &'a [TokenStream],
    /// The spans of the real call's parentheses and of its first token.
    pub parentheses: Span,
    pub start: Span,
    /// Ties that variable to the type of the real call's result.
    pub tie: &'a dyn Fn(&Ident) -> TokenStream,
    /// Whether it stands where `unsafe` functions can be called.
    pub is_unsafe: bool,
}

impl DeadCall<'_> {
    /// The value of `owner.shadow`, which is the call of its shadow, once rustc has compared the two.
    pub(crate) fn verify(
        &self,
        [owner, shadow]: [&TokenStream; 2],
        private: &TokenStream,
    ) -> TokenStream {
        let Self { receiver, turbofish, arguments, .. } = self;
        let (span, described) = (ours(self.method.span()), hidden("described"));
        let mut method = self.method.clone();
        method.set_span(span);
        let decoy = decoys::confirm((receiver, &method, arguments.len()), &described, private);
        let foreign = stand_ins::confirm((receiver, &method), &described, private);
        // With the user's own tokens, rustc takes an error here for that of the real call.
        let (method, called) = (self.method, hidden("called"));
        let receiver = quote_spanned!(self.start=> (#receiver));
        let mut call =
            quote_spanned!(self.parentheses=> #receiver.#method #turbofish(#(#arguments),*));
        if self.is_unsafe {
            call = quote_spanned!(span=> unsafe { #call });
        }
        let tie = (self.tie)(&called);
        // rustc reports nothing about a part of a tuple in which it has found an error.
        let both = quote_spanned!(span=> {
            let #called = #call;
            #tie;
            (*(#called, &#owner).1).#shadow
        });
        let binding = expectation::bind(&described, &both, self.method, private);
        quote_spanned!(span=> #binding #decoy #foreign #described)
    }
}
