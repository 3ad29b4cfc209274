//! The buffers that nothing but a graph's commands can reach, now or later.
//!
//! Every holder of an array has a counted reference: to a view, which has one to the storage, or to the
//! storage itself. If the commands account for all of those, there is no other.

use std::sync::Arc;
use std::sync::atomic::{Ordering::Acquire, fence};

use rustc_hash::FxHashMap;
use syclone_lang::launch::{MemorySource, SharedHandle};

use crate::recorder::Recorded;
use crate::schedule::{Access, Storage, View};

/// The number of accesses to each, by the address of its storage.
pub(super) struct Temporaries(FxHashMap<usize, usize>);

/// What the commands hold of one storage.
struct Holdings<'a> {
    storage: &'a Arc<Storage>,
    accesses: usize,
    /// Each view that kernels have captured, and how often.
    views: FxHashMap<usize, (&'a SharedHandle, usize)>,
}

impl Holdings<'_> {
    fn are_all(&self) -> bool {
        // Another thread can turn its handle into a reference to the storage, but not the other way.
        let has_all_handles =
            self.views.values().all(|&(view, count)| Arc::strong_count(view) == count);
        fence(Acquire);
        has_all_handles && Arc::strong_count(self.storage) == self.accesses + self.views.len()
    }
}

impl Temporaries {
    pub fn of(commands: &[Recorded]) -> Self {
        let mut holdings = FxHashMap::<usize, Holdings<'_>>::default();
        for Recorded { command, unbuilt, .. } in commands {
            for Access { storage, .. } in &command.accesses {
                let new = || Holdings { storage, accesses: 0, views: FxHashMap::default() };
                holdings.entry(Arc::as_ptr(storage).addr()).or_insert_with(new).accesses += 1;
            }
            let arguments = unbuilt.as_ref().map(|it| it.arguments()).filter(|it| !it.is_shared);
            for memory in arguments.iter().flat_map(|arguments| &arguments.memories) {
                let MemorySource::Handle(handle) = memory.source else { continue };
                let view: &View = handle.downcast_ref().expect("buffers share their views");
                holdings.entry(Arc::as_ptr(&view.storage).addr()).and_modify(|holdings| {
                    holdings.views.entry(Arc::as_ptr(handle).addr()).or_insert((handle, 0)).1 += 1;
                });
            }
        }
        // A `Usm` has its memory already, and foreign code may know its address.
        holdings.retain(|_, holdings| holdings.storage.explicit().is_none() && holdings.are_all());
        Self(holdings.into_iter().map(|(address, holdings)| (address, holdings.accesses)).collect())
    }

    /// How many accesses the graph has to any view of this one's buffer, if that is a temporary.
    pub fn accesses_to(&self, view: &Access) -> Option<usize> {
        self.0.get(&Arc::as_ptr(&view.storage).addr()).copied()
    }
}
