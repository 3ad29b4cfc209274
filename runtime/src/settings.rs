//! The environment variables that the runtime reads, and the log that one of them turns on.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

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

/// What `SYCLONE_LOG` prints to standard error, whether or not the program has a logger.
static PRINTED: LazyLock<log::LevelFilter> = LazyLock::new(|| {
    let Some(value) = text("SYCLONE_LOG") else { return log::LevelFilter::Off };
    value.parse().unwrap_or_else(|_| {
        print(format_args!("SYCLONE_LOG is `{value}`, but must be a level, such as `debug`"));
        log::LevelFilter::Off
    })
});

#[inline]
pub(crate) fn logs(level: log::Level) -> bool {
    level <= *PRINTED || log::log_enabled!(target: "syclone", level)
}

#[cold]
pub(crate) fn write_log(level: log::Level, message: std::fmt::Arguments<'_>) {
    if log::log_enabled!(target: "syclone", level) {
        log::log!(target: "syclone", level, "{message}");
    } else {
        print(message);
    }
}

pub(crate) fn print(message: std::fmt::Arguments<'_>) {
    // With standard error closed there is nowhere left to say it.
    let _ = std::io::stderr().write_all(format!("syclone: {message}\n").as_bytes());
}

/// Logs at a [`log::Level`]. A logger is users' code, so the graph must not be locked.
macro_rules! note {
    ($level:ident, $($message:tt)*) => {
        if $crate::settings::logs(log::Level::$level) {
            $crate::settings::write_log(log::Level::$level, format_args!($($message)*));
        }
    };
}
pub(crate) use note;
