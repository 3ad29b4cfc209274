//! `#[device]` on std's traits, which cannot hold shadows: each is mirrored by a trait of ours.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    DeriveInput, FnArg, ImplItem, ItemImpl, Path, PathArguments, ReturnType, Token, parse_quote,
};

use super::function::Function;
use crate::body::Body;

const OPERATORS: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr";
const OTHERS: &str = "Neg Not PartialEq PartialOrd Default From";

fn is_mirrored(path: &Path) -> bool {
    let Some(last) = path.segments.last() else { return false };
    let name = last.ident.to_string();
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
    let Some((path, _)) = item.trait_.as_ref().filter(|(path, _)| is_mirrored(path)) else {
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

    let segment = path.segments.last().expect("a mirrored path has a name");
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
    let (parameters, _, clause) = item.generics.split_for_impl();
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

/// `#[device]` above a `derive`, which shows that `==` compares field by field.
pub(super) fn derived(item: &DeriveInput, private: &TokenStream) -> syn::Result<TokenStream> {
    let derives = item.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let mut derives_equality = false;
    for attribute in derives {
        let paths = attribute.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        let mut names = paths.iter().filter_map(|path| path.segments.last());
        derives_equality |= names.any(|segment| segment.ident == "PartialEq");
    }
    if !derives_equality {
        let message = "on a type, `#[device]` goes above `#[derive(PartialEq)]`, to allow `==` in \
                       kernels; to use the type itself, add `#[derive(DeviceType)]`";
        return Err(syn::Error::new(item.ident.span(), message));
    }
    let types: Vec<_> = match &item.data {
        syn::Data::Struct(data) => data.fields.iter().map(|field| &field.ty).collect(),
        syn::Data::Enum(data) => {
            data.variants.iter().flat_map(|v| &v.fields).map(|f| &f.ty).collect()
        }
        syn::Data::Union(_) => Vec::new(),
    };
    // `#[derive(DeviceType)]` already gives `==` to an enum without fields.
    if types.is_empty() && matches!(item.data, syn::Data::Enum(_)) {
        return Ok(item.to_token_stream());
    }
    let equality = quote!(#private::Overload<#private::op::PartialEq>);
    let mut generics = item.generics.clone();
    for ty in &types {
        generics.make_where_clause().predicates.push(parse_quote!(#ty: #equality));
    }
    let (parameters, arguments, clause) = generics.split_for_impl();
    let name = &item.ident;
    Ok(quote! {
        #item

        impl #parameters #equality for #name #arguments #clause {
            fn fact() -> #private::Fact {
                #private::Fact::FieldsEqual(::std::vec![#(<#types as #equality>::fact()),*])
            }
        }
    })
}
