//! Declares and calls the decoys of the built-in methods. `decoys` in `syclone-lang` explains them.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::builtins::{Builtin, FAMILIES, Family, OPERATORS, Passing};
use syn::Ident;

use super::operators;

/// How Rust comes to a built-in. Each has a type of its name in `syclone-lang`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    ByValue,
    ByShared,
    ByExclusive,
    ToSlice,
    Ordering,
}

/// Where a decoy stands.
enum Step {
    On(TokenStream),
    /// On the last reference to whatever dereferences to this.
    Before(TokenStream),
    Array(TokenStream),
}

impl Route {
    fn of(family: &Family, builtin: Builtin) -> Option<Self> {
        Some(match (builtin.name, builtin.receiver?) {
            ("min" | "max" | "clamp", _) if builtin.arguments > 0 => Self::Ordering,

            (_, Passing::Value) => Self::ByValue,
            (_, Passing::Shared) if family.name == "SliceMethods" => Self::ToSlice,
            (_, Passing::Shared) => Self::ByShared,
            (_, Passing::Exclusive) => Self::ByExclusive,
        })
    }

    /// How many calls it takes. The last step on an array is `&mut`, unless the way began with one.
    fn probes(self) -> usize {
        if self == Self::ToSlice { 2 } else { 1 }
    }

    /// The last types that Rust tries before a built-in of `T`.
    fn last_steps(self, probe: usize) -> Vec<Step> {
        use Step::{Array, Before, On};
        match self {
            Self::ByValue | Self::Ordering => vec![Before(quote!(T))],
            Self::ByShared => vec![On(quote!(T)), Before(quote!(&'a T))],
            Self::ByExclusive => vec![On(quote!(&T)), Before(quote!(&'a mut T))],

            Self::ToSlice => vec![
                Array(if probe == 0 { quote!(&mut [T; N]) } else { quote!(&[T; N]) }),
                Before(quote!(T)),
                Before(quote!(&'a T)),
            ],
        }
    }

    /// rustc shows it when a plain method stands at the same step.
    fn trait_name(self, family: &Family, probe: usize, span: Span) -> Ident {
        Ident::new(
            &format!("APlainMethodHides{}{self:?}{}", family.name, probe % self.probes()),
            span,
        )
    }
}

/// A shadow's describer, which also tells a suspect how the built-in of `owner` is reached.
pub(crate) fn with_route(
    family: &Family,
    builtin: Builtin,
    owner: &TokenStream,
    describer: TokenStream,
) -> TokenStream {
    let Some(route) = Route::of(family, builtin) else { return describer };
    let name = format_ident!("{route:?}");
    quote!(Reached<route::#name<#owner>, #describer>)
}

/// The traits of decoys, and a type that has them all as its own methods.
pub(crate) fn declare() -> TokenStream {
    let (mut code, mut names) = (TokenStream::new(), BTreeSet::new());
    for family in FAMILIES {
        let routes: BTreeSet<_> =
            family.builtins().flat_map(|own| Route::of(family, own)).collect();
        for route in routes {
            let own = family.builtins().filter(|own| Route::of(family, *own) == Some(route));
            let own: Vec<_> = own.map(|builtin| builtin.name).collect();
            code.extend((0..route.probes()).map(|probe| declare_trait(family, route, probe, &own)));
            names.extend(own);
        }
    }
    code.extend(operators::declare());
    names.extend(OPERATORS.iter().map(|operator| operator.method));
    let decoys = names.into_iter().map(decoy);
    quote!(#code impl Bystander { #(pub #decoys)* })
}

pub(super) fn decoy(name: &str) -> TokenStream {
    let name = format_ident!("{name}");
    quote!(fn #name(self) -> NotHidden { NotHidden })
}

fn declare_trait(family: &Family, route: Route, probe: usize, names: &[&str]) -> TokenStream {
    let (name, members) =
        (route.trait_name(family, probe, Span::call_site()), format_ident!("{}", family.name));
    let (marker, members) = match family.bounds {
        [_, ..] => (quote!(()), quote!(T: 'a + shadows::#members)),
        [] if family.name == "SliceMethods" => {
            (quote!(()), quote!(T: ?Sized + 'a + shadows::#members))
        }
        [] => (quote!(M), quote!(M, T: 'a + shadows::#members<M>)),
    };
    // A marker of its own keeps each impl from overlapping the others.
    let impls = route.last_steps(probe).into_iter().enumerate().map(|(at, step)| {
        let (generics, ty) = match step {
            Step::On(ty) => (quote!('a, #members), ty),
            Step::Before(target) => {
                (quote!('a, #members, W: Deref<Target = #target>), quote!(&mut W))
            }
            Step::Array(ty) => (quote!(T, const N: usize), ty),
        };
        quote!(impl<#generics> #name<[#marker; #at]> for #ty {})
    });
    let decoys = names.iter().copied().map(decoy);
    quote!(pub trait #name<Marker>: Sized { #(#decoys)* } #(#impls)*)
}

/// Dead code that compiles only if no plain method comes before the built-in that `described` may be.
pub(super) fn confirm(
    (receiver, method, arguments): (&TokenStream, &Ident, usize),
    described: &Ident,
    private: &TokenStream,
) -> TokenStream {
    let (span, name) = (method.span(), method.to_string());
    let suspect = quote_spanned!(span=> #private::Suspect::of(&#described, &#receiver));
    let call = quote_spanned!(span=> #suspect.__receiver().#method());
    if name == "into" && arguments == 0 {
        return quote_spanned!(span=> let _: #private::decoys::NotHidden = #call;);
    }
    if let Some(probes) = operators::confirm((&suspect, method, arguments), described, private) {
        return probes;
    }
    let routes = FAMILIES.iter().filter(|family| family.has(&name)).filter_map(|family| {
        let builtin =
            family.builtins().find(|own| own.name == name && own.arguments == arguments)?;
        Some((family, Route::of(family, builtin)?))
    });
    let routes: Vec<_> = routes.collect();
    let probe = |probe| {
        let traits = routes.iter().map(|(family, route)| route.trait_name(family, probe, span));
        quote_spanned!(span=> {
            use #private::decoys::{#(#traits as _),*};
            #private::decoys::confirm(#call);
        })
    };
    (0..routes.iter().map(|(_, route)| route.probes()).max().unwrap_or(0)).map(probe).collect()
}
