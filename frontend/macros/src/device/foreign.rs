//! `#[device(foreign)]` on an `impl`, whose functions stand in for those of another crate.
//!
//! Only their descriptions are kept. Rust, and so the `check` device, calls the other crate's own code.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syclone_syntax::builtins::{Operands, Operator};
use syn::spanned::Spanned;
use syn::{ImplItem, ItemImpl};

use super::function::Function;
use super::{bounds, conditions, std_traits};
use crate::body::Role;
use crate::hiding;

pub(crate) fn expand(item: &ItemImpl, private: &TokenStream) -> syn::Result<TokenStream> {
    if let Some((path, _)) = &item.trait_ {
        let message =
            "of other crates' traits, only std's operators and conversions can be `foreign`";
        let mirror = std_traits::mirror(item, Role::StandIn, private)?;
        let mirror = mirror.ok_or_else(|| syn::Error::new(path.span(), message))?;
        let references = for_references(item, path, private);
        return Ok(quote!(#mirror #references));
    }
    // A type can have several such impls, and a glob import brings them all.
    let mut hasher = DefaultHasher::new();
    item.to_token_stream().to_string().hash(&mut hasher);
    let name = format_ident!("StandIns{:x}", hasher.finish());
    let marker = format_ident!("{name}Marker");
    let (mut declared, mut defined, mark) = (Vec::new(), Vec::new(), hiding::mark());
    for member in &item.items {
        let ImplItem::Fn(method) = member else {
            return Err(syn::Error::new(member.span(), "a `foreign` impl holds functions alone"));
        };
        let attributes = conditions(&method.attrs);
        let (signature, shadow) =
            Function::new(&method.sig, &method.block, private)?.stand_in_shadow(&marker)?;
        declared.push(quote!(#attributes #mark #signature;));
        // With `inline`, only a kernel that calls it has it compiled.
        defined.push(quote!(#attributes #[inline] #shadow));
    }
    let generics = bounds::mirrored(&item.generics, private);
    let (ty, attributes) = (&item.self_ty, conditions(&item.attrs));
    let (parameters, arguments, clause) = generics.split_for_impl();
    Ok(quote! {
        #attributes pub struct #marker;
        #attributes impl #parameters #private::stand_ins::Owner<#marker> for #ty #clause {}
        #attributes pub trait #name #parameters: ::core::marker::Sized #clause { #(#declared)* }
        #attributes impl #parameters #name #arguments for #ty #clause { #(#defined)* }
    })
}

/// The same operator on references to its operands, for which copies stand.
fn for_references(item: &ItemImpl, trait_: &syn::Path, private: &TokenStream) -> TokenStream {
    let (segment, left) = (trait_.segments.last().expect("a path has a segment"), &item.self_ty);
    let (marker, name) = (&segment.ident, segment.ident.to_string());
    let right = match &segment.arguments {
        syn::PathArguments::AngleBracketed(list) => list.args.to_token_stream(),
        _ => left.to_token_stream(),
    };
    let (own, borrowed) = (quote!(), quote!(&));
    let forms: &[_] = match Operator::named(&name).map(|operator| operator.operands) {
        None => &[],
        Some(Operands::Unary) => &[(&borrowed, &borrowed)],
        Some(Operands::Assigning) => &[(&own, &borrowed)],
        Some(Operands::Binary) => &[(&own, &borrowed), (&borrowed, &own), (&borrowed, &borrowed)],
    };
    let (generics, attributes) =
        (bounds::mirrored(&item.generics, private), conditions(&item.attrs));
    let (parameters, _, clause) = generics.split_for_impl();
    let implement = |(first, second): &(&TokenStream, &TokenStream)| {
        quote! {
            #attributes
            impl #parameters #private::Overload<#private::op::#marker, #second #right> for #first #left #clause {
                #[inline]
                fn fact() -> #private::Fact {
                    <#left as #private::Overload<#private::op::#marker, #right>>::fact()
                }
            }
        }
    };
    forms.iter().map(implement).collect()
}
