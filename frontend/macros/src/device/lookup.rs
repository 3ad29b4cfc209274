//! Finds a plain inherent method that hides a `#[device]` trait's, where rustc drops the lint that
//! `crate::hiding` relies on: in a dependency.
//!
//! Such a method has no shadow, so a kernel would get the trait's code while Rust calls the other.
//! Only an `impl` can name the type and look. It learns the names of the trait's default methods from
//! a macro that has the trait's name, and so is in scope wherever the trait is.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syclone_syntax::builtins::FAMILIES;
use syn::ext::IdentExt;
use syn::{
    Ident, ItemImpl, ItemTrait, Path, PathArguments, Signature, TraitItem, Type, Visibility,
};

use crate::body::is_primitive;

/// How a shadow finds out.
#[derive(Clone, Copy)]
pub(super) enum Hiding<'a> {
    Impossible,
    ByLookup,
    /// It is a default method of that trait.
    AskImpl(&'a TokenStream),
}

/// The constant that goes beside an inherent `#[device]` method.
pub(super) fn inherent_marker(name: &Ident) -> Ident {
    format_ident!("{name}__is_inherent_device_code")
}

/// Whether `Self::name`, of the identity `found`, is a plain method other than `own`.
pub(super) fn test(name: &Ident, found: &TokenStream, own: &TokenStream) -> TokenStream {
    let marker = inherent_marker(name);
    quote!({
        trait Plain { const #marker: bool = false; }
        impl<T: ?::core::marker::Sized> Plain for T {}
        !Self::#marker && #found != #own
    })
}

pub(super) fn ask_impl(trait_: &TokenStream, name: &Ident) -> TokenStream {
    let name = name.unraw().to_string();
    quote!(<Self as #trait_>::impl_must_be_marked_device(#name))
}

/// Whether the `impl` is for a type that its author can give inherent methods.
fn is_for_own_type(item: &ItemImpl) -> bool {
    let mut ty = &*item.self_ty;
    while let Type::Group(group) = ty {
        ty = &group.elem;
    }
    let Type::Path(path) = ty else { return false };
    !is_primitive(ty) && !item.generics.type_params().any(|own| path.path.is_ident(&own.ident))
}

/// For a method that an `impl` of a trait defines.
pub(super) fn of_method(item: &ItemImpl, signature: &Signature) -> Hiding<'static> {
    // A number's built-in methods have shadows, which win as the methods do.
    let name = signature.ident.to_string();
    let may_be_stds = is_primitive(&item.self_ty) && !FAMILIES.iter().any(|own| own.has(&name));
    let can_be_hidden = signature.receiver().is_some() && (may_be_stds || is_for_own_type(item));
    if can_be_hidden { Hiding::ByLookup } else { Hiding::Impossible }
}

/// The trait's hidden required method, which tells whether a default method is hidden. Without it,
/// a plain `impl` could also replace a default method while kernels went on using the default.
pub(super) fn seal() -> TokenStream {
    quote!(fn impl_must_be_marked_device(_method: &str) -> bool where Self: ::core::marker::Sized)
}

pub(super) fn seal_impl(item: &ItemImpl, trait_: &Path, private: &TokenStream) -> TokenStream {
    let (seal, mut defaults) = (seal(), trait_.clone());
    defaults.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    let answer = match is_for_own_type(item) {
        true => quote!(#defaults!(_method, #trait_, #private::identity_of)),
        false => quote!(false),
    };
    quote!(#[allow(warnings, clippy::all, clippy::pedantic)] #seal { #answer })
}

/// Whether a path alone names one function, with nothing left to infer or to prove.
fn is_nameable(signature: &Signature) -> bool {
    let generics = &signature.generics;
    let mut bounds = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    generics.lifetimes().count() == generics.params.len()
        && bounds.all(|bound| bound.to_token_stream().to_string().replace(' ', "") == "Self:Sized")
        && !signature.inputs.to_token_stream().to_string().contains("impl ")
}

/// The macro that tests each of a trait's default methods.
pub(super) fn defaults_macro(item: &ItemTrait) -> TokenStream {
    let arms = item.items.iter().filter_map(|member| {
        let TraitItem::Fn(method) = member else { return None };
        let is_conditional = method.attrs.iter().any(|attribute| attribute.path().is_ident("cfg"));
        let is_tested = method.default.is_some()
            && method.sig.receiver().is_some()
            && is_nameable(&method.sig)
            && item.generics.params.is_empty()
            && !is_conditional;
        let (name, text) = (&method.sig.ident, method.sig.ident.unraw().to_string());
        let found = quote!($identity(&Self::#name));
        let test = test(name, &found, &quote!($identity(&<Self as $trait_>::#name)));
        is_tested.then(|| quote!(#text => #test,))
    });
    // An exported macro lies at the crate's root, so its name must be its own.
    let (name, visibility, mut hasher) = (&item.ident, &item.vis, DefaultHasher::new());
    format!("{:?}", Span::call_site()).hash(&mut hasher);
    let unique = format_ident!("__defaults_of_{name}_{:x}", hasher.finish());
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #[allow(warnings)]
        #export
        macro_rules! #unique {
            ($method:expr, $trait_:path, $identity:path) => {
                match $method { #(#arms)* _ => false }
            };
        }

        #[doc(hidden)]
        #[allow(warnings, clippy::all, clippy::pedantic)]
        #visibility use #unique as #name;
    }
}
