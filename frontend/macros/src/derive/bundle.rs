//! A struct that holds buffers is no data, so it gets a trait of its own.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Fields, Type, parse_quote};

use super::member_name;

/// Both always have an element's type, unlike most types of a user's own with those names.
fn is_handle(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_handle(&group.elem),
        Type::Path(path) => path.path.segments.last().is_some_and(|last| {
            (last.ident == "Buffer" || last.ident == "Usm") && !last.arguments.is_none()
        }),
        _ => false,
    }
}

/// Nothing, unless the type of some field is written as a `Buffer` or a `Usm`.
pub(super) fn expand(
    item: &DeriveInput,
    fields: &Fields,
    private: &TokenStream,
) -> Option<TokenStream> {
    fields.iter().find(|field| is_handle(&field.ty))?;
    let (mut generics, mut copies, mut shown) = (item.generics.clone(), Vec::new(), Vec::new());
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    for (member, field) in fields.members().zip(fields) {
        let (name, ty) = (member_name(&member), &field.ty);
        if is_handle(ty) {
            copies.push(quote!(#member: #private::FieldHandle::renamed(&self.#member)));
            shown.push(quote!(#private::Fields::memory(__fields, #name, &self.#member);));
        } else {
            predicates.push(parse_quote!(#ty: #private::DeviceType));
            copies.push(quote!(#member: self.#member));
            shown.push(quote!(#private::Fields::data(__fields, #name, &self.#member);));
        }
    }
    let (name, (parameters, arguments, clause)) = (&item.ident, generics.split_for_impl());
    Some(quote! {
        #[automatically_derived]
        unsafe impl #parameters #private::Bundle for #name #arguments #clause {
            type Owned = Self;

            fn copy(&self) -> Self {
                Self { #(#copies),* }
            }

            fn show(&self, __fields: &mut impl #private::Fields) {
                #(#shown)*
            }
        }
    })
}
