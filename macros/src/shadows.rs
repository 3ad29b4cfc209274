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
        let borrowing = |builtin| shadow(family, builtin, &quote!(&self));
        let Some(bound) = family.bound else {
            let shadows = builtins().map(borrowing);
            // Memory and operators are known by traits with parameters, which a blanket impl needs.
            return quote!(pub trait #name<Marker = ()> { #(#mark #shadows)* });
        };
        let bound: TokenStream = bound.parse().expect("a family's bound is Rust");
        let takes_value = |builtin: &Builtin| builtin.receiver == Some(Passing::Value);
        let as_in_std = builtins().map(|builtin| match takes_value(&builtin) {
            true => shadow(family, builtin, &quote!(self)),
            false => borrowing(builtin),
        });
        let inherent = builtins().filter(takes_value).map(borrowing);
        quote! {
            pub trait #name: Sized { #(#mark #as_in_std)* }

            impl<T: #bound> #name for T {}

            impl<T: #bound> Receiver<T> { #(#mark pub #inherent)* }
        }
    });
    quote!(#(#families)*)
}

fn shadow(family: &Family, builtin: Builtin, receiver: &TokenStream) -> TokenStream {
    let name = shadow_name(builtin.name, Span::call_site());
    let receiver = builtin.receiver.map(|_| quote!(#receiver,));
    let arguments = (0..builtin.arguments).map(|_| quote!(_: impl Sized));
    let describer = if builtin.typed { quote!(Typed<R>) } else { quote!(Untyped) };
    let describer = decoys::with_route(family, builtin, describer);
    quote!(fn #name<R>(#receiver #(#arguments),*) -> Described<R, #describer> { Described::NEW })
}
