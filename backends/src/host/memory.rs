//! Host memory, owned or borrowed.

use std::alloc::{self, Layout};
use std::any::Any;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;

use crate::{Error, Memory, Result};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// Large arrays start this far apart within their huge pages. Otherwise the same element of each
/// would compete for one set of the cache.
const STAGGER: usize = 4096 + 5 * CACHE_LINE;

enum Owner {
    Heap(Layout),
    Mapping(#[expect(dead_code, reason = "dropping it unmaps the memory")] MmapMut),
    Other,
}

pub struct HostMemory {
    pub start: *mut u8,
    pub bytes: usize,
    owner: Owner,
}

// SAFETY: this only names the bytes. Those who use `start` answer for their accesses.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

pub fn exhausted(bytes: usize) -> Error {
    Error::OutOfMemory(format!("the host cannot allocate {bytes} bytes"))
}

impl HostMemory {
    /// Zeroed memory that starts a cache line.
    pub fn allocate(bytes: usize, align: usize) -> Result<Self> {
        let layout = Layout::from_size_align(bytes.max(1), align.max(CACHE_LINE));
        let layout = layout.map_err(|_| exhausted(bytes))?;
        if bytes >= HUGE_PAGE {
            return Self::map(layout).ok_or_else(|| exhausted(bytes));
        }
        // SAFETY: the size is not zero.
        let start =
            NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(|| exhausted(bytes))?;
        Ok(Self { start: start.as_ptr(), bytes, owner: Owner::Heap(layout) })
    }

    fn map(layout: Layout) -> Option<Self> {
        static MAPPED: AtomicUsize = AtomicUsize::new(0);
        let align = layout.align().max(HUGE_PAGE);
        let stagger = (MAPPED.fetch_add(1, Ordering::Relaxed) % 12 * STAGGER)
            .next_multiple_of(layout.align());
        let mut mapping =
            MmapMut::map_anon(layout.size().checked_add(align)?.checked_add(stagger)?).ok()?;
        #[cfg(target_os = "linux")]
        if let Err(error) = mapping.advise(memmap2::Advice::HugePage) {
            log::debug!("no huge pages: {error}");
        }
        let start = mapping.as_mut_ptr();
        let start = start.wrapping_add(start.addr().wrapping_neg() % align + stagger);
        Some(Self { start, bytes: layout.size(), owner: Owner::Mapping(mapping) })
    }

    pub fn borrow(start: *mut u8, bytes: usize) -> Self {
        Self { start, bytes, owner: Owner::Other }
    }

    pub fn of(memory: &dyn Memory) -> Result<&Self> {
        let memory: &dyn Any = memory;
        memory
            .downcast_ref()
            .ok_or_else(|| Error::InvalidArgument("the memory belongs to another device".into()))
    }
}

impl Memory for HostMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        NonNull::new(self.start)
    }

    fn native(&self) -> usize {
        self.start.expose_provenance()
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: `allocate` got `start` for this layout.
            unsafe { alloc::dealloc(self.start, layout) }
        }
    }
}
