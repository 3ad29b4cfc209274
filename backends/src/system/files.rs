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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_made_here_is_private_until_everyone_may_write_it() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, file) = (parent.path().join("a/b"), parent.path().join("a/b/file"));
        create_private_folder(&folder).unwrap();
        create_private_file(&file).unwrap();
        let verdict =
            |path: &Path| require_private(path, &path.metadata().unwrap()).map_err(|it| it.kind());
        assert_eq!([verdict(&folder), verdict(&file)], [Ok(()); 2]);
        open_to_everyone(&file);
        assert_eq!(verdict(&file), Err(io::ErrorKind::PermissionDenied));
    }

    #[cfg(unix)]
    fn open_to_everyone(path: &Path) {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .unwrap();
    }

    #[cfg(windows)]
    fn open_to_everyone(path: &Path) {
        use std::os::windows::ffi::OsStrExt;

        use windows_sys::Win32::Security::Authorization::ConvertStringSecurityDescriptorToSecurityDescriptorW as parse;
        use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SetFileSecurityW};
        let (path, mut rights) =
            (Vec::from_iter(path.as_os_str().encode_wide().chain([0])), std::ptr::null_mut());
        // SAFETY: both strings end in a NUL.
        unsafe {
            assert_ne!(
                parse(windows_sys::w!("D:(A;;FA;;;WD)"), 1, &mut rights, std::ptr::null_mut()),
                0
            );
            assert_ne!(SetFileSecurityW(path.as_ptr(), DACL_SECURITY_INFORMATION, rights), 0);
        }
    }
}
