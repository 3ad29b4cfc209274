//! Generated code in memory, ready to call.

use syclone_cpu_gen::Code;
use syclone_ir::Kernel;

use crate::system::CodePages;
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
    _mapping: CodePages,
}

impl Executable {
    pub fn new(kernel: &Kernel, code: &Code) -> Result<Self> {
        crate::note!(Debug, "host: {} bytes of code for {}", code.text_bytes, kernel.name);
        let mapping = CodePages::new(&code.bytes).map_err(|error| {
            Error::Build(format!("the system gave no executable memory: {error}"))
        })?;
        // SAFETY: the mapping is executable, and starts with a function of this type.
        let function = unsafe { std::mem::transmute::<*const u8, Function>(mapping.start()) };
        Ok(Self {
            entry: Entry { function, scratch_bytes: code.scratch_bytes },
            #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
            _announcement: super::announce::Announcement::new(kernel, code, mapping.start().addr()),
            _mapping: mapping,
        })
    }
}
