//! `#[device]` on std's traits, which cannot hold shadows: each is mirrored by a trait of ours.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Data, DeriveInput, FnArg, ImplItem, ItemImpl, Path, PathArguments, ReturnType, Token,
    parse_quote,
};

use super::function::Function;
use crate::body::Body;

const OPERATORS: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";
const OTHERS: &str = "Neg Not PartialEq PartialOrd Default From";

pub(super) fn is_mirrored(name: &str) -> bool {
    let operator = name.trim_end_matches("Assign");
    OPERATORS.split(' ').any(|known| known == operator)
        || OTHERS.split(' ').any(|known| known == name)
}

/// Spells out `Self::Output`, which our trait does not have.
fn qualify_output(tokens: TokenStream, trait_: &Path) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is = |at: usize, text: &str| matches!(tokens.get(at), Some(TokenTree::Ident(name)) if name == text);
    let replace = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) => {
            let mut inner = Group::new(group.delimiter(), qualify_output(group.stream(), trait_));
            inner.set_span(group.span());
            inner.into_token_stream()
        }
        _ if is(at, "Self") && is(at + 3, "Output") => quote!(<#token as #trait_>),
        _ => token.to_token_stream(),
    };
    tokens.iter().enumerate().map(replace).collect()
}

/// If `item` implements one of those traits, the `Overload` that describes it.
pub(super) fn mirror(item: &ItemImpl, private: &TokenStream) -> syn::Result<Option<TokenStream>> {
    let Some((path, _)) = &item.trait_ else { return Ok(None) };
    let Some(segment) = path.segments.last().filter(|last| is_mirrored(&last.ident.to_string()))
    else {
        return Ok(None);
    };
    let mut methods = item.items.iter().filter(|member| matches!(member, ImplItem::Fn(_)));
    let (Some(method), None) = (methods.next(), methods.next()) else {
        let message =
            "a `#[device]` impl of this trait defines its one required method, and no other";
        return Err(syn::Error::new(path.span(), message));
    };
    let method: syn::ImplItemFn = syn::parse2(qualify_output(method.to_token_stream(), path))?;
    let description = Function::new(&method.sig, &method.block, private)?.description()?;

    let marker = &segment.ident;
    let operand = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.to_token_stream(),
        _ => quote!(Self),
    };
    let inputs = method.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(input) => input.ty.to_token_stream(),
        FnArg::Receiver(receiver) => match &receiver.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => quote!(&#mutability Self),
            syn::ReceiverKind::Typed(_, ty) => ty.to_token_stream(),
            _ => quote!(Self),
        },
    });
    let result = match &method.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    let generics = super::bounds::mirrored(&item.generics, private);
    let (parameters, _, clause) = generics.split_for_impl();
    let (self_ty, input, output) = (&item.self_ty, Body::input_slot(), Body::output_slot());
    let attributes = super::conditions(&item.attrs);
    Ok(Some(quote! {
        #attributes
        impl #parameters #private::Overload<#private::op::#marker, #operand> for #self_ty #clause {
            fn fact() -> #private::Fact {
                #private::Fact::Function(|| {
                    let #input = #private::Slot::<(#(#inputs,)*)>::NEW;
                    let #output = #private::Slot::<#result>::NEW;
                    #description
                })
            }
        }
    }))
}

/// `#[device]` above a `derive`, which shows that the derived traits go field by field.
pub(super) fn derived(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    let mut derived = Vec::new();
    for attribute in item.attrs.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        let paths = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        derived.extend(paths.iter().filter_map(|path| Some(path.segments.last()?.ident.clone())));
    }
    let derives = |name: &str| derived.iter().any(|derived| derived == name);
    if !["PartialEq", "PartialOrd", "Default"].into_iter().any(derives) {
        let message = "on a type, `#[device]` goes above a `derive` of `PartialEq`, `PartialOrd` or \
                       `Default`; to use the type itself, add `#[derive(DeviceType)]`";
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
    if let Some(condition) = attributes.find(|attribute| attribute.path().is_ident("cfg")) {
        let message = "under `#[device]`, a field cannot be conditional: put `cfg` on the type";
        return Err(syn::Error::new(condition.span(), message));
    }
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    // The binder makes a bound that fails an error only where a kernel needs the trait.
    let implement = |trait_: &TokenStream, of_fields: &TokenStream, own: TokenStream, body| {
        let mut generics = item.generics.clone();
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.push(parse_quote!(for<'__any> Self: #own));
        for ty in &types {
            predicates.push(parse_quote!(for<'__any> #ty: #of_fields));
        }
        let (name, (parameters, arguments, clause)) = (&item.ident, generics.split_for_impl());
        let body: TokenStream = body;
        quote!(impl #parameters #trait_ for #name #arguments #clause { #body })
    };
    let overload = |name: TokenStream| quote!(#private::Overload<#private::op::#name>);
    let fact = |fact: TokenStream| quote!(fn fact() -> #private::Fact { #fact });
    let (mut code, sized) = (item.to_token_stream(), quote!(::core::marker::Sized));
    // `#[derive(DeviceType)]` already gives `==` to an enum without fields.
    if derives("PartialEq") && !(types.is_empty() && variants.is_some()) {
        let equal = overload(quote!(PartialEq));
        let fields =
            quote!(#private::Fact::FieldsEqual(::std::vec![#(<#types as #equal>::fact()),*]));
        code.extend(implement(&equal, &equal, sized.clone(), fact(fields)));
    }
    // An enum's tag counts its variants, while its order is that of their discriminants.
    let is_ordered_by_tag = |variant: &syn::Variant| variant.discriminant.is_none();
    if derives("PartialOrd") && variants.into_iter().flatten().all(is_ordered_by_tag) {
        let (lexical, order) = (quote!(#private::Lexical), fact(quote!(#private::Fact::Lexical)));
        code.extend(implement(&lexical, &lexical, sized.clone(), quote!()));
        code.extend(implement(&overload(quote!(PartialOrd)), &lexical, sized, order));
    }
    if derives("Default") {
        let default = overload(quote!(Default));
        let own = quote!(#private::DeviceType + ::core::default::Default);
        code.extend(implement(
            &default,
            &default,
            own,
            fact(quote!(#private::default_of::<Self>())),
        ));
    }
    Ok(code)
}

/// Whether it implements a trait of std that no kernel can use, such as `Display`.
pub(super) fn is_for_the_host(item: &syn::ItemImpl) -> bool {
    const TRAITS: &str = "Debug Display Binary Octal LowerHex UpperHex LowerExp UpperExp Error FromStr \
        Hash Drop Clone Copy Eq Ord Send Sync Index IndexMut Deref DerefMut AsRef AsMut Borrow BorrowMut \
        Iterator IntoIterator FromIterator Extend Sum Product TryFrom";
    let name = item.trait_.as_ref().and_then(|(path, _)| path.segments.last());
    name.is_some_and(|name| TRAITS.split_whitespace().any(|known| name.ident == known))
}

/// Whether a type derives `DeviceType`, and something that `#[device]` would let kernels use.
pub(super) fn derives_operators(attributes: &[syn::Attribute]) -> bool {
    let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let tokens =
        lists.filter(|list| list.path.is_ident("derive")).flat_map(|list| list.tokens.clone());
    let names = Vec::from_iter(tokens.map(|token| token.to_string()));
    let has = |name: &str| names.iter().any(|own| own == name);
    has("DeviceType") && ["PartialEq", "PartialOrd", "Default"].into_iter().any(has)
}
