//! The one log of the back ends and the runtime.

use std::sync::LazyLock;

pub use log::Level;

/// What `SYCLONE_LOG` prints to standard error, whether or not the program has a logger.
static PRINTED: LazyLock<log::LevelFilter> = LazyLock::new(|| {
    let value = std::env::var_os("SYCLONE_LOG").unwrap_or_default();
    let value = value.to_string_lossy();
    let value = value.trim();
    if value.is_empty() {
        return log::LevelFilter::Off;
    }
    value.parse().unwrap_or_else(|_| {
        print(format_args!("SYCLONE_LOG is `{value}`, but must be a level, such as `debug`"));
        log::LevelFilter::Off
    })
});

/// Whether a message at that level goes anywhere.
#[inline]
pub fn logs(level: Level) -> bool {
    level <= *PRINTED || log::log_enabled!(target: "syclone", level)
}

/// Gives a message to the program's logger, or else prints it.
#[cold]
pub fn write_log(level: Level, message: std::fmt::Arguments<'_>) {
    if log::log_enabled!(target: "syclone", level) {
        log::log!(target: "syclone", level, "{message}");
    } else {
        print(message);
    }
}

/// Writes a line to standard error.
pub fn print(message: std::fmt::Arguments<'_>) {
    // With standard error closed there is nowhere left to say it.
    let _ = crate::console::Console::Err.write_past_lock(&format!("syclone: {message}\n"));
}

/// Logs at a [`Level`]. A logger is users' code, so the runtime's agenda must not be locked.
#[macro_export]
macro_rules! note {
    ($level:ident, $($message:tt)*) => {
        if $crate::logging::logs($crate::logging::Level::$level) {
            $crate::logging::write_log($crate::logging::Level::$level, format_args!($($message)*));
        }
    };
}
