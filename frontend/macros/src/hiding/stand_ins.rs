//! The decoys of methods that have stand-ins. `stand_ins` in `syclone-lang` explains them.
//!
//! Only the names of syclone's own stand-ins have decoys. A body could declare some for every method that it calls, but
//! rustc would then offer those traits to each user who misspells a method.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syclone_syntax::builtins::Passing;
use syn::{Ident, ReceiverKind, Signature, Type};

/// The methods that syclone has stand-ins for, by how the real ones take their receivers.
const WATCHED: [(Passing, &str); 2] = [
    (
        Passing::Value,
        "abs abs_diff_eq arg as_dvec2 as_dvec3 as_ivec2 as_ivec3 as_uvec2 as_uvec3 as_vec2 as_vec3 ceil clamp \
         clamp_length_max conjugate copysign cos cosh cross distance distance_squared dot element_product \
         element_sum exp extend floor fract inverse is_finite is_infinite is_nan length length_recip \
         length_squared lerp ln map max max_element midpoint min min_element mul_add mul_quat mul_vec3 norm \
         normalize normalize_or normalize_or_zero perp perp_dot powc powf project_onto recip reflect refract \
         reject_from rotate round saturate signum sin sinh sqrt to_polar to_vec3 to_vec3a trunc truncate \
         try_normalize with_x with_y with_z xyz",
    ),
    (
        Passing::Shared,
        "col conj determinant inv inverse l1_norm mul_mat2 mul_mat3 mul_mat4 mul_vec2 mul_vec3 mul_vec4 \
         norm_sqr powi powu project_point3 row scale to_array transform_point3 transform_vector3 transpose \
         unscale",
    ),
];

/// The ways in which the stand-ins of that name take their receivers.
fn watched(method: &Ident) -> impl Iterator<Item = Passing> {
    let has_it = move |(_, names): &(_, &str)| names.split_whitespace().any(|name| method == name);
    WATCHED.into_iter().filter(has_it).map(|(passing, _)| passing)
}

fn passing(signature: &Signature) -> Option<Passing> {
    let mutability = match &signature.receiver()?.kind {
        ReceiverKind::Reference(_, _, mutability) => mutability,
        ReceiverKind::Typed(_, ty) if let Type::Reference(ty) = &**ty => &ty.mutability,
        _ => return Some(Passing::Value),
    };
    Some(mutability.map_or(Passing::Shared, |_| Passing::Exclusive))
}

/// The describer of a stand-in with that signature, in the impl that `marker` belongs to.
pub(crate) fn describer(
    signature: &Signature,
    marker: &Ident,
    private: &TokenStream,
) -> syn::Result<TokenStream> {
    let (name, passing) = (&signature.ident, passing(signature));
    let route = match passing.filter(|passing| watched(name).any(|it| it == *passing)) {
        Some(passing) => format_ident!("{passing:?}"),
        None if passing.is_some()
            && std::env::var("CARGO_PKG_NAME").is_ok_and(|it| it == "syclone-lang") =>
        {
            return Err(syn::Error::new(
                name.span(),
                "add this method to `WATCHED`, which gives it a decoy",
            ));
        }
        None => format_ident!("Unwatched"),
    };
    let module = quote!(#private::stand_ins);
    Ok(quote!(#module::StandIn<#module::#route, Self, #marker, impl #private::Describe>))
}

/// rustc shows it when a plain method stands at the same step.
fn trait_name(passing: Passing, span: Span) -> Ident {
    Ident::new(&format!("APlainMethodHidesTheStandInBy{passing:?}"), span)
}

/// The traits of decoys, and the bystander's own methods.
pub(crate) fn declare() -> TokenStream {
    let identifiers =
        |names: &'static str| names.split_whitespace().map(|name| format_ident!("{name}"));
    let traits = WATCHED.map(|(passing, names)| {
        let (name, methods) = (trait_name(passing, Span::call_site()), identifiers(names));
        let passing = format_ident!("{passing:?}");
        quote! {
            pub trait #name<M, const STEP: u8>: Sized {
                #(fn #methods(self) -> Unopposed<M> { Unopposed(PhantomData) })*
            }
            impl<M, const STEP: u8, T: LastBefore<#passing, M, STEP>> #name<M, STEP> for T {}
        }
    });
    let methods =
        BTreeSet::from_iter(WATCHED.iter().flat_map(|(_, names)| identifiers(names))).into_iter();
    quote! {
        impl Bystander { #(pub fn #methods(self) -> Unopposed<()> { Unopposed(PhantomData) })* }
        #(#traits)*
    }
}

/// Dead code that compiles only if no plain method comes before the one that `described` may stand in for.
pub(super) fn confirm(
    (receiver, method): (&TokenStream, &Ident),
    described: &Ident,
    private: &TokenStream,
) -> TokenStream {
    let (span, module) = (method.span(), quote!(#private::stand_ins));
    let probe = |passing| {
        let (decoys, passing) =
            (trait_name(passing, span), Ident::new(&format!("{passing:?}"), span));
        let call =
            quote_spanned!(span=> #module::Call::of(#module::#passing, &#described, &#receiver));
        // As a part of this pair, it raises no error if the call has had one.
        quote_spanned!(span=> {
            use #module::#decoys as _;
            let (__receiver, __judge) = (#call, &#described).0.__probe();
            __judge.confirm(__receiver.#method());
        })
    };
    watched(method).map(probe).collect()
}
