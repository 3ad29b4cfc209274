//! Borrows a large element of shared memory where it lies.
//!
//! The native body copies a borrowed element, and for a `&mut` stores it afterwards. Lowering first tries
//! without that copy. If the kernel then does something that could tell the two apart, it is lowered again,
//! with copies of that type of element. Memories of other types cannot be the same buffer.

use std::collections::HashMap;

use syclone_ir::MemoryId;

use super::Lowering;
use super::borrows::Borrow;
use super::place::Place;
use crate::data::Type;

#[derive(Default)]
pub(super) struct Elements {
    /// The position in `uses` of each memory of large elements.
    memories: HashMap<MemoryId, usize>,
    uses: Vec<Uses>,
    /// The types that an earlier attempt could not borrow in place.
    copied: Vec<Type>,
}

/// What the kernel does with the memories of one type.
struct Uses {
    ty: Type,
    is_shared: bool,
    is_written: bool,
    /// The `&mut` that is in use.
    lent: Option<Borrow>,
    /// Whether anything else happened to such a memory while there was one.
    is_disturbed: bool,
}

impl Elements {
    pub(super) fn copying(copied: Vec<Type>) -> Self {
        Self { copied, ..Self::default() }
    }

    /// The types to copy in the next attempt, if this one cannot stand.
    pub(super) fn next_attempt(&self) -> Option<Vec<Type>> {
        let failed =
            self.uses.iter().filter(|it| it.is_disturbed || (it.is_shared && it.is_written));
        let copied = Vec::from_iter(self.copied.iter().chain(failed.map(|it| &it.ty)).cloned());
        (copied.len() > self.copied.len()).then_some(copied)
    }

    pub(super) fn note_memory(&mut self, memory: MemoryId, ty: &Type) {
        if ty.is_large() && !self.copied.contains(ty) {
            // Two descriptions of one type are equal, as both come from its `Flat`.
            let at = self.uses.iter().position(|it| it.ty == *ty).unwrap_or(self.uses.len());
            if at == self.uses.len() {
                self.uses.push(Uses {
                    ty: ty.clone(),
                    is_shared: false,
                    is_written: false,
                    lent: None,
                    is_disturbed: false,
                });
            }
            self.memories.insert(memory, at);
        }
    }

    fn of(&mut self, memory: MemoryId) -> Option<&mut Uses> {
        self.uses.get_mut(*self.memories.get(&memory)?)
    }

    pub(super) fn note_access(&mut self, memory: MemoryId, through: Option<Borrow>, writes: bool) {
        if let Some(uses) = self.of(memory) {
            uses.is_written |= writes;
            uses.is_disturbed |= uses.lent.is_some_and(|lent| through != Some(lent));
        }
    }

    /// Other work-items may look at an element while this one waits for them.
    pub(super) fn note_collective(&mut self) {
        self.uses.iter_mut().for_each(|uses| uses.is_disturbed |= uses.lent.is_some());
    }

    pub(super) fn end_loan(&mut self, place: &Place) {
        if let Some(uses) = place.memory().and_then(|memory| self.of(memory)) {
            uses.lent = None;
        }
    }
}

impl Lowering {
    /// The element as the target of a reference, unless it has to be copied.
    pub(super) fn borrow_in_place(&mut self, element: &Place, is_mutable: bool) -> Option<Place> {
        let memory = element
            .memory()
            .filter(|&memory| element.ty.is_large() && !self.fusion.is_variable(memory))?;
        let borrow = self.borrows.of_element(is_mutable);
        self.elements.note_access(memory, None, is_mutable);
        let uses = self.elements.of(memory)?;
        if is_mutable {
            uses.lent = Some(borrow)
        } else {
            uses.is_shared = true
        }
        Some(element.clone().through(borrow))
    }
}
