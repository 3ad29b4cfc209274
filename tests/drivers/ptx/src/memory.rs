//! Global memory: blocks whose bounds are known.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// What fresh memory holds, since no driver clears it.
pub(crate) const JUNK: u8 = 0xA5;

/// Only so much of a block is filled with junk, so that huge ones stay untouched pages.
const MAX_JUNK_BYTES: usize = 16 << 20;

/// No host address has this bit, so the host faults if it follows a device's pointer.
const DEVICE_BIT: u64 = 1 << 62;

/// Who can use a block's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Kernels alone.
    Device,
    /// Kernels and the host.
    Everywhere,
}

/// One allocation of global memory.
#[derive(Debug)]
pub struct Block {
    start: NonNull<u8>,
    layout: Layout,
    address: u64,
}

// SAFETY: a block owns its bytes, and its methods touch them through atomics alone.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Block {
    /// Allocates at least one byte, with junk in it.
    pub fn new(bytes: usize, align: usize, visibility: Visibility) -> Option<Self> {
        let layout = Layout::from_size_align(bytes, align.max(8)).ok().filter(|_| bytes > 0)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) })?;
        // SAFETY: the bytes were just allocated.
        unsafe { start.write_bytes(JUNK, bytes.min(MAX_JUNK_BYTES)) };
        let tag = if visibility == Visibility::Device { DEVICE_BIT } else { 0 };
        Some(Self { start, layout, address: start.as_ptr() as u64 | tag })
    }

    /// Where kernels find it.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.layout.size()
    }

    /// Where the host finds the `bytes` at `address`, if they all lie in this block.
    pub fn locate(&self, address: u64, bytes: usize) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.address) as usize;
        let fits = offset < self.bytes() && bytes <= self.bytes() - offset;
        fits.then(|| self.start.as_ptr().wrapping_add(offset))
    }

    fn cells(&self) -> &[AtomicU8] {
        // SAFETY: the block owns these bytes, and `AtomicU8` has the layout of one.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr().cast(), self.bytes()) }
    }

    /// Copies bytes in. Panics if they do not fit.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let cells = &self.cells()[offset..offset + bytes.len()];
        cells.iter().zip(bytes).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
    }

    /// Copies all bytes out.
    pub fn read(&self) -> Vec<u8> {
        self.cells().iter().map(|cell| cell.load(Relaxed)).collect()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

/// An aligned word of any space. Streams run at once, so every access is atomic.
pub(crate) struct Word {
    pointer: *mut u8,
    bytes: usize,
}

impl Word {
    /// # Safety
    /// `pointer` is aligned to `bytes`, which is 1, 2, 4 or 8, and outlives the result.
    pub unsafe fn new(pointer: *mut u8, bytes: usize) -> Self {
        Self { pointer, bytes }
    }

    pub fn load(&self) -> u64 {
        // SAFETY: promised to `new`.
        unsafe {
            match self.bytes {
                1 => AtomicU8::from_ptr(self.pointer).load(Relaxed).into(),
                2 => AtomicU16::from_ptr(self.pointer.cast()).load(Relaxed).into(),
                4 => AtomicU32::from_ptr(self.pointer.cast()).load(Relaxed).into(),
                _ => AtomicU64::from_ptr(self.pointer.cast()).load(Relaxed),
            }
        }
    }

    pub fn store(&self, value: u64) {
        // SAFETY: promised to `new`.
        unsafe {
            match self.bytes {
                1 => AtomicU8::from_ptr(self.pointer).store(value as u8, Relaxed),
                2 => AtomicU16::from_ptr(self.pointer.cast()).store(value as u16, Relaxed),
                4 => AtomicU32::from_ptr(self.pointer.cast()).store(value as u32, Relaxed),
                _ => AtomicU64::from_ptr(self.pointer.cast()).store(value, Relaxed),
            }
        }
    }

    /// Changes four or eight bytes in one step, and gives the old ones.
    pub fn update(&self, new: impl Fn(u64) -> u64) -> u64 {
        assert!(self.bytes >= 4, "the decoder knows no narrower atomic");
        // SAFETY: promised to `new`.
        unsafe {
            if self.bytes == 4 {
                let word = AtomicU32::from_ptr(self.pointer.cast());
                word.update(SeqCst, SeqCst, |old| new(old.into()) as u32).into()
            } else {
                AtomicU64::from_ptr(self.pointer.cast()).update(SeqCst, SeqCst, new)
            }
        }
    }
}
