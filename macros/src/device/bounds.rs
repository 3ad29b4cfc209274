//! Lets generic device code use the operators that its bounds give it.
//!
//! `T: Add` says nothing of what code `+` is. Beside each such bound goes one on its mirror.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{
    GenericArgument, Generics, ItemTrait, PathArguments, Token, TraitBound, TypeParamBound,
    WherePredicate, parse_quote,
};

use super::std_traits::is_mirrored;

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// The last name of a bound, and its type argument.
fn parts(bound: &TraitBound) -> Option<(String, Option<TokenStream>)> {
    let last = bound.path.segments.last()?;
    let argument = match &last.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first() {
            Some(GenericArgument::Type(ty)) => Some(ty.to_token_stream()),
            _ => None,
        },
        _ => None,
    };
    Some((last.ident.to_string(), argument))
}

fn traits(bounds: &Bounds) -> impl Iterator<Item = &TraitBound> {
    bounds.iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(bound),
        _ => None,
    })
}

/// The mirrors of those of `bounds` that have one.
fn mirrors(ty: &TokenStream, bounds: &Bounds, private: &TokenStream) -> Vec<TypeParamBound> {
    let mut mirrors = Vec::new();
    for bound in traits(bounds) {
        let Some((name, argument)) = parts(bound) else { continue };
        let names = match &*name {
            "Eq" => vec!["PartialEq"],
            "Ord" | "PartialOrd" => vec!["PartialEq", "PartialOrd"],
            name if is_mirrored(&bound.path) => vec![name],
            _ => continue,
        };
        let (binder, operand) = (&bound.lifetimes, argument.as_ref().unwrap_or(ty));
        for marker in names.into_iter().map(|name| format_ident!("{name}")) {
            mirrors.push(parse_quote!(#binder #private::Overload<#private::op::#marker, #operand>));
        }
    }
    mirrors
}

/// What device code under `generics` needs beyond them.
pub(super) fn predicates(generics: &Generics, private: &TokenStream) -> Vec<WherePredicate> {
    let inline = generics.type_params().map(|own| (None, own.ident.to_token_stream(), &own.bounds));
    let clause = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let stated = clause.filter_map(|predicate| match predicate {
        WherePredicate::Type(own) => {
            Some((own.lifetimes.as_ref(), own.bounded_ty.to_token_stream(), &own.bounds))
        }
        _ => None,
    });
    let mut predicates = Vec::new();
    for (binder, ty, bounds) in inline.chain(stated) {
        for mirror in mirrors(&ty, bounds, private) {
            predicates.push(parse_quote!(#binder #ty: #mirror));
        }
        for (name, target) in traits(bounds).filter_map(parts) {
            if let ("Into", Some(target)) = (&*name, target) {
                let from = quote!(#private::Overload<#private::op::From, #ty>);
                predicates.push(parse_quote!(#binder #target: #from));
            }
        }
    }
    predicates
}

/// `generics`, with their [`predicates`].
pub(super) fn mirrored(generics: &Generics, private: &TokenStream) -> Generics {
    let mut mirrored = generics.clone();
    mirrored.make_where_clause().predicates.extend(predicates(generics, private));
    mirrored
}

/// Makes a trait's operators device code wherever it is a bound.
pub(super) fn mirror_supertraits(item: &mut ItemTrait, private: &TokenStream) {
    let mirrors = mirrors(&quote!(Self), &item.supertraits, private);
    item.supertraits.extend(mirrors);
    item.generics = mirrored(&item.generics, private);
}
