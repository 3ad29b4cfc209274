//! `#[device]` on std's traits, which cannot hold shadows: each is mirrored by a trait of ours.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syclone_syntax::builtins::Operator;
use syn::spanned::Spanned;
use syn::{FnArg, ImplItem, ImplItemFn, ItemImpl, Path, PathArguments};

use super::function::{Function, result_type};
use super::inherent;
use crate::body::{Body, Role};

/// The mirrored traits that lowering finds through a value's type, each with its method. Generic code needs
/// no bound on their mirrors.
const OF_VALUES: &[(&str, &str)] = &[
    ("Clone", "clone"),
    ("Deref", "deref"),
    ("DerefMut", "deref_mut"),
    ("Index", "index"),
    ("IndexMut", "index_mut"),
    ("Iterator", "next"),
    ("Ord", "cmp"),
    ("Product", "product"),
    ("Sum", "sum"),
];

/// Methods of mirrored traits that no kernel calls.
pub(super) const UNUSED: &[&str] = &["size_hint", "clone_from"];

/// The traits of std that have no methods to mirror, or that no kernel can use.
const FOR_THE_HOST: &str = "Debug Display Binary Octal LowerHex UpperHex LowerExp UpperExp Error FromStr \
    Hash Drop Copy Eq Send Sync AsRef AsMut Borrow BorrowMut IntoIterator FromIterator Extend TryFrom \
    ExactSizeIterator DoubleEndedIterator FusedIterator";

/// Whether generic code that has a bound of that name needs one on its mirror too.
pub(super) fn is_operator(name: &str) -> bool {
    Operator::named(name).is_some()
        || matches!(name, "PartialEq" | "PartialOrd" | "Default" | "From")
}

fn trait_name(item: &ItemImpl) -> Option<String> {
    Some(item.trait_.as_ref()?.0.segments.last()?.ident.to_string())
}

fn methods(item: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(method) => Some(method),
        _ => None,
    })
}

/// Whether it implements a mirrored trait. A user's own `Sum` or `Index` shows by its members.
fn is_mirrored(item: &ItemImpl, name: &str) -> bool {
    let has_type = || item.items.iter().any(|member| matches!(member, ImplItem::Type(_)));
    let is_stds = |method: &ImplItemFn| {
        OF_VALUES.iter().any(|known| known.0 == name && method.sig.ident == known.1)
            && match name {
                "Sum" | "Product" => {
                    method.sig.receiver().is_none() && method.sig.inputs.len() == 1
                }
                "Deref" | "Index" | "Iterator" => has_type(),
                _ => true,
            }
    };
    is_operator(name) || methods(item).any(is_stds)
}

/// Whether it implements a trait of std that no kernel can use, such as `Display`.
pub(super) fn is_for_the_host(item: &ItemImpl) -> bool {
    trait_name(item).is_some_and(|name| FOR_THE_HOST.split_whitespace().any(|known| name == known))
}

/// Whether the syntax shows that such a trait is std's, and not a `#[device]` trait of the same name.
pub(super) fn is_surely_for_the_host(item: &ItemImpl) -> bool {
    let is_from_std = |(path, _): &(Path, _)| {
        ["std", "core", "fmt"].iter().any(|it| path.segments[0].ident == it)
    };
    let has_its_method = methods(item)
        .any(|it| ["fmt", "drop", "from_str", "try_from"].iter().any(|name| it.sig.ident == name));
    let is_marker =
        trait_name(item).is_some_and(|name| ["Copy", "Eq", "Send", "Sync"].contains(&&*name));
    is_for_the_host(item)
        && (item.trait_.as_ref().is_some_and(is_from_std) || has_its_method || is_marker)
}

/// Spells out `Self::Output` and the like, which our trait does not have. `trait_` declares them.
fn qualify_output(tokens: TokenStream, trait_: &TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is = |at: usize, text: &str| matches!(tokens.get(at), Some(TokenTree::Ident(name)) if name == text);
    let replace = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) => {
            let mut inner = Group::new(group.delimiter(), qualify_output(group.stream(), trait_));
            inner.set_span(group.span());
            inner.into_token_stream()
        }
        _ if is(at, "Self") && ["Output", "Target", "Item"].iter().any(|name| is(at + 3, name)) => {
            quote!(<#token as #trait_>)
        }
        _ => token.to_token_stream(),
    };
    tokens.iter().enumerate().map(replace).collect()
}

/// The trait that declares the associated types of `path`.
fn declaring_trait(path: &Path, name: &str) -> TokenStream {
    let arguments = &path.segments.last().expect("a path has a segment").arguments;
    match name {
        "DerefMut" => quote!(::core::ops::Deref),
        "IndexMut" => quote!(::core::ops::Index #arguments),
        _ => path.to_token_stream(),
    }
}

/// If `item` implements one of those traits, the `Overload` that describes it.
pub(super) fn mirror(
    item: &ItemImpl,
    role: Role,
    private: &TokenStream,
) -> syn::Result<Option<TokenStream>> {
    let (Some((path, _)), Some(name)) =
        (&item.trait_, trait_name(item).filter(|name| is_mirrored(item, name)))
    else {
        return Ok(None);
    };
    let mut methods =
        methods(item).filter(|method| UNUSED.iter().all(|unused| method.sig.ident != unused));
    let (Some(method), None) = (methods.next(), methods.next()) else {
        let message =
            "a `#[device]` impl of this trait defines its one required method, and no other";
        return Err(syn::Error::new(path.span(), message));
    };
    let method: ImplItemFn =
        syn::parse2(qualify_output(method.to_token_stream(), &declaring_trait(path, &name)))?;
    let description =
        Function::new(&method.sig, &method.block, private)?.in_role(role).description()?;
    let segment = path.segments.last().expect("a path has a segment");
    let marker = &segment.ident;
    let operand = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.to_token_stream(),
        _ => quote!(Self),
    };
    let inputs = method.sig.inputs.iter().map(|input| match input {
        // Lowering is dynamically typed, so any iterator of those items will do.
        FnArg::Typed(_) if name == "Sum" || name == "Product" => {
            quote!(::core::iter::Empty<#operand>)
        }
        FnArg::Typed(input) => input.ty.to_token_stream(),
        FnArg::Receiver(receiver) => match &receiver.kind {
            syn::ReceiverKind::Reference(_, _, mutability) => quote!(&#mutability Self),
            syn::ReceiverKind::Typed(_, ty) => ty.to_token_stream(),
            _ => quote!(Self),
        },
    });
    let result = result_type(&method.sig, private);
    let generics = super::bounds::mirrored(&item.generics, private);
    let (parameters, _, clause) = generics.split_for_impl();
    let (self_ty, input, output) = (&item.self_ty, Body::input_slot(), Body::output_slot());
    let attributes = super::conditions(&item.attrs);
    // Whoever describes another crate's type answers for its inherent methods.
    let is_hidden =
        (role != Role::StandIn).then(|| inherent::overload_item_of(self_ty, &item.generics, &name));
    let indexing = (name == "Index").then(|| {
        quote!(#attributes impl #parameters #private::DeviceIndex<#operand> for #self_ty #clause {})
    });
    Ok(Some(quote! {
        #attributes
        impl #parameters #private::Overload<#private::op::#marker, #operand> for #self_ty #clause {
            #[inline]
            fn fact() -> #private::Fact {
                #private::Fact::Function(|| {
                    let #input = #private::Slot::<(#(#inputs,)*)>::NEW;
                    let #output = #private::Slot::<#result>::NEW;
                    #description
                })
            }

            #is_hidden
        }
        #indexing
    }))
}
