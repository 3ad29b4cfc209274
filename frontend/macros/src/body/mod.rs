//! Translates the body of a kernel or a helper.
//!
//! Each expression gives Rust code and a syntax tree. Probes are identity functions, and are placed
//! so that they change no type that rustc infers.

mod alias;
mod block;
mod call;
mod callee;
pub(crate) mod conditional;
mod control;
mod expr;
mod guard;
mod macros;
mod method;
mod operator;
mod pattern;
mod place;
mod probes;
mod scope;
mod slots;
mod update;

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use syclone_syntax as tree;
use syn::spanned::Spanned;
use syn::{Attribute, Block, ExprClosure, FnArg, Ident, Pat, ReturnType, Signature, Type};

use crate::device::returns_opaque;
use probes::Probes;
use scope::{Binding, Knowledge, Scope};
pub(crate) use scope::{Capture, Change, is_capitalised};

/// What the code is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A kernel's one copy: it runs, has probes, and captures its free variables.
    Kernel,
    /// The copy of a helper that runs. It has no probes.
    Native,
    /// The copy of a helper that is probed. It never runs.
    Shadow,
    /// As `Shadow`, for the stand-in of another crate's function. Nothing checks which methods Rust would call.
    StandIn,
}

/// The state of one translation.
pub(crate) struct Body {
    probes: Probes,
    bindings: Vec<Binding>,
    scopes: Vec<Scope>,
    /// A kernel's text, which the names that we give its captures must not clash with.
    source: String,
    captures: Vec<Capture>,
    captured: HashMap<String, tree::LocalId>,
    /// The enclosing loops and labelled blocks of the innermost closure.
    targets: Vec<control::Target>,
    target_count: u32,
    /// The slot of what the innermost closure returns, once a `?` has asked for it.
    result: Option<Ident>,
    /// The type that the next literal is cast to.
    cast_hint: Option<tree::FactId>,
    /// Each use of a variable so far.
    named: Vec<tree::LocalId>,
    /// How many expressions so far may change something, or leave early.
    effects: usize,
    /// Declares the variables that keep the innermost closure's inner indices.
    indices: TokenStream,
    index_count: u32,
    /// Whether it may take a shared slice of a memory, and so needs somewhere to keep the copy.
    keeps_copies: bool,
    /// Whether `unsafe` functions can be called here.
    is_unsafe: bool,
    /// The shadows that it looks up on types.
    shadows: BTreeSet<String>,
    /// Whether the next block is the whole body.
    is_outermost: bool,
    /// The items of that block, which go where the facts see them too.
    hoisted: TokenStream,
}

/// A translated expression.
struct Output {
    code: TokenStream,
    tree: tree::Expr,
    /// A slot that already has its type.
    slot: Option<Ident>,
    /// Whether the syntax alone shows it to be a number or a `bool`.
    primitive: bool,
}

impl Output {
    fn primitive(mut self, primitive: bool) -> Self {
        self.primitive = primitive;
        self
    }
}

/// A name of ours, which users' code can neither see nor hide.
pub(crate) fn hidden(name: &str) -> Ident {
    Ident::new(&format!("__{name}"), Span::mixed_site())
}

/// Lints that our rewriting, or our `erf`, would set off in users' code.
pub(crate) fn allowances() -> TokenStream {
    quote!(#[allow(
        unreachable_code, unused_braces, unused_parens, unstable_name_collisions,
        clippy::double_parens, clippy::explicit_auto_deref, clippy::op_ref,
        clippy::borrow_deref_ref,
    )])
}

/// The tokens, with errors about them pointing at `span`.
pub(crate) fn relocated(tokens: &impl ToTokens, span: Span) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    tokens.to_token_stream().into_iter().map(relocate).collect()
}

/// Marks tokens as ours, so that lints skip them, while errors point at the user's code.
pub(crate) fn ours(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

fn refuse<T>(span: Span, message: &str) -> syn::Result<T> {
    Err(syn::Error::new(span, message))
}

/// Lints are harmless. Anything else could change the code after we have read it.
fn check_attributes(attributes: &[Attribute]) -> syn::Result<()> {
    let harmless = ["allow", "expect", "warn", "deny", "doc", "rustfmt"];
    let is_harmless = |attribute: &&Attribute| {
        attribute
            .path()
            .segments
            .first()
            .is_some_and(|s| harmless.iter().any(|name| s.ident == name))
    };
    match attributes.iter().find(|attribute| !is_harmless(attribute)) {
        Some(attribute) => refuse(
            attribute.span(),
            "this attribute is not supported inside device code: put it on a `#[device]` function",
        ),
        None => Ok(()),
    }
}

pub(crate) fn is_primitive(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_primitive(&group.elem),
        Type::Path(path) => {
            path.path.get_ident().is_some_and(|name| names_primitive(&name.to_string()))
        }
        _ => false,
    }
}

fn names_primitive(name: &str) -> bool {
    let names = "bool f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize";
    names.split(' ').any(|known| known == name)
}

impl Body {
    pub(crate) fn new(private: &TokenStream, role: Role) -> Self {
        Self {
            probes: Probes::new(private.clone(), role),
            bindings: Vec::new(),
            scopes: vec![Scope::default()],
            source: String::new(),
            captures: Vec::new(),
            captured: HashMap::new(),
            targets: Vec::new(),
            target_count: 0,
            result: Some(Self::output_slot()),
            cast_hint: None,
            named: Vec::new(),
            effects: 0,
            indices: TokenStream::new(),
            index_count: 0,
            keeps_copies: false,
            is_unsafe: false,
            shadows: BTreeSet::new(),
            is_outermost: true,
            hoisted: TokenStream::new(),
        }
    }

    /// The slot of the tuple of parameters, which the surrounding expansion declares.
    pub(crate) fn input_slot() -> Ident {
        hidden("input_slot")
    }

    /// The slot of the result, which the surrounding expansion declares.
    pub(crate) fn output_slot() -> Ident {
        hidden("output_slot")
    }

    /// A closure's head after its first bar, and its body. It has one parameter: a tuple, unless the
    /// kernel has exactly one.
    pub(crate) fn kernel(
        &mut self,
        closure: &ExprClosure,
    ) -> syn::Result<(TokenStream, TokenStream, tree::Closure)> {
        control::check_closure(closure)?;
        conditional::refuse_cfg(closure.to_token_stream())?;
        self.source = closure.to_token_stream().to_string();
        let (mut patterns, mut types, mut parameters, mut locals) =
            (vec![], vec![], vec![], vec![]);
        for input in &closure.inputs {
            let (pattern, ty) = match input {
                Pat::Type(typed) => (&*typed.pat, typed.ty.to_token_stream()),
                other => (other, quote!(_)),
            };
            parameters.push(pattern::declare(self, input, Knowledge::Nothing, &mut locals)?);
            patterns.push(pattern);
            types.push(ty);
        }
        let parameter = match (&patterns[..], &types[..]) {
            ([pattern], [ty]) => quote!(#pattern: #ty),
            _ => {
                let first = std::mem::take(&mut parameters);
                parameters.push(tree::Pattern::Sequence {
                    variant: None,
                    first,
                    rest: None,
                    last: None,
                });
                quote!((#(#patterns,)*): (#(#types,)*))
            }
        };
        let Output { code, tree: body, .. } = self.expr(&closure.body)?;
        let (peeks, output) = (self.peeks(&locals), &closure.output);
        let (at, indices) = (self.probes.position(closure.inputs_begin.span), self.declarations());
        let tree = tree::Closure { at, parameters, borrowed: Vec::new(), body };
        Ok((quote!(#parameter| #output), quote!(#indices #peeks #code), tree))
    }

    /// A helper's statements, or for a shadow, a closure over the tuple of its parameters.
    pub(crate) fn function(
        &mut self,
        signature: &Signature,
        block: &Block,
    ) -> syn::Result<(TokenStream, tree::Closure)> {
        let inputs = &signature.inputs;
        self.is_unsafe = matches!(signature.safety, syn::Safety::Unsafe(_));
        conditional::refuse_cfg(quote!(#inputs #block))?;
        let (mut patterns, mut parameters, mut locals) = (vec![], vec![], vec![]);
        for input in &signature.inputs {
            match input {
                FnArg::Receiver(receiver) => {
                    let (local, pattern) = self.declare_receiver(receiver);
                    parameters.push(tree::Pattern::Bind { local, inner: None });
                    patterns.push(pattern);
                    locals.push(local);
                }
                FnArg::Typed(input) => {
                    parameters.push(pattern::declare(
                        self,
                        &input.pat,
                        Knowledge::of_type(&input.ty),
                        &mut locals,
                    )?);
                    patterns.push(input.pat.to_token_stream());
                }
            }
        }
        let Output { code, tree: body, .. } = block::statements(self, block, None)?;
        let (at, indices) = (self.probes.position(signature.ident.span()), self.declarations());
        let tree = tree::Closure { at, parameters, borrowed: Vec::new(), body };
        let code = quote!(#indices #code);
        if self.probes.role == Role::Native {
            return Ok((code, tree));
        }
        let (peeks, unreached) = (self.peeks(&locals), self.probes.unreached());
        let safety = self.is_unsafe.then(|| quote!(unsafe));
        // With the result's type in sight, an error about it reads as in the native copy.
        let is_never =
            matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)));
        // The body's items could hide a name in that type.
        let output = (!is_never && !returns_opaque(signature) && self.hoisted.is_empty())
            .then_some(&signature.output);
        Ok((quote!(|(#(#patterns,)*)| #output { #unreached #peeks #safety { #code } }), tree))
    }

    /// The variables that our rewriting of the body needs.
    fn declarations(&self) -> TokenStream {
        let (indices, private, name) = (&self.indices, &self.probes.private, hidden("copies"));
        let copies = self
            .keeps_copies
            .then(|| quote!(let #name: &#private::Copies = &::core::default::Default::default();));
        quote!(#indices #copies)
    }

    /// Names what keeps the function's copies of slices.
    fn copies(&mut self) -> Ident {
        self.keeps_copies = true;
        hidden("copies")
    }

    /// Declares the slots, and the items of the body.
    pub(crate) fn slots(&self) -> TokenStream {
        let (items, slots) = (&self.hoisted, self.probes.slots.before_body(&self.probes.private));
        quote!(#items #slots)
    }

    /// The expression that describes the translated code. It goes after that code.
    pub(crate) fn description(self, name: &str, code: tree::Closure) -> TokenStream {
        let function = tree::Function {
            name: name.to_owned(),
            files: self.probes.files,
            locals: self.bindings.into_iter().map(|binding| binding.local).collect(),
            captures: self.captures.iter().map(|capture| capture.local).collect(),
            code,
        };
        let (private, facts) = (self.probes.private, self.probes.facts);
        let syntax = Literal::byte_string(&function.encode());
        let (description, groups) = (hidden("description"), self.probes.slots.before_facts());
        let refusals = callee::refusals(&self.shadows, &private);
        // In an array, each fact would cost rustc a way to drop all those before it.
        quote!({
            #[allow(warnings, clippy::all, clippy::pedantic)]
            let #description = {
                #groups
                #refusals
                let mut #description = #private::Description::new(#syntax);
                #(#description.add(#facts);)*
                #description
            };
            #description
        })
    }

    /// The slot of an expression's type. It adds a probe, unless there is a slot already.
    fn tie(&mut self, output: &mut Output) -> Ident {
        self.tie_with(Probes::probe, output)
    }

    /// As [`Self::tie`], for what may hold a closure.
    fn tie_loosely(&mut self, output: &mut Output) -> Ident {
        self.tie_with(Probes::loose_probe, output)
    }

    fn tie_with(
        &mut self,
        probe: fn(&Probes, &Ident, &TokenStream) -> TokenStream,
        output: &mut Output,
    ) -> Ident {
        if let tree::ExprKind::Local { local } = *output.tree.kind {
            return self.local_slot(local);
        }
        if output.slot.is_none() {
            let slot = self.probes.new_slot();
            output.code = probe(&self.probes, &slot, &output.code);
            output.slot = Some(slot);
        }
        output.slot.clone().expect("it was just set")
    }

    /// Records a fact. It is evaluated outside the body, so the items in scope are repeated.
    fn fact(&mut self, mut code: TokenStream) -> tree::FactId {
        for scope in
            self.scopes.iter().rev().filter(|scope| !scope.items.is_empty() && !scope.is_hoisted)
        {
            let items = &scope.items;
            code = quote!({ #(#items)* #code });
        }
        self.probes.facts.push(code);
        self.probes.facts.len() as u32 - 1
    }

    fn output(&mut self, span: Span, code: TokenStream, kind: tree::ExprKind) -> Output {
        let tree = tree::Expr { at: self.probes.position(span), kind: Box::new(kind) };
        Output { code, tree, slot: None, primitive: false }
    }
}
