//! The chain of calls that leads to a panic. It stays on the host, so it costs a kernel nothing.

use std::fmt::Write;
use std::iter;
use std::sync::Arc;

/// The calls of helpers that are open at some point of a kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Callers(Option<Arc<Call>>);

#[derive(Debug)]
struct Call {
    helper: String,
    location: String,
    outer: Callers,
}

impl Callers {
    /// These, and then a call of `helper` at `location`.
    pub(super) fn and(&self, helper: &str, location: String) -> Self {
        Self(Some(Arc::new(Call { helper: helper.to_owned(), location, outer: self.clone() })))
    }

    /// The innermost first.
    fn calls(&self) -> impl Iterator<Item = &Call> {
        iter::successors(self.0.as_deref(), |call| call.outer.0.as_deref())
    }

    /// A line for each call, each after a line break. Of several `chains` that may be the one, it names the
    /// calls that all share, and then each way that they part.
    pub(crate) fn describe<'a>(chains: impl Iterator<Item = &'a Self>) -> String {
        let (mut chains, mut text) = (Vec::from_iter(chains.map(Self::calls)), String::new());
        loop {
            let calls = Vec::from_iter(chains.iter_mut().filter_map(Iterator::next));
            let Some(Call { helper, .. }) = calls.first() else { return text };
            let mut locations = Vec::from_iter(calls.iter().map(|call| call.location.as_str()));
            locations.sort_unstable();
            locations.dedup();
            let _ = write!(text, "\n  in `{helper}`, called at {}", locations.join(" or "));
            if locations.len() > 1 {
                return text;
            }
        }
    }
}
