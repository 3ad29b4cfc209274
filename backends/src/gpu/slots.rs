//! The ring of slots in which kernels record a failed check.
//!
//! Slots are handed out in order, a page at a time, and a page is reused once no pending launch
//! holds it. Only a failure writes a slot, so a launch that succeeds pays for no clearing. The host
//! reads a page in place where it can, and otherwise fetches all its ended slots in one transfer.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use syclone_ir::Failure;
use syclone_ir::gpu::{FAILURE_BYTES as SLOT_BYTES, decode_failure};

use super::queue::unshared;
use super::{FailureSlot, Queue, Side, Work};
use crate::{Memory, Place, Result, Rows};

const PAGE_SLOTS: usize = 256;
const PAGE_BYTES: usize = PAGE_SLOTS * SLOT_BYTES;
const CLAIM_BYTES: usize = 8;

struct Page {
    memory: Arc<dyn Memory>,
    /// In device memory. Without these, each slot has its claim in itself.
    claims: Option<Arc<dyn Memory>>,
    /// Some slot may not be zero.
    dirty: AtomicBool,
}

/// One launch's slot.
pub(super) struct Slot {
    page: Arc<Page>,
    index: usize,
}

impl Slot {
    /// What the kernel is given.
    pub(super) fn address(&self) -> FailureSlot<'_> {
        let record = (&*self.page.memory, self.index * SLOT_BYTES);
        let claim = self.page.claims.as_deref().map(|claims| (claims, self.index * CLAIM_BYTES));
        FailureSlot { record, claim: claim.unwrap_or(record) }
    }

    pub(super) fn is_on_host(&self) -> bool {
        self.page.memory.host_pointer().is_some()
    }

    /// What the launch left, if the host can see it without a transfer.
    ///
    /// # Safety
    /// The launch has ended.
    pub(super) unsafe fn read_in_place(&self) -> Option<Option<Failure>> {
        let slots = self.page.memory.host_pointer()?.cast::<[u8; SLOT_BYTES]>();
        // SAFETY: the index is in the page, and the only writer of this slot has ended.
        Some(decode_failure(unsafe { slots.add(self.index).as_ref() }))
    }

    /// Has the page cleared before any more of it is used.
    pub(super) fn spoil(&self) {
        self.page.dirty.store(true, Ordering::Relaxed);
    }

    /// Whether one transfer can fetch this slot and a later one.
    pub(super) fn shares_page_with(&self, later: &Self) -> bool {
        Arc::ptr_eq(&self.page, &later.page)
    }
}

/// The pages of one stream, oldest first. Slots come from the last.
#[derive(Default)]
pub(super) struct Ring {
    pages: VecDeque<Arc<Page>>,
    left: usize,
}

impl Ring {
    /// A slot that is clean by the time that `work`'s next command runs. `claims_apart` is the same for
    /// all of a device's kernels.
    pub(super) fn take(
        &mut self,
        queue: &mut dyn Queue,
        work: &mut dyn Work,
        claims_apart: bool,
    ) -> Result<Slot> {
        if self.left == 0
            || self.pages.back().is_some_and(|page| page.dirty.load(Ordering::Relaxed))
        {
            self.left = 0;
            self.turn_page(queue, work, claims_apart)?;
            self.left = PAGE_SLOTS;
        }
        let page = Arc::clone(&self.pages[self.pages.len() - 1]);
        let index = PAGE_SLOTS - self.left;
        self.left -= 1;
        Ok(Slot { page, index })
    }

    fn turn_page(
        &mut self,
        queue: &mut dyn Queue,
        work: &mut dyn Work,
        claims_apart: bool,
    ) -> Result<()> {
        if self.pages.front_mut().and_then(Arc::get_mut).is_some() {
            self.pages.rotate_left(1);
        } else {
            let memory = queue.allocate_slots(PAGE_BYTES)?;
            let claims =
                claims_apart.then(|| queue.allocate(PAGE_SLOTS * CLAIM_BYTES)).transpose()?;
            self.pages.push_back(Arc::new(Page { memory, claims, dirty: AtomicBool::new(true) }));
        }
        let page = &self.pages[self.pages.len() - 1];
        if page.dirty.load(Ordering::Relaxed) {
            match page.memory.host_pointer() {
                // SAFETY: the page has this size, and no pending launch holds it.
                Some(start) => unsafe { start.write_bytes(0, PAGE_BYTES) },
                // SAFETY: as above. The ring keeps the page for as long as the stream lives.
                None => unsafe { queue.fill(work, &*page.memory, 0, PAGE_BYTES, &[0])? },
            }
            if let Some(claims) = &page.claims {
                // SAFETY: as above.
                unsafe { queue.fill(work, &**claims, 0, PAGE_SLOTS * CLAIM_BYTES, &[0])? };
            }
            page.dirty.store(false, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// A run of slots on its way to the host. It is dropped only once `work` has ended.
pub(super) struct Batch {
    pub(super) work: Arc<dyn Work>,
    page: Arc<Page>,
    indices: Range<usize>,
    slots: Vec<[u8; SLOT_BYTES]>,
    /// An error that came after the transfer had reached the driver.
    late: Result<()>,
}

impl Batch {
    /// Starts to fetch the slots from `first` to `last`, which share a page.
    ///
    /// # Safety
    /// Their launches have ended, and `queue` is in their context.
    pub(super) unsafe fn fetch(queue: &mut dyn Queue, first: &Slot, last: &Slot) -> Result<Self> {
        let indices = first.index..last.index + 1;
        let mut slots = vec![[0; SLOT_BYTES]; indices.len()];
        let (memory, offset) = first.address().record;
        let from = Place::at(Side::Memory(memory), offset);
        let to = Place::at(Side::Host(slots.as_mut_ptr().cast()), 0);
        let shape = Rows::contiguous(slots.len() * SLOT_BYTES);
        let mut begun = queue.begin()?;
        let work = unshared(&mut begun);
        // SAFETY: both blocks are in bounds, and the batch owns them until the work has ended.
        let late = unsafe { queue.copy(work, from, to, shape) }.and(queue.submit(work));
        if work.is_empty() {
            late.clone()?;
        }
        Ok(Self { work: begun, page: Arc::clone(&first.page), indices, slots, late })
    }

    /// Once the transfer has ended, whether it brought the slots.
    pub(super) fn ended(&self) -> Option<Result<()>> {
        self.work.ended().map(|outcome| self.late.clone().and(outcome))
    }

    /// What a launch left, if its slot is in this batch. The transfer has ended.
    pub(super) fn read(&self, slot: &Slot) -> Option<Option<Failure>> {
        (Arc::ptr_eq(&self.page, &slot.page) && self.indices.contains(&slot.index))
            .then(|| decode_failure(&self.slots[slot.index - self.indices.start]))
    }
}
