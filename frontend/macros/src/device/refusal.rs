//! What is left of an item that `#[device]` refuses, so that its users raise no errors of their own.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Block, FnArg, ImplItem, Item, Signature, TraitItem, Type, parse_quote};

/// The error, with the item. Its users need its shadows too, which it has once its functions are emptied.
pub(crate) fn refuse(
    original: TokenStream,
    error: &syn::Error,
    private: &TokenStream,
) -> TokenStream {
    let emptied = syn::parse2(original.clone()).and_then(|item| expand_emptied(item, private));
    let (error, item) = (error.to_compile_error(), emptied.unwrap_or(original));
    quote!(#error #item)
}

fn expand_emptied(mut item: Item, private: &TokenStream) -> syn::Result<TokenStream> {
    match &mut item {
        Item::Fn(method) if method.sig.receiver().is_some() => {
            let whole = expand_emptied(parse_quote!(impl Any { #method }), private)?;
            let members = syn::parse2::<syn::ItemImpl>(whole)?.items;
            return Ok(members.iter().map(ToTokens::to_token_stream).collect());
        }
        Item::Fn(it) => empty(&mut it.attrs, &mut it.sig, Some(&mut it.block)),
        Item::Impl(item) => item.items.iter_mut().for_each(|member| {
            if let ImplItem::Fn(it) = member {
                empty(&mut it.attrs, &mut it.sig, Some(&mut it.block));
            }
        }),
        Item::Trait(item) => item.items.iter_mut().for_each(|member| {
            if let TraitItem::Fn(it) = member {
                empty(&mut it.attrs, &mut it.sig, it.default.as_mut());
            }
        }),
        _ => {}
    }
    super::expand(item, private)
}

fn empty(attributes: &mut Vec<Attribute>, signature: &mut Signature, block: Option<&mut Block>) {
    attributes.push(parse_quote!(#[allow(warnings)]));
    for input in &mut signature.inputs {
        if let FnArg::Typed(input) = input {
            make_static(&mut input.ty);
        }
    }
    if let Some(block) = block {
        *block = parse_quote!({ loop {} });
    }
}

/// Follows the error's own advice about a function pointer or a `dyn`.
fn make_static(ty: &mut Type) {
    match ty {
        Type::FnPtr(syn::TypeFnPtr { lifetimes, inputs, output, .. }) => {
            let inputs = inputs.iter().map(|input| &input.ty);
            *ty = parse_quote!(impl #lifetimes Fn(#(#inputs),*) #output);
        }
        Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => {
            *ty = parse_quote!((impl ?Sized + #bounds));
        }
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. }) => make_static(elem),
        _ => {}
    }
}
