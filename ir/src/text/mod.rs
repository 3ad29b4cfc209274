//! Kernels as text, for dumps and tests. Printing what was parsed from a dump gives the same dump.
//!
//! The parser takes any names for values and labels, and any for the declared parameters,
//! memories and variables. Of debug information, only statements' location numbers (`@3`) appear.

mod names;
mod parse;
mod print;

#[cfg(any(test, feature = "testing"))]
pub(crate) use names::Named;
pub use parse::ParseError;
pub(crate) use print::Line;
