//! `#[derive(DeviceType)]` on an enum.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{DataEnum, DeriveInput, Fields, Type};

use super::{flat, member_name, origin, outline, outlined_fields, repr};

pub(super) fn expand(item: &DeriveInput, data: &DataEnum, private: &TokenStream) -> TokenStream {
    let types: Vec<_> = data.variants.iter().flat_map(|v| &v.fields).map(|f| &f.ty).collect();
    let is_plain = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let idents = Vec::from_iter(data.variants.iter().map(|variant| &variant.ident));
    let plain = if is_plain { &idents[..] } else { &[] };
    let repr = repr::Repr::of(item, data);
    let layout = repr.as_ref().map(|repr| repr.layout(private));
    let (origin, tags) = (origin(item, private), 0..idents.len());
    let names = Vec::from_iter(idents.iter().map(|ident| ident.unraw().to_string()));
    let described = data.variants.iter().map(|variant| {
        let names = variant.fields.members().map(|member| member_name(&member));
        let types = variant.fields.iter().map(|field| &field.ty);
        quote!(::std::vec![#((#names, <#types as #private::Flat>::data_type())),*])
    });
    let words = words(data, &types, private);
    let items = quote! {
        const WORDS: usize = 1 #(+ <#types as #private::Flat>::WORDS)*;

        fn data_type() -> #private::Type {
            #private::Type::enumeration(
                #origin,
                ::std::vec![#((#names, #described)),*],
                ::std::vec![#(Self::#plain as i128),*],
            )#layout
        }

        #words
    };
    let mut code = flat(item, &types, private, items);
    code.extend(repr.filter(|_| !code.is_empty()).map(|repr| repr.element(item, &types, private)));
    let outlined = data.variants.iter().map(|variant| outlined_fields(&variant.fields, private));
    let items = quote! {
        fn outline() -> #private::Type {
            #private::Type::open_enum(#origin, ::std::vec![#((#names, #outlined)),*])
        }

        fn variant(&self) -> usize {
            match self { #(Self::#idents { .. } => #tags),* }
        }
    };
    code.extend(outline(item, private, items));
    // With no fields there are few enough values to ask `==` about every pair.
    if is_plain && item.generics.params.is_empty() {
        let name = &item.ident;
        let inherent = crate::device::inherent::overload_item(&quote!(#name), "PartialEq");
        code.extend(quote! {
            #[automatically_derived]
            impl #private::Overload<#private::op::PartialEq> for #name
            where
                for<'__any> #name: ::core::cmp::PartialEq,
            {
                fn fact() -> #private::Fact {
                    #private::equality_table(&[#(Self::#plain),*])
                }

                #inherent
            }
        });
    }
    code
}

/// `flatten` and `restore`. `types` are those of the fields of all variants.
fn words(data: &DataEnum, types: &[&Type], private: &TokenStream) -> TokenStream {
    let (mut flattened, mut restored, mut locals) = (vec![], vec![], vec![]);
    for (tag, variant) in (0u64..).zip(&data.variants) {
        let first = locals.len();
        locals.extend((first..first + variant.fields.len()).map(|at| format_ident!("__field{at}")));
        let (ident, members, own) = (&variant.ident, variant.fields.members(), &locals[first..]);
        let (whole, types) =
            (quote!(Self::#ident { #(#members: #own),* }), &types[first..locals.len()]);
        flattened.push(quote! {
            match self {
                #whole => { #(#private::Flat::flatten(#own, __words);)* }
                _ => __words.resize(__words.len() #(+ <#types as #private::Flat>::WORDS)*, 0),
            }
        });
        let is_last = tag + 1 == data.variants.len() as u64;
        restored.push(if is_last { quote!(_ => #whole) } else { quote!(#tag => #whole) });
    }
    quote! {
        #[allow(unreachable_patterns)]
        fn flatten(&self, __words: &mut #private::Words) {
            __words.push(#private::Outline::variant(self) as u64);
            #(#flattened)*
        }

        fn restore(__words: &mut &[u64]) -> Self {
            let __tag = <u64 as #private::Flat>::restore(__words);
            #(let #locals: #types = #private::Flat::restore(__words);)*
            match __tag { #(#restored),* }
        }
    }
}
