//! Who can write a file on Windows.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{GetNamedSecurityInfoW, SE_FILE_OBJECT};
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_APPEND_DATA, FILE_DELETE_CHILD, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::{ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

const WRITING: u32 = FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | FILE_DELETE_CHILD
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;

/// The last two stand for the owner, who is checked apart.
const TRUSTED: [WELL_KNOWN_SID_TYPE; 4] =
    [WinLocalSystemSid, WinBuiltinAdministratorsSid, WinCreatorOwnerSid, WinCreatorOwnerRightsSid];

/// A `TOKEN_USER` or a `TOKEN_OWNER`, each of which starts with its id, and room for that id.
type Identity = Box<[PSID; 16]>;

fn identity(class: TOKEN_INFORMATION_CLASS) -> io::Result<Identity> {
    let (mut token, mut identity, mut bytes) = (null_mut(), Identity::new([null_mut(); _]), 0);
    // SAFETY: the token is new and so ours to close, and the buffer has the size that is given.
    unsafe {
        if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) == 0 {
            return Err(io::Error::last_os_error());
        }
        let (token, room) = (OwnedHandle::from_raw_handle(token), size_of_val(&*identity) as u32);
        let start = identity.as_mut_ptr().cast();
        if GetTokenInformation(token.as_raw_handle(), class, start, room, &mut bytes) == 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(identity)
}

/// Whether the owner, and all whom the access list lets write, are this user or administrators.
pub(super) fn is_private(path: &Path) -> io::Result<bool> {
    let (user, default_owner) = (identity(TokenUser)?, identity(TokenOwner)?);
    let path = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
    let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), null_mut());
    // SAFETY: the path ends in a NUL. The owner, the list and its entries lie in the descriptor, which is
    // freed last, and an entry is read as the type that its header names.
    unsafe {
        let status = GetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
            &mut owner,
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor,
        );
        if status != 0 {
            return Err(io::Error::from_raw_os_error(status as i32));
        }
        let is_trusted = |id: PSID| {
            [user[0], default_owner[0]].iter().any(|&ours| EqualSid(id, ours) != 0)
                || TRUSTED.iter().any(|&kind| IsWellKnownSid(id, kind) != 0)
        };
        let is_harmless = |index: u16| {
            let mut entry = null_mut();
            if GetAce(list, index.into(), &mut entry) == 0 {
                return false;
            }
            let allowed = entry.cast::<ACCESS_ALLOWED_ACE>();
            match (*entry.cast::<ACE_HEADER>()).AceType.into() {
                ACCESS_ALLOWED_ACE_TYPE => {
                    (*allowed).Mask & WRITING == 0
                        || is_trusted((&raw mut (*allowed).SidStart).cast())
                }
                other => other == ACCESS_DENIED_ACE_TYPE,
            }
        };
        // With no list at all, everyone may do anything.
        let is_private = !owner.is_null()
            && is_trusted(owner)
            && !list.is_null()
            && (0..(*list).AceCount).all(is_harmless);
        LocalFree(descriptor);
        Ok(is_private)
    }
}
