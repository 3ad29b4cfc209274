//! What the machine says about itself.

/// The processor's name and its maker's.
#[cfg(target_arch = "x86_64")]
pub fn processor() -> (String, String) {
    use std::arch::x86_64::__cpuid;

    fn text(words: &[u32]) -> String {
        let mut bytes = Vec::new();
        words.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
        bytes.retain(|&byte| byte != 0);
        String::from_utf8_lossy(bytes.trim_ascii()).into_owned()
    }
    let (maker, mut name) = (__cpuid(0), Vec::new());
    for part in (0x8000_0002..0x8000_0005).map(__cpuid) {
        name.extend_from_slice(&[part.eax, part.ebx, part.ecx, part.edx]);
    }
    (text(&name), text(&[maker.ebx, maker.edx, maker.ecx]))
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
