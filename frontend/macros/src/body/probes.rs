//! Ties types to slots, and collects the facts that read them back.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax as tree;
use syn::Ident;
use syn::spanned::Spanned;

use super::slots::Slots;
use super::{Role, ours, relocated};

pub(super) struct Probes {
    /// The path of syclone's private module.
    pub private: TokenStream,
    pub role: Role,
    pub slots: Slots,
    pub facts: Vec<TokenStream>,
    pub files: Vec<String>,
    /// Whether a closure, a `flatten` or a `&mut` has been seen, whose invariant type later ones may hold.
    pub has_invariant: bool,
}

/// `(head) tail`, with the very span of `code`. `tail` makes its last token with the span that it is given.
///
/// rustc reports a mistake once only if it reads the same in each copy of the code, spans included.
pub(super) fn in_place_of(
    code: &TokenStream,
    head: &impl ToTokens,
    tail: impl FnOnce(Span) -> TokenStream,
) -> TokenStream {
    let mut spans = code.clone().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    let tail = tail(spans.last().unwrap_or(first));
    quote_spanned!(first=> (#head) #tail)
}

impl Probes {
    pub(super) fn new(private: TokenStream, role: Role) -> Self {
        let (slots, facts, files, has_invariant) = Default::default();
        Self { private, role, slots, facts, files, has_invariant }
    }

    pub(super) fn new_slot(&mut self) -> Ident {
        self.slots.new_inner()
    }

    pub(super) fn probe(&self, slot: &Ident, code: &TokenStream) -> TokenStream {
        if self.role == Role::Native {
            return code.clone();
        }
        if self.role == Role::Shadow {
            return in_place_of(code, slot, |last| quote_spanned!(last=> .tie(#code)));
        }
        let mut slot = slot.clone();
        let span = ours(code.span());
        slot.set_span(span);
        quote_spanned!(span=> #slot.tie(#code))
    }

    /// Ties the variable `value` in dead code. If its type is wrong, that reads as the error of the probe on `code`.
    pub(super) fn echo(&self, slot: &Ident, code: &TokenStream, value: &Ident) -> TokenStream {
        let value = in_place_of(code, &quote!(#value,), |last| quote_spanned!(last=> .0));
        // rustc would explain where a bare variable got its type.
        let (slot, span) = (quote!({ #slot }), ours(code.span()));
        match self.role {
            Role::Shadow => in_place_of(code, &slot, |last| quote_spanned!(last=> .tie(#value))),
            _ => quote_spanned!(span=> (#slot).tie(#value)),
        }
    }

    /// A probe that ties the type and none of its lifetimes. A closure's type is invariant, so with
    /// a plain probe, what it borrows would have to outlive the slot.
    pub(super) fn loose_probe(&self, slot: &Ident, code: &TokenStream) -> TokenStream {
        if self.has_invariant { self.type_probe(slot, code) } else { self.probe(slot, code) }
    }

    /// A loose probe, whether or not a closure has been seen. Only in a kernel are probes' borrows checked.
    pub(super) fn type_probe(&self, slot: &Ident, code: &TokenStream) -> TokenStream {
        if self.role != Role::Kernel {
            return self.probe(slot, code);
        }
        let (private, span) = (&self.private, ours(code.span()));
        quote_spanned!(span=> (if true { #private::Slot::NEW } else { #private::never(); #slot }).tie(#code))
    }

    /// Starts each closure of a copy that never runs. rustc checks no borrows in code that is never reached, so
    /// probes cannot upset them. It has checked those of the native copy.
    pub(super) fn unreached(&self) -> Option<TokenStream> {
        let private = &self.private;
        matches!(self.role, Role::Shadow | Role::StandIn).then(|| quote!(#private::never();))
    }

    /// The slot of the type of `code`, which is checked but never runs.
    pub(super) fn slot_of(&self, code: &TokenStream, span: Span) -> TokenStream {
        let private = self.private_at(span);
        quote_spanned! {ours(span)=>
            (if true { #private::Slot::NEW } else { #private::never(); #code })
        }
    }

    /// A fact that gives the form of the slot's type.
    pub(super) fn form(&mut self, slot: &impl quote::ToTokens) -> tree::FactId {
        self.facts.push(quote!(#slot.form()));
        self.facts.len() as u32 - 1
    }

    /// The private module's path, placed so that errors through it point at `span`.
    pub(super) fn private_at(&self, span: Span) -> TokenStream {
        relocated(&self.private, span)
    }

    pub(super) fn position(&mut self, span: Span) -> tree::Position {
        let span = span.unwrap();
        let name = span.file();
        let file = self.files.iter().position(|known| *known == name).unwrap_or_else(|| {
            self.files.push(name);
            self.files.len() - 1
        });
        tree::Position { file: file as u32, line: span.line() as u32, column: span.column() as u32 }
    }
}
