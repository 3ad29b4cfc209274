// No module of this crate: `expectation.rs` has rustc load it into the user's, where this macro is local.
macro_rules! relay {
    ([$($callback:tt)*] $($call:tt)*) => { $($callback)*!(local $($call)*) };
}

pub(super) use relay;
