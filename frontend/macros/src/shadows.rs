//! The shadows of the built-in methods: one trait for each family of receivers, and for each operator.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syclone_syntax::builtins::{
    Builtin, FAMILIES, Family, OPERATORS, Operands, Operator, Passing, Shadow,
};

use crate::hiding::{self, decoys};
use crate::shadow_name;

pub(crate) fn expand() -> TokenStream {
    let (families, operators) = (FAMILIES.iter().map(family), OPERATORS.iter().map(operator));
    let names = FAMILIES.iter().map(|family| format_ident!("{}", family.name));
    let operator_names = OPERATORS.iter().map(|operator| format_ident!("{}Method", operator.name));
    quote! {
        #(#families)*
        #(#operators)*

        /// Brings each of those traits into scope.
        pub mod generated {
            pub use super::{#(#names as _,)* #(#operator_names as _,)*};
        }
    }
}

fn family(family: &Family) -> TokenStream {
    let (name, mark) = (format_ident!("{}", family.name), hiding::mark());
    let mark = quote!(#mark #[doc(hidden)]);
    let builtins = || family.builtins().filter(|builtin| builtin.shadow != Shadow::ByHand);
    let as_in_rust =
        builtins().map(|builtin| shadow(family, builtin, builtin.receiver, &quote!(Self)));
    if family.bounds.is_empty() {
        // Memory and operators are known by traits with parameters, which a blanket impl needs.
        return quote!(pub trait #name<Marker = ()> { #(#mark #as_in_rust)* });
    }
    let bounds =
        Vec::from_iter(family.bounds.iter().map(|bound| format_ident!("{}", format!("{bound:?}"))));
    let inherent = builtins()
        .filter(|builtin| builtin.receiver == Some(Passing::Value))
        .map(|builtin| shadow(family, builtin, Some(Passing::Shared), &quote!(T)));
    quote! {
        pub trait #name: Sized { #(#mark #as_in_rust)* }
        impl<T: #(#bounds)+*> #name for T {}
        impl<T: #(#bounds)+*> Receiver<T> { #(#mark pub #inherent)* }
    }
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
    let types = Vec::from_iter((0..builtin.arguments).map(|at| format_ident!("A{at}")));
    let describer = match builtin.shadow {
        Shadow::Typed => quote!(Typed<R>),
        Shadow::Cloned => quote!(Cloned<R>),
        Shadow::Ordered => quote!(Ordered),
        Shadow::PartialEq => quote!(Compared<op::PartialEq, Self, A0>),
        Shadow::PartialOrd => quote!(Compared<op::PartialOrd, Self, A0>),
        Shadow::Untyped | Shadow::ByHand => quote!(Untyped),
    };
    let describer = decoys::with_route(family, builtin, owner, describer);
    quote! {
        fn #name<R, #(#types),*>(#receiver #(_: #types),*) -> Described<R, #describer> #clause {
            Described::NEW
        }
    }
}

/// The shadow of `a.add(b)` and the like. It stands on `&mut L`, the last step of method lookup, so a
/// `#[device]` method of that name comes first.
fn operator(&Operator { name, method, operands }: &Operator) -> TokenStream {
    let (marker, own) = (format_ident!("{name}"), format_ident!("{name}Method"));
    let (method, mark) = (shadow_name(method, Span::call_site()), hiding::mark());
    let (parameter, operand, right) = match operands {
        Operands::Unary => (quote!(), quote!(), quote!(L)),
        _ => (quote!(B), quote!(_: B), quote!(B)),
    };
    let route = if operands == Operands::Assigning { quote!(Assigning) } else { quote!(Operating) };
    quote! {
        pub trait #own<L, #parameter>: Sized {
            #mark
            #[doc(hidden)]
            fn #method<R>(self, #operand) -> Described<R, Reached<route::#route<L>, AsMethod<op::#marker, L, #right>>> {
                Described::NEW
            }
        }
        impl<L: std::ops::#marker<#parameter>, #parameter> #own<L, #parameter> for &mut L {}
    }
}
