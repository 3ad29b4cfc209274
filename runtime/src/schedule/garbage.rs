//! Memory that ended commands were the last to hold.
//!
//! A worker frees it within milliseconds. But freeing it runs none of the users' destructors, so a
//! thread that needs the room does not have to wait for that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use syclone_backends as backends;

use super::agenda::Agenda;
use super::command::{Command, DropList};
use super::node::{Kind, NodeId};
use super::{Scheduler, sync};
use crate::error::{Error, Result, contain_panic};

/// From this size on, an array is freed before a wait returns, as the program's own next allocation
/// may need the room.
const BULKY: usize = 256 << 20;

/// How long an allocation that has failed waits for users' destructors, which may be blocked.
const PATIENCE_WITH_DESTRUCTORS: Duration = Duration::from_millis(500);

/// Whether a bulky array is in the garbage or is being freed. It changes under the agenda's lock.
static HAS_BULK: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub(crate) struct Garbage(DropList);

impl Garbage {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Takes a value that holds about `bytes`, and none of the users' destructors.
    pub fn add(&mut self, memory: impl Send + 'static, bytes: usize) {
        self.0.push(Box::new(memory));
        HAS_BULK.fetch_or(bytes >= BULKY, Relaxed);
    }

    /// Drops a reference, and takes the value if it was the last.
    #[inline]
    pub fn drop_or_defer<T: Send + 'static>(&mut self, reference: Arc<T>) {
        super::drop_or_defer(reference, &mut self.0);
    }
}

/// Runs `allocate`. While that is out of memory, frees more of what the program no longer holds, and
/// runs it again.
pub(crate) fn reclaiming<T>(mut allocate: impl FnMut() -> backends::Result<T>) -> Result<T> {
    let remedies: [fn(&'static Scheduler); 3] =
        [Scheduler::free_garbage, Scheduler::end_last_holders, Scheduler::await_destructors];
    let mut result = allocate();
    for remedy in remedies {
        let Err(backends::Error::OutOfMemory(_)) = result else { break };
        remedy(Scheduler::global()?);
        result = allocate();
    }
    result.map_err(Error::from_backend)
}

impl Scheduler {
    /// Returns once all that is garbage now has been freed, by this thread or another.
    pub(super) fn free_garbage(&'static self) {
        let _turn = sync::lock(&self.freeing);
        let garbage = std::mem::take(&mut self.lock().garbage);
        contain_panic(|| drop(garbage));
        if HAS_BULK.load(Relaxed) {
            let agenda = self.lock();
            HAS_BULK.store(agenda.garbage.len() > 0, Relaxed);
        }
    }

    /// Frees the garbage if it holds a [bulky](BULKY) array. The agenda must be unlocked.
    #[inline]
    pub(super) fn free_bulk(&'static self) {
        if HAS_BULK.load(Relaxed) {
            self.free_garbage();
        }
    }

    fn end_last_holders(&'static self) {
        let agenda = self.lock();
        let holders = agenda.last_holders();
        self.catch_up(agenda, holders);
        self.free_garbage();
    }

    /// Gives ended commands a while to drop what they hold.
    pub fn await_destructors(&'static self) {
        self.lock().jobs.releases.hurry();
        sync::wait_while(PATIENCE_WITH_DESTRUCTORS, || !self.lock().jobs.releases.is_idle());
    }
}

impl Agenda {
    /// The commands on streams whose end may free memory. That includes any that a thread has taken
    /// out of its node to enqueue.
    fn last_holders(&self) -> Vec<NodeId> {
        let holders = self.all_pending().filter(|(_, node)| {
            matches!(node.kind, Kind::Stream(_))
                && node.command.as_deref().is_none_or(Command::may_free_memory)
        });
        holders.map(|(id, _)| id).collect()
    }
}
