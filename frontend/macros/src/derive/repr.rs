//! What an integer `repr` adds to an enum: a fixed layout, so that buffers can hold it.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{DataEnum, DeriveInput, Ident, Type};

const INTEGERS: [&str; 10] =
    ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];

pub(super) struct Repr {
    integer: Ident,
    is_c: bool,
    /// An expression of that integer for each variant.
    discriminants: Vec<TokenStream>,
}

/// The words in an item's `repr` attributes.
pub(super) fn words(item: &DeriveInput) -> impl Iterator<Item = Ident> {
    let lists = item.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let lists = lists.filter(|list| list.path.is_ident("repr"));
    lists.flat_map(|list| list.tokens.clone()).filter_map(|token| match token {
        TokenTree::Ident(word) => Some(word),
        _ => None,
    })
}

impl Repr {
    pub(super) fn of(item: &DeriveInput, data: &DataEnum) -> Option<Self> {
        let words: Vec<_> = words(item).collect();
        let integer = words.iter().find(|word| INTEGERS.iter().any(|name| word == name))?.clone();
        let (mut stated, mut since, mut discriminants) = (quote!(0), 0i128, Vec::new());
        for variant in &data.variants {
            if let Some((_, number)) = &variant.discriminant {
                (stated, since) = (number.to_token_stream(), 0);
            }
            discriminants
                .push(quote!(::core::convert::identity::<#integer>(#stated) as i128 + #since));
            since += 1;
        }
        Some(Self { integer, is_c: words.iter().any(|word| word == "C"), discriminants })
    }

    /// The call that gives an enum's `Type` this layout.
    pub(super) fn layout(&self, private: &TokenStream) -> TokenStream {
        let Self { integer, is_c, discriminants } = self;
        quote!(.stored_as(#private::Repr {
            tag: <#integer as #private::Flat>::data_type(),
            discriminants: ::std::vec![#(#discriminants),*],
            is_c: #is_c,
            bytes: ::core::mem::size_of::<Self>(),
            align: ::core::mem::align_of::<Self>(),
        }))
    }

    pub(super) fn element(
        &self,
        item: &DeriveInput,
        fields: &[&Type],
        private: &TokenStream,
    ) -> TokenStream {
        let Self { integer, discriminants, .. } = self;
        let items = quote! {
            const NEEDS_NORMALISING: bool = true;

            const UNFIT: ::core::option::Option<&'static str> = if !(#(#discriminants == 0)||*) {
                ::core::option::Option::Some(
                    "an enum in a buffer needs a variant whose discriminant is 0, as new buffers hold zeros",
                )
            } else if false #(|| <#fields as #private::Element>::NEEDS_NORMALISING)* {
                ::core::option::Option::Some(
                    "an enum in a buffer cannot have a `bool` or an enum in a field, which a data race \
                     could leave invalid: use an integer",
                )
            } else {
                ::core::option::Option::None
            };

            unsafe fn normalise(__value: *mut Self) {
                let __tag = unsafe { __value.cast::<#integer>().read_unaligned() } as i128;
                if ![#(#discriminants),*].contains(&__tag) {
                    unsafe { __value.cast::<u8>().write_bytes(0, ::core::mem::size_of::<Self>()) };
                }
            }
        };
        super::element(item, fields, private, items)
    }
}
