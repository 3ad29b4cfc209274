//! The shadows of the built-in methods: one trait for each family of receivers.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syclone_syntax::builtins::{self, Builtin, FAMILIES};

use crate::{hiding, shadow_name};

pub(crate) fn expand() -> TokenStream {
    let mark = hiding::mark();
    let families = FAMILIES.iter().map(|family| {
        let name = format_ident!("{}", family.name);
        let Some(bound) = family.bound else {
            let shadows = family.builtins().map(|builtin| shadow(builtin, &quote!(&self)));
            // Memory and operators are known by traits with parameters, which a blanket impl needs.
            return quote!(pub trait #name<Marker = ()> { #(#mark #shadows)* });
        };
        let bound: TokenStream = bound.parse().expect("a family's bound is Rust");
        let receiver =
            |builtin: Builtin| if builtin.borrows { quote!(&self) } else { quote!(self) };
        let as_in_std = family.builtins().map(|builtin| shadow(builtin, &receiver(builtin)));
        let methods = family.builtins().filter(|builtin| builtin.has_receiver && !builtin.borrows);
        let inherent = methods.map(|builtin| shadow(builtin, &quote!(&self)));
        quote! {
            pub trait #name: Sized { #(#mark #as_in_std)* }

            impl<T: #bound> #name for T {}

            impl<T: #bound> Receiver<T> { #(#mark pub #inherent)* }
        }
    });
    quote!(#(#families)*)
}

fn shadow(builtin: Builtin, receiver: &TokenStream) -> TokenStream {
    let name = shadow_name(builtin.name, Span::call_site());
    let receiver = builtin.has_receiver.then(|| quote!(#receiver,));
    let arguments = (0..builtin.arguments).map(|_| quote!(_: impl Sized));
    let describer = if builtin.typed { quote!(Typed<R>) } else { quote!(Untyped) };
    quote!(fn #name<R>(#receiver #(#arguments),*) -> Described<R, #describer> { Described::NEW })
}

/// The trait of the decoys, and a type that has them as its own methods.
pub(crate) fn decoys() -> TokenStream {
    let decoy = |builtin: Builtin| {
        let name = format_ident!("{}", builtin.name);
        let arguments = (0..builtin.arguments).map(|_| quote!(_: impl Sized));
        quote!(fn #name(self, #(#arguments),*) -> Unopposed { Unopposed })
    };
    let decoys: Vec<_> = builtins::found_late().map(decoy).collect();
    quote! {
        pub trait Decoys: Sized { #(#decoys)* }

        pub struct Bystander;

        impl Bystander { #(pub #decoys)* }
    }
}
