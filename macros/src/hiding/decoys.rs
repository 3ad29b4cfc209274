//! Declares and calls the decoys of the built-in methods. `decoys` in `syclone-lang` explains them.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::builtins::{Builtin, FAMILIES, Family, Passing};
use syn::Ident;

/// How Rust comes to a built-in. Each has a type of its name in `syclone-lang`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    ByValue,
    ByShared,
    ByExclusive,
    ToSlice,
    Ordering,
    Comparing,
}

impl Route {
    /// Absent if no method can come first, as the receiver is never behind a reference.
    fn of(family: &Family, builtin: Builtin) -> Option<Self> {
        Some(match (family.name, builtin.name, builtin.receiver?) {
            ("IterableMethods" | "AtomicMethods", ..) => return None,
            ("IteratorMethods", _, Passing::Value) => return None,
            ("SliceMethods", ..) => Self::ToSlice,
            (_, "min" | "max" | "clamp", _) => Self::Ordering,
            (_, "cmp" | "partial_cmp", _) => Self::Comparing,
            (.., Passing::Value) => Self::ByValue,
            (.., Passing::Shared) => Self::ByShared,
            (.., Passing::Exclusive) => Self::ByExclusive,
        })
    }

    /// The last types that Rust tries before a built-in of `T`.
    fn last_steps(self) -> Vec<TokenStream> {
        match self {
            Self::ByValue | Self::Ordering => vec![quote!(&mut &T), quote!(&mut &mut T)],
            Self::ByShared => vec![quote!(T), quote!(&mut &&T)],
            Self::Comparing => vec![quote!(T)],
            Self::ByExclusive => vec![quote!(&T)],
            Self::ToSlice => vec![quote!(&mut [T; N])],
        }
    }

    fn trait_name(self, family: &Family, span: Span) -> Ident {
        Ident::new(&format!("{}{self:?}", family.name), span)
    }
}

/// A shadow's describer, which also tells a suspect how its built-in is reached.
pub(crate) fn with_route(family: &Family, builtin: Builtin, describer: TokenStream) -> TokenStream {
    let Some(route) = Route::of(family, builtin) else { return describer };
    let name = format_ident!("{route:?}");
    let needs_owner = !matches!(route, Route::ByValue | Route::ToSlice);
    let owner = needs_owner.then(|| quote!(<Self>));
    quote!(Reached<route::#name #owner, #describer>)
}

/// A trait of decoys for each family and route, and a type that has them all as its own methods.
pub(crate) fn declare() -> TokenStream {
    let decoy = |name: &str| {
        let name = format_ident!("{name}");
        quote!(fn #name(self) -> NotHidden { NotHidden })
    };
    let (mut code, mut names) = (TokenStream::new(), BTreeSet::new());
    for family in FAMILIES {
        let routes: BTreeSet<_> =
            family.builtins().flat_map(|own| Route::of(family, own)).collect();
        for route in routes {
            let own = family.builtins().filter(|own| Route::of(family, *own) == Some(route));
            let own: Vec<_> = own.map(|builtin| builtin.name).collect();
            let decoys = own.iter().copied().map(decoy);
            let (name, members) =
                (route.trait_name(family, Span::call_site()), format_ident!("{}", family.name));
            code.extend(quote!(pub trait #name<Marker>: Sized { #(#decoys)* }));
            // A marker of its own keeps each impl from overlapping the others.
            code.extend((0usize..).zip(route.last_steps()).map(|(at, step)| match family.bound {
                _ if route == Route::ToSlice => {
                    quote!(impl<T, const N: usize> #name<()> for #step {})
                }
                Some(_) => quote!(impl<T: shadows::#members> #name<[(); #at]> for #step {}),
                None => quote!(impl<M, T: shadows::#members<M>> #name<[M; #at]> for #step {}),
            }));
            names.extend(own);
        }
    }
    let decoys = names.into_iter().map(decoy);
    quote!(#code impl Bystander { #(pub #decoys)* })
}

/// Dead code that compiles only if no plain method comes before the built-in that `described` may be.
pub(super) fn confirm(
    (receiver, method, arguments): (&TokenStream, &Ident, usize),
    described: &Ident,
    private: &TokenStream,
) -> Option<TokenStream> {
    let (span, name) = (method.span(), method.to_string());
    let suspect =
        quote_spanned!(span=> #private::Suspect::of(&#described, &#receiver).__receiver());
    if name == "into" && arguments == 0 {
        return Some(
            quote_spanned!(span=> let _: #private::decoys::NotHidden = #suspect.#method();),
        );
    }
    let traits = FAMILIES.iter().filter(|family| family.has(&name)).filter_map(|family| {
        let builtin =
            family.builtins().find(|own| own.name == name && own.arguments == arguments)?;
        Some(Route::of(family, builtin)?.trait_name(family, span))
    });
    let traits: Vec<_> = traits.collect();
    (!traits.is_empty()).then(|| {
        quote_spanned!(span=> {
            use #private::decoys::{#(#traits as _),*};
            #private::decoys::confirm(#suspect.#method());
        })
    })
}
