//! Copies of bytes that another thread may be using.
//!
//! Safe code can have two queues fill, copy or compute on one `Usm` at once. That may give wrong numbers,
//! but with `ptr::copy_nonoverlapping` it would be undefined behaviour.

/// Copies as if each byte were a relaxed atomic.
///
/// # Safety
/// Both blocks are in bounds and share no byte. Other accesses to them meanwhile are made by this
/// function or by generated code.
#[cfg(target_arch = "x86_64")]
pub unsafe fn copy_racing(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the instruction touches just those bytes, each atomically, and the compiler assumes
    // nothing about them. The direction flag is clear, as the ABI demands.
    unsafe {
        std::arch::asm!(
            "rep movsb",
            inout("rsi") from => _,
            inout("rdi") to => _,
            inout("rcx") bytes => _,
            options(nostack, preserves_flags),
        );
    }
}

/// # Safety
/// As on x86-64.
#[cfg(target_arch = "aarch64")]
pub unsafe fn copy_racing(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the loops touch just those bytes, each atomically, and the compiler assumes nothing about them.
    unsafe {
        std::arch::asm!(
            "2: subs {left}, {left}, #32",
            "b.lo 3f",
            "ldp {low:q}, {high:q}, [{from}], #32",
            "stp {low:q}, {high:q}, [{to}], #32",
            "b 2b",
            "3: adds {left}, {left}, #32",
            "b.eq 5f",
            "4: ldrb {byte:w}, [{from}], #1",
            "strb {byte:w}, [{to}], #1",
            "subs {left}, {left}, #1",
            "b.ne 4b",
            "5:",
            from = inout(reg) from => _,
            to = inout(reg) to => _,
            left = inout(reg) bytes => _,
            byte = out(reg) _,
            low = out(vreg) _,
            high = out(vreg) _,
            options(nostack),
        );
    }
}

/// # Safety
/// As on x86-64.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub unsafe fn copy_racing(from: *const u8, to: *mut u8, bytes: usize) {
    use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
    for at in 0..bytes {
        // SAFETY: both bytes are in bounds, and no access to them meanwhile is a plain one of Rust's.
        let [from, to] =
            [from.cast_mut(), to].map(|start| unsafe { AtomicU8::from_ptr(start.add(at)) });
        to.store(from.load(Relaxed), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_length_is_copied_and_no_byte_more() {
        let source = Vec::from_iter(1..=100u8);
        for length in 0..source.len() {
            let mut target = [0; 102];
            // SAFETY: both have room.
            unsafe { super::copy_racing(source.as_ptr(), target[1..].as_mut_ptr(), length) };
            assert_eq!(target[..], [&[0], &source[..length], &vec![0; 101 - length]].concat());
        }
    }
}
