//! Keeps a context's freed allocations for reuse, so that a steady loop asks its driver for none.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use syclone_backends::{self as backends, Allocation, DeviceKind, Memory, note};

use crate::device::ContextId;

/// Every block is aligned to this at least, so that element types can share them.
const ALIGN: usize = 128;

/// A memory that can hold a copy of a buffer's contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Residence {
    /// Also the memory of every context that borrows the host's.
    Host,
    /// The context with that id.
    Device(u64),
}

/// Memory of one context. Commands hold it while they run.
pub(crate) struct Block {
    pub memory: Arc<dyn Memory>,
    pub residence: Residence,
    home: Option<(Weak<Pool>, Allocation)>,
}

impl Block {
    pub fn unpooled(memory: Arc<dyn Memory>, residence: Residence) -> Self {
        Self { memory, residence, home: None }
    }

    /// Whether it comes from the pool, and so is aligned to [`ALIGN`].
    pub fn is_pooled(&self) -> bool {
        self.home.is_some()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // In a forked child, the pool may be locked for ever.
        if let Some((pool, class)) = self.home.take().filter(|_| !backends::is_forked_child())
            && let Some(pool) = pool.upgrade()
        {
            pool.put(class, Arc::clone(&self.memory));
        }
    }
}

pub(crate) struct Pool {
    context: ContextId,
    residence: Residence,
    /// The most bytes that it keeps.
    limit: usize,
    free: Mutex<Free>,
}

/// A block, after the time when it was freed.
type Freed = (u64, Arc<dyn Memory>);

#[derive(Default)]
struct Free {
    /// The oldest go first when the pool is over its limit.
    by_class: FxHashMap<Allocation, VecDeque<Freed>>,
    clock: u64,
    bytes: usize,
}

impl Pool {
    pub fn new(context: ContextId, residence: Residence) -> Self {
        let info = context.device.info();
        // A CPU's memory is also the program's.
        let share = if info.kind == DeviceKind::Cpu { 16 } else { 4 };
        let limit = (info.global_memory / share) as usize;
        Self { context, residence, limit, free: Mutex::default() }
    }

    /// A freed block of the request's size class, or else a new one from the context's `driver`.
    pub fn take(
        self: &Arc<Self>,
        driver: &dyn backends::Context,
        request: Allocation,
    ) -> backends::Result<Block> {
        let most = self.context.device.info().max_allocation as usize;
        let bytes = size_class(request.bytes).min(most).max(1);
        let class = Allocation { bytes, align: request.align.max(ALIGN), ..request };
        let reused = self.free.lock().take(class);
        let memory = reused.map_or_else(|| self.allocate(driver, class), Ok)?;
        Ok(Block { memory, residence: self.residence, home: Some((Arc::downgrade(self), class)) })
    }

    fn allocate(
        &self,
        driver: &dyn backends::Context,
        class: Allocation,
    ) -> backends::Result<Arc<dyn Memory>> {
        note!(
            Debug,
            "allocate {} bytes of {:?} memory in {}",
            class.bytes,
            class.kind,
            self.context
        );
        driver.allocate(class).or_else(|error| {
            let backends::Error::OutOfMemory(_) = error else { return Err(error) };
            if self.empty() { driver.allocate(class) } else { Err(error) }
        })
    }

    /// Gives every free block back to the driver, and tells whether there was any.
    pub fn empty(&self) -> bool {
        let spare = std::mem::take(&mut *self.free.lock());
        spare.bytes > 0
    }

    fn put(&self, class: Allocation, memory: Arc<dyn Memory>) {
        if class.bytes > self.limit {
            return;
        }
        let mut free = self.free.lock();
        free.clock += 1;
        let now = free.clock;
        free.by_class.entry(class).or_default().push_back((now, memory));
        free.bytes += class.bytes;
        let evicted: Vec<_> = std::iter::from_fn(|| free.evict_over(self.limit)).collect();
        // Freeing calls the driver, which may be slow.
        drop(free);
        drop(evicted);
    }
}

impl Free {
    fn take(&mut self, class: Allocation) -> Option<Arc<dyn Memory>> {
        let (_, newest) = self.by_class.get_mut(&class)?.pop_back()?;
        self.bytes -= class.bytes;
        Some(newest)
    }

    fn evict_over(&mut self, limit: usize) -> Option<Arc<dyn Memory>> {
        if self.bytes <= limit {
            return None;
        }
        let freed_at = |blocks: &VecDeque<_>| blocks.front().map_or(u64::MAX, |&(time, _)| time);
        let (class, blocks) =
            self.by_class.iter_mut().min_by_key(|(_, blocks)| freed_at(blocks))?;
        self.bytes -= class.bytes;
        blocks.pop_front().map(|(_, memory)| memory)
    }
}

/// Rounds up by at most an eighth, so that similar requests share blocks.
fn size_class(bytes: usize) -> usize {
    let step = (1 << bytes.max(1).ilog2().saturating_sub(3)).max(256);
    bytes.max(1).checked_next_multiple_of(step).unwrap_or(bytes)
}
