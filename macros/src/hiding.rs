//! Makes rustc refuse a method call that runs other code than its shadow describes.
//!
//! `x.name()` and the call of its shadow are resolved apart, and a plain method has no shadow to
//! compete with. No type tells which method a call reached, but a lint can. Each `#[device]` method
//! has a *mark*, a deprecation that never takes effect and that only a silent lint notices. Dead
//! code repeats the call and *expects* that lint. A method that cannot be marked, such as std's,
//! has the mark on its shadow.
//!
//! rustc drops lints in dependencies and in other crates' macros. There, `device::lookup` still
//! finds the common case.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syclone_syntax::builtins;
use syn::{Attribute, Ident, parse_quote};

use crate::body::{hidden, ours, relocated};

/// The mark. It is kept from documentation, and from editors, which would strike the method out.
pub(crate) fn mark() -> Option<Attribute> {
    let is_editor = std::env::current_exe().is_ok_and(|program| {
        program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rust-analyzer"))
    });
    let note = "this only marks device code";
    (cfg!(silent_deprecation) && !is_editor)
        .then(|| parse_quote!(#[cfg_attr(not(doc), deprecated(since = "TBD", note = #note))]))
}

/// Marks a method, unless its author has deprecated it or the item `around` it. Then this returns
/// the mark for its shadow.
pub(crate) fn mark_method(own: &mut Vec<Attribute>, around: &[Attribute]) -> Option<Attribute> {
    let deprecates = |attribute: &Attribute| match &attribute.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            list.tokens.clone().into_iter().any(|token| token.to_string() == "deprecated")
        }
        meta => meta.path().is_ident("deprecated"),
    };
    if own.iter().chain(around).any(deprecates) {
        return mark();
    }
    own.extend(mark());
    None
}

/// A method call in dead code, on stand-ins.
pub(crate) struct DeadCall<'a> {
    pub receiver: &'a TokenStream,
    pub method: &'a Ident,
    pub turbofish: &'a Option<syn::AngleBracketedGenericArguments>,
    pub arguments: &'a [TokenStream],
    /// The slot of its result.
    pub result: &'a Ident,
}

impl DeadCall<'_> {
    /// The value of `shadow`, which is the call of its shadow, once rustc has compared the two.
    pub(crate) fn verify(&self, shadow: &TokenStream, private: &TokenStream) -> TokenStream {
        let Self { receiver, turbofish, arguments, result, .. } = self;
        let (span, described) = (ours(self.method.span()), hidden("described"));
        let mut method = self.method.clone();
        method.set_span(span);
        let arguments: Vec<_> = arguments.iter().map(|code| relocated(code, span)).collect();
        let is_late = builtins::found_late()
            .any(|builtin| method == builtin.name && arguments.len() == builtin.arguments);
        let decoy = is_late.then(|| {
            quote_spanned!(span=> {
                use #private::decoys::{Cleared as _, Decoys as _};
                #private::decoys::confirm(#private::decoys::Suspect::of(&#described, &#receiver)
                    .__receiver()
                    .#method(#(#arguments),*));
            })
        });
        let expectation = expectation(self.method);
        quote_spanned! {span=>
            #expectation
            let #described = {
                #result.tie(#receiver.#method #turbofish(#(#arguments),*));
                #shadow
            };
            #decoy
            #described
        }
    }
}

fn expectation(method: &Ident) -> Option<TokenStream> {
    let reason = format!(
        "a plain method named `{method}` hides the `#[device]` one: rename it, or mark it `#[device]`"
    );
    // rustc reports this lint only on the user's own tokens.
    let lint = Ident::new("deprecated_in_future", method.span());
    let levels = quote_spanned! {Span::mixed_site()=>
        #[deny(unfulfilled_lint_expectations)]
        #[expect(#lint, reason = #reason)]
    };
    cfg!(silent_deprecation).then(|| quote!(#levels))
}
