//! Reads what `std::any::type_name` writes, which is all that a generic helper can tell of a type.

/// Splits a list of types at the commas between them.
pub(super) fn top_level_pieces(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut last) = (0, ' ');
    list.split(move |next| {
        let closes = matches!(next, ')' | ']') || (next == '>' && last != '-');
        depth += i32::from(matches!(next, '<' | '(' | '[')) - i32::from(closes);
        last = next;
        next == ',' && depth == 0
    })
}

/// The parts of a tuple.
pub(super) fn parts(tuple: &str) -> impl Iterator<Item = &str> {
    let list = tuple.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    top_level_pieces(list.unwrap_or_default()).map(str::trim_start)
}

pub(super) fn is_mutable_reference(name: &str) -> bool {
    name.starts_with("&mut ")
}

pub(super) fn is_shared_reference(name: &str) -> bool {
    name.starts_with('&') && !is_mutable_reference(name)
}

/// The type behind any references.
pub(super) fn pointee(name: &str) -> &str {
    name.strip_prefix("&mut ").or_else(|| name.strip_prefix('&')).map_or(name, pointee)
}

/// Whether the function at that path belongs to a crate whose code we stand in for.
pub(super) fn is_known(path: &str) -> bool {
    let mut depth = 0;
    let is_top_level_as = |&(at, next): &(usize, char)| {
        depth += i32::from(next == '<') - i32::from(next == '>' && !path[..at].ends_with('-'));
        depth == 1 && path[at..].starts_with(" as ")
    };
    // In `<Type as Trait>::name`, the trait says what it means.
    let found = path.starts_with('<').then(|| path.char_indices().find(is_top_level_as)).flatten();
    let owner = found.map_or(path.trim_start_matches('<'), |(at, _)| &path[at + " as ".len()..]);
    ["core::", "std::", "syclone_lang::", "num_complex::", "half::"]
        .iter()
        .any(|root| owner.starts_with(root))
}
