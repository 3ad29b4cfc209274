//! The native code for a part of an element.
//!
//! The guard is narrowed to that part, so that `check` stores and reports no other bytes.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syn::Ident;
use syn::spanned::Spanned;

use super::{Body, Output, hidden, ours};

/// The call `base.method(index)` that yields an element's guard, and what has been applied to the element since.
#[derive(Clone)]
pub(super) struct Guard {
    base: TokenStream,
    /// A panic's location is that of this name.
    method: Ident,
    index: TokenStream,
    /// The inner indices that are kept in variables.
    kept: Vec<Kept>,
    /// The fields and indices. They are evaluated more than once, so they have no effects.
    suffix: TokenStream,
    has_inner_index: bool,
    span: Span,
}

#[derive(Clone)]
struct Kept {
    /// The suffix that comes before it, if that has an index to check.
    unchecked: Option<TokenStream>,
    assignment: TokenStream,
}

/// A guarded place in two stages, between which other code can run.
pub(super) struct Staged {
    pub declarations: TokenStream,
    /// An expression that runs the user's code and checks the indices. It leaves no guard.
    pub finding: TokenStream,
    /// The variable in which that leaves the slot of the place's type.
    pub slot: Ident,
    /// The place, with none of the user's code.
    pub place: TokenStream,
}

impl Guard {
    pub(super) fn new(base: TokenStream, method: Ident, index: TokenStream) -> Self {
        let (kept, suffix, has_inner_index) = Default::default();
        Self { span: base.span(), base, method, index, kept, suffix, has_inner_index }
    }

    /// The code of the place, once `step` has been applied to it.
    pub(super) fn project(&mut self, step: &TokenStream) -> TokenStream {
        self.suffix.extend(step.clone());
        self.place()
    }

    fn place(&self) -> TokenStream {
        let Self { base, method, index, .. } = self;
        let mut call = quote_spanned!(method.span()=> #base.#method(#index));
        for Kept { unchecked, assignment } in &self.kept {
            let checked = self.narrowed(call, unchecked.as_ref());
            call = quote_spanned!(ours(self.span)=> #checked.__after(#assignment));
        }
        let suffix = Some(&self.suffix).filter(|suffix| !suffix.is_empty());
        self.projected(&self.narrowed(call, suffix), &self.suffix)
    }

    /// The guard for the part that `suffix` names.
    fn narrowed(&self, guard: TokenStream, suffix: Option<&TokenStream>) -> TokenStream {
        let Some(projection) = suffix.map(|suffix| self.projection(suffix)) else { return guard };
        quote_spanned!(ours(self.span)=> #guard.__part(#projection))
    }

    /// A closure from an element to the address of a part.
    fn projection(&self, suffix: &TokenStream) -> TokenStream {
        let span = ours(self.span);
        let element = Ident::new("__element", span);
        let part = self.projected(&quote!(#element), suffix);
        quote_spanned!(span=> |#element| &raw const #part)
    }

    fn projected(&self, pointer: &TokenStream, suffix: &TokenStream) -> TokenStream {
        let value = quote_spanned!(ours(self.span)=> *#pointer);
        // The parentheses are the user's, so that an index after them panics at the user's line.
        quote_spanned!(self.span=> (#value) #suffix)
    }

    /// If the base starts with a value and not a variable, `temporary` has that value, and the base as it is reached
    /// from the variable [`Self::root`].
    pub(super) fn staged(&self, temporary: Option<[TokenStream; 2]>) -> Staged {
        let ([outer, slot], root, span) =
            (["outer", "place_slot"].map(hidden), Self::root(), ours(self.span));
        let (value, base) = temporary.map(|[value, base]| (value, base)).unzip();
        let (base, index) = (base.unwrap_or_else(|| self.base.clone()), &self.index);
        let locate = |suffix: &TokenStream| {
            let projection = self.projection(suffix);
            quote_spanned!(self.method.span()=> #base.__locate(#outer, #projection))
        };
        let inner = self.kept.iter().map(|Kept { unchecked, assignment }| {
            let check = locate(unchecked.as_ref().unwrap_or(&TokenStream::new()));
            quote_spanned!(span=> #check; #assignment;)
        });
        let (last, declaration) =
            (locate(&self.suffix), value.is_some().then(|| quote_spanned!(span=> let mut #root;)));
        let first = value.map(|value| quote_spanned!(span=> #root = #value,));
        Staged {
            declarations: quote_spanned!(span=> #declaration let #outer; let #slot;),
            finding: quote_spanned!(span=> (#first { #outer = #index; #(#inner)* #slot = #last; },)),
            slot,
            place: Self {
                base: base.clone(),
                index: quote!(#outer),
                kept: Vec::new(),
                ..self.clone()
            }
            .place(),
        }
    }

    pub(super) fn root() -> Ident {
        hidden("root")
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
        let unchecked = guard.has_inner_index.then(|| guard.suffix.clone());
        guard.kept.push(Kept { unchecked, assignment: quote_spanned!(span=> #kept = #code) });
        code = quote!(#kept);
    }
    guard.has_inner_index = true;
    code
}
