//! One `#[device]` function: its native body and its shadow.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, FnArg, GenericParam, Ident, ReturnType, Safety, Signature, Type, WherePredicate,
    parse_quote,
};

use super::bounds;
use super::lookup::{self, Hiding};
use crate::body::{Body, Role, hidden, is_capitalised, ours};
use crate::shadow_name;

pub(super) struct Function<'a> {
    signature: &'a Signature,
    block: &'a Block,
    private: &'a TokenStream,
}

fn result_type(signature: &Signature) -> TokenStream {
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// What a shadow calls its arguments.
fn argument_names(signature: &Signature) -> Vec<TokenStream> {
    let name = |(at, input): (usize, &FnArg)| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(_) => hidden(&format!("argument{at}")).into_token_stream(),
    };
    signature.inputs.iter().enumerate().map(name).collect()
}

/// The function's signature, under `name`, returning its description.
pub(super) fn shadow_signature(
    original: &Signature,
    name: &Ident,
    private: &TokenStream,
) -> Signature {
    let mut signature = original.clone();
    for (input, name) in signature.inputs.iter_mut().zip(argument_names(original)) {
        match input {
            FnArg::Receiver(receiver) => receiver.mutability = None,
            FnArg::Typed(input) => {
                *input.pat = parse_quote!(#name);
                bounds::mirror_anonymous(&mut input.ty, private);
            }
        }
    }
    let result = result_type(original);
    signature.output = parse_quote!(-> #private::Described<#result, impl #private::Describe>);
    signature.ident = name.clone();
    signature.constness = None;
    signature.generics = bounds::mirrored(&original.generics, private);
    signature
        .generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: ::core::marker::Sized));
    signature
}

impl<'a> Function<'a> {
    pub(super) fn new(
        signature: &'a Signature,
        block: &'a Block,
        private: &'a TokenStream,
    ) -> syn::Result<Self> {
        let refuse = |span: Span, what: &str| {
            Err(syn::Error::new(span, format!("a `#[device]` function cannot {what}")))
        };
        if let Some(token) = signature.asyncness {
            return refuse(token.span, "be `async`");
        }
        if signature.receiver().is_none() && is_capitalised(&signature.ident) {
            return refuse(signature.ident.span(), "start with a capital, as a constructor does");
        }
        if let Safety::Unsafe(token) = signature.safety {
            return refuse(token.span, "be `unsafe`");
        }
        if let ReturnType::Type(_, ty) = &signature.output
            && matches!(**ty, Type::ImplTrait(_) | Type::Never(_))
        {
            return refuse(ty.span(), "return this: name a type of data instead");
        }
        Ok(Self { signature, block, private })
    }

    /// The body that runs on the host, and on `check`.
    pub(super) fn native(&self) -> syn::Result<Block> {
        if self.signature.constness.is_some() {
            return Ok(self.block.clone());
        }
        let private = self.private;
        let (code, _) = Body::new(private, Role::Native).function(self.signature, self.block)?;
        let allowances = crate::body::allowances();
        // With the function in the context of our tokens, debuggers find those where we put them.
        let span = ours(self.block.brace_token.span.join());
        let statement = quote_spanned!(span=> #[allow(unused_imports)] use #private::traits::*; #allowances { #code });
        let stmts = vec![syn::Stmt::Expr(syn::Expr::Verbatim(statement), None)];
        Ok(Block { brace_token: syn::token::Brace(span), stmts })
    }

    /// The shadow of a free function takes a tuple, as what stands in for a missing one does.
    pub(super) fn free_shadow(&self, callee: &TokenStream) -> syn::Result<TokenStream> {
        let mut signature = shadow_signature(self.signature, &parse_quote!(describe), self.private);
        let types = signature.inputs.iter().map(|input| match input {
            FnArg::Typed(input) => input.ty.to_token_stream(),
            FnArg::Receiver(_) => quote!(Self),
        });
        let names = argument_names(self.signature);
        signature.inputs = parse_quote!((#(#names,)*): (#(#types,)*));
        self.shadow(&signature, callee, Hiding::Impossible)
    }

    /// `hiding` says whether a plain inherent method has its name, and `needs` what its `impl`
    /// leaves to it.
    pub(super) fn method_shadow(
        &self,
        callee: &TokenStream,
        hiding: Hiding<'_>,
        needs: &[WherePredicate],
    ) -> syn::Result<TokenStream> {
        let name = &self.signature.ident;
        let name = shadow_name(&name.to_string(), name.span());
        let mut signature = shadow_signature(self.signature, &name, self.private);
        signature.generics.make_where_clause().predicates.extend(needs.iter().cloned());
        self.shadow(&signature, callee, hiding)
    }

    fn shadow(
        &self,
        signature: &Signature,
        callee: &TokenStream,
        hiding: Hiding<'_>,
    ) -> syn::Result<TokenStream> {
        let private = self.private;
        let names = argument_names(self.signature);
        let (input, output) = (Body::input_slot(), Body::output_slot());
        let own = self.identify(callee);
        let name = &self.signature.ident;
        let is_hidden = match hiding {
            Hiding::Impossible => None,
            Hiding::ByLookup => {
                Some(lookup::test(name, &self.identify(&quote!(Self::#name)), &own))
            }
            Hiding::AskImpl(trait_) => Some(lookup::ask_impl(trait_, name)),
        };
        let hidden = is_hidden.map(|is_hidden| quote!(.hidden_if(#is_hidden)));
        let description = self.description()?;
        Ok(quote! {
            #signature {
                let #input = #private::Slot::of(&(#(#names,)*));
                let #output = #private::Slot::NEW;
                #private::described(#output, move || #description.identified(#own) #hidden)
            }
        })
    }

    /// The identity of the function that `callee` names, with this function's generic arguments.
    fn identify(&self, callee: &TokenStream) -> TokenStream {
        let private = self.private;
        let generics =
            self.signature.generics.params.iter().filter_map(|parameter| match parameter {
                GenericParam::Type(parameter) => Some(parameter.ident.to_token_stream()),
                // Without braces, it would be taken for a type of that name.
                GenericParam::Const(syn::ConstParam { ident, .. }) => Some(quote!({ #ident })),
                GenericParam::Lifetime(_) => None,
            });
        let generics: Vec<_> = generics.collect();
        let (input, name) = (Body::input_slot(), hidden("callee"));
        let names: Vec<_> =
            (0..self.signature.inputs.len()).map(|at| hidden(&format!("a{at}"))).collect();
        let turbofish = (!generics.is_empty()).then(|| quote!(::<#(#generics),*>));
        // Only a call settles the types that `impl Trait` parameters stand for.
        let mut tokens = self.signature.inputs.to_token_stream().to_string();
        tokens.push_str(&callee.to_string());
        let needs_call = tokens.contains("impl ") || callee.to_string().matches('<').count() > 1;
        let call = needs_call.then(
            || quote!(let _ = || { let (#(#names,)*) = #input.conjure(); #name(#(#names),*); };),
        );
        quote!({ let #name = #callee #turbofish; #call #private::identity_of(&#name) })
    }

    /// The description, given the input and output slots. Its probed copy of the body never runs.
    pub(super) fn description(&self) -> syn::Result<TokenStream> {
        let private = self.private;
        let mut body = Body::new(private, Role::Shadow);
        let (code, tree) = body.function(self.signature, self.block)?;
        let (input, output) = (Body::input_slot(), Body::output_slot());
        let slots = body.slots();
        let description = body.description(&self.signature.ident.unraw().to_string(), tree);
        Ok(quote!({
            use #private::traits::*;
            #slots
            let _ = #private::typed(#input, #output, #code);
            (#description).taking(#input)
        }))
    }
}
