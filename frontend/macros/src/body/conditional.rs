//! `cfg` inside device code, which rustc would apply after the syntax tree has been made.
//!
//! Code with a conditional statement, arm or field is handed back twice, with and without it, and rustc keeps one.
//! Anything else that is conditional is refused.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream, Parser};

use super::refuse;

/// Some code, for either value of a condition.
pub(crate) struct Versions {
    pub condition: TokenStream,
    pub with: TokenStream,
    pub without: TokenStream,
}

/// The versions of `code`, for its first conditional part.
pub(crate) fn split(code: TokenStream) -> Option<Versions> {
    split_within(code, Delimiter::None)
}

fn split_within(code: TokenStream, delimiter: Delimiter) -> Option<Versions> {
    let tokens = Vec::from_iter(code);
    (0..tokens.len()).find_map(|at| {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let Versions { condition, with, without } = match &tokens[at] {
            TokenTree::Group(group) => {
                let inner = split_within(group.stream(), group.delimiter())?;
                let [with, without] = [inner.with, inner.without].map(|code| {
                    let mut changed = Group::new(group.delimiter(), code);
                    changed.set_span(group.span());
                    quote!(#changed #(#after)*)
                });
                Versions { condition: inner.condition, with, without }
            }
            TokenTree::Punct(hash) if hash.as_char() == '#' && delimiter == Delimiter::Brace => {
                of_statement(after)?
            }
            _ => return None,
        };
        Some(Versions {
            condition,
            with: quote!(#(#before)* #with),
            without: quote!(#(#before)* #without),
        })
    })
}

/// `tokens` follow the `#` of an attribute, up to the end of its block.
fn of_statement(tokens: &[TokenTree]) -> Option<Versions> {
    let [TokenTree::Group(attribute), rest @ ..] = tokens else { return None };
    let list = syn::parse2::<syn::MetaList>(attribute.stream())
        .ok()
        .filter(|it| it.path.is_ident("cfg"))?;
    let Ok(statements) = syn::Block::parse_within.parse2(quote!(#(#rest)*)) else {
        let with = quote!(#(#rest)*);
        let without = after::<syn::Arm>(&with).or_else(|| after::<syn::FieldValue>(&with))?;
        return Some(Versions { condition: list.tokens, with, without });
    };

    let skip_statement =
        |input: ParseStream<'_>| input.parse::<syn::Stmt>().and_then(|_| input.parse());
    let without = match &statements[..] {
        [] | [syn::Stmt::Item(_), ..] => return None,
        [_] => TokenStream::new(),
        _ => skip_statement.parse2(quote!(#(#rest)*)).ok()?,
    };
    Some(Versions { condition: list.tokens, with: quote!(#(#rest)*), without })
}

/// What follows the first member of a list.
fn after<Member: Parse>(list: &TokenStream) -> Option<TokenStream> {
    let skip = |input: ParseStream<'_>| {
        input.parse::<Member>()?;
        input.parse::<Option<syn::Token![,]>>()?;
        input.parse()
    };
    skip.parse2(list.clone()).ok()
}

/// Items stay as they are, and have no part in the tree.
fn starts_item(tokens: &[TokenTree]) -> bool {
    let keywords = ["const", "enum", "fn", "impl", "static", "struct", "trait", "type", "use"];
    match tokens {
        [TokenTree::Punct(hash), _, rest @ ..] if hash.as_char() == '#' => starts_item(rest),
        [_, TokenTree::Group(block), ..] if block.delimiter() == Delimiter::Brace => false,
        [TokenTree::Ident(first), ..] => keywords.iter().any(|keyword| first == keyword),
        _ => false,
    }
}

pub(super) fn refuse_cfg(code: TokenStream) -> syn::Result<()> {
    let tokens: Vec<_> = code.into_iter().collect();
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(group) = token else { continue };
        let is_attribute =
            matches!(&tokens[..at], [.., TokenTree::Punct(hash)] if hash.as_char() == '#');
        let is_cfg = |name: TokenTree| matches!(&*name.to_string(), "cfg" | "cfg_attr");
        if is_attribute
            && group.stream().into_iter().next().is_some_and(is_cfg)
            && !starts_item(&tokens[at + 1..])
        {
            let message = "this attribute is not supported inside device code: put it on a statement, \
                           a `#[device]` function or a constant";
            return refuse(group.span(), message);
        }
        refuse_cfg(group.stream())?;
    }
    Ok(())
}
