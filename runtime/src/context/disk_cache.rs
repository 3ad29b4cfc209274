//! Drivers' binaries, cached between processes.
//!
//! An entry is a file named for the hash of its key. It holds a checksum of the key and the binary,
//! and then the binary, so a damaged or misplaced file is a miss. It is written under another name
//! and renamed. Binaries are code, so only files and folders that no other user can write are used.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use siphasher::sip128::{Hasher128, SipHasher13};
use syclone_backends::system::{create_private_file, create_private_folder, require_private};
use syclone_backends::{BinaryCache, KeptCache, note};

use crate::settings;

const EXTENSION: &str = "syclone";

/// The cache that `SYCLONE_CACHE_DIR` names, or else the user's.
#[derive(Clone, Debug)]
pub struct DiskCache {
    /// Absent if the cache is off.
    pub folder: Option<PathBuf>,
    /// Past this many bytes, the entries that were used longest ago are deleted.
    pub limit: u64,
}

/// A file of the cache.
#[derive(Debug)]
pub struct Entry {
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    used: SystemTime,
}

impl Default for DiskCache {
    fn default() -> Self {
        let folder = match settings::path("SYCLONE_CACHE_DIR") {
            Some(off) if off.as_os_str().eq_ignore_ascii_case("off") => None,
            Some(folder) => Some(folder),
            None => etcetera::base_strategy::choose_native_strategy()
                .ok()
                .map(|base| base.cache_dir().join("syclone")),
        };
        Self { folder, limit: 256 << 20 }
    }
}

fn digest(parts: impl Hash) -> u128 {
    let mut hasher = SipHasher13::new();
    (env!("CARGO_PKG_VERSION"), parts).hash(&mut hasher);
    hasher.finish128().as_u128()
}

fn entry_path(folder: &Path, key: u128) -> PathBuf {
    folder.join(format!("{key:032x}.{EXTENSION}"))
}

fn require_private_folder(folder: &Path) -> io::Result<()> {
    require_private(folder, &fs::metadata(folder)?)
}

impl DiskCache {
    /// The cache's own files. Others in its folder are never listed, and so never deleted.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let listing = match self.folder.as_ref().map(fs::read_dir) {
            None => return Ok(Vec::new()),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Some(listing) => listing?,
        };
        // Another process may delete a file at any time.
        let entry = |file: fs::DirEntry| {
            let (path, metadata) = (file.path(), file.metadata().ok()?);
            let ours = metadata.is_file() && path.extension()? == EXTENSION;
            ours.then_some(Entry { path, bytes: metadata.len(), used: metadata.modified().ok()? })
        };
        Ok(listing.flatten().filter_map(entry).collect())
    }

    /// Why the folder, if it exists, will not be used.
    pub fn problem(&self) -> Option<io::Error> {
        require_private_folder(self.folder.as_ref().filter(|folder| folder.exists())?).err()
    }

    fn read(&self, folder: &Path, key: u128) -> io::Result<Vec<u8>> {
        require_private_folder(folder)?;
        let path = entry_path(folder, key);
        let mut file = File::open(&path)?;
        require_private(&path, &file.metadata()?)?;
        let (mut checksum, mut binary) = ([0; 16], Vec::new());
        file.read_exact(&mut checksum)?;
        (&file).take(self.limit).read_to_end(&mut binary)?;
        if u128::from_le_bytes(checksum) != digest((key, &binary)) {
            return Err(io::Error::new(io::ErrorKind::InvalidData, "its checksum is wrong"));
        }
        // Windows sets times only through a handle that can write. A read-only entry merely looks older than it is.
        let writable = File::options().write(true).open(path);
        let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        Ok(binary)
    }

    fn write(&self, folder: &Path, key: u128, binary: &[u8]) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        create_private_folder(folder)?;
        require_private_folder(folder)?;

        // A draft that a crash leaves behind ages out like any entry.
        let unique = (key, std::process::id(), DRAFTS.fetch_add(1, Relaxed), SystemTime::now());
        let draft = entry_path(folder, digest(unique));
        let mut file = create_private_file(&draft)?;
        let published = (file.write_all(&digest((key, binary)).to_le_bytes()))
            .and_then(|()| file.write_all(binary))
            .and_then(|()| fs::rename(&draft, entry_path(folder, key)));
        if published.is_err() {
            fs::remove_file(&draft)?;
        }
        published.and_then(|()| self.trim())
    }

    fn trim(&self) -> io::Result<()> {
        let mut entries = self.entries()?;
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut total = 0;
        for entry in entries {
            total += entry.bytes;
            if total > self.limit {
                // Another process may be trimming too.
                let _ = fs::remove_file(entry.path);
            }
        }
        Ok(())
    }
}

impl BinaryCache for DiskCache {
    fn load(&self, key: &[&[u8]]) -> Option<Vec<u8>> {
        let (folder, key) = (self.folder.as_ref()?, digest(key));
        let (binary, path) = (self.read(folder, key), entry_path(folder, key));
        match &binary {
            Ok(_) => note!(Debug, "disk cache hit: {}", path.display()),
            Err(error) => note!(Debug, "disk cache miss: {}: {error}", path.display()),
        }
        binary.ok()
    }

    fn store(&self, key: &[&[u8]], binary: &mut dyn FnMut() -> Option<Vec<u8>>) {
        if let Some(folder) = &self.folder
            && let Some(binary) = binary()
            && let Err(error) = self.write(folder, digest(key), &binary)
        {
            note!(Warn, "cannot write to the disk cache in {}: {error}", folder.display());
        }
    }

    fn keep(&self) -> KeptCache {
        Box::new(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(parent: &tempfile::TempDir, limit: u64) -> DiskCache {
        DiskCache { folder: Some(parent.path().join("cache")), limit }
    }

    fn put(cache: &DiskCache, key: &[u8], binary: &[u8]) -> PathBuf {
        cache.store(&[key], &mut || Some(binary.to_vec()));
        entry_path(cache.folder.as_ref().unwrap(), digest(&[key][..]))
    }

    #[test]
    fn any_damage_is_a_miss_and_a_new_store_mends_it() {
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 1 << 20);
        let (path, other) = (put(&cache, b"a", b"first binary"), put(&cache, b"b", b"second"));
        let good = fs::read(&path).unwrap();
        let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
        let damaged = (0..good.len()).flat_map(|at| [good[..at].to_vec(), flipped(at)]);
        for bytes in damaged.chain([fs::read(other).unwrap()]) {
            fs::write(&path, bytes).unwrap();
            assert_eq!(cache.load(&[b"a"]), None);
        }
        put(&cache, b"a", b"first binary");
        assert_eq!(cache.load(&[b"a"]).unwrap(), b"first binary");
        assert_eq!(cache.load(&[b"", b"a"]), None, "the parts of a key are delimited");
    }

    #[test]
    fn the_entries_used_longest_ago_go_when_it_is_full() {
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 2500);
        for (key, age) in [(b"a", 1), (b"b", 2)] {
            let file = File::options().write(true).open(put(&cache, key, &[0; 1000])).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(age))
                .unwrap();
        }
        let bystander = parent.path().join("cache/notes.txt");
        fs::write(&bystander, [0; 5000]).unwrap();
        assert!(cache.load(&[b"a"]).is_some());
        put(&cache, b"c", &[0; 1000]);
        assert_eq!([b"a", b"b", b"c"].map(|key| cache.load(&[key]).is_some()), [true, false, true]);
        assert!(bystander.exists());
    }

    #[test]
    #[cfg(unix)]
    fn a_folder_that_others_can_write_is_not_used() {
        use std::os::unix::fs::PermissionsExt;
        let parent = tempfile::tempdir().unwrap();
        let cache = cache(&parent, 1 << 20);
        let folder = put(&cache, b"a", b"binary").parent().unwrap().to_owned();
        assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(cache.load(&[b"a"]), None);
        assert!(!put(&cache, b"b", b"binary").exists());
    }
}
