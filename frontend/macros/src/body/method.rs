//! Calls of methods. The macro sees only their names, so it prepares for a built-in of that name.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syclone_syntax::ExprKind as Kind;
use syclone_syntax::builtins::{self, Builtin, FAMILIES, Family, Passing};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Lit, parse_quote_spanned};

use super::call::{
    CONSUMERS, borrows_element, borrows_mutably, iterates_mutably, pass, storing_elements,
};
use super::expr::{bare, is_table, start};
use super::place::Use;
use super::probes::{Probes, in_place_of};
use super::scope::{Change, is_capitalised};
use super::{Body, Output, Role, ours, place};
use crate::hiding::DeadCall;
use crate::shadow_name;

/// Built-in methods whose last argument is a function, and how many parameters that has.
const TAKE_FUNCTIONS: &[(&str, usize)] = &[
    ("map", 1),
    ("map_or", 1),
    ("and_then", 1),
    ("for_each", 1),
    ("any", 1),
    ("all", 1),
    ("position", 1),
    ("map_err", 1),
    ("map_while", 1),
    ("partition_point", 1),
    ("binary_search_by", 1),
    ("is_some_and", 1),
    ("filter_map", 1),
    ("find_map", 1),
    ("flat_map", 1),
    ("min_by_key", 1),
    ("max_by_key", 1),
    ("sort_by_key", 1),
    ("sort_unstable_by_key", 1),
    ("fold", 2),
    ("reduce", 2),
    ("sort_by", 2),
    ("sort_unstable_by", 2),
    ("min_by", 2),
    ("max_by", 2),
];

/// Whether the syntax shows an atomic operation on an element, which any writable memory then has.
fn is_atomic(call: &ExprMethodCall) -> bool {
    let atomics = FAMILIES.iter().filter(|family| family.name == "AtomicMethods");
    let is_called =
        |builtin: Builtin| call.method == builtin.name && call.args.len() == builtin.arguments;
    let is_ordering = |argument: &Expr| {
        let Expr::Path(path) = bare(argument) else { return false };
        let names = ["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];
        path.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
    };
    // Elements have methods of their own under the short names.
    let is_short = ["load", "store", "swap"].iter().any(|name| call.method == name);
    matches!(bare(&call.receiver), Expr::Index(_))
        && atomics.flat_map(Family::builtins).any(is_called)
        && (!is_short || call.args.last().is_some_and(is_ordering))
}

/// A name as the last argument of `map` and the like becomes a closure that calls it. In a kernel it would
/// otherwise be taken for a capture.
fn as_closure(cx: &mut Body, call: &ExprMethodCall, argument: &Expr) -> Option<Expr> {
    let (_, count) = TAKE_FUNCTIONS.iter().find(|(name, _)| call.method == name)?;
    let Expr::Path(path) = bare(argument) else { return None };
    let last = &path.path.segments.last()?.ident;
    let is_local = path.path.get_ident().is_some_and(|name| cx.lookup(name).is_some());
    // Groups have methods of these names, which take a condition or an operator.
    let may_be_condition =
        path.path.segments.len() == 1 && (call.method == "any" || call.method == "all");
    // In a kernel, a lone name may as well be a capture, for a user's method of that name.
    let may_be_capture = cx.probes.role == Role::Kernel
        && path.path.segments.len() == 1
        && CONSUMERS.iter().any(|name| call.method == name)
        && !matches!(bare(&call.receiver), Expr::MethodCall(_) | Expr::Range(_));
    let is_operator = call.method == "reduce" && call.args.len() == 2;
    if is_local
        || may_be_capture
        || may_be_condition
        || is_operator
        || (is_capitalised(last) && last != "Some")
    {
        return None;
    }
    let names: Vec<_> =
        (0..*count).map(|at| format_ident!("x{at}", span = ours(path.span()))).collect();
    Some(parse_quote_spanned!(ours(path.span())=> |#(#names),*| #path(#(#names),*)))
}

pub(super) fn translate(cx: &mut Body, call: &ExprMethodCall) -> syn::Result<Output> {
    let (method, name) = (&call.method, call.method.unraw().to_string());
    let span = ours(method.span());
    let is_builtin = FAMILIES.iter().any(|family| family.has(&name));
    let has_its_arguments =
        |builtin: Builtin| builtin.name == name && builtin.arguments == call.args.len();
    // An element is more likely a number, which rotates too.
    let rotates_element = name.starts_with("rotate_")
        && matches!(bare(&call.receiver), Expr::Index(_))
        && !place::is_slicing(&call.receiver);
    let of_slices = builtins::of_slices(&name).filter(|_| {
        !rotates_element && FAMILIES.iter().flat_map(Family::builtins).any(has_its_arguments)
    });
    let usage = match of_slices {
        _ if is_atomic(call) => Use::Atomic,
        Some(Passing::Exclusive) => Use::ReceiveMutably,
        _ if builtins::of_numbers(&name).is_some() => Use::Examine,
        _ => Use::Receive,
    };
    let lends = builtins::LENDING.contains(&&*name);
    cx.probes.has_invariant |= name == "flatten" || name == "by_ref" || name.ends_with("_mut");
    // What it returns may outlive the statement, as rustc promotes the table.
    let table = (lends && name != "iter_mut" && is_table(&call.receiver)).then(|| {
        let table = &call.receiver;
        parse_quote_spanned!(ours(start(table))=> (&#table))
    });
    let mut receiver =
        place::translate_typed(cx, table.as_ref().unwrap_or(&call.receiver), usage, true)?;

    if of_slices.is_some() && !matches!(&*name, "len" | "is_empty") {
        place::view_whole(cx, &mut receiver, usage);
    } else if let ("row_mut", Kind::Local { local }) = (&*name, &*receiver.output.tree.kind) {
        cx.note_change(*local, Change::Certain);
    }

    cx.effects += 1;
    let stand_in = place::stand_in(cx, &receiver);
    let gives_view = builtins::gives_view(&name) && (lends || of_slices.is_some());
    let mut stores = ((receiver.is_copied()
        || (borrows_mutably(cx, &call.receiver) && of_slices.is_some()))
        && !gives_view)
        || (CONSUMERS.contains(&&*name) && iterates_mutably(&call.receiver));
    let (mut code, mut stand_ins, mut arguments) = (vec![], vec![], vec![receiver.output.tree]);
    for (at, argument) in call.args.iter().enumerate() {
        let closure = (at + 1 == call.args.len()).then(|| as_closure(cx, call, argument)).flatten();
        let argument = closure.as_ref().unwrap_or(argument);
        let mut output = match bare(argument) {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) if name == "expect" => {
                text_argument(cx, text)
            }
            _ => pass(cx, argument)?,
        };
        let slot = cx.tie_argument(argument, &mut output);
        stand_ins.push(in_place_of(
            &argument.to_token_stream(),
            &slot,
            |last| quote_spanned!(last=> .conjure()),
        ));
        code.push(output.code);
        arguments.push(output.tree);
    }
    let private = cx.probes.private_at(span);
    // As in Rust, a number's own method wins over a trait's, unless it borrows.
    let takes_by_value = |family: &&Family| {
        family.builtins().any(|own| own.name == name && own.receiver != Some(Passing::Shared))
    };
    let owner = match builtins::of_numbers(&name).filter(takes_by_value) {
        Some(_) => quote!(#private::Receiver::of(&#stand_in)),
        // An operator's shadow stands on `&mut L`, which must not be the first step.
        None if builtins::Operator::with_method(&name).is_some() => {
            quote!(#private::Receiver::of(&#stand_in).__operand())
        }
        None => stand_in.clone(),
    };
    cx.shadows.insert(name.clone());
    let (slot, shadow) = (cx.probes.new_slot(), shadow_name(&name, method.span()));
    let turbofish = &call.turbofish;
    let generics = turbofish.as_ref().filter(|_| !is_builtin);
    let parentheses = call.paren_token.span.join();
    let shadow = quote_spanned!(parentheses=> #shadow #generics(#(#stand_ins),*));
    let (receiver, dot) = (receiver.output.code, call.dot_token);
    let list = quote_spanned!(parentheses=> (#(#code),*));
    let real = quote!(#receiver #dot #method #turbofish #list);
    let dead = DeadCall {
        receiver: &stand_in,
        method,
        turbofish,
        arguments: &stand_ins,
        parentheses,
        start: start(&call.receiver),
        tie: &|called| cx.probes.echo(&slot, &real, called),
        is_unsafe: cx.is_unsafe,
    };
    let described = if cx.probes.role == Role::StandIn {
        quote_spanned!(span=> #owner.#shadow)
    } else {
        dead.verify([&owner, &shadow], &private)
    };
    let callee = cx.fact(quote_spanned! {span=>
        #private::method(#slot, if true { #private::Described::NEW } else {
            #private::never();
            #described
        })
    });
    let mut code = cx.probes.loose_probe(&slot, &real);
    // These hold on to their argument, which is stored when they are used up.
    let keeps = |argument| (name == "zip" || name == "chain") && iterates_mutably(argument);
    stores |= call.args.iter().any(|argument| !keeps(argument) && borrows_element(cx, argument));
    // A memory's own methods give a copy, and a user's are left as they are.
    let mut slot = Some(slot);
    if name == "row" && call.args.len() == 1 {
        let copies = cx.copies();
        (code, slot) = (quote_spanned!(span=> (#code).__settled(#copies)), None);
    } else if name == "row_mut" && call.args.len() == 1 {
        (code, slot) = (quote_spanned!(span=> (&mut *#code)), None);
    }
    if stores {
        code = storing_elements(&code);
    }
    let kind = Kind::Call { callee, name, arguments, is_method: true, stores };
    Ok(Output { slot, ..cx.output(method.span(), code, kind) })
}

impl Body {
    /// The slot of an argument's type.
    pub(super) fn tie_argument(&mut self, argument: &Expr, output: &mut Output) -> syn::Ident {
        match bare(argument) {
            Expr::Closure(_) => self.tie_with(closure_probe, output),
            _ => self.tie_loosely(output),
        }
    }
}

/// A probe that lets the expected signature through to a closure, as a block does.
fn closure_probe(probes: &Probes, slot: &syn::Ident, code: &TokenStream) -> TokenStream {
    if probes.role == Role::Native {
        return code.clone();
    }
    let (private, span) = (&probes.private, ours(code.span()));
    let label = syn::Lifetime::new(&format!("'{slot}"), span);
    quote_spanned!(span=> #label: {
        if false {
            #private::never();
            break #label #slot.conjure();
        }
        #code
    })
}

/// The message of `expect`.
fn text_argument(cx: &mut Body, text: &syn::LitStr) -> Output {
    let private = &cx.probes.private;
    let value = cx.fact(quote!(#private::Fact::Text(#text)));
    cx.output(text.span(), text.to_token_stream(), Kind::Constant { value })
}
