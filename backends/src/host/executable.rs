//! Generated code in memory, which is first writable and then executable, never both.

use memmap2::{Mmap, MmapMut};
use syclone_cpu_gen::Code;
use syclone_ir::Kernel;

use crate::{Error, Result};

/// A function that follows [`syclone_cpu_gen::abi`].
#[cfg(target_arch = "x86_64")]
pub type Function = unsafe extern "sysv64" fn(*const u64, *mut u8) -> u32;
/// A function that follows [`syclone_cpu_gen::abi`].
#[cfg(not(target_arch = "x86_64"))]
pub type Function = unsafe extern "C" fn(*const u64, *mut u8) -> u32;

/// What it takes to call an [`Executable`], for as long as that lives.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: Function,
    pub scratch_bytes: usize,
}

pub struct Executable {
    pub entry: Entry,
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    _announcement: super::announce::Announcement,
    _mapping: Mmap,
}

impl Executable {
    pub fn new(kernel: &Kernel, code: &Code) -> Result<Self> {
        crate::note!(Debug, "host: {} bytes of code for {}", code.text_bytes, kernel.name);
        let refused =
            |error| Error::Build(format!("the system gave no executable memory: {error}"));
        let mut writable = MmapMut::map_anon(code.bytes.len()).map_err(refused)?;
        writable.copy_from_slice(&code.bytes);
        let mapping = writable.make_exec().map_err(refused)?;
        #[cfg(all(unix, not(target_arch = "x86_64")))]
        {
            unsafe extern "C" {
                fn __clear_cache(start: *const u8, end: *const u8);
            }
            let range = mapping.as_ptr_range();
            // SAFETY: the range is mapped. Such processors do not see new code until they are told.
            unsafe { __clear_cache(range.start, range.end) };
        }
        // SAFETY: the mapping is executable, and starts with a function of this type.
        let function = unsafe { std::mem::transmute::<*const u8, Function>(mapping.as_ptr()) };
        Ok(Self {
            entry: Entry { function, scratch_bytes: code.scratch_bytes },
            #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
            _announcement: super::announce::Announcement::new(
                kernel,
                code,
                mapping.as_ptr().addr(),
            ),
            _mapping: mapping,
        })
    }
}
