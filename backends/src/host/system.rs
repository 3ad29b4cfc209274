//! What the machine says about itself.

/// The processor's name and its maker's.
#[cfg(target_arch = "x86_64")]
pub fn processor() -> (String, String) {
    use std::arch::x86_64::__cpuid;

    fn text(words: impl IntoIterator<Item = u32>) -> String {
        let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
    }
    let maker = __cpuid(0);
    let name = (0x8000_0002..=0x8000_0004).map(__cpuid).flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx]);
    (text(name), text([maker.ebx, maker.edx, maker.ecx]))
}

/// The processor's name and its maker's.
#[cfg(not(target_arch = "x86_64"))]
pub fn processor() -> (String, String) {
    (format!("{} processor", std::env::consts::ARCH), "unknown".into())
}

/// The size of main memory or, where that is unknown, of the largest allocation.
pub fn memory_bytes() -> u64 {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        // SAFETY: `sysconf` only reads settings.
        let [pages, size] =
            [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
        if pages > 0 && size > 0 {
            return pages as u64 * size as u64;
        }
    }
    isize::MAX as u64
}
