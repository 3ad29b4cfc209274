//! What a call reaches, and whether that is what Rust would call.

use super::call::source;
use super::{Flow, Lowering};
use crate::describe::Fact;

/// A function or a method.
pub(super) struct Callee {
    pub fact: Fact,
    pub name: String,
    /// The function that Rust calls, as `type_name` writes it. A method has none.
    pub path: Option<&'static str>,
}

impl Callee {
    /// Refuses a shadow that belongs to another function than Rust would call.
    pub(super) fn resolve(cx: &mut Lowering, fact: Fact, name: &str) -> Flow<Self> {
        let (fact, called) = match fact {
            Fact::Path { shadow, identity, name } => (*shadow, Some((identity, name))),
            other => (other, None),
        };
        let is_hidden = match (&fact, called) {
            (Fact::Function(describe), None) => source(cx, *describe).is_hidden,
            (Fact::Function(describe), Some((identity, path))) => {
                let source = source(cx, *describe);
                source.identity.map_or_else(
                    || !source.stands_in && !is_built_in(path),
                    |described| described != identity,
                )
            }
            (_, Some((_, path))) if !is_built_in(path) => {
                return cx.refuse(format_args!(
                    "a kernel cannot call `{path}`, which is host code: mark it `#[device]`"
                ));
            }
            _ => false,
        };
        if is_hidden {
            return cx.refuse(format_args!(
                "a plain function or method named `{name}` hides the `#[device]` one: rename it, or mark it `#[device]`"
            ));
        }
        Ok(Self { fact, name: name.to_owned(), path: called.map(|(_, path)| path) })
    }

    /// The module and the name of a free function of std, whatever a `use` has called it.
    pub(super) fn std_name(&self) -> (&str, &str) {
        let path = self.path.unwrap_or_default();
        let mut names = path.split('<').next().unwrap_or(path).split("::");
        (names.nth(1).unwrap_or_default(), names.last().unwrap_or_default())
    }
}

/// Whether the function at that path belongs to a crate whose code is built in. If std ever writes paths in
/// another way, calls are refused, and none is misread.
fn is_built_in(path: &str) -> bool {
    let mut depth = 0;
    let is_top_level_as = |&(at, next): &(usize, char)| {
        depth += i32::from(next == '<') - i32::from(next == '>' && !path[..at].ends_with('-'));
        depth == 1 && path[at..].starts_with(" as ")
    };
    // In `<Type as Trait>::name`, the trait says what it means.
    let found = path.starts_with('<').then(|| path.char_indices().find(is_top_level_as)).flatten();
    let owner = found.map_or(path.trim_start_matches('<'), |(at, _)| &path[at + " as ".len()..]);
    ["core::", "std::", "syclone_lang::", "half::"].iter().any(|root| owner.starts_with(root))
}
