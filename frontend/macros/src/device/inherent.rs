//! Finds the inherent methods of a type that have the names of std's trait methods, and so hide them.
//!
//! `a.mul(b)` has the shadow of the operator. If `a` has a plain `mul` of its own, Rust calls that instead.
//! In a module with no trait in scope, `T::mul` is either that method, or else a constant of ours.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::builtins::Operator;
use syn::spanned::Spanned;

/// A closure that tells whether `ty` has an inherent method of a given name, if that is one of `names`.
pub(crate) fn has_one_of(ty: &TokenStream, names: &[&str]) -> TokenStream {
    let methods = Vec::from_iter(names.iter().map(|name| format_ident!("{name}")));
    // A generic method leaves its parameters open here. rustc names it only if the tokens are the user's.
    let found = names.iter().map(|name| {
        let method = format_ident!("{name}", span = ty.span());
        quote_spanned!(ty.span()=> &Type::#method)
    });
    quote!({
        #[no_implicit_prelude]
        #[allow(warnings, clippy::all, clippy::pedantic)]
        mod __inherent {
            pub(super) trait Owner { type Type; }
            pub(super) struct Own;
            type Type = <Own as Owner>::Type;
            trait Absent { #(const #methods: u8 = 0;)* }
            impl<T> Absent for T {}

            /// A function has no bytes.
            pub(super) fn has(name: &str) -> bool {
                match name {
                    #(#names => ::core::mem::size_of_val(#found) == 0,)*
                    _ => false,
                }
            }
        }
        impl __inherent::Owner for __inherent::Own { type Type = #ty; }
        __inherent::has
    })
}

/// The methods of a trait of std that kernels can call.
fn methods_of(name: &str) -> Vec<&'static str> {
    match name {
        "PartialEq" => vec!["eq", "ne"],
        "PartialOrd" => vec!["partial_cmp", "lt", "le", "gt", "ge"],
        "Ord" => vec!["cmp", "min", "max", "clamp"],
        _ => Vec::from_iter(Operator::named(name).map(|operator| operator.method)),
    }
}

/// `Overload::is_hidden` for the trait of that name, on a type with no generics.
pub(crate) fn overload_item(ty: &TokenStream, name: &str) -> TokenStream {
    let methods = methods_of(name);
    if methods.is_empty() {
        return TokenStream::new();
    }
    let has = has_one_of(ty, &methods);
    quote!(fn is_hidden(method: &str) -> ::core::option::Option<bool> { ::core::option::Option::Some((#has)(method)) })
}

/// As [`overload_item`], where `ty` may be a reference or generic. No module can name a generic type.
pub(super) fn overload_item_of(
    mut ty: &syn::Type,
    generics: &syn::Generics,
    name: &str,
) -> TokenStream {
    while let syn::Type::Reference(syn::TypeReference { elem, .. })
    | syn::Type::Group(syn::TypeGroup { elem, .. }) = ty
    {
        ty = elem;
    }
    match ty {
        syn::Type::Path(_) if crate::body::is_primitive(ty) => TokenStream::new(),
        syn::Type::Path(path)
            if path.path.segments.iter().all(|it| it.arguments.is_none())
                && generics.type_params().all(|own| path.path.segments[0].ident != own.ident) =>
        {
            overload_item(&quote!(#ty), name)
        }
        syn::Type::Path(_) => unknown(),
        _ => TokenStream::new(),
    }
}

/// `Overload::is_hidden`, where nothing can tell.
pub(super) fn unknown() -> TokenStream {
    quote!(
        fn is_hidden(_: &str) -> ::core::option::Option<bool> {
            ::core::option::Option::None
        }
    )
}
