//! Allocations, from a pool: the driver's own are slow, and freeing one waits for the whole device.

use std::collections::VecDeque;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTALLOC_PORTABLE, CUmemAttach_flags};
use parking_lot::Mutex;

use super::context::Primary;
use crate::{Allocation, Error, Memory, MemoryKind, Result};

/// Bounds the search for a spare block.
const MAX_SPARE_BLOCKS: usize = 256;

/// Spare blocks may take one part in so many of the device's memory.
const SPARE_SHARE: u64 = 8;

/// Pinned memory is taken from the whole system, so the pool holds less of it.
const MAX_SPARE_PINNED_BYTES: usize = 256 << 20;

/// One of the driver's allocations.
#[derive(Clone, Copy)]
struct Block {
    kind: MemoryKind,
    address: usize,
    bytes: usize,
}

pub(super) struct Pool {
    primary: Arc<Primary>,
    /// Oldest first.
    spare: Mutex<VecDeque<Block>>,
    pub reclaimer: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Pool {
    pub fn new(primary: Arc<Primary>) -> Self {
        Self { primary, spare: Mutex::default(), reclaimer: OnceLock::new() }
    }

    pub fn allocate(self: &Arc<Self>, request: Allocation) -> Result<CudaMemory> {
        let device = &self.primary.device;
        crate::gpu::check_allocation(request.bytes, &device.info)?;
        let kind = match request.kind {
            MemoryKind::Shared if !device.concurrent_managed_access => MemoryKind::Host,
            kind => kind,
        };
        let promised_align = if kind == MemoryKind::Host { 16 } else { 256 };
        let bytes = request.bytes.saturating_add(request.align.saturating_sub(promised_align));
        let block = self.reuse(kind, bytes).map_or_else(|| self.create(kind, bytes), Ok)?;
        let address = block.address.next_multiple_of(request.align);
        Ok(CudaMemory { address, block: Some(block), pool: self.clone() })
    }

    /// The latest spare block that is at most an eighth too large.
    fn reuse(&self, kind: MemoryKind, bytes: usize) -> Option<Block> {
        let fitting = bytes..=bytes.saturating_add(bytes / 8);
        let mut spare = self.spare.lock();
        let index = spare.iter().rposition(|it| it.kind == kind && fitting.contains(&it.bytes))?;
        spare.remove(index)
    }

    fn create(&self, kind: MemoryKind, bytes: usize) -> Result<Block> {
        let ask = || {
            self.reserve(kind, bytes)?;
            // SAFETY: the pointers are to locals, and the size is not zero.
            let block = self.primary.enter(|api| unsafe {
                let (mut device, mut host) = (0, null_mut());
                let mapped = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
                let global = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
                match kind {
                    MemoryKind::Device => api.cuMemAlloc_v2(&mut device, bytes)?,
                    MemoryKind::Shared => api.cuMemAllocManaged(&mut device, bytes, global)?,
                    MemoryKind::Host => api.cuMemHostAlloc(&mut host, bytes, mapped)?,
                }
                let address =
                    if kind == MemoryKind::Host { host as usize } else { device as usize };
                Ok(Block { kind, address, bytes })
            });
            block.inspect_err(|_| self.unreserve(kind, bytes))
        };
        let outcome = match ask() {
            Err(Error::OutOfMemory(_)) if self.free_spare() => ask(),
            outcome => outcome,
        };
        outcome.map_err(|error| match error {
            Error::OutOfMemory(cause) => {
                let device = &self.primary.device.info.name;
                Error::OutOfMemory(format!("no room for {bytes} bytes on {device}: {cause}"))
            }
            other => other,
        })
    }

    /// The driver would let managed memory exceed the device's, which can hang the GPU.
    fn reserve(&self, kind: MemoryKind, bytes: usize) -> Result<()> {
        if kind != MemoryKind::Shared {
            return Ok(());
        }
        let (device, all) = (&self.primary.device, self.primary.device.info.global_memory);
        let grow = |used: u64| used.checked_add(bytes as u64).filter(|&sum| sum <= all);
        device.managed_bytes.try_update(Relaxed, Relaxed, grow).map(drop).map_err(|used| {
            Error::OutOfMemory(format!("shared allocations already take {used} of its {all} bytes"))
        })
    }

    fn unreserve(&self, kind: MemoryKind, bytes: usize) {
        if kind == MemoryKind::Shared {
            self.primary.device.managed_bytes.fetch_sub(bytes as u64, Relaxed);
        }
    }

    /// Gives every spare block back to the driver, and tells whether there was any.
    fn free_spare(&self) -> bool {
        let spare = std::mem::take(&mut *self.spare.lock());
        spare.iter().for_each(|&block| self.free(block));
        !spare.is_empty()
    }

    /// Gives the runtime's spare blocks and its own back to the driver.
    pub fn reclaim(&self) {
        self.reclaimer.get().into_iter().for_each(|reclaim| reclaim());
        self.free_spare();
    }

    fn free(&self, Block { kind, address, bytes }: Block) {
        // SAFETY: the block is this context's, and its last owner has given it up.
        self.primary.release(|api| unsafe {
            match kind {
                MemoryKind::Host => api.cuMemFreeHost(address as *mut _),
                MemoryKind::Device | MemoryKind::Shared => api.cuMemFree_v2(address as u64),
            }
        });
        self.unreserve(kind, bytes);
    }

    /// Keeps a block for later, and frees the oldest of its kind that no longer fit.
    fn recycle(&self, block: Block) {
        let room = match block.kind {
            MemoryKind::Host => MAX_SPARE_PINNED_BYTES,
            _ => (self.primary.device.info.global_memory / SPARE_SHARE) as usize,
        };
        if block.bytes > room {
            return self.free(block);
        }
        let mut spare = self.spare.lock();
        spare.push_back(block);
        let mut evicted = Vec::new();
        if spare.len() > MAX_SPARE_BLOCKS {
            evicted.extend(spare.pop_front());
        }
        let of_kind = spare.iter().filter(|it| it.kind == block.kind);
        let mut pooled: usize = of_kind.map(|it| it.bytes).sum();
        spare.retain(|&old| {
            let evict = old.kind == block.kind && pooled > room;
            if evict {
                pooled -= old.bytes;
                evicted.push(old);
            }
            !evict
        });
        drop(spare);
        evicted.into_iter().for_each(|block| self.free(block));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.free_spare();
    }
}

/// With unified addressing, the host and the device know every kind by one address.
pub(super) struct CudaMemory {
    address: usize,
    /// Absent for a user's own allocation.
    block: Option<Block>,
    pool: Arc<Pool>,
}

impl CudaMemory {
    pub fn adopted(address: usize, pool: Arc<Pool>) -> Self {
        Self { address, block: None, pool }
    }

    pub fn is_pinned(&self) -> bool {
        self.block.is_some_and(|block| block.kind == MemoryKind::Host)
    }
}

impl Memory for CudaMemory {
    fn host_pointer(&self) -> Option<NonNull<u8>> {
        self.block.filter(|block| block.kind != MemoryKind::Device)?;
        NonNull::new(self.address as *mut u8)
    }

    fn native(&self) -> usize {
        self.address
    }
}

impl Drop for CudaMemory {
    fn drop(&mut self) {
        if let Some(block) = self.block {
            self.pool.recycle(block);
        }
    }
}
