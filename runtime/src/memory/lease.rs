//! A buffer over the user's own elements, for the time of a borrow.

use std::sync::Arc;

use syclone_backends::HostBlock;
use syclone_lang::launch::Span;

use crate::error::Result;
use crate::schedule::{Mode, Scheduler, Storage, Tenure, View, reclaiming};

/// It must be [ended](Self::end) before the borrow is.
pub(crate) struct Lease {
    pub view: Arc<View>,
    span: Span,
}

/// Calls `visit` with each element of the span, and its place in a dense copy at `packed`.
fn for_each_element(span: &Span, packed: *mut u8, mut visit: impl FnMut(*mut u8, *mut u8)) {
    let (Span { first, shape, strides, .. }, size) = (span, span.element.size);
    let (mut packed, step) = (packed, |axis: usize, at: usize| at as isize * strides[axis]);
    for a in 0..shape[0] {
        for b in 0..shape[1] {
            for c in 0..shape[2] {
                let offset = (step(0, a) + step(1, b) + step(2, c)) * size as isize;
                visit(first.as_ptr().wrapping_offset(offset), packed);
                packed = packed.wrapping_add(size);
            }
        }
    }
}

impl Lease {
    /// Elements in row-major order are used in place, and others are copied. If that fails, every use of
    /// the buffer reports it.
    ///
    /// # Safety
    /// The span stays borrowed until `end` has returned.
    pub unsafe fn new(span: Span) -> Self {
        let size = span.element.size;
        let bytes = span.shape.iter().fold(size, |bytes, &extent| bytes.saturating_mul(extent));
        let block = if span.is_dense() {
            // SAFETY: `end` keeps every command from the memory before the borrow ends.
            Ok(unsafe { HostBlock::borrow(span.first) })
        } else {
            reclaiming(|| HostBlock::zeroed(bytes, span.element.align)).inspect(|block| {
                // SAFETY: the span is borrowed, and the new block has room for its elements.
                let pack = |own: *mut u8, packed: *mut u8| unsafe {
                    packed.copy_from_nonoverlapping(own, size)
                };
                for_each_element(&span, block.start().as_ptr(), pack);
            })
        };
        let bytes = block.as_ref().map(|_| bytes).map_err(Clone::clone);
        let storage = Storage::buffer(span.element, span.shape, bytes, block.ok());
        storage.tenure.store(if span.is_mutable { Tenure::Exclusive } else { Tenure::Shared });
        Self { view: View::whole(storage), span }
    }

    /// Waits for the buffer's commands, and leaves what they wrote in the span. Even after an error,
    /// nothing touches the span again.
    pub fn end(self) -> Result<()> {
        let (Self { view, span }, scheduler) = (self, Scheduler::global());
        // In either case no command on it can be running.
        let (Ok(scheduler), Ok(packed)) = (scheduler, view.storage.host()) else { return Ok(()) };
        let outcome = scheduler.end_loan(view.access(Mode::ReadWrite));
        if span.is_mutable && !span.is_dense() {
            let size = span.element.size;
            // SAFETY: the span is still borrowed, and no command uses the copy, whose elements are valid.
            let unpack = |own: *mut u8, packed: *mut u8| unsafe {
                own.copy_from_nonoverlapping(packed, size)
            };
            for_each_element(&span, packed.as_ptr(), unpack);
        }
        outcome
    }
}
