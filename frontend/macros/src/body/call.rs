//! Calls of functions, and the arguments of any call. Each gives a fact that names the callee's shadow in dead code.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syclone_syntax::builtins::{self, FUNCTIONS};
use syclone_syntax::{self as tree, ExprKind as Kind};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, PathArguments, parse_quote_spanned};

use super::expr::{bare, start};
use super::place::Use;
use super::scope::{Binding, Change, Knowledge, is_associated, is_capitalised};
use super::{Body, Output, alias, hidden, names_primitive, ours, place, refuse};
use crate::shadow_name;

/// The most arguments that a function can take.
const MAX_ARGUMENTS: usize = 16;

/// The methods that use an iterator up.
pub(super) const CONSUMERS: &[&str] = &[
    "all",
    "any",
    "count",
    "find",
    "find_map",
    "fold",
    "for_each",
    "last",
    "max",
    "max_by",
    "max_by_key",
    "min",
    "min_by",
    "min_by_key",
    "next",
    "nth",
    "position",
    "product",
    "reduce",
    "sum",
];

pub(super) fn borrows_mutably(argument: &Expr) -> bool {
    match bare(argument) {
        Expr::Reference(reference) => reference.mutability.is_some(),
        Expr::MethodCall(call) => call.method == "row_mut",
        _ => false,
    }
}

/// Whether it is an iterator that may hold a copy of an element, to be stored when it ends.
pub(super) fn iterates_mutably(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(expr) else { return false };
    ["iter_mut", "chunks_mut", "chunks_exact_mut", "row_mut"].iter().any(|name| call.method == name)
        || (!CONSUMERS.iter().any(|name| call.method == name)
            && std::iter::once(&*call.receiver).chain(&call.args).any(iterates_mutably))
}

/// Drops the call's temporaries, so that borrowed elements are stored as soon as it returns.
pub(super) fn storing_elements(code: &TokenStream) -> TokenStream {
    let result = hidden("result");
    quote_spanned!(ours(code.span())=> ({ let #result = #code; #result }))
}

pub(super) fn borrows_element(cx: &mut Body, argument: &Expr) -> bool {
    borrows_mutably(argument)
        || iterates_mutably(argument)
        || alias::aliased(cx, argument).is_some()
}

pub(super) fn pass(cx: &mut Body, argument: &Expr) -> syn::Result<Output> {
    if let Some(element) = alias::aliased(cx, argument) {
        return place::borrow(
            cx,
            &parse_quote_spanned!(start(argument)=> &mut #element),
            Use::Update,
        );
    }
    match bare(argument) {
        Expr::Reference(reference) => place::borrow(cx, reference, Use::Update),
        _ => cx.expr(argument).inspect(|output| {
            if let Kind::Local { local } = *output.tree.kind {
                cx.note_change(local, Change::Possible);
            }
        }),
    }
}

pub(super) fn function(cx: &mut Body, call: &ExprCall) -> syn::Result<Output> {
    cx.effects += 1;
    let span = start(&call.func);
    let path = match bare(&call.func) {
        Expr::Path(path) if path.path.get_ident().and_then(|name| cx.lookup(name)).is_none() => {
            Some(path)
        }
        _ => None,
    };
    let last = path.and_then(|path| path.path.segments.last()).map(|segment| &segment.ident);
    if last.is_some_and(|name| name == "size_of" || name == "align_of") && call.args.is_empty() {
        return Ok(cx.constant(&Expr::Call(call.clone()), Use::Read));
    }
    if call.args.len() > MAX_ARGUMENTS {
        return refuse(
            span,
            "a device function takes at most 16 arguments: group some in a struct",
        );
    }
    let arguments = call.args.iter().map(|argument| pass(cx, argument).map(|a| (a.code, a.tree)));
    let (code, arguments): (Vec<_>, Vec<_>) = arguments.collect::<syn::Result<_>>()?;
    let list = quote_spanned!(call.paren_token.span.join()=> (#(#code),*));
    let stores = call.args.iter().any(|argument| borrows_element(cx, argument));
    let (mut code, kind) = match (path, last) {
        (Some(path), Some(last)) if is_capitalised(last) => {
            let fields =
                arguments.into_iter().enumerate().map(|(at, value)| (at.to_string(), value));
            return Ok(cx.constructed(path, &quote!(#path #list), fields.collect(), None));
        }
        (Some(path), Some(last)) => {
            let slot = cx.probes.new_slot();
            // No closure can call an `unsafe` function, so this one has no shadow.
            let result = (last == "transmute").then(|| cx.probes.new_slot());
            let fact = match (&result, cx.probes.private_at(span)) {
                (Some(result), private) => {
                    quote_spanned!(ours(span)=> #private::transmutation(#slot, #result))
                }
                (None, _) => callee_fact(cx, path, &slot, arguments.len()),
            };
            let (callee, name) = (cx.fact(fact), last.unraw().to_string());
            // A function's type is invariant, as a closure's is, and may hold a borrow.
            let function = cx.probes.type_probe(&slot, &path.to_token_stream());
            let mut call = quote!(#function #list);
            if let Some(result) = result {
                call = cx.probes.probe(&result, &call);
            }
            (call, Kind::Call { callee, name, arguments, is_method: false, stores })
        }
        _ => {
            let Output { code, tree: callee, .. } = cx.expr(&call.func)?;
            confirm_in_place(cx, &callee, arguments.len(), span);
            (quote!(#code #list), Kind::CallValue { callee, arguments, stores })
        }
    };
    if stores {
        code = storing_elements(&code);
    }
    Ok(cx.output(span, code, kind))
}

/// Lowering calls a closure where it lies if that is mutable. Rust calls a copy instead, if the
/// closure is known only as `FnOnce`, so this has rustc refuse that.
fn confirm_in_place(cx: &mut Body, mut callee: &tree::Expr, count: usize, span: Span) {
    let mut fields = Vec::new();
    let local = loop {
        match &*callee.kind {
            Kind::Local { local } => break *local,
            Kind::Deref { operand, .. } => callee = operand,
            Kind::Field { base, name } => {
                fields.extend(name.parse::<usize>().map(syn::Index::from));
                callee = base;
            }
            _ => return,
        }
    };
    let Binding { local: tree::Local { mutable, .. }, knowledge, .. } = *cx.binding(local);
    if knowledge == Knowledge::Closure || !(mutable || knowledge == Knowledge::MutableReference) {
        return;
    }
    let (slot, private, fields) =
        (cx.local_slot(local), cx.probes.private_at(span), fields.iter().rev());
    let found = quote_spanned!(ours(span)=> #private::Slot::of(&#slot.conjure() #(.#fields)*));
    let found = cx.probes.slot_of(&found, span);
    let types: Vec<_> = (0..count).map(|at| format_ident!("A{at}")).collect();
    cx.fact(quote_spanned!(ours(span)=> {
        fn a_closure_that_is_mut_must_be_fn_mut<#(#types,)* R>(
            _: #private::Slot<impl ::core::ops::FnMut(#(#types),*) -> R>,
        ) {
        }
        a_closure_that_is_mut_must_be_fn_mut(#found);
        #private::Fact::Builtin(::core::option::Option::None)
    }));
}

fn callee_fact(cx: &Body, path: &ExprPath, slot: &syn::Ident, count: usize) -> TokenStream {
    let mut shadow = path.clone();
    let last = shadow.path.segments.last_mut().expect("a path has a segment");
    let (name, span) = (last.ident.unraw().to_string(), ours(last.ident.span()));
    let private = cx.probes.private_at(span);
    let arguments: Vec<_> = (0..count).map(|at| format_ident!("__a{at}", span = span)).collect();
    let call = format_ident!("call{count}", span = span);
    if is_associated(path) {
        last.ident = shadow_name(&name, last.ident.span());
        let parent = path.path.segments.iter().nth_back(1).map(|segment| segment.ident.to_string());
        // These traits hold no shadows. The arguments or the result name the type.
        let traits = ["Default", "From", "Into", "TryFrom", "Scalar", "Int", "Float", "Ord"];
        let shadow = match parent {
            Some(parent) if traits.contains(&&*parent) => {
                let method = shadow_name(&name, span);
                // Several families can have the name.
                match builtins::of_numbers(&name) {
                    Some(family) => {
                        let family = format_ident!("{}", family.name);
                        quote_spanned!(span=> #private::shadows::#family::#method)
                    }
                    None => quote_spanned!(span=> <_>::#method),
                }
            }
            // As in Rust, a number's own method wins over a trait's.
            Some(parent)
                if names_primitive(&parent)
                    && let Some(family) =
                        builtins::of_numbers(&name).filter(|own| own.includes(&parent)) =>
            {
                let [number, family] =
                    [&*parent, family.name].map(|name| format_ident!("{name}", span = span));
                let method = shadow_name(&name, span);
                quote_spanned!(span=> <#number as #private::shadows::#family>::#method)
            }
            _ => shadow.into_token_stream(),
        };
        return quote_spanned!(span=> #private::#call(#slot, |#(#arguments),*| #shadow(#(#arguments),*)));
    }
    let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
    let fallback = if FUNCTIONS.contains(&&*name) { "StdFunction" } else { "HostFunction" };
    let fallback = format_ident!("{fallback}", span = span);
    let generics = (fallback == "HostFunction" || !name.starts_with("from_fn")).then_some(generics);
    // The inner `use` hides the outer one only if the function has a shadow.
    quote_spanned!(span=> {
        use #private::#fallback as __Callee;
        {
            use #shadow as __Callee;
            #private::#call(#slot, |#(#arguments),*| __Callee::describe #generics((#(#arguments,)*)))
        }
    })
}
