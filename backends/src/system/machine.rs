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
#[cfg(all(target_vendor = "apple", not(target_arch = "x86_64")))]
pub fn processor() -> (String, String) {
    let mut name = [0u8; 128];
    let (key, mut bytes) = (c"machdep.cpu.brand_string", name.len());
    // SAFETY: the buffer has the size that is given. A failure leaves it empty.
    unsafe {
        libc::sysctlbyname(
            key.as_ptr(),
            name.as_mut_ptr().cast(),
            &mut bytes,
            std::ptr::null_mut(),
            0,
        )
    };
    let name = String::from_utf8_lossy(&name);
    let name = name.split('\0').next().filter(|name| !name.is_empty());
    (name.unwrap_or("Apple processor").into(), "Apple".into())
}

/// The processor's name and its maker's.
#[cfg(not(any(target_vendor = "apple", target_arch = "x86_64")))]
pub fn processor() -> (String, String) {
    (format!("{} processor", std::env::consts::ARCH), "unknown".into())
}

/// The size of main memory or, where that is unknown, of the largest allocation.
pub fn memory_bytes() -> u64 {
    main_memory_bytes().unwrap_or(isize::MAX as u64)
}

#[cfg(unix)]
fn main_memory_bytes() -> Option<u64> {
    // SAFETY: `sysconf` only reads settings.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    (pages > 0 && size > 0).then(|| pages as u64 * size as u64)
}

#[cfg(windows)]
fn main_memory_bytes() -> Option<u64> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let mut status =
        MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure states its own size.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(status.ullTotalPhys)
}

/// Asks that huge pages back a range of whole ones. Only Linux takes such advice.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn advise_huge_pages(start: *mut u8, bytes: usize) {
    // SAFETY: the advice changes no contents. A kernel that refuses it costs only speed.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE)
    };
}

/// The stack that the C library gives to a new thread.
#[cfg(feature = "opencl")]
pub fn thread_stack_bytes() -> u64 {
    #[cfg(target_os = "linux")]
    {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the pointer is to a local, which a failure leaves alone.
        unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
        if limit.rlim_cur != libc::RLIM_INFINITY {
            return limit.rlim_cur;
        }
    }
    if cfg!(target_vendor = "apple") {
        512 << 10
    } else if cfg!(windows) {
        1 << 20
    } else {
        2 << 20
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn main_memory_has_a_size_that_a_machine_can_have() {
        assert!((64 << 20..1 << 50).contains(&super::memory_bytes()));
    }
}
