//! `#[device(unsafe(foreign))]` on a struct, which describes the type of that name that is in scope.
//!
//! That type's fields may be private or lie in a SIMD register, so they are reached by their offsets.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput};

use super::{flat, member_name, origin, struct_element, struct_outline};

pub(crate) fn expand(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(syn::Error::new(
            item.ident.span(),
            "only a struct can be described as `foreign`",
        ));
    };
    let types = Vec::from_iter(data.fields.iter().map(|field| &field.ty));
    let names = Vec::from_iter(data.fields.members().map(|member| member_name(&member)));
    let layouts = quote!(&[#(::core::alloc::Layout::new::<#types>()),*]);
    let offset = |at| quote!(const { #private::offset_in_c::<Self>(#layouts, #at) });
    let (offsets, origin) = (Vec::from_iter((0..types.len()).map(offset)), origin(item, private));
    let items = quote! {
        const WORDS: usize = 0 #(+ <#types as #private::Flat>::WORDS)*;
        const FIELDS: &'static [&'static str] = &[#(#names),*];

        fn data_type() -> #private::Type {
            #private::Type::structure::<Self>(
                #origin,
                ::std::vec![#((#names, <#types as #private::Flat>::data_type(), #offsets)),*],
            )
        }

        fn flatten(&self, _words: &mut #private::Words) {
            let _start = ::core::ptr::from_ref(self);
            #(#private::Flat::flatten(unsafe { &*_start.byte_add(#offsets).cast::<#types>() }, _words);)*
        }

        fn restore(_words: &mut &[u64]) -> Self {
            let mut _value = ::core::mem::MaybeUninit::<Self>::zeroed();
            #(
                let _field = <#types as #private::Flat>::restore(_words);
                unsafe { _value.as_mut_ptr().byte_add(#offsets).cast::<#types>().write(_field) };
            )*
            unsafe { _value.assume_init() }
        }
    };
    let (flat, outline) =
        (flat(item, &types, private, items), struct_outline(item, &data.fields, private));
    let element = struct_element(item, &types, &offsets, private);
    Ok(quote!(#flat #element #outline))
}
