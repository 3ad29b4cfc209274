//! Shared memory as Intel's driver has it on a discrete GPU.
//!
//! Once a command has used an allocation, all of it is unmapped from the host. A fault on any byte
//! maps it again, but a system call that is given those bytes fails with `EFAULT`.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::memory::Allocation;

/// Migrating allocations have whole pages of any size up to this.
pub(crate) const PAGE_BYTES: usize = 64 << 10;

struct Pages {
    bytes: usize,
    /// The commands that are running on them, which are threads of this process.
    visitors: usize,
}

static PAGES: Mutex<BTreeMap<usize, Pages>> = Mutex::new(BTreeMap::new());
static EARLIER_HANDLER: Mutex<Option<libc::sigaction>> = Mutex::new(None);

fn map(start: usize, pages: &Pages, is_mapped: bool) {
    let access = if is_mapped { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
    // SAFETY: the pages hold one allocation and nothing else.
    let status = unsafe { libc::mprotect(with_exposed_provenance_mut(start), pages.bytes, access) };
    assert_eq!(status, 0, "{}", std::io::Error::last_os_error());
}

/// A fault is the thread's own doing, and no thread touches these pages with a lock of ours held.
extern "C" fn on_fault(_: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    // SAFETY: a segmentation fault has an address.
    let address = unsafe { info.si_addr() }.addr();
    match PAGES.lock().range(..=address).next_back() {
        Some((&start, pages)) if address < start + pages.bytes => map(start, pages, true),
        _ => {
            let earlier = EARLIER_HANDLER.lock().expect("it was kept when this one was set");
            // SAFETY: the system gave this action. The access then faults again, and reaches it.
            unsafe { libc::sigaction(libc::SIGSEGV, &earlier, null_mut()) };
        }
    }
}

/// The OpenCL runtime beneath may set a handler of its own at any build.
fn catch_faults() {
    let mut earlier = EARLIER_HANDLER.lock();
    // SAFETY: an action of zeros is valid, and the handler has the type that its flag says.
    unsafe {
        let (sa_sigaction, mut replaced) = (on_fault as *const () as usize, zeroed());
        let action = libc::sigaction { sa_sigaction, sa_flags: libc::SA_SIGINFO, ..zeroed() };
        libc::sigaction(libc::SIGSEGV, &action, &mut replaced);
        earlier.get_or_insert(replaced);
    }
}

/// Makes an allocation migrate. It starts on the host.
pub(crate) fn watch(start: usize, bytes: usize) {
    PAGES.lock().insert(start, Pages { bytes, visitors: 0 });
}

/// Maps an allocation for good, if it migrates.
pub(crate) fn forget(start: usize) {
    if let Some(pages) = PAGES.lock().remove(&start) {
        map(start, &pages, true);
    }
}

/// Runs a command on its allocations, which leaves those that migrate on the device.
pub(crate) fn on_device<T>(held: Vec<Arc<Allocation>>, command: impl FnOnce() -> T) -> T {
    let for_each = |change: fn(usize, &mut Pages)| {
        let mut all = PAGES.lock();
        for start in held.iter().map(|allocation| allocation.bytes.start) {
            all.get_mut(&start).into_iter().for_each(|pages| change(start, pages));
        }
    };
    for_each(|start, pages| {
        pages.visitors += 1;
        map(start, pages, true);
    });
    let outcome = command();
    for_each(|start, pages| {
        pages.visitors -= 1;
        catch_faults();
        map(start, pages, pages.visitors > 0);
    });
    outcome
}
