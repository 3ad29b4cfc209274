//! `#[device]`.
//!
//! A function keeps its name and signature, with only its indexing rewritten. Beside it goes a
//! *shadow* with the same parameters, which is never called: a caller names it in dead code, so that
//! rustc resolves it as it does the function, and its result type carries the description.

mod bounds;
pub(crate) mod constructor;
mod derived;
pub(crate) mod foreign;
mod function;
pub(crate) mod inherent;
mod lending;
mod lookup;
mod refusal;
mod std_traits;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, Signature, TraitItem};

use crate::body::Role;
use crate::{hiding, shadow_name};
use function::Function;
pub(crate) use function::returns_opaque;
use lookup::Hiding;
pub(crate) use refusal::refuse;

pub(crate) fn expand(item: Item, private: &TokenStream) -> syn::Result<TokenStream> {
    match item {
        Item::Fn(item) => free_function(item, private),
        Item::Impl(item) => implementation(item, private),
        Item::Trait(item) => definition(item, private),
        Item::Mod(item) => module(item, private),
        Item::Macro(ref item) if let Some(name) = &item.ident => {
            let shared =
                |it: &&Attribute| it.path().is_ident("cfg") || it.path().is_ident("macro_export");
            let (attributes, twin) = (
                item.attrs.iter().filter(shared),
                crate::relay::twin(name, item.mac.tokens.clone()),
            );
            Ok(quote!(#[allow(unused_macros)] #item #(#attributes)* #twin))
        }
        Item::Struct(_) | Item::Enum(_) => {
            derived::expand(&syn::parse2(item.into_token_stream())?, private)
        }
        _ => Err(syn::Error::new(
            Span::call_site(),
            "`#[device]` goes on a function, an `impl`, a trait, a `macro_rules` or an inline module",
        )),
    }
}

pub(crate) fn is_marked(attributes: &[Attribute]) -> bool {
    let is_device = |last: &syn::PathSegment| last.ident == "device";
    attributes.iter().any(|attribute| attribute.path().segments.last().is_some_and(is_device))
}

/// Whether marking a module marks this item of it.
fn is_for_devices(item: &Item) -> bool {
    let is_test = |attribute: &Attribute| {
        attribute.path().is_ident("test")
            || attribute
                .meta
                .require_list()
                .is_ok_and(|it| it.path.is_ident("cfg") && it.tokens.to_string() == "test")
    };
    let attributes = match item {
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) if !std_traits::is_for_the_host(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Macro(item) if item.ident.is_some() => &item.attrs,
        Item::Mod(item) if item.content.is_some() => &item.attrs,
        Item::Struct(syn::ItemStruct { attrs, .. }) | Item::Enum(syn::ItemEnum { attrs, .. })
            if derived::is_usable(attrs) =>
        {
            attrs
        }
        _ => return false,
    };
    !is_marked(attributes) && !attributes.iter().any(is_test)
}

/// Each item gets the attribute, so that rustc applies its `cfg` first, and reports each mistake apart.
fn module(mut item: syn::ItemMod, private: &TokenStream) -> syn::Result<TokenStream> {
    let Some((_, members)) = &mut item.content else {
        return Err(syn::Error::new(item.span(), "`#[device]` needs the module's items inline"));
    };
    for member in members.iter_mut().filter(|member| is_for_devices(member)) {
        *member = Item::Verbatim(quote!(#[#private::device] #member));
    }
    Ok(item.into_token_stream())
}

fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)* #[doc(hidden)] #[allow(warnings, clippy::all, clippy::pedantic)])
}

/// A function with no receiver is called by its path, which has an identity and needs no mark.
fn mark_if_method(signature: &Signature, attributes: &mut Vec<Attribute>) -> TokenStream {
    let for_shadow = signature.receiver().map(|_| hiding::mark_method(attributes));
    for_shadow.iter().flatten().map(ToTokens::to_token_stream).collect()
}

/// The shadow is a struct of the same name: it lives in the type namespace, so `use` brings both.
fn free_function(mut item: ItemFn, private: &TokenStream) -> syn::Result<TokenStream> {
    if let Some(receiver) = item.sig.receiver() {
        let message = "`#[device]` goes on the whole `impl`: move this method to an `impl` of its own if need be";
        return Err(syn::Error::new(receiver.span(), message));
    }
    let (name, visibility) = (&item.sig.ident, &item.vis);
    let function = Function::new(&item.sig, &item.block, private)?;
    let shadow = function.free_shadow(&quote!(#name))?;
    let attributes = conditions(&item.attrs);
    let shadow = quote! {
        #attributes #visibility struct #name {}
        #attributes impl #name { #visibility #shadow }
    };
    *item.block = function.native()?;
    lending::accept_host_data(&mut item.sig, &mut item.block, private);
    Ok(quote!(#item #shadow))
}

fn implementation(mut item: ItemImpl, private: &TokenStream) -> syn::Result<TokenStream> {
    let trait_ = item.trait_.as_ref().map(|(path, _)| path.clone());
    if std_traits::is_surely_for_the_host(&item) {
        let Some(method) = item.items.iter().find(|member| matches!(member, ImplItem::Fn(_)))
        else {
            return Ok(item.into_token_stream());
        };
        let message = "a kernel cannot use this trait of std: remove `#[device]` from its `impl`";
        return Err(syn::Error::new(trait_.map_or(method.span(), |path| path.span()), message));
    }
    let mirror = std_traits::mirror(&item, Role::Shadow, private)?;
    if mirror.is_none() && matches!(*item.self_ty, syn::Type::Slice(_)) {
        let message = "a `#[device]` impl needs a type with a size: implement this for a reference to the slice";
        return Err(syn::Error::new_spanned(&item.self_ty, message));
    }
    let original = item.clone();
    let (mut shadows, needs) = (Vec::new(), bounds::predicates(&item.generics, private));
    for member in &mut item.items {
        if let ImplItem::Macro(call) = member {
            return Err(syn::Error::new(call.span(), "put `#[device]` inside the macro instead"));
        }
        let ImplItem::Fn(method) = member else { continue };
        let (name, visibility) = (&method.sig.ident, &method.vis);
        if mirror.is_some() && std_traits::UNUSED.iter().any(|unused| name == unused) {
            continue;
        }
        let function = Function::new(&method.sig, &method.block, private)?;
        let attributes = conditions(&method.attrs);
        match &trait_ {
            _ if mirror.is_some() => {}
            Some(path) => {
                let hiding = lookup::of_method(&original, &method.sig);
                let shadow =
                    function.method_shadow(&quote!(<Self as #path>::#name), hiding, &[])?;
                shadows.push(quote!(#attributes #shadow));
            }
            None => {
                let shadow =
                    function.method_shadow(&quote!(Self::#name), Hiding::Impossible, &needs)?;
                let marker = lookup::inherent_marker(name);
                let mark = mark_if_method(&method.sig, &mut method.attrs);
                shadows.push(quote!(#attributes #mark #visibility #shadow));
                shadows.push(quote!(#attributes #visibility const #marker: bool = true;));
            }
        }
        method.block = function.native()?;
        if trait_.is_none() {
            lending::accept_host_data(&mut method.sig, &mut method.block, private);
        }
    }
    if let Some(path) = trait_.filter(|_| mirror.is_none()) {
        // A trait's shadows can ask for no more than the trait does.
        item.generics.make_where_clause().predicates.extend(needs);
        shadows.push(lookup::seal_impl(&original, &path, private));
    }
    item.items.extend(shadows.into_iter().map(ImplItem::Verbatim));
    Ok(quote!(#item #mirror))
}

fn definition(mut item: ItemTrait, private: &TokenStream) -> syn::Result<TokenStream> {
    let (name, (_, arguments, _)) = (&item.ident, item.generics.split_for_impl());
    if bounds::is_taken_for_stds(&name.to_string()) {
        let message = format!(
            "a `#[device]` trait cannot be named `{name}`: in an `impl` or a bound, `#[device]` \
             sees only the name, and takes it for std's trait; rename it"
        );
        return Err(syn::Error::new(name.span(), message));
    }
    let (trait_, seal) = (quote!(#name #arguments), lookup::seal());
    let defaults = lookup::defaults_macro(&item);
    let mut shadows = vec![quote!(#[doc(hidden)] #seal;)];
    for member in &mut item.items {
        let TraitItem::Fn(method) = member else { continue };
        let (name, attributes) = (&method.sig.ident, conditions(&method.attrs));
        let mark = mark_if_method(&method.sig, &mut method.attrs);
        if let Some(block) = &method.default {
            let function = Function::new(&method.sig, block, private)?;
            let shadow = function.method_shadow(
                &quote!(<Self as #trait_>::#name),
                Hiding::AskImpl(&trait_),
                &[],
            )?;
            shadows.push(quote!(#attributes #mark #shadow));
            method.default = Some(function.native()?);
        } else {
            let name = shadow_name(&name.to_string(), name.span());
            let signature = function::shadow_signature(&method.sig, &name, private);
            shadows.push(quote!(#attributes #mark #signature;));
        }
    }
    bounds::mirror_trait(&mut item, private);
    item.items.extend(shadows.into_iter().map(TraitItem::Verbatim));
    Ok(quote!(#item #defaults))
}
