//! The device's memory, which is the host's.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use syclone_backends::{Allocation, Error, Memory, Result};

pub(crate) struct HostMemory {
    start: NonNull<u8>,
    /// Absent if the bytes are someone else's.
    owned: Option<Layout>,
}

// SAFETY: it only names bytes. The runtime orders every access to them.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    pub(crate) fn zeroed(Allocation { bytes, align, .. }: Allocation) -> Result<Self> {
        let layout = Layout::from_size_align(bytes.max(1), align).ok();
        // SAFETY: the size is not zero.
        let start = layout.and_then(|layout| NonNull::new(unsafe { alloc::alloc_zeroed(layout) }));
        let start = start
            .ok_or_else(|| Error::OutOfMemory(format!("the host cannot allocate {bytes} bytes")))?;
        Ok(Self { start, owned: layout })
    }

    pub(crate) fn borrowed(start: *mut u8) -> Option<Self> {
        Some(Self { start: NonNull::new(start)?, owned: None })
    }
}

impl Memory for HostMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        Some(self.start)
    }

    fn native(&self) -> usize {
        self.start.as_ptr().expose_provenance()
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(layout) = self.owned {
            // SAFETY: it was allocated with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), layout) }
        }
    }
}

/// The first byte of a memory of this device.
pub(crate) fn start_of(memory: &dyn Memory) -> *mut u8 {
    memory.host_pointer().expect("the device's memory is the host's").as_ptr()
}
