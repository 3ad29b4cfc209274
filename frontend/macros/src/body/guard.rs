//! The native code for a part of an element.
//!
//! The guard is narrowed to that part, so that `check` stores and reports no other bytes.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::Ident;
use syn::spanned::Spanned;

use super::{Body, Output, ours};

/// The call that yields an element's guard, and what has been applied to the element since.
pub(super) struct Guard {
    call: TokenStream,
    /// The fields and indices. They are evaluated more than once, so they have no effects.
    suffix: TokenStream,
    /// Whether `suffix` has an index that `call` does not check.
    has_unchecked_index: bool,
    span: Span,
}

impl Guard {
    pub(super) fn new(call: TokenStream) -> Self {
        Self { span: call.span(), call, suffix: TokenStream::new(), has_unchecked_index: false }
    }

    /// The code of the place, once `step` has been applied to it.
    pub(super) fn project(&mut self, step: &TokenStream) -> TokenStream {
        self.suffix.extend(step.clone());
        self.projected(&self.narrowed())
    }

    /// The guard for the part that `suffix` names.
    fn narrowed(&self) -> TokenStream {
        let Self { call, suffix, .. } = self;
        if suffix.is_empty() {
            return call.clone();
        }
        let span = ours(self.span);
        let element = Ident::new("__element", span);
        let part = self.projected(&quote!(#element));
        quote_spanned!(span=> #call.__part(|#element| &raw const #part))
    }

    fn projected(&self, pointer: &TokenStream) -> TokenStream {
        let (value, suffix) = (quote_spanned!(ours(self.span)=> *#pointer), &self.suffix);
        // The parentheses are the user's, so that an index after them panics at the user's line.
        quote_spanned!(self.span=> (#value) #suffix)
    }

    /// Runs `code` once, when the indices so far have been checked.
    fn then(&mut self, code: &TokenStream) {
        let call = if self.has_unchecked_index { self.narrowed() } else { self.call.clone() };
        self.call = quote_spanned!(ours(self.span)=> #call.__after(#code));
    }
}

/// What stands for an inner index in the guard's suffix.
pub(super) fn inner_index(cx: &mut Body, guard: &mut Guard, index: &Output) -> TokenStream {
    let mut code = index.code.clone();
    let is_repeatable = match *index.tree.kind {
        Kind::Local { local } => !cx.binding(local).local.mutable,
        Kind::Literal { .. } => true,
        _ => false,
    };
    if !is_repeatable {
        cx.index_count += 1;
        let span = ours(code.span());
        let kept = Ident::new(&format!("__index{}", cx.index_count), span);
        cx.indices.extend(quote_spanned!(span=> let mut #kept: ::core::primitive::usize;));
        guard.then(&quote_spanned!(span=> #kept = #code));
        code = quote!(#kept);
    }
    guard.has_unchecked_index = true;
    code
}
