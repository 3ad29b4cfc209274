//! Calls of functions and closures, and the arguments of any call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::{self as tree, ExprKind as Kind};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, parse_quote_spanned};

use super::expr::{bare, start};
use super::place::Use;
use super::scope::{Change, Knowledge, is_capitalised};
use super::{Body, Output, Role, alias, callee, hidden, ours, place, refuse, relocated};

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
    "next_back",
    "nth",
    "position",
    "product",
    "reduce",
    "rfind",
    "rfold",
    "rposition",
    "sum",
];

/// Whether it is a `&mut` that may refer to the copy of an element or of a slice.
pub(super) fn borrows_mutably(cx: &mut Body, argument: &Expr) -> bool {
    match bare(argument) {
        Expr::Reference(reference) if reference.mutability.is_some() => {
            alias::steps(&reference.expr).any(|step| {
                matches!(step, Expr::Index(_) | Expr::MethodCall(_))
                    || alias::aliased(cx, step).is_some()
            })
        }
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
    borrows_mutably(cx, argument)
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
    let arguments = call.args.iter().map(|argument| pass(cx, argument));
    let mut arguments = arguments.collect::<syn::Result<Vec<_>>>()?;
    let is_constructor = last.is_some_and(is_capitalised);
    let slots = (cx.is_unsafe && path.is_some() && !is_constructor).then(|| {
        let typed = call.args.iter().zip(&mut arguments);
        Vec::from_iter(typed.map(|(argument, output)| cx.tie_argument(argument, output)))
    });
    let (code, arguments): (Vec<_>, Vec<_>) =
        arguments.into_iter().map(|it| (it.code, it.tree)).unzip();
    let list = quote_spanned!(call.paren_token.span.join()=> (#(#code),*));
    let stores = call.args.iter().any(|argument| borrows_element(cx, argument));
    let (mut code, kind) = match (path, last) {
        (Some(path), _) if is_constructor => return Ok(constructor(cx, path, &list, arguments)),
        (Some(path), Some(last)) => {
            let slot = cx.probes.new_slot();
            // A function's type is invariant, as a closure's is, and may hold a borrow.
            let function = cx.probes.type_probe(&slot, &path.to_token_stream());
            // In brackets, an unknown name has the same error as it has in a probe.
            let mut call = match cx.probes.role {
                Role::Native => {
                    quote_spanned!(span=> (#function) #list)
                }
                _ => quote!(#function #list),
            };
            let fact = match slots {
                Some(slots) => {
                    let result = cx.probes.new_slot();
                    call = cx.probes.type_probe(&result, &call);
                    callee::of_unsafe_call(cx, path, [&slot, &result], &slots)
                }
                None => callee::of_call(cx, path, &slot, arguments.len()),
            };
            let (callee, name) = (cx.fact(fact), last.unraw().to_string());
            (call, Kind::Call { callee, name, arguments, is_method: false, stores })
        }
        _ => {
            let Output { code, tree: callee, .. } = cx.expr(&call.func)?;
            let in_place = is_called_in_place(cx, &callee, span);
            (quote!(#code #list), Kind::CallValue { callee, arguments, stores, in_place })
        }
    };
    if stores {
        code = storing_elements(&code);
    }
    Ok(cx.output(span, code, kind))
}

fn constructor(
    cx: &mut Body,
    path: &ExprPath,
    list: &TokenStream,
    arguments: Vec<tree::Expr>,
) -> Output {
    let (span, count, code) = (path.span(), arguments.len(), quote!(#path #list));
    let fields = Vec::from_iter(
        arguments.into_iter().enumerate().map(|(at, value)| (at.to_string(), value)),
    );
    let name = path.path.segments.last().expect("a path has a segment").ident.to_string();
    if name.len() < 4 || name.contains(char::is_lowercase) {
        return cx.constructed(path, &quote!(#path(..)), &code, fields, None);
    }
    // It may be a constant that holds a function, which is no pattern. So the fact calls it.
    let (slot, function, private) =
        (cx.probes.new_slot(), hidden("function"), cx.probes.private_at(span));
    let values = (0..count).map(|_| quote!(#private::Flat::restore(&mut &[][..])));
    let result = relocated(&slot, span);
    let ty = cx.fact(quote_spanned! {ours(span)=> {
        let #function = #path;
        #result.constructed(#function, || #function(#(#values),*))
    }});
    let code = cx.probes.probe(&slot, &code);
    cx.output(span, code, Kind::Construct { ty, fields, rest: None })
}

/// A fact that tells whether a closure is `FnMut`, which Rust calls where it lies. It calls a copy of one
/// that is known only as `FnOnce`.
fn is_called_in_place(cx: &mut Body, mut callee: &tree::Expr, span: Span) -> Option<tree::FactId> {
    let mut steps = Vec::new();
    let local = loop {
        match &*callee.kind {
            Kind::Local { local } => break *local,
            Kind::Deref { operand: base, .. } | Kind::Field { base, .. } => {
                steps.push(&*callee.kind);
                callee = base;
            }
            _ => return None,
        }
    };
    if cx.binding(local).knowledge == Knowledge::Closure {
        return None;
    }
    let (slot, private) = (cx.local_slot(local), cx.probes.private_at(span));
    let place = steps.iter().rfold(quote!(#slot.conjure()), |base, step| match step {
        Kind::Field { name, .. } => {
            let member: TokenStream = name.parse().expect("a field's name is a token");
            quote!(#base.#member)
        }
        _ => quote!((*#base)),
    });
    let found = cx.probes.slot_of(&quote_spanned!(ours(span)=> #private::Slot::of(&#place)), span);

    Some(cx.fact(quote_spanned!(ours(span)=> #found.__is_fn_mut())))
}
