//! Refuses `cfg` inside device code: rustc applies it after the syntax tree has been made.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::refuse;

/// Items stay as they are, and have no part in the tree.
fn starts_item(tokens: &[TokenTree]) -> bool {
    let keywords = ["const", "enum", "fn", "impl", "struct", "trait", "type", "use"];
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
            let message = "this attribute is not supported inside device code: put it on a \
                           `#[device]` function or on a constant";
            return refuse(group.span(), message);
        }
        refuse_cfg(group.stream())?;
    }
    Ok(())
}
