//! One `#[device]` function: its native body and its shadow.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, FnArg, GenericParam, Ident, ReturnType, Safety, Signature, Type, WherePredicate,
    parse_quote,
};

use super::bounds;
use super::lookup::{self, Hiding};
use crate::body::{Body, Role, hidden, is_capitalised, ours};
use crate::hiding::stand_ins;
use crate::shadow_name;

pub(super) struct Function<'a> {
    signature: &'a Signature,
    block: &'a Block,
    private: &'a TokenStream,
    role: Role,
}

/// Whether its result has an `impl Trait`, which no other signature can name.
pub(crate) fn returns_opaque(signature: &Signature) -> bool {
    fn has_impl(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => has_impl(group.stream()),
            other => matches!(other, TokenTree::Ident(word) if word == "impl"),
        })
    }
    has_impl(signature.output.to_token_stream())
}

pub(super) fn result_type(signature: &Signature, private: &TokenStream) -> TokenStream {
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => quote!(#private::Never),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// A parameter's type, if it is a function pointer or a trait object, or refers to one.
fn dynamic_call(ty: &Type) -> Option<&Type> {
    match ty {
        Type::FnPtr(_) | Type::TraitObject(_) => Some(ty),
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. }) => dynamic_call(elem),
        _ => None,
    }
}

/// What a shadow calls its arguments.
fn argument_names(signature: &Signature) -> Vec<TokenStream> {
    let name = |(at, input): (usize, &FnArg)| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        // With the parameter's span, an error about an argument reads as that of the real call.
        FnArg::Typed(input) => {
            format_ident!("__argument{at}", span = input.pat.span()).into_token_stream()
        }
    };
    signature.inputs.iter().enumerate().map(name).collect()
}

/// The function's signature, under `name`, returning its description.
pub(super) fn shadow_signature(
    original: &Signature,
    name: &Ident,
    private: &TokenStream,
) -> Signature {
    signature_described_by(&quote!(impl #private::Describe), original, name, private)
}

fn signature_described_by(
    describer: &TokenStream,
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
    let opaque = returns_opaque(original).then(|| quote!(__Result));
    let result = opaque.clone().unwrap_or_else(|| result_type(original, private));
    signature.output = parse_quote!(-> #private::Described<#result, #describer>);
    signature.safety = Safety::Default;
    signature.abi = None;
    signature.ident = name.clone();
    signature.constness = None;
    signature.generics = bounds::mirrored(&original.generics, private);
    bounds::require_size(&mut signature.generics);
    signature.generics.params.extend(opaque.map(|name| -> GenericParam { parse_quote!(#name) }));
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
        let dynamic = signature.inputs.iter().find_map(|input| match input {
            FnArg::Typed(input) => dynamic_call(&input.ty),
            FnArg::Receiver(_) => None,
        });
        if let Some(ty) = dynamic {
            return refuse(
                ty.span(),
                "take a function pointer or a `dyn`: take an `impl Fn` or an `impl Trait`",
            );
        }
        Ok(Self { signature, block, private, role: Role::Shadow })
    }

    pub(super) fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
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

    /// The signature and the definition of a stand-in's shadow, in the impl that `marker` belongs to.
    pub(super) fn stand_in_shadow(
        mut self,
        marker: &Ident,
    ) -> syn::Result<(Signature, TokenStream)> {
        self.role = Role::StandIn;
        let (name, private) = (&self.signature.ident, self.private);
        let describer = stand_ins::describer(self.signature, marker, private)?;
        let shadow = shadow_name(&name.to_string(), name.span());
        let signature = signature_described_by(&describer, self.signature, &shadow, private);
        let definition = self.shadow(&signature, &quote!(Self::#name), Hiding::Impossible)?;
        Ok((signature, definition))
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
        // A path finds an inherent function first, so nothing can hide the one that a stand-in is for.
        let identified = (self.role != Role::StandIn).then(|| quote!(.identified(#own)));
        let routed = (self.role == Role::StandIn).then(|| quote!(.routed()));
        let description = self.description()?;
        let result = if returns_opaque(self.signature) {
            quote!(#private::Slot::NEW)
        } else {
            quote!(#output)
        };
        Ok(quote! {
            #signature {
                let #input = #private::Slot::of(&(#(#names,)*));
                let #output = #private::Slot::NEW;
                #private::described(#result, move || #description #identified #hidden) #routed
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
        let safety = matches!(self.signature.safety, Safety::Unsafe(_)).then(|| quote!(unsafe));
        let call = needs_call.then(
            || quote!(let _ = || { let (#(#names,)*) = #input.conjure(); #safety { #name(#(#names),*) }; };),
        );
        quote!({ let #name = #callee #turbofish; #call #private::identity_of(&#name) })
    }

    /// The description, given the input and output slots. Its probed copy of the body never runs.
    pub(super) fn description(&self) -> syn::Result<TokenStream> {
        let private = self.private;
        let mut body = Body::new(private, self.role);
        let (code, tree) = body.function(self.signature, self.block)?;
        let (input, output) = (Body::input_slot(), Body::output_slot());
        let slots = body.slots();
        let description = body.description(&self.signature.ident.unraw().to_string(), tree);
        let stands_in = (self.role == Role::StandIn).then(|| quote!(.standing_in()));
        Ok(quote!({
            use #private::traits::*;
            #slots
            let _ = #private::typed(#input, #output, #code);
            (#description).taking(#input, #output) #stands_in
        }))
    }
}
