//! The one error type of the public API.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use syclone_backends as backends;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A filter string is malformed.
    InvalidFilter,
    /// No visible device matches.
    NoDevice,
    /// A call's arguments make no sense together.
    InvalidArgument,
    /// The device lacks an ability, or the request is past one of its limits.
    Unsupported,
    /// An allocation failed.
    OutOfMemory,
    /// A kernel could not be compiled.
    Build,
    /// A kernel indexed out of bounds, divided by zero, or panicked.
    KernelPanic,
    /// The `check` device saw conflicting accesses that nothing orders.
    DataRace,
    /// A kernel read unwritten memory, or only part of a group reached a barrier.
    KernelMisuse,
    /// A host task panicked.
    HostTaskPanic,
    /// A blocking call could never have returned.
    Deadlock,
    /// A driver call failed.
    Driver,
}

/// A failure, with a text for people and fields for programs.
///
/// The text is complete by itself: printing it needs no walk through the
/// [sources](std::error::Error::source).
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Arc<Details>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
struct Details {
    kind: ErrorKind,
    message: String,
    kernel: Option<String>,
    location: Option<SourceLocation>,
    work_item: Vec<usize>,
    source: Option<SharedSource>,
}

/// An `Arc` is an error itself, so `source()` would return it, and no downcast would succeed.
#[derive(Clone, Debug)]
struct SharedSource(Arc<dyn StdError + Send + Sync>);

impl Deref for SharedSource {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

// A source is only ever read, so a panic cannot leave it half changed.
impl UnwindSafe for SharedSource {}
impl RefUnwindSafe for SharedSource {}

/// A position in a program's source code. It displays as `file:line:column`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLocation {
    /// The path, as [`file!`] gives it.
    pub file: String,
    /// Counted from one.
    pub line: u32,
    /// Counted from one.
    pub column: u32,
}

impl SourceLocation {
    fn parse(text: &str) -> Option<Self> {
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file: file.into(), line: line.parse().ok()?, column: column.parse().ok()? })
    }
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// What a driver's function returned. It is the source of a [`Driver`](ErrorKind::Driver) error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{status}")]
#[non_exhaustive]
pub struct DriverStatus {
    /// The function, such as `cuLaunchKernel`.
    pub call: &'static str,
    /// The status, by name and number.
    pub status: String,
}

impl Error {
    /// An error of your own, for libraries built on syclone.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let (kernel, location, work_item, source) = Default::default();
        let message = message.to_string();
        Self(Arc::new(Details { kind, message, kernel, location, work_item, source }))
    }

    /// The same error, with the one that caused it as its [source](std::error::Error::source).
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        Arc::make_mut(&mut self.0).source = Some(SharedSource(source.into().into()));
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The kernel that failed or was refused: its `name`, or else the path of the function that
    /// holds it. A failure that has spread names the kernel in which it began.
    pub fn kernel(&self) -> Option<&str> {
        self.0.kernel.as_deref()
    }

    /// Where a kernel's code panicked, misused memory or could not be compiled. For a data race it is
    /// the later of the two accesses.
    pub fn location(&self) -> Option<&SourceLocation> {
        self.0.location.as_ref()
    }

    /// The global id of the work-item that was at [`location`](Self::location), with one index for
    /// each dimension of the range. A `single_task` has none.
    pub fn work_item(&self) -> Option<&[usize]> {
        Some(&self.0.work_item[..]).filter(|indices| !indices.is_empty())
    }

    /// Names its kernel, unless it has one.
    #[cold]
    pub(crate) fn in_kernel(mut self, title: &str) -> Self {
        Arc::make_mut(&mut self.0).kernel.get_or_insert_with(|| title.into());
        self
    }

    /// `location` is `file:line:column`, and `item` is empty if there is none.
    #[cold]
    pub(crate) fn at(mut self, location: &str, item: &[u64]) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.location = SourceLocation::parse(location);
        details.work_item = item.iter().map(|&index| index as usize).collect();
        self
    }

    #[cold]
    pub(crate) fn from_finding(kind: ErrorKind, finding: backends::Finding) -> Self {
        Self::new(kind, finding.text).at(&finding.location.unwrap_or_default(), &finding.item)
    }

    #[cold]
    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// Not a `From`, which would make the back ends' error part of the public API.
    #[cold]
    pub(crate) fn from_backend(error: backends::Error) -> Self {
        let kind = match error {
            backends::Error::Unavailable(_) => ErrorKind::NoDevice,
            backends::Error::Unsupported(_) => ErrorKind::Unsupported,
            backends::Error::InvalidArgument(_) => ErrorKind::InvalidArgument,
            backends::Error::OutOfMemory(_) => ErrorKind::OutOfMemory,
            backends::Error::Build(_) => ErrorKind::Build,
            backends::Error::Driver { call, ref status } => {
                let source = DriverStatus { call, status: status.clone() };
                return Self::new(ErrorKind::Driver, error).with_source(source);
            }
        };
        Self::new(kind, error)
    }

    #[cold]
    pub(crate) fn from_panic(kind: ErrorKind, who: &str, payload: Box<dyn Any + Send>) -> Self {
        let text = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("its payload is not text");
        let error = Self::new(kind, format_args!("{who} panicked: {text}"));
        contain_panic(|| drop(payload));
        error
    }
}

/// Every call that could reach a lock, a thread or a driver starts with this.
#[inline]
pub(crate) fn refuse_forked_child() -> Result<()> {
    backends::watch_for_fork();
    if !backends::is_forked_child() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Unsupported,
        "this process is a fork of one that had used syclone, and has none of its threads or drivers. \
         Fork before the first use, or start a new program",
    ))
}

/// Runs users' code where the runtime cannot unwind. The panic hook has reported any panic.
pub(crate) fn contain_panic(code: impl FnOnce()) {
    if let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)) {
        // Dropping it could panic again.
        std::mem::forget(payload);
    }
}

// `main` and `unwrap` print this form, so it keeps the line breaks of build logs and device lists.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_driver_call_has_its_status_as_the_source() {
        let (call, status) = ("cuLaunchKernel", "CUDA_ERROR_UNKNOWN (999)".to_owned());
        let error = Error::from_backend(backends::Error::Driver { call, status: status.clone() });
        assert_eq!(error.to_string(), "cuLaunchKernel failed: CUDA_ERROR_UNKNOWN (999)");
        let error = error.clone().in_kernel("blur");
        assert_eq!(error.source().unwrap().downcast_ref(), Some(&DriverStatus { call, status }));
    }

    #[test]
    fn a_path_may_hold_colons() {
        let location = SourceLocation::parse(r"C:\a:b.rs:12:5").unwrap();
        assert_eq!((&*location.file, location.line, location.column), (r"C:\a:b.rs", 12, 5));
    }
}
