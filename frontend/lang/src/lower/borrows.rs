//! Rust's rule for slices of shared memory: while one is in use, nothing else may change that memory, or
//! touch it if the slice is mutable.
//!
//! rustc cannot enforce that, as any copy of an accessor may write. It matters because a slice is a copy
//! in the native body, and the memory itself here. Accesses are taken in the order in which they are lowered.

use std::collections::HashMap;

use syclone_ir::MemoryId;

use super::{Flow, Lowering};

/// One slicing of a memory. Every place that is reached through the slice carries it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Borrow {
    made: Time,
    pub is_mutable: bool,
    /// Whether it is no slicing, but an [element](super::elements) that is borrowed in place.
    is_of_element: bool,
}

impl Borrow {
    pub(super) const FROM_THE_START: Self =
        Self { made: 0, is_mutable: false, is_of_element: false };

    /// Whether a variable that was given this one can be given `later` too.
    pub(super) fn covers(self, later: Self) -> bool {
        self == later
            || (!self.is_mutable
                && !later.is_mutable
                && self.is_of_element == later.is_of_element
                && self.made < later.made)
    }
}

/// Counts writes and borrows.
type Time = u64;

#[derive(Default)]
pub(super) struct Borrows {
    now: Time,
    /// The latest write to each memory that has been sliced.
    written: HashMap<MemoryId, Time>,
    /// Each use of a shared borrow.
    uses: Vec<(MemoryId, Borrow)>,
    /// The mutable borrows whose copies the native body has yet to store.
    pub open: Vec<(MemoryId, Borrow)>,
}

/// Where a loop starts.
#[derive(Clone, Copy)]
pub(super) struct LoopStart {
    time: Time,
    uses: usize,
}

impl Borrows {
    pub(super) fn sliced(&self) -> Vec<MemoryId> {
        self.written.keys().copied().collect()
    }

    pub(super) fn of_element(&mut self, is_mutable: bool) -> Borrow {
        self.now += 1;
        Borrow { made: self.now, is_mutable, is_of_element: true }
    }

    pub(super) fn start_loop(&self) -> LoopStart {
        LoopStart { time: self.now, uses: self.uses.len() }
    }

    fn is_stale(&self, (memory, borrow): (MemoryId, Borrow)) -> bool {
        self.written.get(&memory).is_some_and(|&written| written > borrow.made)
    }
}

impl Lowering {
    pub(super) fn borrow_memory(&mut self, memory: MemoryId, is_mutable: bool) -> Flow<Borrow> {
        self.borrows.written.entry(memory).or_insert(0);
        self.note_access(memory, None, is_mutable)?;
        self.borrows.now += 1;
        let borrow = Borrow { made: self.borrows.now, is_mutable, is_of_element: false };
        self.borrows.open.extend(is_mutable.then_some((memory, borrow)));
        Ok(borrow)
    }

    pub(super) fn note_access(
        &mut self,
        memory: MemoryId,
        through: Option<Borrow>,
        writes: bool,
    ) -> Flow<()> {
        self.elements.note_access(memory, through, writes);
        let through = through.filter(|borrow| !borrow.is_of_element);
        let Borrows { now, written, uses, open } = &mut self.borrows;
        let Some(written) = written.get_mut(&memory) else { return Ok(()) };
        if writes {
            *now += 1;
            *written = *now;
        }
        // Two are open at once only if they come from the arms of a branch.
        let is_own = through.is_some_and(|borrow| open.contains(&(memory, borrow)));
        if !is_own && open.iter().any(|&(lent, _)| lent == memory) {
            return self.refuse(
                "this memory is used while a `&mut` slice of it exists, which lasts to the end of its \
                 call, statement or block: use `split_at_mut`, or put the slice in a block of its own",
            );
        }
        if let Some(borrow) = through.filter(|borrow| !borrow.is_mutable) {
            uses.push((memory, borrow));
            if self.borrows.is_stale((memory, borrow)) {
                return self.refuse_stale();
            }
        }
        Ok(())
    }

    /// A write late in a loop comes before the next round's use of a slice from outside.
    pub(super) fn end_loop(&self, start: LoopStart) -> Flow<()> {
        let older = self.borrows.uses[start.uses..].iter().filter(|used| used.1.made <= start.time);
        if older.copied().any(|used| self.borrows.is_stale(used)) {
            return self.refuse_stale();
        }
        Ok(())
    }

    fn refuse_stale(&self) -> Flow<()> {
        self.refuse(
            "a memory is written while a slice of it is still in use: take the slice again after the \
             write, or take one `&mut` slice and use `split_at_mut`",
        )
    }

    /// Runs `inside`, at whose end the native body drops the temporaries that it made.
    pub(super) fn storing_slices<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.borrows.open.len();
        let result = inside(self);
        self.borrows.open.truncate(outer);
        result
    }
}
