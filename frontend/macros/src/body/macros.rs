//! The macros of std that kernels can use. rustc does their formatting, on the host, afterwards.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syclone_syntax::{ExprKind as Kind, Sink};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Ident, Lit, LitStr, Macro, Pat, Token};

use super::expr::bare;
use super::{Body, Output, hidden, ours, refuse};

const SUPPORTED: &str = "a kernel cannot use this macro of std. It can use `assert!`, `assert_eq!`, \
    `assert_ne!`, their `debug_` forms, `panic!`, `unreachable!`, `todo!`, `unimplemented!`, `matches!`, \
    `cfg!`, `println!`, `eprintln!` and `dbg!`";

const FOR_THE_HOST: &str = "vec format format_args write writeln concat stringify env option_env file line
    column module_path include include_bytes include_str thread_local addr_of addr_of_mut offset_of pin";

const KNOWN: &str = "matches panic unreachable todo unimplemented assert assert_eq assert_ne
    debug_assert debug_assert_eq debug_assert_ne print println eprint eprintln dbg cfg";

fn is_stds(path: &syn::Path) -> bool {
    path.segments.iter().rev().skip(1).all(|part| part.ident == "std" || part.ident == "core")
}

/// The names that a format string takes from its surroundings.
fn captured_names(format: &str) -> Vec<String> {
    let mut names = Vec::new();
    for placeholder in format.replace("{{", "").split('{').skip(1) {
        let placeholder = placeholder.split('}').next().unwrap_or("");
        let (argument, spec) = placeholder.split_once(':').unwrap_or((placeholder, ""));
        let counts = spec.split_inclusive('$').filter_map(|part| part.strip_suffix('$'));
        let counts = counts
            .filter_map(|part| part.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        for name in counts.map(|name| name.trim_start_matches('0')).chain([argument.trim()]) {
            if syn::parse_str::<Ident>(name).is_ok() || name == "self" {
                names.push(name.to_owned());
            }
        }
    }
    names
}

/// `format` after `prefix` and a colon, or `prefix` alone.
fn prefixed(prefix: &str, rest: &[Expr], suffix: &str) -> syn::Result<TokenStream> {
    let Some((format, arguments)) = rest.split_first() else {
        return Ok(format!("{prefix}{suffix}").into_token_stream());
    };
    let format = format_string(format)?;
    let format = LitStr::new(&format!("{prefix}: {}{suffix}", format.value()), format.span());
    Ok(quote!(#format #(, #arguments)*))
}

fn format_string(expr: &Expr) -> syn::Result<&LitStr> {
    match bare(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(format), .. }) => Ok(format),
        _ => refuse(expr.span(), "in a kernel, a message starts with a string literal"),
    }
}

fn expand_matches(input: ParseStream<'_>) -> syn::Result<TokenStream> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?;
    let condition = guard.map(|_| input.parse::<Expr>()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(
        quote_spanned!(ours(value.span())=> (match (#value) { #pattern #guard #condition => true, _ => false })),
    )
}

pub(super) fn call(cx: &mut Body, call: &Macro, is_statement: bool) -> syn::Result<Output> {
    let name = &call.path.segments.last().expect("a path has a segment").ident;
    let (span, text) = (name.span(), name.to_string());
    let is_local =
        cx.scopes.iter().flat_map(|scope| &scope.items).any(
            |item| matches!(item, syn::Item::Macro(item) if item.ident.as_ref() == Some(name)),
        );
    let is_among = |names: &str| {
        !is_local && is_stds(&call.path) && names.split_whitespace().any(|known| known == text)
    };
    if is_among(FOR_THE_HOST) {
        return refuse(span, SUPPORTED);
    }
    if text == "kernel" {
        return refuse(span, "make this kernel on the host, capture it, and use its `call`");
    }
    if !is_among(KNOWN) {
        return Err(crate::relay::request(name, is_statement));
    }
    // Whichever macro `cfg` is, rustc evaluates it.
    if call.path.segments.len() == 1 && text != "cfg" {
        confirm_macro(cx, name);
    }
    if text == "cfg" {
        let call = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.clone() });
        return Ok(cx.constant(&call, super::place::Use::Read).primitive(true));
    }
    if text == "matches" {
        return Ok(cx
            .expr(&syn::parse2(expand_matches.parse2(call.tokens.clone())?)?)?
            .primitive(true));
    }
    let arguments: Vec<_> = call
        .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
        .into_iter()
        .collect();
    let panic = quote_spanned!(span=> core::panic);
    let source = call.tokens.to_string();
    let source = source.trim_end_matches(',');
    let (left, right, here) = (hidden("left"), hidden("right"), ours(span));
    let expansion = match (&*text, &arguments[..]) {
        ("panic", []) => quote!(#panic!("explicit panic")),
        ("panic", _) => return report(cx, Sink::Panic, span, &arguments, ""),
        ("print", _) => return report(cx, Sink::Out, span, &arguments, ""),
        ("println", _) => return report(cx, Sink::Out, span, &arguments, "\n"),
        ("eprint", _) => return report(cx, Sink::Err, span, &arguments, ""),
        ("eprintln", _) => return report(cx, Sink::Err, span, &arguments, "\n"),
        ("unreachable" | "todo" | "unimplemented", _) => {
            let prefix = match &*text {
                "unreachable" => "internal error: entered unreachable code",
                "todo" => "not yet implemented",
                _ => "not implemented",
            };
            let message = prefixed(prefix, &arguments, "")?;
            quote!(#panic!(#message))
        }
        ("assert", [condition]) => {
            quote_spanned!(here=> if (#condition) {} else { #panic!("assertion failed: {}", #source) })
        }
        ("assert", [condition, message @ ..]) => {
            quote_spanned!(here=> if (#condition) {} else { #panic!(#(#message),*) })
        }
        ("assert_eq" | "assert_ne", [first, second, rest @ ..]) => {
            let op = if text == "assert_eq" {
                quote_spanned!(span=> ==)
            } else {
                quote_spanned!(span=> !=)
            };
            let values = "\n  left: {__left:?}\n right: {__right:?}";
            let message = prefixed(&format!("assertion `left {op} right` failed"), rest, values)?;
            quote_spanned!(here=> match (#first, #second) {
                (#left, #right) => if #left #op #right {} else {
                    #panic!(#message, __left = #left, __right = #right)
                },
            })
        }
        ("dbg", [value]) => {
            let (at, file) = (cx.probes.position(span), span.unwrap().file());
            let (place, print) =
                (format!("{file}:{}:{}", at.line, at.column), quote_spanned!(span=> std::eprintln));
            quote_spanned!(here=> (match (#value) {
                #left => { #print!("[{}] {} = {:#?}", #place, #source, #left); #left }
            }))
        }
        (_, [_, ..]) if text.starts_with("debug_") => {
            // Kernels mean what a release build does. `check` runs this where Rust would.
            let name = Ident::new(text.trim_start_matches("debug_"), span);
            let code = cx.expr(&syn::parse2(quote!(core::#name!(#(#arguments),*)))?)?.code;
            let code = quote_spanned!(here=> if ::core::cfg!(debug_assertions) { #code });
            return Ok(cx.output(span, code, Kind::Tuple { parts: Vec::new() }));
        }
        _ => return refuse(span, "this macro needs other arguments here"),
    };
    cx.expr(&syn::parse2(expansion)?)
}

/// A macro that is defined in device code is expanded outside it, where no variable of that code exists.
pub(super) fn check_definition(cx: &Body, definition: &syn::ItemMacro) -> syn::Result<()> {
    let mut names = crate::relay::bare_names(definition.mac.tokens.clone()).into_iter();
    match names.find(|name| cx.has_variable(name)) {
        Some(name) => refuse(
            name.span(),
            "a macro in device code cannot name a variable from around it: pass that as an argument",
        ),
        None => Ok(()),
    }
}

/// Has rustc refuse another macro under the name of std's, as the name is then ambiguous.
fn confirm_macro(cx: &mut Body, name: &Ident) {
    let private = &cx.probes.private;
    cx.fact(quote!({
        use #private::only_the_macros_of_std_work_in_kernels::*;
        use #name as _;
        #private::Fact::Builtin(::core::option::Option::None)
    }));
}

fn report(
    cx: &mut Body,
    sink: Sink,
    span: Span,
    arguments: &[Expr],
    ending: &str,
) -> syn::Result<Output> {
    cx.effects += 1;
    let format = match arguments.first() {
        Some(format) => format_string(format)?.clone(),
        None => LitStr::new("", span),
    };
    let format = LitStr::new(&(format.value() + ending), format.span());
    let mut named: Vec<(Option<Ident>, Expr)> = Vec::new();
    for argument in arguments.iter().skip(1) {
        named.push(match argument {
            Expr::Assign(assign) => {
                (Some(syn::parse2(assign.left.to_token_stream())?), (*assign.right).clone())
            }
            other => (None, other.clone()),
        });
    }
    for name in captured_names(&format.value()) {
        if !named.iter().any(|(known, _)| known.as_ref().is_some_and(|known| *known == name)) {
            let name = Ident::new(&name, format.span());
            named.push((Some(name.clone()), syn::parse2(name.into_token_stream())?));
        }
    }
    let (private, words) = (cx.probes.private.clone(), hidden("words"));
    let (mut native, mut restored, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (name, value) in &named {
        let name = name.as_ref().map(|name| quote!(#name =));
        let is_text = match bare(value) {
            Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_) | Lit::Char(_)),
            Expr::Macro(call) => call.mac.path.is_ident("stringify"),
            _ => false,
        };
        if is_text {
            native.push(quote!(#name #value));
            restored.push(quote!(#name #value));
            continue;
        }
        let mut output = cx.expr(value)?;
        let (slot, code) = (cx.tie(&mut output), &output.code);
        native.push(quote!(#name #code));
        let span = ours(value.span());
        let slot = cx.probes.slot_of(&quote_spanned!(span=> #slot.conjure().__slot()), span);
        restored.push(quote_spanned!(span=> #name #slot.restore(#words)));
        values.push(output.tree);
    }
    let format_fact = cx.fact(quote! {
        #private::formatter(move |#words| ::std::format!(#format #(, #restored)*))
    });
    let code = match sink {
        Sink::Panic => quote_spanned!(span=> ::core::panic!(#format #(, #native)*)),
        Sink::Out | Sink::Err => {
            let channel = if matches!(sink, Sink::Out) { quote!(Out) } else { quote!(Err) };
            let text = quote_spanned!(span=> ::core::format_args!(#format #(, #native)*));
            quote_spanned!(ours(span)=> (#private::print)(#private::Channel::#channel, #text))
        }
    };
    Ok(cx.output(span, code, Kind::Report { sink, format: format_fact, arguments: values }))
}
