//! Calls. Each gives a fact that names the callee's shadow in dead code.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syclone_syntax::builtins::{self, Builtin, FAMILIES, FUNCTIONS, Family, Passing};
use syclone_syntax::{self as tree, ExprKind as Kind};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Lit, PathArguments, parse_quote_spanned};

use super::expr::{bare, is_table, start};
use super::place::Use;
use super::probes::Probes;
use super::scope::{Binding, Change, Knowledge, is_associated, is_capitalised};
use super::{Body, Output, Role, alias, hidden, names_primitive, ours, place, refuse};
use crate::hiding::DeadCall;
use crate::shadow_name;

/// The most arguments that a function can take.
const MAX_ARGUMENTS: usize = 16;

/// Built-in methods whose last argument is a function, and how many parameters that has.
const TAKE_FUNCTIONS: &[(&str, usize)] = &[
    ("map", 1),
    ("map_or", 1),
    ("and_then", 1),
    ("for_each", 1),
    ("any", 1),
    ("all", 1),
    ("position", 1),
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

/// The methods that use an iterator up.
const CONSUMERS: &[&str] = &[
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

fn borrows_mutably(argument: &Expr) -> bool {
    match bare(argument) {
        Expr::Reference(reference) => reference.mutability.is_some(),
        Expr::MethodCall(call) => call.method == "row_mut",
        _ => false,
    }
}

/// Whether it is an iterator that may hold a copy of an element, to be stored when it ends.
fn iterates_mutably(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(expr) else { return false };
    ["iter_mut", "chunks_mut", "chunks_exact_mut", "row_mut"].iter().any(|name| call.method == name)
        || (!CONSUMERS.iter().any(|name| call.method == name)
            && std::iter::once(&*call.receiver).chain(&call.args).any(iterates_mutably))
}

/// Drops the call's temporaries, so that borrowed elements are stored as soon as it returns.
fn storing_elements(code: &TokenStream) -> TokenStream {
    let result = hidden("result");
    quote_spanned!(ours(code.span())=> ({ let #result = #code; #result }))
}

fn borrows_element(cx: &mut Body, argument: &Expr) -> bool {
    borrows_mutably(argument)
        || iterates_mutably(argument)
        || alias::aliased(cx, argument).is_some()
}

fn pass(cx: &mut Body, argument: &Expr) -> syn::Result<Output> {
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
            let fact = callee_fact(cx, path, &slot, arguments.len());
            let (callee, name) = (cx.fact(fact), last.unraw().to_string());
            // A function's type is invariant, as a closure's is, and may hold a borrow.
            let function = cx.probes.type_probe(&slot, &path.to_token_stream());
            (
                quote!(#function #list),
                Kind::Call { callee, name, arguments, is_method: false, stores },
            )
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

/// `f32::sqrt` as the last argument of `map` and the like becomes a closure that calls it.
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

pub(super) fn method(cx: &mut Body, call: &ExprMethodCall) -> syn::Result<Output> {
    let (method, name) = (&call.method, call.method.unraw().to_string());
    let span = ours(method.span());
    let is_builtin = FAMILIES.iter().any(|family| family.has(&name));
    let of_slices = builtins::of_slices(&name);
    let usage = match of_slices {
        _ if is_atomic(call) => Use::Atomic,
        Some(Passing::Exclusive) => Use::ReceiveMutably,
        _ => Use::Receive,
    };
    cx.cuts_slices |= name.starts_with("split_") && of_slices.is_some();
    let lends = builtins::LENDING.contains(&&*name);
    cx.probes.has_invariant |= name == "flatten";
    // What it returns may outlive the statement, as rustc promotes the table.
    let table = (lends && name != "iter_mut" && is_table(&call.receiver)).then(|| {
        let table = &call.receiver;
        parse_quote_spanned!(ours(start(table))=> (&#table))
    });
    let mut receiver =
        place::translate_typed(cx, table.as_ref().unwrap_or(&call.receiver), usage, true)?;
    place::lend(cx, &receiver);
    if of_slices.is_some() && !matches!(&*name, "len" | "is_empty") {
        place::view_whole(cx, &mut receiver, usage);
    } else if let ("row_mut", Kind::Local { local }) = (&*name, &*receiver.output.tree.kind) {
        cx.note_change(*local, Change::Certain);
    }
    if name == "iter_mut" {
        place::mark_temporary(cx, &mut receiver);
    }
    cx.effects += 1;
    let stand_in = place::stand_in(cx, &receiver);
    let is_builtin_view = ["split_", "chunks", "windows"].iter().any(|it| name.starts_with(it));
    let gives_view = lends || (is_builtin_view && of_slices.is_some());
    let mut stores = ((receiver.is_copied()
        || (borrows_mutably(&call.receiver) && of_slices.is_some()))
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
        let slot = match bare(argument) {
            Expr::Closure(_) => cx.tie_with(closure_probe, &mut output),
            _ => cx.tie_loosely(&mut output),
        };
        stand_ins.push(quote!(#slot.conjure()));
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
        None => stand_in.clone(),
    };
    let (slot, shadow) = (cx.probes.new_slot(), shadow_name(&name, method.span()));
    let turbofish = &call.turbofish;
    let generics = turbofish.as_ref().filter(|_| !is_builtin);
    let shadow = quote_spanned!(span=> #owner.#shadow #generics(#(#stand_ins),*));
    let dead =
        DeadCall { receiver: &stand_in, method, turbofish, arguments: &stand_ins, result: &slot };
    let described = dead.verify(&shadow, &private);
    let callee = cx.fact(quote_spanned! {span=>
        #private::method(#slot, if true { #private::Described::NEW } else {
            #private::never();
            #described
        })
    });
    let (receiver, dot) = (receiver.output.code, call.dot_token);
    let list = quote_spanned!(call.paren_token.span.join()=> (#(#code),*));
    let mut code = cx.probes.loose_probe(&slot, &quote!(#receiver #dot #method #turbofish #list));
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
