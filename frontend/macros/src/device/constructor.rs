//! A tuple struct in lower case, such as `f32x4`, whose constructor device code takes for a function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Fields, Visibility, parse_quote};

use super::function::Function;
use crate::body::{allowances, is_capitalised};

/// The shadow of that function, if the struct is such a one.
pub(crate) fn shadow(
    item: &DeriveInput,
    fields: &Fields,
    private: &TokenStream,
) -> syn::Result<Option<TokenStream>> {
    let name = &item.ident;
    if is_capitalised(name)
        || !matches!(fields, Fields::Unnamed(_))
        || item.generics.lt_token.is_some()
    {
        return Ok(None);
    }
    let values = Vec::from_iter((0..fields.len()).map(|at| format_ident!("field{at}")));
    let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
    let signature = parse_quote!(fn #name(#(#values: #types),*) -> #name);
    let body = parse_quote!({ #name { #(#members: #values),* } });
    let shadow = Function::new(&signature, &body, private)?.free_shadow(&quote!(#name))?;
    let mut visibilities = fields.iter().map(|field| &field.vis);
    let visibility =
        visibilities.find(|it| !matches!(it, Visibility::Public(_))).unwrap_or(&item.vis);
    let allowances = allowances();
    Ok(Some(quote!(#allowances impl #name { #[doc(hidden)] #visibility #shadow })))
}
