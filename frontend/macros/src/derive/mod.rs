//! `#[derive(DeviceType)]`.
//!
//! Every type gets an *outline*, which names its parts. It is also `Flat` if those are plain data, and an
//! `Element` if they can lie in a buffer.

mod bundle;
mod enumeration;
pub(crate) mod foreign;
mod repr;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Generics, Member, Type, parse_quote};

pub(crate) fn expand(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    match &item.data {
        Data::Struct(data) => {
            let impls = bundle::expand(item, &data.fields, private)
                .unwrap_or_else(|| structure(item, &data.fields, private));
            let constructor = crate::device::constructor::shadow(item, &data.fields, private)?;
            Ok(quote!(#impls #constructor))
        }
        Data::Enum(data) if !data.variants.is_empty() => {
            Ok(enumeration::expand(item, data, private))
        }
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

/// The item's generics, with `own` on itself and `bound` on each of `types`. The binders make a bound that
/// fails no error: the type then merely lacks the trait.
fn bounded(
    item: &DeriveInput,
    own: &TokenStream,
    types: &[&Type],
    bound: &TokenStream,
) -> Generics {
    let mut generics = item.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(for<'__any> Self: #own));
    for ty in types {
        let predicate = quote_spanned!(ty.span()=> for<'__any> #ty: #bound);
        predicates.push(parse_quote!(#predicate));
    }
    generics
}

/// `Element`, with those items.
fn element(
    item: &DeriveInput,
    types: &[&Type],
    private: &TokenStream,
    items: TokenStream,
) -> TokenStream {
    let generics = bounded(item, &quote!(#private::DeviceType), types, &quote!(#private::Element));
    let (name, (parameters, arguments, clause)) = (&item.ident, generics.split_for_impl());
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #private::Element for #name #arguments #clause { #items }
    }
}

/// The `Element` of a struct whose field of each type lies at that offset.
fn struct_element(
    item: &DeriveInput,
    types: &[&Type],
    offsets: &[TokenStream],
    private: &TokenStream,
) -> TokenStream {
    let items = quote! {
        const NEEDS_NORMALISING: bool = false #(|| <#types as #private::Element>::NEEDS_NORMALISING)*;
        const UNFIT: ::core::option::Option<&'static str> =
            #private::first_reason(&[#(<#types as #private::Element>::UNFIT),*]);

        unsafe fn normalise(_value: *mut Self) {
            #(unsafe { <#types as #private::Element>::normalise(_value.byte_add(#offsets).cast()) };)*
        }
    };
    element(item, types, private, items)
}

/// `Flat`, with those items. Only `Copy` shows that a generic type can be cloned, so that needs it.
fn flat(
    item: &DeriveInput,
    types: &[&Type],
    private: &TokenStream,
    items: TokenStream,
) -> TokenStream {
    if item.generics.lifetimes().next().is_some() {
        return TokenStream::new();
    }
    let copy = (!item.generics.params.is_empty()).then(|| quote!(+ ::core::marker::Copy));
    let own = quote!(::core::marker::Send + ::core::marker::Sync + 'static #copy);
    let generics = bounded(item, &own, types, &quote!(#private::Flat));
    let (name, (parameters, arguments, clause)) = (&item.ident, generics.split_for_impl());
    quote! {
        #[automatically_derived]
        unsafe impl #parameters #private::Flat for #name #arguments #clause { #items }
    }
}

/// `Outline`, with those items, and what every derived type has.
fn outline(item: &DeriveInput, private: &TokenStream, items: TokenStream) -> TokenStream {
    let (name, (parameters, arguments, clause)) = (&item.ident, item.generics.split_for_impl());
    let answers = [quote!(), quote!(&)].map(|reference| {
        quote! {
            #[doc(hidden)]
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #parameters ::core::convert::Into<#private::decoys::NotHidden> for #reference #name #arguments #clause {
                #[inline]
                fn into(self) -> #private::decoys::NotHidden { #private::decoys::NotHidden }
            }
        }
    });
    quote! {
        #(#answers)*

        #[automatically_derived]
        impl #parameters #private::Outline for #name #arguments #clause { #items }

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

/// The `Origin` of `Self`: its name, and its impls of std's traits.
fn origin(item: &DeriveInput, private: &TokenStream) -> TokenStream {
    let hides_clone = match item.generics.params.is_empty() {
        true => crate::device::inherent::has_one_of(&item.ident.to_token_stream(), &["clone"]),
        false => quote!(|_| false),
    };
    quote!(#private::origin!(Self, #hides_clone))
}

/// The name and form of each field, for an outline.
fn outlined_fields(fields: &Fields, private: &TokenStream) -> TokenStream {
    let (names, types) =
        (fields.members().map(|it| member_name(&it)), fields.iter().map(|field| &field.ty));
    quote!(::std::vec![#((#names, #private::Form::of::<#types>())),*])
}

/// The `Outline` of a struct.
fn struct_outline(item: &DeriveInput, fields: &Fields, private: &TokenStream) -> TokenStream {
    let (origin, fields) = (origin(item, private), outlined_fields(fields, private));
    outline(
        item,
        private,
        quote!(fn outline() -> #private::Type { #private::Type::open_struct(#origin, #fields) }),
    )
}

fn is_packed(item: &DeriveInput) -> bool {
    repr::words(item).any(|word| word == "packed")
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
    let offsets =
        Vec::from_iter(members.iter().map(|member| quote!(::core::mem::offset_of!(Self, #member))));
    let borrow =
        |member| if is_packed(item) { quote!(&{ self.#member }) } else { quote!(&self.#member) };
    let (borrowed, origin) = (members.iter().map(borrow), origin(item, private));
    let items = quote! {
        const WORDS: usize = 0 #(+ <#types as #private::Flat>::WORDS)*;
        const FIELDS: &'static [&'static str] = &[#(#names),*];

        fn data_type() -> #private::Type {
            #distinct
            #private::Type::structure::<Self>(
                #origin,
                ::std::vec![#((#names, <#types as #private::Flat>::data_type(), #offsets)),*],
            )
        }

        fn flatten(&self, _words: &mut #private::Words) {
            #(#private::Flat::flatten(#borrowed, _words);)*
        }

        fn restore(_words: &mut &[u64]) -> Self {
            Self { #(#members: #private::Flat::restore(_words)),* }
        }
    };
    let mut code = flat(item, &types, private, items);
    if !code.is_empty() {
        code.extend(struct_element(item, &types, &offsets, private));
    }
    code.extend(struct_outline(item, fields, private));
    code
}
