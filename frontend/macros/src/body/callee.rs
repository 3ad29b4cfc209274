//! Functions that are named by a path. Each gives a fact that names its shadow in dead code.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syclone_syntax::builtins::{self, FUNCTIONS, Operator};
use syn::ext::IdentExt;
use syn::{ExprPath, Ident, PathArguments};

use super::scope::is_associated;
use super::{Body, Output, hidden, names_primitive, ours};
use crate::shadow_name;

/// How dead code names a function's shadow.
pub(super) enum Shadow {
    /// It takes the function's arguments.
    Associated(TokenStream),
    /// It takes a tuple of them.
    Tupled {
        path: TokenStream,
        /// The start of a block, in which `path` has its meaning.
        imports: Option<(TokenStream, TokenStream)>,
    },
}

impl Shadow {
    pub(super) fn of(cx: &mut Body, path: &ExprPath) -> Self {
        let mut shadow = path.clone();
        let last = shadow.path.segments.last_mut().expect("a path has a segment");
        let (name, span) = (last.ident.unraw().to_string(), ours(last.ident.span()));
        let private = cx.probes.private_at(span);
        if is_associated(path) {
            return Self::associated(cx, path, &name, span);
        }
        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let (fallback, generics) = match &*name {
            "from_fn" => ("FromFn", None),
            "take" => ("TakeFunction", Some(generics)),
            name if FUNCTIONS.contains(&name) => ("StdFunction", Some(generics)),
            _ => ("HostFunction", Some(generics)),
        };
        let fallback = Ident::new(fallback, span);
        // An import cannot name a variable, so a function hides one, and leaves the error to the fallback.
        // rustc looks behind the first, so there are two.
        let stub = shadow.path.get_ident().map(|name| quote_spanned!(span=> fn #name() {}));
        // The inner `use` hides the outer one only if the function has a shadow.
        let imports = (
            quote_spanned!(span=> #stub use #private::#fallback as __Callee;),
            quote_spanned!(span=> #stub use #shadow as __Callee;),
        );
        Self::Tupled {
            path: quote_spanned!(span=> __Callee::describe #generics),
            imports: Some(imports),
        }
    }

    fn associated(cx: &mut Body, path: &ExprPath, name: &str, span: Span) -> Self {
        let (private, method) = (cx.probes.private_at(span), shadow_name(name, span));
        let parent = path.path.segments.iter().nth_back(1).map(|segment| segment.ident.to_string());
        let of_numbers = builtins::of_numbers(name);
        let own = path.qself.as_ref().map_or(quote!(_), |own| own.ty.to_token_stream());
        Self::Associated(match (parent.as_deref().unwrap_or_default(), of_numbers) {
            (parent, _) if Operator::with_method(name).is_some_and(|it| it.name == parent) => {
                let marker = Ident::new(parent, span);
                let path =
                    quote_spanned!(span=> #private::ByTrait::<#private::op::#marker>::describe);
                return Self::Tupled { path, imports: None };
            }
            ("Ord", _) => {
                let path = quote_spanned!(span=> #private::OrdFunction::describe);
                return Self::Tupled { path, imports: None };
            }
            // These traits hold no shadows, and several families can have the name.
            ("Scalar" | "Int" | "Float", Some(family)) => {
                let family = Ident::new(family.name, span);
                quote_spanned!(span=> <#own as #private::shadows::#family>::#method)
            }
            // The arguments or the result name the type.
            ("Default" | "From" | "Into" | "Clone", _) => {
                let family =
                    format_ident!("{}Methods", parent.as_deref().unwrap_or_default(), span = span);
                quote_spanned!(span=> <#own as #private::#family>::#method)
            }
            ("PartialEq", _) => {
                quote_spanned!(span=> <#own as #private::shadows::EqualityMethods>::#method)
            }
            ("PartialOrd", _) => {
                quote_spanned!(span=> <#own as #private::shadows::PartialOrderMethods>::#method)
            }
            ("TryFrom", _) => {
                quote_spanned!(span=> <#own as #private::shadows::CheckedConversions>::#method)
            }
            // As in Rust, a number's own method wins over a trait's.
            (parent, Some(family)) if names_primitive(parent) && family.includes(parent) => {
                let [number, family] = [parent, family.name].map(|name| Ident::new(name, span));
                quote_spanned!(span=> <#number as #private::shadows::#family>::#method)
            }
            _ => {
                let mut shadow = path.clone();
                let last = shadow.path.segments.last_mut().expect("a path has a segment");
                last.ident = shadow_name(name, last.ident.span());
                cx.shadows.insert(name.to_owned());
                shadow.into_token_stream()
            }
        })
    }

    /// The fact that `around` makes of the shadow's call with those arguments.
    pub(super) fn call(
        &self,
        arguments: &[TokenStream],
        span: Span,
        around: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        match self {
            Self::Associated(path) => around(quote_spanned!(span=> #path(#(#arguments),*))),
            Self::Tupled { path, .. } => {
                self.scoped(&around(quote_spanned!(span=> #path((#(#arguments,)*)))), span)
            }
        }
    }

    fn scoped(&self, code: &TokenStream, span: Span) -> TokenStream {
        match self {
            Self::Tupled { imports: Some((outer, inner)), .. } => {
                quote_spanned!(span=> { #outer { #inner #code } })
            }
            _ => code.clone(),
        }
    }
}

/// The fact of a call of the function whose type is in `slot`, which is safe to call.
pub(super) fn of_call(cx: &mut Body, path: &ExprPath, slot: &Ident, count: usize) -> TokenStream {
    let span = name_span(path);
    let (private, shadow) = (cx.probes.private_at(span), Shadow::of(cx, path));
    if let Shadow::Tupled { path, .. } = &shadow {
        // The function's own type gives the tuple, so a wrong count of arguments raises no more errors here.
        let arguments = Ident::new("__arguments", span);
        // If there is no such function, rustc reports nothing more about a part of this pair.
        let describe = quote_spanned!(span=> |#arguments| #path((#arguments, #slot).0));
        return shadow.scoped(&quote_spanned!(span=> #private::tupled(#slot, #describe)), span);
    }
    let call = format_ident!("call{count}", span = span);
    let name = |at| format_ident!("__a{at}", span = span).into_token_stream();
    let names = Vec::from_iter((0..count).map(name));
    let around = |shadow| quote_spanned!(span=> #private::#call(#slot, |#(#names),*| #shadow));
    shadow.call(&names, span, around)
}

/// As [`of_call`], where the function may be `unsafe`. No bound then gives its signature, so slots do.
pub(super) fn of_unsafe_call(
    cx: &mut Body,
    path: &ExprPath,
    [slot, result]: [&Ident; 2],
    arguments: &[Ident],
) -> TokenStream {
    let span = name_span(path);
    let private = cx.probes.private_at(span);
    if path.path.segments.last().is_some_and(|last| last.ident == "transmute") {
        return quote_spanned!(span=> #private::transmutation(#slot, #result));
    }
    let stand_ins = Vec::from_iter(arguments.iter().map(|slot| quote!(#slot.conjure())));
    Shadow::of(cx, path).call(&stand_ins, span, |shadow| {
        quote_spanned! {span=>
            #private::unsafe_call(#slot, #result, if true { #private::Described::NEW } else { #private::never(); #shadow })
        }
    })
}

/// Turns the constant that a path in lower case was taken for into the function that it probably is.
pub(super) fn as_value(cx: &mut Body, path: &ExprPath, constant: &mut Output) {
    let (Kind::Constant { value }, Some(slot)) = (&*constant.tree.kind, &constant.slot) else {
        return;
    };
    let (span, arguments) = (name_span(path), hidden("arguments"));
    let (shadow, private) = (Shadow::of(cx, path), cx.probes.private_at(span));
    let fact = match &shadow {
        Shadow::Associated(path) => quote_spanned!(span=> #private::by_name(#slot, #path)),
        Shadow::Tupled { path, .. } => shadow
            .scoped(&quote_spanned!(span=> #slot.__function(|#arguments| #path(#arguments))), span),
    };
    let name = path.path.segments.last().expect("a path has a segment").ident.unraw().to_string();
    *constant.tree.kind = Kind::Function { callee: cx.fact(fact), name, value: *value };
}

fn name_span(path: &ExprPath) -> Span {
    ours(path.path.segments.last().expect("a path has a segment").ident.span())
}

/// A trait that has each of those shadows, and that no type implements. If rustc finds no other
/// shadow, it reports the bound of this one, whose message is ours.
pub(super) fn refusals(names: &BTreeSet<String>, private: &TokenStream) -> Option<TokenStream> {
    let shadows = names.iter().map(|name| shadow_name(name, Span::call_site()));
    (!names.is_empty()).then(|| {
        quote! {
            trait __HostCode { #(fn #shadows(&self) {})* }
            impl<T: ?::core::marker::Sized + #private::DeviceMethod> __HostCode for T {}
        }
    })
}
