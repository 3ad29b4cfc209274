//! `#[derive(DeviceType)]`.

mod bundle;
mod repr;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Generics, Member, Type, parse_quote};

pub(crate) fn expand(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    match &item.data {
        Data::Struct(data) => Ok(bundle::expand(item, &data.fields, private)
            .unwrap_or_else(|| structure(item, &data.fields, private))),
        Data::Enum(data) if !data.variants.is_empty() => Ok(enumeration(item, data, private)),
        _ => Err(syn::Error::new(
            item.ident.span(),
            "`DeviceType` can be derived for structs, and for enums that have a variant",
        )),
    }
}

pub(crate) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The item's generics, with `bound` on each of `types`.
fn bounded(
    item: &DeriveInput,
    types: &[&Type],
    binder: &TokenStream,
    bound: &TokenStream,
) -> Generics {
    let mut generics = item.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static));
    for ty in types {
        let predicate = quote_spanned!(ty.span()=> #binder #ty: #bound);
        predicates.push(parse_quote!(#predicate));
    }
    generics
}

fn device_type(
    item: &DeriveInput,
    types: &[&Type],
    private: &TokenStream,
    items: TokenStream,
) -> TokenStream {
    let generics = bounded(item, types, &quote!(), &quote!(#private::DeviceType));
    let (parameters, arguments, clause) = generics.split_for_impl();
    let name = &item.ident;
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #private::DeviceType for #name #arguments #clause { #items }

        #[automatically_derived]
        impl #parameters #private::decoys::Derived for #name #arguments #clause {}

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #parameters #private::Overload<#private::op::From> for #name #arguments #clause {
            fn fact() -> #private::Fact {
                #private::Fact::Builtin(::core::option::Option::None)
            }
        }
    }
}

fn structure(item: &DeriveInput, fields: &Fields, private: &TokenStream) -> TokenStream {
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let members: Vec<_> = fields.members().collect();
    let names: Vec<_> = members.iter().map(member_name).collect();
    // A lone field can only be the target of a `Deref`, and then means the same.
    let distinct = (names.len() > 1).then(|| {
        quote_spanned! {item.ident.span()=>
            const {
                #[allow(unused_imports)]
                use #private::WithoutDeref as _;
                #private::assert_distinct(&[#(#names),*], #private::DerefTarget::<Self>::FIELDS)
            };
        }
    });
    let device_type = device_type(
        item,
        &types,
        private,
        quote! {
            const WORDS: usize = 0 #(+ <#types as #private::DeviceType>::WORDS)*;

            const FIELDS: &'static [&'static str] = &[#(#names),*];

            fn data_type() -> #private::Type {
                #distinct
                #private::Type::structure::<Self>(::std::vec![#((
                    #names,
                    <#types as #private::DeviceType>::data_type(),
                    ::core::mem::offset_of!(Self, #members),
                )),*])
            }

            fn flatten(&self, _words: &mut #private::Words) {
                #(#private::DeviceType::flatten(&{ self.#members }, _words);)*
            }

            fn restore(_words: &mut &[u64]) -> Self {
                Self { #(#members: #private::DeviceType::restore(_words)),* }
            }
        },
    );
    // The binder makes a bound that fails no error: the struct is then merely not an element.
    let generics = bounded(item, &types, &quote!(for<'__any>), &quote!(#private::Element));
    let (parameters, arguments, clause) = generics.split_for_impl();
    let name = &item.ident;
    quote! {
        #device_type

        #[automatically_derived]
        unsafe impl #parameters #private::Element for #name #arguments #clause {
            const NEEDS_NORMALISING: bool = false #(|| <#types as #private::Element>::NEEDS_NORMALISING)*;

            const UNFIT: ::core::option::Option<&'static str> =
                #private::first_reason(&[#(<#types as #private::Element>::UNFIT),*]);

            unsafe fn normalise(_value: *mut Self) {
                #(unsafe { #private::Element::normalise(&raw mut (*_value).#members) };)*
            }
        }
    }
}

fn enumeration(item: &DeriveInput, data: &DataEnum, private: &TokenStream) -> TokenStream {
    let types: Vec<_> = data.variants.iter().flat_map(|v| &v.fields).map(|f| &f.ty).collect();
    let (mut described, mut tags, mut flattened, mut restored) = (vec![], vec![], vec![], vec![]);
    let mut locals = 0..;
    let mut all_locals = Vec::new();
    for (tag, variant) in (0u64..).zip(&data.variants) {
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        let members: Vec<_> = variant.fields.members().collect();
        let names = members.iter().map(member_name);
        let types: Vec<_> = variant.fields.iter().map(|field| &field.ty).collect();
        let locals: Vec<_> =
            locals.by_ref().take(types.len()).map(|at: u32| format_ident!("__field{at}")).collect();
        let whole = quote!(Self::#ident { #(#members: #locals),* });
        described.push(quote! {
            (#name, ::std::vec![#((#names, <#types as #private::DeviceType>::data_type())),*])
        });
        tags.push(quote!(Self::#ident { .. } => #tag));
        flattened.push(quote! {
            match self {
                #whole => { #(#private::DeviceType::flatten(#locals, __words);)* }
                _ => __words.resize(__words.len() #(+ <#types as #private::DeviceType>::WORDS)*, 0),
            }
        });
        let is_last = tag + 1 == data.variants.len() as u64;
        restored.push(if is_last { quote!(_ => #whole) } else { quote!(#tag => #whole) });
        all_locals.extend(locals);
    }
    let is_plain = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let plain = data.variants.iter().filter(|_| is_plain).map(|variant| &variant.ident);
    let plain: Vec<_> = plain.collect();
    let (name, repr) = (&item.ident, repr::Repr::of(item, data));
    let layout = repr.as_ref().map(|repr| repr.layout(private));
    let element = repr.map(|repr| repr.element(item, &types, private));
    let device_type = device_type(
        item,
        &types,
        private,
        quote! {
            const WORDS: usize = 1 #(+ <#types as #private::DeviceType>::WORDS)*;

            fn data_type() -> #private::Type {
                #private::Type::enumeration(
                    ::core::any::type_name::<Self>(),
                    ::std::vec![#(#described),*],
                    ::std::vec![#(Self::#plain as i128),*],
                )#layout
            }

            #[allow(unreachable_patterns)]
            fn flatten(&self, __words: &mut #private::Words) {
                __words.push(match self { #(#tags),* });
                #(#flattened)*
            }

            fn restore(__words: &mut &[u64]) -> Self {
                let __tag = <u64 as #private::DeviceType>::restore(__words);
                #(let #all_locals: #types = #private::DeviceType::restore(__words);)*
                match __tag { #(#restored),* }
            }
        },
    );
    // With no fields there are few enough values to ask `==` about every pair.
    let equality = (is_plain && item.generics.params.is_empty()).then(|| {
        quote! {
            #[automatically_derived]
            impl #private::Overload<#private::op::PartialEq> for #name
            where
                for<'__any> #name: ::core::cmp::PartialEq,
            {
                fn fact() -> #private::Fact {
                    #private::equality_table(&[#(Self::#plain),*])
                }
            }
        }
    });
    quote!(#device_type #element #equality)
}
