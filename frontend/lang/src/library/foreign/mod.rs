//! Other crates' types, described by `#[device(foreign)]` as any crate could describe its own.

#[cfg(feature = "num-complex")]
pub(crate) mod complex;
#[cfg(feature = "glam")]
pub(crate) mod glam;
mod wrapping;
