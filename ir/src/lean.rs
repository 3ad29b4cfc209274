//! Stand-ins for the parts of std that cost most to build, for all of syclone's crates.
//!
//! rustc optimises a new copy of a sort for each element type and comparison, at about half a second
//! of a user's clean build, and a new copy of the search for substrings in each crate. These are
//! compiled once. None is for the submit path.

use std::cmp::Ordering;

/// As [`slice::sort`].
pub fn sort<T: Ord>(items: &mut [T]) {
    for (a, b) in swaps_to_sort(items.len(), &|a, b| items[a].cmp(&items[b])) {
        items.swap(a, b);
    }
}

/// As [`slice::sort_by_key`].
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    for (a, b) in swaps_to_sort(items.len(), &|a, b| key(&items[a]).cmp(&key(&items[b]))) {
        items.swap(a, b);
    }
}

fn swaps_to_sort(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut swaps = Vec::new();
    if (1..length).all(|at| compare(at - 1, at).is_le()) {
        return swaps;
    }
    let mut sources: Vec<_> = (0..length).collect();
    sources.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    for start in 0..length {
        // The item at `start` is carried round its cycle, and each place that it leaves is done.
        let mut at = start;
        while sources[at] != start {
            let source = std::mem::replace(&mut sources[at], at);
            if source == at {
                break;
            }
            swaps.push((at, source));
            at = source;
        }
        sources[at] = at;
    }
    swaps
}

/// As [`slice::join`], for text.
pub fn join(parts: impl IntoIterator<Item: AsRef<str>>, separator: &str) -> String {
    let (mut text, mut before) = (String::new(), "");
    for part in parts {
        append(&mut text, before, part.as_ref());
        before = separator;
    }
    text
}

#[inline(never)]
fn append(text: &mut String, separator: &str, part: &str) {
    text.push_str(separator);
    text.push_str(part);
}

/// As [`str::split_once`].
#[inline(never)]
pub fn split_once<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(separator)
}

/// As [`str::contains`].
#[inline(never)]
pub fn contains(text: &str, part: &str) -> bool {
    split_once(text, part).is_some()
}

/// As [`str::split`], for a separator that is not empty.
#[inline(never)]
pub fn split<'a>(mut text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = split_once(text, separator) {
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}

/// As [`str::replace`], for a `from` that is not empty.
#[inline(never)]
pub fn replace(text: &str, from: &str, to: &str) -> String {
    join(split(text, from), to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorting_is_stable_as_in_std() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut ours = Vec::from_iter((0..rng.usize(..40)).map(|at| (rng.u8(..9), at)));
            let mut theirs = ours.clone();
            sort_by_key(&mut ours, |pair| pair.0);
            theirs.sort_by_key(|pair| pair.0);
            assert_eq!(ours, theirs);
            rng.shuffle(&mut ours);
            sort(&mut ours);
            assert_eq!(ours, theirs);
        }
    }

    #[test]
    fn text_is_split_and_joined_as_in_std() {
        for text in ["", "::", "a", "é::b:::c::", "::::a"] {
            assert_eq!(split(text, "::"), Vec::from_iter(text.split("::")));
            assert_eq!(replace(text, "::", "."), text.replace("::", "."));
            assert_eq!(contains(text, "::"), text.contains("::"));
        }
    }
}
