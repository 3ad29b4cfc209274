//! `#[device]` above a `derive`, which shows that the derived traits go field by field.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Path, Token, Type, parse_quote};

use super::inherent;

/// The derives that kernels can use.
const USABLE: [&str; 5] = ["Clone", "PartialEq", "PartialOrd", "Ord", "Default"];

fn derives(attributes: &[Attribute], name: &str) -> bool {
    let lists = attributes.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let mut paths = lists
        .flat_map(|list| list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated))
        .flatten();
    paths.any(|path| path.segments.last().is_some_and(|last| last.ident == name))
}

/// Whether a type derives `DeviceType`, and something that `#[device]` would let kernels use.
pub(super) fn is_usable(attributes: &[Attribute]) -> bool {
    derives(attributes, "DeviceType") && USABLE.iter().any(|name| derives(attributes, name))
}

pub(super) fn expand(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    let derives = |name: &str| derives(&item.attrs, name);
    if !USABLE.into_iter().any(derives) && !derives("DeviceType") {
        let message = "on a type, `#[device]` goes above a `derive` of `Clone`, `Default` or a comparison; \
                       to use the type itself, add `#[derive(DeviceType)]`";
        return Err(syn::Error::new(item.ident.span(), message));
    }
    let (fields, variants): (Vec<_>, _) = match &item.data {
        Data::Struct(data) => (data.fields.iter().collect(), None),
        Data::Enum(data) => (
            data.variants.iter().flat_map(|variant| &variant.fields).collect(),
            Some(&data.variants),
        ),
        Data::Union(_) => return Ok(item.to_token_stream()),
    };
    // Unlike a derive, an attribute sees the fields that `cfg` removes.
    let with_fields = variants.into_iter().flatten().filter(|variant| !variant.fields.is_empty());
    let attributes = fields.iter().map(|field| &field.attrs);
    let mut attributes = attributes.chain(with_fields.map(|variant| &variant.attrs)).flatten();
    let is_by_fields = ["PartialEq", "PartialOrd", "Default"].into_iter().any(derives);
    if let Some(condition) =
        attributes.find(|attribute| is_by_fields && attribute.path().is_ident("cfg"))
    {
        let message = "under `#[device]`, a field cannot be conditional: put `cfg` on the type";
        return Err(syn::Error::new(condition.span(), message));
    }
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let (mut code, derived) = (item.to_token_stream(), Derived { item, private });
    // `#[derive(DeviceType)]` already gives `==` to an enum without fields.
    if derives("PartialEq") && !(types.is_empty() && variants.is_some()) {
        let equal = derived.mirror("PartialEq");
        let fact = quote!(FieldsEqual(::std::vec![#(<#types as #equal>::fact()),*]));
        code.extend(derived.overload("PartialEq", &types, &equal, &fact));
    }
    if derives("PartialOrd") {
        let lexical = quote!(#private::Lexical);
        // An enum's tag counts its variants, while its order is that of their discriminants.
        if types.is_empty() || variants.into_iter().flatten().all(|it| it.discriminant.is_none()) {
            code.extend(derived.implement(&lexical, &types, &lexical, &quote!()));
            code.extend(derived.overload("PartialOrd", &types, &lexical, &quote!(Lexical)));
            code.extend(
                derives("Ord").then(|| derived.overload("Ord", &[], &quote!(), &quote!(Fieldwise))),
            );
        }
    }
    if derives("Clone") {
        code.extend(derived.overload("Clone", &[], &quote!(), &quote!(Fieldwise)));
    }
    if derives("Default") {
        let own: Type = parse_quote!(Self);
        let default = derived.mirror("Default");
        code.extend(match variants {
            Some(_) => {
                let bound = quote!(#private::Flat + ::core::default::Default);
                derived.overload("Default", &[&own], &bound, &quote!(default_of::<Self>()))
            }
            None => {
                let fact =
                    quote!(default_fields::<Self>(::std::vec![#(<#types as #default>::fact()),*]));
                derived.overload("Default", &types, &default, &fact)
            }
        });
    }
    Ok(code)
}

struct Derived<'a> {
    item: &'a DeriveInput,
    private: &'a TokenStream,
}

impl Derived<'_> {
    fn mirror(&self, name: &str) -> TokenStream {
        let (private, name) = (self.private, format_ident!("{name}"));
        quote!(#private::Overload<#private::op::#name>)
    }

    /// The mirror of the trait `name`, where each of `types` has `bound`. `fact` is an item of `Fact`.
    fn overload(
        &self,
        name: &str,
        types: &[&Type],
        bound: &TokenStream,
        fact: &TokenStream,
    ) -> TokenStream {
        let private = self.private;
        let is_hidden = match self.item.generics.params.is_empty() {
            true => inherent::overload_item(&self.item.ident.to_token_stream(), name),
            false => inherent::unknown(),
        };
        let items = quote!(fn fact() -> #private::Fact { #private::Fact::#fact } #is_hidden);
        self.implement(&self.mirror(name), types, bound, &items)
    }

    /// The binder makes a bound that fails an error only where a kernel needs the trait.
    fn implement(
        &self,
        trait_: &TokenStream,
        types: &[&Type],
        bound: &TokenStream,
        items: &TokenStream,
    ) -> TokenStream {
        let mut generics = self.item.generics.clone();
        let predicates = &mut generics.make_where_clause().predicates;
        let private = self.private;
        predicates.push(parse_quote!(for<'__any> Self: #private::Outline));
        for ty in types {
            predicates.push(parse_quote!(for<'__any> #ty: #bound));
        }
        let (name, (parameters, arguments, clause)) = (&self.item.ident, generics.split_for_impl());
        quote!(#[automatically_derived] impl #parameters #trait_ for #name #arguments #clause { #items })
    }
}
