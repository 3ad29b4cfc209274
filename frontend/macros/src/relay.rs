//! Lets device code call a user's `macro_rules`, which only rustc can expand.
//!
//! A marked macro gets a *twin* with the same rules, which hands its expansion back to us. On meeting a
//! call, translation stops, and all the code goes through the twin with a hole in the call's place.
//! So matching and hygiene are rustc's own.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};

use crate::shadow_name;

const IN_EXPRESSION: &str = "this expression is a macro's call";
const IN_STATEMENT: &str = "this statement is a macro's call";

/// The error that stops a translation at the macro of that name.
pub(crate) fn request(name: &Ident, is_statement: bool) -> syn::Error {
    syn::Error::new(name.span(), if is_statement { IN_STATEMENT } else { IN_EXPRESSION })
}

fn twin_name(name: &Ident) -> Ident {
    shadow_name(&name.to_string(), name.span())
}

/// The definition of a macro's twin.
pub(crate) fn twin(name: &Ident, rules: TokenStream) -> TokenStream {
    let groups = rules.into_iter().filter_map(|token| match token {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    });
    let groups: Vec<_> = groups.collect();
    let rules = groups.as_chunks().0.iter().map(|[pattern, code]| {
        quote!(([$($__resume:tt)*] [$($__state:tt)*] (#pattern)) => { $($__resume)*! { $($__state)* { #code } } };)
    });
    let name = twin_name(name);
    quote!(#[doc(hidden)] #[allow(unused_macros, unused_macro_rules)] macro_rules! #name { #(#rules)* })
}

fn is_punct(token: Option<&TokenTree>, wanted: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == wanted)
}

/// Whether the tokens start with `macro_rules! name { .. }`, and if so those parts.
fn definition(tokens: &[TokenTree]) -> Option<(&Ident, &Group)> {
    match tokens {
        [TokenTree::Ident(word), _, TokenTree::Ident(name), TokenTree::Group(rules), ..]
            if word == "macro_rules" =>
        {
            Some((name, rules))
        }
        _ => None,
    }
}

/// A call that has been cut out of some code.
struct Call {
    /// What comes before its name, such as `crate::`.
    path: TokenStream,
    name: Ident,
    arguments: TokenStream,
    /// Those of a definition in that code.
    rules: Option<TokenStream>,
}

/// Puts `hole` in the place of the first call whose name is at `span`.
fn cut(code: TokenStream, span: &str, hole: &Ident) -> Option<(TokenStream, Call)> {
    let mut tokens = Vec::from_iter(code);
    let (at, mut call) = (0..tokens.len()).find_map(|at| match &tokens[at..] {
        [TokenTree::Group(_), ..] if at >= 3 && definition(&tokens[at - 3..]).is_some() => None,
        [TokenTree::Group(group), ..] => {
            let (inside, call) = cut(group.stream(), span, hole)?;
            let mut changed = Group::new(group.delimiter(), inside);
            changed.set_span(group.span());
            tokens[at] = changed.into();
            Some((at, call))
        }
        [TokenTree::Ident(name), bang, TokenTree::Group(arguments), ..]
            if is_punct(Some(bang), '!') && format!("{:?}", name.span()) == span =>
        {
            let (name, arguments, mut start) = (name.clone(), arguments.stream(), at);
            while start >= 2 && tokens[start - 2..start].iter().all(|it| is_punct(Some(it), ':')) {
                let has_parent = start > 2 && matches!(tokens[start - 3], TokenTree::Ident(_));
                start -= 2 + usize::from(has_parent);
            }
            let path =
                tokens.splice(start..at + 3, [hole.clone().into()]).take(at - start).collect();
            Some((start, Call { path, name, arguments, rules: None }))
        }
        _ => None,
    })?;
    if call.rules.is_none() && call.path.is_empty() {
        let mut earlier = (0..at).rev().filter_map(|at| definition(&tokens[at..]));
        call.rules = earlier.find(|(name, _)| **name == call.name).map(|(_, rules)| rules.stream());
    }
    Some((tokens.into_iter().collect(), call))
}

/// If `error` is a [`request`], what has rustc expand that call in `code`, and then resume as `job`.
pub(crate) fn relay(
    job: &str,
    code: TokenStream,
    error: &syn::Error,
    private: &TokenStream,
) -> Option<TokenStream> {
    let hole = match &*error.to_string() {
        IN_STATEMENT => "__statement_of_a_macro",
        IN_EXPRESSION => "__expression_of_a_macro",
        _ => return None,
    };
    let [job, hole] = [job, hole].map(|name| Ident::new(name, Span::call_site()));
    let (code, Call { path, name, arguments, rules }) =
        cut(code, &format!("{:?}", error.span()), &hole)?;
    // Macros that other macros define may not hide each other.
    let name = match rules {
        Some(_) => {
            let mut hasher = DefaultHasher::new();
            format!("{:?} {code}", error.span()).hash(&mut hasher);
            Ident::new(&format!("local_{:x}", hasher.finish()), name.span())
        }
        None => name,
    };
    let (definition, name) = (rules.map(|rules| twin(&name, rules)), twin_name(&name));
    Some(
        quote!(#definition #path #name! { [#private::resume] [#job #hole { #code }] (#arguments) }),
    )
}

/// What a twin hands back.
pub(crate) struct Resumed {
    pub job: Ident,
    /// With the call expanded.
    pub code: TokenStream,
}

impl Parse for Resumed {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let (job, hole): (Ident, Ident) = (input.parse()?, input.parse()?);
        let (code, expansion): (Group, Group) = (input.parse()?, input.parse()?);
        let filling = if hole == "__statement_of_a_macro" {
            expansion.stream()
        } else if syn::parse2::<syn::Expr>(expansion.stream()).is_ok() {
            Group::new(Delimiter::Parenthesis, expansion.stream()).into_token_stream()
        } else {
            expansion.into_token_stream()
        };
        Ok(Self { job, code: fill(code.stream(), &hole, &filling) })
    }
}

fn fill(code: TokenStream, hole: &Ident, filling: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(name) if name == *hole => filling.clone(),
        TokenTree::Group(group) => {
            let mut changed = Group::new(group.delimiter(), fill(group.stream(), hole, filling));
            changed.set_span(group.span());
            changed.into_token_stream()
        }
        other => other.into(),
    };
    code.into_iter().flat_map(replace).collect()
}

/// The names that a macro's rules use by themselves, and so not as fields or metavariables.
pub(crate) fn bare_names(rules: TokenStream) -> Vec<Ident> {
    let (tokens, mut names) = (Vec::from_iter(rules), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let follows =
            |back: usize, punct| is_punct(at.checked_sub(back).map(|at| &tokens[at]), punct);
        let is_fragment = follows(1, ':') && follows(3, '$');
        match token {
            TokenTree::Group(group) => names.extend(bare_names(group.stream())),
            TokenTree::Ident(_)
                if follows(1, '$') || is_fragment || (follows(1, '.') && !follows(2, '.')) => {}
            TokenTree::Ident(name) => names.push(name.clone()),
            _ => {}
        }
    }
    names
}
