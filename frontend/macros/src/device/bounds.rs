//! Lets generic device code use the operators that its bounds give it.
//!
//! `T: Add` says nothing of what code `+` is. Beside each such bound goes one on its mirror.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{
    GenericArgument, Generics, ItemTrait, PathArguments, Token, TraitBound, TraitItem, Type,
    TypeParamBound, WherePredicate, parse_quote,
};

use super::std_traits::is_operator;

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

/// Whether a bound of that name gets a mirror.
pub(super) fn is_taken_for_stds(name: &str) -> bool {
    is_operator(name) || matches!(name, "Eq" | "Ord" | "Into")
}

/// For `Trait<Part: Add>`, the same bound with the mirror of `Add`.
fn on_associated_types(bound: &TraitBound, private: &TokenStream) -> Option<TypeParamBound> {
    let mut bound = bound.clone();
    let PathArguments::AngleBracketed(list) = &mut bound.path.segments.last_mut()?.arguments else {
        return None;
    };
    let mut has_mirror = false;
    let mirror = |argument| match argument {
        GenericArgument::Constraint(mut part) => {
            part.bounds = mirrors(&part.bounds, private).into_iter().collect();
            has_mirror |= !part.bounds.is_empty();
            (!part.bounds.is_empty()).then_some(GenericArgument::Constraint(part))
        }
        GenericArgument::AssocType(_) => None,
        other => Some(other),
    };
    list.args = std::mem::take(&mut list.args).into_iter().filter_map(mirror).collect();
    has_mirror.then_some(TypeParamBound::Trait(bound))
}

/// The mirrors of those of `bounds` that have one.
fn mirrors(bounds: &Bounds, private: &TokenStream) -> Vec<TypeParamBound> {
    let mut mirrors = Vec::new();
    for bound in traits(bounds) {
        mirrors.extend(on_associated_types(bound, private));
        let (Some((name, operand)), binder) = (parts(bound), &bound.lifetimes) else { continue };
        let names = match &*name {
            "Into" if operand.is_some() => {
                mirrors.push(parse_quote!(#binder #private::Converts<#operand>));
                continue;
            }
            "Eq" => vec!["PartialEq"],
            "Ord" | "PartialOrd" => vec!["PartialEq", "PartialOrd"],
            name if is_operator(name) => vec![name],
            _ => continue,
        };
        for marker in names.into_iter().map(|name| format_ident!("{name}")) {
            mirrors.push(parse_quote!(#binder #private::Overload<#private::op::#marker, #operand>));
        }
    }
    mirrors
}

fn add_mirrors(bounds: &mut Bounds, private: &TokenStream) {
    let mirrors = mirrors(bounds, private);
    bounds.extend(mirrors);
}

/// Adds their mirrors to the bounds of each `impl Trait` in a parameter's type.
pub(super) fn mirror_anonymous(ty: &mut Type, private: &TokenStream) {
    match ty {
        Type::ImplTrait(anonymous) => {
            add_mirrors(&mut anonymous.bounds, private);
            // Behind a `&`, a `+` needs them.
            if anonymous.bounds.len() > 1 {
                *ty = parse_quote!((#anonymous));
            }
        }
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. })
        | Type::Array(syn::TypeArray { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. }) => mirror_anonymous(elem, private),
        Type::Tuple(tuple) => tuple.elems.iter_mut().for_each(|ty| mirror_anonymous(ty, private)),
        Type::Path(named) => {
            let last = named.path.segments.last_mut().map(|last| &mut last.arguments);
            let Some(PathArguments::AngleBracketed(list)) = last else { return };
            for argument in &mut list.args {
                if let GenericArgument::Type(ty) = argument {
                    mirror_anonymous(ty, private);
                }
            }
        }
        _ => {}
    }
}

fn is_maybe_sized(bound: &TraitBound) -> bool {
    bound.to_token_stream().to_string().starts_with('?')
}

/// The comparisons of a type with itself that those bounds give.
fn comparisons(bounds: &Bounds) -> &'static [&'static str] {
    let has = |wanted: [&str; 2]| {
        traits(bounds).filter_map(parts).any(|it| wanted.contains(&&*it.0) && it.1.is_none())
    };
    match (has(["Ord", "PartialOrd"]), has(["Eq", "PartialEq"])) {
        (true, _) => &["PartialEq", "PartialOrd"],
        (_, true) => &["PartialEq"],
        _ => &[],
    }
}

/// Overrules `?Sized` beside a user's trait, whose shadows need a size. No kernel has a trait object.
pub(super) fn require_size(generics: &mut Generics) {
    let is_stds = |bound: &TraitBound| {
        parts(bound).is_some_and(|(name, _)| {
            is_taken_for_stds(&name)
                || ["Sized", "AsRef", "AsMut", "Debug", "Overload"].contains(&&*name)
        })
    };
    let stated = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let stated = stated.filter_map(|predicate| match predicate {
        WherePredicate::Type(own) => {
            Some((own.bounded_ty.to_token_stream().to_string(), &own.bounds))
        }
        _ => None,
    });
    let all = Vec::from_iter(
        generics.type_params().map(|own| (own.ident.to_string(), &own.bounds)).chain(stated),
    );
    let has = |ty: &String, test: &dyn Fn(&TraitBound) -> bool| {
        all.iter().any(|(own, bounds)| own == ty && traits(bounds).any(test))
    };
    let needs_size = |own: &&syn::TypeParam| {
        let name = own.ident.to_string();
        has(&name, &is_maybe_sized) && has(&name, &|bound| !is_stds(bound))
    };
    let sized =
        Vec::from_iter(generics.type_params().filter(needs_size).map(|own| own.ident.clone()));
    let predicates =
        sized.iter().map(|name| -> WherePredicate { parse_quote!(#name: ::core::marker::Sized) });
    generics.make_where_clause().predicates.extend(predicates);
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
        for mirror in mirrors(bounds, private) {
            predicates.push(parse_quote!(#binder #ty: #mirror));
        }
        // Only a reference can say how a type of no known size compares.
        if binder.is_none() && traits(bounds).any(is_maybe_sized) {
            for name in comparisons(bounds) {
                let name = format_ident!("{name}");
                let mirror = quote!(#private::Overload<#private::op::#name, &'__right #ty>);
                predicates.push(parse_quote!(for<'__left, '__right> &'__left #ty: #mirror));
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

/// Makes the operators of a trait, and of its associated types, device code wherever it is a bound.
pub(super) fn mirror_trait(item: &mut ItemTrait, private: &TokenStream) {
    add_mirrors(&mut item.supertraits, private);
    for member in &mut item.items {
        if let TraitItem::Type(associated) = member {
            add_mirrors(&mut associated.bounds, private);
        }
    }
    item.generics = mirrored(&item.generics, private);
}
