//! Pages of generated code. No thread can ever both write and run them.

pub(crate) use pages::CodePages;

#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod pages {
    use std::io;

    use memmap2::{Mmap, MmapMut};
    use wasmtime_internal_jit_icache_coherence::{clear_cache, pipeline_flush_mt};

    pub(crate) struct CodePages(Mmap);

    impl CodePages {
        /// The steps of Cranelift's JIT, in its order. On Arm, a core runs stale instructions until both its
        /// instruction cache and its pipeline have been flushed.
        pub(crate) fn new(code: &[u8]) -> io::Result<Self> {
            let mut writable = MmapMut::map_anon(code.len())?;
            writable.copy_from_slice(code);
            // SAFETY: the range is mapped.
            unsafe { clear_cache(writable.as_ptr().cast(), code.len()) }
                .map_err(io::Error::other)?;
            let executable = writable.make_exec()?;
            pipeline_flush_mt().map_err(io::Error::other)?;
            Ok(Self(executable))
        }

        pub(crate) fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }
}

/// A hardened program may run only pages that were mapped with `MAP_JIT`. Each thread chooses whether
/// it writes such pages or runs them.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod pages {
    use std::ffi::c_void;
    use std::io;

    use libc::{MAP_ANON, MAP_JIT, MAP_PRIVATE, PROT_EXEC, PROT_READ, PROT_WRITE};

    unsafe extern "C" {
        fn sys_icache_invalidate(start: *mut c_void, bytes: usize);
    }

    pub(crate) struct CodePages {
        start: *mut c_void,
        bytes: usize,
    }

    // SAFETY: the pages belong to no thread, and never change once they are made.
    unsafe impl Send for CodePages {}
    // SAFETY: as for `Send`.
    unsafe impl Sync for CodePages {}

    impl CodePages {
        pub(crate) fn new(code: &[u8]) -> io::Result<Self> {
            let (access, kind) =
                (PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON | MAP_JIT);
            let bytes = code.len();
            // SAFETY: the mapping is new and has this size, and the thread runs no generated code while it writes.
            unsafe {
                let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
                if start == libc::MAP_FAILED {
                    let cause = io::Error::last_os_error();
                    return Err(io::Error::other(format!(
                        "{cause}; a hardened program needs the entitlement com.apple.security.cs.allow-jit"
                    )));
                }
                libc::pthread_jit_write_protect_np(0);
                start.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), bytes);
                libc::pthread_jit_write_protect_np(1);
                sys_icache_invalidate(start, bytes);
                Ok(Self { start, bytes })
            }
        }

        pub(crate) fn start(&self) -> *const u8 {
            self.start.cast()
        }
    }

    impl Drop for CodePages {
        fn drop(&mut self) {
            // SAFETY: this is the whole mapping, and its owner keeps it for as long as the code can run.
            unsafe { libc::munmap(self.start, self.bytes) };
        }
    }
}
