//! Host memory for buffers, and for the devices that run in this process.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// Vector loads from the start of a block never straddle a cache line.
const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// From this size on, huge pages waste little.
const LARGE: usize = 2 * HUGE_PAGE;
/// Large arrays start this far apart within their huge pages, or else the same element of each
/// would fall in one set of the cache.
const STAGGER: usize = 4096 + 5 * CACHE_LINE;

/// Bytes from the global allocator, reached only through raw pointers.
pub struct HostBlock {
    start: NonNull<u8>,
    allocation: NonNull<u8>,
    /// Nothing was allocated if its size is zero.
    layout: Layout,
    /// That of the vector that it adopted, if any.
    capacity: Option<usize>,
}

// SAFETY: the block owns plain bytes. The scheduler orders the accesses through its pointer.
unsafe impl Send for HostBlock {}
// SAFETY: as above.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    /// Zeros that start a cache line.
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (align, stagger) = match bytes {
            ..LARGE => (align.max(CACHE_LINE), 0),
            _ => (
                align.max(HUGE_PAGE),
                (COUNT.fetch_add(1, Relaxed) % 12 * STAGGER).next_multiple_of(align),
            ),
        };
        let refused = || exhausted(bytes);
        // Aligned by hand: asking the allocator would make it touch every page to clear it.
        let size = bytes.checked_add(align + stagger).ok_or_else(refused)?;
        let layout = Layout::from_size_align(size, 1).map_err(|_| refused())?;
        // SAFETY: the size is not zero.
        let allocation = unsafe { std::alloc::alloc_zeroed(layout) };
        let allocation = NonNull::new(allocation).ok_or_else(refused)?;
        // SAFETY: the padding is under `align`, which was allocated with `stagger` on top of `bytes`.
        let start =
            unsafe { allocation.add(allocation.addr().get().wrapping_neg() % align + stagger) };
        advise_huge_pages(allocation.as_ptr(), size);
        Ok(Self { start, allocation, layout, capacity: None })
    }

    /// Takes over a vector's allocation.
    pub fn adopt<T: Copy>(elements: Vec<T>) -> Self {
        let mut elements = ManuallyDrop::new(elements);
        let layout = Layout::array::<T>(elements.capacity()).expect("a Vec has this layout");
        let start = NonNull::new(elements.as_mut_ptr()).expect("a Vec is never null").cast();
        Self { start, allocation: start, layout, capacity: Some(elements.capacity()) }
    }

    /// Names memory that is not the block's to free.
    ///
    /// # Safety
    /// Nothing goes through [`start`](Self::start) once that memory is no longer borrowed.
    pub unsafe fn borrow(start: NonNull<u8>) -> Self {
        Self { start, allocation: start, layout: Layout::new::<()>(), capacity: None }
    }

    /// Whether it [adopted](Self::adopt) a vector.
    pub fn is_vector(&self) -> bool {
        self.capacity.is_some()
    }

    /// The vector that it adopted.
    ///
    /// # Safety
    /// That was a vector of `T`, and its first `length` elements are valid.
    pub unsafe fn into_vec<T>(self, length: usize) -> Vec<T> {
        let capacity = self.capacity.expect("the block adopted a vector");
        // SAFETY: these are the vector's own parts, and the block no longer frees them.
        unsafe {
            Vec::from_raw_parts(ManuallyDrop::new(self).start.as_ptr().cast(), length, capacity)
        }
    }

    /// The first byte.
    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        if self.layout.size() != 0 {
            // SAFETY: the global allocator gave this pointer for this layout.
            unsafe { std::alloc::dealloc(self.allocation.as_ptr(), self.layout) };
        }
    }
}

/// An empty vector with room for `count` elements, without the abort of `Vec::with_capacity`.
pub fn reserve<T>(count: usize) -> Result<Vec<T>> {
    let (mut elements, bytes) = (Vec::<T>::new(), count.saturating_mul(size_of::<T>()));
    elements.try_reserve_exact(count).map_err(|_| exhausted(bytes))?;
    advise_huge_pages(elements.as_mut_ptr().cast(), bytes);
    Ok(elements)
}

pub(super) fn exhausted(bytes: usize) -> Error {
    Error::OutOfMemory(format!("the host cannot allocate {bytes} bytes"))
}

fn advise_huge_pages(start: *mut u8, bytes: usize) {
    if bytes >= LARGE {
        let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
        let length = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        crate::system::advise_huge_pages(start.wrapping_add(skipped), length);
    }
}
