//! The shadows of the built-in methods: one trait for each family of receivers.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syclone_syntax::builtins::{Builtin, FAMILIES, Family, Passing};

use crate::hiding::{self, decoys};
use crate::shadow_name;

pub(crate) fn expand() -> TokenStream {
    let mark = hiding::mark();
    let families = FAMILIES.iter().map(|family| {
        let name = format_ident!("{}", family.name);
        let builtins = || family.builtins().filter(|builtin| builtin.is_generated);
        let as_in_rust =
            builtins().map(|builtin| shadow(family, builtin, builtin.receiver, &quote!(Self)));
        let Some(bound) = family.bound else {
            // Memory and operators are known by traits with parameters, which a blanket impl needs.
            return quote!(pub trait #name<Marker = ()> { #(#mark #as_in_rust)* });
        };
        let bound: TokenStream = bound.parse().expect("a family's bound is Rust");
        let inherent = builtins()
            .filter(|builtin| builtin.receiver == Some(Passing::Value))
            .map(|builtin| shadow(family, builtin, Some(Passing::Shared), &quote!(T)));
        quote! {
            pub trait #name: Sized { #(#mark #as_in_rust)* }

            impl<T: #bound> #name for T {}

            impl<T: #bound> Receiver<T> { #(#mark pub #inherent)* }
        }
    });
    quote!(#(#families)*)
}

/// `owner` is the type that has the built-in.
fn shadow(
    family: &Family,
    builtin: Builtin,
    passing: Option<Passing>,
    owner: &TokenStream,
) -> TokenStream {
    let name = shadow_name(builtin.name, Span::call_site());
    let receiver = passing.map(|passing| match passing {
        Passing::Value => quote!(self,),
        Passing::Shared => quote!(&self,),
        Passing::Exclusive => quote!(&mut self,),
    });
    let clause = (passing == Some(Passing::Value)).then(|| quote!(where Self: Sized));
    let arguments = (0..builtin.arguments).map(|_| quote!(_: impl Sized));
    let describer = if builtin.typed { quote!(Typed<R>) } else { quote!(Untyped) };
    let describer = decoys::with_route(family, builtin, owner, describer);
    quote!(fn #name<R>(#receiver #(#arguments),*) -> Described<R, #describer> #clause { Described::NEW })
}
