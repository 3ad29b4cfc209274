//! The environment variables that the runtime reads.

use std::path::PathBuf;

use syclone_ir::debug::DebugLevel;

use crate::error::{Error, Result};

/// A variable's text without surrounding blanks. Empty counts as unset.
pub(crate) fn text(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

pub(crate) fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn debug_level() -> Result<DebugLevel> {
    match text("SYCLONE_DEBUG").map(|value| value.to_lowercase()).as_deref() {
        None | Some("off") => Ok(DebugLevel::Off),
        Some("lines") => Ok(DebugLevel::Lines),
        Some("full") => Ok(DebugLevel::Full),
        Some(other) => Err(Error::invalid(format_args!(
            "SYCLONE_DEBUG is `{other}`, but must be `lines`, `full` or `off`"
        ))),
    }
}

/// A variable that is on or off.
pub(crate) fn switch(name: &str) -> Result<bool> {
    match text(name).map(|value| value.to_lowercase()).as_deref() {
        None | Some("0" | "false" | "no" | "off") => Ok(false),
        Some("1" | "true" | "yes" | "on") => Ok(true),
        Some(other) => {
            Err(Error::invalid(format_args!("{name} is `{other}`, but must be `1` or `0`")))
        }
    }
}
