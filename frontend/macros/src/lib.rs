//! The procedural macros of syclone. They see syntax alone, and leave every type to rustc.
//!
//! `body` turns code into three things: the same code with its indexing rewritten and with
//! *probes*, which tie expressions' types to zero-sized slots; a syntax tree; and *facts*, which
//! are expressions that read the slots after rustc has inferred them.

mod body;
mod derive;
mod device;
mod hiding;
mod kernel;
mod relay;
mod shadows;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::Ident;

use body::conditional::Versions;

/// What `syclone::kernel!` expands to, with the path of its crate in front.
#[doc(hidden)]
#[proc_macro]
pub fn expand_kernel(input: TokenStream) -> TokenStream {
    let input = proc_macro2::TokenStream::from(input);
    let krate = input.clone().into_iter().next();
    if let Some(Versions { condition, with, without }) = body::conditional::split(input.clone()) {
        let again = quote!(#krate::__private::expand_kernel);
        return quote!({ #[cfg(#condition)] { #again!(#with) } #[cfg(not(#condition))] { #again!(#without) } }).into();
    }
    let relayed = |error| {
        let relay = relay::relay("kernel", input.clone(), &error, &quote!(#krate::__private));
        relay.map(|call| quote!({ #call })).ok_or(error)
    };
    finish(syn::parse2(input.clone()).and_then(kernel::expand).or_else(relayed))
}

/// Goes on with a kernel or a `#[device]` item, once rustc has expanded a macro in it.
#[doc(hidden)]
#[proc_macro]
pub fn resume(input: TokenStream) -> TokenStream {
    match syn::parse(input) {
        Ok(relay::Resumed { job, code }) if job == "kernel" => expand_kernel(code.into()),
        Ok(resumed) => device(TokenStream::new(), resumed.code.into()),
        Err(error) => finish(Err(error)),
    }
}

/// `docs/language.md` says what the item may contain.
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let (original, private) = (proc_macro2::TokenStream::from(item.clone()), private_path());
    match &*arguments.to_string().replace(' ', "") {
        "" => {}
        "foreign" => {
            let message = "`foreign` goes on an `impl`, and a struct needs `unsafe(foreign)`";
            let item = syn::parse(item).map_err(|error| syn::Error::new(error.span(), message));
            return finish(item.and_then(|item| device::foreign::expand(&item, &private)));
        }
        "unsafe(foreign)" => {
            return finish(
                syn::parse(item).and_then(|item| derive::foreign::expand(&item, &private)),
            );
        }
        _ => {
            let message = "the only options of `#[device]` are `foreign` and `unsafe(foreign)`";
            return device::refuse(
                original,
                &syn::Error::new(Span::call_site(), message),
                &private,
            )
            .into();
        }
    }
    let item = syn::parse(item);
    if let Ok(syn::Item::Fn(_) | syn::Item::Impl(_) | syn::Item::Trait(_)) = item
        && let Some(Versions { condition, with, without }) =
            body::conditional::split(original.clone())
    {
        let again = quote!(#[#private::device]);
        return quote!(#[cfg(#condition)] #again #with #[cfg(not(#condition))] #again #without)
            .into();
    }
    let expanded = item.and_then(|item| device::expand(item, &private));
    let stopped = |error| {
        relay::relay("device", original.clone(), &error, &private)
            .unwrap_or_else(|| device::refuse(original.clone(), &error, &private))
    };
    expanded.unwrap_or_else(stopped).into()
}

/// `docs/language.md` lists the types that its fields may have.
#[proc_macro_derive(DeviceType)]
pub fn derive_device_type(item: TokenStream) -> TokenStream {
    finish(syn::parse(item).and_then(|item| derive::expand(&item, &private_path())))
}

/// Declares the shadows of the built-in methods.
#[doc(hidden)]
#[proc_macro]
pub fn builtin_shadows(_: TokenStream) -> TokenStream {
    shadows::expand().into()
}

/// Declares the decoys of the built-in methods.
#[doc(hidden)]
#[proc_macro]
pub fn builtin_decoys(_: TokenStream) -> TokenStream {
    hiding::decoys::declare().into()
}

/// Declares the decoys of the methods that have stand-ins.
#[doc(hidden)]
#[proc_macro]
pub fn stand_in_decoys(_: TokenStream) -> TokenStream {
    hiding::stand_ins::declare().into()
}

/// Fails unless its block calls a `#[device]` or built-in method.
#[doc(hidden)]
#[proc_macro]
pub fn expect_mark(input: TokenStream) -> TokenStream {
    finish(syn::parse::Parser::parse(hiding::expectation::relayed, input))
}

fn finish(result: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    result.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The path of `syclone::__private`, under whatever name the user's manifest gives the crate.
fn private_path() -> proc_macro2::TokenStream {
    let name = match proc_macro_crate::crate_name("syclone") {
        Ok(proc_macro_crate::FoundCrate::Name(name)) => name,
        // This is one of syclone's own crates, or is built without Cargo.
        _ => "syclone".into(),
    };
    // In a context of its own, code under this path counts as the macro's line for debuggers.
    let name = Ident::new(&name, Span::mixed_site());
    quote_spanned!(Span::mixed_site()=> ::#name::__private)
}

/// The name of the hidden function that describes `name`. It is worded for rustc's error when there
/// is none.
fn shadow_name(name: &str, span: Span) -> Ident {
    Ident::new(&format!("{}__must_be_marked_device", name.trim_start_matches("r#")), span)
}
