//! What a back end reports when a call fails.

/// The result of a call into a back end.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. The text names the cause for users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The driver is absent or unusable. The text says what to install.
    Unavailable(String),
    /// The device lacks an ability, or the request is past one of its limits.
    Unsupported(String),
    /// Foreign code or its arguments are malformed.
    InvalidArgument(String),
    /// An allocation failed.
    OutOfMemory(String),
    /// Code generation or the driver's compiler failed. The text holds the build log.
    Build(String),
    /// Any other failure of a driver call.
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The status, by name and number.
        status: String,
    },
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unavailable(text)
            | Self::Unsupported(text)
            | Self::InvalidArgument(text)
            | Self::OutOfMemory(text)
            | Self::Build(text) => f.write_str(text),
            Self::Driver { call, status } => write!(f, "{call} failed: {status}"),
        }
    }
}

impl std::error::Error for Error {}
