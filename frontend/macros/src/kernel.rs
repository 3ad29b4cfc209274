//! `kernel!`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Token};

use crate::body::{Body, Capture, Change, Role, hidden, ours, relocated};

/// The crate's path, the options and the closure.
pub(crate) struct Input {
    krate: TokenTree,
    name: Option<Expr>,
    fast_math: bool,
    unchecked: Option<Token![unsafe]>,
    closure: ExprClosure,
}

const OPTIONS: &str =
    "the options of `kernel!` are `name = \"..\"`, `fast_math` and `unsafe(unchecked)`";

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let krate = input.parse()?;
        let (mut name, mut fast_math, mut unchecked) = (None, false, None);
        loop {
            if input.peek(Token![unsafe]) && input.peek2(syn::token::Paren) {
                unchecked = Some(input.parse()?);
                let inner;
                syn::parenthesized!(inner in input);
                let option: Ident = inner.parse()?;
                if option != "unchecked" {
                    return Err(syn::Error::new(option.span(), OPTIONS));
                }
            } else if input.peek(Ident) && (input.peek2(Token![=]) || input.peek2(Token![,])) {
                let option: Ident = input.parse()?;
                if option == "name" {
                    input.parse::<Token![=]>()?;
                    name = Some(input.parse()?);
                } else if option == "fast_math" {
                    fast_math = true;
                } else {
                    return Err(syn::Error::new(option.span(), OPTIONS));
                }
            } else {
                break;
            }
            input.parse::<Token![,]>()?;
        }
        let mut code = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        while let Expr::Group(group) = code {
            code = *group.expr;
        }
        let Expr::Closure(closure) = code else {
            let message = "`kernel!` takes a closure written in place: `kernel!(|i| y[i] = x[i])`";
            return Err(syn::Error::new(code.span(), message));
        };
        Ok(Self { krate, name, fast_math, unchecked, closure })
    }
}

pub(crate) fn expand(input: Input) -> syn::Result<TokenStream> {
    let Input { krate, name, fast_math, unchecked, closure } = input;
    let private = quote!(#krate::__private);
    let mut body = Body::new(&private, Role::Kernel);
    let (head, code, tree) = body.kernel(&closure)?;

    let [brand, held, call, input] = ["brand", "held", "call", "input"].map(hidden);
    let (mut takes, mut pattern, mut opens) = (quote!(()), quote!(()), Vec::new());

    for (at, capture) in body.captures().iter().enumerate().rev() {
        let (take, name) = (take(capture, &private, &brand), &capture.name);
        let holder = hidden(&format!("held{at}"));
        takes = quote!((#take, #takes));
        pattern = quote!((#holder, #pattern));
        let peek = body.peeks(&[capture.local]);
        opens.push(match capture.may_be_constant {
            true => quote!(let #holder = #holder.lend(); let #name = &*#holder; #peek),
            false => quote!(let #name = #holder.open(); #peek),
        });
    }
    // Debuggers show captures as the closure's own variables. With the closure in the context of our
    // tokens, rustc leaves those on the lines where we put them, and not on the macro's.
    let span = ours(closure.span());
    let code = quote_spanned!(span=> |#head { #(#opens)* #code });
    let name = name.map_or(quote!(None), |name| quote!(Some(const { #name })));
    let checks = match unchecked {
        Some(token) => quote_spanned!(token.span=> #token { #private::Checks::off() }),
        None => quote!(#private::Checks::ON),
    };
    let (slots, allowances) = (body.slots(), crate::body::allowances());
    let description = body.description("kernel", tree);
    let (input_slot, output_slot) = (Body::input_slot(), Body::output_slot());
    Ok(quote!({
        #[allow(unused_imports)]
        use #private::traits::*;
        let #brand = #private::Brand::NEW;
        #private::kernel(
            #brand,
            #private::Slot::NEW,
            #private::Slot::NEW,
            #private::Slot::NEW,
            #takes,
            |#input_slot, #output_slot, #held, #call| {
                #slots
                let #pattern = #held;
                #allowances
                let #held = #private::typed(#input_slot, #output_slot, #code);
                match #call {
                    ::core::option::Option::Some(#input) => #private::Reply::Returned(#held(#input)),
                    ::core::option::Option::None => #private::Reply::Described(
                        #description,
                        #private::Options {
                            name: ::core::option::Option::#name,
                            fast_math: #fast_math,
                            checks: #checks,
                        },
                    ),
                }
            },
        )
    }))
}

/// Takes hold of a capture. Method lookup on `Take` chooses its kind.
fn take(capture: &Capture, private: &TokenStream, brand: &Ident) -> TokenStream {
    let path = &capture.path;
    let span = ours(path.span());
    let (private, visit) = (relocated(private, span), hidden("visit"));
    // If there is no such variable, rustc reports nothing more about a part of this pair.
    let take = |taker| quote_spanned!(span=> (#taker, &#path).0.take());
    match capture.change {
        _ if capture.may_be_constant => take(
            quote_spanned!(span=> #private::Take::capitalised(#brand, &#path, |#visit| #visit(&#path))),
        ),
        Change::Certain => {
            quote_spanned!(span=> #private::Take::new(#brand, &#path.__written()).take())
        }
        // A field may lie behind a `&`, where even a `&mut` cannot be reborrowed.
        Change::Possible if !capture.is_field => {
            let taken = take(quote_spanned!(span=> #private::TakeChanged::new(#brand, &#path)));
            quote_spanned!(span=> #taken.__completed(#path.__reborrowed()))
        }
        _ => take(quote_spanned!(span=> #private::Take::new(#brand, &#path))),
    }
}
