//! Files that no other user can write, and copies of the standard streams.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::path::Path;

/// Makes a folder and its parents, unless they exist. On Windows they inherit their rights.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Makes a file that must not exist yet.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Refuses a file or folder that anyone can write but this user and the system's administrators.
pub fn require_private(path: &Path, metadata: &Metadata) -> io::Result<()> {
    if is_private(path, metadata)? {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "other users can write to it"))
}

#[cfg(unix)]
fn is_private(_: &Path, metadata: &Metadata) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` takes nothing and cannot fail.
    Ok(metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0)
}

#[cfg(windows)]
fn is_private(path: &Path, _: &Metadata) -> io::Result<bool> {
    super::access_lists::is_private(path)
}

#[cfg(unix)]
pub(crate) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(crate) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}
